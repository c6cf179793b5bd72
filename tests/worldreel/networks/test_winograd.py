import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from worldreel.networks.layers import Pointwise
from worldreel.networks.winograd import Winograd


@pytest.mark.parametrize("taps", [(1, 1), (3, 3), (5, 5), (1, 5), (7, 1), (1, 1, 1), (3, 3, 3)])
@given(st.integers(1, 3), st.integers(1, 90), st.integers(1, 90), st.booleans(), st.booleans())
@torch.no_grad()
def test_it_is_the_convolution_at_any_size(taps, frames, height, width, bias, padded):
    torch.manual_seed(0)
    padding = [length // 2 * padded for length in taps]
    conv = (torch.nn.Conv2d if len(taps) == 2 else torch.nn.Conv3d)(5, 7, taps, padding=padding, bias=bias)
    sides = [
        side + (length - 1) * (not padded)
        for side, length in zip((width, height, frames), taps[::-1], strict=False)
    ]
    x = torch.randn(frames if len(taps) == 2 else 1, 5, *sides[::-1])
    ours = Winograd(conv) if max(taps) > 1 else Pointwise(conv)
    torch.testing.assert_close(ours(x), conv(x), atol=3e-4 if taps == (5, 5) else 1e-4, rtol=0)
