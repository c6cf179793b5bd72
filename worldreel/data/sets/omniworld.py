"""OmniWorld-Game: `<scene>/{color, depth, camera, gdino_mask, subject_masks, text}`. Each split is a shot."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pycocotools import mask as run_lengths
from scipy.spatial.transform import Rotation

from worldreel.data.holdout import window_id
from worldreel.data.raw_files import from_corner_origin, read_ids, read_json, read_uint16, reading
from worldreel.data.shot import FrameShot
from worldreel.errors import InputError
from worldreel.media.format import Window
from worldreel.scene.cameras import pinhole, pose_matrix

_NEAREST, _SKY = 0.0015, 65500 / 65535


def omniworld_shots(root: Path) -> list[OmniWorldShot]:
    """The splits of one scene, or of a folder of scenes."""
    files = (path for prefix in ("", "*/") for path in root.absolute().glob(f"{prefix}camera/split_*.json"))
    return [
        OmniWorldShot(f"omniworld.{path.parents[1].name}", path.parents[1], int(match[1]))
        for path in sorted(files)
        if (match := re.fullmatch(r"split_(\d+)", path.stem))
    ]


@dataclass
class OmniWorldShot(FrameShot):
    name: str  # The scene's, so that its splits are held out together.
    scene: Path
    split: int

    @cached_property
    def timing(self) -> tuple[int, float]:
        path = self.scene / "fps.txt"
        with reading(path, "a frame rate, as in `FPS: 24.0`"):
            fps = re.findall(r"\d+\.?\d*", path.read_text(encoding="utf-8"))[0]
        return len(self._numbers), float(fps)

    def clip(self, window: Window) -> str:
        return window_id(self.name, self._numbers[window.start])

    def image_file(self, frame: int) -> Path:
        return self._frame_file("color", frame)

    def label_files(self, frame: int) -> list[Path]:
        maps = [self._frame_file(kind, frame) for kind in ("depth", "gdino_mask")]
        return [*maps, self._split_file("camera"), self._split_file("subject_masks")]

    def cameras(self, frames: list[int]) -> tuple[np.ndarray, np.ndarray]:
        path = self._split_file("camera")
        with reading(path, "OmniWorld's cameras"):
            camera = read_json(path)
            if len(camera["quats"]) != len(self._numbers):
                raise InputError(
                    f"{path}: has {len(camera['quats'])} cameras for {len(self._numbers)} frames"
                )
            focal = np.broadcast_to(camera["focals"], len(self._numbers))[frames]
            rotation = Rotation.from_quat(np.array(camera["quats"])[frames], scalar_first=True)
            world_to_camera = pose_matrix(rotation.as_matrix(), np.array(camera["trans"])[frames])
            intrinsics = pinhole(focal, focal, float(camera["cx"]), float(camera["cy"]))
            return np.linalg.inv(world_to_camera), from_corner_origin(intrinsics)

    def depth(self, frame: int) -> np.ndarray:
        level = read_uint16(self._frame_file("depth", frame)) / 65535
        depth = (250 * level / (1000 - 999 * level)).astype(np.float32)
        return np.where((level >= _NEAREST) & (level <= _SKY), depth, np.nan)

    def instances(self, frames: list[int]) -> Iterator[np.ndarray]:
        """1 for detected moving things, and 2 for the player's character."""
        path = self._split_file("subject_masks")
        with reading(path, "run-length masks by frame"):
            subjects = read_json(path) if path.exists() else {}
            for frame in frames:
                ids = (read_ids(self._frame_file("gdino_mask", frame)) > 0).astype(np.uint8)
                if subject := subjects.get(self.image_file(frame).name):
                    if tuple(subject["mask_rle"]["size"]) != ids.shape:
                        raise ValueError("its masks differ in size from those in gdino_mask")
                    ids[run_lengths.decode(subject["mask_rle"]) > 0] = 2
                yield ids

    def caption(self, frames: list[int]) -> str:
        """That of the captioned segment, `FIRST_LAST.json`, that shares most frames with the window."""
        first, last = self._numbers[frames[0]], self._numbers[frames[-1]]
        shared = {
            path: min(last, int(match[2])) - max(first, int(match[1]))
            for path in sorted((self.scene / "text").glob("*.json"))
            if (match := re.fullmatch(r"(\d+)_(\d+)", path.stem))
        }
        if max(shared.values(), default=0) <= 0:
            return ""
        path = max(shared, key=shared.__getitem__)
        with reading(path, "OmniWorld's captions"):
            return str(read_json(path)["captions"]["Video_Caption"])

    @cached_property
    def _numbers(self) -> list[int]:
        path = self.scene / "split_info.json"
        with reading(path, f"the frame numbers of split {self.split}"):
            return [int(number) for number in read_json(path)["split"][self.split]]

    def _frame_file(self, kind: str, frame: int) -> Path:
        return self.scene / kind / f"{self._numbers[frame]:06d}.png"

    def _split_file(self, kind: str) -> Path:
        return self.scene / kind / f"split_{self.split}.json"
