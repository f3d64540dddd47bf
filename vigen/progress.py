"""Progress bars on standard error. Notes that are printed meanwhile appear above them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from rich import progress
from rich.console import Console
from rich.text import Text

_LOG_SECONDS = 60  # how often the bar is printed, when it goes to a file or a notebook
_Item = TypeVar("_Item")


class _TimeLeft(progress.TimeRemainingColumn):
    def render(self, task: progress.Task) -> Text:
        """Show "?" until one unit is done, since the first episode may include compiling."""
        estimate = super().render(task) if task.completed >= 1 else Text("?")
        return estimate + " left"


class Bar:
    """A progress bar that is on display. `progress_bar` makes one."""

    def __init__(self, display: progress.Progress, total: int) -> None:
        self._display = display
        self._last_logged = time.monotonic()
        self._task = display.add_task("", total=total)

    def advance(self, amount: float = 1, *, skipped: int = 0) -> None:
        """Count `amount` more work as done.

        `skipped` work is taken off the total, so that a resumed run's past does not count as speed.
        """
        display = self._display
        total = display.tasks[0].total or 0
        display.update(self._task, advance=amount, total=total - skipped)
        is_due = time.monotonic() - self._last_logged >= _LOG_SECONDS
        if is_due and not (display.console.is_terminal or display.disable):
            self._last_logged = time.monotonic()
            display.console.print(display)


@contextmanager
def progress_bar(total: int, unit: str, *, hidden: bool = False) -> Iterator[Bar]:
    """Show a bar while the block runs.

    In a terminal it is erased at the end. In a log it is printed once a minute.
    """
    count = progress.TextColumn(f"{{task.completed:,.0f}}/{{task.total:,}} {unit}")
    columns = progress.BarColumn(), count, progress.TimeElapsedColumn(), _TimeLeft()
    console = Console(stderr=True, force_jupyter=False, soft_wrap=True)
    display = progress.Progress(
        *columns,
        console=console,
        refresh_per_second=2,
        speed_estimate_period=600,
        transient=True,
        redirect_stdout=False,
        disable=hidden or not total,
    )
    with display if console.is_terminal else nullcontext():
        yield Bar(display, total)


def tracked(items: Sequence[_Item], unit: str) -> Iterator[_Item]:
    """Yield the items, with a progress bar that counts them."""
    with progress_bar(len(items), unit) as bar:
        for item in items:
            yield item
            bar.advance()
