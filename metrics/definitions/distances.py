"""The Fréchet distances between a method's clips and the real ones."""

from worldreel.metrics import weights
from worldreel.metrics.features import (
    BACKBONES,
    DINOV2_TOKENS,
    DIS_MOTION,
    EXTRACTORS,
    embeddings,
    one_motion_pair,
)
from worldreel.metrics.protocols import FvdPreset, Protocol
from worldreel.metrics.recipe import Backbone, Feature, Recipe, declare
from worldreel.metrics.video_descriptor import video_descriptor

POSITION = 20

_I3D = Backbone("i3d", f"{BACKBONES}.i3d:I3d", (weights.I3D,))
_INCEPTION = Backbone("inception", f"{BACKBONES}.inception:Inception", (weights.INCEPTION,))
_I3D_MIN_FRAMES = 9
# Frames (None for all), how they become square, and ddof.
_FVD_PRESETS: dict[FvdPreset, tuple[int | None, str, int]] = {
    "default": (None, "stretch", 1),
    "cd-fvd": (None, "stretch", 0),
    "stylegan-v": (16, "stretch", 0),
    "videogpt": (None, "crop", 1),
}


def _of_frames(frames: Feature, network: str) -> Recipe:
    # The first frame is the input image, which every method is given.
    return Recipe(
        (frames,), lambda _, clip: clip["embedding"][1:], f"{network}, all frames but the first", ddof=1
    )


@declare("FVD", "lower", 1, kind="frechet")
def fvd(protocol: Protocol) -> Recipe | None:
    """How far the clips, as a set, are from the real ones in I3D's view."""
    if protocol.name != "paper":
        return None
    frames, square, ddof = _FVD_PRESETS[protocol.fvd]
    return Recipe(
        (Feature("i3d-logits", f"{EXTRACTORS}.i3d:I3dLogits", _I3D, {"frames": frames, "square": square}),),
        lambda _, clip: clip["logits"][None],
        f"I3D logits of {f'the first {frames}' if frames else 'all'} frames, "
        f"{'stretched' if square == 'stretch' else 'cropped'} to 224x224, ddof {ddof}",
        lambda _: frames or _I3D_MIN_FRAMES,
        ddof=ddof,
    )


@declare("FID", "lower", 2, kind="frechet")
def fid(protocol: Protocol) -> Recipe | None:
    """How far the frames, as a set, are from the real ones in Inception's view."""
    if protocol.name != "paper":
        return None
    return _of_frames(embeddings(_INCEPTION, "native"), "torchmetrics' Inception with antialiasing")


@declare("video FD", "lower", 1, kind="frechet")
def video_fd(protocol: Protocol) -> Recipe | None:
    """How far the clips, as a set, are from the real ones in appearance and motion."""
    if protocol.name != "lite":
        return None
    return Recipe(
        (DINOV2_TOKENS, DIS_MOTION),
        lambda _, tokens, motion: video_descriptor(tokens["embedding"], motion["flow_grids"])[None],
        "Fréchet distance of DINOv2-S and flow statistics, not comparable with FVD",
        one_motion_pair,
        ddof=1,
        version=2,
    )


@declare("frame FD", "lower", 1, kind="frechet")
def frame_fd(protocol: Protocol) -> Recipe | None:
    """How far the frames, as a set, are from the real ones in DINOv2's view."""
    if protocol.name != "lite":
        return None
    return _of_frames(DINOV2_TOKENS, "Fréchet distance on DINOv2-S, not comparable with FID")
