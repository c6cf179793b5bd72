"""Nothing that was asked for or supplied is dropped in silence, and no failure is a gain."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import worldreel
from tests.support.footage import write_clips, write_frames
from tests.support.sliding import sliding, sliding_clips, values, write_sliding
from worldreel.benchmark.results.ranking import Unranked, rank
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format

SAMPLES = [procedural_sample(seed, Format(9, 48, 72, 8), np.arange(0, 9, 4)) for seed in (1000, 1001)]


def stored(out="out"):
    return worldreel.load_results(Path(out))


def with_scenes(name, change=lambda arrays: arrays):
    write_clips(Path(name), {f"c{number}": sample.video for number, sample in enumerate(SAMPLES)})
    for number, sample in enumerate(SAMPLES):
        np.savez(f"{name}/c{number}.npz", **change(dict(sample.scene.arrays)))
    return name


def test_shared_clips_spread_over_their_whole_length(score_motion):
    write_clips(Path("short"), {"a": sliding(0, 2, 9), "only here": sliding(1, 2)})
    write_clips(Path("long"), {"a": sliding(0, 1, 17)})
    assert "--shared" in score_motion("short", "long")[2]
    assert "--spread --fit 9x32x48@8" in score_motion("short", "long", "--shared")[2]
    code, _, err = score_motion("short", "long", "--shared", "--spread", "--fit", "9x32x48@8")
    scores = values(stored())
    assert (
        code == 0
        and "only here" in err
        and scores["short", "camera_motion"] == scores["long", "camera_motion"]
    )


def test_real_frames_need_their_rate_where_the_lengths_differ(score_motion):
    real = sliding(0, 1, 25)
    write_frames(Path("real/a"), real)
    write_clips(Path("ours"), {"a": real[::3]})
    Path("gap.py").write_text(
        "import worldreel\n@worldreel.metric(higher_is_better=False)\n"
        "def gap(video, reference): return (video != reference).mean()"
    )
    arguments = "ours", "--reference", "real", "--plugin", "gap.py"
    code, _, err = score_motion(*arguments, metrics="gap")
    assert code == 2 and "--reference-fps" in err
    assert score_motion(*arguments, "--reference-fps", 24, metrics="gap")[0] == 0
    assert values(stored()) == {("ours", "gap"): 0}


@pytest.mark.parametrize("rates", [(12, 12000 / 1001), (60, 60000 / 1001), (11.96, 11.93)])
def test_one_rate_has_one_stride(rates, score_motion):
    for name, fps in zip("ab", rates, strict=True):
        write_sliding(Path(name), 0.5, 1, fps, frames=17)
    assert score_motion("a", "b")[0] == 0
    scores = values(stored())
    assert scores["a", "dynamic_degree"] == scores["b", "dynamic_degree"]
    assert scores["a", "camera_motion"] == pytest.approx(scores["b", "camera_motion"], rel=0.003)


def test_a_lost_sample_is_named(score_motion):
    write_clips(
        Path("ours"), {f"p{clip}-{n}": sliding(3 * clip + n, 2, 3) for clip in range(3) for n in range(3)}
    )
    Path("ours/p2-1.mp4").unlink()
    code, _, err = score_motion("ours")
    assert code == 2 and "no p2-1" in err
    assert score_motion("ours", "--shared")[0] == 0 and set(stored().summary["n"]) == {2}


def test_a_blank_clip_is_a_failed_generation(score_motion):
    clips = sliding_clips(3, 4)
    write_clips(
        Path("broken"),
        clips | {"c2": 0 * clips["c2"], "c3": clips["c3"] * (np.arange(9) < 4)[:, None, None, None]},
    )
    code, table, err = score_motion(write_clips(Path("sound"), clips), "broken")
    results = stored()
    assert code == 0 and "blank" in err and "broken (incomplete: 2 of 4 clips)" in table
    assert values(results)["broken", "motion_smoothness"] < 0.5
    assert rank(results.columns["all", "motion_smoothness"], results).unranked == {
        "broken": Unranked.INCOMPLETE
    }


def test_copies_of_a_clip_count_once(score_motion):
    for name, speed in ("a", 3), ("b", 2.5):
        write_clips(Path(name), {f"c{number}": sliding(number % 2, speed) for number in range(20)})
        write_sliding(Path("distinct", name), speed, 2)
    assert "copies" in score_motion("a", "b")[2]
    score_motion("distinct/a", "distinct/b", out="two")
    for table, columns in (
        ("summary", ["value", "low", "high", "n"]),
        ("comparisons", ["difference", "p", "n"]),
    ):
        np.testing.assert_allclose(getattr(stored(), table)[columns], getattr(stored("two"), table)[columns])


def test_a_name_that_is_no_utf_8(score_motion):
    write_sliding(Path("ours"), 2)
    Path("ours/c0.mp4").rename(os.fsdecode(b"ours/caf\xe9.mp4"))
    Path("ours").rename(folder := os.fsdecode(b"m\xe9thode"))
    assert score_motion(folder)[0] == 0
    assert stored().methods == ["m%E9thode"] and "caf%E9" in stored().run.splits["all"].clips


def test_scenes_are_found_in_any_case_and_misnamed_arrays_are_named(score_motion):
    with_scenes("upper")
    for path in list(Path("upper").glob("*.npz")):
        path.rename(path.with_suffix(".NPZ"))
    assert score_motion("upper", metrics="rigid_flow_error")[0] == 0
    with_scenes("misnamed", lambda arrays: {"frames": arrays["frames"], "distances": arrays["depth"]})
    code, _, err = score_motion("misnamed", metrics="dynamic_degree,trajectory_length")
    assert code == 2 and "distances" in err


def test_a_metric_that_was_named_has_values_or_a_reason(score_motion):
    with_scenes("depth-only", lambda arrays: {name: arrays[name] for name in ("frames", "depth")})
    code, _, err = score_motion("depth-only", metrics="trajectory_rotation")
    assert code == 2 and "camera_to_world" in err
    code, _, err = score_motion("depth-only", with_scenes("whole"), metrics="trajectory_rotation")
    assert code == 0 and "not scored for depth-only" in err
    code, _, err = score_motion("whole", "--annotator", "depth-only", metrics="ate")
    assert code == 2 and "reference lacks" in err


def test_one_real_clip_without_labels(score_motion):
    Path(with_scenes("real"), "c1.npz").unlink()
    code, _, err = score_motion(with_scenes("ours"), "--reference", "real", metrics="label_depth_delta1")
    assert code == 2 and "real/c1.npz: missing" in err


def test_a_methods_own_annotations_serve_in_a_splits_subfolder(score_motion):
    with_scenes("ours/general")
    with_scenes("stored/ours")
    with_scenes("stored", lambda arrays: arrays | {"depth": arrays["depth"] ** 3})
    Path("general.csv").write_text("clip\nc0\nc1\n")
    score_motion("ours", "--split", "general.csv", "--annotator", "stored", metrics="depth_delta1")
    assert values(stored()) == {("ours", "depth_delta1"): 100}


def test_runs_against_other_annotations_are_not_compared(score_motion, cli):
    shutil.copytree(with_scenes("exact"), "copy")
    with_scenes("other", lambda arrays: arrays | {"depth": arrays["depth"] ** 1.2})
    for folder in "exact", "copy", "other":
        score_motion(with_scenes("ours"), "--annotator", folder, metrics="depth_delta1", out=f"{folder}-out")
    assert cli("table", "exact-out", "copy-out")[0] == 0
    code, _, err = cli("table", "exact-out", "other-out")
    assert code == 2 and "folder of annotations" in err


def test_accept_scores_again_as_the_run_did(score_motion, cli):
    options = "--fps", 16, "--images", write_frames(Path("images"), sliding(9, 1, 3))
    Path("first.py").write_text(
        "import worldreel\n@worldreel.metric(higher_is_better=True)\ndef first(image): return image.mean()"
    )
    for name, speed in ("ours", 1), ("theirs", 2):
        folder = write_clips(
            Path("videos", name), {str(number): sliding(number, speed) for number in (1, 2, 3)}
        )
        score_motion(folder, *options, "--plugin", "first.py", metrics="camera_motion,first", out=name)
    cli("pack", "theirs", "--team", "Lab")
    code, out, err = cli(
        "accept", "submission.zip", "--into", "ours", "--videos", "videos", "--plugin", "first.py"
    )
    assert code == 0 and "6 values agree" in out, err
