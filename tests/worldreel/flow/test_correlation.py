import pytest
import torch

from worldreel.flow.correlation import CorrelationPyramid


@pytest.mark.parametrize("reach", [0.5, 4, 100])
def test_picked_products_are_those_of_the_whole_volume(reach):
    torch.manual_seed(0)
    source, target = torch.randn(2, 1, 7, 25, 33)
    flow = reach * torch.randn(1, 2, 25, 33)
    picked, whole = (CorrelationPyramid(source, target, 3, look_ups) for look_ups in (1, 1000))
    assert picked.levels[0][0].func.__name__ != whole.levels[0][0].func.__name__
    torch.testing.assert_close(picked.look_up(flow), whole.look_up(flow))
