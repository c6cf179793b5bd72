"""`worldreel generate` as a function."""

from collections.abc import Callable
from pathlib import Path

from worldreel.baselines.generator import Generator, Request
from worldreel.errors import InputError
from worldreel.media.images import read_image
from worldreel.media.video import write_video
from worldreel.viewing.preview import preview_frames


def generate(load: Callable[[], Generator], image: Path, prompt: str, out: Path, seed: int = 0) -> list[Path]:
    """Write `<image stem>-<seed>`, which `score` reads as a sample of that image. Returns the files."""
    request, clip = Request(read_image(image), prompt, seed, clip=image.stem), f"{image.stem}-{seed}"
    # The preview has a folder of its own, where `score` does not take it for a clip.
    video, scene, preview = out / f"{clip}.mp4", out / f"{clip}.npz", out / "previews" / f"{clip}.mp4"
    if video.exists():
        raise InputError(f"{video}: exists already; choose another --seed or --out, or delete it")
    generation = load().generate(request)
    generation.save(out, clip)
    if generation.scene is None:
        return [video]
    write_video(
        preview, preview_frames(generation.video, generation.scene, generation.optical_flow), generation.fps
    )
    return [video, scene, preview]
