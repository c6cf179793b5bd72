"""Small clips of a texture that slides, which score in milliseconds."""

import cv2
import numpy as np

from tests.support.footage import write_clips

MOTION = "dynamic_degree,motion_smoothness,camera_motion"  # These need no network.


def sliding(seed, speed, frames=9, size=(32, 48)):
    noise = np.random.default_rng(seed).random((size[0], size[1] + 400, 3), np.float32)
    texture = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX).astype(
        np.uint8
    )
    shifts = (np.float32([[1, 0, -speed * frame], [0, 1, 0]]) for frame in range(frames))
    return np.stack([cv2.warpAffine(texture, shift, size[::-1]) for shift in shifts])


def sliding_clips(speed, count=3, **options):
    return {f"c{number}": sliding(number, speed, **options) for number in range(count)}


def write_sliding(folder, speed, count=3, fps=8, **options):
    return write_clips(folder, sliding_clips(speed, count, **options), fps)


def values(results):
    return results.summary.set_index(["method", "metric"])["value"].to_dict()
