from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from worldreel.errors import InputError

ResultFolders = Annotated[list[Path], Argument(metavar="OUT...", help="Folders that `score` or `run` wrote.")]


def table(
    results: ResultFolders,
    format: Literal["terminal", "markdown", "latex", "csv"] = "terminal",
    name: Annotated[str | None, Option(help="One of the suite's [tables].")] = None,
    method: Annotated[list[str] | None, Option(help="A row to show. Repeat it for several.")] = None,
    against: Annotated[str | None, Option(help="Add paired differences from this method.")] = None,
    save: Annotated[bool, Option("--save", help="Write each OUT's tables to OUT/tables instead.")] = False,
) -> None:
    """Print stored results as tables, with a paragraph that states the protocol."""
    from worldreel.benchmark.results.merging import load_merged
    from worldreel.benchmark.results.records import TableView
    from worldreel.benchmark.results.storage import load_results
    from worldreel.benchmark.tables.paragraph import protocol_paragraph
    from worldreel.benchmark.tables.render import as_shown, render, save_tables
    from worldreel.plumbing.files import locked
    from worldreel.plumbing.progress import note
    from worldreel.plumbing.settings import choices_hint

    if save:
        for folder in results:
            load_results(folder)  # A folder without results gets no lock.
            with locked(folder):
                print(*save_tables(load_results(folder), folder), sep="\n")
        return
    merged = load_merged(results)
    named = merged.run.tables
    if name and name not in named:
        raise InputError(
            f"there is no table {name!r}; " + (choices_hint(name, named) if named else "none is named")
        )
    view = named[name] if name else TableView()
    view = view.model_copy(update={"methods": method or view.methods, "against": against or view.against})
    print(render(merged, format, [view]).replace("\r\n", "\n"), end="")
    if format == "csv":
        note(protocol_paragraph(as_shown(merged.run, [view]), "Static"))
