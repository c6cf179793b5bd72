"""The reference implementations, and seeded checkpoints in the published formats that both sides load."""

import json
import sys
from argparse import Namespace
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from unittest import mock

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch import nn

from worldreel.flow.raft_weights import RAFT_THINGS
from worldreel.metrics import weights

# dreamsim imports this for a self-check only, and it would bring a dozen packages.
sys.modules.setdefault("open_clip", ModuleType("open_clip"))
CLIP, OPEN_CLIP, LORA, LORA_CONFIG = weights.DREAMSIM
_AMT_SETTINGS = {"corr_radius": 3, "corr_lvls": 4, "num_flows": 3}


def _save(state, folder, file):
    (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, folder / file.path)


def _lively(network, seed):
    """Weights that keep activations at one scale, and norms with statistics of their own."""
    torch.manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            nn.init.kaiming_normal_(layer.weight)
        elif isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            for tensor in (layer.weight.data, layer.running_var):
                tensor.uniform_(0.8, 1.2)
            for tensor in (layer.bias.data, layer.running_mean):
                tensor.normal_(0, 0.1)
    return network.eval()


def _trained_vit():
    """Trained weights of DINO's shape, under DINO's names."""
    source = load_file(hf_hub_download("google/vit-base-patch16-224", "model.safetensors"))
    state = {
        "cls_token": source["vit.embeddings.cls_token"],
        "pos_embed": source["vit.embeddings.position_embeddings"],
    }
    names = {"norm1": "layernorm_before", "norm2": "layernorm_after", "attn.proj": "attention.output.dense"}
    names |= {"mlp.fc1": "intermediate.dense", "mlp.fc2": "output.dense"}
    for kind in ("weight", "bias"):
        state[f"patch_embed.proj.{kind}"] = source[f"vit.embeddings.patch_embeddings.projection.{kind}"]
        state[f"norm.{kind}"] = source[f"vit.layernorm.{kind}"]
        for block in range(12):
            layer = f"vit.encoder.layer.{block}"
            state |= {
                f"blocks.{block}.{own}.{kind}": source[f"{layer}.{name}.{kind}"]
                for own, name in names.items()
            }
            parts = [
                source[f"{layer}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")
            ]
            state[f"blocks.{block}.attn.qkv.{kind}"] = torch.cat(parts)
    return state


def _write_vits(folder):
    vit = _trained_vit()
    _save(vit, folder, weights.DINO)
    torch.manual_seed(0)
    for file in (CLIP, OPEN_CLIP):
        own = {"pos_drop.weight": 0.5 + 0.2 * torch.rand(768), "pos_drop.bias": 0.05 * torch.randn(768)}
        _save({"state_dict": vit | own | {"proj": 0.3 * torch.randn(768, 512)}}, folder, file)
    # DreamSim reads a projection head from this file, and never uses it.
    head = [f"mlp.{layer}.{kind}" for layer in (0, 2, 4) for kind in ("weight", "bias")] + [
        "last_layer.weight"
    ]
    torch.save(
        {"student": {f"module.head.{key}": torch.zeros(1) for key in head}},
        folder / "dreamsim/dino_vitb16_pretrain.pth",
    )
    shapes = {"A": (16, 768), "B": (2304, 16)}
    lora = {
        f"base_model.model.extractor_list.{branch}.model.blocks.{block}.attn.qkv.lora_{side}.weight": 0.05
        * torch.randn(shape)
        for branch in range(3)
        for block in range(12)
        for side, shape in shapes.items()
    }
    (folder / LORA.path).parent.mkdir()
    save_file(lora, folder / LORA.path)
    config = {
        "peft_type": "LORA",
        "r": 16,
        "lora_alpha": 8,
        "lora_dropout": 0.3,
        "bias": "none",
        "target_modules": ["qkv"],
    }
    (folder / LORA_CONFIG.path).write_text(json.dumps(config))


def _raft_arguments(folder):
    from easydict import EasyDict

    return EasyDict(
        model=str(folder / RAFT_THINGS.path), small=False, mixed_precision=False, alternate_corr=False
    )


def write_raft(folder, gain=1.0):
    """`gain` scales each update of the flow."""
    from vbench.third_party.RAFT.core.raft import RAFT

    torch.manual_seed(0)
    network = RAFT(_raft_arguments(folder))
    _lively(network.cnet, 1)
    network.update_block.flow_head.conv2.weight.data *= gain
    network.update_block.flow_head.conv2.bias.data.zero_()
    _save(nn.DataParallel(network).state_dict(), folder, RAFT_THINGS)


def _write_amt(folder):
    from vbench.third_party.amt.utils.build_utils import build_from_cfg

    torch.manual_seed(0)
    network = build_from_cfg({"name": "networks.AMT-S.Model", "params": _AMT_SETTINGS})
    for name, layer in network.named_modules():
        if isinstance(layer, nn.PReLU):
            layer.weight.data.uniform_(0.1, 0.4)
        elif name.startswith("update") and isinstance(layer, nn.Conv2d):
            layer.weight.data *= 1.5  # So that the correlation shows in the frames.
    _save({"state_dict": network.state_dict()}, folder, weights.AMT)


