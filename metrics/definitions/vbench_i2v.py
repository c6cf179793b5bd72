"""The five VBench scores that the WorldReel paper reports."""

from dataclasses import replace
from typing import Any

from worldreel.flow.raft_weights import RAFT_THINGS
from worldreel.media.format import Format
from worldreel.metrics import vbench, weights
from worldreel.metrics.features import (
    BACKBONES,
    DINOV2_TOKENS,
    DIS_MOTION,
    EXTRACTORS,
    embeddings,
    one_motion_pair,
)
from worldreel.metrics.metric import Margin
from worldreel.metrics.protocols import Protocol
from worldreel.metrics.recipe import Backbone, Feature, Recipe, declare
from worldreel.plumbing.files import Arrays

POSITION = 10

_DINO = Backbone("dino-vitb16", f"{BACKBONES}.dino:Dino", (weights.DINO,))
_DREAMSIM = Backbone("dreamsim", f"{BACKBONES}.dreamsim:DreamSim", (weights.DINO, *weights.DREAMSIM))
_RAFT = Backbone("raft-things", "worldreel.flow.raft:Raft", (RAFT_THINGS,))
_AMT = Backbone("amt-s", f"{BACKBONES}.amt:Amt", (weights.AMT,))
_DIS = Backbone("dis", f"{BACKBONES}.dis:DisInterpolator")
_ON_TOKENS, _ON_FLOW = "VBench's formula on DINOv2-S", "VBench's formula on DIS flow"
_STEADINESS: dict[str, Any] = {"most": 1, "worst": 0, "on_still_video": "rises"}


def _correlating(recipe: Recipe) -> Recipe:
    """RAFT and AMT divide by zero on small frames, and their memory grows with the square of the area."""
    return replace(recipe, min_side=128, max_pixels=1088 * 1920)


@declare("d.d.", "higher", 2, kind="share", most=1, worst=0, margin=Margin(0.15), on_still_video="falls")
def dynamic_degree(protocol: Protocol) -> Recipe:
    """The share of clips that move clearly."""

    def formula(format: Format, clip: Arrays) -> float:
        pairs = (format.frames - 1) // vbench.motion_stride(format.fps)
        return float(vbench.dynamic_verdict(clip["strengths"], pairs) is True)

    lite = Recipe((DIS_MOTION,), formula, _ON_FLOW, one_motion_pair, version=2)
    if protocol.name == "lite":
        return lite
    strengths = Feature("flow-strengths", f"{EXTRACTORS}.dynamic:LazyStrengths", _RAFT, needs_rate=True)
    return _correlating(replace(lite, features=(strengths,), basis="VBench 0.1.5 on RAFT"))


@declare("m.s.", "higher", 3, margin=Margin(0.005), **_STEADINESS)
def motion_smoothness(protocol: Protocol) -> Recipe:
    """How well each odd frame can be interpolated from its two neighbours."""
    is_lite = protocol.name == "lite"
    errors = Feature(
        "interpolation", f"{EXTRACTORS}.smoothness:InterpolationErrors", _DIS if is_lite else _AMT
    )
    recipe = Recipe(
        (errors,), lambda _, clip: vbench.motion_smoothness(clip["errors"]), _ON_FLOW, lambda _: 3
    )
    return recipe if is_lite else _correlating(replace(recipe, basis="VBench 0.1.5 on AMT-S"))


def _like_the_image(protocol: Protocol, token: str, backbone: Backbone, view: str, network: str) -> Recipe:
    """`lite` reads DINOv2's `token`, and `paper` the `backbone`'s embedding of that `view`."""
    frames, image, array, basis = DINOV2_TOKENS, DINOV2_TOKENS, token, _ON_TOKENS
    if protocol.name == "paper":
        frames = embeddings(backbone, view, antialias=protocol.antialias)
        image, array = embeddings(backbone, view, pillow=True), "embedding"
        basis = f"VBench 0.1.5 on {network}, antialiasing {'on' if protocol.antialias else 'off'}"
    return Recipe(
        (frames, replace(image, of="image")),
        lambda _, clip, still: vbench.image_consistency(clip[array], still[array]),
        basis,
    )


@declare("i2v-s.", "higher", 3, margin=Margin(0.02), **_STEADINESS)
def i2v_subject(protocol: Protocol) -> Recipe:
    """How much the subject stays like that of the input image."""
    return _like_the_image(protocol, "embedding", _DINO, "centre", "DINO ViT-B/16")


@declare("i2v-b.", "higher", 3, margin=Margin(0.02), **_STEADINESS)
def i2v_background(protocol: Protocol) -> Recipe:
    """How much the background stays like that of the input image."""
    return _like_the_image(protocol, "patch_mean", _DREAMSIM, "stretch", "DreamSim")


@declare("s.c.", "higher", 3, margin=Margin(0.02), **_STEADINESS)
def subject_consistency(protocol: Protocol) -> Recipe:
    """How much the subject stays like itself from frame to frame."""
    lite = Recipe((DINOV2_TOKENS,), lambda _, clip: vbench.subject_consistency(clip["embedding"]), _ON_TOKENS)
    if protocol.name == "lite":
        return lite
    return replace(lite, features=(embeddings(_DINO, "whole"),), basis="VBench 0.1.5 on DINO ViT-B/16")
