"""Run by `tox -e sea-raft`, which installs ptlflow as the manual says."""

import numpy as np
import torch

from worldreel.data.procedural.render import procedural_sample
from worldreel.flow.estimators import estimator_named
from worldreel.flow.sea_raft import SEA_RAFT_SPRING, sea_raft_network
from worldreel.media.format import Format


def test_sea_raft_gives_ptlflow_s_flow_and_the_uncertainty_that_it_trains(tmp_path):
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
