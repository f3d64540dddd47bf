"""Turn the episodes of runs into cells, merging the runs and marking what is amiss.

A run is one evaluation's folder (`records/runs.py`). A cell is one trained agent's score on one
task, level and variant, and a mark is a warning on it (`cells.py`). A protocol's `parts` are the
settings under which a task was scored at a level, as `run.json` stores them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.catalog import Catalog
from vigen.results.grouping import grouped
from vigen.results.records.run_info import STANDARD_TRACK, AgentInfo, ProtocolInfo, RunInfo
from vigen.results.records.runs import EPISODE_KEY, MEASURES, TERMS, Run
from vigen.results.records.shards import shard_sets
from vigen.results.records.standards import is_outdated, is_test_level
from vigen.results.sources import paper
from vigen.results.sources.cells import (
    ALTERED,
    GUESSED_TASK,
    INCOMPLETE,
    OFF_PROTOCOL,
    OUTDATED,
    SAW_A_TEST,
    UNREPEATABLE,
    UNSTATED_PROTOCOL,
    Cell,
    Conditions,
    Episodes,
    Evidence,
    Metric,
    Setup,
)

_CELL_COLUMNS = [column for column in EPISODE_KEY if column != "episode"]


def evidence_of_runs(runs: Sequence[Run], catalog: Catalog | None = None) -> Evidence:
    """Return the cells of the runs, with a mark on each that is incomplete.

    Runs may be parts of one evaluation, so completeness is judged after merging them. With a
    `catalog`, scores under earlier versions of a task or level are marked too.
    """
    evidence = _merged((run.folder, cell) for run in runs for cell in _cells_of_run(run))
    protocols = {protocol.id: protocol for run in runs for protocol in run.info.protocols}
    short = _short_of_episodes(evidence.cells, protocols)
    unstarted = unstarted_tests(evidence.cells, runs)
    outdated = {p.id for p in protocols.values() if catalog and is_outdated(p, catalog)}

    def marked(cell: Cell) -> Cell:
        if _test(cell) in short or (cell.method, cell.suite, cell.task, cell.level) in unstarted:
            cell = replace(cell, marks=cell.marks | {INCOMPLETE})
        if cell.protocol_id in outdated:
            cell = replace(cell, marks=cell.marks | {OUTDATED})
        return cell

    evidence.cells = list(map(marked, evidence.cells))
    sets = shard_sets(runs)
    if short or unstarted:
        evidence.notes += [f"Incomplete: {gap}" for shards in sets for gap in shards.missing()]
    evidence.notes += [f"Doubled: {twice}" for shards in sets for twice in shards.doubled()]
    evidence.notes += [
        f"Incomplete: {method} has an agent with no episode on {task} at {level}."
        for method, _, task, level in sorted(unstarted)
    ]
    evidence.notes += [note for run in runs for note in _notes_of_jams(run)]
    return evidence


def _notes_of_jams(run: Run) -> Iterator[str]:
    """Yield a note on each agent whose Robosuite episodes a jammed gripper ended early.

    Nothing else makes one episode of a test shorter than another in that suite, except on `wipe`.
    That task has early ends of its own, and its tool has no fingers to jam.
    """
    if run.info.suite != "robosuite":
        return
    episodes = run.episodes[run.episodes["task"] != "wipe"]
    whole = episodes.groupby("protocol_id")["length"].transform("max")
    for (agent, task), short in episodes[episodes["length"] < whole].groupby(["agent", "task"]):
        yield (
            f"A jammed gripper ended {len(short)} of {agent}'s episodes on {task} early. Each "
            "keeps what it had earned."
        )


def evidence_of_episode_tables(tables: Mapping[Path, pd.DataFrame]) -> Evidence:
    """Return the cells of episodes that came without their `run.json`."""
    evidence = _merged((path, cell) for path in tables for cell in _cells_of_table(tables[path]))
    evidence.notes += [
        f"{path} has no run.json, so its set-up and completeness are unknown." for path in tables
    ]
    return evidence


def _cells_of_table(episodes: pd.DataFrame) -> Iterator[Cell]:
    """Yield a table's cells, with any assets, track and marks that its columns state."""
    terms = episodes.reindex(columns=list(TERMS), fill_value="")
    for (assets, track, marks), alike in episodes.groupby([terms[name] for name in TERMS]):
        setup = Setup("supplied", "episodes", assets, track or STANDARD_TRACK)
        stated = frozenset(mark.strip() for mark in marks.split(";")) - {""}
        yield from (replace(cell, setup=setup, marks=stated) for cell in _bare_cells(alike))


