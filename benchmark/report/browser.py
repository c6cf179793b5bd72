"""What the clip browser shows: per-clip scores, and the clips that get a preview."""

from itertools import chain, islice

import pandas as pd
from pydantic_core import to_json

from worldreel.benchmark.report.boards import Board
from worldreel.benchmark.report.previews import preview_name, write_previews
from worldreel.benchmark.results.media import REAL
from worldreel.plumbing.ledger import Ledger


def _scores(board: Board) -> dict[str, pd.DataFrame]:
    """By metric, clips down and methods across. Of each clip's first sample, which is the one on show."""
    rows = board.results.clips.sort_values("sample", kind="stable").drop_duplicates(
        ["metric", "method", "clip"]
    )
    found = {
        str(metric): of_metric.pivot(index="clip", columns="method", values="value").reindex(board.clips)
        for metric, of_metric in rows.groupby("metric")
    }
    return {metric: found[metric] for metric in board.columns if metric in found}


def _worst_first(board: Board, scores: dict[str, pd.DataFrame]) -> list[str]:
    """The worst clip of every metric and method, then the second worst, and so on."""
    rankings = [
        table[method]
        .sort_values(ascending=board.results.metric(metric).better != "lower", kind="stable")
        .index
        for metric, table in scores.items()
        for method in board.contenders
        if method in table
    ]
    return list(dict.fromkeys(chain(*zip(*rankings, strict=True), board.clips)))


def _shows_real_pixels(board: Board, method: str, clip: str) -> bool:
    """Every control is made from the real clip, and a method's file may be a copy of it."""
    real = board.media.get((REAL, clip))
    return method in board.results.run.controls or (
        real is not None and real.digest == board.media[method, clip].digest
    )


def browser_script(
    board: Board, site: Ledger, most_clips: int | None, real_clips: bool
) -> tuple[str, set[str]]:
    """The data as a script, since a page opened from a file may not fetch; and the previews' names."""
    scores = _scores(board)
    shown = (
        set(islice(_worst_first(board, scores), most_clips)) if most_clips is not None else set(board.clips)
    )
    allowed = {
        key: video for key, video in board.media.items() if real_clips or not _shows_real_pixels(board, *key)
    }
    for key in board.media.keys() - allowed.keys():  # The name is a digest, so only we can have written it.
        (site.folder / preview_name(board.media[key])).unlink(missing_ok=True)
    previews = write_previews({key: video for key, video in allowed.items() if key[1] in shown}, site)
    # Those of videos that have moved cannot be made again, so they stay even while they are not on show.
    kept = {
        preview_name(video) for key, video in allowed.items() if key in previews or not video.path.exists()
    }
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
                "digits": board.results.metric(metric).digits,
                "better": board.results.metric(metric).better,
                "values": [
                    table[name].round(board.results.metric(metric).digits + 3).tolist()
                    if name in table
                    else None
                    for name in methods
                ],
            }
            for metric, table in scores.items()
        ],
    }
    script = f"window.board = {to_json(data, inf_nan_mode='null').decode()};\n"
    return script, kept
