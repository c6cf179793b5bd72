from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from worldreel.plumbing.extras import require_extra

Variant = Literal[
    "base-finetuned", "without-geo-motion", "without-joint", "freeze-dpt", "full", "base", "geovideo"
]


def train(
    config: Annotated[str, Argument(help="A TOML file, or a preset: nano or paper.")],
    out: Annotated[
        Path, Option(help="Folder for checkpoints, logs and models. Repeat the command to resume.")
    ],
    variant: Annotated[Variant | None, Option(help="An ablation or a baseline. Default: the file's.")] = None,
) -> None:
    """Train WorldReel, and print the folder of the finished model."""
    from worldreel.training.config import load_config

    settings = load_config(config, variant)
    require_extra("train", "training")
    from worldreel.training import train as training

    print(training.train(settings, out))
