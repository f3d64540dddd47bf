"""Deal an evaluation's episodes out to shards, in the same way on every machine.

With `--shard I/N`, N commands each play a part of one evaluation, and their runs are merged
afterwards. A cell is one agent on one task, level and variant, and a job is a block of its
episodes. A floor is the `zero` or `random` agent.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from vigen.benchmark.evaluation.batches import PlannedCell
from vigen.errors import InputError
from vigen.results.records.run_info import MOST_SHARDS, Shard


def parse_shard(text: str) -> Shard:
    """Parse `I/N`. Shard 0 is shard N, so that a job array may count from 0 or from 1."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text), re.ASCII)
    index, count = map(int, found.groups()) if found else (0, 0)
    if not (index <= count and 1 <= count <= MOST_SHARDS):
        raise InputError(
            f"--shard is '{text}'. Give I/N, such as 2/8 for the second of eight, "
            f"with I from 1 to N and N up to {MOST_SHARDS}."
        )
    return Shard(index=index or count, count=count)


def cells_of_shard(cells: Sequence[PlannedCell], shard: Shard) -> list[PlannedCell]:
    """Return the cells, each narrowed to the jobs that this shard runs.

    All jobs are numbered and dealt in turn, so that each shard gets its share of the slow tasks.
    Shards are merged across runs: changing this order needs a new version of the run records.
    """
    job_counts: dict[tuple[str, ...], int] = {}
    for cell in cells:
        key = _dealing_key(cell)
        job_counts[key] = max(job_counts.get(key, 0), math.ceil(cell.episodes / cell.job_size))
    first_job_numbers = {}
    dealt = 0
    for key in sorted(job_counts):
        first_job_numbers[key] = dealt
        dealt += job_counts[key]

    def narrowed(cell: PlannedCell) -> PlannedCell:
        # The first of the cell's jobs, counted from 0, that falls to this shard.
        turn = (shard.index - 1 - first_job_numbers[_dealing_key(cell)]) % shard.count
        starts = range(turn * cell.job_size, cell.episodes, shard.count * cell.job_size)
        return replace(cell, job_starts=starts)

    return [narrowed(cell) for cell in cells]


def _dealing_key(cell: PlannedCell) -> tuple[str, ...]:
    """Return the key that orders the cells. Cells with the same key are dealt alike."""
    entry = cell.entry
    key = (entry.task.name, entry.name, str(entry.train_seed), entry.checkpoint)
    if entry.agent.kind == "floor":  # its levels share their episodes, so they share a shard
        return key
    return (*key, cell.protocol.id, cell.variant)
