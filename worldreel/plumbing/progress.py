"""Notes and progress. Both go to stderr, which keeps stdout for results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    console.print(text)


@contextmanager
def progress_bar(description: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each finished item."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    # A clip can take minutes, so the estimate needs a longer memory than Rich's 30 seconds.
    with Progress(*columns, console=console, refresh_per_second=2, speed_estimate_period=3600) as bar:
        task = bar.add_task(description, total=total, completed=done)
        bar.advance(task, 0)
        yield lambda: bar.advance(task)
