"""Compute the leaderboard's rows, both to submit them and to check them later.

An entry is a `LeaderboardRow`. Its records are the evaluation runs that it was computed from, which
are stored beside the leaderboard. A cell is one trained agent's score on one task, level and
variant (`sources/cells.py`).
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from vigen.errors import InputError
from vigen.files import short_id
from vigen.results.catalog import Catalog
from vigen.results.grouping import grouped
from vigen.results.leaderboard.audit import audit
from vigen.results.leaderboard.board import LeaderboardRow
from vigen.results.records.run_info import AgentInfo, combined_id
from vigen.results.records.runs import EPISODE_KEY, Run
from vigen.results.records.shards import shard_sets, with_other_shards
from vigen.results.scores.pooling import Score, level_scores
from vigen.results.sources import paper
from vigen.results.sources.cells import GUESSED_TASK, INCOMPLETE, Cell, Evidence
from vigen.results.sources.runs import evidence_of_runs, unstarted_tests


def published_entries() -> list[LeaderboardRow]:
    """Return a row for each of the RL-ViGen paper's scores."""
    return [LeaderboardRow.of(score) for score in listed_scores(paper.cells())]


def measured_entries(
    runs: Sequence[Run], agents: Sequence[str], method: str, catalog: Catalog
) -> list[LeaderboardRow]:
    """Return the rows of one method. Raise InputError if the runs are unfit for a leaderboard.

    `agents` are names in the runs' `agent` column. Their checkpoints count as the training seeds of
    one method, which is listed as `method`.
    """
    _check_shards(runs)
    for run in runs:
        _check_intact(run)
        audit(run, agents, catalog)
    cells = [cell for cell in evidence_of_runs(runs, catalog).cells if cell.method in agents]
    _check_rankable(cells)
    for agent, _, task, level in sorted(unstarted_tests(cells, runs)):
        if agent in agents:
            raise InputError(f"{agent} is incomplete: {task} at {level} was not scored. Finish it.")
    tests_by_run = [(run, _tests_in(run, agents)) for run in runs]
    _check_no_overlap(cells, runs, agents)
    agent_of_checkpoint = {agent.checkpoint: agent for run in runs for agent in run.info.agents}
    entries = []
    for score in listed_scores([replace(cell, method=method) for cell in cells]):
        tests = {(cell.checkpoint, cell.protocol_id) for cell in score.cells}
        holders = [run for run, held in tests_by_run if tests & held]
        # Keep every shard of those runs, or a later check would find the evaluation incomplete.
        used = sorted(with_other_shards(holders, runs), key=record_id)
        own = [agent_of_checkpoint[checkpoint] for checkpoint, _ in tests]
        frames = [agent.train_frames for agent in own]
        entries.append(
            LeaderboardRow.of(
                score,
                agents=json.dumps(sorted(agents), ensure_ascii=False),
                records=" ".join(map(record_id, used)),
                records_sha256=" ".join(run.info.episodes_sha256 or "" for run in used),
                checkpoints_sha256=" ".join(sorted({agent.sha256 for agent in own})),
                weights_sha256=" ".join(sorted(set(map(_weights_sha256, own)))).strip(),
                trained_on=", ".join(sorted({agent.trained_on or "" for agent in own} - {""})),
                train_frames=max(filter(None, frames), default=None),
            )
        )
    return entries


def _weights_sha256(agent: AgentInfo) -> str:
    """Return the hash of the agent's file of weights, or nothing if it has none."""
    if agent.weights_sha256:
        return agent.weights_sha256
    # A checkpoint's own hash is that of its weights. Code and the floor agents have no such file.
    return "" if agent.kind in ("code", "floor") else agent.sha256


def record_id(run: Run) -> str:
    """Return the id under which a run is stored beside the leaderboard.

    It is a hash of all of `run.json`, which holds the hash of the episodes.
    """
    # Only the fields that the file has, so that a field added later changes no id.
    return short_id(run.info.model_dump(mode="json", exclude_unset=True))


def listed_scores(cells: Sequence[Cell]) -> list[Score]:
    """Return a score for each task, and for the tasks together where they make up the suite."""
    levels, _ = level_scores(Evidence(list(cells)))
    whole = [
        level.overall for level in levels if len(level.tasks) > 1 and level.overall.covers_suite
    ]
    return whole + [score for level in levels for score in level.tasks]


