import numpy as np
import pytest

from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.melting import Melting

# Red and green are a pixel's own x and y, so a frame shows how far each pixel was moved.
RAMPS = np.stack([*np.meshgrid(np.arange(240), np.arange(200)), np.zeros((200, 240))], axis=-1).astype(
    np.uint8
)


def shifts(seed):
    request = Request(image=RAMPS, real=Generation(np.stack([RAMPS] * 6), 8), seed=seed)
    return Melting().generate(request).video[..., :2].astype(int) - RAMPS[..., :2]


def test_pixels_move_by_the_amplitude_in_waves_that_change_with_time():
    moved = shifts(0)
    assert not moved[0].any()
    assert np.abs(moved[2:]).max(axis=(1, 2)).tolist() == [[3, 3]] * 4
    assert np.abs(moved[2:].mean(axis=(1, 2))).max() < 0.6
    assert np.abs(moved[5] - moved[2]).mean() == pytest.approx(3.8, abs=0.3)


def test_the_seed_fixes_the_waves():
    assert np.array_equal(shifts(1), shifts(1)) and not np.array_equal(shifts(1), shifts(2))
