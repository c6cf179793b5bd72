from pathlib import Path
from typing import Annotated

from typer import Argument

from worldreel.benchmark.cli.options import Declarations


def inspect(
    path: Annotated[Path, Argument(help="A video, a geometry file, or a folder of either.")],
    conventions: Declarations = None,
) -> None:
    """Say what a video, a geometry file or a folder holds, and what looks wrong in it."""
    from worldreel.benchmark.inspection import inspect_path
    from worldreel.errors import InputError
    from worldreel.formats.conventions import Conventions

    inspection = inspect_path(path, Conventions.parse(",".join(conventions or ())))
    print(inspection)
    if inspection.faults:
        raise InputError(*inspection.faults)
