"""Notes and progress. Both go to stderr, which keeps stdout for results."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from worldreel.plumbing.text import valid_text

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


_NOTED: ContextVar[set[str] | None] = ContextVar("noted", default=None)


def quietly(noted: set[str]) -> AbstractContextManager[object]:
    """Within it, no progress is shown, and a note only if it is not yet in `noted`."""
    return _NOTED.set(noted)


def note(text: str) -> None:
    if (noted := _NOTED.get()) is not None:
        if text in noted:
            return
        noted.add(text)
    console.print(valid_text(text))


def progress_note(text: str) -> None:
    if _NOTED.get() is None:
        note(text)


@contextmanager
def progress_bar(description: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each finished item."""
    if _NOTED.get() is not None or not total:
        yield lambda: None
        return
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
