import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worldreel.metrics import vbench


def at_angles(*degrees):
    return 3 * np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=1)


def test_subject_consistency_clamps_opposed_frames():
    assert vbench.subject_consistency(at_angles(0, 60, 120)) == pytest.approx((0.5 + 0.25) / 2)


def test_image_consistency():
    assert vbench.image_consistency(at_angles(0, 0, 60), at_angles(120)) == pytest.approx(
        0.4 * 0.5 + 0.3 * 0.75 + 0.3 * 0.5
    )


@pytest.mark.parametrize(("fps", "stride"), [(4, 1), (10, 1), (12, 2), (20, 2), (25, 3), (29.97, 4)])
def test_stride(fps, stride):
    assert vbench.motion_stride(fps) == stride


def test_strength_is_the_fastest_twentieth_over_the_threshold():
    flow = np.zeros((480, 720, 2))
    flow[:24] = (0, 11.25)
    assert vbench.flow_strength(flow, 480) == pytest.approx(1)


@pytest.mark.parametrize(
    ("moving", "still", "verdict"), [(12, 0, True), (11, 36, None), (11, 37, False), (0, 37, False)]
)
def test_when_48_pairs_are_settled(moving, still, verdict):
    assert vbench.dynamic_verdict(np.repeat([2.0, 1.0], [moving, still]), 48) is verdict


def test_a_frozen_pair_is_not_dynamic():
    assert vbench.dynamic_verdict(np.zeros(1), 1) is False


@given(st.lists(st.floats(0, 2), min_size=1, max_size=60))
def test_an_early_verdict_is_the_final_one(strengths):
    final = vbench.dynamic_verdict(np.array(strengths), len(strengths))
    early = {
        vbench.dynamic_verdict(np.array(strengths[:count]), len(strengths)) for count in range(len(strengths))
    }
    assert final is not None and early <= {None, final}
