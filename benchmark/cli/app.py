"""The verbs, and the exit code of each kind of failure."""

import gc
import io
import sys
import traceback

import typer

from benchmark.cli import (
    check,
    demo,
    generate,
    geometry,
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

BAD_INPUT, RUN_FAILED = 2, 4

app = typer.Typer(
    help="Evaluate 4D video generators.",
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
    geometry.geometry,
    prepare.prepare,
    train.train,
    generate.generate,
    generate.view,
):
    app.command()(verb)
app.add_typer(split.app, name="split")
app.add_typer(weights.app, name="weights")


def program() -> None:
    """`main`, in a process of its own. Collecting among torch's modules takes seconds, and frees nothing."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Tables hold arrows, which not every locale has.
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
