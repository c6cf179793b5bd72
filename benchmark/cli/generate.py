from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldreel.benchmark.cli.options import Declarations


def generate(
    method: Annotated[str, Argument(help="worldreel-nano, frozen, pan, or a pipeline's folder or hub name.")],
    image: Annotated[Path, Option(help="The first frame.")],
    out: Annotated[Path, Option(help="Folder for the video, its scene and a preview.")],
    prompt: str = "",
    seed: Annotated[int, Option(min=0, max=2**63 - 1)] = 0,
    cameras: Annotated[
        Path | None, Option(metavar="FILE", help="A camera path, for a method that takes one.")
    ] = None,
    offload: Annotated[bool, Option(help="Use less GPU memory, more slowly.")] = False,
    suite: Annotated[str | None, Option(help="Take METHOD and the format from this suite file.")] = None,
) -> None:
    """Generate one clip from an image, and print the files written."""
    from worldreel.baselines.generator import Generator
    from worldreel.baselines.registry import generator_named
    from worldreel.benchmark import generate as generation

    load: Callable[[], Generator] = partial(generator_named, method, offload)
    format = None
    if suite:
        from worldreel.benchmark.suites.suite import load_suite

        loaded = load_suite(suite)
        load, format = loaded.method_named(method).load, loaded.format
    print(*generation.generate(load, image, prompt, out, seed, format, cameras), sep="\n")


def view(
    video: Annotated[Path, Argument(help="A video with its geometry beside it.")],
    conventions: Declarations = None,
) -> None:
    """Write a scene as a moving point cloud with its cameras, for `rerun FILE` to open."""
    from worldreel.formats.conventions import Conventions
    from worldreel.viewing.point_cloud import write_recording

    recording = video.with_name(f"{video.name if video.is_dir() else video.stem}.rrd")
    write_recording(video, recording, Conventions.parse(",".join(conventions or ())))
    print(recording)
