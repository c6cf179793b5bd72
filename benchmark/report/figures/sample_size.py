"""How the Fréchet distances fall as clips are added."""

from pathlib import Path

import numpy as np

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.figures.drawing import MOST_METHODS, Drawn, add_legend, left_out, look, panels
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.frechet import frechet_distance
from worldreel.plumbing.files import digest, remembered
from worldreel.plumbing.npz import read_arrays

_STEPS, _FEWEST = 6, 4


def _curve(files: list[Path], clips: list[str], sizes: list[int], ddof: int) -> list[float]:
    def compute() -> list[float]:
        sides, order = [read_arrays(file) for file in files], np.random.RandomState(0).permutation(clips)
        subsets = (
            [side["features"][np.isin(side["clip"], order[:size])] for side in sides] for size in sizes
        )
        return [frechet_distance(generated, real, ddof) for generated, real in subsets]

    return remembered("curves", digest([file.name for file in files], clips, sizes, ddof), compute)


def sample_size(board: Board) -> Drawn | None:
    run = board.results.run
    cells = {
        (cell.metric, cell.method): cell
        for cell in run.distances
        if {cell.generated, cell.real} <= board.features.keys()
    }
    if not cells or len(board.clips) <= _FEWEST:
        return None
    metrics = list(dict.fromkeys(metric for metric, _ in cells))
    methods = [method for method in board.contenders if any((metric, method) in cells for metric in metrics)]
    shown = methods[:MOST_METHODS]
    sizes = np.unique(np.geomspace(_FEWEST, len(board.clips), _STEPS).round().astype(int)).tolist()
    figure, axes = panels(len(metrics), 2, 3.2)
    for panel, metric in zip(axes, metrics, strict=True):
        for cell in filter(None, (cells.get((metric, method)) for method in shown)):
            files = [board.features[name] for name in (cell.generated, cell.real)]
            curve = _curve(files, board.clips, sizes[:-1], run.protocol.metrics[metric].choices["ddof"])
            panel.plot(
                sizes, [*curve, cell.jackknife.whole], markersize=4, linewidth=1, **look(board, cell.method)
            )
        panel.set(xscale="log", xlabel="clips", ylabel=METRICS[metric].heading)
        panel.set_xticks(sizes, list(map(str, sizes)))
        panel.minorticks_off()
    if shown:
        add_legend(figure, board, shown)
    caption = "These distances depend on the number of clips, so compare them only at equal size."
    return Drawn("Fréchet distances against sample size", caption + left_out(shown, methods), figure)
