"""An annotation against exact labels, independently of the project's own metrics."""

import cv2
import numpy as np
from evo.core.geometry import umeyama_alignment


def path_error(scene, truth):
    """ATE after Sim(3) alignment, in percent of the true path's length."""
    ours, theirs = scene.camera_to_world[:, :3, 3].T, truth.camera_to_world[:, :3, 3].T
    rotation, shift, scale = umeyama_alignment(ours, theirs, with_scale=True)
    misses = np.linalg.norm(scale * rotation @ ours + shift[:, None] - theirs, axis=0)
    return 100 * np.sqrt(np.mean(misses**2)) / np.linalg.norm(np.diff(theirs), axis=0).sum()


def accuracy(scene, truth):
    """Percentages. Depth has one median scale a clip, and is judged on the static pixels that are kept."""
    depth, moving = (
        np.stack([cv2.resize(m, truth.size[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for m in maps])
        for maps in (scene.depth, scene.dynamic_mask.astype(np.uint8))
    )
    static = ~truth.dynamic_mask
    kept = static & np.isfinite(depth)
    ratio = depth[kept] / truth.depth[kept] * np.median(truth.depth[kept]) / np.median(depth[kept])
    focal, true_focal = (each.intrinsics[0, 0, 0] / each.size[1] for each in (scene, truth))
    return {
        "ate": path_error(scene, truth),
        "delta": 100 * np.mean(np.maximum(ratio, 1 / ratio) < 1.25),
        "kept": 100 * kept.sum() / static.sum(),
        "mask_iou": 100 * np.sum((moving > 0) & ~static) / np.sum((moving > 0) | ~static),
        "focal_error": 100 * abs(focal / true_focal - 1),
    }
