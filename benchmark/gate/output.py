"""The gate's report for the terminal, a pull request, a program and a CI server."""

import math
import re
from collections import Counter
from dataclasses import asdict
from itertools import groupby
from xml.etree import ElementTree

from pydantic_core import to_json

from worldreel.benchmark.gate.findings import Finding, GateReport
from worldreel.benchmark.tables.layout import printed
from worldreel.benchmark.tables.markdown import escape, pipe_table
from worldreel.benchmark.tables.terminal import plain_table

_HEADINGS = ["metric", "baseline", "now", "change [95%]", "margin", "verdict"]
_DETAILED = 12  # GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS = 150
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _number(finding: Finding, value: float) -> str:
    return "" if math.isnan(value) else f"{value:z.{finding.digits + 1}f}"


def _change(finding: Finding) -> str:
    if not math.isfinite(finding.change.value):
        return ""
    return " ".join(printed(finding.change, finding.digits + 1, "+")).strip()


def _row(finding: Finding) -> list[str]:
    baseline, value, margin = (
        _number(finding, number) for number in (finding.baseline, finding.value, finding.margin)
    )
    verdict = "pass" if finding.verdict == "pass" else f"{finding.verdict}: {finding.reason}"
    return [finding.metric or "all", baseline, value, _change(finding), margin, verdict]


def _tables(report: GateReport, findings: list[Finding]) -> list[tuple[str, list[list[str]]]]:
    return [
        (
            f"{method}{f' against {old}' if old != method else ''}, split {split}",
            [_HEADINGS, *map(_row, rows)],
        )
        for (method, split), rows in groupby(findings, lambda finding: (finding.method, finding.split))
        for old in [report.pairs.get(method, method)]
    ]


def _headline(report: GateReport) -> str:
    counts = Counter(finding.verdict for finding in report.findings)
    needed = max((finding.clips_needed or 0 for finding in report.problems), default=0)
    tally = f"{counts['pass']} passed, {counts['fail']} failed, {counts['inconclusive']} inconclusive"
    advice = f" About {needed:,} clips would decide." if needed and report.verdict == "inconclusive" else ""
    return f"{report.verdict.upper()}: {tally}.{advice}"


def _worst(finding: Finding) -> list[str]:
    return [f"{clip}: {_number(finding, old)} → {_number(finding, new)}" for clip, old, new in finding.worst]


def terminal(report: GateReport) -> str:
    tables = [f"{title}\n{plain_table(rows)}" for title, rows in _tables(report, report.findings)]
    return "\n".join([*tables, *report.notes, _headline(report)]) + "\n"


def markdown(report: GateReport) -> str:
    shown = report.findings
    if len(shown) > _MOST_ROWS:
        kept = set(map(id, report.problems[:_MOST_ROWS]))
        shown = [finding for finding in shown if id(finding) in kept]
    blocks = [f"## worldreel check\n\n**{_headline(report)}**"]
    for title, rows in _tables(report, shown):
        escaped = [[escape(cell) for cell in row] for row in rows]
        blocks += [f"### {escape(title)}", pipe_table(escaped, [":--", *["--:"] * 4, ":--"])]
    if hidden := len(report.findings) - len(shown):
        blocks.append(f"{hidden} more rows are left out, passes first.")
    if detailed := [finding for finding in report.problems if finding.worst][:_DETAILED]:
        lines = [
            f"- **{escape(finding.place)}**: {escape('; '.join(_worst(finding)))}" for finding in detailed
        ]
        blocks += ["### Worst clips", "\n".join(lines)]
    return "\n\n".join([*blocks, *map(escape, report.notes), f"Protocol {escape(report.protocol)}."]) + "\n"


def json(report: GateReport) -> str:
    findings = [
        asdict(finding)
        | {"change": finding.change._asdict(), "worst": [clip._asdict() for clip in finding.worst]}
        for finding in report.findings
    ]
    record = {"verdict": report.verdict, **vars(report), "findings": findings}
    return to_json(record, indent=1, inf_nan_mode="null").decode() + "\n"


def junit(report: GateReport) -> str:
    """An inconclusive metric is an error. As a skipped test, it would look like a pass."""
    counts = Counter(finding.verdict for finding in report.findings)
    totals = {"tests": len(report.findings), "failures": counts["fail"], "errors": counts["inconclusive"]}
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {k: str(n) for k, n in totals.items()}, name="worldreel"
    )
    for finding in report.findings:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"{finding.method}.{finding.split}", name=finding.metric or "all"
        )
        if finding.verdict != "pass":
            tag = "failure" if finding.verdict == "fail" else "error"
            cells = [
                f"{heading}: {cell}" for heading, cell in zip(_HEADINGS, _row(finding), strict=True) if cell
            ]
            ElementTree.SubElement(case, tag, type=finding.verdict, message=finding.reason).text = "\n".join(
                [*cells, *_worst(finding)]
            )
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode")) + "\n"


FORMATS = {"terminal": terminal, "markdown": markdown, "json": json, "junit": junit}
