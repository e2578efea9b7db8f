"""The progress bar. Imported only when there is a terminal to draw on."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from beadlog.cli.render.terminal import visible

# Most work ends sooner than rich can be imported, and a bar that flashes helps nobody.
DELAY_S = 0.4


@contextmanager
def progress_bar(name: str, total: int, *, is_coloured: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes the number of steps done since it was last called."""
    due, done = time.monotonic() + DELAY_S, 0
    update: Callable[[int], None] | None = None

    def advance(steps: int) -> None:
        nonlocal done, update
        done += steps
        if update is None and time.monotonic() >= due:
            update = stack.enter_context(_drawn(name, total, is_coloured))
        if update is not None:
            update(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def _drawn(name: str, total: int, is_coloured: bool) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, color_system="auto" if is_coloured else None),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(visible(name), total=total or None)
        yield lambda done: bar.update(task, completed=done)
