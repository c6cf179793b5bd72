import json
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.worldreel.formats.vipe_output import write_vipe
from tests.worldreel.formats.writers import WRITERS, inverted, prepared
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.formats.conventions import Conventions
from worldreel.formats.finding import find_geometry, is_geometry_folder
from worldreel.formats.pairs import read_pair
from worldreel.formats.reading import geometry_digest, open_geometry, read_scene
from worldreel.formats.requested_paths import read_requested_path
from worldreel.media.format import Format
from worldreel.metrics.geometry.depth import depth_errors
from worldreel.scene import Scene
from worldreel.scene.cameras import from_first_camera
from worldreel.scene.cutting import on_common_part

WIDE, TALL, SMALL = Format(3, 120, 204, 8), Format(3, 204, 120, 8), Format(13, 16, 24, 8)
CROPPING = ("vggt", "depth_anything", "megasam", "monst3r")


@cache
def truth(format):
    scene = procedural_sample(3, format).scene
    world = np.eye(4)
    world[:3, :3], world[:3, 3] = Rotation.from_rotvec([0.3, -0.8, 0.2]).as_matrix(), (1, 2, -0.5)
    return Scene(scene.frames, world @ scene.camera_to_world, scene.depth, scene.intrinsics)


def written(tmp_path, kind, scene):
    WRITERS[kind](tmp_path, "dog.v2", scene)
    return find_geometry(tmp_path, "dog.v2")


def lens_in_frame_widths(scene, format):
    """Return fx, cx and cy as fractions of the whole frame."""
    height, width = scene.size or format.size
    top, left, bottom, right = (0, 0, 1, 1) if scene.coverage is None else scene.coverage
    (fx, _, cx), (_, _, cy) = scene.intrinsics[0, :2]
    across, down = (right - left) / width, (bottom - top) / height
    return fx * across, left + (cx + 0.5) * across, top + (cy + 0.5) * down


@pytest.mark.parametrize(
    ("kind", "format"), [*((kind, WIDE) for kind in WRITERS), *((kind, TALL) for kind in CROPPING)], ids=str
)
def test_every_format_gives_the_same_scene(tmp_path, kind, format):
    exact = truth(format)
    path = written(tmp_path, kind, exact)
    scene, relative = read_scene(path, format), from_first_camera(exact.camera_to_world)
    assert scene.frames.tolist() == [0, 1, 2]
    np.testing.assert_allclose(from_first_camera(scene.camera_to_world), relative, atol=1e-5)
    requested = read_requested_path(path, 3, format.size)
    np.testing.assert_allclose(requested.camera_to_world, relative, atol=1e-5)
    if kind not in ("recammaster", "tum", "kitti", "matrices", "npy"):
        lens = lens_in_frame_widths(exact, format)
        np.testing.assert_allclose(lens_in_frame_widths(scene, format), lens, atol=1e-4)
        assert requested.focal == pytest.approx(lens[0], abs=1e-4)
    if scene.depth is not None:
        errors = depth_errors(*(side.depth for side in on_common_part(scene, exact)))
        assert errors.log_rmse < 0.04 and errors.predicted_median == pytest.approx(
            errors.reference_median, 0.01
        )
    assert path.is_file() or is_geometry_folder(path)


def test_two_files_meet_on_the_part_that_both_cover(tmp_path):
    truth(TALL).save(tmp_path / "truth.npz")
    ours, theirs = read_pair(cropped := written(tmp_path, "vggt", truth(TALL)), tmp_path / "truth.npz")
    assert theirs.size == (120, 120) and depth_errors(ours.depth, theirs.depth).log_rmse < 0.04
    WRITERS["monst3r"](tmp_path, "other", truth(TALL))
    with pytest.raises(InputError, match="frame-size=HEIGHTxWIDTH"):
        read_pair(cropped, tmp_path / "other")
    ours, theirs = read_pair(cropped, tmp_path / "other", *[Conventions.parse("frame-size=204x120")] * 2)
    assert depth_errors(ours.depth, theirs.depth).log_rmse < 0.04


def test_other_settings_of_a_tool_are_told_by_the_focal_lengths():
    exact = truth(WIDE)
    for resized, left, coverage in ((60, 102), 21, [0, 42 / 204, 1, 162 / 204]), ((60, 60), 0, None):
        depth, intrinsics = prepared(exact, resized, 0, left, (60, 60))
        scene = read_scene({"extrinsic": inverted(exact), "intrinsic": intrinsics, "depth": depth}, WIDE)
        assert scene.coverage is None if coverage is None else np.allclose(scene.coverage, coverage)


