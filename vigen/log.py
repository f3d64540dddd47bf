"""The logger `vigen`, which has every note to the user. Standard output is kept for results."""

import logging
import sys

from tqdm import tqdm


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


log = logging.getLogger("vigen")
log.addHandler(_AboveProgressBars())
log.setLevel(logging.INFO)
log.propagate = False  # a script that sets up logging would otherwise show each note twice
