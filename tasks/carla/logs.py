"""Quote what a process printed before it failed."""

import os
from typing import IO

_BYTES = 400


def log_tail(log: IO[bytes]) -> str:
    """Return a sentence that quotes the log's end, to append to a message. It may be empty."""
    size = os.fstat(log.fileno()).st_size
    text = os.pread(log.fileno(), _BYTES, max(0, size - _BYTES)).decode(errors="replace")
    words = " ".join(text.split())
    return f' It last printed: "{words}".' if words else ""
