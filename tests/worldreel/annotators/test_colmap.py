import tempfile

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldreel.annotators.base import Unsolved
from worldreel.annotators.colmap import ColmapAnnotator
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.clip import Clip
from worldreel.media.format import Format
from worldreel.media.video import write_video


def test_colmap_finds_the_cameras_and_leaves_no_trace(tmp_path, monkeypatch, capfd):
    sample = procedural_sample(2000, Format(6, 192, 288, 2), [1, 3, 5])
    write_video(tmp_path / "clip.mp4", sample.video, 2, lossless=True)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(scratch)
    focal = sample.scene.intrinsics[0, 0, 0] / 288
    scene = ColmapAnnotator().annotate(Clip.open(tmp_path / "clip.mp4"), [1, 3, 5], focal=focal)
    truth = np.linalg.inv(sample.scene.camera_to_world[0]) @ sample.scene.camera_to_world
    apart = Rotation.from_matrix((np.linalg.inv(truth) @ scene.camera_to_world)[:, :3, :3])
    ours, theirs = (
        path[-1, :3, 3] / np.linalg.norm(path[-1, :3, 3]) for path in (scene.camera_to_world, truth)
    )
    assert np.degrees(apart.magnitude()).max() < 1 and ours @ theirs > 0.99
    np.testing.assert_allclose(scene.intrinsics, sample.scene.intrinsics, atol=1e-3)
    assert scene.frames.tolist() == [1, 3, 5]
    assert capfd.readouterr() == ("", "") and not list(scratch.iterdir())


def test_noise_is_unsolved(clip):
    with pytest.raises(Unsolved, match="no model"):
        ColmapAnnotator().annotate(clip, [0, 4])
