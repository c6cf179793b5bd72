"""The vector behind `video_fd`: what a clip shows, how that changes, and how its pixels move."""

import numpy as np

# Brings motion to about the spread that appearance has between real clips.
_MOTION_WEIGHT = 4.0


def video_descriptor(embeddings: np.ndarray, flow_grids: np.ndarray) -> np.ndarray:
    """From (T, D) frame embeddings and (pairs, cells) coarse flow, in percent of the short side."""
    time = np.linspace(-1, 1, len(embeddings))
    appearance = embeddings.mean(axis=0)
    trend = time @ embeddings / (time @ time)
    flicker = np.abs(np.diff(embeddings, axis=0)).mean(axis=0)
    flow = np.arcsinh(flow_grids)  # Fast clips must not drown out the others.
    jerk = np.abs(np.diff(flow, axis=0)).sum(axis=0) / max(len(flow) - 1, 1)
    motion = np.concatenate([flow.mean(axis=0), np.abs(flow).mean(axis=0), jerk])
    return np.concatenate([appearance, trend, flicker, _MOTION_WEIGHT * motion]).astype(np.float32)
