import numpy as np
import pytest
import torch

from tests.support.footage import footage
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.flow.dis import dis_flow, to_grey
from worldreel.flow.estimators import estimator_named
from worldreel.flow.raft_weights import RAFT_THINGS
from worldreel.media.format import Format


@pytest.mark.parametrize("size", [(24, 36), (130, 171), (600, 640)])
def test_dis_at_any_size(size):
    sample = procedural_sample(4, Format(2, *size, 8))
    flow, uncertainty = estimator_named("dis")(*sample.video)
    error = np.linalg.norm(flow - sample.scene.optical_flow[0], axis=-1)
    assert np.median(error) < 0.3
    if size[0] > 100:
        assert error[uncertainty > 1].mean() > 3 * error[uncertainty <= 1].mean()


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="dis, raft, sea-raft"):
        estimator_named("farneback")


def test_raft_runs_behind_the_same_interface(tmp_path):
    from torchvision.models.optical_flow import raft_large

    torch.manual_seed(0)
    (tmp_path / RAFT_THINGS.path).parent.mkdir(parents=True)
    torch.save(raft_large().state_dict(), tmp_path / RAFT_THINGS.path)
    flow, uncertainty = estimator_named("raft", tmp_path, "cpu")(
        *procedural_sample(4, Format(2, 60, 70, 8)).video
    )
    assert (flow.shape, uncertainty.shape) == ((60, 70, 2), (60, 70))
    assert (uncertainty >= 0).all()


@pytest.mark.parametrize("fine", [False, True])
def test_dis_remembers_nothing_of_earlier_pairs(fine):
    greys = [to_grey(frame, (128, 185)) for frame in footage(size=(128, 185))]
    before = dis_flow(greys[0], greys[1], fine=fine)
    dis_flow(greys[8], greys[2], fine=fine)
    assert np.array_equal(dis_flow(greys[0], greys[1], fine=fine), before)
