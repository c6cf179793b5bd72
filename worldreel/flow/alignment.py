"""The homography between two frames, from matched corners. It reaches motion that DIS alone loses."""

import cv2
import numpy as np

_CORNERS = 1000
_RATIO = 0.85  # Lowe's test: the best match must be this much nearer than the second best.
_TOLERANCE = 0.025  # Of the short side: wide, since one homography must stand for a scene with parallax.
_MIN_INLIERS = 10
_MAX_AREA_CHANGE = 9


def matched_homography(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Return the 3x3 map from the first grey frame to the second, or None if they share no view."""
    detector = cv2.ORB.create(_CORNERS, nlevels=4, edgeThreshold=15, patchSize=21, fastThreshold=5)
    (starts, start_codes), (ends, end_codes) = (
        detector.detectAndCompute(frame, None) for frame in (first, second)
    )
    if min(len(starts), len(ends)) < _MIN_INLIERS:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(start_codes, end_codes, k=2)
    matches = {best.trainIdx: best for best, rival in nearest if best.distance < _RATIO * rival.distance}
    if len(matches) < _MIN_INLIERS:
        return None
    start = np.array([starts[match.queryIdx].pt for match in matches.values()], np.float32)
    end = np.array([ends[match.trainIdx].pt for match in matches.values()], np.float32)
    homography, inliers = cv2.findHomography(start, end, cv2.USAC_DEFAULT, _TOLERANCE * min(first.shape))
    if homography is None or inliers.sum() < _MIN_INLIERS:
        return None
    centre = (*start[inliers.ravel() > 0].mean(axis=0), 1)
    area_change = np.linalg.det(homography) / (homography[2] @ centre) ** 3
    return homography if 1 / _MAX_AREA_CHANGE < area_change < _MAX_AREA_CHANGE else None
