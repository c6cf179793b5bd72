"""Tensors in a running program score as their files do, and leave that program as it was."""

import gc
import logging
import random
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch

import worldreel
from tests.support.footage import shots, write_clips
from tests.support.sliding import MOTION, sliding, values
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.metrics.backbones import dinov2

METRICS = ["subject_consistency", "i2v_subject", "motion_smoothness", "video_fd", "camera_motion"]


def process_state():
    backends = torch.backends
    return (
        *(torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()),  # noqa: NPY002
        *(torch.get_num_threads(), cv2.getNumThreads(), gc.get_threshold(), gc.get_freeze_count()),
        *(
            logging.root.level,
            list(logging.root.handlers),
            torch.is_grad_enabled(),
            torch.is_autocast_enabled("cpu"),
        ),
        *(torch.get_float32_matmul_precision(), backends.cudnn.allow_tf32, backends.cudnn.benchmark),
        backends.mkldnn.matmul.fp32_precision,
    )


def test_a_scorer_beside_a_model_gives_the_commands_values(lite_weights, cli, tmp_path, monkeypatch):
    ours, real = shots(2, frames=5, step=2), shots(2, frames=5)
    folders = write_clips(tmp_path / "ours", ours), "--reference", write_clips(tmp_path / "real", real)
    cli(
        "score",
        *folders,
        "--protocol",
        "lite",
        "--weights",
        lite_weights,
        "--metrics",
        ",".join(METRICS),
        "--out",
        tmp_path / "out",
    )
    expected = {
        metric: value for (_, metric), value in values(worldreel.load_results(tmp_path / "out")).items()
    }

    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.setenv("WORLDREEL_CACHE", str(empty))
    loads, load = [], dinov2.load_strictly
    monkeypatch.setattr(dinov2, "load_strictly", lambda *given: loads.append(1) or load(*given))
    tensors = {
        clip: (torch.tensor(video).permute(0, 3, 1, 2) / 127.5 - 1).requires_grad_()
        for clip, video in ours.items()
    }
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16):
            before = process_state()
            scorer = worldreel.Scorer(protocol="lite", metrics=METRICS, weights=lite_weights)
            scores = scorer.score(tensors, reference=real, fps=8, value_range=(-1, 1))
            others = scorer.score({clip: video[::-1] for clip, video in ours.items()}, reference=real, fps=8)
            assert process_state() == before
    finally:
        torch.set_float32_matmul_precision("highest")
    assert scores == pytest.approx(expected, rel=1e-6) and others != scores
    assert len(loads) == 1 and not list(empty.iterdir())


def test_scenes_in_memory_score_as_their_files_do(tmp_path):
    sample = procedural_sample(1000, Format(9, 48, 72, 8), np.arange(0, 9, 4))
    sample.scene.save(write_clips(tmp_path / "ours", {"a": sample.video}) / "a.npz")
    options = {"protocol": "lite", "metrics": ["rigid_flow_error", "ate", "trajectory_length"]}
    scene = {name: torch.tensor(part) for name, part in sample.scene.arrays.items()}
    in_memory = worldreel.score(
        {"ours": {"a": sample.video}}, scenes={"ours": {"a": scene}}, fps=8, **options
    )
    assert values(in_memory) == pytest.approx(
        values(worldreel.score([tmp_path / "ours"], **options)), rel=1e-6
    )


def test_results_in_memory_go_through_the_gate():
    scorer = worldreel.Scorer(protocol="lite", metrics=MOTION)
    moving, frozen = (
        scorer.results({f"c{n}": sliding(n, speed) for n in range(4)}, fps=8) for speed in (3, 0)
    )
    assert worldreel.assert_no_regression(moving, moving).verdict == "pass"
    with pytest.raises(AssertionError, match="camera_motion"):
        worldreel.assert_no_regression(frozen, moving)


VIDEO = sliding(0, 2)


@pytest.mark.parametrize(
    ("videos", "options", "message"),
    [
        ({"a": VIDEO / 255}, {}, "value_range"),
        ({"a": VIDEO / 127.5 - 1}, {"value_range": (0, 1)}, "far outside"),
        ({"a": VIDEO * np.nan}, {"value_range": (0, 1)}, "NaN"),
        ({"a": VIDEO[None]}, {}, "has shape"),
        ({"a": [VIDEO[0], VIDEO[1, :9]]}, {}, "one size"),
        ({"a": VIDEO[:2]}, {}, "at least 3 frames"),
        ({}, {}, "expected a folder"),
        (VIDEO, {}, "expected a folder"),
        ({0: VIDEO}, {}, "cannot name"),
        ({"a": VIDEO}, {"fps": 0}, "frame rate"),
        ({"a": VIDEO}, {"fsp": 8}, "did you mean `fps`"),
        ({"a": VIDEO}, {"reference": {"b": VIDEO}}, "no video for clip 'b'"),
        ({"a": VIDEO}, {"scenes": {"b": {}}}, "no videos named"),
    ],
)
def test_bad_input_raises_one_exception(videos, options, message):
    with pytest.raises(worldreel.InputError, match=message):
        worldreel.Scorer(protocol="lite", metrics=MOTION).score(videos, **options)


@pytest.mark.parametrize("choices", [{"protocol": "light"}, {"metrics": ["fvd"], "protocol": "lite"}])
def test_bad_choices_are_refused_when_a_scorer_is_made(choices):
    with pytest.raises(worldreel.InputError):
        worldreel.Scorer(**choices)


def test_importing_the_package_loads_no_library():
    code = "import sys, worldreel; print(any(name in sys.modules for name in ('numpy', 'pandas', 'torch')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
    assert all(getattr(worldreel, name) for name in worldreel.__all__)


def test_a_missing_extra_is_named(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, _, err = cli("score", tmp_path, "--workers", 2)
    assert code == 2 and "`cluster` extra" in err and cli("--version")[1].startswith("worldreel 0.")
