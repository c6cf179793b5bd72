import cv2
import numpy as np
import pytest

from tests.support.footage import footage
from worldreel.flow.dis import to_grey
from worldreel.flow.measured import measure_flow
from worldreel.scene.cameras import is_inside, pixel_grid

SIZE = (192, 288)


def grey(name, start, size=SIZE):
    return to_grey(footage(name, start, 1, size)[0], size)


@pytest.mark.parametrize(("degrees", "shift"), [(0, 3), (0, 130), (35, 40)])
def test_trusted_flow_is_right_however_large(degrees, shift):
    first, motion = grey("bigbuckbunny", 70), cv2.getRotationMatrix2D((144, 96), degrees, 1)
    motion[0, 2] += shift
    measured = measure_flow(first, cv2.warpAffine(first, motion, SIZE[::-1]), SIZE)
    target = cv2.transform(pixel_grid(*SIZE), motion)
    error = np.linalg.norm(pixel_grid(*SIZE) + measured.flow - target, axis=-1)
    assert measured.trusted[is_inside(target, SIZE)].mean() > 0.8
    assert np.quantile(error[measured.trusted], 0.95) < 1


def test_nothing_is_trusted_across_a_cut_or_on_blank_frames():
    assert not measure_flow(grey("bigbuckbunny", 70), grey("bikes", 77), SIZE).trusted.any()
    blank = np.full(SIZE, 90, np.uint8)
    assert not measure_flow(blank, blank, SIZE).trusted.any()
