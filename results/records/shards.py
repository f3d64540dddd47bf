"""Find the runs that are shards of one evaluation, and the shards that are missing or doubled.

An evaluation can be split into numbered parts, its shards. Each is a run in a folder of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from vigen.results.records.runs import Run


@dataclass(frozen=True)
class ShardSet:
    """A set holds the shards of one evaluation that were given."""

    count: int  # how many shards the whole evaluation has
    runs: dict[int, list[Run]]  # by shard number, from 1; several if it was given twice

    @property
    def all_runs(self) -> list[Run]:
        return [run for _, runs in sorted(self.runs.items()) for run in runs]

    def missing(self) -> list[str]:
        """Return a sentence on the shards that are absent, and one on each that is unfinished."""
        sentences = []
        absent = [index for index in range(1, self.count + 1) if index not in self.runs]
        if absent:
            if len(absent) == 1:
                which = f"shard {absent[0]}/{self.count} is"
            else:
                which = f"shards {_ranges(absent)} of {self.count} are"
            folder = self.all_runs[0].folder
            sentences.append(f"{which} missing from the evaluation that {folder} is part of.")
        for index, runs in sorted(self.runs.items()):
            if not any(run.info.complete for run in runs):
                sentences.append(f"shard {index}/{self.count} ({runs[0].folder}) is unfinished.")
        return sentences

    def doubled(self) -> list[str]:
        """Return a sentence on each shard that is in more than one folder."""
        return [
            f"shard {index}/{self.count} is in {' and '.join(str(run.folder) for run in runs)}."
            for index, runs in sorted(self.runs.items())
            if len(runs) > 1
        ]


def shard_sets(runs: Iterable[Run]) -> list[ShardSet]:
    """Group the runs that are shards by their evaluation. Other runs are left out."""
    sets: dict[object, ShardSet] = {}
    for run in runs:
        if shard := run.info.shard:
            evaluation = (run.info.protocol_id, run.info.agent_identities(), shard.count)
            found = sets.setdefault(evaluation, ShardSet(shard.count, {}))
            found.runs.setdefault(shard.index, []).append(run)
    return list(sets.values())


def with_other_shards(chosen: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """Return `chosen`, and the runs among `runs` that are shards of the same evaluations."""
    groups = (found.all_runs for found in shard_sets(runs))
    others = [run for group in groups if not set(chosen).isdisjoint(group) for run in group]
    return list(dict.fromkeys([*chosen, *others]))


def _ranges(numbers: Sequence[int]) -> str:
    """Write ascending numbers as ranges, such as 2,5-7, as Slurm's job arrays take them."""
    spans: list[list[int]] = []
    for number in numbers:
        if spans and number == spans[-1][-1] + 1:
            spans[-1].append(number)
        else:
            spans.append([number])
    return ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)
