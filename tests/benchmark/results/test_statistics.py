"""By seeded simulation: intervals cover between 90% and 98% of the time."""

import numpy as np
import pytest
from scipy import stats

from worldreel.benchmark.results.statistics import (
    Jackknife,
    group_count,
    mean_estimate,
    share_difference,
    share_estimate,
)
from worldreel.metrics.frechet import FeatureSet


def assert_covers(estimates, truth):
    coverage = np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])
    print(f"coverage {coverage:.3f}")
    assert 0.90 <= coverage <= 0.98


@pytest.mark.parametrize("clips", [16, 32, 500])
@pytest.mark.parametrize(
    "scores", [stats.norm(), stats.beta(20, 1), stats.lognorm(0.5)], ids=["even", "near 1", "error"]
)
def test_means(clips, scores):
    assert_covers(map(mean_estimate, scores.rvs((2000, clips), 0)), scores.mean())


@pytest.mark.parametrize("clips", [32, 100, 500])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_shares(clips, share):
    draws = (np.random.default_rng(0).random((2, 2000, clips)) < [[[share]], [[0.4]]]).astype(float)
    assert_covers(map(share_estimate, draws[0]), share)
    assert_covers(map(share_difference, draws[0] - draws[1]), share - 0.4)


def simulated(rng, clips, rows, width, shift, likeness):
    """The jackknife of a method whose clips resemble their own real clips by `likeness`."""
    scale = 1 / np.sqrt(1 + np.arange(width))

    def draw():
        return (rng.normal(size=(clips, 1, width)) + 0.4 * rng.normal(size=(clips, rows, width))) * scale

    def grouped(side):
        groups = group_count(clips)
        return FeatureSet([side[group::groups].reshape(-1, width) for group in range(groups)])

    real = draw()
    ours, theirs = grouped(likeness * real + np.sqrt(1 - likeness**2) * draw() + shift * scale), grouped(real)
    return Jackknife.of(lambda without: ours.fit(without).distance(theirs.fit(without)), group_count(clips))


@pytest.mark.parametrize(("clips", "rows", "width"), [(16, 1, 100), (32, 4, 12), (200, 1, 8)])
@pytest.mark.parametrize(("shift", "likeness"), [(0, 0), (0.5, 0), (0.2, 0.8)])
def test_frechet_distances_cover_their_expectation(clips, rows, width, shift, likeness):
    rng = np.random.default_rng(0)
    runs = [simulated(rng, clips, rows, width, shift, likeness) for _ in range(500)]
    assert_covers([run.estimate() for run in runs], np.mean([run.whole for run in runs]))
    assert_covers([(runs[at] - runs[at - lag]).estimate() for at in range(500) for lag in range(1, 5)], 0)


def test_paired_tests_are_scipys():
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    assert mean_estimate(a - b).p == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert share_difference(np.repeat([1, -1, 0], [9, 2, 20])).p == pytest.approx(
        stats.binomtest(9, 11).pvalue
    )
    wilson = stats.binomtest(3, 10).proportion_ci(method="wilson")
    estimate = share_estimate(np.repeat([1.0, 0], [3, 7]))
    assert (estimate.low, estimate.high) == pytest.approx(wilson)


def test_identical_methods_do_not_differ():
    assert mean_estimate(np.zeros(5)).p == share_difference(np.zeros(5)).p == 1


def test_too_few_clips_give_no_interval():
    assert np.isnan(mean_estimate(np.ones(1)).low) and np.isnan(Jackknife.of(lambda _: 1.0, 2).estimate().low)
