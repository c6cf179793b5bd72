import numpy as np
import pytest
from typer.testing import CliRunner

from worldreel.benchmark.cli.split import app
from worldreel.benchmark.splits.manifest import read_manifest
from worldreel.data.holdout import is_held_out
from worldreel.data.procedural.render import procedural_sample
from worldreel.data.sets.procedural import scene_seed
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.media.images import read_image
from worldreel.media.video import write_video
from worldreel.scene import Scene

FORMAT = Format(9, 32, 48, 8.0)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def procedural(tmp_path_factory):
    out = tmp_path_factory.mktemp("splits")
    return out, run("procedural", "--out", out, "--size", 3, "--format", FORMAT)


def test_procedural_splits_are_held_out_and_report_their_overlap(procedural):
    out, result = procedural
    general, complex = (read_manifest(out / f"{name}.csv").clips for name in ("general", "complex"))
    assert len(general) == len(complex) == 3
    assert all(map(is_held_out, general | complex))
    assert f"clips in both: {len(general.keys() & complex.keys())}" in result.stdout
    assert read_image(out / "motion.png").std() > 10


def test_a_procedural_export_is_exact(procedural, tmp_path):
    run("export", procedural[0] / "general.csv", procedural[0] / "complex.csv", "--out", tmp_path)
    for clip, entry in read_manifest(tmp_path / "complex.csv").clips.items():
        sample = procedural_sample(scene_seed(clip), FORMAT)
        np.testing.assert_array_equal(
            Clip.open(tmp_path / entry.video).through(entry.window).read(), sample.video
        )
        np.testing.assert_array_equal(read_image(tmp_path / "images" / f"{clip}.png"), sample.video[0])
        scene = Scene.load(tmp_path / "reference" / f"{clip}.npz")
        np.testing.assert_array_equal(scene.depth, sample.scene.depth[[0, 4, 8]])
        assert (tmp_path / "prompts" / f"{clip}.txt").read_text().strip() == entry.prompt == sample.caption


def test_an_export_never_overwrites_its_manifest(procedural):
    with pytest.raises(InputError, match="overwritten"):
        run("export", procedural[0] / "general.csv", "--out", procedural[0])


def test_a_folder_of_videos_is_split_and_exported(tmp_path):
    root, out = tmp_path / "videos", tmp_path / "out"
    moving = procedural_sample(0, Format(20, 36, 64, 16))
    write_video(root / "moving.mp4", moving.video, 16, lossless=True)
    moving.scene.save(root / "moving.npz")
    (root / "moving.txt").write_text("=A room")
    write_video(root / "still.mp4", moving.video[[0] * 20], 16)
    frozen = {name: part[[0] * 20] for name, part in moving.scene.arrays.items()}
    Scene(**frozen | {"frames": np.arange(20)}).save(root / "still.npz")
    write_video(root / "short.mp4", moving.video[:5], 16)
    result = run("videos", root, "--annotator", root, "--out", tmp_path, "--size", 1, "--format", FORMAT)
    assert "Left out: short" in result.stderr
    ((clip, entry),) = read_manifest(tmp_path / "complex.csv").clips.items()
    assert (clip, entry.prompt, entry.window.step) == ("moving", "=A room", 2)

    run("export", tmp_path / "complex.csv", "--root", root, "--out", out)
    expected = Clip.open(root / "moving.mp4").fitted(FORMAT).read()
    np.testing.assert_array_equal(Clip.open(out / "reference/moving.mp4").read(), expected)


def test_every_missing_video_is_listed_before_anything_is_written(tmp_path):
    (tmp_path / "split.csv").write_text("clip,video\na,group_1/a.mp4\nb,group_2/b.mp4\n")
    with pytest.raises(InputError, match=r"(?s)a\.mp4.*b\.mp4"):
        run("export", tmp_path / "split.csv", "--root", tmp_path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
