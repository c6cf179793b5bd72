"""Camera control and rigidity. They need no geometry from the method."""

from dataclasses import replace
from functools import partial

from worldreel.metrics.features import EXTRACTORS, stored_value
from worldreel.metrics.geometry.worst import MAX_RIGIDITY_ERROR
from worldreel.metrics.metric import Margin
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Feature, Recipe, declare

POSITION = 90

AGAINST_REQUEST = Feature(
    "against-request", f"{EXTRACTORS}.camera:AgainstRequest", also=("cameras", "solution"), needs_pixels=False
)
_SOLVED = Feature("solved", f"{EXTRACTORS}.camera:IsSolved", also=("solution",), needs_pixels=False)
_RIGIDITY = Feature("rigidity", f"{EXTRACTORS}.camera:Rigidity", needs_pixels=False)
_REVISITS = Feature("revisits", f"{EXTRACTORS}.revisit:Revisits", also=("cameras",))
_MEANS = "mean over all frames against the requested path, each path scaled by its farthest point"
_SUMS = "CamI2V's sums over those frames"
_declare = partial(declare, group="camera")


def _of_motion(feature: Feature, name: str, basis: str, frames: int = 2) -> Recipe:
    return replace(stored_value(feature, name, basis), min_frames=lambda _: frames, min_side=32)


@_declare("solved", "higher", 2, kind="share", most=1, worst=0, margin=Margin(0.15))
def solved(_: Protocol) -> Recipe:
    """The share of clips for which the annotator found cameras."""
    return _of_motion(_SOLVED, "solved", "an unsolved clip gets the worst value of each score")


@_declare("rot. error", "lower", 2, unit="degrees", most=180, worst=180, margin=Margin(0.5, 0.1))
def camera_rotation_error(_: Protocol) -> Recipe:
    """The mean angle between the video's camera and the requested one."""
    return _of_motion(AGAINST_REQUEST, "camera_rotation_error", _MEANS)


@_declare(
    "trans. error", "lower", 3, unit="units of each path's reach", most=2, worst=2, margin=Margin(0.03, 0.1)
)
def camera_translation_error(_: Protocol) -> Recipe:
    """The mean distance between the video's camera and the requested one."""
    return _of_motion(AGAINST_REQUEST, "camera_translation_error", _MEANS)


@_declare("RotErr", "lower", 3, unit="radians", margin=Margin(0.1, 0.1))
def rot_err(_: Protocol) -> Recipe:
    """CamI2V's rotation error: the angles to the requested cameras, summed over the frames."""
    return _of_motion(AGAINST_REQUEST, "rot_err", _SUMS)


@_declare("TransErr", "lower", 3, margin=Margin(0.5, 0.1))
def trans_err(_: Protocol) -> Recipe:
    """CamI2V's translation error: the distances to the requested cameras, summed over the frames."""
    return _of_motion(AGAINST_REQUEST, "trans_err", _SUMS)


@_declare("CamMC", "lower", 3, margin=Margin(0.5, 0.1))
def cam_mc(_: Protocol) -> Recipe:
    """CamI2V's pose error: the norms of the differences of the poses, summed over the frames."""
    return _of_motion(AGAINST_REQUEST, "cam_mc", _SUMS)


@_declare(
    "rigidity",
    "lower",
    3,
    unit="percent of the short side",
    worst=MAX_RIGIDITY_ERROR,
    margin=Margin(0.02, 0.15),
)
def rigidity_error(_: Protocol) -> Recipe:
    """What one rigid scene leaves unexplained of the static tracks in the video."""
    recipe = _of_motion(
        _RIGIDITY, "rigidity_error", "reprojection of tracks, whatever the annotator", frames=4
    )
    return replace(recipe, solves_with_bundle=True)


@_declare(
    "revisit", "lower", 2, unit="percent of the pixels' range", most=100, worst=100, margin=Margin(0.5, 0.1)
)
def revisit_error(_: Protocol) -> Recipe:
    """The mean absolute difference between frames that the requested path says show one view."""
    return _of_motion(_REVISITS, "revisit_error", "at a short side of 128 pixels", frames=3)
