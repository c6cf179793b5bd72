"""Seeded models and training runs, small enough for a test."""

import torch

from worldreel.media.format import Format
from worldreel.training import scratch

FORMAT = Format(9, 32, 48, 8)
VAE = {"block_out_channels": [8, 8, 8], "latent_channels": 2, "layers_per_block": 1, "norm_num_groups": 1}
TRANSFORMER = {
    "num_layers": 1,
    "num_attention_heads": 2,
    "attention_head_dim": 16,
    "time_embed_dim": 8,
    "patch_size": 2,
}
VERSION_1_5 = {"patch_size_t": 2, "ofs_embed_dim": 8, "use_learned_positional_embeddings": False}
TRAINING = f"""
preset = "nano"
format = "{FORMAT}"
half_precision = false
data = [{{ procedural = 6 }}]
sampling.num_inference_steps = 2
execution = {{ precision = "no", checkpoint_every = 2, samples = false, trackers = [] }}
base = {{ steps = 2, batch = 2, architecture = {{ num_layers = 1, num_attention_heads = 1 }} }}
diffusion = {{ steps = 4, batch = 4, warmup = 0 }}
dpt = {{ steps = 4, batch = 4, warmup = 0, architecture = {{ widths = [8, 8, 16], head_width = 8 }} }}
joint = {{ steps = 4, batch = 4, warmup = 0 }}
[vae]
steps = 2
batch = 2
crop = [9, 16, 16]
whole_steps = 1
architecture.block_out_channels = [8, 8, 8]
"""


def tiny_pipeline(**transformer):
    torch.manual_seed(0)
    pipeline = scratch.new_pipeline(scratch.new_vae(VAE, FORMAT), TRANSFORMER, FORMAT)
    pipeline.transformer = type(pipeline.transformer).from_config(pipeline.transformer.config, **transformer)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline
