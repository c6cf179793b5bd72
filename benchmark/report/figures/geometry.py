"""Camera paths and depth errors on a few clips, against the reference that their scores use."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.figures.drawing import WIDTH, Drawn, left_out, look, wrapped
from worldreel.benchmark.results.media import REAL
from worldreel.errors import InputError
from worldreel.metrics.geometry.depth import log_error_maps, median_depth
from worldreel.scene import Scene
from worldreel.scene.cameras import from_first_camera, is_valid_depth

_CLIPS, _SEARCHED, _MOST_METHODS = 3, 12, 7
_LOG_ERROR = 0.5


@dataclass(frozen=True)
class _Sample:
    reference: str
    methods: list[str]
    pairs: dict[str, dict[str, tuple[Scene, Scene]]]  # By clip and method: its scene and the reference.


def _pair(board: Board, method: str, clip: str, is_labels: bool) -> tuple[Scene, Scene] | None:
    media, real = board.media.get((method, clip)), board.media.get((REAL, clip))
    try:
        reference = (real and real.scene()) if is_labels else (media and media.reconstruction())
        if not (media and reference and (scene := media.scene())):
            return None
        if reference.depth is not None and not is_valid_depth(reference.depth).any():
            return None  # The annotator saw no parallax, so there is neither depth nor a path.
        frames = np.intersect1d(scene.frames, reference.frames)
        return (scene.on_frames(frames), reference.on_frames(frames)) if len(frames) else None
    except InputError:  # The file has changed since it was scored.
        return None


def _sample(board: Board, metric: str) -> _Sample | None:
    """Of the split's first clips, those on which most methods have a reference."""
    best = None
    for name, title in (
        (metric, "a reconstruction of each video"),
        (f"label_{metric}", "the real clip's labels"),
    ):
        if not (column := board.columns.get(name)):
            continue
        methods = [method for method in board.contenders if method in column.methods] or list(column.methods)
        pairs = {}
        valued = np.any([column.has_value(method) for method in methods], axis=0)
        for clip in np.array(column.clips)[valued][:_SEARCHED].tolist():
            found = {method: _pair(board, method, clip, name != metric) for method in methods[:_MOST_METHODS]}
            present = {method: pair for method, pair in found.items() if pair}
            if 2 * len(present) > len(found):
                pairs[clip] = present
            if len(pairs) == _CLIPS:
                return _Sample(title, methods, pairs)
        best = best or (_Sample(title, methods, pairs) if pairs else None)
    return best


def _grid(sample: _Sample, aspect: float) -> tuple[Figure, list[tuple[Axes, str, Scene, Scene]]]:
    methods = sample.methods[:_MOST_METHODS]
    side = min(2.2, (WIDTH - 0.6) / len(methods))
    figure = Figure((side * len(methods) + 1, side * aspect * len(sample.pairs) + 0.5), layout="constrained")
    axes = figure.subplots(len(sample.pairs), len(methods), squeeze=False)
    cells = []
    for row, (clip, pairs) in zip(axes, sample.pairs.items(), strict=True):
        row[0].set_ylabel(wrapped(clip, 14), fontsize=7)
        for panel, method in zip(row, methods, strict=True):
            panel.set(xticks=[], yticks=[])
            panel.spines[:].set(visible=True, color="#ccc")
            if method in pairs:
                cells.append((panel, method, *pairs[method]))
    for panel, method in zip(axes[0], methods, strict=True):
        panel.set_title(wrapped(method), fontsize=8)
    return figure, cells


def _from_above(scene: Scene) -> np.ndarray:
    centres = from_first_camera(scene.arrays["camera_to_world"])[:, [0, 2], 3]
    return centres.T / (1 if scene.depth is None else median_depth(scene.depth))


def camera_paths(board: Board) -> Drawn | None:
    if not (sample := _sample(board, "ate_anchored")):
        return None
    figure, cells = _grid(sample, 0.9)
    for axes, method, scene, reference in cells:
        if scene.camera_to_world is not None and reference.camera_to_world is not None:
            axes.plot(*_from_above(reference), "--.", color="#333", linewidth=1)
            axes.plot(*_from_above(scene), ".-", color=look(board, method)["color"])
            axes.plot(0, 0, "o", color="#333", markerfacecolor="white")
            axes.set_aspect("equal", "datalim")
            axes.margins(0.15)
    caption = (
        f"Seen from above, forward is up. The dashed path is from {sample.reference}. "
        "Both start at the ring and are in median depths; nothing is fitted, and each panel has its own zoom."
    )
    return Drawn("Camera paths", caption + left_out(sample.methods[:_MOST_METHODS], sample.methods), figure)


def depth_error_maps(board: Board) -> Drawn | None:
    if not (sample := _sample(board, "depth_log_rmse")):
        return None
    figure, cells = _grid(sample, 0.72)
    for axes, _, scene, reference in cells:
        if scene.depth is not None and reference.depth is not None:
            errors = log_error_maps(scene.depth, reference.depth)[len(reference.depth) // 2]
            axes.set_facecolor("#999")
            axes.imshow(errors, "RdBu_r", vmin=-_LOG_ERROR, vmax=_LOG_ERROR)
    if not (images := [image for axes, *_ in cells for image in axes.images]):
        return None
    figure.colorbar(images[0], ax=figure.axes, label="log depth ratio", shrink=0.8, aspect=25, pad=0.02)
    caption = (
        f"The middle frame against {sample.reference}, under one median scale a clip. "
        "Red is too far, blue is too near, and grey has no reference."
    )
    return Drawn("Depth errors", caption + left_out(sample.methods[:_MOST_METHODS], sample.methods), figure)
