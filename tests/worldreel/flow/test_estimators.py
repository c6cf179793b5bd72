import numpy as np
import pytest
import torch

from tests.support.footage import footage
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError
from worldreel.flow.dis import dis_flow, to_grey
from worldreel.flow.estimators import estimator_named
from worldreel.flow.raft_weights import RAFT_THINGS
from worldreel.flow.sea_raft import SEA_RAFT_SPRING, sea_raft_network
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


def test_sea_raft_gives_ptlflow_s_flow_and_the_uncertainty_that_it_trains(tmp_path):
    pytest.importorskip("ptlflow")
    torch.manual_seed(0)
    network = sea_raft_network().eval()
    with torch.no_grad():
        network.flow_head[-1].weight *= 0.01  # At full size, random updates amplify every rounding.
        network.flow_head[-1].bias[4] = 1  # Lifts the wide log-scale clear of its clamp.
    (tmp_path / SEA_RAFT_SPRING.path).parent.mkdir()
    torch.save({"state_dict": network.state_dict(), "hyper_parameters": {}}, tmp_path / SEA_RAFT_SPRING.path)
    estimator = estimator_named("sea-raft", tmp_path, "cpu")
    video = procedural_sample(4, Format(2, 128, 136, 8)).video
    flow, uncertainty = estimator(*video)

    network.training = True  # On the top module alone, which then returns its mixture too.
    with torch.no_grad():
        outputs = network({"images": torch.tensor(video[..., ::-1].copy()).permute(0, 3, 1, 2)[None] / 255})
    mixture = outputs["info_preds"][-1][0]
    log_scale = mixture[:2].softmax(0)[0] * mixture[2].clamp(0, 10)
    assert log_scale.std() > 0.001
    np.testing.assert_allclose(flow, outputs["flows"][0, 0].permute(1, 2, 0), rtol=1e-3, atol=0.01)
    np.testing.assert_allclose(uncertainty, log_scale.exp() / 2, rtol=1e-3)
    assert estimator(*video[:, :, :131]).flow.shape == (128, 131, 2)


@pytest.mark.parametrize("fine", [False, True])
def test_dis_remembers_nothing_of_earlier_pairs(fine):
    greys = [to_grey(frame, (128, 185)) for frame in footage(size=(128, 185))]
    before = dis_flow(greys[0], greys[1], fine=fine)
    dis_flow(greys[8], greys[2], fine=fine)
    assert np.array_equal(dis_flow(greys[0], greys[1], fine=fine), before)
