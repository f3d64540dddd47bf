"""The logger `vigen`, which carries every note to the user. Standard output is for results."""

import logging
import sys


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Look up `sys.stderr` each time: a progress bar replaces it, to print notes above itself.
        print(self.format(record), file=sys.stderr, flush=True)


log = logging.getLogger("vigen")
log.addHandler(_AboveProgressBars())
log.setLevel(logging.INFO)
log.propagate = False  # a script that sets up logging would otherwise show each note twice
