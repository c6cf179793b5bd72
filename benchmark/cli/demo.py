from pathlib import Path
from typing import Annotated

from typer import Option

from worldreel.benchmark.cli.run import run


def demo(
    out: Annotated[Path, Option(help="Folder for the videos, results and site.")] = Path("worldreel-demo"),
) -> None:
    """Score the small built-in model and some controls, print the tables, and write the site."""
    from worldreel.benchmark.report.site import write_site
    from worldreel.plumbing.progress import note

    run("demo", out)
    page = write_site([out], out / "site", "Demo", real_clips=True)  # The procedural scenes are our own.
    note(f"Open {page.absolute().as_uri()} for the leaderboard, the clips and the figures.")
