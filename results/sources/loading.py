"""Find the runs and tables that a command was given.

`load_evidence` reads them all into one `Evidence`: a list of cells, which are single agents' scores
(`cells.py`), with notes for the reader. The `catalog` knows the registered tasks.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, TypeVar

import pandas as pd

from vigen import names
from vigen.difficulty_presets.loader import UPSTREAM_NAMES
from vigen.errors import InputError
from vigen.results.catalog import Catalog
from vigen.results.reading.table_reader import MissingColumnsError
from vigen.results.records.runs import EPISODES_FILE, INFO_FILE, Run, read_episode_table, read_run
from vigen.results.sources import paper
from vigen.results.sources.cells import Evidence
from vigen.results.sources.frames import runs_of_frame
from vigen.results.sources.runs import evidence_of_episode_tables, evidence_of_runs
from vigen.results.sources.spellings import Spellings
from vigen.results.sources.tables import (
    evidence_of_score_tables,
    read_score_table,
    with_known_tasks,
)

PUBLISHED = "published"  # in place of a path: the paper's scores, and those cited for DMC-GB
ScoreSource: TypeAlias = str | Path | pd.DataFrame

_Item = TypeVar("_Item")


def load_evidence(sources: Sequence[ScoreSource], catalog: Catalog) -> Evidence:
    """Return the cells of all the sources.

    Each is a run, a folder of runs, a table of scores or episodes (as a file or a DataFrame), or
    the word `published`.
    """
    if not sources:
        raise InputError(f"Give a run, a table of scores, or the word {PUBLISHED}.")
    named = []
    runs = []
    tables = {}  # what messages call each DataFrame, by the path of its file
    with tempfile.TemporaryDirectory() as folder:
        for number, source in enumerate(sources, 1):
            if isinstance(source, str | Path):
                named.append(str(source))
            elif not isinstance(source, pd.DataFrame):
                raise InputError(f"A source is a path or a DataFrame, not {type(source).__name__}.")
            elif recorded := runs_of_frame(source):
                runs += recorded
            else:  # as a file it gets a table's checks and messages
                path = Path(folder, f"DataFrame {number}.csv")
                source.to_csv(path, index=False)
                tables[str(path)] = path.stem
        try:
            evidence = _read([*named, *tables], runs, catalog)
        except InputError as error:
            raise InputError(_without_paths(str(error), tables)) from None
    evidence.notes = [_without_paths(note, tables) for note in evidence.notes]
    return evidence


def _without_paths(text: str, names: Mapping[str, str]) -> str:
    for path, name in names.items():
        text = text.replace(path, name)
    return text


def _read(sources: Sequence[str], runs: Sequence[Run], catalog: Catalog) -> Evidence:
    """Read the paths and the word `published` in `sources`, and add the cells of `runs`."""
    spellings = Spellings(catalog)
    score_tables = []
    episode_tables = {}
    for path in (Path(source).expanduser() for source in sources if source != PUBLISHED):
        if not _is_table(path):
            continue
        try:
            score_tables.append(read_score_table(path))
        except MissingColumnsError as no_scores:
            try:
                episode_tables[path] = _respelled(read_episode_table(path), spellings)
            except MissingColumnsError:
                raise no_scores from None
    published = Evidence()
    if PUBLISHED in sources:
        published = Evidence(list(paper.cells()))
        score_tables.append(read_score_table(paper.DMC_GB_TABLE))
    episodes = evidence_of_episode_tables(episode_tables)
    evidence = (
        published
        + evidence_of_runs([*runs_among(sources), *runs], catalog)
        + Evidence(with_known_tasks(episodes.cells, spellings), episodes.notes)
        + evidence_of_score_tables(score_tables, catalog)
    )
    # Scores at a level such as hard-2023 get the published ones of `hard` beside them.
    evidence.cells += paper.twins_at({cell.level for cell in evidence.cells}, evidence.cells)
    if not evidence.cells:
        raise InputError(f"{', '.join(sources)}: no episode has finished. Resume the run first.")
    return evidence


def _respelled(episodes: pd.DataFrame, spellings: Spellings) -> pd.DataFrame:
    """Give the episodes' suites, tasks and levels our own names, in place."""
    columns = ["suite", "task", "level"]
    for (suite, task, level), rows in episodes.groupby(columns).groups.items():
        suite, task = spellings.task(task.rpartition("/")[2], suite)
        episodes.loc[rows, columns] = suite, task, spellings.level(level, suite)
    return episodes


def runs_among(sources: Sequence[str]) -> list[Run]:
    """Return the runs that these sources of `load_evidence` hold."""
    paths = (Path(source).expanduser() for source in sources if source != PUBLISHED)
    folders = [folder for path in paths if not _is_table(path) for folder in run_folders(path)]
    return [read_run(folder) for folder in distinct(folders)]


def narrowed(items: list[_Item], catalog: Catalog, **wanted: str | None) -> list[_Item]:
    """Return the items whose attributes have these names, however they are spelled.

    For example, `narrowed(cells, catalog, level="eval-hard")` keeps the cells at `hard`. None keeps
    every item. A name that no item has raises InputError.
    """
    for attribute, name in wanted.items():
        if name is None:
            continue
        known = sorted({getattr(item, attribute) for item in items})
        # RL-ViGen's own code has other names for the levels, such as eval-hard.
        aliases = {f"eval-{each}": each for each in known} | UPSTREAM_NAMES
        spellings = Spellings(catalog)
        if attribute == "suite":
            aliases[name] = spellings.suite(name)
        elif attribute == "task":
            suite, task = spellings.task(name, "")
            aliases[name] = task
            if "/" in name:
                items = narrowed(items, catalog, suite=suite)
        chosen = names.resolve(name, known, attribute, aliases)
        items = [item for item in items if getattr(item, attribute) == chosen]
    return items


def run_folders(path: Path) -> list[Path]:
    """Return the folder of the run at `path`, or else the folders of the runs beneath it."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if _is_part_of_run(path):
        return [path.parent]
    if (path / INFO_FILE).is_file():
        return [path]
    folders = sorted(info.parent for info in path.rglob(INFO_FILE)) if path.is_dir() else []
    if not folders:
        raise InputError(f"{path} holds no run. Give a folder that vigen-eval wrote.")
    return folders


def distinct(paths: Sequence[Path]) -> list[Path]:
    """Return one path for each file or folder, however often it was named."""
    return list({path.resolve(): path for path in paths}.values())


def _is_table(path: Path) -> bool:
    return path.is_file() and not _is_part_of_run(path)


def _is_part_of_run(path: Path) -> bool:
    return path.name in (EPISODES_FILE, INFO_FILE) and path.with_name(INFO_FILE).is_file()
