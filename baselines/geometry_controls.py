"""Controls that give a real clip's labels as their scene, each with one known flaw."""

from dataclasses import dataclass, replace

import numpy as np

from worldreel.baselines.controls import Frozen, real_clip
from worldreel.baselines.generator import Generation, Generator, Request
from worldreel.errors import InputError
from worldreel.scene import Scene
from worldreel.scene.cameras import from_first_camera


def _labels(request: Request) -> Scene:
    scene = real_clip(request).scene
    if scene is None or scene.depth is None or scene.camera_to_world is None:
        raise InputError("this control alters a real clip's depth and cameras, and the clip has none")
    return scene


class ExactLabels(Generator):
    def generate(self, request: Request) -> Generation:
        return replace(real_clip(request), scene=_labels(request))


@dataclass(frozen=True)
class NoisyDepth(Generator):
    sigma: float = 0.25  # Of log depth, independently for each pixel.

    def generate(self, request: Request) -> Generation:
        scene = _labels(request)
        depth = scene.arrays["depth"]
        noise = np.random.default_rng(request.seed).standard_normal(depth.shape, np.float32)
        return replace(real_clip(request), scene=replace(scene, depth=depth * np.exp(self.sigma * noise)))


class ReversedPath(Generator):
    """The real path, travelled from its end to its start."""

    def generate(self, request: Request) -> Generation:
        scene = _labels(request)
        backwards = from_first_camera(scene.arrays["camera_to_world"][::-1])
        return replace(real_clip(request), scene=replace(scene, camera_to_world=backwards))


class ClaimedMotion(Generator):
    """A frozen video that claims the real clip's motion."""

    def generate(self, request: Request) -> Generation:
        real = real_clip(request)
        frozen = Frozen().generate(replace(request, format=real.format))
        return replace(frozen, scene=_labels(request))
