"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

WorkerCount = Annotated[int, Option(min=1, max=256, help="Start a local Dask cluster, one worker a device.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Join a running Dask cluster.")]
PluginFiles = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A Python file with your own metrics or annotators.")
]
MethodFolders = Annotated[
    list[Path], Argument(metavar="METHOD_DIR...", help="One folder of videos for each method.")
]
Declarations = Annotated[
    list[str] | None,
    Option(metavar="[INPUT:]WORDS", help="What geometry files cannot say, such as world-to-camera,opengl."),
]
