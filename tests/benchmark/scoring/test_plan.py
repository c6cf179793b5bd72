"""Bad input is listed whole, before any network loads. None of these tests has weights to load."""

import shutil
import unicodedata

import pandas as pd
import pytest

from tests.support.footage import footage, shots, write_clips, write_frames
from worldreel.benchmark.scoring.inputs import find_inputs, named_folders
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.plan import plan_scoring
from worldreel.media.format import Format
from worldreel.media.images import write_image
from worldreel.media.samples import clips_named_by
from worldreel.metrics.protocols import Protocol

LITE = Protocol("lite")


def preflight(folders, options):
    return plan_scoring(find_inputs(named_folders(folders), options), options)


@pytest.fixture
def score(cli, tmp_path):
    def run(*arguments, metrics="dynamic_degree,motion_smoothness"):
        fixed = "--protocol", "lite", "--weights", tmp_path / "none", "--out", tmp_path / "out"
        return cli("score", *fixed, "--metrics", metrics, *arguments)

    return run


def test_every_fault_is_listed_at_once(score, tmp_path):
    real = write_clips(tmp_path / "real", shots())
    method = write_clips(tmp_path / "method", {"clip0": footage(), "clip1": footage(), "stray": footage()})
    shutil.copy(method / "clip0.mp4", method / "clip0.mov")
    (method / "clip1.mp4").write_bytes((method / "clip1.mp4").read_bytes()[:5000])
    (tmp_path / "empty").mkdir()
    code, out, err = score(
        method, tmp_path / "empty", tmp_path / "absent", "--reference", real, metrics="frame_fd,fvd"
    )
    assert (code, out) == (2, "") and not (tmp_path / "out").exists()
    faults = [
        "clip0.mov and clip0.mp4",
        "clip1.mp4: not a readable",
        "no video for clip 'clip2'",
        "stray.mp4: extra",
    ]
    faults += ["empty: holds no videos", "absent: No such file", "no metric 'fvd'"]
    assert [fault for fault in faults if fault not in err] == [] and len(err.splitlines()) == len(faults)


def test_odd_names_are_read_and_litter_is_not(score, tmp_path):
    names = ["a dog. v1.2", "猫", "café", "-007", "NA"]
    real = write_clips(tmp_path / "real", {name: footage(start=start) for start, name in enumerate(names)})
    method = write_clips(
        tmp_path / "method",
        {unicodedata.normalize("NFD", name): footage(start=start) for start, name in enumerate(names)},
    )
    (method / "猫.mp4").rename(method / "猫.MP4")
    for name in (
        ".DS_Store",
        "._NA.mp4",
        "Thumbs.db",
        "notes.txt",
        "NA.png",
        "__MACOSX/1.png",
        "logs/run.log",
    ):
        (method / name).parent.mkdir(exist_ok=True)
        (method / name).write_text("litter")
    assert score(method, "--reference", real)[0] == 0
    assert set(pd.read_csv(tmp_path / "out/summary.csv")["n"]) == {5}


@pytest.mark.parametrize(
    ("frames", "clips", "metric", "message"),
    [
        (2, 2, "motion_smoothness", "at least 3 frames"),
        (1, 2, "subject_consistency", "at least 2 frames"),
        (3, 1, "frame_fd", "at least 2 clips"),
    ],
)
def test_minimums_are_stated(frames, clips, metric, message, score, tmp_path):
    folder = write_clips(tmp_path / "method", shots(clips, frames=frames))
    code, _, err = score(folder, "--reference", folder, metrics=metric)
    assert code == 2 and message in err
    if frames == 1:  # No metric is left.
        assert score(folder, metrics="")[0] == 2
        return
    plan = preflight([folder], ScoreOptions(reference=folder, protocol=LITE))
    assert metric not in [scored.name for scored in plan.recipes] and message in " ".join(plan.notes)


@pytest.mark.parametrize(
    ("other", "fps", "named"),
    [({"frames": 7}, 8, "7x72x104@8"), ({"size": (64, 64)}, 8, "9x64x64@8"), ({}, 16, "9x72x104@16")],
)
def test_unlike_methods_are_refused_with_a_fit_that_works(other, fps, named, score, tmp_path):
    folders = write_clips(tmp_path / "a", shots(2)), write_clips(tmp_path / "b", shots(2, **other), fps)
    code, _, err = score(*folders)
    assert code == 2 and "a has 9x72x104@8" in err and f"b has {named}" in err
    code, out, _ = score(*folders, "--fit", err.split()[-1])
    assert code == 0 and "generated clips are cut to that format" in " ".join(out.split())


