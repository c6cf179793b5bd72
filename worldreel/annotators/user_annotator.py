"""A user's annotator: one function of a clip, with a decorator."""

import inspect
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from worldreel.annotators.base import Unsolved
from worldreel.errors import InputError
from worldreel.media.clip import Clip
from worldreel.plumbing.code_digest import CodeDigest
from worldreel.plumbing.files import digest
from worldreel.scene import Scene

_ONE_AT_A_TIME = threading.Lock()  # Clips are annotated in threads, and a network may fill the GPU.
DECORATED: dict[str, UserAnnotator] = {}  # In this process, so that they can be asked for by name.


@dataclass(frozen=True)
class UserAnnotator:
    """What `annotator` makes of a function. Calling it calls that function."""

    function: Callable[..., Any]
    code: CodeDigest

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def identity(self) -> str:
        return f"the plug-in {self.name}, {self.code.current()}"

    def key(self, clip: Clip) -> str:
        return digest(clip.pixel_key, clip.format.fps)

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        given = {"video": clip.read(), "frames": np.array(frames), "fps": clip.format.fps, "focal": focal}
        asked = {name: given[name] for name in inspect.signature(self.function).parameters if name in given}
        source = f"{clip.path}: the plug-in annotator {self.name}"
        try:
            with _ONE_AT_A_TIME:
                scene = self(**asked)
            if scene is None:
                raise Unsolved(f"{self.name} found no scene")
            parts = scene.arrays if isinstance(scene, Scene) else {"frames": frames} | dict(scene)
            return Scene.checked(source, {name: np.asarray(part) for name, part in parts.items()}).on_frames(
                frames
            )
        except Unsolved:
            raise
        # It is the user's code, and can fail in any way.
        except (Exception, SystemExit) as error:
            raise InputError(f"{source} failed: {error!r}") from error


def annotator(function: Callable[..., Any]) -> UserAnnotator:
    """Make an annotator of a function, which asks by name for any of `video`, `frames`, `fps` and `focal`.

    It returns a Scene on those frames, or a mapping of its arrays, or None if the clip is unsolved.
    """
    DECORATED[function.__name__] = UserAnnotator(function, CodeDigest(function))
    return DECORATED[function.__name__]
