import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.image.fid import _compute_fid

from worldreel.metrics.frechet import FeatureSet, frechet_distance


def correlated(rng, count, width):
    return rng.normal(size=(count, width)) @ rng.normal(size=(width, width)) / np.sqrt(width) + rng.normal(
        size=width
    )


@pytest.mark.parametrize(("count", "width"), [(50, 8), (900, 400), (40, 100), (300, 400)])
def test_it_agrees_with_torchmetrics(count, width):
    rng = np.random.default_rng(0)
    a, b = correlated(rng, count, width), correlated(rng, count + 7, width)
    moments = [torch.tensor(moment) for side in (a, b) for moment in (side.mean(axis=0), np.cov(side.T))]
    assert frechet_distance(a, b) == pytest.approx(float(_compute_fid(*moments)), rel=1e-6)


def test_fewer_samples_than_features():
    rng = np.random.default_rng(0)
    samples, shift = rng.normal(size=(10, 2048)), rng.normal(size=2048)
    assert 0 <= frechet_distance(samples, samples) < 1e-9
    assert frechet_distance(samples, samples + shift) == pytest.approx(shift @ shift, rel=1e-12)


def test_a_large_mean_does_not_swamp_a_small_spread():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(1000, 0.01, (500, 16)).astype(np.float32) for _ in range(2))
    assert frechet_distance(a, b) == pytest.approx(frechet_distance(a - 1000, b - 1000), rel=1e-7)


def test_constant_and_repeated_features():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200, 4))
    padded = [np.hstack([side, side, np.ones((200, 3))]) for side in (a, b)]
    assert frechet_distance(*padded) == pytest.approx(2 * frechet_distance(a, b))
    assert frechet_distance(np.ones((9, 4)), b) == pytest.approx(
        ((b.mean(0) - 1) ** 2).sum() + b.var(0, ddof=1).sum()
    )


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 20))
def test_it_is_symmetric_and_blind_to_rotation(seed, count, width):
    rng = np.random.default_rng(seed)
    a, b = correlated(rng, count, width), correlated(rng, count + 3, width)
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    assert frechet_distance(b @ turn, a @ turn) == pytest.approx(frechet_distance(a, b), rel=1e-7)


@pytest.mark.parametrize("width", [4, 25, 60])
def test_leaving_groups_out_equals_fitting_the_rest(width):
    rng = np.random.default_rng(0)
    a, b = (np.split(correlated(rng, 30, width), 6) for _ in range(2))
    direct = frechet_distance(np.vstack(a[1:5]), np.vstack(b[1:5]))
    assert FeatureSet(a).fit((5, 0)).distance(FeatureSet(b).fit((5, 0))) == pytest.approx(direct, rel=1e-9)
