from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from worldreel.benchmark.cli.options import Declarations, MethodFolders, PluginFiles, Scheduler, WorkerCount


def score(
    methods: MethodFolders,
    out: Annotated[
        Path | None, Option(help="Folder for the results. Without it, they are only printed.")
    ] = None,
    reference: Annotated[
        Path | None, Option(help="Folder of real clips, or the root of a split's data set.")
    ] = None,
    images: Annotated[
        Path | None, Option(help="Input images. Default: the real clips' first frames.")
    ] = None,
    cameras: Annotated[
        Path | None,
        Option(metavar="DIR|FILE", help="The requested camera path of each clip, or one for all."),
    ] = None,
    conventions: Declarations = None,
    split: Annotated[list[Path] | None, Option(help="A split's manifest. Repeat it for several.")] = None,
    shared: Annotated[bool, Option("--shared", help="Score only the clips that all methods have.")] = False,
    protocol: Literal["paper", "lite"] = "paper",
    metrics: Annotated[
        str, Option(help="Names, with commas between. Default: all that the inputs allow.")
    ] = "",
    plugin: PluginFiles = None,
    weights: Annotated[Path | None, Option(help="Folder of weight files; nothing is downloaded.")] = None,
    precision: Literal["fp32", "bf16"] = "fp32",
    annotator: Annotated[
        str | None, Option(help="bundle, colmap, vipe, a plug-in, or a folder of finished annotations.")
    ] = None,
    fit: Annotated[str | None, Option(metavar="49x480x720@8", help="Cut every clip to one format.")] = None,
    spread: Annotated[
        bool, Option("--spread", help="With --fit, take the frames from each clip's whole length.")
    ] = False,
    fps: Annotated[float | None, Option(help="Take the generated clips to play at this rate.")] = None,
    reference_fps: Annotated[float | None, Option(help="Take the real clips to play at this rate.")] = None,
    fvd: Annotated[
        Literal["default", "cd-fvd", "stylegan-v", "videogpt"], Option(help="FVD preset.")
    ] = "default",
    antialias: Annotated[bool, Option(help="In VBench's I2V scores; off before torchvision 0.17.")] = True,
    device: Annotated[str, Option(help="cpu, cuda, cuda:1, mps, ...")] = "auto",
    workers: WorkerCount = 1,
    scheduler: Scheduler = None,
) -> None:
    """Score folders of generated videos, and print the table."""
    from worldreel.benchmark import api
    from worldreel.benchmark.tables.render import render

    results = api.score(
        methods,
        out=out,
        reference=reference,
        images=images,
        cameras=cameras,
        conventions=conventions or (),
        splits=split or (),
        shared=shared,
        protocol=protocol,
        metrics=metrics,
        plugins=plugin or (),
        weights=weights,
        precision=precision,
        annotator=annotator,
        fit=fit,
        spread=spread,
        fps=fps,
        reference_fps=reference_fps,
        fvd=fvd,
        antialias=antialias,
        device=device,
        workers=workers,
        scheduler=scheduler,
    )
    print(render(results), end="")
