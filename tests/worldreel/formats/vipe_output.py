"""Writes files in ViPE's layout, with the same library calls that define their bytes."""

import tempfile
import zipfile
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
from scipy.spatial.transform import Rotation

from worldreel.scene.cameras import pose_matrix


def random_path(count, seed=0):
    rng = np.random.default_rng(seed)
    return pose_matrix(
        Rotation.from_rotvec(rng.normal(size=(count, 3))).as_matrix(), rng.normal(size=(count, 3))
    )


def exr_bytes(channels):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "image.exr")
        header = {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
        OpenEXR.File(header, channels).write(str(path))
        return path.read_bytes()


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def write_vipe(folder, name, frames, *, depth=None, instances=None, size=(8, 12), seed=0):
    """Returns the cameras. By default, frame f is everywhere f + 1 deep."""
    for kind in "pose", "intrinsics", "depth", "mask":
        (folder / kind).mkdir(parents=True, exist_ok=True)
    frames, cameras = np.array(frames), random_path(len(frames), seed)
    np.savez(folder / "pose" / f"{name}.npz", data=cameras.astype(np.float32), inds=frames)
    np.savez(folder / "intrinsics" / f"{name}.npz", data=[[10.0, 11, 6, 4]] * len(frames), inds=frames)
    (folder / "intrinsics" / f"{name}_camera.txt").write_text("".join(f"{f}: PINHOLE\n" for f in frames))
    maps = {f: np.full(size, f + 1) if depth is None else depth for f in frames}
    write_zip(
        folder / "depth" / f"{name}.zip",
        {f"{f:05d}.exr": exr_bytes({"Z": np.array(maps[f], np.float16)}) for f in frames},
    )
    if instances is not None:
        png = cv2.imencode(".png", np.array(instances, np.uint8))[1].tobytes()
        write_zip(folder / "mask" / f"{name}.zip", {f"{f:05d}.png": png for f in frames})
        (folder / "mask" / f"{name}.txt").write_text("0: background\n1: person\n2: sky\n")
    return cameras
