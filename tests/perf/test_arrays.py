"""The metrics that need no network."""

import numpy as np
import pytest
import torch
from torchmetrics.image.fid import _compute_fid

from worldreel.benchmark.pair import score_pair
from worldreel.data.procedural.render import procedural_sample
from worldreel.formats.pairs import read_pair
from worldreel.media.format import Format
from worldreel.metrics.frechet import Gaussian
from worldreel.metrics.geometry.scores import path_scores, reference_scores
from worldreel.scene import Scene


def test_frechet_distance_at_2048_features(benchmark, timed, report):
    rng = np.random.default_rng(0)
    sides = [rng.normal(size=(5000, 2048)) * rng.uniform(0.1, 2, 2048) for _ in range(2)]
    moments = [(side.mean(axis=0), np.cov(side.T)) for side in sides]
    value = benchmark.pedantic(
        lambda: Gaussian.from_moments(*moments[0]).distance(Gaussian.from_moments(*moments[1])), rounds=3
    )
    theirs, expected = min(
        timed(_compute_fid, *(torch.tensor(m) for side in moments for m in side)) for _ in range(2)
    )
    seconds = benchmark.stats["min"]
    report(f"Fréchet: {seconds:.2f} s; torchmetrics {theirs:.2f} s: {theirs / seconds:.1f}x")
    assert value == pytest.approx(float(expected), rel=1e-6)


@pytest.mark.parametrize("holes", [False, True])
def test_depth_and_camera_scores_of_13_frames(holes, benchmark, timed, report, tmp_path):
    paths = tmp_path / "predicted.npz", tmp_path / "reference.npz"
    for seed, path in enumerate(paths):
        scene = procedural_sample(seed, Format(13, 480, 720, 2)).scene
        depth = np.where(scene.dynamic_mask & bool(holes and seed), np.float32(np.nan), scene.depth)
        Scene(scene.frames, scene.camera_to_world, depth, scene.intrinsics).save(path)

    def scores():
        ours, theirs = read_pair(*paths)
        return reference_scores(ours, theirs) | path_scores(ours)

    assert len(benchmark(scores)) == 9
    whole, _ = timed(score_pair, *paths)
    report(
        f"geometry, {holes=}: {benchmark.stats['median']:.3f} s with reading;",
        f"{whole:.3f} s with reprojection too",
    )
