"""Where the pixels of one frame are in the next: a homography aligns them, and dense flow does the rest."""

from dataclasses import dataclass

import cv2
import numpy as np

from worldreel.flow.dis import dis_flow
from worldreel.scene.cameras import is_inside, pixel_grid, sample

_REACH = 6  # Pixels either side of a point, over which the local deformation is measured.


@dataclass(frozen=True)
class FlowMatches:
    pixels: np.ndarray  # (P, 2) in the second frame
    deformations: np.ndarray  # (P, 2, 2) derivatives of those by the pixels in the first frame
    round_trips: np.ndarray  # (P,) pixels by which the backward flow misses; infinite outside the frame


def follow_flow(
    first: np.ndarray, second: np.ndarray, pixels: np.ndarray, homography: np.ndarray
) -> FlowMatches:
    """Follow (P, 2) pixels between grey frames that the homography roughly aligns."""
    expected = cv2.perspectiveTransform(pixel_grid(*first.shape), homography)
    aligned = np.where(is_inside(expected, first.shape), sample(second, expected), first)
    forward, backward = dis_flow(first, aligned), dis_flow(aligned, first)
    cross = pixels[:, None] + _REACH * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]], np.float32)
    flow = sample(forward, cross)
    round_trips = np.linalg.norm(flow + sample(backward, cross + flow), axis=2)[:, 0]
    moved = cv2.perspectiveTransform(cross + flow, homography)
    round_trips[~is_inside(moved[:, 0], first.shape)] = np.inf
    return FlowMatches(moved[:, 0], (moved[:, 1:3] - moved[:, 3:]).swapaxes(1, 2) / (2 * _REACH), round_trips)
