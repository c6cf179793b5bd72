"""Doubling a CogVideoX image-to-video transformer's channels for the geo-motion latent."""

import torch
from diffusers import CogVideoXTransformer3DModel
from torch import Tensor, nn

from worldreel.errors import InputError


def widen(
    transformer: CogVideoXTransformer3DModel, copy_outputs: bool = False
) -> CogVideoXTransformer3DModel:
    """In place. The input becomes [RGB, geo-motion, image, spare], and the output [RGB, geo-motion].

    The spare block keeps diffusers' rule that half of the input is noise. All new weights are zero, except
    with `copy_outputs`, where the new outputs start as the RGB ones, as GeoVideo's do.
    """
    inputs, outputs = transformer.config.in_channels, transformer.config.out_channels
    if inputs != 2 * outputs:
        raise InputError(f"not an image-to-video transformer: it has {inputs} inputs for {outputs} outputs")

    def followed_by_zeros(tensor: Tensor, dim: int) -> Tensor:
        return torch.cat([tensor, torch.zeros_like(tensor)], dim)

    # The patch embedding, a convolution or in CogVideoX 1.5 a linear layer, is ordered by channel in both.
    embed, project = transformer.patch_embed.proj, transformer.proj_out
    embed.weight = nn.Parameter(followed_by_zeros(embed.weight.unflatten(1, (2, -1)), 2).flatten(1, 2))
    setattr(embed, "in_channels" if isinstance(embed, nn.Conv2d) else "in_features", embed.weight.shape[1])
    for name, old in list(project.named_parameters()):
        setattr(
            project, name, nn.Parameter(torch.cat([old, old]) if copy_outputs else followed_by_zeros(old, 0))
        )
    project.out_features *= 2
    # diffusers does not restore a setting that it has noted as left at its default.
    transformer.register_to_config(in_channels=2 * inputs, out_channels=2 * outputs, _use_default_values=[])
    return transformer
