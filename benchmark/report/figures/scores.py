"""Figures of the scores themselves."""

import numpy as np

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.figures.drawing import Drawn, add_legend, look, panels, short
from worldreel.benchmark.results.statistics import Estimate, corrected_level
from worldreel.benchmark.tables.layout import ARROWS
from worldreel.metrics.metric import STATIC_BELOW

_BETTER, _WORSE, _UNCLEAR = "#13795b", "#c2410c", "#8a8f98"


def _bar(estimate: Estimate) -> np.ndarray:
    return np.nan_to_num([[estimate.value - estimate.low], [estimate.high - estimate.value]]).clip(min=0)


def consistency_against_motion(board: Board) -> Drawn | None:
    motions = [board.columns[name] for name in ("dynamic_degree", "camera_motion") if name in board.columns]
    if not motions or not (consistency := board.columns.get("subject_consistency")):
        return None
    figure, axes = panels(len(motions), 2, 3.8, sharey=True)
    methods = [method for method in board.methods if method in consistency.methods]
    for panel, motion in zip(axes, motions, strict=True):
        if motion.metric.name == "dynamic_degree":
            panel.axvspan(-0.04, STATIC_BELOW, color="#f0f1f3")
            panel.set_xlim(-0.04, 1.04)
        for method in filter(motion.methods.__contains__, methods):
            x, y = motion.estimate(method), consistency.estimate(method)
            panel.errorbar(x.value, y.value, _bar(y), _bar(x), elinewidth=0.8, **look(board, method))
        panel.set_xlabel(motion.metric.name.replace("_", " "))
    axes[0].set_ylabel("subject consistency")
    add_legend(figure, board, methods)
    caption = "Standing still is the easy way to be consistent. Methods in the grey band are not ranked."
    return Drawn("Consistency against motion", caption, figure)


def differences(board: Board) -> Drawn | None:
    against = board.against or board.contenders[0]
    methods = [method for method in board.contenders if method != against]
    columns = [
        column
        for column in board.columns.values()
        if column.metric.better
        and against in column.methods
        and any(column.count(method, against) for method in methods if method in column.methods)
    ]
    if not columns or board.results.run.quoted:
        return None
    figure, axes = panels(len(columns), 4, 0.75 + 0.17 * len(methods))
    for number, (panel, column) in enumerate(zip(axes, columns, strict=True)):
        rows = [row for row, method in enumerate(methods) if method in column.methods]
        value, low, high, p = np.array([column.difference(methods[row], against) for row in rows]).T
        is_better = (value > 0) == (column.metric.better == "higher")
        colours = np.where(
            p < corrected_level(len(rows)), np.where(is_better, _BETTER, _WORSE), _UNCLEAR
        ).tolist()
        panel.axvline(0, color="#333", linewidth=0.7)
        panel.hlines(rows, low, high, colours, linewidth=1.3)
        panel.scatter(value, rows, 14, colours, zorder=3)
        panel.set_title(f"{column.metric.name} {ARROWS[column.metric.better]}", fontsize=8)
        panel.set_ylim(len(methods) - 0.4, -0.6)
        panel.set_yticks(*(([], []) if number % 4 else (range(len(methods)), list(map(short, methods)))))
        panel.locator_params("x", nbins=3)
        panel.tick_params(labelsize=7.5)
    caption = (
        f"Each method minus {against}, clip by clip, with 95% intervals. "
        "Green is better, orange is worse, and grey is within noise."
    )
    return Drawn(f"Differences from {against}", caption, figure)
