"""`worldreel generate` as a function."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from worldreel.baselines.generator import Generator, Request
from worldreel.errors import InputError
from worldreel.formats.requested_paths import read_requested_path
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.media.images import read_image
from worldreel.media.resize import cover
from worldreel.media.video import write_video
from worldreel.viewing.preview import preview_frames


def generate(
    load: Callable[[], Generator],
    image: Path,
    prompt: str,
    out: Path,
    seed: int = 0,
    format: Format | None = None,
    cameras: Path | None = None,
) -> list[Path]:
    """Write `<image stem>-<seed>`, which `score` reads as a sample of that image. Returns the files."""
    pixels = cover(read_image(image), format.size) if format else read_image(image)
    request, clip = Request(pixels, prompt, seed, format, clip=image.stem), f"{image.stem}-{seed}"
    if cameras:
        request = replace(
            request, cameras=read_requested_path(cameras, (format or PAPER_FORMAT).frames, pixels.shape[:2])
        )
    # The preview has a folder of its own, where `score` does not take it for a clip.
    video, scene, preview = out / f"{clip}.mp4", out / f"{clip}.npz", out / "previews" / f"{clip}.mp4"
    if taken := next(filter(os.path.lexists, (video, scene, preview)), None):
        raise InputError(f"{taken}: exists already; choose another --seed or --out, or delete it")
    generation = load().generate(request)
    generation = generation.fitted(format) if format else generation
    generation.save(out, clip)
    if generation.scene is None:
        return [video]
    write_video(
        preview, preview_frames(generation.video, generation.scene, generation.optical_flow), generation.fps
    )
    return [video, scene, preview]
