"""The verbs, and the exit code of each kind of failure."""

import io
import sys
import traceback
from typing import Annotated

import typer

from worldreel.benchmark.cli import (
    annotate,
    check,
    demo,
    generate,
    geometry,
    inspect,
    metrics,
    prepare,
    report,
    run,
    score,
    split,
    submit,
    table,
    train,
    weights,
)
from worldreel.errors import InputError, RunError
from worldreel.plumbing.memory import take_over_process

BAD_INPUT, RUN_FAILED = 2, 4

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in (
    demo.demo,
    score.score,
    run.run,
    table.table,
    check.check,
    report.report,
    submit.pack,
    submit.accept,
    metrics.metrics,
    annotate.annotate,
    inspect.inspect,
    geometry.geometry,
    prepare.prepare,
    train.train,
    generate.generate,
    generate.view,
):
    app.command()(verb)
app.add_typer(split.app, name="split")
app.add_typer(weights.app, name="weights")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"worldreel {version('worldreel')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Evaluate 4D video generators."""


def program() -> None:
    """Run `main` in a process of its own."""
    take_over_process()
    main()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Tables hold arrows, which not every locale has, and paths may hold bytes that are no UTF-8.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(arguments, prog_name="worldreel")
    except InputError as error:
        for fault in error.faults:
            print(f"error: {fault}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except (RunError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(RUN_FAILED)
    # Python's own exit code for a crash, 1, would read as a regression.
    except Exception:
        traceback.print_exc()
        sys.exit(RUN_FAILED)
