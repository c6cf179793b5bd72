"""Mistakes that show when a scene is compared with the motion in its videos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from worldreel.annotators.mistakes.evidence import ClipEvidence
from worldreel.formats.conventions import UNDECLARED, Conventions

# A model's scale may be this far off and the model merely bad. A greater factor is another unit.
_BAD_SCALE = 20
_UNITS = (1e-3, 1e-2, 1e2, 1e3, 1 / 5000, 1 / 256)  # The commonest first.
_UNIT_TOLERANCE = np.log(3)
_UNIT_SLACK = 0.05  # Of the motion: how much worse than the best factor a usual unit may fit.
_SCALES = np.array([1, *np.geomspace(1e-5, 1e5, 161), np.inf])  # With infinite depth, a camera only turns.
_IS_BAD_SCALE = (np.abs(np.log(_SCALES)) <= np.log(_BAD_SCALE)) | np.isinf(_SCALES)
_COST_OF_A_CHANGE = 1.3  # A reading with one more change must be this much better.
_EXPLAINED = 0.4  # The most that the right reading may leave of the motion.
_EXPLAINED_WITHOUT_DEPTH = 0.15  # Each match then chooses its own depth, which explains much more.
_WITH_ONE_CLIP = 0.7  # One clip fits a wrong reading by chance more easily.
_CLEARLY = 0.5
_RIVAL_MARGIN, _RELIEF_MARGIN = 0.85, 0.96
_FLOW_ERROR = 0.01  # Of the motion.
_MIN_GAIN = 0.03  # Of the motion.
_OTHER = {"camera-to-world": "world-to-camera", "opencv": "opengl", "xyzw": "wxyz"}
_OTHER |= {second: first for first, second in _OTHER.items()}


@dataclass(frozen=True)
class Suspicion:
    reading: Conventions
    causes: tuple[str, ...]
    unexplained: float  # The share of the videos' motion that this reading misses.
    as_given: float
    rival: str | None = None  # A flaw of the model that would explain the videos as well.


def suspect(clips: Sequence[ClipEvidence], base: Conventions) -> Suspicion | None:
    """Return the change to the reading `base` that explains the clips' motion clearly better, if one does."""

    def unexplained(reading: Conventions, among: Sequence[ClipEvidence] = clips) -> np.ndarray:
        scales = _SCALES if has_depth else _SCALES[:1]
        return np.mean([clip.unexplained(reading.over(base), scales) for clip in among], axis=0)

    scene, usual = clips[0].scene(base), clips[0].stored.usual
    has_depth = scene.depth is not None
    given = unexplained(UNDECLARED)
    if given[0] < _MIN_GAIN:
        return None
    candidates = []
    for reading, causes in _readings(
        usual, has_depth, may_be_transposed=bool(scene.size and not base.layout)
    ):
        errors = unexplained(reading)
        candidates.append(Suspicion(reading, causes, errors[0], given[0]))
        if has_depth and (unit := _other_unit(errors, is_disparity=reading.depth == "disparity")):
            scale, error = unit
            reading = replace(reading, depth_unit=float(f"{scale * (usual.depth_unit or 1):.4g}"))
            cause = f"depth and translations are in different units (depth must be multiplied by {scale:g})"
            candidates.append(Suspicion(reading, (*causes, cause), error, given[0]))
    best = min(candidates, key=_cost)
    explained = _EXPLAINED if has_depth else _EXPLAINED_WITHOUT_DEPTH
    explained *= _WITH_ONE_CLIP if len(clips) == 1 else 1
    if best.unexplained > min(explained, _CLEARLY * given[0], given[0] - _MIN_GAIN):
        return None
    errors, rival = unexplained(best.reading), None
    if best.unexplained > _RIVAL_MARGIN * unexplained(UNDECLARED, [clip.backwards() for clip in clips])[0]:
        rival = "the camera's path is reversed"
    elif has_depth:
        # At their best scales, depth and its inverse differ only by the scene's relief, which is little.
        is_relief = best.reading == Conventions(depth="disparity")
        error, margin = (errors.min(), _RELIEF_MARGIN) if is_relief else (best.unexplained, _RIVAL_MARGIN)
        if error > margin * given[_IS_BAD_SCALE].min():
            rival = "the camera travels too far or too little for its depth"
    return replace(best, unexplained=errors[0], rival=rival)  # A unit is named in round numbers.


def _cost(found: Suspicion) -> float:
    """A simple path fits several readings. The fewest changes win then, and the commoner ones."""
    changes = len(found.causes) + 0.5 * bool(found.reading.quaternions) + 0.1 * bool(found.reading.axes)
    return (found.unexplained + _FLOW_ERROR) * _COST_OF_A_CHANGE**changes


def _readings(
    usual: Conventions, has_depth: bool, may_be_transposed: bool
) -> Iterator[tuple[Conventions, tuple[str, ...]]]:
    """Yield the readings to try, each with its changes in words. The first changes nothing."""
    direction, axes = _OTHER[str(usual.direction)], _OTHER[str(usual.axes)]
    shown_axes = "OpenGL axes (y up, z back)" if axes == "opengl" else "OpenCV axes, not OpenGL's"
    orders = [_OTHER[usual.quaternions]] if usual.quaternions else ["wxyz-read-as-xyzw", "xyzw-read-as-wxyz"]
    topics = [
        [(Conventions(direction=direction), f"the poses are {direction}, not {usual.direction}")],
        [
            (Conventions(axes=axes), f"the cameras have {shown_axes}"),
            *(
                (Conventions(quaternions=order), f"the quaternion order is {order.replace('-', ' ')}")
                for order in orders
            ),
        ],
        [(Conventions(depth="disparity"), "the depth maps hold disparity")] * has_depth,
    ]
    for changes in product(*([None, *topic] for topic in topics)):
        reading, causes = UNDECLARED, list[str]()
        for change, cause in filter(None, changes):
            reading, causes = change.over(reading), [*causes, cause]
        yield reading, tuple(causes)
    if has_depth and may_be_transposed:
        yield Conventions(layout="transposed"), ("the maps are transposed",)


def _other_unit(errors: np.ndarray, is_disparity: bool) -> tuple[float, float] | None:
    """Return the best factor on depth, rounded, and the least error; None if a bad model could be so off."""
    index = int(errors[:-1].argmin())
    if index == 0 or (_IS_BAD_SCALE[index] and not is_disparity):  # Disparity often has no scale at all.
        return None
    for unit in () if is_disparity else _UNITS:
        error = errors[np.abs(np.log(_SCALES / unit)).argmin()]
        if abs(np.log(unit / _SCALES[index])) < _UNIT_TOLERANCE and error < errors[index] + _UNIT_SLACK:
            return float(f"{unit:.4g}"), errors[index]
    return float(f"{_SCALES[index]:.2g}"), errors[index]
