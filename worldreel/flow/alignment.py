"""The homography between two frames, from matched corners. It reaches motion that DIS alone loses."""

import cv2
import numpy as np

_FEATURES = 1000
_MIN_MATCHES = 8
_MATCH_TOLERANCE = 0.02  # Of the short side: generous, since parallax is no mismatch.
_MAX_SCALING = 2.0  # From one frame to the next.


def matched_homography(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """The homography of ORB matches, which finds motion of any size; None if they agree on none."""
    orb = cv2.ORB.create(_FEATURES, nlevels=4, edgeThreshold=12, patchSize=25, fastThreshold=5)
    (sources, source_codes), (targets, target_codes) = (
        orb.detectAndCompute(f, None) for f in (first, second)
    )
    if min(len(sources), len(targets)) < _MIN_MATCHES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(source_codes, target_codes)
    pairs = np.array([[sources[m.queryIdx].pt for m in matches], [targets[m.trainIdx].pt for m in matches]])
    return fit_homography(pairs[0], pairs[1], first.shape)


def fit_homography(sources: np.ndarray, targets: np.ndarray, size: tuple[int, ...]) -> np.ndarray | None:
    """A robust fit, or a similarity where that fit would distort the frame as no camera's step does."""
    if len(sources) < _MIN_MATCHES:
        return None
    tolerance = _MATCH_TOLERANCE * min(size)
    homography, inliers = cv2.findHomography(sources, targets, cv2.RANSAC, tolerance)
    if homography is not None and inliers.sum() >= 2 * _MIN_MATCHES and _is_plausible(homography, size):
        return homography
    similarity, inliers = cv2.estimateAffinePartial2D(sources, targets, ransacReprojThreshold=tolerance)
    if similarity is None or inliers.sum() < _MIN_MATCHES:
        return None
    homography = np.vstack([similarity, (0, 0, 1)])
    return homography if _is_plausible(homography, size) else None


def _is_plausible(homography: np.ndarray, size: tuple[int, ...]) -> bool:
    """Whether the frame keeps its handedness, and each of its sides about its length."""
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], float) * size[::-1]
    moved = cv2.perspectiveTransform(corners[None], homography)[0]
    before, after = (np.linalg.norm(np.diff(outline, axis=0), axis=1) for outline in (corners, moved))
    keeps_lengths = np.all((after < _MAX_SCALING * before) & (before < _MAX_SCALING * after))
    in_front = np.all(corners @ homography[2, :2] + homography[2, 2] > 0)
    return bool(keeps_lengths and in_front and np.linalg.det(homography) > 0)
