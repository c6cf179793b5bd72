from pathlib import Path
from typing import Annotated

from typer import Option


def demo(
    out: Annotated[Path, Option(help="Folder for the videos and results.")] = Path("worldreel-demo"),
) -> None:
    """Render procedural scenes, run the built-in methods on them, and print the tables."""
    from benchmark import demo as demonstration
    from benchmark.tables.render import render

    print(render(demonstration.demo(out)), end="")
