"""The WorldReel model, on the CogVideoX classes of diffusers."""
