"""The one training loop, which every stage runs on Accelerate."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch.utils.data import default_collate

from worldreel.data.mix import Mix
from worldreel.errors import RunError
from worldreel.networks.runtime import short_sequence_attention
from worldreel.plumbing.files import seed_from
from worldreel.plumbing.progress import progress_bar
from worldreel.training.checkpoints import restore_checkpoint, save_checkpoint
from worldreel.training.config import Execution, Stage
from worldreel.training.jobs import checkpoints_in
from worldreel.training.objectives import Objective

_BETAS, _GRADIENT_NORM = (0.9, 0.95), 1.0  # As in CogVideoX's own fine-tuning.


def learning_rate(stage: Stage, step: int) -> float:
    decay = (1 + math.cos(math.pi * step / stage.steps)) / 2 if stage.schedule == "cosine" else 1
    return stage.learning_rate * decay * min(1, (step + 1) / max(stage.warmup, 1))


def optimise(
    name: str,
    objective: Objective,
    stage: Stage,
    mix: Mix,
    folder: Path,
    execution: Execution,
    accelerator: Accelerator,
    after_checkpoint: Callable[[int], None],
) -> None:
    """From the last checkpoint in `folder`, if there is one, to the stage's last step."""
    for model in objective.train().children():
        if execution.gradient_checkpointing:
            model.enable_gradient_checkpointing()  # type: ignore[operator]
    trained = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    adam = torch.optim.AdamW(
        trained, stage.learning_rate, _BETAS, weight_decay=stage.weight_decay, fused=True
    )
    wrapped, optimizer = accelerator.prepare(objective, adam)
    start = max(saved := checkpoints_in(folder), default=0)
    if start:
        restore_checkpoint(saved[start], wrapped, optimizer.optimizer)

    share = stage.batch // accelerator.num_processes
    size = execution.micro_batch or share
    with (
        progress_bar(name, stage.steps, start)
        if accelerator.is_main_process
        else nullcontext(None) as advance
    ):
        for step in range(start, stage.steps):
            first = step * stage.batch + accelerator.process_index * share
            totals: Counter[str] = Counter()
            for offset in range(0, share, size):
                examples = [
                    objective.example(
                        mix[position], torch.Generator().manual_seed(seed_from(mix.seed, position)), step
                    )
                    for position in range(first + offset, first + min(offset + size, share))
                ]
                syncing = nullcontext() if offset + size >= share else accelerator.no_sync(wrapped)
                with (
                    syncing,
                    short_sequence_attention(accelerator.device, accelerator.mixed_precision == "bf16"),
                ):
                    losses = wrapped(send_to_device(default_collate(examples), accelerator.device))
                    accelerator.backward(sum(losses.values()) * len(examples) / share)
                totals.update({key: loss.item() * len(examples) / share for key, loss in losses.items()})
            if not torch.isfinite(accelerator.clip_grad_norm_(wrapped.parameters(), _GRADIENT_NORM)):
                raise RunError(
                    f"{name}: the gradient is not finite at step {step}; try a lower learning rate"
                )
            optimizer.param_groups[0]["lr"] = learning_rate(stage, step)
            optimizer.step()
            optimizer.zero_grad()
            means = accelerator.reduce(torch.tensor(list(totals.values()), device=accelerator.device), "mean")
            accelerator.log(
                {f"{name}/{key}": mean for key, mean in zip(totals, means.tolist(), strict=True)}, step
            )
            if (step + 1) % execution.checkpoint_every == 0 or step + 1 == stage.steps:
                save_checkpoint(
                    folder, step + 1, wrapped, optimizer.optimizer, accelerator, execution.keep_checkpoints
                )
                after_checkpoint(step + 1)
            if advance:
                advance()
    accelerator.free_memory()
