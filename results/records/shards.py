"""Runs that are shards of one evaluation: which belong together, and which are amiss."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from vigen.results.records.runs import Run


@dataclass(frozen=True)
class ShardSet:
    """The shards at hand of one evaluation."""

    count: int
    runs: dict[int, list[Run]]  # by index

    @property
    def all_runs(self) -> list[Run]:
        return [run for _, runs in sorted(self.runs.items()) for run in runs]

    def missing(self) -> list[str]:
        """A sentence on the shards that are absent, and one on each that is unfinished."""
        absent = [index for index in range(1, self.count + 1) if index not in self.runs]
        which = f"shards {_ranges(absent)} of {self.count} are"
        if len(absent) == 1:
            which = f"shard {absent[0]}/{self.count} is"
        gap = f"{which} missing from the evaluation that {self.all_runs[0].folder} is part of."
        return ([gap] if absent else []) + [
            f"shard {index}/{self.count} ({runs[0].folder}) is unfinished."
            for index, runs in sorted(self.runs.items())
            if not any(run.info.complete for run in runs)
        ]

    def doubled(self) -> list[str]:
        return [
            f"shard {index}/{self.count} is in {' and '.join(str(run.folder) for run in runs)}."
            for index, runs in sorted(self.runs.items())
            if len(runs) > 1
        ]


def shard_sets(runs: Iterable[Run]) -> list[ShardSet]:
    sets: dict[object, ShardSet] = {}
    for run in runs:
        if shard := run.info.shard:
            evaluation = (run.info.protocol_id, run.info.agent_identities(), shard.count)
            found = sets.setdefault(evaluation, ShardSet(shard.count, {}))
            found.runs.setdefault(shard.index, []).append(run)
    return list(sets.values())


def with_other_shards(chosen: Sequence[Run], runs: Sequence[Run]) -> list[Run]:
    """`chosen`, and those of `runs` that are shards of the same evaluations."""
    groups = (found.all_runs for found in shard_sets(runs))
    others = [run for group in groups if not set(chosen).isdisjoint(group) for run in group]
    return list(dict.fromkeys([*chosen, *others]))


def _ranges(numbers: Sequence[int]) -> str:
    """As a job array is written: 2,5-7."""
    spans = (list(span) for _, span in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{s[0][1]}-{s[-1][1]}" if len(s) > 1 else str(s[0][1]) for s in spans)
