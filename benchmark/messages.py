"""What an evaluation tells the user while it works. Standard output is kept for results."""

import os
import sys
from pathlib import Path

from tqdm import tqdm

from vigen.results.text_tables import one_line


def note(text: str) -> None:
    tqdm.write(one_line(text), file=sys.stderr)


def without_home(text: str | Path) -> str:
    """Shorten a path for messages and for records, which get published."""
    text = str(text)
    for folder, short in ((Path.cwd(), ""), (Path.home(), "~" + os.sep)):
        prefix = str(folder) + os.sep
        flag, equals, value = text.partition("=") if text.startswith("--") else ("", "", text)
        if value.startswith(prefix):
            text = flag + equals + (short + value.removeprefix(prefix) or ".")
    return text.encode(errors="backslashreplace").decode()  # a file's name may not be UTF-8
