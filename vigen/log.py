"""The logger `vigen`, which has every note to the user. Standard output is kept for results."""

import logging
import sys


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)  # which a bar replaces meanwhile


log = logging.getLogger("vigen")
log.addHandler(_AboveProgressBars())
log.setLevel(logging.INFO)
log.propagate = False  # a script that sets up logging would otherwise show each note twice
