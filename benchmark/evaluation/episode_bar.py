"""An evaluation's progress bar."""

import sys
import time
from typing import Any

from tqdm import tqdm

_FORMAT = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} episodes [{elapsed}, {remaining} left]"
_LOG_SECONDS = 60  # between two bars, when they go to a file


class EpisodeBar(tqdm):
    def __init__(self, episodes: int, hidden: bool) -> None:
        super().__init__(
            total=episodes,
            bar_format=_FORMAT,
            smoothing=0,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
            maxinterval=_LOG_SECONDS,
            disable=hidden,
        )

    def update(self, n: float | None = 1) -> bool | None:
        if not (self.n or self.disable):  # the time until now was start-up, and perhaps compiling
            self.start_t = self.last_print_t = time.time()
        return super().update(n)

    @property
    def format_dict(self) -> Any:
        """No time left before the first episode, whose few steps would mislead."""
        return dict(super().format_dict) | ({"rate": 0} if self.n < 1 else {})
