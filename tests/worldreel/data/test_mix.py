from collections import Counter

import pytest

from worldreel.data.holdout import is_held_out, own_id, window_id
from worldreel.data.mix import Mix
from worldreel.errors import InputError

NAMES = [f"scene_{number:06d}" for number in range(5000)]
HELD_OUT = list(filter(is_held_out, NAMES))
SETS = {"large": NAMES[:300], "small": [own_id("a"), own_id("b"), own_id("c")], "third": ["x", "y"]}
WEIGHTS = {"large": 0.6, "small": 0.3, "third": 0.1}


def test_about_one_clip_in_fifty_is_held_out():
    assert 70 < len(HELD_OUT) < 130


def test_windows_share_their_source_s_fate():
    assert [name for name in NAMES if is_held_out(window_id(name, 188))] == HELD_OUT


def test_own_videos_are_never_held_out():
    assert not any(is_held_out(window_id(own_id(name), 0)) for name in NAMES)


def test_shares_follow_the_weights_on_every_rank():
    mix = Mix(SETS, WEIGHTS)
    for rank in range(2):
        counts = Counter(mix[position].set for position in range(rank, 3072, 2))
        assert {name: count / 1536 for name, count in counts.items()} == pytest.approx(WEIGHTS, abs=0.03)


def test_each_epoch_yields_each_training_clip_once():
    mix = Mix(SETS, WEIGHTS)
    drawn = [clip for name, clip in map(mix.__getitem__, range(1200)) if name == "large"]
    usable = [clip for clip in SETS["large"] if clip not in HELD_OUT]
    first, second = drawn[: len(usable)], drawn[len(usable) : 2 * len(usable)]
    assert len(usable) < 300
    assert sorted(first) == sorted(second) == usable
    assert first != second


def test_a_draw_depends_on_seed_and_position_alone():
    positions = [*range(300), 10**12]
    mix, reordered = Mix(SETS, WEIGHTS, 1), Mix({k: SETS[k][::-1] for k in reversed(SETS)}, WEIGHTS, 1)
    draws = [mix[position] for position in positions]
    assert draws == [reordered[position] for position in reversed(positions)][::-1]
    assert draws != [Mix(SETS, WEIGHTS, 2)[position] for position in positions]
    assert mix.identity == reordered.identity != Mix(SETS, seed=1).identity


@pytest.mark.parametrize(
    ("sets", "weights"),
    [
        ({}, None),
        ({"a": HELD_OUT}, None),
        ({"a": HELD_OUT, "b": ["x"]}, {"a": 1, "b": 1}),
        ({"a": ["x"]}, {"b": 1}),
        ({"a": ["x"]}, {"a": -1}),
        ({"a": ["x"]}, {"a": float("nan")}),
    ],
)
def test_a_mix_that_cannot_be_drawn_is_refused(sets, weights):
    with pytest.raises(InputError):
        Mix(sets, weights)
