"""SEA-RAFT (Wang et al. 2024) through ptlflow, with the uncertainty that ptlflow does not return."""

from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor, nn

from worldreel.errors import InputError
from worldreel.networks.runtime import Runtime
from worldreel.weights.file import LocalWeights, WeightFile
from worldreel.weights.load import load_strictly, read_state

SEA_RAFT_SPRING = WeightFile(
    "sea-raft-m-spring",
    "sea_raft/sea_raft_m-spring-de7c13e2.ckpt",
    "https://github.com/hmorimitsu/ptlflow/releases/download/weights1/sea_raft_m-spring-de7c13e2.ckpt",
    "BSD-3-Clause",
    "de7c13e2",  # The prefix in the file's name, which ptlflow checks too.
)

# ptlflow's own requirements refuse this Python and hold pandas, SciPy and timm back.
_INSTALL = (
    "pip install --no-deps --ignore-requires-python "
    "ptlflow==0.4.2 lightning jsonargparse loguru einops requests"
)


def require_ptlflow() -> None:
    if find_spec("ptlflow") is None:
        raise InputError(f"SEA-RAFT needs ptlflow; use --flow raft, or run: {_INSTALL}")


def sea_raft_network() -> nn.Module:
    from ptlflow.models.sea_raft.sea_raft import SEARAFT_M

    return SEARAFT_M(block_dims=[64, 128, 256])  # Its default is a tuple, to which it then assigns.


class SeaRaft:
    """Call it under `exact_inference`. Frames are (H, W, 3) uint8, at least 128 pixels a side."""

    def __init__(self, runtime: Runtime, weights: LocalWeights) -> None:
        self.runtime = runtime
        self.network = runtime.place(load_strictly(sea_raft_network(), read_state(weights), weights))
        self._outputs: dict[nn.Module, Tensor] = {}
        self._heads = [self.network.get_submodule(name) for name in ("flow_head", "upsample_weight")]
        for head in self._heads:
            head.register_forward_hook(lambda head, _, output: self._outputs.update({head: output}))

    def __call__(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(H, W, 2) flow, and the (H, W) scale of its error in pixels, which is 1 at best."""
        height, width = first.shape[:2]
        padding = (0, 0), (0, -height % 8), (0, -width % 8), (0, 0)
        pair = np.pad(np.stack([first, second]), padding, mode="edge")
        blue_first = self.runtime.pixels(pair).flip(1) / 255
        flow = self.network({"images": blue_first[None].to(self.runtime.dtype)})["flows"][0, 0]
        maps = (
            torch.cat([flow, self._log_scale().exp()]).permute(1, 2, 0)[:height, :width].float().cpu().numpy()
        )
        return np.ascontiguousarray(maps[..., :2]), np.ascontiguousarray(maps[..., 2])

    def _log_scale(self) -> Tensor:
        """The mean log-scale of the last iteration's two Laplace distributions. The narrow one's is 0."""
        update, neighbour_weights = (self._outputs.pop(head).contiguous() for head in self._heads)
        _, mixture = self.network.upsample_data(update[:, :2], update[:, 2:], 0.25 * neighbour_weights)  # type: ignore[operator]
        return mixture[:, :2].softmax(dim=1)[:, 0] * mixture[:, 2].clamp(0, 10)
