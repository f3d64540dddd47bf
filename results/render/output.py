"""Write a report's or a figure's files."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from vigen.errors import InputError
from vigen.files import write_atomically
from vigen.results.records.runs import EPISODES_FILE, INFO_FILE
from vigen.results.render.latex import BIBLIOGRAPHY
from vigen.results.render.text import number_text


def write_files(
    folder: Path, files: Mapping[str, bytes | str], *, are_records: bool = False
) -> list[Path]:
    """Write each file. LaTeX that cites a paper gets its bibliography beside it.

    In an evaluation run's folder, `episodes.csv` and `run.json` are refused unless `are_records`
    is set, so that a report cannot overwrite them.
    """
    if (folder / INFO_FILE).is_file() and not are_records:
        for name in files.keys() & {EPISODES_FILE, INFO_FILE}:
            raise InputError(f"{folder / name} is a run's own record. Choose another --out.")
    cites = any(name.endswith(".tex") and r"\cite{" in str(text) for name, text in files.items())
    if cites and not (folder / BIBLIOGRAPHY.name).exists():  # the author may have edited it
        files = {**files, BIBLIOGRAPHY.name: BIBLIOGRAPHY.read_text(encoding="utf-8")}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_atomically(folder / name, content)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another place."
        ) from None
    return [folder / name for name in files]


def page_environment(folder: Path) -> jinja2.Environment:
    """Return a Jinja environment for the HTML templates in `folder`. It escapes users' text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number_text
    return environment
