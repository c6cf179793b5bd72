from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

WorkerCount = Annotated[int, Option(min=1, max=256, help="Start a local Dask cluster, one worker a device.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Join a running Dask cluster.")]


def score(
    methods: Annotated[
        list[Path], Argument(metavar="METHOD_DIR...", help="One folder of videos for each method.")
    ],
    out: Annotated[Path, Option(help="Folder for the results.")],
    reference: Annotated[
        Path | None, Option(help="Folder of real clips, or the root of a split's data set.")
    ] = None,
    images: Annotated[
        Path | None, Option(help="Input images. Default: the real clips' first frames.")
    ] = None,
    split: Annotated[list[Path] | None, Option(help="A split's manifest. Repeat it for several.")] = None,
    protocol: Literal["paper", "lite"] = "paper",
    metrics: Annotated[
        str, Option(help="Names, with commas between. Default: all that the inputs allow.")
    ] = "",
    weights: Annotated[Path | None, Option(help="Folder of weight files; nothing is downloaded.")] = None,
    precision: Literal["fp32", "bf16"] = "fp32",
    annotator: Annotated[
        str | None, Option(help="vipe, bundle, or a folder of finished annotations.")
    ] = None,
    fit: Annotated[str | None, Option(metavar="49x480x720@8", help="Cut every clip to one format.")] = None,
    fps: Annotated[
        float | None, Option(min=0.01, max=1000, help="Take the generated clips to play at this rate.")
    ] = None,
    fvd: Annotated[
        Literal["default", "cd-fvd", "stylegan-v", "videogpt"], Option(help="FVD preset.")
    ] = "default",
    antialias: Annotated[bool, Option(help="In VBench's I2V scores; off before torchvision 0.17.")] = True,
    device: Annotated[str, Option(help="cpu, cuda, cuda:1, mps, ...")] = "auto",
    workers: WorkerCount = 1,
    scheduler: Scheduler = None,
) -> None:
    """Score folders of generated videos, and print the table."""
    from worldreel.benchmark.scoring import score as scoring
    from worldreel.benchmark.scoring.options import ScoreOptions
    from worldreel.benchmark.tables.render import render
    from worldreel.benchmark.workers.choose import workers_for
    from worldreel.media.format import Format
    from worldreel.metrics.protocols import Protocol

    options = ScoreOptions(
        reference=reference,
        images=images,
        splits=split or (),
        protocol=Protocol(protocol, precision, antialias, fvd),
        metrics=metrics.replace(",", " ").split(),
        weights=weights,
        annotator=annotator,
        fit=Format.parse(fit) if fit else None,
        fps=fps,
        device=device,
    )
    with workers_for(workers, scheduler) as pool:
        results = scoring.score(methods, out, options, pool)
    print(render(results), end="")
