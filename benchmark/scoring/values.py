"""From features to each clip's values. A clip that a method failed on gets the metric's worst value."""

import math
from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from worldreel.benchmark.results.aggregates import CLIP_COLUMNS
from worldreel.benchmark.scoring.annotation import Annotated
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.features import FeatureStore
from worldreel.benchmark.scoring.plan import Plan
from worldreel.metrics.extraction import Extraction
from worldreel.metrics.features import CONTENT
from worldreel.metrics.flags import FAILURES, ClipValue, Flag
from worldreel.metrics.metric import Metric

_Sample = tuple[str, str, str, int]  # Method, split, clip and sample.


def _sample(case: Case) -> _Sample:
    return case.method, case.split, case.clip, case.sample


def blank_samples(plan: Plan, store: FeatureStore) -> set[_Sample]:
    """Return the samples that are blank although their real clip, if there is one, is not."""

    def is_blank(case: Case) -> bool:
        return bool(store.read(CONTENT, case)["is_blank"])

    def is_blank_in_reality(case: Case) -> bool:
        return case.real is not None and bool(Extraction()(case.real.clip, [(CONTENT, {})])[0]["is_blank"])

    return {_sample(case) for case in plan.cases if is_blank(case) and not is_blank_in_reality(case)}


def copied_clips(plan: Plan, store: FeatureStore) -> dict[str, dict[str, dict[str, str]]]:
    """Return, by split, method and clip, an earlier clip for which the method gave the same pixels."""
    contents = defaultdict(list)
    for case in plan.cases:
        contents[case.split, case.method, case.clip].append(str(store.read(CONTENT, case)["digest"]))
    first: dict[tuple[str, ...], str] = {}
    copies: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for (split, method, clip), digests in contents.items():
        if (original := first.setdefault((split, method, *sorted(digests)), clip)) != clip:
            copies[split][method][clip] = original
    return {split: dict(by_method) for split, by_method in copies.items()}


def clip_values(
    plan: Plan, store: FeatureStore, blank: Collection[_Sample], annotated: Annotated
) -> pd.DataFrame:
    rows, given = [], set()
    for metric, recipe, case in plan.applicable():
        if metric.kind != "frechet":
            value = recipe.formula(
                case.video.format, *(store.read(feature, case) for feature in recipe.features)
            )
            if value is None:  # The reference lacks a part. If it does so for every clip, there is no column.
                value = ClipValue(flags=(Flag.NOT_GIVEN,))
            else:
                given.add((case.method, metric.name))
            value = _bounded(
                metric,
                value if isinstance(value, ClipValue) else ClipValue(float(value)),
                _sample(case) in blank,
            )
            value = ClipValue(flags=(Flag.REAL_UNSOLVED,)) if annotated.excuses(recipe, case) else value
            rows.append(
                (case.method, case.split, case.clip, metric.name, value.value, case.sample, value.remark)
            )
    kept = [row for row in rows if (row[0], row[3]) in given]
    return pd.DataFrame(kept, columns=list(CLIP_COLUMNS)).astype(CLIP_COLUMNS)


def _bounded(metric: Metric, value: ClipValue, is_blank: bool) -> ClipValue:
    """Give a failure the worst value, and let no other clip score worse than that."""
    if is_blank:
        value = value._replace(flags=(Flag.BLANK, *value.flags))
    if metric.worst is None or (Flag.REFERENCE_UNITS in value.flags and not is_blank):
        return value
    if value.has(FAILURES):
        return value._replace(value=metric.worst)
    if math.isnan(value.value):
        return value
    return value._replace(value=(min if metric.better == "lower" else max)(value.value, metric.worst))
