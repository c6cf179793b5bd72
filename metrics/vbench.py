"""VBench's formulas, as functions of arrays. Each protocol hands in features from its own backbones."""

import cv2
import numpy as np

from worldreel.media.format import same_rate


def _unit(embeddings: np.ndarray) -> np.ndarray:
    embeddings = embeddings.astype(np.float64)
    return embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True)


def _similarity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.clip((_unit(a) * _unit(b)).sum(axis=-1), 0, 1)


def subject_consistency(frames: np.ndarray) -> float:
    """From (T, D) embeddings: each frame against the one before it, and against the first."""
    return float(np.mean(_similarity(frames[:-1], frames[1:]) + _similarity(frames[0], frames[1:])) / 2)


def image_consistency(frames: np.ndarray, image: np.ndarray) -> float:
    """`i2v_subject` and `i2v_background`, from the embeddings of the frames and of the input image."""
    steps = _similarity(frames[:-1], frames[1:])
    return float(0.4 * _similarity(image, frames).max() + 0.3 * steps.mean() + 0.3 * steps.min())


def interpolation_error(predicted: np.ndarray, real: np.ndarray) -> float:
    """Mean absolute difference of two uint8 frames."""
    return cv2.norm(predicted, real, cv2.NORM_L1) / real.size


def motion_smoothness(interpolation_errors: np.ndarray) -> float:
    return float(1 - interpolation_errors.mean() / 255)


def motion_stride(fps: float) -> int:
    """Return the step that leaves about 8 frames a second. 59.94 fps gets that of 60."""
    return max(1, round((round(fps) if same_rate(fps, round(fps)) else fps) / 8))


def top_mean(magnitudes: np.ndarray) -> float:
    """The mean of the largest 5%."""
    count = int(magnitudes.size * 0.05)
    return float(np.partition(magnitudes.ravel(), -count)[-count:].mean())


def flow_strength(flow: np.ndarray, short_side: int) -> float:
    """How far an (H, W, 2) flow moves its fastest pixels. Above 1, the pair of frames counts as moving."""
    return top_mean(np.sqrt(flow[..., 0] ** 2 + flow[..., 1] ** 2)) / (6 * short_side / 256)


def dynamic_verdict(strengths: np.ndarray, pairs: int) -> bool | None:
    """Whether a clip of `pairs` frame pairs is dynamic, given some; None while it could go either way."""
    needed = max(1, round((pairs + 1) / 4))  # VBench asks for 0 of one pair, and calls a frozen clip dynamic.
    moving = np.count_nonzero(strengths > 1)
    if moving >= needed:
        return True
    return None if moving + pairs - len(strengths) >= needed else False
