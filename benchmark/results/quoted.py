"""Figures that a publication printed. They form results of their own, which join no measured run."""

from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import pandas as pd

from worldreel.benchmark.results.aggregates import CLIP_COLUMNS, Results
from worldreel.benchmark.results.records import ProtocolRecord, Quotation, Run, SplitRecord, TableView
from worldreel.errors import InputError
from worldreel.metrics.catalog import METRICS
from worldreel.plumbing.files import digest
from worldreel.plumbing.settings import Settings, read_toml


class _Figures(Settings):
    split: str
    metrics: list[str]
    rows: dict[str, str]  # By method: the figures as printed, with spaces between.


class _File(Settings):
    source: str
    figures: list[_Figures]
    tables: dict[str, TableView] = {}


def load_quoted(path: Path) -> Results:
    file = _File.checked(path, read_toml(path))
    rows, digits = [], dict.fromkeys(METRICS, 0)
    methods: dict[str, dict[str, str]] = defaultdict(dict)  # By split.
    for block in file.figures:
        for method, printed in block.rows.items():
            methods[block.split][method] = ""
            try:
                for metric, text in zip(block.metrics, printed.split(), strict=True):
                    digits[metric] = max(digits[metric], -int(Decimal(text).as_tuple().exponent))
                    rows.append((method, block.split, "", metric, float(text), 0, ""))
            except (ValueError, KeyError, ArithmeticError) as error:
                raise InputError(
                    f"{path}: {method}: expected one number for each of {block.metrics}"
                ) from error
    protocol = ProtocolRecord(
        name="quoted", fingerprint=digest(file.source), precision="", annotator=None, weights={}, metrics={}
    )
    run = Run(
        created="",
        versions={},
        protocol=protocol,
        splits={
            name: SplitRecord(clips=[""], formats=[], fitted=[], digests={}, methods=listed)
            for name, listed in methods.items()
        },
        clip_records=len(rows),
        distances=[],
        notes=[],
        tables=file.tables,
        quoted=Quotation(source=file.source, digits=digits),
    )
    return Results(run, pd.DataFrame(rows, columns=list(CLIP_COLUMNS)))
