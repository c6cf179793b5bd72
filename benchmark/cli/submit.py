from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldreel.benchmark.cli.options import PluginFiles


def pack(
    results: Annotated[Path, Argument(metavar="OUT", help="A folder that `score` or `run` wrote.")],
    team: Annotated[str, Option(help="The name to show beside the rows.")],
    out: Annotated[Path, Option(help="The file to write.")] = Path("submission.zip"),
    method: Annotated[list[str] | None, Option(help="Repeat it. Default: all but the controls.")] = None,
) -> None:
    """Pack results into one data-only file, for a leaderboard's maintainer."""
    from worldreel.benchmark.submissions import archive

    archive.pack(results, out, team, method or ())
    print(out)


def accept(
    file: Annotated[Path, Argument(help="A file that `pack` wrote.")],
    into: Annotated[Path, Option(help="The leaderboard's results folder.")],
    videos: Annotated[
        Path | None, Option(help="Holds a folder for each method. A sample is rescored.")
    ] = None,
    sample: Annotated[int, Option(min=2, help="How many clips to rescore.")] = 5,
    reference: Annotated[Path | None, Option(help="The real clips. Default: the leaderboard's.")] = None,
    images: Annotated[Path | None, Option(help="The input images. Default: the leaderboard's.")] = None,
    cameras: Annotated[Path | None, Option(metavar="DIR|FILE", help="As for `score`.")] = None,
    plugin: PluginFiles = None,
    weights: Annotated[Path | None, Option(help="As for `score`.")] = None,
    annotator: Annotated[str | None, Option(help="As for `score`.")] = None,
) -> None:
    """Check a submission, and add it to a leaderboard."""
    from worldreel.benchmark.submissions import accept as accepting
    from worldreel.benchmark.submissions.rescore import Rescoring
    from worldreel.metrics.plugins import Plugins

    rescoring = None
    if videos:
        rescoring = Rescoring(
            videos, reference, images, cameras, sample, weights, annotator, Plugins.load(plugin or ())
        )
    accepted = accepting.accept(file, into, rescoring)
    rescored = f"{accepted.rescored} values agree with the videos" if videos else "no video was rescored"
    print(f"{accepted.folder}: added {', '.join(accepted.methods)}; {rescored}")