def write_checkpoints(folder):
    from cdfvd.third_party.i3d.pytorch_i3d import InceptionI3d
    from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3
    from torchvision.models import alexnet

    _write_vits(folder)
    write_raft(folder)
    _write_amt(folder)
    _save(_lively(InceptionI3d(400), 0).state_dict(), folder, weights.I3D)
    _save(_lively(alexnet(), 0).state_dict(), folder, weights.ALEXNET)
    with (
        mock.patch("torch_fidelity.feature_extractor_inceptionv3.load_state_dict_from_url"),
        mock.patch.object(FeatureExtractorInceptionV3, "load_state_dict"),
    ):
        inception = FeatureExtractorInceptionV3("inception-v3-compat", ["2048"])
    _save(_lively(inception, 0).state_dict(), folder, weights.INCEPTION)
    return folder


def dino(folder):
    """DINO's own model code, of which dreamsim carries a copy."""
    from dreamsim.feature_extraction.vision_transformer import vit_base

    network = vit_base(patch_size=16)
    network.load_state_dict(torch.load(folder / weights.DINO.path))
    return network.eval()


def dreamsim(folder):
    import dreamsim as package

    with mock.patch("torch.hub.load", lambda *_: dino(folder)), mock.patch("torch.hub.set_dir"):
        return package.dreamsim(device="cpu", cache_dir=str(folder / "dreamsim"))[0]


def dynamic_degree(folder):
    from vbench.dynamic_degree import DynamicDegree

    return DynamicDegree(_raft_arguments(folder), torch.device("cpu"))


def vbench_scorers(folder):
    """For each dimension, a function that loads its network and gives a scorer of (video, image)."""
    import vbench
    from vbench.motion_smoothness import MotionSmoothness
    from vbench.subject_consistency import subject_consistency
    from vbench2_beta_i2v.i2v_background import i2v_background
    from vbench2_beta_i2v.i2v_subject import i2v_subject

    cpu = torch.device("cpu")

    def i2v(dimension, network):
        return lambda video, image: dimension(network, [(str(image), str(video))], cpu)[0]

    def subject(network):
        return lambda video, _: subject_consistency(network, [str(video)], cpu, False)[0]

    def smoothness():
        config = Path(vbench.__file__).parent / "third_party/amt/cfgs/AMT-S.yaml"
        network = MotionSmoothness(config, folder / weights.AMT.path, cpu)
        return lambda video, _: network.motion_score(str(video))

    def dynamic():
        network = dynamic_degree(folder)
        return lambda video, _: float(network.infer(str(video)))

    return {
        "subject_consistency": lambda: subject(dino(folder)),
        "i2v_subject": lambda: i2v(i2v_subject, dino(folder)),
        "i2v_background": lambda: i2v(i2v_background, dreamsim(folder)),
        "motion_smoothness": smoothness,
        "dynamic_degree": dynamic,
    }


@contextmanager
def _sqrtm_with_disp():
    """cd-fvd passes an argument that SciPy has dropped."""
    from scipy import linalg

    sqrtm = linalg.sqrtm
    with mock.patch.object(linalg, "sqrtm", lambda matrix, disp: (sqrtm(matrix), None)):
        yield


def cd_fvd(folder, real, *methods):
    """Each set is an iterable of (T, H, W, 3) clips."""
    from cdfvd.fvd import cdfvd

    evaluator = cdfvd("i3d", ckpt_path=str(folder / weights.I3D.path), device="cpu")
    for video in real:
        evaluator.add_real_stats(video[None])
    values = []
    for videos in methods:
        evaluator.empty_fake_stats()
        for video in videos:
            evaluator.add_fake_stats(video[None])
        with _sqrtm_with_disp():
            values.append(evaluator.compute_fvd_from_stats())
    return values


def torchmetrics_fid(folder, real, *methods):
    from torchmetrics.image.fid import FrechetInceptionDistance

    fid = FrechetInceptionDistance(
        reset_real_features=False, feature_extractor_weights_path=str(folder / weights.INCEPTION.path)
    )

    def add(videos, real):
        for video in videos:
            for batch in torch.tensor(video[1:]).permute(0, 3, 1, 2).contiguous().split(16):
                fid.update(batch, real=real)

    add(real, True)
    values = []
    for videos in methods:
        fid.reset()
        add(videos, False)
        values.append(float(fid.compute()))
    return values


def lpips_distance(folder, video, real):
    import lpips
    from torchvision.models import alexnet

    trunk = alexnet()
    trunk.load_state_dict(torch.load(folder / weights.ALEXNET.path))
    with (
        mock.patch("lpips.pretrained_networks.tv", Namespace(alexnet=lambda pretrained: trunk)),
        mock.patch("torch.load", partial(torch.load, weights_only=False)),  # Its file has the old format.
    ):
        network = lpips.LPIPS(net="alex", verbose=False)
    with torch.no_grad():
        return float(
            network(
                *(torch.tensor(side).permute(0, 3, 1, 2) / 255 for side in (video, real)), normalize=True
            ).mean()
        )
