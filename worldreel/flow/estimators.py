"""Optical flow with an uncertainty, from any of three estimators."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from worldreel.errors import InputError
from worldreel.flow.dis import dis_flow, to_grey, working_size
from worldreel.media.resize import resize_flow, resize_image
from worldreel.scene.cameras import pixel_grid, sample

ESTIMATORS = ("dis", "raft", "sea-raft")
_MAX_SIDE = 540  # SEA-RAFT's training height. The networks' memory grows with the square of the area.
_PATCH = (7, 7)
_GREY_NOISE = 1.0
_MAX_MISMATCH = 0.75  # Pixels.
_MAX_LAPLACE_SCALE = 2.0  # Pixels. SEA-RAFT reports 1 where it is sure.


class FlowField(NamedTuple):
    flow: np.ndarray  # (H, W, 2) as (x, y) pixels
    uncertainty: np.ndarray  # (H, W) in units of the estimator's own limit: over 1 is not to be trusted


Solver = Callable[[np.ndarray, np.ndarray], FlowField]


@dataclass(frozen=True)
class FlowEstimator:
    """Takes two (H, W, 3) uint8 frames of any size, and may be called from several threads."""

    identity: str  # Name, version and weights.
    solve: Solver

    def __call__(self, first: np.ndarray, second: np.ndarray) -> FlowField:
        size, working = first.shape[:2], working_size(first.shape, _MAX_SIDE)
        flow, uncertainty = self.solve(resize_image(first, working), resize_image(second, working))
        if not np.isfinite(flow).all():
            raise InputError(f"{self.identity} gave flow that is not finite; check its weights")
        return FlowField(resize_flow(flow, size), cv2.resize(uncertainty, size[::-1]))


def estimator_named(name: str, weights: Path | None = None, device: str = "auto") -> FlowEstimator:
    """Without a folder of `weights`, those that are needed are downloaded."""
    if name not in ESTIMATORS:
        raise InputError(f"{name!r} is no flow estimator; name one of {', '.join(ESTIMATORS)}")
    return FlowEstimator("dis 1", _dis) if name == "dis" else _network(name, weights, device)


def mismatch(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """An uncertainty for estimators that have none: the shift, in pixels, that would explain by how much
    each patch still differs from its match."""
    size = first.shape[:2]
    source, target = (to_grey(frame, size).astype(np.float32) for frame in (first, second))
    residual = sample(target, pixel_grid(*size) + flow) - source
    down, across = np.gradient(source, axis=0), np.gradient(source, axis=1)
    contrast = cv2.blur(np.square(down) + np.square(across), _PATCH) + _GREY_NOISE**2
    return np.sqrt(np.abs(cv2.blur(residual**2, _PATCH)) / contrast)


def _dis(first: np.ndarray, second: np.ndarray) -> FlowField:
    size = first.shape[:2]
    flow = dis_flow(to_grey(first, size), to_grey(second, size), fine=min(size) <= 256)
    return FlowField(flow, mismatch(first, second, flow) / _MAX_MISMATCH)


def _network(name: str, folder: Path | None, device: str) -> FlowEstimator:
    from worldreel.flow.raft import Raft
    from worldreel.flow.raft_weights import RAFT_THINGS
    from worldreel.flow.sea_raft import SEA_RAFT_SPRING, SeaRaft, require_ptlflow
    from worldreel.networks.runtime import Runtime, exact_inference
    from worldreel.weights.store import locate

    if name == "sea-raft":
        require_ptlflow()
    file, build = (RAFT_THINGS, Raft) if name == "raft" else (SEA_RAFT_SPRING, SeaRaft)
    weights = locate([file], folder)[file]
    network = build(Runtime.choose(device), weights)
    turn = threading.Lock()  # One pair at a time already fills the device.

    def solve(first: np.ndarray, second: np.ndarray) -> FlowField:
        with turn, exact_inference():
            if isinstance(network, SeaRaft):
                flow, scale = network(first, second)
                return FlowField(flow, scale / _MAX_LAPLACE_SCALE)
            flow = network(first, second)
        return FlowField(flow, mismatch(first, second, flow) / _MAX_MISMATCH)

    return FlowEstimator(f"{name} 1 {weights.sha256}", solve)
