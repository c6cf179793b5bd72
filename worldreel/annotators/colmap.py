"""COLMAP's global mapper, through pycolmap: the estimator behind most published camera errors."""

import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np

from worldreel.annotators.base import Unsolved, check_frames
from worldreel.media.clip import Clip
from worldreel.plumbing.extras import require_extra
from worldreel.plumbing.files import Arrays, cache_path, digest
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.processes import run_logged
from worldreel.scene import Scene

_SECONDS_A_FRAME = 120  # Far more than it takes; only a hung run is stopped.


class ColmapAnnotator:
    """Gives cameras and intrinsics alone, since COLMAP's dense stage needs CUDA."""

    @property
    def identity(self) -> str:
        require_extra("colmap", "the `colmap` annotator")
        return f"colmap 1, global mapper, pycolmap {version('pycolmap')}"

    def key(self, clip: Clip) -> str:
        require_extra("colmap", "the `colmap` annotator")
        return clip.pixel_key

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        from worldreel.media.images import write_image
        from worldreel.scene.cameras import centred_pinhole, from_first_camera, pose_matrix

        require_extra("colmap", "the `colmap` annotator")
        check_frames(clip, frames)
        with tempfile.TemporaryDirectory(prefix="worldreel-colmap-") as scratch:
            # The frames between the wanted ones are mapped too, since they connect them.
            for frame, rgb in zip(range(max(frames) + 1), clip.frames(), strict=False):
                if frame >= min(frames):
                    write_image(Path(scratch, "images", _name(frame)), rgb)
            model = _map(Path(scratch), clip, focal)
        rows = {frame: row for row, frame in enumerate(model["frames"].tolist())}
        if missing := [frame for frame in frames if frame not in rows]:
            raise Unsolved(f"COLMAP found no camera for frame {missing[0]}")
        wanted = [rows[frame] for frame in frames]
        poses, focals, points = model["poses"][wanted], model["focals"][wanted], model["points"]
        if not (np.isfinite(poses).all() and (focals > 0).all() and len(points)):
            raise Unsolved("COLMAP's cameras are degenerate")
        # COLMAP's scale is arbitrary. The points' median depth in the first frame gives it `bundle`'s.
        poses[..., 3] /= np.median(np.abs((points - poses[0, :, 3]) @ poses[0, :, 2]))
        return Scene(
            np.asarray(frames),
            from_first_camera(pose_matrix(poses[..., :3], poses[..., 3])),
            intrinsics=np.array([centred_pinhole(length, clip.format.size) for length in focals]),
        )


def _name(frame: int) -> str:
    return f"{frame:08d}.png"  # The sequential matcher orders images by name.


def _map(folder: Path, clip: Clip, focal: float | None) -> Arrays:
    """Return the cameras and points of the largest model of the images in `folder`."""
    (height, width), out = clip.format.size, folder / "model.npz"
    camera = [f"{focal * width},{width / 2},{height / 2}"] if focal else []
    command: list[str | Path] = [
        sys.executable,
        "-P",
        Path(__file__).with_name("colmap_mapper.py"),
        out,
        *camera,
    ]
    log = cache_path("logs", digest("colmap", clip.pixel_key, focal, folder.name), ".log")
    run_logged(f"{clip.path}: COLMAP", command, folder, log, _SECONDS_A_FRAME * clip.format.frames)
    log.unlink()
    if not out.exists():
        raise Unsolved("COLMAP found no model")
    return read_arrays(out)