def test_real_clips_are_fitted_to_the_generated_ones(tmp_path):
    real = write_clips(tmp_path / "real", shots(2, frames=20, size=(90, 160)), fps=16)
    plan = preflight(
        [write_clips(tmp_path / "method", shots(2))], ScoreOptions(reference=real, protocol=LITE)
    )
    assert plan.cases[0].clips["reference"].format == Format(9, 72, 104, 8)
    assert plan.cases[0].clips["reference"].window.source_frames == list(range(0, 18, 2))
    assert any("fitted to 9x72x104@8" in note for note in plan.notes)


def test_frames_take_the_rate_of_their_video(tmp_path):
    folders = [
        write_clips(tmp_path / "video", {"a": footage()}, 24),
        write_frames(tmp_path / "frames/a", footage()).parent,
    ]
    assert [case.video.format.fps for case in preflight(folders, ScoreOptions(protocol=LITE)).cases] == [
        24,
        24,
    ]
    assert preflight(folders[1:], ScoreOptions(protocol=LITE, fps=12)).cases[0].video.format.fps == 12


def test_vbench_names_are_samples_of_one_clip(score, tmp_path):
    moving, frozen = footage(step=2), footage()[[0] * 9]
    method = write_clips(
        tmp_path / "method",
        {"a-1-0": moving, "a-1-1": frozen, "a-1-2": frozen, "a-1-3": frozen, "b-0": moving},
    )
    for name in ("a-1", "b"):
        write_image(tmp_path / "images" / f"{name}.jpg", moving[0])
    assert score(method, "--images", tmp_path / "images", metrics="dynamic_degree")[0] == 0
    assert pd.read_csv(tmp_path / "out/summary.csv")[["value", "n"]].values.tolist() == [[(0.25 + 1) / 2, 2]]


def test_a_distance_takes_as_many_samples_from_every_method(score, lite_weights, tmp_path):
    real = write_clips(tmp_path / "real", shots(2))
    twice = write_clips(
        tmp_path / "twice", {f"{clip}-{n}": video for clip, video in shots(2).items() for n in "01"}
    )
    other = write_clips(tmp_path / "other", shots(2, step=2))
    code, _, _ = score(real, twice, "--reference", other, "--weights", lite_weights, metrics="video_fd")
    distances = pd.read_csv(tmp_path / "out/summary.csv")["value"]
    assert code == 0 and len(distances) == 2 and distances.nunique() == 1


@pytest.mark.parametrize(
    ("names", "clips"),
    [
        ("a-0 a-1 b-0 b-1", "a b"),
        ("clip-0 clip-1", "clip-0 clip-1"),
        ("a-1 a-2 b-1 b-2", "a-1 a-2 b-1 b-2"),
        ("a-0 b", "a-0 b"),
        ("a-0 a-1 a-2 b-0 b-2", "a b"),
    ],
)
def test_samples_are_assumed_only_from_vbenchs_full_pattern(names, clips):
    assert clips_named_by(names.split()) == set(clips.split())


def test_missing_weights_name_their_source_and_the_way_out(cli, tmp_path):
    method = write_clips(tmp_path / "method", shots(2, size=(128, 160)))
    code, _, err = cli("score", method, "--weights", tmp_path, "--out", tmp_path / "out")
    assert code == 2 and "--protocol lite" in err
    assert all(source in err for source in ("dino_vitbase16_pretrain.pth", "models.zip", "lalala125/AMT"))


def test_a_web_page_saved_as_weights_is_refused(score, tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "none/model.safetensors").write_text("<html>Too many requests</html>")
    code, _, err = score(write_clips(tmp_path / "method", shots(2)), metrics="subject_consistency")
    assert code == 2 and "huggingface.co/facebook/dinov2-small" in err


@pytest.mark.parametrize("name", ["summary.csv", "run.json"])
def test_other_peoples_files_are_not_overwritten(name, score, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    assert score(write_clips(tmp_path / "method", shots(2)))[0] == 2
    assert (tmp_path / "out" / name).read_text() == "{}"
