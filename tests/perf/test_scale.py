"""Each command and its function, on a tiny input, a usual one, and ten times that."""

import itertools
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.browser import chromium, opened
from tests.support.footage import footage, write_clips
from tests.support.outside import controls, write_suite
from tests.support.processes import measured
from tests.support.records import made_up
from tests.support.tiny_models import TRAINING
from worldreel.baselines.registry import generator_named
from worldreel.benchmark.gate.check import check
from worldreel.benchmark.generate import generate
from worldreel.benchmark.pair import score_pair
from worldreel.benchmark.report.site import write_site
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.merging import load_merged
from worldreel.benchmark.results.records import MetricRecord
from worldreel.benchmark.results.storage import save_results
from worldreel.benchmark.scoring.options import ScoreOptions
from worldreel.benchmark.scoring.score import score
from worldreel.benchmark.splits.procedural import split_procedural
from worldreel.benchmark.splits.selection import SplitRequest
from worldreel.benchmark.submissions.accept import accept
from worldreel.benchmark.submissions.archive import pack
from worldreel.benchmark.suites.run import run_suite
from worldreel.benchmark.suites.suite import load_suite
from worldreel.benchmark.tables.render import render
from worldreel.benchmark.weights import verify
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.catalogue import DataSet, LocalDataSet
from worldreel.flow.estimators import estimator_named
from worldreel.labels.prepare import Labelling, prepare_shots
from worldreel.media.format import Format
from worldreel.media.images import write_image
from worldreel.media.resize import resize_image
from worldreel.metrics.catalog import recipes_of
from worldreel.metrics.protocols import Protocol
from worldreel.scene import Scene, geometry_frames
from worldreel.training.config import load_config
from worldreel.training.train import train
from worldreel.viewing.point_cloud import write_recording

PER_CLIP = [metric.name for metric in recipes_of(Protocol("lite")) if metric.kind == "mean"][:12]


@pytest.fixture
def both(timed, report, tmp_path, monkeypatch):
    """Times the command with an empty cache, and then its function likewise, if one is given."""
    caches = (tmp_path / f"cache{number}" for number in itertools.count())

    def run(label, arguments, function=None):
        monkeypatch.setenv("WORLDREEL_CACHE", str(next(caches)))
        seconds, (peak, _) = timed(measured, *arguments)
        monkeypatch.setenv("WORLDREEL_CACHE", str(next(caches)))
        inside = f"; function {timed(function)[0]:.2f} s" if function else ""
        report(f"{arguments[0]}, {label}: {seconds:.2f} s, {peak} MB{inside}")

    return run


@pytest.mark.parametrize("count", [2, 500, 5000])
def test_many_clips(count, both, timed, report, tmp_path):
    video = footage("bigbuckbunny", 70, 3, (180, 320))
    corners = itertools.islice(itertools.product(range(0, 140, 2), range(0, 270, 2)), count)
    folder = write_clips(tmp_path / "a", {f"{y}_{x}": video[:, y : y + 32, x : x + 48] for y, x in corners})
    options = ScoreOptions(protocol=Protocol("lite"), metrics=["dynamic_degree", "motion_smoothness"])
    arguments = (
        "score",
        folder,
        "--protocol",
        "lite",
        "--metrics",
        ",".join(options.metrics),
        "--out",
        tmp_path / "out",
    )
    both(f"{count} clips", arguments, lambda: score([folder], tmp_path / "out", options))
    report(f"  repeated: {timed(measured, *arguments)[0]:.2f} s")
    assert len(pd.read_csv(tmp_path / "out/clips.csv")) == 2 * count


@pytest.mark.parametrize("format", ["9x64x96@8", "49x480x720@8", "490x480x720@8", "49x1080x1920@8"])
def test_large_clips(format, both, lite_weights, tmp_path):
    shape, video = Format.parse(format), footage("bigbuckbunny", 0, 130, (360, 640))
    frames = (resize_image(video[abs(number % 258 - 129)], shape.size) for number in range(shape.frames))
    folder = write_clips(tmp_path / "a", {"clip": frames}, lossless=False)
    options = ScoreOptions(protocol=Protocol("lite"), weights=lite_weights)
    arguments = "score", folder, "--protocol", "lite", "--weights", lite_weights, "--out", tmp_path / "out"
    both(format, arguments, lambda: score([folder], tmp_path / "out", options))
    assert len(pd.read_csv(tmp_path / "out/summary.csv")) == 5


@pytest.mark.parametrize("size", [(480, 720), (1080, 1920)])
def test_correlating_large_frames(size, both, seeded_weights, tmp_path):
    """One pair for RAFT, and one for AMT."""
    folder = write_clips(tmp_path / "a", {"clip": footage("bigbuckbunny", 70, 3, size)}, 16, lossless=False)
    options = ScoreOptions(metrics=["dynamic_degree", "motion_smoothness"], weights=seeded_weights)
    arguments = "--metrics", ",".join(options.metrics), "--weights", seeded_weights, "--out", tmp_path / "out"
    both(
        f"paper, 3x{size[0]}x{size[1]}",
        ["score", folder, *arguments],
        lambda: score([folder], tmp_path / "out", options),
    )
    assert len(pd.read_csv(tmp_path / "out/summary.csv")) == 2


