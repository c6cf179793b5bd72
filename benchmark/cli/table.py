from pathlib import Path
from typing import Annotated, Literal

from typer import Argument


def table(
    results: Annotated[list[Path], Argument(metavar="OUT...", help="Folders that `score` wrote.")],
    format: Literal["terminal", "markdown", "latex", "csv"] = "terminal",
) -> None:
    """Print stored results as tables, with a paragraph that states the protocol."""
    from benchmark.merging import load_merged
    from benchmark.tables.paragraph import protocol_paragraph
    from benchmark.tables.render import render
    from worldreel.progress import note

    merged = load_merged(results)
    print(render(merged, format).replace("\r\n", "\n"), end="")
    if format == "csv":
        note(protocol_paragraph(merged.run, "Static"))
