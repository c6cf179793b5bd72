"""Image-to-video pipelines of diffusers."""
