"""The sizes and lengths that each family of pipelines takes. Some round the others off in silence."""

import json
import math
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from worldreel.errors import InputError
from worldreel.media.format import PAPER_FORMAT, Format, same_rate
from worldreel.plumbing.settings import choices_hint


@dataclass(frozen=True)
class Family:
    usual: Format
    frame_step: int  # It makes N * frame_step + 1 frames.
    multiple: int  # Of height and width.
    rate_option: str | None = None  # Where the frame rate can be asked for.
    float32: tuple[str, ...] = ()  # Parts that its makers do not run in 16 bits.


_WAN = Family(Format(81, 480, 832, 16), 4, 16, float32=("vae", "image_encoder"))
_LTX = Family(Format(161, 512, 704, 25), 8, 32, "frame_rate")
_COGVIDEOX = Family(PAPER_FORMAT, 8, 16)
_UNKNOWN = Family(PAPER_FORMAT, 1, 1)
_FAMILIES = {
    "CogVideoXImageToVideoPipeline": _COGVIDEOX,
    "WanImageToVideoPipeline": _WAN,
    "SkyReelsV2ImageToVideoPipeline": replace(_WAN, usual=Format(97, 544, 960, 24)),
    "HunyuanVideoImageToVideoPipeline": Family(Format(129, 720, 1280, 15), 4, 16),
    "HunyuanVideo15ImageToVideoPipeline": Family(Format(121, 480, 720, 24), 4, 1),
    "Kandinsky5I2VPipeline": Family(Format(121, 512, 768, 24), 4, 16),
    "LTXImageToVideoPipeline": _LTX,
    "LTX2ImageToVideoPipeline": replace(_LTX, usual=Format(121, 512, 768, 24)),
    "StableVideoDiffusionPipeline": Family(Format(25, 576, 1024, 7), 1, 8, "fps"),
}


def read_config(folder: Path, part: str = "") -> dict[str, Any]:
    path = folder / part / ("config.json" if part else "model_index.json")
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not a readable configuration ({error})") from error


def family_of(folder: Path) -> Family:
    name = read_config(folder).get("_class_name", "")
    family = _FAMILIES.get(name, _UNKNOWN)
    if name == "WanImageToVideoPipeline" and read_config(folder, "vae").get("scale_factor_spatial") == 16:
        return replace(family, usual=Format(121, 704, 1280, 24), multiple=32)  # Wan 2.2's 5B model.
    if family is _COGVIDEOX:
        frames, height, width = _trained_shape(folder)
        is_1_5 = read_config(folder, "transformer").get("patch_size_t")
        return replace(family, usual=Format(frames, height, width, 16 if is_1_5 else 8))
    return family


def _trained_shape(folder: Path) -> tuple[int, int, int]:
    transformer = read_config(folder, "transformer")
    stride = 2 ** (len(read_config(folder, "vae")["block_out_channels"]) - 1)
    if stride * transformer["sample_height"] > 2000:  # CogVideoX 1.5 records the extent of its rotary table.
        return 81, 768, 1360
    return (
        transformer["sample_frames"],
        stride * transformer["sample_height"],
        stride * transformer["sample_width"],
    )


def check_options(pipeline: str, options: Iterable[str], accepted: Set[str]) -> None:
    if unknown := sorted(set(options) - set(accepted)):
        hint = choices_hint(unknown[0], sorted(accepted - {"self"}))
        raise InputError(f"{pipeline} takes no option `{unknown[0]}`; {hint}")


def check_cogvideox(folder: Path, format: Format) -> None:
    """With another length, diffusers would swap the learnt positions for sines and say nothing."""
    if (shape := _trained_shape(folder)) != (format.frames, *format.size):
        raise InputError(f"it was trained on clips of {'x'.join(map(str, shape))}, and cannot make {format}")


def check_format(folder: Path, format: Format, rate_is_chosen: bool) -> None:
    family = family_of(folder)
    is_cogvideox = read_config(folder).get("_class_name") == "CogVideoXImageToVideoPipeline"
    if is_cogvideox and read_config(folder, "transformer").get("use_learned_positional_embeddings"):
        check_cogvideox(folder, format)
    has_own_rate = not (rate_is_chosen or family.rate_option or family is _UNKNOWN)
    fps = family.usual.fps if has_own_rate else format.fps
    broken = {
        f"{family.frame_step}N+1 frames": (format.frames - 1) % family.frame_step,
        f"sides that are multiples of {family.multiple}": any(side % family.multiple for side in format.size),
        f"{fps:g} frames a second": not same_rate(fps, format.fps),
    }
    if rules := [rule for rule, is_broken in broken.items() if is_broken]:
        steps = math.ceil((format.frames - 1) * fps / format.fps / family.frame_step)
        height, width = (family.multiple * math.ceil(side / family.multiple) for side in format.size)
        nearest = Format(steps * family.frame_step + 1, height, width, fps)
        raise InputError(f'it makes {" and ".join(rules)}, so not {format}; give it format = "{nearest}"')
