"""The gate inside a test."""

from collections.abc import Collection
from pathlib import Path

from worldreel.benchmark.gate.check import check
from worldreel.benchmark.gate.findings import Report
from worldreel.benchmark.gate.margins import parse_margins
from worldreel.benchmark.gate.output import terminal


def assert_no_regression(
    out: str | Path, against: str | Path, margins: Collection[str] = (), metrics: Collection[str] = ()
) -> Report:
    """Raises AssertionError, with the table, unless the gate passes. `margins` are like `fvd=5%`."""
    __tracebackhide__ = True
    report = check(Path(out), Path(against), parse_margins(margins), metrics)
    if report.verdict != "pass":
        raise AssertionError(f"\n{terminal(report)}")
    return report
