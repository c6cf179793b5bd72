"""BEDLAM: `<scene>/{png, depth, masks}/<sequence>/` and `<scene>/ground_truth/camera/`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.data.raw_files import read_ids
from worldreel.data.shot import FrameShot
from worldreel.errors import InputError
from worldreel.formats.exr import read_exr
from worldreel.plumbing.csv_rows import Row, read_rows
from worldreel.scene.cameras import pinhole, pose_matrix

_FPS = 30.0
_CAMERA_COLUMNS = ("x", "y", "z", "yaw", "pitch", "roll", "focal_length", "sensor_width", "sensor_height")
_CENTIMETRE = 0.01
_FARTHEST = 200  # Metres. The sky dome lies beyond.


def bedlam_shots(root: Path) -> list[BedlamShot]:
    """The sequences of one scene, or of a folder of scenes."""
    folders = (path for pattern in ("png/seq_*/", "*/png/seq_*/") for path in root.absolute().glob(pattern))
    return [
        BedlamShot(f"bedlam.{path.parents[1].name}.{path.name}", path.parents[1], path.name)
        for path in folders
    ]


@dataclass
class BedlamShot(FrameShot):
    name: str
    scene: Path
    sequence: str

    @property
    def timing(self) -> tuple[int, float]:
        if "closeup" in self.scene.name:
            raise InputError(f"{self.scene}: close-up scenes are said to be stored sideways; leave them out")
        return len(self._camera_rows), _FPS

    def image_file(self, frame: int) -> Path:
        return self._file("png", frame, ".png")

    def label_files(self, frame: int) -> list[Path]:
        maps = self._file("depth", frame, "_depth.exr"), self._file("masks", frame, "_env.png")
        return [*maps, *self._people.get(frame, {}), self._camera_file]

    def cameras(self, frames: list[int]) -> tuple[np.ndarray, np.ndarray]:
        names = [self.image_file(frame).name for frame in frames]
        if missing := [name for name in names if name not in self._camera_rows]:
            raise InputError(f"{self._camera_file}: has no row for {missing[0]}")
        table = np.array([[self._camera_rows[name].number(key) for key in _CAMERA_COLUMNS] for name in names])
        forward, right, up, _, _, _, focal, sensor_width, sensor_height = table.T
        # In our axes, Unreal's turn to the right, tilt up and clockwise roll are about y, x and z.
        rotation = Rotation.from_euler("YXZ", table[:, 3:6], degrees=True).as_matrix()
        centre = np.stack([right, -up, forward], axis=1) * _CENTIMETRE
        height, width = self.stored.size
        fx, fy = focal * width / sensor_width, focal * height / sensor_height
        return pose_matrix(rotation, centre), pinhole(fx, fy, (width - 1) / 2, (height - 1) / 2)

    def depth(self, frame: int) -> np.ndarray:
        depth = read_exr(self._file("depth", frame, "_depth.exr"), "Depth") * _CENTIMETRE
        return np.where(depth <= _FARTHEST, depth, np.nan)

    def instances(self, frames: list[int]) -> Iterator[np.ndarray]:
        for frame in frames:
            ids = (read_ids(self._file("masks", frame, "_env.png")) == 0).astype(np.uint8)
            for part, person in self._people.get(frame, {}).items():
                ids[read_ids(part) > 0] = 2 + person
            yield ids

    @property
    def _camera_file(self) -> Path:
        return self.scene / "ground_truth" / "camera" / f"{self.sequence}_camera.csv"

    @cached_property
    def _camera_rows(self) -> dict[str, Row]:
        return {row.text("name"): row for row in read_rows(self._camera_file, ["name", *_CAMERA_COLUMNS])}

    @cached_property
    def _people(self) -> dict[int, dict[Path, int]]:
        """For each frame, the masks of bodies, clothing and hair, and whose they are."""
        people: dict[int, dict[Path, int]] = defaultdict(dict)
        for path in sorted((self.scene / "masks" / self.sequence).glob("*.png")):
            if match := re.fullmatch(r"seq_\d+_(\d+)_(\d\d)_(body|clothing|hair)", path.stem):
                people[int(match[1])][path] = int(match[2])
        return people

    def _file(self, kind: str, frame: int, ending: str) -> Path:
        return self.scene / kind / self.sequence / f"{self.sequence}_{frame:04d}{ending}"
