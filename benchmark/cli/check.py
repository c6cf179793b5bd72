from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option


def check(
    out: Annotated[Path, Argument(help="The results to check.")],
    against: Annotated[Path, Option(metavar="BASE_OUT", help="The baseline's results, on the same clips.")],
    margin: Annotated[
        list[str] | None,
        Option(metavar="NAME=0.02|NAME=5%", help="The loss to allow. Repeat it for several."),
    ] = None,
    metrics: Annotated[str, Option(help="Names, with commas between. Default: all of the baseline's.")] = "",
    format: Literal["terminal", "markdown", "json", "junit"] = "terminal",
) -> None:
    """Test results for regressions. Exits with 0 on a pass, 1 on a regression, 3 if inconclusive."""
    from worldreel.benchmark.gate import check as gate
    from worldreel.benchmark.gate.findings import EXIT_CODES
    from worldreel.benchmark.gate.margins import parse_margins
    from worldreel.benchmark.gate.output import FORMATS

    report = gate.check(out, against, parse_margins(margin or ()), metrics.replace(",", " ").split())
    print(FORMATS[format](report), end="")
    raise Exit(EXIT_CODES[report.verdict])
