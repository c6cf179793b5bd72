"""`worldreel prepare`."""

from pathlib import Path
from typing import Annotated

import typer

from worldreel.benchmark.cli.options import Declarations
from worldreel.benchmark.cli.split import ClipFormat, MetadataFile, Workers
from worldreel.data.sets.catalogue import DEFAULT_WINDOWS, DataSet, LocalDataSet
from worldreel.errors import InputError
from worldreel.media.format import PAPER_FORMAT, Format
from worldreel.plumbing.parallel import DEFAULT_WORKERS


def prepare(
    kind: Annotated[DataSet, typer.Argument(metavar="SET", help=f"One of: {', '.join(DataSet)}.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="Folder for the training samples.")],
    root: Annotated[
        Path | None, typer.Argument(help="The set's folder. Procedural scenes need none.")
    ] = None,
    format: ClipFormat = str(PAPER_FORMAT),
    flow: Annotated[str, typer.Option(help="dis (no weights), raft, or sea-raft (the paper's).")] = "dis",
    annotator: Annotated[
        str | None,
        typer.Option(help="bundle, vipe, or a folder of geometry.", show_default="bundle for videos"),
    ] = None,
    conventions: Declarations = None,
    depth: Annotated[Path | None, typer.Option(help="A folder of GeometryCrafter's output.")] = None,
    captions: Annotated[Path | None, typer.Option(help="A CSV with the columns clip and prompt.")] = None,
    exclude: Annotated[list[Path] | None, typer.Option(help="A manifest whose clips to leave out.")] = None,
    windows: Annotated[
        int, typer.Option(min=1, help="The most windows to cut from one video.")
    ] = DEFAULT_WINDOWS,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="The most videos to take.", show_default="all; 64 procedural scenes"),
    ] = None,
    metadata: MetadataFile = None,
    weights: Annotated[Path | None, typer.Option(help="A folder of weights, instead of downloads.")] = None,
    device: str = "auto",
    workers: Workers = DEFAULT_WORKERS,
) -> None:
    """Label a data set for training. Run it again to resume."""
    from worldreel.benchmark.splits.manifest import read_manifest
    from worldreel.flow.estimators import estimator_named
    from worldreel.labels.prepare import Labelling, prepare_shots

    target = Format.parse(format)
    prompts = (
        {clip: entry.prompt for clip, entry in read_manifest(captions).clips.items()} if captions else {}
    )
    if captions and not any(prompts.values()):
        raise InputError(f"{captions}: has no text in a column named `prompt`")
    excluded = frozenset(clip for path in exclude or [] for clip in read_manifest(path).clips)
    shots = LocalDataSet(kind, root, annotator, depth, metadata, ",".join(conventions or ())).shots(limit)
    recipe = Labelling(estimator_named(flow, weights, device), target, windows, prompts, excluded)
    tally = prepare_shots(shots, out, recipe, workers)
    print(", ".join(f"{len(names)} {outcome.replace('_', ' ')}" for outcome, names in vars(tally).items()))
    if not tally.prepared and not tally.unchanged:
        raise InputError(
            f"{root or kind}: gave no training sample; mend what is named above, or shorten --format"
        )
