"""One scene, written as each tool would write it for the clip `name`."""

import json

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from worldreel.scene.cameras import pinhole

OPENGL = np.diag([1, -1, -1, 1])
WRITERS = {}


def writer(function):
    WRITERS[function.__name__] = function
    return function


def prepared(scene, resized, top=0, left=0, size=None):
    """Return depth and intrinsics after the frames are resized, and `size` is cut out at `top` and `left`."""
    height, width = size or resized
    depth = [cv2.resize(one, resized[::-1], interpolation=cv2.INTER_NEAREST_EXACT) for one in scene.depth]
    y, x = np.divide(resized, scene.size)
    intrinsics = pinhole(x, y, (x - 1) / 2 - left, (y - 1) / 2 - top) @ scene.intrinsics
    return np.stack(depth)[:, top : top + height, left : left + width], intrinsics


def inverted(scene):
    return np.linalg.inv(scene.camera_to_world)


def quaternions(poses, scalar_first=False):
    return Rotation.from_matrix(poses[:, :3, :3]).as_quat(scalar_first=scalar_first)


def corner_lens(scene):
    """Return fx, fy, cx, cy with the image's corner at 0."""
    return scene.intrinsics[0, [0, 1, 0, 1], [0, 1, 2, 2]] + (0, 0, 0.5, 0.5)


def write_depth(path, depth, per_metre):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.nan_to_num(depth * per_metre).round().astype(np.uint16))


@writer
def pytorch(folder, name, scene):
    poses, depth = scene.camera_to_world[:, :3].astype("f4"), scene.depth[:, None].astype("f2")
    np.savez(folder / f"{name}.npz", camera_to_world=poses, depth=depth, intrinsics=scene.intrinsics[0])


