"""Tiny seeded diffusers pipelines, saved as their makers save the real ones."""

import diffusers
import torch
import transformers
from peft import LoraConfig, get_peft_model_state_dict

from tests.support.tiny_models import tiny_pipeline

_LAYERS = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}


def _cogvideox(components):
    return diffusers.CogVideoXImageToVideoPipeline(
        components.tokenizer,
        components.text_encoder,
        components.vae,
        components.transformer,
        components.scheduler,
    )


def _vision():
    return transformers.CLIPVisionConfig(**_LAYERS, projection_dim=8, image_size=224, patch_size=56)


def _wan(components, pipeline=diffusers.WanImageToVideoPipeline, transformer=diffusers.WanTransformer3DModel):
    text = components.text_encoder.config
    return pipeline(
        tokenizer=components.tokenizer,
        text_encoder=transformers.UMT5EncoderModel(
            transformers.UMT5Config(
                vocab_size=text.vocab_size, d_model=32, d_kv=8, d_ff=8, num_layers=1, num_heads=2
            )
        ),
        vae=diffusers.AutoencoderKLWan(base_dim=3, z_dim=16, dim_mult=[1, 1, 1, 1], num_res_blocks=1),
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(shift=3.0),
        image_processor=transformers.CLIPImageProcessor(),
        image_encoder=transformers.CLIPVisionModel(_vision()),
        transformer=transformer(
            num_attention_heads=2,
            attention_head_dim=12,
            in_channels=36,
            text_dim=32,
            ffn_dim=32,
            num_layers=1,
            image_dim=8,
        ),
    )


def _skyreels(components):
    return _wan(components, diffusers.SkyReelsV2ImageToVideoPipeline, diffusers.SkyReelsV2Transformer3DModel)


def _hunyuan(components):
    """Its prompt template needs these marks, and an image of 576 patches."""
    components.tokenizer.add_tokens(["<|end_header_id|>", "<image>"], special_tokens=True)
    text = _LAYERS | {"vocab_size": len(components.tokenizer)}
    llava = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**_LAYERS, image_size=24, patch_size=1),
        text_config=transformers.LlamaConfig(**text),
        image_token_index=len(components.tokenizer) - 1,
        pad_token_id=components.tokenizer.pad_token_id,
    )
    return diffusers.HunyuanVideoImageToVideoPipeline(
        text_encoder=transformers.LlavaForConditionalGeneration(llava),
        tokenizer=components.tokenizer,
        transformer=diffusers.HunyuanVideoTransformer3DModel(
            num_attention_heads=2,
            attention_head_dim=12,
            num_layers=1,
            num_single_layers=1,
            num_refiner_layers=1,
            text_embed_dim=8,
            pooled_projection_dim=8,
            rope_axes_dim=(4, 4, 4),
            image_condition_type="token_replace",
        ),
        vae=diffusers.AutoencoderKLHunyuanVideo(block_out_channels=(8,) * 4, norm_num_groups=2),
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(shift=7.0),
        text_encoder_2=transformers.CLIPTextModel(transformers.CLIPTextConfig(**text)),
        tokenizer_2=components.tokenizer,
        image_processor=transformers.CLIPImageProcessor(size=24, crop_size=24),
    )


def _ltx(components):
    return diffusers.LTXImageToVideoPipeline(
        diffusers.FlowMatchEulerDiscreteScheduler(),
        diffusers.AutoencoderKLLTXVideo(
            latent_channels=8,
            block_out_channels=(8,) * 4,
            decoder_block_out_channels=(8,) * 4,
            layers_per_block=(1,) * 5,
            decoder_layers_per_block=(1,) * 5,
        ),
        components.text_encoder,
        components.tokenizer,
        diffusers.LTXVideoTransformer3DModel(
            8,
            8,
            num_attention_heads=4,
            attention_head_dim=8,
            cross_attention_dim=32,
            num_layers=1,
            caption_channels=32,
        ),
    )


def _svd(_):
    return diffusers.StableVideoDiffusionPipeline(
        diffusers.AutoencoderKLTemporalDecoder(
            down_block_types=("DownEncoderBlock2D",) * 4, block_out_channels=(32,) * 4
        ),
        transformers.CLIPVisionModelWithProjection(_vision()),
        diffusers.UNetSpatioTemporalConditionModel(
            down_block_types=("CrossAttnDownBlockSpatioTemporal", "DownBlockSpatioTemporal"),
            up_block_types=("UpBlockSpatioTemporal", "CrossAttnUpBlockSpatioTemporal"),
            block_out_channels=(32, 32),
            addition_time_embed_dim=4,
            projection_class_embeddings_input_dim=12,
            layers_per_block=1,
            cross_attention_dim=8,
            num_attention_heads=2,
        ),
        diffusers.EulerDiscreteScheduler(prediction_type="v_prediction"),
        transformers.CLIPImageProcessor(),
    )


_FAMILIES = {
    "cogvideox": _cogvideox,
    "wan": _wan,
    "skyreels": _skyreels,
    "hunyuan": _hunyuan,
    "ltx": _ltx,
    "svd": _svd,
}


def save_pipeline(family, folder):
    components = tiny_pipeline()
    torch.manual_seed(0)
    _FAMILIES[family](components).save_pretrained(folder)
    return folder


def save_lora(file, size=1.0):
    """For the CogVideoX pipeline. Like DimensionX's files, it has no alpha."""
    transformer = tiny_pipeline().transformer
    targets = ["to_q", "to_k", "to_v", "to_out.0"]
    transformer.add_adapter(LoraConfig(r=4, lora_alpha=4, init_lora_weights=False, target_modules=targets))
    state = {
        name: size * weight if "lora_B" in name else weight
        for name, weight in get_peft_model_state_dict(transformer).items()
    }
    diffusers.CogVideoXImageToVideoPipeline.save_lora_weights(file.parent, state, weight_name=file.name)
    return file
