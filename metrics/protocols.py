"""The protocols. Each fixes every choice that changes a number."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from worldreel.flow.raft_weights import RAFT_THINGS
from worldreel.media.format import Format
from worldreel.metrics import vbench, weights
from worldreel.metrics.catalog import METRICS
from worldreel.metrics.geometry.recipes import GEOMETRY_RECIPES
from worldreel.metrics.recipe import Backbone, Feature, Recipe
from worldreel.metrics.video_descriptor import video_descriptor
from worldreel.plumbing.files import Arrays

ProtocolName = Literal["paper", "lite"]
Precision = Literal["fp32", "bf16"]
FvdPreset = Literal["default", "cd-fvd", "stylegan-v", "videogpt"]

# Frames (None for all), how they become square, and ddof.
_FVD_PRESETS: dict[FvdPreset, tuple[int | None, str, int]] = {
    "default": (None, "stretch", 1),
    "cd-fvd": (None, "stretch", 0),
    "stylegan-v": (16, "stretch", 0),
    "videogpt": (None, "crop", 1),
}
_I3D_MIN_FRAMES = 9
_MOTION = Feature("motion:CheapMotion", needs_rate=True)


@dataclass(frozen=True)
class Protocol:
    name: ProtocolName = "paper"
    precision: Precision = "fp32"
    antialias: bool = True  # For the I2V scores: VBench's has been on since torchvision 0.17.
    fvd: FvdPreset = "default"

    @property
    def default_annotator(self) -> str:
        return "vipe" if self.name == "paper" else "bundle"

    @property
    def recipes(self) -> dict[str, Recipe]:
        own = _paper(self.antialias, self.fvd) if self.name == "paper" else _lite()
        shared = [_motion("camera_motion"), _motion("object_motion"), *GEOMETRY_RECIPES]
        by_name = {recipe.name: recipe for recipe in (*own, *shared)}
        return {name: by_name[name] for name in METRICS if name in by_name}


def _paper(antialias: bool, fvd: FvdPreset) -> list[Recipe]:
    dino = Backbone("dino:Dino", (weights.DINO,))
    dreamsim = Backbone("dreamsim:DreamSim", (weights.DINO, *weights.DREAMSIM))

    def embedding(backbone: Backbone, view: str, **settings: bool) -> Feature:
        return Feature("embeddings:Embeddings", backbone, {"view": view, **settings})

    def i2v(name: str, backbone: Backbone, view: str, network: str) -> Recipe:
        frames = embedding(backbone, view, antialias=antialias)
        image = replace(embedding(backbone, view, pillow=True), of="image")
        basis = f"VBench 0.1.5 on {network}, antialiasing {'on' if antialias else 'off'}"
        return _image_consistency(name, frames, image, "embedding", basis)

    frames, square, ddof = _FVD_PRESETS[fvd]
    i3d = Feature("i3d:I3dLogits", Backbone("i3d:I3d", (weights.I3D,)), {"frames": frames, "square": square})
    raft = Feature("dynamic:LazyStrengths", Backbone("raft:Raft", (RAFT_THINGS,)), needs_rate=True)
    lpips = Feature("lpips:FrameDistances", Backbone("lpips:Lpips", (weights.ALEXNET,)), also=("reference",))
    amt = Backbone("amt:Amt", (weights.AMT,))
    return [
        _correlating(_dynamic_degree(raft, "VBench 0.1.5 on RAFT")),
        _correlating(_motion_smoothness(amt, "VBench 0.1.5 on AMT-S")),
        i2v("i2v_subject", dino, "centre", "DINO ViT-B/16"),
        i2v("i2v_background", dreamsim, "stretch", "DreamSim"),
        _subject_consistency(embedding(dino, "whole"), "VBench 0.1.5 on DINO ViT-B/16"),
        Recipe(
            "fvd",
            (i3d,),
            lambda _, clip: clip["logits"][None],
            f"I3D logits of {f'the first {frames}' if frames else 'all'} frames, "
            f"{'stretched' if square == 'stretch' else 'cropped'} to 224x224, ddof {ddof}",
            min_frames=lambda _: frames or _I3D_MIN_FRAMES,
            ddof=ddof,
        ),
        _frame_distance(
            "fid",
            embedding(Backbone("inception:Inception", (weights.INCEPTION,)), "native"),
            "torchmetrics' Inception with antialiasing",
        ),
        Recipe(
            "lpips",
            (lpips,),
            lambda _, clip: clip["distances"].mean(),
            "AlexNet, frame by frame against the real clip",
            min_frames=lambda _: 1,
            min_side=32,
        ),
    ]


def _lite() -> list[Recipe]:
    dinov2 = Feature("embeddings:PooledTokens", Backbone("dinov2:Dinov2", (weights.DINOV2_SMALL,)))
    image = replace(dinov2, of="image")
    on_tokens, on_flow = "VBench's formula on DINOv2-S", "VBench's formula on DIS flow"
    return [
        _dynamic_degree(_MOTION, on_flow),
        _motion_smoothness(Backbone("dis:DisInterpolator"), on_flow),
        _image_consistency("i2v_subject", dinov2, image, "embedding", on_tokens),
        _image_consistency("i2v_background", dinov2, image, "patch_mean", on_tokens),
        _subject_consistency(dinov2, on_tokens),
        Recipe(
            "video_fd",
            (dinov2, _MOTION),
            lambda _, tokens, motion: video_descriptor(tokens["embedding"], motion["flow_grids"])[None],
            "Fréchet distance of DINOv2-S and flow statistics, not comparable with FVD",
            min_frames=_one_motion_pair,
        ),
        _frame_distance("frame_fd", dinov2, "Fréchet distance on DINOv2-S, not comparable with FID"),
    ]


def _correlating(recipe: Recipe) -> Recipe:
    """RAFT and AMT divide by zero on small frames, and their memory grows with the square of the area."""
    return replace(recipe, min_side=128, max_pixels=1088 * 1920)


def _one_motion_pair(format: Format) -> int:
    return vbench.motion_stride(format.fps) + 1


def _dynamic_degree(flow: Feature, basis: str) -> Recipe:
    def formula(format: Format, clip: Arrays) -> float:
        pairs = (format.frames - 1) // vbench.motion_stride(format.fps)
        return float(vbench.dynamic_verdict(clip["strengths"], pairs) is True)

    return Recipe("dynamic_degree", (flow,), formula, basis, _one_motion_pair)


def _motion_smoothness(interpolator: Backbone, basis: str) -> Recipe:
    errors = Feature("smoothness:InterpolationErrors", interpolator)
    return Recipe(
        "motion_smoothness",
        (errors,),
        lambda _, clip: vbench.motion_smoothness(clip["errors"]),
        basis,
        lambda _: 3,
    )


def _subject_consistency(frames: Feature, basis: str) -> Recipe:
    return Recipe(
        "subject_consistency", (frames,), lambda _, clip: vbench.subject_consistency(clip["embedding"]), basis
    )


def _image_consistency(name: str, frames: Feature, image: Feature, array: str, basis: str) -> Recipe:
    return Recipe(
        name,
        (frames, image),
        lambda _, clip, still: vbench.image_consistency(clip[array], still[array]),
        basis,
    )


def _frame_distance(name: str, frames: Feature, network: str) -> Recipe:
    # The first frame is the input image, which every method is given.
    return Recipe(
        name, (frames,), lambda _, clip: clip["embedding"][1:], f"{network}, all frames but the first"
    )


def _motion(name: str) -> Recipe:
    def per_second(format: Format, clip: Arrays) -> float:
        return float(100 * np.mean(clip[name]) * format.fps / vbench.motion_stride(format.fps))

    return Recipe(
        name, (_MOTION,), per_second, "DIS flow, in percent of the short side a second", _one_motion_pair
    )
