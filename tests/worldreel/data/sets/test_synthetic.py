import gzip
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldreel.data.sets.catalogue import DataSet, LocalDataSet
from worldreel.errors import InputError
from worldreel.media.format import Format


def only_shot(kind, root):
    (shot,) = LocalDataSet(kind, root).shots()
    return shot


def write_point_odyssey(truth, root):
    folder = root / "train" / "dance"
    # The bottom rows stand for furniture: an asset with a colour of its own that never moves.
    assets = np.where((truth.instances == 0) & (np.arange(72)[:, None] > 50), 11, truth.instances)
    for frame, (image, depth) in enumerate(zip(truth.video, truth.depth, strict=True)):
        truth.write(folder / f"rgbs/rgb_{frame:05d}.jpg", image)
        truth.write(folder / f"depths/depth_{frame:05d}.png", (depth * 65535 / 1000).astype(np.uint16))
        colours = (assets[frame][..., None] * [20, 7, 13]).astype(np.uint8)
        truth.write(folder / f"masks/mask_{frame:05d}.png", colours)
    y, x = np.mgrid[:72, :128].reshape(2, -1)
    seen = np.linalg.inv(truth.intrinsics[1]) @ np.stack([x, y, x * 0 + 1]) * truth.depth[1].ravel()
    tracks = np.tile((truth.poses[1, :3, :3] @ seen).T + truth.poses[1, :3, 3], (6, 1, 1))
    tracks[:, truth.instances[1].ravel() > 0] += 0.02 * (np.arange(6) - 1)[:, None, None]
    cameras = {"intrinsics": truth.corner_intrinsics, "extrinsics": np.linalg.inv(truth.poses)}
    np.savez_compressed(folder / "anno.npz", trajs_3d=tracks.astype(np.float16), **cameras)
    return folder


def test_point_odyssey(truth, tmp_path):
    write_point_odyssey(truth, tmp_path)
    sample = truth.read_back(only_shot(DataSet.POINT_ODYSSEY, tmp_path), 0.016, colour_tolerance=6)
    assert truth.has_same_instances(sample)


def test_point_odyssey_never_unpickles_tracks(truth, tmp_path):
    path = write_point_odyssey(truth, tmp_path) / "anno.npz"
    np.savez(path, **dict(np.load(path)) | {"trajs_3d": np.array(None)})
    with pytest.raises(InputError, match=r"anno\.npz.*trajs_3d.*no plain array"):
        truth.read_back(only_shot(DataSet.POINT_ODYSSEY, tmp_path), 0.016)


def write_bedlam(truth, scene):
    rows = ["name,x,y,z,yaw,pitch,roll,focal_length,sensor_width,sensor_height,hfov"]
    for frame, pose in enumerate(truth.poses):
        name = f"seq_000004_{frame:04d}"
        # Unreal's x is forward, y right and z up.
        right, down, forward, centre = (np.array([z, x, -y]) for x, y, z in pose[:3].T)
        angles = np.arctan2(forward[1], forward[0]), np.arcsin(forward[2]), np.arctan2(-right[2], -down[2])
        numbers = [*centre * 100, *np.degrees(angles), truth.intrinsics[frame, 0, 0] * 36 / 128, 36, 20.25, 0]
        rows.append(",".join([f"{name}.png", *(f"{number:.6f}" for number in numbers)]))
        truth.write(scene / f"png/seq_000004/{name}.png", truth.video[frame])
        truth.write(scene / f"depth/seq_000004/{name}_depth.exr", {"Depth": truth.depth[frame] * 100})
        ids = truth.instances[frame]
        truth.write(scene / f"masks/seq_000004/{name}_env.png", np.uint8(255) * (ids == 0))
        for person in np.unique(ids[ids > 0]):
            for part, side in ("body", np.arange(128) % 2 == 0), ("clothing", np.arange(128) % 2 == 1):
                mask = np.uint8(255) * ((ids == person) & side)
                truth.write(scene / f"masks/seq_000004/{name}_{person:02d}_{part}.png", mask)
    (scene / "ground_truth/camera").mkdir(parents=True)
    (scene / "ground_truth/camera/seq_000004_camera.csv").write_text("\n".join(rows))


def test_bedlam(truth, tmp_path):
    write_bedlam(truth, tmp_path / "20221010_3_1000_batch01hand")
    assert truth.has_same_instances(truth.read_back(only_shot(DataSet.BEDLAM, tmp_path), 1e-4))


def test_a_missing_frame_is_named(truth, tmp_path):
    write_bedlam(truth, tmp_path)
    (tmp_path / "depth/seq_000004/seq_000004_0003_depth.exr").unlink()
    with pytest.raises(InputError, match="seq_000004_0003_depth"):
        truth.read_back(only_shot(DataSet.BEDLAM, tmp_path), 1e-4)


