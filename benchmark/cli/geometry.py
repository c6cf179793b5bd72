import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from worldreel.benchmark.cli.options import Declarations


def geometry(
    predicted: Annotated[Path, Argument(help="A geometry file or folder, in any format.")],
    reference: Annotated[Path, Argument(help="Likewise.")],
    conventions: Declarations = None,
) -> None:
    """Score one scene or trajectory against another, and print JSON."""
    from worldreel.benchmark.pair import score_pair

    print(json.dumps(score_pair(predicted, reference, conventions or ()), indent=1, allow_nan=False))
