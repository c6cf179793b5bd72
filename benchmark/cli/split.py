"""`worldreel split`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from worldreel.benchmark.cli.options import Declarations
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.plumbing.parallel import DEFAULT_WORKERS

if TYPE_CHECKING:
    from worldreel.benchmark.splits.selection import Selection

app = typer.Typer(help="Build the general and complex-motion splits, and export them.", no_args_is_help=True)

Out = Annotated[
    Path, typer.Option(file_okay=False, help="Folder for general.csv, complex.csv and motion.png.")
]
Size = Annotated[int, typer.Option(min=1, help="Clips in each split.")]
Seed = Annotated[int, typer.Option(help="Decides which clips the general split draws.")]
ClipFormat = Annotated[str, typer.Option(help="FRAMESxHEIGHTxWIDTH@FPS of each clip.")]
Workers = Annotated[int, typer.Option(min=1, help="Clips to work on at once. It changes no result.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Leave out damaged clips instead of stopping.")]
MetadataFile = Annotated[
    Path | None, typer.Option(help="SpatialVID's table, if not the one in ROOT/data/train.")
]


@app.command()
def spatialvid(
    root: Annotated[Path, typer.Argument(help="The folder that holds data/ and annotations/.")],
    out: Out,
    size: Size = 500,
    seed: Seed = 0,
    format: ClipFormat = str(PAPER_FORMAT),
    metadata: MetadataFile = None,
    workers: Workers = DEFAULT_WORKERS,
    skip_bad: SkipBad = False,
) -> None:
    """From SpatialVID's metadata and annotations. No video is needed yet."""
    from worldreel.benchmark.splits.selection import SplitRequest
    from worldreel.benchmark.splits.spatialvid import groups_to_download, split_spatialvid
    from worldreel.data.sets.spatialvid.metadata import Metadata

    selection = split_spatialvid(
        Metadata(root, metadata), SplitRequest(size, seed, Format.parse(format), workers, skip_bad)
    )
    _write(selection, out)
    print(f"video groups to download: {', '.join(groups_to_download(root, selection.splits)) or 'none'}")


@app.command()
def procedural(
    out: Out,
    size: Size = 500,
    seed: Seed = 0,
    format: ClipFormat = str(PAPER_FORMAT),
    pool: Annotated[
        int | None, typer.Option(min=1, help="Scenes to choose from.", show_default="4 x size")
    ] = None,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """From the built-in procedural scenes, which need no download."""
    from worldreel.benchmark.splits.procedural import split_procedural
    from worldreel.benchmark.splits.selection import SplitRequest

    _write(split_procedural(SplitRequest(size, seed, Format.parse(format), workers), pool), out)


@app.command()
def videos(
    folder: Annotated[Path, typer.Argument(help="Videos, each with an optional prompt in <name>.txt.")],
    out: Out,
    size: Size = 500,
    seed: Seed = 0,
    format: ClipFormat = str(PAPER_FORMAT),
    annotator: Annotated[
        str, typer.Option(help="bundle, vipe, or a folder of finished annotations.")
    ] = "bundle",
    workers: Workers = DEFAULT_WORKERS,
    skip_bad: SkipBad = False,
) -> None:
    """From any folder of videos, measured through an annotator."""
    from worldreel.benchmark.splits.selection import SplitRequest
    from worldreel.benchmark.splits.videos import split_videos
    from worldreel.data.sets.videos import geometry_named

    request = SplitRequest(size, seed, Format.parse(format), workers, skip_bad)
    _write(split_videos(folder, geometry_named(annotator), request), out)


@app.command()
def realestate10k(
    root: Annotated[
        Path, typer.Argument(help="Holds <id>.txt and a video with a frame for each pose, at any depth.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="Folder for realestate10k.csv and cameras/.")],
    size: Annotated[int, typer.Option(min=1, help="The most clips to draw.")] = 1000,
    seed: Seed = 0,
    format: ClipFormat = "16x256x384@8",
    stride: Annotated[int, typer.Option(min=1, help="Take every Nth frame, or less of a short clip.")] = 8,
    skip_bad: SkipBad = False,
) -> None:
    """From RealEstate10K's test clips, each with the camera path to ask a model for."""
    from worldreel.benchmark.splits.realestate10k import split_realestate10k
    from worldreel.benchmark.splits.selection import SplitRequest

    split = split_realestate10k(
        root, out, SplitRequest(size, seed, Format.parse(format), skip_bad=skip_bad), stride
    )
    print(f"{out / split.name}.csv: {len(split.clips)} clips")


@app.command()
def export(
    manifests: list[Path],
    out: Annotated[Path, typer.Option(file_okay=False, help="Folder for images/, prompts/ and reference/.")],
    root: Annotated[
        Path | None, typer.Option(help="The data set's folder. Procedural scenes need none.")
    ] = None,
    conventions: Declarations = None,
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Write the splits' input images, prompts and lossless reference clips."""
    from worldreel.benchmark.splits.export import export_splits

    for split in export_splits(manifests, out, root, workers, conventions=conventions or ()):
        print(f"{out / split.name}.csv: {len(split.clips)} clips")


def _write(selection: Selection, out: Path) -> None:
    from statistics import median

    selection.write(out)
    for split in selection.splits:
        typical = median(entry.motion.total for entry in split.clips.values() if entry.motion)
        share = f"{len(split.clips)} of {len(selection.candidates)} clips"
        print(f"{out / split.name}.csv: {share}, median motion {typical:.3f}")
    print(f"clips in both: {len(selection.overlap)}")
