from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option, Typer

app = Typer(help="List, fetch and verify the metrics' weight files.", rich_markup_mode=None)
Folder = Annotated[Path | None, Option(help="Folder of weight files. Default: the cache.")]
Which = Annotated[Literal["paper", "lite"] | None, Option(help="Default: both.")]


@app.callback(invoke_without_command=True)
def default(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_files()


@app.command("list")
def list_files(weights: Folder = None, protocol: Which = None) -> None:
    """Show each file's place, source and licence."""
    from worldreel.benchmark.weights import weight_files
    from worldreel.weights.store import default_folder

    folder = weights or default_folder()
    for file in weight_files(protocol):
        print(f"{file.name}: {file.find_in(folder) or f'missing ({folder / file.path})'}")
        print(f"  source:  {file.source}\n  licence: {file.licence}")


@app.command()
def fetch(weights: Folder = None, protocol: Which = None) -> None:
    """Download the files that are missing."""
    from worldreel.benchmark.weights import weight_files
    from worldreel.weights import store

    folder = weights or store.default_folder()
    store.fetch(weight_files(protocol), folder)
    print(folder)


@app.command()
def verify(weights: Folder = None, protocol: Which = None) -> None:
    """Check the checksums, and load each file into its network."""
    from worldreel.benchmark.weights import verify as verified
    from worldreel.weights.store import default_folder

    for local in verified(weights or default_folder(), protocol):
        verdict = "as published" if local.is_published else "loads; no published checksum is known"
        print(f"{local.sha256}  {local.file.name}: {verdict}")
