"""What the gate found."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from worldreel.benchmark.results.statistics import Estimate

Verdict = Literal["pass", "inconclusive", "fail"]
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "inconclusive": 3, "fail": 1}  # From best to worst.


class ClipChange(NamedTuple):
    clip: str
    baseline: float
    value: float


@dataclass(frozen=True)
class Finding:
    method: str
    split: str
    metric: str  # Empty where the finding is about all of them.
    verdict: Verdict
    reason: str
    baseline: float = math.nan
    value: float = math.nan
    change: Estimate = field(default=Estimate(math.nan))  # The value minus the baseline, paired by clip.
    margin: float = math.nan
    clips: int = 0
    clips_needed: int | None = None
    worst: tuple[ClipChange, ...] = ()
    digits: int = 0  # That tables print of the metric.

    @property
    def place(self) -> str:
        return ", ".join(filter(None, (self.method, self.split, self.metric)))


def severity(verdict: Verdict) -> int:
    return list(EXIT_CODES).index(verdict)


@dataclass(frozen=True)
class GateReport:
    protocol: str
    pairs: dict[str, str]  # Each method's name in the baseline.
    findings: list[Finding]
    notes: list[str]

    @property
    def verdict(self) -> Verdict:
        return max((finding.verdict for finding in self.findings), key=severity)

    @property
    def problems(self) -> list[Finding]:
        """Failures first."""
        found = [finding for finding in self.findings if finding.verdict != "pass"]
        return sorted(found, key=lambda finding: -severity(finding.verdict))
