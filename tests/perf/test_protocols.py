"""Both protocols beside VBench, cd-fvd and torchmetrics, on 49-frame 480x720 clips at 8 fps."""

import importlib
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support import oracles
from tests.support.footage import footage, with_grain, write_clips
from tests.support.processes import measured
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import score
from worldreel.media.clip import Clip
from worldreel.media.images import write_image

pytestmark = pytest.mark.usefixtures("fresh_cache")
DIMENSIONS = ["dynamic_degree", "motion_smoothness", "subject_consistency", "i2v_subject", "i2v_background"]
# Seeded RAFT does not follow the video, so its gain sets the verdict: all pairs move, or none.
GAINS = {"moving": 3.0, "still": 0.01}


def full_size(start=10, name="bigbuckbunny"):
    return footage(name, start, 49, (480, 720))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    video = full_size()
    for kind, frames in {"moving": video, "still": with_grain(video[[0] * 49], 2)}.items():
        write_clips(folder / kind, {"clip": frames}, lossless=False)
    write_image(folder / "images/clip.png", video[0])
    return folder


@pytest.fixture(scope="module")
def vbench(inputs, seeded_weights, timed):
    """Seconds to load, seconds to score and the value, by dimension. VBench's work is alike on any clip."""
    oracles.write_raft(seeded_weights, GAINS["moving"])
    figures = {}
    for name, load in oracles.vbench_scorers(seeded_weights).items():
        loading, scorer = timed(load)
        figures[name] = loading, *timed(scorer, inputs / "moving/clip.mp4", inputs / "images/clip.png")
    return pd.DataFrame(figures, index=["loading", "scoring", "value"]).T


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("kind", GAINS)
def test_paper(kind, precision, vbench, inputs, seeded_weights, has_bf16, once, report, tmp_path):
    if precision == "bf16" and not has_bf16:
        pytest.skip("this machine has no bfloat16")
    oracles.write_raft(seeded_weights, GAINS[kind])
    options = (
        "--images",
        inputs / "images",
        "--weights",
        seeded_weights,
        "--precision",
        precision,
        "--device",
        "cpu",
    )
    seconds, (peak, _) = once(
        lambda: measured(
            "score", inputs / kind, *options, "--metrics", ",".join(DIMENSIONS), "--out", tmp_path
        )
    )
    values = pd.read_csv(tmp_path / "summary.csv").set_index("metric")["value"]
    theirs = vbench["scoring"].sum()
    report(
        f"paper, {kind}, {precision}: {seconds:.1f} s with start-up, {peak} MB;",
        f"VBench without {theirs:.1f} s: {theirs / seconds:.1f}x",
    )
    assert values["dynamic_degree"] == (kind == "moving")
    if kind == "moving":
        report(
            f"  VBench's seconds {vbench['scoring'].round(1).to_dict()};",
            f"largest difference {(values - vbench['value']).abs().max():.1e}",
        )


def test_lite(vbench, lite_weights, once, timed, report, tmp_path):
    real, method = (
        write_clips(tmp_path / name, {str(n): full_size(start + 20 * n) for n in range(3)}, lossless=False)
        for name, start in (("real", 0), ("method", 9))
    )
    arguments = (
        "score",
        method,
        "--reference",
        real,
        "--protocol",
        "lite",
        "--weights",
        lite_weights,
        "--device",
        "cpu",
        "--out",
        tmp_path / "out",
    )
    seconds, (peak, _) = once(lambda: measured(*arguments))
    again, _ = timed(measured, *arguments)
    theirs = vbench["scoring"].drop("i2v_background").sum()
    report(
        f"lite: {seconds / 6:.2f} s a clip over 6 with start-up, {peak} MB;",
        f"VBench's four {theirs:.0f} s: {theirs / seconds * 6:.0f}x",
    )
    report(f"  repeated: {again:.2f} s, {again / seconds:.3f} of the first")
    assert len(pd.read_csv(tmp_path / "out/summary.csv")) == 9


@pytest.mark.parametrize(("metric", "peer"), [("fid", oracles.torchmetrics_fid), ("fvd", oracles.cd_fvd)])
def test_three_methods_against_one_reference(metric, peer, seeded_weights, once, timed, report, tmp_path):
    """From video files to values, networks loaded on both sides. Ours also computes the intervals.

    The peer keeps the reference's statistics between methods. Neither side is timed on its imports.
    """
    for module in (
        "cdfvd.fvd",
        "worldreel.metrics.backbones.inception",
        "worldreel.metrics.extractors.embeddings",
    ):
        importlib.import_module(module)
    folders = [
        write_clips(
            tmp_path / str(side),
            {str(n): np.roll(full_size(20 * n), 40 * side, 2) for n in range(4)},
            lossless=False,
        )
        for side in range(4)
    ]
    options = ScoreOptions(folders[0], metrics=[metric], weights=seeded_weights, device="cpu")
    seconds, results = once(lambda: score(folders[1:], tmp_path / "out", options))
    sides = [(Clip.open(path).read() for path in sorted(folder.iterdir())) for folder in folders]
    theirs, values = timed(peer, seeded_weights, *sides)
    report(f"{metric}, 16 clips: {seconds:.1f} s; {peer.__name__} {theirs:.1f} s: {theirs / seconds:.1f}x")
    assert np.argsort(values).tolist() == np.argsort(results.summary["value"]).tolist()
    shutil.rmtree(tmp_path)
