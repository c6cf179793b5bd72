from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from worldreel.benchmark.cli.options import Scheduler, WorkerCount
from worldreel.errors import RunError


def run(
    suite: Annotated[str, Argument(help="A TOML file, or a shipped suite: nano, gate or paper.")],
    out: Annotated[
        Path | None, Option(help="Folder for all that it makes.", show_default="runs/SUITE")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would run, and why.")] = False,
    workers: WorkerCount = 1,
    scheduler: Scheduler = None,
) -> None:
    """Split, train, generate and score, and print the tables. Repeat the command to resume."""
    from worldreel.benchmark.suites.suite import load_suite

    loaded, out = load_suite(suite), out or Path("runs", Path(suite).stem)
    if dry_run:
        from worldreel.benchmark.suites.dry_run import dry_run as describe

        print(describe(loaded, out), end="")
        return
    from worldreel.benchmark.suites.run import run_suite
    from worldreel.benchmark.tables.render import render
    from worldreel.benchmark.workers.choose import workers_for

    with workers_for(workers, scheduler) as pool:
        outcome = run_suite(loaded, out, pool)
    print(render(outcome.results, views=list(loaded.settings.tables.values())), end="")
    if outcome.failures:
        raise RunError(
            f"{len(outcome.failures)} clips failed, as listed above; repeat the command to try again"
        )
