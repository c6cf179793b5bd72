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
    rows, given, lacking, measured = [], set(), set(), set()
    for metric, recipe, case in plan.applicable():
        if metric.kind == "frechet":
            continue
        found = recipe.formula(case.video.format, *(store.read(feature, case) for feature in recipe.features))
        if found is None:  # The reference lacks a part. If it does so for every clip, there is no column.
            value = ClipValue(flags=(Flag.NOT_GIVEN,))
            lacking.add(metric.name)
        else:
            value = found if isinstance(found, ClipValue) else ClipValue(float(found))
            given.add((case.method, metric.name))
            if Flag.UNSOLVED not in value.flags:
                measured.add(metric.name)
        can_fail = recipe.is_annotated and plan.annotation.can_be_unsolved
        value = _bounded(metric, value, _sample(case) in blank, can_fail)
        value = ClipValue(flags=(Flag.REAL_UNSOLVED,)) if annotated.excuses(recipe, case) else value
        rows.append((case.method, case.split, case.clip, metric.name, value.value, case.sample, value.remark))
    absent = lacking - measured
    kept = [row for row in rows if (row[0], row[3]) in given and row[3] not in absent]
    return pd.DataFrame(kept, columns=list(CLIP_COLUMNS)).astype(CLIP_COLUMNS)


def _bounded(metric: Metric, value: ClipValue, is_blank: bool, can_fail: bool) -> ClipValue:
    """Give a failure the worst value, and let no other clip score worse than that."""
    if is_blank:
        value = value._replace(flags=(Flag.BLANK, *value.flags))
    if metric.worst is None or (Flag.REFERENCE_UNITS in value.flags and not (is_blank or can_fail)):
        return value
    if value.has(FAILURES):
        return value._replace(value=metric.worst)
    if math.isnan(value.value):
        return value
    return value._replace(value=(min if metric.better == "lower" else max)(value.value, metric.worst))
