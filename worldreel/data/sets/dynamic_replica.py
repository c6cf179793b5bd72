"""Dynamic Replica: `train/frame_annotations_train.jgz` lists every frame's files and camera."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from worldreel.data.raw_files import from_corner_origin, read_ids, read_uint16, reading
from worldreel.data.shot import FrameShot
from worldreel.scene.cameras import pinhole, pose_matrix

_FPS = 30.0
_NEAREST = 1e-5
_FLIP = np.diag([-1.0, -1.0, 1.0])  # PyTorch3D's x points left and its y up.
_EXPECTED = "Dynamic Replica's frame annotations"


def dynamic_replica_shots(root: Path) -> list[DynamicReplicaShot]:
    """The left camera of each training sequence, or of one part, such as `valid`.

    The right camera shows the same scene from a few centimetres away, so it adds little.
    """
    part = root / "train" if (root / "train").is_dir() else root
    shots = []
    for index in sorted(part.glob("frame_annotations_*.jgz")):
        sequences = defaultdict(list)
        with reading(index, _EXPECTED), gzip.open(index) as file:
            for record in sorted(json.load(file), key=lambda record: record["frame_timestamp"]):
                if record["camera_name"] == "left":
                    sequences[record["sequence_name"]].append(record)
        shots += [
            DynamicReplicaShot(f"dynamicreplica.{name}", index, rows) for name, rows in sequences.items()
        ]
    return shots


@dataclass
class DynamicReplicaShot(FrameShot):
    name: str
    index: Path
    records: list[dict[str, Any]]

    @property
    def timing(self) -> tuple[int, float]:
        return len(self.records), _FPS

    def image_file(self, frame: int) -> Path:
        return self._file(frame, "image")

    def label_files(self, frame: int) -> list[Path]:
        return [self._file(frame, "depth"), self._file(frame, "mask"), *self._id_maps(frame), self.index]

    def cameras(self, frames: list[int]) -> tuple[np.ndarray, np.ndarray]:
        with reading(self.index, _EXPECTED):
            views = [self.records[frame]["viewpoint"] for frame in frames]
            world_to_camera = [pose_matrix(_FLIP @ np.transpose(v["R"]), _FLIP @ v["T"]) for v in views]
            return np.linalg.inv(world_to_camera), np.stack([self._intrinsics(view) for view in views])

    def depth(self, frame: int) -> np.ndarray:
        depth = read_uint16(self._file(frame, "depth")).view(np.float16).astype(np.float32)
        return np.where(depth >= _NEAREST, depth, np.nan)

    def instances(self, frames: list[int]) -> Iterator[np.ndarray]:
        for frame in frames:
            foreground = read_ids(self._file(frame, "mask")) > 127
            yield foreground * np.int32(1 + sum(map(read_ids, self._id_maps(frame))))

    def _intrinsics(self, view: dict[str, Any]) -> np.ndarray:
        half = np.array(self.stored.size[::-1]) / 2
        units = {"ndc_norm_image_bounds": half, "ndc_isotropic": half.min()}
        unit = units[view["intrinsics_format"].lower()]
        focal, centre = unit * np.array(view["focal_length"]), half - unit * np.array(view["principal_point"])
        return from_corner_origin(pinhole(*focal, *centre))

    def _file(self, frame: int, kind: str) -> Path:
        with reading(self.index, _EXPECTED):
            return self.index.parent / self.records[frame][kind]["path"]

    def _id_maps(self, frame: int) -> list[Path]:
        """The frame's map of instance ids, if that separate download is there."""
        name = self.records[frame].get("instance_id_map_path")
        return [self.index.parent / name] if name and (self.index.parent / name).parent.is_dir() else []