@writer
def vggt(folder, name, scene):
    height = round(scene.size[0] * 518 / scene.size[1] / 14) * 14
    depth, intrinsics = prepared(scene, (height, 518), max(height - 518, 0) // 2, 0, (min(height, 518), 518))
    arrays = {"extrinsic": inverted(scene)[:, :3], "intrinsic": intrinsics, "depth": depth[..., None]}
    np.savez(folder / f"{name}.npz", **arrays, depth_conf=np.ones(1), pose_enc_list=None)


@writer
def depth_anything(folder, name, scene):
    depth, intrinsics = prepared(scene, tuple(round(side * 36 / max(scene.size)) * 14 for side in scene.size))
    (place := folder / name / "exports" / "mini_npz").mkdir(parents=True)
    np.savez(place / "results.npz", depth=depth, extrinsics=inverted(scene)[:, :3], intrinsics=intrinsics)


@writer
def megasam(folder, name, scene):
    resized = tuple(int(side * np.sqrt(384 * 512 / np.prod(scene.size))) for side in scene.size)
    depth, intrinsics = prepared(scene, resized, size=[side - side % 8 for side in resized])
    arrays = {"depths": depth.astype("f2"), "intrinsic": intrinsics[0], "cam_c2w": scene.camera_to_world}
    np.savez(folder / f"{name}_sgd_cvd_hr.npz", **arrays)


@writer
def monst3r(folder, name, scene):
    resized = tuple(round(side * 512 / max(scene.size)) for side in scene.size)
    size = [side // 16 * 16 for side in resized]
    depth, intrinsics = prepared(scene, resized, *(np.array(resized) // 2 - np.array(size) // 2), size)
    (place := folder / name).mkdir()
    poses = scene.camera_to_world
    np.savetxt(place / "pred_traj.txt", np.c_[scene.frames, poses[:, :3, 3], quaternions(poses, True)])
    np.savetxt(place / "pred_intrinsics.txt", intrinsics.reshape(-1, 9), fmt="%.6f")
    for row, one in enumerate(depth):
        np.save(place / f"frame_{row:04d}.npy", one)
        cv2.imwrite(str(place / f"frame_{row:04d}.png"), np.zeros((*size, 3), np.uint8))
        cv2.imwrite(str(place / f"dynamic_mask_{row}.png"), np.zeros(size, np.uint8))


@writer
def colmap_text(folder, name, scene):
    (place := folder / name / "sparse" / "0").mkdir(parents=True)
    lens = " ".join(map(str, 2 * corner_lens(scene)))  # Made from frames of twice the size.
    (place / "cameras.txt").write_text(
        f"# Cameras\n7 PINHOLE {2 * scene.size[1]} {2 * scene.size[0]} {lens}\n"
    )
    rows = np.c_[quaternions(inverted(scene), True), inverted(scene)[:, :3, 3]]
    lines = [
        f"{99 - frame} {' '.join(map(str, row))} 7 {frame + 1}.png\n{'1.5 2 -1 3 4.5 -1' * (frame % 2)}\n"
        for frame, row in zip(scene.frames, rows, strict=True)
    ]
    (place / "images.txt").write_text("".join(reversed(lines)))
    (place / "points3D.txt").touch()


@writer
def colmap_binary(folder, name, scene):
    pycolmap = pytest.importorskip("pycolmap")
    colmap_text(folder, name, scene)
    model = pycolmap.Reconstruction(place := folder / name / "sparse" / "0")
    for path in place.iterdir():
        path.unlink()
    model.write_binary(place)


@writer
def nerfstudio(folder, name, scene):
    frames = []
    for frame, pose, depth in zip(scene.frames, scene.camera_to_world @ OPENGL, scene.depth, strict=True):
        write_depth(folder / name / f"depth/{frame}.png", depth, 1000)
        paths = {"file_path": f"images/frame_{frame + 1:05d}.png", "depth_file_path": f"depth/{frame}.png"}
        frames.append(paths | {"transform_matrix": pose.tolist()})
    content = dict(
        zip(("fl_x", "fl_y", "cx", "cy", "h", "w"), (*corner_lens(scene), *scene.size), strict=True)
    )
    (folder / name / "transforms.json").write_text(json.dumps(content | {"frames": frames[::-1]}))


def _with_lens(scene, lens):
    return np.c_[np.tile([*lens, 0, 0], (len(scene.frames), 1)), inverted(scene)[:, :3].reshape(-1, 12)]


@writer
def realestate(folder, name, scene):
    rows = np.c_[1e6 + 33367 * scene.frames, _with_lens(scene, corner_lens(scene) / (scene.size[::-1] * 2))]
    np.savetxt(folder / f"{name}.txt", rows, "%.9f", header="https://example.org/watch?v=a", comments="")


@writer
def cami2v(folder, name, scene):
    np.savetxt(folder / f"{name}.txt", _with_lens(scene, corner_lens(scene)))


@writer
def recammaster(folder, name, scene):
    poses = np.diag([1, -1, 1, 1]) @ scene.camera_to_world  # Unreal's world is left-handed.
    columns = np.stack([poses[..., 2], poses[..., 0], -poses[..., 1], poses[..., 3] * (100, 100, 100, 1)], 1)
    texts = ["".join(f"[{' '.join(map(str, column))}] " for column in pose) for pose in columns]
    content = {f"frame{frame}": {"cam01": text} for frame, text in enumerate(texts)}
    (folder / f"{name}.json").write_text(json.dumps(content))


@writer
def tum(folder, name, scene):
    poses = scene.camera_to_world
    np.savetxt(folder / f"{name}.txt", np.c_[scene.frames / 8, poses[:, :3, 3], quaternions(poses)])


@writer
def kitti(folder, name, scene):
    np.savetxt(folder / f"{name}.TXT", scene.camera_to_world[:, :3].reshape(-1, 12))


@writer
def matrices(folder, name, scene):
    np.savetxt(folder / f"{name}.csv", scene.camera_to_world.reshape(-1, 16), delimiter=",")


@writer
def npy(folder, name, scene):
    np.save(folder / f"{name}.npy", scene.camera_to_world.astype("f4"))


@writer
def seven_scenes(folder, name, scene):
    for frame, pose, depth in zip(scene.frames, scene.camera_to_world, scene.depth, strict=True):
        write_depth(folder / name / f"frame-{frame:06d}.depth.png", depth, 1000)
        np.savetxt(folder / name / f"frame-{frame:06d}.pose.txt", pose, delimiter="\t", newline="\t\r\n")
    np.savetxt(folder / name / "camera-intrinsics.txt", scene.intrinsics[0])


@writer
def tum_rgbd(folder, name, scene):
    place, times, poses = folder / name, 1305031102.175 + scene.frames / 8, scene.camera_to_world
    for time, depth in zip(times, scene.depth, strict=True):
        write_depth(place / f"depth/{time + 0.01:.6f}.png", depth, 5000)
    for kind, stamps in ("rgb", times), ("depth", times + 0.01):
        (place / f"{kind}.txt").write_text("# a\n" + "".join(f"{t:.6f} {kind}/{t:.6f}.png\n" for t in stamps))
    rows = np.c_[times - 0.004, poses[:, :3, 3], quaternions(poses)]
    np.savetxt(place / "groundtruth.txt", rows.repeat(2, axis=0), "%.6f")
    np.savetxt(place / "intrinsics.txt", scene.intrinsics[0])


@writer
def depth_folder(folder, name, scene):
    for frame, depth in zip(scene.frames, scene.depth, strict=True):
        write_depth(folder / name / f"depth/{frame + 1}.pgm", depth, 1000)
    poses = scene.camera_to_world
    np.savetxt(folder / name / "pose.txt", np.c_[poses[:, :3, 3], quaternions(poses)])
    np.savetxt(folder / name / "intrinsics.txt", scene.intrinsics[0])
