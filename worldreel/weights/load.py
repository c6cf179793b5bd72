"""Reading checkpoints: tensors only, and every key and shape as expected."""

import hashlib
import io
import json
import re
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from worldreel.errors import InputError
from worldreel.weights.file import LocalWeights

State = dict[str, Tensor]

_OLD_FORMAT_MARK = torch.serialization.MAGIC_NUMBER.to_bytes(10, "little")
_OLD_FORMAT_MARK_WITHIN = 32  # Bytes.


def refusal(weights: LocalWeights, problem: str) -> InputError:
    return InputError(f"{weights.path}: {problem}. Delete it and fetch it from {weights.file.source}")


def read_checkpoint(weights: LocalWeights) -> dict[str, Any]:
    """Return the file's top-level mapping. Only a file whose whole SHA-256 we pin is ever unpickled."""
    try:
        if weights.path.suffix == ".json":
            return dict(json.loads(weights.path.read_bytes()))
        if weights.path.suffix == ".safetensors":
            return safetensors.torch.load_file(weights.path)
        with weights.path.open("rb") as file:
            if _OLD_FORMAT_MARK in file.read(_OLD_FORMAT_MARK_WITHIN):
                return _read_old_format(weights)
        # AMT's checkpoint names the ordinary OrderedDict by its alias in `typing`.
        with torch.serialization.safe_globals([(OrderedDict, "typing.OrderedDict")]):
            return dict(torch.load(weights.path, map_location="cpu", weights_only=True))
    except InputError:
        raise
    # A broken pickle or zip fails with almost any type of error.
    except Exception as error:
        problem = "not a checkpoint of plain tensors; it may be cut short, or a web page"
        raise refusal(weights, problem) from error


def _read_old_format(weights: LocalWeights) -> dict[str, Any]:
    """Read the format of torch before 1.6, which today's torch can only unpickle in full."""
    content = weights.path.read_bytes()  # Read once, so that the bytes that are checked are those loaded.
    if (found := hashlib.sha256(content).hexdigest()) != weights.file.sha256:
        raise InputError(
            f"{weights.path}: is in torch's old file format, which can run code when it is read, and its "
            f"SHA-256 is {found}, not the pinned {weights.file.sha256 or '(there is none)'}. If you trust "
            "it, convert it with torch.save(torch.load(FILE, map_location='cpu', weights_only=False), FILE)"
        )
    return dict(torch.load(io.BytesIO(content), map_location="cpu", weights_only=False))


def read_state(weights: LocalWeights, renames: Mapping[str, str] | None = None) -> State:
    """The tensors, from under `state_dict` if there is one, with keys rewritten by each pattern in turn."""
    checkpoint = read_checkpoint(weights)
    state = checkpoint.get("state_dict", checkpoint)
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise refusal(weights, f"does not hold the tensors of {weights.file.name}")
    for pattern, replacement in (renames or {}).items():
        state = {re.sub(pattern, replacement, key): value for key, value in state.items()}
    return state


def check_state(expected: Mapping[str, tuple[int, ...]], state: State, weights: LocalWeights) -> None:
    problems = [f"no {key}" for key in expected if key not in state]
    for key, tensor in state.items():
        if key not in expected:
            problems.append(f"unexpected {key}")
        elif tensor.shape != expected[key]:
            problems.append(f"{key} is {tuple(tensor.shape)}, not {tuple(expected[key])}")
    if problems:
        more = f" and {len(problems) - 3} more" if len(problems) > 3 else ""
        raise refusal(weights, f"not the weights of {weights.file.name}: {', '.join(problems[:3])}{more}")


def load_strictly[Network: nn.Module](network: Network, state: State, weights: LocalWeights) -> Network:
    """Give `network`, which may be on the meta device, exactly the tensors of `state`."""
    expected = nn.Module.state_dict(network)
    # Batch norm's step counters play no part in inference, and older files lack them.
    counters = {key: torch.tensor(0) for key in expected if key.endswith("num_batches_tracked")}
    state = {key: tensor.float() for key, tensor in state.items()} | counters
    check_state({key: tensor.shape for key, tensor in expected.items()}, state, weights)
    network.load_state_dict(state, assign=True)
    return network.eval()
