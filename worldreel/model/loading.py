"""Loading a WorldReel or CogVideoX pipeline: safetensors only, and no weight left at its random start."""

from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers import AutoencoderKLCogVideoX, CogVideoXTransformer3DModel
from safetensors import SafetensorError

from worldreel.errors import InputError
from worldreel.model.dpt import TemporalDpt
from worldreel.model.pipeline import WorldReelPipeline

_MODELS = {"vae": AutoencoderKLCogVideoX, "transformer": CogVideoXTransformer3DModel, "dpt": TemporalDpt}


def load_model(folder: Path, name: str, dtype: torch.dtype = torch.float32) -> Any:
    """The `vae`, `transformer` or `dpt` of a pipeline or of a training checkpoint."""
    try:
        model, report = _MODELS[name].from_pretrained(
            folder / name, dtype=dtype, use_safetensors=True, local_files_only=True, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{folder / name}: cannot be loaded ({str(error).splitlines()[0]})") from error
    if wrong := report["missing_keys"] + report["unexpected_keys"]:
        raise InputError(
            f"{folder / name}: its weights do not fit its configuration, starting with {wrong[0]}"
        )
    return model


def load_pipeline(folder: Path, dtype: torch.dtype = torch.float32, **given: Any) -> WorldReelPipeline:
    """`given` models and settings take the place of the folder's own."""
    present = [name for name in _MODELS if name not in given and (folder / name).is_dir()]
    parts = {"dpt": None} | {name: load_model(folder, name, dtype) for name in present} | given
    return read_pipeline(WorldReelPipeline, folder, dtype, **parts)


def hide_library_progress() -> None:
    for library in (diffusers, transformers):
        library.utils.logging.disable_progress_bar()


def read_pipeline(kind: Any, folder: Path, dtype: object, **parts: Any) -> Any:
    """A pipeline of any class of diffusers, without pickles or progress bars."""
    hide_library_progress()
    try:
        pipeline = kind.from_pretrained(folder, dtype=dtype, use_safetensors=True, **parts)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{folder}: not a {kind.__name__} ({str(error).splitlines()[0]})") from error
    pipeline.set_progress_bar_config(disable=True)
    return pipeline