def _bare_cells(episodes: pd.DataFrame, own_metric: Metric = "return") -> Iterator[Cell]:
    """Yield a cell for each agent and test, with only what the episodes themselves tell.

    `own_metric` applies to a suite that the paper has no scores for.
    """
    indices = episodes["episode"].to_numpy()
    returns = episodes["return"].to_numpy()
    successes = episodes["success"].to_numpy()
    clipped = episodes["clipped"].fillna(0).to_numpy(np.int64)
    distances, collisions = episodes.reindex(columns=MEASURES).to_numpy(float, na_value=np.nan).T
    # Sort the rows by cell and episode, and cut where the cell changes, all in NumPy for speed.
    groups = episodes.groupby(_CELL_COLUMNS, dropna=False, sort=False).ngroup().to_numpy()
    order = np.lexsort((indices, groups))
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    keys = episodes.iloc[order[starts]][_CELL_COLUMNS].to_dict("records")
    seen = {(key["suite"], key["task"]) for key in keys}
    for key, rows in zip(keys, np.split(order, starts)[1:], strict=True):
        suite = key["suite"]
        seed = key["train_seed"]
        metric = paper.metric(suite, own_metric)
        scores = returns[rows] if metric == "return" else 100 * successes[rows]
        if np.isnan(scores).any():
            raise InputError(f"{suite} is scored by success, which {key['agent']}'s episodes lack.")
        yield Cell(
            method=key["agent"],
            seed="" if pd.isna(seed) else str(seed),
            checkpoint=key["checkpoint"],
            suite=suite,
            task=key["task"],
            level=key["level"],
            variant=key["variant"],
            metric=metric,
            score=float(scores.mean()),
            setup=Setup("supplied", "episodes"),
            protocol_id=key["protocol_id"] or UNSTATED_PROTOCOL,
            suite_tasks=paper.tasks(suite) or tuple(sorted(t for s, t in seen if s == suite)),
            episodes=Episodes(
                indices=indices[rows],
                scores=scores,
                successes=successes[rows],
                clipped=clipped[rows],
                distances=distances[rows],
                collisions=collisions[rows],
            ),
        )


def _cells_of_run(run: Run) -> Iterator[Cell]:
    """Yield a run's cells, with the set-up, training and marks that its `run.json` tells."""
    protocols = {protocol.id: protocol for protocol in run.info.protocols}
    setups = {protocol.id: _setup(protocol, run.info) for protocol in protocols.values()}
    conditions = {protocol.id: _conditions(protocol) for protocol in protocols.values()}
    agents = {
        (agent.agent, _seed_text(agent.train_seed), agent.checkpoint, task): agent
        for agent in run.info.agents
        for task in agent.tasks
    }
    for cell in _bare_cells(run.episodes, run.info.metric):
        protocol = protocols.get(cell.protocol_id)
        agent = agents.get((cell.method, cell.seed, cell.checkpoint, cell.task))
        if not (agent and protocol and (protocol.task, protocol.level) == (cell.task, cell.level)):
            raise InputError(
                f"{run.folder} has episodes of {cell.method} on {cell.task} at {cell.level} that "
                "its run.json does not list. Restore both files, or score again."
            )
        notes = [f"Off-protocol: {reason.rstrip('.')}" for reason in protocol.off_protocol]
        if run.altered:
            notes.append(f"Altered: the episodes of {run.folder} were edited after scoring")
        marks = {
            OFF_PROTOCOL: protocol.off_protocol,
            GUESSED_TASK: agent.task_guessed,
            ALTERED: run.altered,
            UNREPEATABLE: not agent.repeatable,
            SAW_A_TEST: is_test_level(cell.suite, agent.trained_on),
        }
        yield replace(
            cell,
            setup=setups[protocol.id],
            suite_tasks=tuple(sorted(run.info.suite_tasks)),
            kind=agent.kind,
            conditions=conditions[protocol.id],
            network=agent.network or "",
            trained_on=agent.trained_on or "",
            train_frames=agent.train_frames,
            trained_with=_trained_with(agent),
            notes=tuple(notes),
            marks=frozenset(mark for mark, applies in marks.items() if applies),
        )


def _trained_with(agent: AgentInfo) -> tuple[str, ...]:
    if agent.trained_with is not None:
        return tuple(agent.trained_with)
    # Earlier releases recorded the small training profile only in the name, as in "SVEA (small)".
    return ("the small profile",) if "(small" in (agent.algorithm or "") else ()


def _conditions(protocol: ProtocolInfo) -> Conditions:
    """Pick out the settings that decide which floors and `train` scores a cell is compared with."""
    parts = protocol.parts
    physics = ["task_version", "horizon", "action_repeat", "options", "simulators"]
    if any(parts.get("variants") or ()):  # another arm or road changes the physics too
        physics.append("factors")
    if "environment" in parts:  # the model and code of a task from `vigen.register_env`
        physics.append("environment")
    return Conditions(
        physics=short_id([parts.get(name) for name in physics]),
        view=(parts.get("camera"), parts.get("image_size"), protocol.track),
        episodes=(parts.get("episodes"), parts.get("seed")),
        task_version=parts.get("task_version", 1),
        control=(parts.get("action_repeat"), _words(parts.get("options", ""))),
    )