def test_vggts_padding_is_cut_off():
    depth = np.pad(np.ones((3, 308, 518)), ((0, 0), (105, 105), (0, 0)), constant_values=9)
    scene = read_scene({"extrinsic": inverted(truth(WIDE)), "depth": depth}, WIDE)
    assert scene.size == (308, 518) and scene.depth.max() == 1 and scene.coverage is None


def test_tensors_with_a_batch_axis_and_vggts_encoding():
    import torch

    exact = truth(WIDE)
    poses, views = inverted(exact), 2 * np.arctan(np.divide(WIDE.size, 2 * exact.intrinsics[0, 0, 0]))
    encoding = np.c_[poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat(), [views] * 3]
    depth = torch.tensor(exact.depth, requires_grad=True)[None, ..., None].bfloat16()
    scene = read_scene({"pose_enc": torch.tensor(encoding)[None], "depth": depth}, WIDE)
    np.testing.assert_allclose(scene.camera_to_world, exact.camera_to_world, atol=1e-9)
    np.testing.assert_allclose(scene.intrinsics, exact.intrinsics, atol=0.51)
    np.testing.assert_allclose(scene.depth, exact.depth, rtol=0.01)


def test_unknown_arrays_are_named(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", depth=np.ones((3, 2, 2)), my_cameras=np.eye(4))
    assert read_scene(tmp_path / "a.npz").camera_to_world is None
    assert "`my_cameras`: not read" in capsys.readouterr().err
    with pytest.raises(InputError, match="holds `z`, `rt`, which no format"):
        read_scene({"frames": [0], "z": np.ones((1, 2, 2)), "rt": np.eye(4)})


def test_pickles_are_never_opened(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    np.savez(tmp_path / "a.npz", depth=np.array([{}]))
    (tmp_path / "a.pt").touch()
    for name, message in ("a.npy", "plain numbers"), ("a.npz", "plain arrays"), ("a.pt", "never opened"):
        with pytest.raises(InputError, match=message):
            read_scene(tmp_path / name)


@pytest.mark.parametrize(
    ("kind", "kept", "words", "frames"),
    [
        ("colmap_text", [0, 1, 5, 12], "", [0, 1, 5, 12]),
        ("colmap_text", [0, 1, 5, 11], "", "first-number=1"),
        ("colmap_text", [0, 1, 5, 11], "first-number=1", [0, 1, 5, 11]),
        ("seven_scenes", [0, 4, 8, 12], "", [0, 4, 8, 12]),
        ("seven_scenes", [0, 1, 2, 3], "", "frame-step=4"),
        ("tum", [0, 4, 8, 12], "", [0, 4, 8, 12]),
        ("kitti", [0, 4, 8, 12], "", "frame-step=4"),
        ("kitti", [0, 4, 8, 12], "frame-step=4", [0, 4, 8, 12]),
        ("kitti", [0, 4, 8, 12], "frame-step=5", "last row is frame 15"),
        ("kitti", [0, 6, 12], "spread", [0, 6, 12]),
    ],
)
def test_how_rows_meet_frames(tmp_path, kind, kept, words, frames):
    path = written(tmp_path, kind, truth(SMALL).on_frames(kept))
    if isinstance(frames, str):
        with pytest.raises(InputError, match=frames):
            read_scene(path, SMALL, Conventions.parse(words))
    else:
        assert read_scene(path, SMALL, Conventions.parse(words)).frames.tolist() == frames


def test_a_long_sequence_is_read_only_where_it_is_needed(tmp_path):
    path = written(tmp_path, "seven_scenes", truth(SMALL))
    (path / "frame-000001.depth.png").write_bytes(b"damaged")
    scene = read_scene(path, replace(SMALL, frames=5), Conventions.parse("row-step=3"), [0, 4])
    np.testing.assert_allclose(scene.depth, truth(SMALL).depth[[0, 12]], atol=1e-3)
    with pytest.raises(InputError, match=r"frame-000001\.depth\.png: not a readable image"):
        read_scene(path, SMALL)


def test_a_tum_image_without_a_pose_is_left_out_and_counted(tmp_path):
    path = written(tmp_path, "tum_rgbd", truth(SMALL))
    (path / "groundtruth.txt").write_text(
        "".join((path / "groundtruth.txt").read_text().splitlines(True)[2:])
    )
    assert read_scene(path, SMALL).frames.tolist() == list(range(1, 13))
    assert "1 of 13 images" in open_geometry(path).remarks[0]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_truncated_file_is_named(tmp_path, kind):
    path = written(tmp_path, kind, truth(SMALL).on_frames([0, 1, 2]))
    for file in open_geometry(path).files or [path if path.is_file() else next(path.rglob("*.npz"))]:
        content = file.read_bytes()
        file.write_bytes(content[:10])
        with pytest.raises(InputError, match=re.escape(file.name)):
            read_scene(path, replace(SMALL, frames=3))
        file.write_bytes(content)


@pytest.mark.parametrize("kind", WRITERS)
def test_the_digest_follows_the_content_alone(tmp_path, kind):
    scene = truth(SMALL).on_frames([0, 1, 2])
    moved = replace(scene, camera_to_world=scene.camera_to_world[::-1])
    scenes = {"first": scene, "moved": moved, "deeper": replace(scene, depth=2 * scene.depth)}
    digests = {}
    for name, variant in scenes.items():
        (tmp_path / name).mkdir()
        digests[name] = geometry_digest(written(tmp_path / name, kind, variant))
    copy = find_geometry(shutil.copytree(tmp_path / "first", tmp_path / "copy"), "dog.v2")
    assert geometry_digest(copy) == digests["first"] != digests["moved"]
    assert read_scene(copy).depth is None or digests["deeper"] != digests["first"]


def test_colmaps_models_are_known_as_it_writes_them(tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    for name in pycolmap.CameraModelId.__members__.keys() - {"INVALID", "EQUIRECTANGULAR"}:
        model = pycolmap.Reconstruction()
        model.add_camera_with_trivial_rig(pycolmap.Camera.create_from_model_name(1, name, 50, 64, 48))
        model.add_image_with_trivial_frame(
            pycolmap.Image("a b.png", camera_id=1, image_id=1), pycolmap.Rigid3d()
        )
        for write in model.write_text, model.write_binary:
            write(tmp_path)
            stored = open_geometry(tmp_path / ("images.txt" if write == model.write_text else "images.bin"))
            if "FISHEYE" in name or name == "EUCM":
                assert stored.intrinsics is None and "no pinhole" in stored.remarks[0]
            else:
                assert stored.intrinsics[0].tolist() == [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]]


def test_one_of_recammasters_cameras_must_be_chosen(tmp_path):
    still, ahead = (
        "[1 0 0 0] [-0 1 0 0] [0 -0 1 0] [30 10 20 1] ",
        "[1 0 0 0] [0 1 0 0] [0 0 1 0] [230 10 20 1]",
    )
    content = {"frame0": {"cam01": still, "cam02": still}, "frame1": {"cam01": still, "cam02": ahead}}
    (path := tmp_path / "cameras.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match="cam01, cam02; add --conventions camera=NAME"):
        read_scene(path)
    poses = read_requested_path(path, 2, (4, 4), Conventions.parse("camera=cam02")).camera_to_world
    np.testing.assert_allclose(poses[1, :3], np.c_[np.eye(3), (0, 0, 2)], atol=1e-12)


def test_only_geometry_is_found(tmp_path):
    (tmp_path / "café.txt").write_text("1 dog, 2 cats and 3 birds\n2024\n")
    (tmp_path / "café.json").write_text('{"prompt": "a dog", "frames": 49}')
    np.save(tmp_path / "café.npy", np.zeros((13, 16, 6, 9)))
    (tmp_path / "café").mkdir()
    (tmp_path / "café" / "1.png").touch()
    assert find_geometry(tmp_path, "café") is None and not is_geometry_folder(tmp_path / "café")
    (tmp_path / "cafe\u0301.NPZ").touch()
    assert find_geometry(tmp_path, "café") == tmp_path / "cafe\u0301.NPZ"
    write_vipe(tmp_path, "café", range(2))
    with pytest.raises(InputError, match=r"NPZ and pose/café\.npz are both geometry of 'café'"):
        find_geometry(tmp_path, "café")
