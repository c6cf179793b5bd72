"""The gate inside a test."""

from collections.abc import Collection
from pathlib import Path

from worldreel.benchmark.gate.check import check
from worldreel.benchmark.gate.findings import GateReport
from worldreel.benchmark.gate.margins import parse_margins
from worldreel.benchmark.gate.output import terminal
from worldreel.benchmark.results.aggregates import Results


def assert_no_regression(
    out: str | Path | Results,
    against: str | Path | Results,
    margins: Collection[str] = (),
    metrics: Collection[str] = (),
) -> GateReport:
    """Raise AssertionError, with the table, unless the gate passes. `margins` are like `fvd=5%`."""
    __tracebackhide__ = True
    ours, baseline = (side if isinstance(side, Results) else Path(side) for side in (out, against))
    report = check(ours, baseline, parse_margins(margins), metrics)
    if report.verdict != "pass":
        raise AssertionError(f"\n{terminal(report)}")
    return report
