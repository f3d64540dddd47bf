"""Deal an evaluation's episodes out to shards, in the same way on every machine."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from vigen.benchmark.evaluation.batches import PlannedCell
from vigen.errors import InputError
from vigen.results.records.run_info import MOST_SHARDS, Shard


def parse_shard(text: str) -> Shard:
    """Shard 0 is shard N, so that a job array may count from 0 or from 1."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text), re.ASCII)
    index, count = map(int, found.groups()) if found else (0, 0)
    if not (index <= count and 1 <= count <= MOST_SHARDS):
        raise InputError(
            f"--shard is '{text}'. Give I/N, such as 2/8 for the second of eight, "
            f"with I from 1 to N and N up to {MOST_SHARDS}."
        )
    return Shard(index=index or count, count=count)


def cells_of_shard(cells: Sequence[PlannedCell], shard: Shard) -> list[PlannedCell]:
    """Jobs are dealt in turn, so that each shard gets its share of the slow tasks.

    Shards are merged across runs: changing this order needs a new version of the run records.
    """
    jobs: dict[tuple[str, ...], int] = {}
    for cell in cells:
        key = _deck(cell)
        jobs[key] = max(jobs.get(key, 0), math.ceil(cell.episodes / cell.job_size))
    dealt, firsts = 0, {}
    for key in sorted(jobs):
        firsts[key], dealt = dealt, dealt + jobs[key]

    def narrowed(cell: PlannedCell) -> PlannedCell:
        turn = (shard.index - 1 - firsts[_deck(cell)]) % shard.count
        starts = range(turn * cell.job_size, cell.episodes, shard.count * cell.job_size)
        return replace(cell, job_starts=starts)

    return [narrowed(cell) for cell in cells]


def _deck(cell: PlannedCell) -> tuple[str, ...]:
    """A floor's episode is played once for all levels, so those must go to one shard."""
    entry = cell.entry
    test = () if entry.agent.kind == "floor" else (cell.protocol.id, cell.variant)
    return entry.task.name, entry.name, str(entry.train_seed), entry.checkpoint, *test
