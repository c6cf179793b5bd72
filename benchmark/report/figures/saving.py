"""Drawing each figure that a board has the data for, for the page and for a paper."""

import warnings
from typing import NamedTuple

from matplotlib import style

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.figures import geometry, requested, sample_size, scores
from worldreel.benchmark.report.figures.drawing import STYLE
from worldreel.plumbing.ledger import Ledger

_FIGURES = {
    "motion": scores.consistency_against_motion,
    "differences": scores.differences,
    "sample-size": sample_size.sample_size,
    "requested-paths": requested.requested_paths,
    "camera-paths": geometry.camera_paths,
    "depth-errors": geometry.depth_error_maps,
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Saved(NamedTuple):
    stem: str
    title: str
    caption: str
    inches: tuple[float, float]


def save_figures(board: Board, site: Ledger) -> list[Saved]:
    saved = []
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, draw in _FIGURES.items():
            if not (drawn := draw(board)):
                continue
            stem, figure = f"{board.number}-{name}", drawn.figure
            for suffix, metadata in _UNDATED.items():
                with site.writing(f"figures/{stem}.{suffix}") as partial:
                    figure.savefig(partial, metadata=metadata, dpi=200)
                figure.set_layout_engine("none")  # Laying it out takes longer than drawing it.
            saved.append(
                Saved(stem, drawn.title, drawn.caption, (figure.get_figwidth(), figure.get_figheight()))
            )
    return saved
