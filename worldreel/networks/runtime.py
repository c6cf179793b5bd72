"""Where networks run, and at what precision."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from worldreel.errors import InputError
from worldreel.networks.layers import to_channels_last
from worldreel.plumbing.memory import keep_freed_memory

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype = torch.float32

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "fp32") -> Self:
        """`auto` takes CUDA or MPS where there is one."""
        if device == "auto":
            device = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        try:
            chosen = torch.empty(0, dtype=_DTYPES[precision], device=device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"cannot run {precision} on {device!r}: {str(error).splitlines()[0]}") from error
        if chosen.type == "cpu":
            if precision == "bf16" and not has_bf16(chosen):
                raise InputError("this CPU has no bfloat16, and would emulate it many times slower; use fp32")
            keep_freed_memory()
        return cls(chosen, _DTYPES[precision])

    def place[Network: nn.Module](self, network: Network) -> Network:
        """Ready a network for inference, with convolutions in the layout that runs fastest."""
        network.eval().requires_grad_(False)
        return to_channels_last(nn.Module.to(network, self.device, self.dtype))

    def pixels(self, frames: np.ndarray) -> Tensor:
        """(N, H, W, 3) uint8 frames as a float32 (N, 3, H, W) tensor in 0..255, channels last."""
        return torch.tensor(frames, device=self.device).permute(0, 3, 1, 2).float()


def has_bf16(device: torch.device) -> bool:
    if device.type == "cpu":
        return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def exact_inference() -> Iterator[None]:
    """Run without gradients, autocast or TF32, whatever the caller has set, and restore its settings."""
    backends: Any = torch.backends  # Its stubs lack some of these.
    libraries = backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv
    with ExitStack() as stack:
        for library in libraries:
            stack.callback(setattr, library, "fp32_precision", library.fp32_precision)
            library.fp32_precision = "ieee"
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(device, enabled=False))
        with torch.inference_mode():
            yield


@contextmanager
def unnoticed_loading() -> Iterator[None]:
    """Build networks on the CPU, and leave the caller's random state as it was."""
    state = random.getstate()  # Some libraries draw from it when they are imported.
    try:
        with (
            torch.random.fork_rng(devices=[]),
            torch.device("cpu"),
            exact_inference(),
            torch.inference_mode(False),
        ):
            yield
    finally:
        random.setstate(state)


@contextmanager
def short_sequence_attention(device: torch.device, bf16: bool) -> Iterator[None]:
    """On a CPU in bfloat16, plain matrix products beat the fused attention kernel several times over."""
    if not (bf16 and device.type == "cpu"):
        yield
        return
    before = torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()  # Despite its name, for CPUs too.
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    try:
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(before)
