"""The correlation pyramid that RAFT and AMT look flow up in."""

import warnings
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from worldreel.networks.layers import Dense

_LEVELS = 4
_PICKED_COST = 5  # Of one product that is picked out, against one of the whole volume.
warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", module=__name__)


class CorrelationPyramid:
    """Correlates the cells of `source` with those of `target`. Both are (1, C, H, W) features.

    The volume of all pairs grows with the square of the area. Where `look_ups` read little of it, a CPU
    computes only what they read.
    """

    def __init__(self, source: Tensor, target: Tensor, radius: int, look_ups: int) -> None:
        self.radius = radius
        _, channels, height, width = source.shape
        features = source[0].flatten(1).T / channels**0.5
        picking_cost = _PICKED_COST * look_ups * (2 * radius + 2) ** 2
        self.dtype = source.dtype
        self.levels: list[tuple[Callable[[Tensor], Tensor], int, int]] = []
        for level in range(_LEVELS):
            # Pooling the features gives the pooled volume, for a fraction of the work.
            target = F.avg_pool2d(target, 2) if level else target
            others = target[0].flatten(1).T
            read = (
                partial(_picked_products, features.float().contiguous(), others.float().contiguous())
                if source.is_cpu and len(others) > picking_cost
                else partial(Dense(others, None)(features).gather, 1)
            )
            self.levels.append((read, target.shape[2], target.shape[3]))
        self.cells = cell_grid(height, width, source.device)
        self.taps = torch.arange(-radius, radius + 2, device=source.device)

    def look_up(self, flow: Tensor) -> Tensor:
        """Bilinear windows about where (1, 2, H, W) `flow` points, zero outside, x offsets slowest."""
        x, y = (self.cells + flow[0].float()).flatten(1)[..., None]
        windows = []
        for level, (read, height, width) in enumerate(self.levels):
            # All points of a window share one fraction, so it blends from a patch of whole cells.
            columns, left, right = self._axis(x / 2**level, width)
            rows, above, below = self._axis(y / 2**level, height)
            cells = columns[:, :, None] + (rows * width)[:, None, :]
            patch = read(cells.flatten(1)).view_as(cells).float()
            patch = torch.addcmul(patch[:, :-1] * left[:, :, None], patch[:, 1:], right[:, :, None])
            patch = torch.addcmul(patch[..., :-1] * above[:, None], patch[..., 1:], below[:, None])
            windows.append(patch.flatten(1).to(self.dtype))
        return torch.cat(windows, dim=1).view(1, *flow.shape[2:], -1).permute(0, 3, 1, 2)

    def _axis(self, position: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
        """The cells that a window touches, and each tap's weight on its lower and upper cell."""
        whole = position.floor()
        cells = whole.long() + self.taps
        inside = (cells >= 0) & (cells < size)
        fraction = position - whole
        return cells.clamp(0, size - 1), inside[:, :-1] * (1 - fraction), inside[:, 1:] * fraction


def _picked_products(rows: Tensor, others: Tensor, picked: Tensor) -> Tensor:
    """`(rows @ others.T).gather(1, picked)`. The CPU kernel takes the indices in any order."""
    starts = torch.arange(len(rows) + 1) * picked.shape[1]
    size = len(rows), len(others)
    pattern = torch.sparse_csr_tensor(
        starts, picked.flatten(), rows.new_zeros(picked.numel()), size, check_invariants=False
    )
    return torch.sparse.sampled_addmm(pattern, rows, others.T, beta=0).values()


def cell_grid(height: int, width: int, device: torch.device) -> Tensor:
    """(2, H, W) coordinates as (x, y)."""
    x, y = (torch.arange(side, device=device, dtype=torch.float32) for side in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))


def pad_to_multiple(frames: Tensor, multiple: int) -> tuple[Tensor, tuple[slice, slice]]:
    """Repeat the edges evenly, the odd pixel going bottom and right. Also the slices that undo it."""
    height, width = frames.shape[-2:]
    rows, columns = -height % multiple, -width % multiple
    top, left = rows // 2, columns // 2
    if rows or columns:
        frames = F.pad(frames, (left, columns - left, top, rows - top), mode="replicate")
    return frames, (slice(top, top + height), slice(left, left + width))
