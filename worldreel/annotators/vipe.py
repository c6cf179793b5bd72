"""NVIDIA's ViPE, run as a command so that it keeps its own environment."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.errors import InputError, RunError
from worldreel.media.clip import Clip
from worldreel.plumbing.files import cache_root, digest
from worldreel.plumbing.npz import read_arrays
from worldreel.plumbing.parallel import stop_if_abandoned
from worldreel.plumbing.processes import last_line, run_logged
from worldreel.scene import Scene

_PRESET = "default"
_NAME = "clip"
_GPU = threading.Lock()  # Clips are worked on side by side, but one ViPE fills a GPU.


@dataclass(frozen=True)
class VipeAnnotator:
    start_seconds: float = 1800  # The first run downloads several networks.
    seconds_per_frame: float = 5

    @property
    def identity(self) -> str:
        return f"vipe 1, preset {_PRESET}, {_release(_executable(), self.start_seconds)}"

    def key(self, clip: Clip) -> str:
        _executable()
        return digest(clip.pixel_key, clip.format.fps)  # ViPE looks for new objects every two seconds.

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        """ViPE's command takes no focal length, so it always estimates one."""
        from worldreel.formats.vipe import read_vipe, vipe_files, vipe_frames
        from worldreel.media.video import write_video

        log = cache_root() / "logs" / "vipe" / f"{self.key(clip)}.log"
        with tempfile.TemporaryDirectory(prefix="worldreel-vipe-") as scratch:
            write_video(Path(scratch, f"{_NAME}.mp4"), clip.frames(), clip.format.fps, lossless=True)
            self._run(clip, scratch, log)
            output = Path(scratch, "out")
            files = vipe_files(output, _NAME)
            for file in files.pose, files.intrinsics, files.depth:
                if not file.exists():
                    raise RunError(f"{clip.path}: ViPE wrote no {file.parent.name}; its log is {log}")
            try:
                solved = vipe_frames(output, _NAME)
                if len(missing := np.setdiff1d(frames, solved)):
                    raise Unsolved(f"ViPE found no camera for frame {missing[0]}")
                if not np.isfinite(read_arrays(files.pose)["data"]).all():
                    raise Unsolved("ViPE's cameras are not finite")
                scene = read_vipe(output, _NAME, frames)
            except InputError as error:
                raise RunError(f"{clip.path}: ViPE's output is faulty ({error}); its log is {log}") from error
        return scene if maps else Scene(scene.frames, scene.camera_to_world, intrinsics=scene.intrinsics)

    def _run(self, clip: Clip, folder: str, log: Path) -> None:
        # Paths are relative because ViPE passes them through Hydra's grammar, which most punctuation breaks.
        command = [_executable(), "infer", f"{_NAME}.mp4", "--output", "out", "--pipeline", _PRESET]
        limit = self.start_seconds + self.seconds_per_frame * clip.format.frames
        log.unlink(missing_ok=True)
        with _GPU:
            stop_if_abandoned()
            run_logged(f"{clip.path}: ViPE", command, folder, log, limit)


def _executable() -> str:
    name = os.environ.get("WORLDREEL_VIPE") or "vipe"
    if (found := shutil.which(name)) is None:
        raise InputError(
            f"ViPE's command {name!r} was not found. Install nvidia-vipe, which needs CUDA, and set "
            "WORLDREEL_VIPE to its `vipe` executable; or use `--annotator bundle`, which runs on a CPU"
        )
    return str(Path(found).absolute())


@cache
def _release(executable: str, limit: float) -> str:
    """As "version 1.1.0": another release gives other annotations."""
    try:
        result = subprocess.run(
            [executable, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limit,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RunError(f"{executable} does not start: {error}") from error
    if result.returncode:
        cause = last_line(result.stderr)
        raise RunError(f"{executable} does not start ({cause}); repair it, or use `--annotator bundle`")
    return last_line(result.stdout).rpartition(", ")[2]
