from functools import cache

import cv2
import numpy as np
import pytest

from tests.support.footage import with_grain
from worldreel.annotators.base import Unsolved
from worldreel.baselines.controls import Blurred
from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.melting import Melting
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.metrics.geometry.rigidity import rigidity_error
from worldreel.metrics.geometry.worst import MAX_RIGIDITY_ERROR


@cache
def video():
    return procedural_sample(2000, Format(8, 128, 192, 8), [0]).video


@cache
def original_error():
    return rigidity_error(iter(video()))


def altered(control, frames):
    return control.generate(Request(image=frames[0], real=Generation(frames, 8))).video


def test_a_rigid_scene_with_moving_objects_has_a_small_error():
    assert 0 < original_error() < 0.1


def test_blur_does_not_hide_melting():
    error = rigidity_error(altered(Blurred(), altered(Melting(), video())))
    assert max(0.5, 5 * original_error()) < error <= MAX_RIGIDITY_ERROR


def test_a_person_who_walks_by_costs_little():
    person = cv2.resize(np.random.default_rng(0).integers(0, 256, (20, 8, 3), np.uint8), (32, 80))
    crossed = video().copy()
    for number, frame in enumerate(crossed):
        top, left = 30 + round(4 * np.sin(number)), 20 + 7 * number
        frame[top : top + 80, left : left + 32] = person
    assert rigidity_error(crossed) < 1.5 * original_error()


@pytest.mark.parametrize("grain", [0, 6])
def test_a_frozen_video_has_no_value(grain):
    assert np.isnan(rigidity_error(with_grain(video()[[0] * 8], grain)))


def test_a_cut_is_unsolved():
    with pytest.raises(Unsolved, match="frame 3 does not continue"):
        rigidity_error([*video()[:3], *video()[3:, ::-1, ::-1]])
