"""The sets whose frames come from video files: SpatialVID, and plain videos with ViPE's output."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.spatial.transform import Rotation

from worldreel.data.holdout import is_held_out
from worldreel.data.sets.catalogue import DataSet, LocalDataSet
from worldreel.data.sets.spatialvid.annotations import Annotations
from worldreel.data.sets.spatialvid.metadata import Record
from worldreel.data.sets.videos import VideoShot
from worldreel.errors import InputError
from worldreel.media.format import Format
from worldreel.media.video import write_video


def write_zip(truth, path, images, suffix):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for number, image in enumerate(images):
            truth.write(scratch := path.with_suffix(suffix), image)
            archive.write(scratch, f"{number:05d}{suffix}")


def write_spatialvid(truth, root):
    """At 15 frames a second, every third frame is annotated."""
    folder = root / "annotations/group_0002/abc"
    folder.mkdir(parents=True)
    frames = np.zeros((18, *truth.video.shape[1:]), np.uint8)
    frames[::3] = truth.video
    write_video(root / "videos/group_0002/abc.mp4", frames, 15, lossless=True)
    to_camera = np.linalg.inv(truth.poses)
    poses = np.hstack([to_camera[:, :3, 3], Rotation.from_matrix(to_camera[:, :3, :3]).as_quat()])
    np.save(folder / "poses.npy", poses.astype(np.float32))
    focal = truth.intrinsics[0, 0, 0]
    np.save(folder / "intrinsics.npy", np.tile(np.float32([focal / 128, focal / 72, 0.5, 0.5]), (6, 1)))
    masks = {
        f"f_{row}_{part}": getattr(csr_matrix(ids > 0), part)
        for row, ids in enumerate(truth.instances)
        for part in ("data", "indices", "indptr")
    }
    np.savez_compressed(folder / "dyn_masks.npz", shape=[72, 128], **masks)
    (folder / "caption.json").write_text(
        json.dumps({"SceneDescription": "A room.", "CameraMotion": "It pans."})
    )
    inverse = [{"Z": (1 / depth).astype(np.float16)} for depth in truth.depth]
    write_zip(truth, root / "depths/group_0002/abc.zip", inverse, ".exr")
    (root / "data/train").mkdir(parents=True)
    (root / "data/train/SpatialVID_metadata.csv").write_text(
        "id,video path,annotation path,num frames,fps,resolution,dynamicRatio\n"
        "abc,videos/group_0002/abc.mp4,annotations/group_0002/abc,18,15.0,128x72,0.1\n"
        "far,videos/group_0009/far.mp4,annotations/group_0009/far,18,15.0,128x72,0.1\n"
    )


def write_vipe(truth, folder, name, repeat=1):
    poses, intrinsics, depth, instances = (
        np.repeat(part, repeat, axis=0)
        for part in (truth.poses, truth.intrinsics, truth.depth, truth.instances)
    )
    for kind, data in ("pose", poses), ("intrinsics", intrinsics[:, [0, 1, 0, 1], [0, 1, 2, 2]]):
        (folder / kind).mkdir(parents=True)
        np.savez(folder / kind / f"{name}.npz", data=data.astype(np.float32), inds=np.arange(len(data)))
    write_zip(truth, folder / f"depth/{name}.zip", [{"Z": z.astype(np.float16)} for z in depth], ".exr")
    write_zip(truth, folder / f"mask/{name}.zip", instances, ".png")
    (folder / f"mask/{name}.txt").write_text("".join(f"{n}: ball\n" for n in np.unique(instances)[1:]))


def test_spatialvid(truth, tmp_path):
    write_spatialvid(truth, tmp_path)
    (shot,) = LocalDataSet(DataSet.SPATIALVID, tmp_path).shots()
    sample = truth.read_back(shot, 0.01)
    assert (sample.clip, sample.caption, sample.fps) == ("abc@000003", "A room. It pans.", 5)


def test_spatialvid_annotated_again(truth, tmp_path):
    write_spatialvid(truth, tmp_path)
    write_vipe(truth, tmp_path / "vipe", "abc", repeat=3)
    (shot,) = LocalDataSet(DataSet.SPATIALVID, tmp_path, str(tmp_path / "vipe")).shots()
    sample = shot.read(shot.first_window(Format(6, 72, 128, 5)))
    np.testing.assert_array_equal(sample.video, truth.video)
    np.testing.assert_allclose(sample.scene.depth, truth.depth, atol=0.005)
    assert sample.caption == "A room. It pans."


def test_spatialvid_with_a_truncated_video(truth, tmp_path):
    write_spatialvid(truth, tmp_path)
    video = tmp_path / "videos/group_0002/abc.mp4"
    video.write_bytes(video.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"abc\.mp4"):
        truth.read_back(LocalDataSet(DataSet.SPATIALVID, tmp_path).shots()[0], 0.01)


def test_spatialvid_depth_is_stored_inverted(truth, tmp_path):
    write_spatialvid(truth, tmp_path)
    stored = np.tile(np.repeat(np.float16([0.5, 0, -1, np.nan]), 32), (72, 1))
    write_zip(truth, tmp_path / "depths/group_0002/abc.zip", [{"Z": stored} for _ in range(6)], ".exr")
    (shot,) = LocalDataSet(DataSet.SPATIALVID, tmp_path).shots()
    depth = shot.read(shot.first_window(Format(2, 72, 128, 5))).scene.depth
    np.testing.assert_array_equal(depth[0, 0, 16::32], [2, np.nan, np.nan, np.nan])


def annotations(folder, frames, fps, rows):
    np.save(folder / "poses.npy", np.tile([0, 0, 0, 0, 0, 0, 1.0], (rows, 1)))
    return Annotations(Path(), Record("a", "a.mp4", str(folder), Format(frames, 720, 1280, fps), 0))


@pytest.mark.parametrize(
    ("frames", "fps", "rows"), [(450, 30, 75), (450, 29.97, 90), (450, 29.99999988, 90), (899, 59.94, 82)]
)
def test_spatialvid_pose_counts(tmp_path, frames, fps, rows):
    assert len(annotations(tmp_path, frames, fps, rows).camera_to_world) == rows
    with pytest.raises(InputError, match=f"describes {rows + 1} frames"):
        len(annotations(tmp_path, frames, fps, rows + 1).camera_to_world)


def test_spatialvid_prefers_its_index_file(tmp_path):
    (tmp_path / "indexes.txt").write_text("# total 3 indexes\n0 0\n1 7\n2 14\n")
    assert annotations(tmp_path, 450, 30, 3).frames.tolist() == [0, 7, 14]


def test_own_video_with_vipe_and_geometrycrafter(truth, tmp_path):
    write_video(tmp_path / "videos/my.walk.mp4", truth.video, 8, lossless=True)
    (tmp_path / "videos/my.walk.txt").write_text("Über\n", encoding="utf-8-sig")
    write_vipe(truth, tmp_path / "vipe", "my.walk")
    points, known = np.zeros((*truth.depth.shape, 3), np.float16), np.ones(truth.depth.shape, bool)
    points[..., 2], known[:, :4] = truth.depth / 7, False
    np.savez(tmp_path / "my.npz", point_map=points, mask=known)
    (shot,) = LocalDataSet(DataSet.VIDEOS, tmp_path / "videos", str(tmp_path / "vipe"), tmp_path).shots()
    sample = truth.read_back(shot, 0.005)
    assert truth.has_same_instances(sample)
    assert sample.caption == "Über"
    assert not is_held_out(sample.clip)
    np.testing.assert_allclose(sample.video_depth, np.where(known, truth.depth, np.nan)[1:], rtol=2e-3)


def test_vipe_output_of_another_video_is_refused(truth, tmp_path):
    write_video(tmp_path / "videos/a.mp4", truth.video, 8)
    write_vipe(truth, tmp_path / "vipe", "a", repeat=2)
    with pytest.raises(InputError, match="a longer video"):
        truth.read_back(
            LocalDataSet(DataSet.VIDEOS, tmp_path / "videos", str(tmp_path / "vipe")).shots()[0], 0.005
        )


@pytest.mark.parametrize("name", ["a.txt", "a.TXT", "a.mp4.txt"])
def test_a_prompt_as_people_save_it(name, tmp_path):
    shot = VideoShot("a", tmp_path / "a.mp4", tmp_path)
    (tmp_path / name).write_bytes("\ufeffA\xa0dog; it runs.\r\n#1 of 2 \r\n\r\n".encode())
    assert shot.caption() == "A dog; it runs. #1 of 2"
    for encoding in ("utf-16", "utf-16-le", "cp1252"):
        (tmp_path / name).write_text("A caf\xe9" if encoding == "cp1252" else "A dog", encoding=encoding)
        with pytest.raises(InputError, match="save it as UTF-8"):
            shot.caption()