@pytest.mark.parametrize(("convention", "unit"), [("ndc_isotropic", 36), ("ndc_norm_image_bounds", (64, 36))])
def test_dynamic_replica(truth, tmp_path, convention, unit):
    part, records = tmp_path / "train", []
    for frame, pose in enumerate(truth.poses):
        maps = {
            "image": truth.video[frame],
            "depth": truth.depth[frame].astype(np.float16).view(np.uint16),
            "mask": np.uint8(255) * (truth.instances[frame] > 0),
            "ids": truth.instances[frame],
        }
        for kind, image in maps.items():
            truth.write(part / f"room/{kind}/{frame}.png", image)
        axes = pose[:3, :3] * [-1, -1, 1]  # Left, up and forward, as columns.
        camera = truth.corner_intrinsics[frame]
        viewpoint = {
            "R": axes.tolist(),
            "T": (-pose[:3, 3] @ axes).tolist(),
            "focal_length": (camera.diagonal()[:2] / unit).tolist(),
            "principal_point": (((64, 36) - camera[:2, 2]) / unit).tolist(),
            "intrinsics_format": convention,
        }
        record = {kind: {"path": f"room/{kind}/{frame}.png"} for kind in ("image", "depth", "mask")}
        record |= {"sequence_name": "room", "frame_timestamp": frame / 30, "viewpoint": viewpoint}
        record["instance_id_map_path"] = f"room/ids/{frame}.png"
        records += [record | {"camera_name": "left"}, record | {"camera_name": "right", "viewpoint": None}]
    (part / "frame_annotations_train.jgz").write_bytes(gzip.compress(json.dumps(records[::-1]).encode()))
    assert truth.has_same_instances(truth.read_back(only_shot(DataSet.DYNAMIC_REPLICA, tmp_path), 0.005))


def write_omniworld(truth, scene):
    from pycocotools.mask import encode

    numbers, subjects = list(range(402, 408)), {}
    player = truth.instances.max()
    for number, image, depth, ids in zip(numbers, truth.video, truth.depth, truth.instances, strict=True):
        name, scaled = f"{number:06d}.png", depth.astype(float) * 0.004
        truth.write(scene / "color" / name, image)
        level = 1000 * scaled / (1 + 999 * scaled)
        truth.write(scene / "depth" / name, np.rint(level * 65535).astype(np.uint16))
        truth.write(scene / "gdino_mask" / name, np.uint8(255) * ((ids > 0) & (ids != player)))
        runs = encode(np.asfortranarray(ids == player, np.uint8))
        subjects[name] = {"mask_rle": {"size": runs["size"], "counts": runs["counts"].decode()}}
    to_camera = np.linalg.inv(truth.poses)
    quaternions = np.roll(Rotation.from_matrix(to_camera[:, :3, :3]).as_quat(), 1, axis=1)
    camera = {"focals": truth.intrinsics[:, 0, 0].tolist(), "cx": 64, "cy": 36}
    documents = {
        "camera/split_1.json": camera
        | {"quats": quaternions.tolist(), "trans": to_camera[:, :3, 3].tolist()},
        "subject_masks/split_1.json": subjects,
        "split_info.json": {"split": [[0, 1], numbers]},
        "text/000321_000403.json": {"captions": {"Video_Caption": "before"}},
        "text/000401_000481.json": {"captions": {"Video_Caption": "during"}},
    }
    for name, document in documents.items():
        (scene / name).parent.mkdir(exist_ok=True)
        (scene / name).write_text(json.dumps(document))
    (scene / "fps.txt").write_text("FPS: 24.0\nProcessing time: 1177.11 seconds\n")


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_omniworld(truth, tmp_path):
    write_omniworld(truth, tmp_path / "b04f")
    sample = truth.read_back(only_shot(DataSet.OMNIWORLD, tmp_path), 0.01)
    assert (sample.clip, sample.caption, sample.fps) == ("omniworld.b04f@000403", "during", 24)


def test_omniworld_sky_and_near_pixels_are_unknown(truth, tmp_path):
    write_omniworld(truth, tmp_path)
    truth.write(tmp_path / "depth/000402.png", np.array([[50, 65501, 32768]], np.uint16))
    depth = only_shot(DataSet.OMNIWORLD, tmp_path).depth(0)
    np.testing.assert_allclose(depth, [[np.nan, np.nan, 0.24976]], rtol=1e-4)


def test_windows_share_no_frame_and_spread_over_the_shot(truth, tmp_path):
    write_bedlam(truth, tmp_path)
    shot = only_shot(DataSet.BEDLAM, tmp_path)
    assert [w.source_frames for w in shot.windows(Format(2, 8, 8, 30), 9)] == [[0, 1], [2, 3], [4, 5]]
    assert [w.start for w in shot.windows(Format(2, 8, 8, 30), 2)] == [0, 4]
    assert shot.windows(Format(4, 8, 8, 15), 9) == []
    with pytest.raises(InputError, match="frame rate"):
        shot.windows(Format(2, 8, 8, 60), 9)


@pytest.mark.parametrize("kind", [kind for kind in DataSet if kind != DataSet.PROCEDURAL])
def test_a_folder_of_another_layout_is_refused(kind, tmp_path):
    with pytest.raises(InputError, match=tmp_path.name):
        LocalDataSet(kind, tmp_path).shots()
