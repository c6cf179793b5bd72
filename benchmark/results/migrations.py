"""Bringing a run record of an earlier format to the current one."""

from typing import Any

from worldreel.metrics.vbench import motion_stride

# Format 1 named features and backbones by their classes.
_FEATURE_IDS = {
    "motion:CheapMotion": "dis-motion",
    "embeddings:PooledTokens": "pooled-tokens",
    "embeddings:Embeddings": "embeddings",
    "dynamic:LazyStrengths": "flow-strengths",
    "smoothness:InterpolationErrors": "interpolation",
    "i3d:I3dLogits": "i3d-logits",
    "lpips:FrameDistances": "frame-distances",
    "geometry:AgainstAnnotation": "against-annotation",
    "geometry:OnItsOwn": "path",
    "geometry:AgainstLabels": "against-labels",
    "agreement:AgainstVideo": "agreement",
}
_BACKBONE_IDS = {
    "dino:Dino": "dino-vitb16",
    "dinov2:Dinov2": "dinov2-small",
    "dreamsim:DreamSim": "dreamsim",
    "raft:Raft": "raft-things",
    "amt:Amt": "amt-s",
    "dis:DisInterpolator": "dis",
    "i3d:I3d": "i3d",
    "inception:Inception": "inception",
    "lpips:Lpips": "lpips-alexnet",
}
# Version 2 of these differs from version 1 only at frame rates such as 59.94, whose stride changed.
_STRIDED = ("dynamic_degree", "camera_motion", "video_fd")


def from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    splits = record["splits"].values()
    formats = {text for split in splits for text in split["formats"]}
    rates = {float(text.partition("@")[2]) for text in formats}
    has_same_strides = all(motion_stride(fps) == max(1, round(fps / 8)) for fps in rates)
    metrics = {}
    for name, metric in record["protocol"]["metrics"].items():
        choices = dict(_with_ids(key, value) for key, value in metric["choices"].items())
        if name in _STRIDED and has_same_strides and choices.get("version") == 1:
            choices["version"] = 2
        metrics[name] = metric | {
            "choices": choices,
            "is_annotated": "against-annotation" in choices.values(),
        }
    reading: dict[str, object] = {}
    if any("generated" in split["fitted"] for split in splits):
        reading["fit"] = min(formats)
    elif len(rates) == 1:
        reading["fps"] = min(rates)
    return record | {
        "format_version": 2,
        "protocol": record["protocol"] | {"metrics": metrics},
        "readings": {method: reading for split in splits for method in split["methods"]},
    }


def _with_ids(key: str, value: Any) -> tuple[str, Any]:
    if key.endswith(" extractor"):
        return key.replace(" extractor", " id"), _FEATURE_IDS.get(value, value)
    return key, _BACKBONE_IDS.get(value, value) if key.endswith(" backbone") else value
