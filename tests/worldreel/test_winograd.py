import torch
from hypothesis import given
from hypothesis import strategies as st

from worldreel.winograd import Winograd


@given(st.sampled_from([(3, 3), (1, 5), (5, 1)]), st.integers(1, 15), st.integers(1, 15), st.booleans())
@torch.no_grad()
def test_it_is_the_convolution_at_any_size(taps, height, width, bias):
    torch.manual_seed(0)
    conv = torch.nn.Conv2d(5, 7, taps, padding=(taps[0] // 2, taps[1] // 2), bias=bias)
    x = torch.randn(2, 5, height, width)
    torch.testing.assert_close(Winograd(conv)(x), conv(x), atol=1e-4, rtol=0)
