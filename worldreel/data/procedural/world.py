"""What a procedural scene holds and how it moves. Lengths are metres, times seconds, and y points down."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial.transform import Rotation

from worldreel.scene.cameras import pose_matrix

COLOURS = {
    "red": (0.9, 0.2, 0.15),
    "orange": (0.95, 0.55, 0.1),
    "yellow": (0.95, 0.85, 0.2),
    "green": (0.25, 0.75, 0.3),
    "teal": (0.15, 0.7, 0.7),
    "blue": (0.25, 0.4, 0.95),
    "purple": (0.6, 0.3, 0.85),
    "pink": (0.95, 0.5, 0.7),
}
_FLOOR = 1.6
_LANES = (3.5, 4.8, 6.1)  # Each mover keeps its own distance, so that they pass and rarely meet.
_STILL = np.zeros(3)


@dataclass(frozen=True)
class Sway:
    """A smooth 3D motion that starts at zero and stays bounded, so a clip can be of any length."""

    amplitude: np.ndarray
    rate: np.ndarray
    phase: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, amplitude: tuple[float, ...], rate: tuple[float, float]) -> Self:
        signed = np.array(amplitude) * rng.uniform(0.3, 1, 3) * rng.choice([-1, 1], 3)
        return cls(signed, rng.uniform(*rate, 3), rng.uniform(-1, 0.2, 3))

    def __call__(self, time: float) -> np.ndarray:
        return self.amplitude * (np.sin(self.rate * time + self.phase) - np.sin(self.phase))


_REST = Sway(_STILL, _STILL, _STILL)


@dataclass(frozen=True)
class Body:
    """A unit cube or sphere under an affine map that changes with time."""

    shape: Literal["room", "box", "ball"]
    colour: tuple[float, ...]
    centre: np.ndarray
    half_size: np.ndarray
    heading: float = 0.0
    travel: Sway = _REST
    spin: tuple[float, ...] = (0.0, 0.0, 0.0)
    squash: Sway = _REST
    phrase: str = ""

    @property
    def moves(self) -> bool:
        return self.travel is not _REST

    def to_world(self, time: float) -> np.ndarray:
        turn = Rotation.from_rotvec([np.multiply(self.spin, time), (0, self.heading, 0)]).as_matrix()
        linear = turn[0] @ turn[1] * (self.half_size * np.exp(self.squash(time)))
        return pose_matrix(linear, self.centre + self.travel(time))


@dataclass(frozen=True)
class World:
    seed: int
    bodies: tuple[Body, ...]  # The room comes first.
    focal: float  # In units of the frame's geometric mean side.
    path: Sway
    gaze: Sway
    follow: float  # 0 keeps looking at the objects, as in an orbit; 1 carries the view along.

    @classmethod
    def draw(cls, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        height, pace = rng.uniform(2.5, 3.5), rng.uniform(0.5, 1.5)
        room_size = np.array([rng.uniform(7, 9), height, rng.uniform(8.5, 10)])
        room = Body("room", tuple(rng.uniform(0.55, 0.95, 3)), np.array([0, _FLOOR - height, 2]), room_size)
        colours = iter(rng.permutation(list(COLOURS)))
        furniture = [_furniture(rng, next(colours), place) for place in range(4)]
        lanes = rng.permutation(_LANES)[: rng.integers(2, 4)]
        movers = [_mover(rng, next(colours), lane, pace, soft=index == 1) for index, lane in enumerate(lanes)]
        path = Sway.draw(rng, (2.6, 0.5, 1.0), (0.3 * pace, 0.55 * pace))
        gaze = Sway.draw(rng, (2.0, 0.5, 0), (0.3 * pace, 0.8 * pace))
        return cls(seed, (room, *furniture, *movers), rng.uniform(0.7, 1.1), path, gaze, rng.uniform(0, 0.7))

    def camera_to_world(self, time: float) -> np.ndarray:
        position = self.path(time)
        forward = np.array([0, 0.7, 5.5]) + self.gaze(time) - (1 - self.follow) * position
        right = np.cross((0, 1, 0), forward)
        axes = np.stack([right, np.cross(forward, right), forward], axis=1)
        return pose_matrix(axes / np.linalg.norm(axes, axis=0), position)

    def caption(self, duration: float) -> str:
        last = np.linalg.inv(self.camera_to_world(0)) @ self.camera_to_world(duration)
        sideways, _, ahead = last[:3, 3]
        if abs(sideways) > abs(ahead):
            travel = "right" if sideways > 0 else "left"
        else:
            travel = "forward" if ahead > 0 else "backward"
        turn = "right" if last[0, 2] > 0 else "left"
        actions = " and ".join(body.phrase for body in self.bodies if body.moves)
        return f"In a room, {actions}. The camera moves {travel} and turns {turn}."


def _furniture(rng: np.random.Generator, colour: str, place: int) -> Body:
    """Spread across the room, beyond the camera's reach."""
    half_size = rng.uniform((0.35, 0.4, 0.35), (0.8, 1.5, 0.8))
    centre = np.array(
        [2.6 * (place - 1.5) + rng.uniform(-0.6, 0.6), _FLOOR - half_size[1], rng.uniform(7.8, 9)]
    )
    return Body("box", COLOURS[colour], centre, half_size, heading=rng.uniform(0, np.pi))


def _mover(rng: np.random.Generator, colour: str, lane: float, pace: float, soft: bool) -> Body:
    centre = np.array([rng.uniform(-0.4, 0.4) * lane, rng.uniform(-0.3, 0.4), lane])
    half_size = np.full(3, rng.uniform(0.42, 0.62))
    travel = Sway.draw(rng, (1.5, 0.35, 0.1), (0.7 * pace, 1.5 * pace))
    spin = tuple(rng.normal(0, 0.4 * pace, 3))
    if soft:
        squash = Sway.draw(rng, (0.25, 0.25, 0.25), (2, 4))
        return Body(
            "ball", COLOURS[colour], centre, half_size, 0, travel, spin, squash, f"the {colour} blob wobbles"
        )
    if rng.random() < 0.5:
        return Body(
            "ball", COLOURS[colour], centre, half_size, 0, travel, spin, phrase=f"the {colour} ball drifts"
        )
    return Body(
        "box", COLOURS[colour], centre, half_size * 0.8, 0, travel, spin, phrase=f"the {colour} box tumbles"
    )
