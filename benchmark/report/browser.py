"""What the clip browser shows: per-clip scores, and the clips that get a preview."""

from itertools import chain, islice
from pathlib import Path

import pandas as pd
from pydantic_core import to_json

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.previews import write_previews
from worldreel.benchmark.scoring.media import REAL
from worldreel.metrics.catalog import METRICS


def _scores(board: Board) -> dict[str, pd.DataFrame]:
    """By metric, clips down and methods across. Of each clip's first sample, which is the one on show."""
    rows = board.results.clips.sort_values("sample", kind="stable").drop_duplicates(
        ["metric", "method", "clip"]
    )
    found = {
        str(metric): own.pivot(index="clip", columns="method", values="value").reindex(board.clips)
        for metric, own in rows.groupby("metric")
    }
    return {metric: found[metric] for metric in board.columns if metric in found}


def _worst_first(board: Board, scores: dict[str, pd.DataFrame]) -> list[str]:
    """The worst clip of every metric and method, then the second worst, and so on."""
    rankings = [
        table[method].sort_values(ascending=METRICS[metric].better != "lower", kind="stable").index
        for metric, table in scores.items()
        for method in board.contenders
        if method in table
    ]
    return list(dict.fromkeys(chain(*zip(*rankings, strict=True), board.clips)))


def browser_script(board: Board, folder: Path, most_clips: int | None) -> tuple[str, set[str]]:
    """The data as a script, since a page opened from a file may not fetch; and the previews' names."""
    scores = _scores(board)
    shown = (
        set(islice(_worst_first(board, scores), most_clips)) if most_clips is not None else set(board.clips)
    )
    previews = write_previews({key: own for key, own in board.media.items() if key[1] in shown}, folder)
    methods = [REAL] * any(method == REAL for method, _ in previews) + board.methods
    data = {
        "clips": board.clips,
        "methods": [
            {
                "name": method if method != REAL else "real clip",
                "isScored": method != REAL,
                "previews": [previews.get((method, clip)) for clip in board.clips],
            }
            for method in methods
        ],
        "metrics": [
            {
                "name": metric,
                "digits": METRICS[metric].digits,
                "better": METRICS[metric].better,
                "values": [
                    table[own].round(METRICS[metric].digits + 3).tolist() if own in table else None
                    for own in methods
                ],
            }
            for metric, table in scores.items()
        ],
    }
    script = f"window.board = {to_json(data, inf_nan_mode='null').decode()};\n"
    return script, {preview.file for preview in previews.values()}
