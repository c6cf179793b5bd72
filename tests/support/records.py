"""Results with made-up scores."""

import numpy as np
import pandas as pd

from worldreel.benchmark.results.aggregates import CLIP_COLUMNS, Results
from worldreel.benchmark.results.records import MetricRecord, ProtocolRecord, Run, SplitRecord

AWKWARD = ["<script>", "=1+1", "a_b & 50%", "[1] *x* | \\input{y} ~^#$", "naïve 模型", "NA"]


def made_up(levels, splits=("general", "complex"), size=20, seed=0):
    """Methods at given levels of consistency. One named `still` does not move in `general`."""
    rng, clips = np.random.default_rng(seed), [f"{number:03d}" for number in range(size)]
    rows = [
        (method, split, clip, metric, value, 0, "")
        for split in splits
        for clip in clips
        for shared in [rng.normal(0, 0.02)]
        for method, level in levels.items()
        for metric, value in {
            "dynamic_degree": float((method, split) != ("still", "general")),
            "subject_consistency": level + shared + rng.normal(0, 0.002),
        }.items()
    ]
    metrics = {
        name: MetricRecord(basis="made up", choices={"version": 1})
        for name in ("dynamic_degree", "subject_consistency")
    }
    split = SplitRecord(
        clips=clips,
        formats=["9x8x8@8"],
        fitted=[],
        digests={},
        methods={name: str(level) for name, level in levels.items()},
    )
    run = Run(
        created="",
        versions={"worldreel": "0"},
        protocol=ProtocolRecord(
            name="lite", fingerprint="f", precision="fp32", annotator=None, weights={}, metrics=metrics
        ),
        splits=dict.fromkeys(splits, split),
        clip_records=len(rows),
        distances=[],
        notes=[],
    )
    return Results(run, pd.DataFrame(rows, columns=list(CLIP_COLUMNS)))


def numbers(scores):
    return {name: score.value for name, score in scores.items()}