@pytest.mark.parametrize("size", [2, 20, 200])
def test_splits_labels_and_suites(size, both, tmp_path):
    format, label = Format(9, 32, 48, 8), f"{size} clips"
    shape = "procedural", "--format", format
    both(
        label,
        ["split", *shape, "--size", size, "--out", tmp_path / "a"],
        lambda: split_procedural(SplitRequest(size, 0, format)).write(tmp_path / "b"),
    )
    shots, recipe = LocalDataSet(DataSet("procedural")).shots(size), Labelling(estimator_named("dis"), format)
    both(
        label,
        ["prepare", *shape, "--limit", size, "--out", tmp_path / "c"],
        lambda: prepare_shots(shots, tmp_path / "d", recipe, 2),
    )
    suite = write_suite(tmp_path / "suite.toml", controls("pan"), size)
    both(label, ["run", suite, "--out", tmp_path / "e"], lambda: run_suite(load_suite(suite), tmp_path / "f"))
    assert (tmp_path / "e/clips.csv").read_bytes() == (tmp_path / "f/clips.csv").read_bytes()


@pytest.mark.parametrize("format", ["5x64x96@8", "49x480x720@8", "490x480x720@8"])
def test_scenes(format, both, tmp_path):
    shape = Format.parse(format)
    sample = procedural_sample(0, replace(shape, frames=2))
    frames = geometry_frames(shape.frames)
    cameras = np.tile(np.eye(4), (len(frames), 1, 1))
    cameras[:, :3, 3] = np.random.default_rng(0).normal(0, 0.01, (len(frames), 3)).cumsum(axis=0)
    scene = Scene(frames, cameras, sample.scene.depth[frames * 0], sample.scene.intrinsics[frames * 0])
    video = write_clips(tmp_path, {"clip": [sample.video[0]] * shape.frames}, lossless=False) / "clip.mp4"
    scene.save(file := video.with_suffix(".npz"))
    both(format, ["geometry", file, file], lambda: score_pair(file, file))
    both(format, ["view", video], lambda: write_recording(video, tmp_path / "again.rrd"))
    assert score_pair(file, file)["depth_delta1"] == 100


@pytest.mark.parametrize("size", [(64, 96), (1080, 1920)])
def test_generating(size, both, tmp_path):
    write_image(image := tmp_path / "image.png", footage("bigbuckbunny", 0, 1, size)[0])
    both(
        f"nano from an image of {size[0]}x{size[1]}",
        ["generate", "worldreel-nano", "--image", image, "--out", tmp_path / "a"],
        lambda: generate(lambda: generator_named("worldreel-nano"), image, "", tmp_path / "b"),
    )
    assert (tmp_path / "a/image-0.mp4").read_bytes() == (tmp_path / "b/image-0.mp4").read_bytes()


@pytest.mark.parametrize("times", [1, 10, 100])
def test_training(times, both, tmp_path):
    text = re.sub(r"(?<=\bprocedural = )6|(?<=\{ steps = )4", lambda n: str(int(n[0]) * times), TRAINING)
    (config := tmp_path / "tiny.toml").write_text(text.replace("every = 2", "every = 100"))
    both(
        f"a tiny model on {6 * times} clips for {12 * times} steps",
        ["train", config, "--out", tmp_path / "a"],
        lambda: train(load_config(str(config), None), tmp_path / "b"),
    )
    assert len(list(tmp_path.glob("[ab]/models/full-*/model_index.json"))) == 2


def test_weights(both, lite_weights):
    both("list", ["weights", "list", "--weights", lite_weights])
    arguments = "weights", "verify", "--protocol", "lite", "--weights", lite_weights
    both("verify", arguments, lambda: verify(lite_weights, "lite"))


def records(names, clips, noise=0):
    results = made_up(dict.fromkeys(names, 0.8), ["general"], clips)
    rows = results.clips.query("metric == 'subject_consistency'")
    grain = np.random.default_rng(0).normal(0, noise, len(rows))
    table = pd.concat([rows.assign(metric=name, value=rows["value"] + grain) for name in PER_CLIP])
    metrics = dict.fromkeys(PER_CLIP, MetricRecord(basis="made up", choices={}))
    return Results.of(results.run.but(protocol=results.run.protocol.but(metrics=metrics)), table)


@pytest.mark.parametrize(("methods", "clips"), [(2, 4), (5, 1000), (50, 1000)])
def test_stored_results(methods, clips, both, tmp_path):
    names, label = [f"method {number}" for number in range(methods)], f"{methods} methods x {clips} clips"
    new, old, board = (tmp_path / name for name in ("new", "old", "board"))
    for folder, results in (
        (new, records(names, clips, 1e-4)),
        (old, records(names, clips)),
        (board, records(["x"], clips)),
    ):
        save_results(results, folder)
    both(label, ["table", new], lambda: render(load_merged([new])))
    both(label, ["check", new, "--against", old], lambda: check(new, old))
    both(label, ["report", new, "--out", tmp_path / "a"], lambda: write_site([new], tmp_path / "b"))
    both(
        label,
        ["pack", new, "--team", "t", "--out", tmp_path / "a.zip"],
        lambda: pack(new, tmp_path / "b.zip", "t"),
    )
    second = shutil.copytree(board, tmp_path / "second")
    both(label, ["accept", tmp_path / "a.zip", "--into", board], lambda: accept(tmp_path / "b.zip", second))
    assert len(load_merged([board]).methods) == methods + 1


def test_the_browser_with_10_methods_and_1000_clips(timed, report, tmp_path):
    save_results(records([f"method {number}" for number in range(10)], 1000), tmp_path / "out")
    address = write_site([tmp_path / "out"], tmp_path / "site").as_uri()
    with chromium() as browser, opened(browser, address) as page:
        loading = page.evaluate("performance.getEntriesByType('navigation')[0].loadEventEnd")
        clicks = page.evaluate(
            """() => [...document.querySelectorAll("a[data-metric]")].slice(0, 20).map((link) => {
                const start = performance.now();
                link.click();
                document.body.offsetHeight;
                return performance.now() - start;
            })"""
        )
        assert page.locator("#list option").count() == 1000
    report(f"site: loads in {loading:.0f} ms; the worst clips in {np.median(clicks):.0f} ms")
