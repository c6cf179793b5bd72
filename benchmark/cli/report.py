from pathlib import Path
from typing import Annotated

from typer import Option

from worldreel.benchmark.cli.table import ResultFolders


def report(
    results: ResultFolders,
    out: Annotated[Path, Option(metavar="SITE", help="Folder for the site.")],
    title: str = "Leaderboard",
    against: Annotated[str | None, Option(help="The method to draw differences from.")] = None,
    clips: Annotated[
        int | None, Option(min=0, help="Give previews only to each split's worst clips.", show_default="all")
    ] = None,
    real_clips: Annotated[
        bool,
        Option("--real-clips", help="Show the real clips and the controls too, if their licence allows it."),
    ] = False,
) -> None:
    """Write a static site with leaderboards, figures and a clip browser, and print its first page."""
    from worldreel.benchmark.report.site import write_site

    print(write_site(results, out, title, against, clips, real_clips))