def _check_shards(runs: Sequence[Run]) -> None:
    """Raise InputError if a part of a split evaluation is missing, unfinished or given twice."""
    sets = shard_sets(runs)
    problems = [f"Incomplete: {gap}" for shards in sets for gap in shards.missing()]
    problems += [f"Doubled: {twice}" for shards in sets for twice in shards.doubled()]
    if problems:
        raise InputError(f"{' '.join(problems)} Give each shard once, and finished.")


def _check_intact(run: Run) -> None:
    """Raise InputError if the run is unfinished, or its files disagree with their hashes."""
    info = run.info
    if not (info.complete and info.episodes_sha256):
        raise InputError(f"{run.folder} is incomplete. Repeat its command to finish it.")
    if run.altered:
        problem = "episodes.csv does not have the hash that run.json records"
    elif any(protocol.id != short_id(protocol.parts) for protocol in info.protocols):
        problem = "a protocol in run.json does not hash to its id"
    elif info.protocol_id != combined_id(protocol.id for protocol in info.protocols):
        problem = "the protocols in run.json do not hash to its protocol_id"
    elif any(not agent.sha256.startswith(agent.checkpoint) for agent in info.agents):
        problem = "an agent's hash in run.json is not that of its episodes"
    else:
        return
    raise InputError(f"{run.folder} was altered: {problem}. Restore it, or score again.")


def _check_rankable(cells: Sequence[Cell]) -> None:
    """Raise InputError unless the cells are complete, and are the seeds of one method."""
    for cell in cells:
        which = f"{cell.method} on {cell.task} at {cell.level}"
        if INCOMPLETE in cell.marks:
            raise InputError(f"{which} is incomplete: episodes are missing. Finish the run.")
        if GUESSED_TASK in cell.marks:
            raise InputError(f"{which} has a guessed task. Score it with --task or a manifest.")
    kinds = sorted({cell.kind for cell in cells})
    if len(kinds) > 1:
        raise InputError(f"Agents of the kinds {' and '.join(kinds)} are not one method's seeds.")
    for (_, task), same in grouped(cells, lambda cell: (cell.suite, cell.task)).items():
        if len({cell.network for cell in same} - {""}) > 1:
            raise InputError(
                f"The checkpoints on {task} are different networks, so they are not one method's "
                "seeds. Submit each network under a name of its own."
            )
        levels = sorted({cell.trained_on for cell in same} - {""})
        if len(levels) > 1:
            raise InputError(
                f"The checkpoints on {task} were trained on {' and '.join(levels)}, so they are "
                "not one method's seeds. Submit each under a name of its own."
            )


def _tests_in(run: Run, agents: Sequence[str]) -> set[tuple[str, str]]:
    """Return each pair of checkpoint and protocol id that a run has episodes of."""
    chosen = run.episodes[run.episodes["agent"].isin(agents)]
    return set(zip(chosen["checkpoint"], chosen["protocol_id"], strict=True))


def _check_no_overlap(cells: Sequence[Cell], runs: Sequence[Run], agents: Sequence[str]) -> None:
    """Raise InputError if an episode, a checkpoint or a training seed would count twice."""
    episodes = pd.concat(run.episodes.assign(folder=str(run.folder)) for run in runs)
    episodes = episodes[episodes["agent"].isin(agents)]
    doubled = episodes[episodes.duplicated(list(EPISODE_KEY), keep=False)]
    if len(doubled):
        raise InputError(
            f"The runs overlap: {' and '.join(doubled['folder'].unique())} hold the same episodes "
            f"of checkpoint {doubled['checkpoint'].iloc[0]}. Submit one of them."
        )
    for same in grouped(cells, lambda cell: (cell.protocol_id, cell.variant)).values():
        where = f"on {same[0].task} at {same[0].level}"
        seeds = [cell.seed for cell in same]
        if len({cell.checkpoint for cell in same}) < len(same):
            raise InputError(f"The seeds overlap {where}: two are the same checkpoint. Drop one.")
        if len(set(seeds)) < len(seeds) or ("" in seeds and len(seeds) > 1):
            raise InputError(
                f"The checkpoints overlap {where}: they share a training seed or have none. Score "
                "one checkpoint a seed, and give each its train_seed in a manifest."
            )
