"""A CogVideoX image-to-video model from nothing, for runs that have no checkpoint to start from."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from diffusers import AutoencoderKLCogVideoX, CogVideoXDDIMScheduler, CogVideoXTransformer3DModel
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from transformers import PreTrainedTokenizerFast, T5Config, T5EncoderModel

from worldreel.data.prepared import TrainingSample
from worldreel.data.procedural.world import COLOURS
from worldreel.media.format import Format
from worldreel.model.pipeline import WorldReelPipeline
from worldreel.model.streams import both_streams

# CogVideoX-5B-I2V's schedule. The class's defaults are another model's.
_SCHEDULE = {
    "prediction_type": "v_prediction",
    "rescale_betas_zero_snr": True,
    "snr_shift_scale": 1.0,
    "timestep_spacing": "trailing",
    "clip_sample": False,
}
_CAMERA_PHRASES = [
    "moves left",
    "moves right",
    "moves forward",
    "moves backward",
    "turns left",
    "turns right",
]
_PHRASES = [*_CAMERA_PHRASES, *COLOURS, "ball", "blob", "box"]
_TEXT_WIDTH, _TEXT_LENGTH = 32, 8


def new_vae(architecture: dict[str, Any], format: Format) -> AutoencoderKLCogVideoX:
    levels = len(architecture["block_out_channels"])
    return AutoencoderKLCogVideoX(
        down_block_types=("CogVideoXDownBlock3D",) * levels,
        up_block_types=("CogVideoXUpBlock3D",) * levels,
        sample_height=format.height,
        sample_width=format.width,
        **architecture,
    )


@torch.no_grad()
def calibrate(vae: AutoencoderKLCogVideoX, samples: Iterable[TrainingSample]) -> None:
    """Choose the scaling factor that gives the latents a mean square of 1."""
    squares = []
    for sample in samples:
        streams = both_streams(sample)
        squares.append(float(vae.encode(streams).latent_dist.mode().square().mean()))
    vae.register_to_config(
        scaling_factor=round(math.sqrt(len(squares) / sum(squares)), 3), _use_default_values=[]
    )


def _tokenizer() -> PreTrainedTokenizerFast:
    """It keeps the phrases that tell procedural scenes apart, and passes over all other words."""
    vocabulary = {phrase: index for index, phrase in enumerate(["<pad>", *_PHRASES])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<pad>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Split(
        Regex(rf"\b(?:{'|'.join(_PHRASES)})\b"), "removed", invert=True
    )
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")


def new_pipeline(
    vae: AutoencoderKLCogVideoX, architecture: dict[str, Any], format: Format
) -> WorldReelPipeline:
    """The text encoder keeps its random weights: a fixed code for each phrase is all that is needed."""
    text = T5Config(
        vocab_size=len(_PHRASES) + 1, d_model=_TEXT_WIDTH, d_kv=8, d_ff=32, num_layers=1, num_heads=2
    )
    channels, stride = vae.config.latent_channels, 2 ** (len(vae.config.block_out_channels) - 1)
    transformer = CogVideoXTransformer3DModel(
        in_channels=2 * channels,
        out_channels=channels,
        sample_frames=format.frames,
        sample_height=format.height // stride,
        sample_width=format.width // stride,
        text_embed_dim=_TEXT_WIDTH,
        max_text_seq_length=_TEXT_LENGTH,
        use_rotary_positional_embeddings=True,
        use_learned_positional_embeddings=True,
        **architecture,
    )
    return WorldReelPipeline(
        _tokenizer(), T5EncoderModel(text).eval(), vae, transformer, CogVideoXDDIMScheduler(**_SCHEDULE)
    )
