"""Progress bars on standard error. Notes that are printed meanwhile appear above them."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from rich import progress
from rich.console import Console
from rich.text import Text

_LOG_SECONDS = 60  # between two bars, when they go to a file or a notebook
_Item = TypeVar("_Item")


class _TimeLeft(progress.TimeRemainingColumn):
    def render(self, task: progress.Task) -> Text:
        """A part of the first episode would mislead, since it may include compiling."""
        return (super().render(task) if task.completed >= 1 else Text("?")) + " left"


class Bar:
    def __init__(self, shown: progress.Progress, total: int) -> None:
        self._shown, self._logged = shown, time.monotonic()
        self._task = shown.add_task("", total=total)

    def advance(self, amount: float = 1, *, skipped: int = 0) -> None:
        """`skipped` work leaves the total, so that a resumed run's past does not count as speed."""
        shown, total = self._shown, self._shown.tasks[0].total or 0
        shown.update(self._task, advance=amount, total=total - skipped)
        is_due = time.monotonic() - self._logged >= _LOG_SECONDS
        if is_due and not (shown.console.is_terminal or shown.disable):
            self._logged = time.monotonic()
            shown.console.print(shown)


@contextmanager
def progress_bar(total: int, unit: str, *, hidden: bool = False) -> Iterator[Bar]:
    """The bar is gone at the end, and in a log it shows only once a minute."""
    count = progress.TextColumn(f"{{task.completed:,.0f}}/{{task.total:,}} {unit}")
    columns = progress.BarColumn(), count, progress.TimeElapsedColumn(), _TimeLeft()
    console = Console(stderr=True, force_jupyter=False, soft_wrap=True)
    shown = progress.Progress(
        *columns,
        console=console,
        refresh_per_second=2,
        speed_estimate_period=600,
        transient=True,
        redirect_stdout=False,
        disable=hidden or not total,
    )
    with shown if console.is_terminal else nullcontext():
        yield Bar(shown, total)


def tracked(items: Sequence[_Item], unit: str) -> Iterator[_Item]:
    with progress_bar(len(items), unit) as bar:
        for item in items:
            yield item
            bar.advance()
