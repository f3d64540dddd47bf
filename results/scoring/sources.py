"""Find the runs and tables that a command was given."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import pandas as pd

from vigen import names
from vigen.difficulty_presets.loader import UPSTREAM_NAMES
from vigen.errors import InputError
from vigen.results import paper
from vigen.results.catalog import Catalog
from vigen.results.reading.score_table import (
    evidence_of_score_tables,
    read_score_table,
    with_known_tasks,
)
from vigen.results.reading.spellings import Spellings
from vigen.results.reading.table_reader import MissingColumnsError
from vigen.results.runs.records import EPISODES_FILE, INFO_FILE, Run, read_episode_table, read_run
from vigen.results.scoring.cells import Evidence
from vigen.results.scoring.run_cells import evidence_of_episode_tables, evidence_of_runs
from vigen.results.scoring.scores import one_checkpoint_a_seed

PUBLISHED = "published"  # in place of a path: the paper's scores, and those cited for DMC-GB

_Item = TypeVar("_Item")


def load_evidence(sources: Sequence[str], catalog: Catalog) -> Evidence:
    """Each source is a run, a folder of runs, a table of scores or episodes, or `published`."""
    score_tables, episode_tables, spellings = [], {}, Spellings(catalog)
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
    score_tables += [read_score_table(paper.DMC_GB_TABLE)] if PUBLISHED in sources else []
    episodes = evidence_of_episode_tables(episode_tables)
    evidence = (
        Evidence(list(paper.cells()) if PUBLISHED in sources else [])
        + evidence_of_runs(runs_among(sources), catalog)
        + Evidence(with_known_tasks(episodes.cells, spellings), episodes.notes)
        + evidence_of_score_tables(score_tables, catalog)
    )
    if not evidence.cells:
        raise InputError(f"{', '.join(sources)}: no episode has finished. Resume the run first.")
    return evidence


def _respelled(episodes: pd.DataFrame, spellings: Spellings) -> pd.DataFrame:
    columns = ["suite", "task", "level"]
    for (suite, task, level), rows in episodes.groupby(columns).groups.items():
        suite, task = spellings.task(task.rpartition("/")[2], suite)
        episodes.loc[rows, columns] = suite, task, spellings.level(level, suite)
    return episodes


def runs_among(sources: Sequence[str]) -> list[Run]:
    """The runs that the sources of `load_evidence` hold."""
    paths = (Path(source).expanduser() for source in sources if source != PUBLISHED)
    folders = [folder for path in paths if not _is_table(path) for folder in run_folders(path)]
    return [read_run(folder) for folder in distinct(folders)]


def method_evidence(
    name_or_path: str, pool: Evidence, catalog: Catalog, *, names_first: bool
) -> Evidence:
    """A method of `pool` by its name, or else what the path holds."""
    cells, notes = one_checkpoint_a_seed(pool.cells)
    methods = dict.fromkeys(cell.method for cell in cells)
    is_name = names_first and name_or_path in methods
    if not is_name and Path(name_or_path).expanduser().exists():
        return load_evidence([name_or_path], catalog)
    published = {names.fold(cell.method) for cell in paper.cells()}
    if names.fold(name_or_path) in published - set(map(names.fold, methods)):
        raise InputError(
            f"The runs hold no {name_or_path}, only {', '.join(methods)}. For the paper's scores, "
            f"add the word {PUBLISHED} to --runs."
        )
    method = name_or_path if is_name else names.resolve(name_or_path, methods, "file or method")
    return Evidence([cell for cell in cells if cell.method == method], pool.notes + notes)


def narrowed(items: list[_Item], catalog: Catalog, **wanted: str | None) -> list[_Item]:
    """The items whose attributes have these names, however they are spelled."""
    for attribute, name in wanted.items():
        if name is not None:
            known = sorted({getattr(item, attribute) for item in items})
            aliases = {f"eval-{k}": k for k in known} | UPSTREAM_NAMES
            spellings = Spellings(catalog)
            if attribute == "suite":
                aliases[name] = spellings.suite(name)
            elif attribute == "task":
                suite, aliases[name] = spellings.task(name, "")
                items = narrowed(items, catalog, suite=suite) if "/" in name else items
            chosen = names.resolve(name, known, attribute, aliases)
            items = [item for item in items if getattr(item, attribute) == chosen]
    return items


def run_folders(path: Path) -> list[Path]:
    """The run at `path`, or else those beneath it."""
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
    return list({path.resolve(): path for path in paths}.values())


def _is_table(path: Path) -> bool:
    return path.is_file() and not _is_part_of_run(path)


def _is_part_of_run(path: Path) -> bool:
    return path.name in (EPISODES_FILE, INFO_FILE) and path.with_name(INFO_FILE).is_file()
