"""The published weights behind the metrics. The folder layout is that of VBench's cache."""

from worldreel.weights.file import HubFile, WeightFile

_DREAMSIM_ZIP = (
    "https://github.com/ssundaram21/dreamsim/releases/download/v0.2.0-checkpoints/"
    "dreamsim_ensemble_checkpoint.zip"
)

DINOV2_SMALL = WeightFile(
    "dinov2-small",
    "dinov2-small/model.safetensors",
    HubFile("facebook/dinov2-small", "model.safetensors", "ed25f3a31f01632728cabb09d1542f84ab7b0056"),
    "Apache-2.0",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
DINO = WeightFile(
    "dino-vitb16",
    "dino_model/dino_vitbase16_pretrain.pth",
    "https://dl.fbaipublicfiles.com/dino/dino_vitbase16_pretrain/dino_vitbase16_pretrain.pth",
    "Apache-2.0",
)
DREAMSIM = tuple(
    WeightFile(f"dreamsim-{name}", f"dreamsim/{path}", _DREAMSIM_ZIP, "MIT")
    for name, path in {
        "clip": "clip_vitb16_pretrain.pth.tar",
        "open-clip": "open_clip_vitb16_pretrain.pth.tar",
        "lora": "ensemble_lora/adapter_model.safetensors",
        "lora-config": "ensemble_lora/adapter_config.json",
    }.items()
)
AMT = WeightFile(
    "amt-s", "amt_model/amt-s.pth", HubFile("lalala125/AMT", "amt-s.pth"), "CC BY-NC 4.0, non-commercial"
)
I3D = WeightFile(
    "i3d",
    "i3d/i3d_pretrained_400.pt",
    "https://github.com/songweige/TATS/raw/main/tats/fvd/i3d_pretrained_400.pt",
    "none stated for the file; its repository is MIT",
)
INCEPTION = WeightFile(
    "inception",
    "inception/weights-inception-2015-12-05-6726825d.pth",
    "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/weights-inception-2015-12-05-6726825d.pth",
    "Apache-2.0",
    "6726825d",
)
ALEXNET = WeightFile(
    "alexnet",
    "alexnet/alexnet-owt-7be5be79.pth",
    "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
    "BSD-3-Clause; trained on ImageNet",
    "7be5be79",
)
