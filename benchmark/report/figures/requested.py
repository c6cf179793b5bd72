"""Each video's camera path beside the one that it was asked to follow."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.figures.drawing import WIDTH, Drawn, left_out, look, wrapped

_MOST_CLIPS, _MOST_METHODS, _ACROSS = 12, 7, 6
_ARROWS, _ARROW_LENGTH = 4, 0.3
_REQUESTED = "#555"


def _draw(axes: Axes, poses: np.ndarray, view: list[int], colour: object, line: str) -> None:
    """Draw the centres on two axes of the first camera, with arrows where the camera looks."""
    flip = np.array([1, -1 if view[1] == 1 else 1])  # y points down.
    centres, headings = poses[:, view, 3] * flip, poses[:, view, 2] * flip * _ARROW_LENGTH
    axes.plot(*centres.T, line, color=colour, linewidth=1.2)
    some = np.linspace(0, len(poses) - 1, _ARROWS).round().astype(int)
    axes.quiver(
        *centres[some].T,
        *headings[some].T,
        color=colour,
        angles="xy",
        scale_units="xy",
        scale=1,
        width=0.012,
        alpha=0.7,
    )
    axes.update_datalim(centres + headings)


def requested_paths(board: Board) -> Drawn | None:
    methods = [
        method
        for method in board.methods
        if any(board.media[key].paths for key in board.media if key[0] == method)
    ]
    shown, clips = methods[:_MOST_METHODS], board.clips[:_MOST_CLIPS]
    paths = {
        key: found
        for key, video in board.media.items()
        if key[0] in shown and key[1] in clips and (found := video.camera_paths())
    }
    if not paths:
        return None
    across = min(len(clips), _ACROSS)
    side = min(1.6, (WIDTH - 0.8) / across)
    blocks = -(-len(clips) // across)
    figure = Figure((side * across + 0.8, side * len(shown) * blocks + 0.4), layout="constrained")
    grid = figure.subplots(blocks * len(shown), across, squeeze=False)
    for axes in grid.flat:
        axes.set_visible(False)
    for (method, clip), found in paths.items():
        block, column = divmod(clips.index(clip), across)
        axes = grid[block * len(shown) + shown.index(method), column]
        reach = np.abs(found["requested"][:, :3, 3]).max(axis=0)
        view = [2, 1] if reach[1] > max(reach[0], reach[2]) else [0, 2]
        _draw(axes, found["requested"], view, _REQUESTED, "--")
        if "estimated" in found:
            _draw(axes, found["estimated"], view, look(board, method)["color"], "-")
        else:
            axes.text(0.5, 0.08, "unsolved", transform=axes.transAxes, ha="center", color="#c2410c")
        axes.plot(0, 0, "o", color=_REQUESTED, markerfacecolor="white", markersize=4)
        axes.set(visible=True, xticks=[], yticks=[], ylabel=wrapped(method) * (column == 0))
        axes.set_title(wrapped(clip) * (method == shown[0]), fontsize=7)
        axes.set_aspect("equal", "datalim")
        axes.spines[:].set(visible=True, color="#ccc")
    caption = (
        "The dashed grey path was requested, and the solid one is recovered from the video. Both start at "
        "the ring, and each is scaled by its farthest point. Arrows show where the camera looks. The view "
        "is from above, or from the side if the request mostly rises or falls."
    )
    caption += f" The first {len(clips)} of {len(board.clips)} clips are drawn." * (
        len(clips) < len(board.clips)
    )
    return Drawn("Requested and recovered camera paths", caption + left_out(shown, methods), figure)
