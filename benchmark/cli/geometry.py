import json
from pathlib import Path
from typing import Annotated

from typer import Argument


def geometry(
    predicted: Annotated[
        Path, Argument(help="A scene file, ViPE's output folder, or a TUM or KITTI trajectory.")
    ],
    reference: Annotated[Path, Argument(help="Likewise.")],
) -> None:
    """Score one scene or trajectory against another, and print JSON."""
    from worldreel.benchmark.pair import score_pair

    print(json.dumps(score_pair(predicted, reference), indent=1, allow_nan=False))
