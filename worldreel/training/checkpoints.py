"""A checkpoint is a folder: each model in diffusers' layout, and beside them what resuming needs."""

import shutil
from pathlib import Path

import torch
from accelerate import Accelerator
from diffusers import ModelMixin
from diffusers.utils import SAFETENSORS_WEIGHTS_NAME
from peft import LoraConfig
from safetensors.torch import load_file, save_file
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict, set_state_dict

from worldreel.plumbing.files import atomic_folder
from worldreel.training.jobs import checkpoint_name, checkpoints_in
from worldreel.training.latents import Tensors

_RESUME = "resume.safetensors"
_OPTIMIZER = "optimizer/"
_BASE_LAYER = ".base_layer."


def add_lora(transformer: ModelMixin, rank: int) -> None:
    """Alpha equals the rank. The outer projections stay trainable, since widening adds to them."""
    transformer.add_adapter(
        LoraConfig(r=rank, lora_alpha=rank, target_modules=["to_q", "to_k", "to_v", "to_out.0"])
    )
    for layer in (transformer.patch_embed.proj, transformer.proj_out):
        layer.requires_grad_(True)


def _merged(state: Tensors) -> Tensors:
    """The state of the plain model, with any LoRA added in."""
    plain = {key.replace(_BASE_LAYER, "."): tensor for key, tensor in state.items() if ".lora_" not in key}
    for key, down in state.items():
        if ".lora_A." in key:
            weight = f"{key.partition('.lora_A.')[0]}.weight"
            plain[weight] = plain[weight] + state[key.replace(".lora_A.", ".lora_B.")] @ down
    return plain


def save_checkpoint(
    folder: Path,
    step: int,
    objective: nn.Module,
    optimizer: torch.optim.Optimizer,
    accelerator: Accelerator,
    keep: int,
) -> None:
    """All processes call this, since shards must be gathered. One writes."""
    state, moments = get_state_dict(
        objective, optimizer, options=StateDictOptions(full_state_dict=True, cpu_offload=True)
    )
    if accelerator.is_main_process:
        tensors = {
            key: tensor.contiguous() for key, tensor in state.items() if isinstance(tensor, torch.Tensor)
        }
        resume = {key: tensor for key, tensor in tensors.items() if ".lora_" in key}
        for name, parts in moments["state"].items():  # type: ignore[union-attr]
            resume |= {f"{_OPTIMIZER}{name}/{part}": value.contiguous() for part, value in parts.items()}  # type: ignore[union-attr]
        with atomic_folder(folder / checkpoint_name(step)) as partial:
            save_file(resume, partial / _RESUME)
            for name, model in accelerator.unwrap_model(objective).named_children():
                weights = {
                    key.removeprefix(f"{name}."): value
                    for key, value in tensors.items()
                    if key.startswith(f"{name}.")
                }
                model.save_config(partial / name)
                save_file(_merged(weights), partial / name / SAFETENSORS_WEIGHTS_NAME, {"format": "pt"})
        for old in list(checkpoints_in(folder).values())[:-keep]:
            shutil.rmtree(old)
    accelerator.wait_for_everyone()


def restore_checkpoint(path: Path, objective: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    """Layers under a LoRA are frozen, and keep the weights that they were built with."""
    state = load_file(path / _RESUME)
    moments: dict[str, Tensors] = {}
    for key in [key for key in state if key.startswith(_OPTIMIZER)]:
        _, name, part = key.split("/")
        moments.setdefault(name, {})[part] = state.pop(key)
    for file in path.glob(f"*/{SAFETENSORS_WEIGHTS_NAME}"):
        state |= {f"{file.parent.name}.{key}": tensor for key, tensor in load_file(file).items()}
    groups = get_state_dict(objective, optimizer)[1]["param_groups"]
    set_state_dict(
        objective,
        optimizer,
        model_state_dict={name: state[name] for name in moments},
        optim_state_dict={"state": moments, "param_groups": groups},  # type: ignore[dict-item]
        options=StateDictOptions(full_state_dict=True, strict=False),
    )
    # Fused Adam pairs values by their place in memory, and files do not keep a channels-last layout.
    for parameter, held in optimizer.state.items():
        held |= {part: torch.empty_like(parameter).copy_(held[part]) for part in ("exp_avg", "exp_avg_sq")}