def _setup(protocol: ProtocolInfo, info: RunInfo) -> Setup:
    """Return the set-up of a protocol: its settings in words, its assets and its track."""
    # A task that needs no file of the pack still belongs with its level's other tasks.
    packs = [_assets(p.parts) for p in info.protocols if p.level == protocol.level]
    # Leaderboards store these words and check them, so they are part of that format.
    labels = {
        "renderer": "renderer {}",
        "renderer_version": "renderer version {}",
        "simulators": "{}",
        "episodes": "{} episodes",
        "seed": "evaluation seed {}",
    }
    words = [
        label.format(_words(protocol.parts[name]))
        for name, label in labels.items()
        if protocol.parts.get(name) is not None
    ]
    # `max` picks a pack's name over the empty name of a task that needs none.
    return Setup("measured", "; ".join(words), max(packs, default=""), protocol.track)


def _assets(parts: Mapping[str, Any]) -> str:
    """Return the names of the asset pack and the footage that a protocol draws on."""
    names = []
    if pack := (parts.get("assets") or {}).get("pack"):
        names.append(pack)
    if videos := parts.get("videos"):
        kind = "DAVIS" if videos["is_davis"] else "videos"
        names.append(f"{kind} {videos['sha256'][:6]}")
    return ", ".join(names)


def _words(part: Any) -> str:
    """Write a protocol's part as text. A mapping gives its `name`, and then each key and value."""
    if isinstance(part, dict):
        named = sorted(part.items(), key=lambda item: (item[0] != "name", item[0]))
        return ", ".join(_words(v) if k == "name" else f"{k} {_words(v)}" for k, v in named)
    return str(part)


def _seed_text(seed: int | None) -> str:
    return "" if seed is None else str(seed)


def _test(cell: Cell) -> tuple[str, ...]:
    """Return the key of one agent on one task and level. Its variants share that key."""
    return cell.method, cell.seed, cell.checkpoint, cell.protocol_id


def _merged(pieces: Iterable[tuple[Path, Cell]]) -> Evidence:
    """Join the pieces of each cell, which may come from several runs or tables."""
    groups = defaultdict(list)
    for path, cell in pieces:
        groups[*_test(cell), cell.suite, cell.task, cell.level, cell.variant].append((path, cell))
    cells = []
    repeated = 0
    for group in groups.values():
        cell, repeats = _join_pieces(group)
        cells.append(cell)
        repeated += repeats
    notes = [f"{repeated} episodes were given twice, and count once."] if repeated else []
    return Evidence(cells, notes)


def _join_pieces(pieces: Sequence[tuple[Path, Cell]]) -> tuple[Cell, int]:
    """Return one cell that has each episode once, and the number of repeats that were dropped."""
    cells = [cell for _, cell in pieces]
    cell = cells[0]
    parts = [piece.episodes for piece in cells if piece.episodes]
    if len(parts) == 1 and np.diff(parts[0].indices).all():  # one piece, without repeats
        return cell, 0
    columns = {
        field.name: np.concatenate([getattr(part, field.name) for part in parts])
        for field in fields(Episodes)
    }
    indices, scores = columns["indices"], columns["scores"]
    _, first, inverse = np.unique(indices, return_index=True, return_inverse=True)
    differing = indices[scores != scores[first][inverse]]
    if differing.size:
        raise InputError(
            f"Episode {differing[0]} of {cell.method} on {cell.task} at {cell.level} has two "
            f"different scores in {' and '.join(sorted({str(path) for path, _ in pieces}))}. "
            "Leave one out."
        )
    episodes = Episodes(**{name: column[first] for name, column in columns.items()})
    joined = replace(
        cell,
        score=float(episodes.scores.mean()),
        episodes=episodes,
        marks=frozenset(mark for piece in cells for mark in piece.marks),
        notes=tuple(dict.fromkeys(note for piece in cells for note in piece.notes)),
    )
    return joined, len(indices) - len(first)


def _short_of_episodes(
    cells: Sequence[Cell], protocols: dict[str, ProtocolInfo]
) -> set[tuple[str, ...]]:
    """Return the tests that lack some of their protocol's variants or episodes."""
    short = set()
    for test, variants in grouped(cells, _test).items():
        parts = protocols[variants[0].protocol_id].parts
        wanted = parts.get("episodes")
        full = [cell for cell in variants if cell.episodes and len(cell.episodes.indices) == wanted]
        if len(full) != len(parts.get("variants") or [""]):
            short.add(test)
    return short


def unstarted_tests(cells: Sequence[Cell], runs: Sequence[Run]) -> set[tuple[str, ...]]:
    """Return each method, suite, task and level at which a planned agent has no episode."""
    started = {(c.method, c.seed, c.checkpoint, c.suite, c.task, c.level) for c in cells}
    unstarted: set[tuple[str, ...]] = set()
    for run in runs:
        planned = {(p.suite, p.task, p.level) for p in run.info.protocols}
        for agent in run.info.agents:
            identity = agent.agent, _seed_text(agent.train_seed), agent.checkpoint
            for suite, task, level in planned:
                if task in agent.tasks and (*identity, suite, task, level) not in started:
                    unstarted.add((agent.agent, suite, task, level))
    return unstarted
