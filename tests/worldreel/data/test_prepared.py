from dataclasses import replace

import numpy as np
import pytest

from worldreel.data.prepared import exact_sample, list_prepared, load_prepared, save_prepared
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.media.format import Format


@pytest.fixture(scope="module")
def sample():
    return exact_sample(procedural_sample(2, Format(5, 32, 48, 8)))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_sample_comes_back_at_any_scale(sample, tmp_path, scale):
    depth, scene = sample.depth * np.float32(scale), sample.scene
    depth[1, :3] = np.nan
    poses = scene.camera_to_world.copy()
    poses[:, :3, 3] *= scale
    scaled = replace(
        scene, camera_to_world=poses, depth=scene.depth * scale, scene_flow=scene.scene_flow * scale
    )
    save_prepared(tmp_path / "a.npz", replace(sample, depth=1.5 * depth, scene=scaled, caption="犬"))
    loaded = load_prepared(tmp_path / "a.npz")
    assert (loaded.clip, loaded.caption, loaded.fps) == (sample.clip, "犬", 8)
    assert loaded.scene.frames.tolist() == [0, 4]
    np.testing.assert_array_equal(loaded.video, sample.video)
    np.testing.assert_array_equal(loaded.flow_valid, sample.flow_valid)
    np.testing.assert_allclose(loaded.depth, 1.5 * depth, rtol=5e-4)
    np.testing.assert_allclose(loaded.optical_flow, sample.optical_flow, rtol=5e-4, atol=1e-6)
    np.testing.assert_allclose(loaded.scene.points / scale, scene.points, atol=0.01)
    np.testing.assert_allclose(loaded.scene.scene_flow / scale, scene.scene_flow, rtol=5e-4, atol=1e-6)


@pytest.mark.parametrize("change", [{"version": 99}, {"video": np.zeros(3)}, {"clip": np.array(None)}, None])
def test_a_faulty_file_is_named(sample, tmp_path, change):
    save_prepared(path := tmp_path / "a.npz", sample)
    if change:
        np.savez(path, **dict(np.load(path)) | change)
    else:
        path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match=r"a\.npz"):
        load_prepared(path)


def test_listing_ignores_litter(tmp_path):
    for name in "._a.npz", "notes.txt":
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="worldreel prepare"):
        list_prepared(tmp_path)
    (tmp_path / "own.a.b@000000.npz").touch()
    assert list(list_prepared(tmp_path)) == ["own.a.b@000000"]
