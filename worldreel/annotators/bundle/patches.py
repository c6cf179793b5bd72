"""Affine Lucas-Kanade on many patches at once. A track that keeps its first patch does not drift."""

import numpy as np

from worldreel.scene.cameras import pixel_grid, sample

PATCH_RADIUS = 7
_STEPS = 4
_OFFSETS = pixel_grid(2 * PATCH_RADIUS + 1, 2 * PATCH_RADIUS + 1).reshape(-1, 2) - PATCH_RADIUS
_POINTS = np.column_stack([_OFFSETS, np.ones(len(_OFFSETS), np.float32)])
_WEIGHTS = np.exp(-(_OFFSETS**2).sum(axis=1) / (2 * PATCH_RADIUS**2))
# Keeps a patch from sliding along an edge, and from deforming to fit noise.
_DAMPING = np.diag(np.array([0.5, 0.5, 0.002] * 2, np.float32))

PATCH = np.dtype(
    [
        ("warp", np.float32, (2, 3)),  # From offsets in the template to pixels of the latest frame.
        ("template", np.float32, len(_OFFSETS)),
        ("solver", np.float32, (6, len(_OFFSETS))),  # From a difference in appearance to one in the warp.
    ]
)


def cut_patches(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The (P,) patches round these pixels of a float32 grey image."""
    patches = np.zeros(len(pixels), PATCH)
    if not len(pixels):
        return patches
    patches["warp"][:, :, :2], patches["warp"][:, :, 2] = np.eye(2), pixels
    grid = pixels[:, None] + _OFFSETS
    patches["template"], contrast = _normalised(sample(image, grid))
    slopes = [sample(image, grid + step) - sample(image, grid - step) for step in np.eye(2, dtype=np.float32)]
    jacobian = (np.stack(slopes, axis=1)[:, :, None] * _POINTS.T).reshape(len(pixels), 6, -1)
    jacobian = _centred(jacobian) / (2 * contrast[..., None])
    patches["solver"] = np.linalg.inv(jacobian @ jacobian.swapaxes(1, 2) + _DAMPING) @ jacobian
    return patches


def patch_centres(patches: np.ndarray) -> np.ndarray:
    """(P, 2) pixels in the latest frame."""
    return patches["warp"][:, :, 2]


def align_patches(patches: np.ndarray, image: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (P, 2, 3) warps near `start` under which the image shows the patches, and the correlations."""
    warps = start.copy()
    for _ in range(_STEPS):
        difference = _appearance(image, warps) - patches["template"]
        warps -= warps[:, :, :2] @ (patches["solver"] @ difference[..., None]).reshape(-1, 2, 3)
    return warps, np.einsum("pi,pi->p", _appearance(image, warps), patches["template"])


def _appearance(image: np.ndarray, warps: np.ndarray) -> np.ndarray:
    return _normalised(sample(image, _POINTS @ np.ascontiguousarray(warps.swapaxes(1, 2))))[0]


def _centred(values: np.ndarray) -> np.ndarray:
    return (values - (values @ (_WEIGHTS**2 / (_WEIGHTS**2).sum()))[..., None]) * _WEIGHTS


def _normalised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted to the centre, with zero mean and unit length; and the length that it had."""
    centred = _centred(values)
    contrast = np.sqrt(np.einsum("pi,pi->p", centred, centred))[:, None] + 1e-3
    return centred / contrast, contrast
