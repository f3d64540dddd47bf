"""A floor is what an agent earns without looking: the score of the `zero` or `random` agent.

Those two agents are scored like any other, so their results are cells too (`sources/cells.py`).
Tables show the better of the two beside each score.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from vigen.files import cache_dir
from vigen.results.grouping import grouped
from vigen.results.records.runs import INFO_FILE, read_run
from vigen.results.scores.pooling import Score
from vigen.results.sources import paper
from vigen.results.sources.cells import ALTERED, FLOOR, INCOMPLETE, OFF_PROTOCOL, Cell
from vigen.results.sources.runs import evidence_of_runs

FOLDER = Path(__file__).parents[1] / "floors"
AGENTS = ("zero", "random")


class Floors:
    """This looks up the floors of a task and level.

    It draws on the runs that ship in `FOLDER`, on any floor agents among `cells`, and on the cache.
    An evaluation fills the cache when it first scores a task from `vigen.register_env`.
    """

    def __init__(self, cells: Sequence[Cell] = ()) -> None:
        self._cells = _by_agent_and_test([*_shipped(FOLDER), *cells])
        self._protocol_ids = {cell.protocol_id for own in self._cells.values() for cell in own}
        # Users may register different environments under one task name. So the cached floors are
        # kept apart, and serve only a run whose physics or protocol id is the same.
        self._measured = _by_agent_and_test(_read_floors(measured_folder()))

    def at(
        self, suite: str, level: str, tasks: Sequence[str], variants: Sequence[str]
    ) -> list[Score]:
        """Return the scores of `zero` and `random` under the benchmark's settings for the level.

        An agent that lacks one of these tasks or variants is left out.
        """
        scores = []
        for agent in AGENTS:
            cells = [
                self._on_protocol(agent, suite, task, variant, level)
                for task in tasks
                for variant in variants
            ]
            if cells and all(cells):
                scores.append(Score(tuple(filter(None, cells))))
        return scores

    def has_protocol(self, protocol_id: str) -> bool:
        """Tell whether a shipped floor, or one among `cells`, has this protocol id."""
        return protocol_id in self._protocol_ids

    def are_known_for(self, cell: Cell) -> bool:
        """Tell whether both floors are known for the cell's test."""
        return all(self._under(agent, cell) for agent in AGENTS)

    def highest_under(self, score: Score) -> float | None:
        """Return the higher of the two floors under the conditions that `score` was measured in.

        It is None unless both are known for each of the score's tasks and variants.
        """
        means = []
        for agent in AGENTS:
            tests = {(cell.task, cell.variant): cell for cell in score.cells}
            cells = [self._under(agent, cell) for cell in tests.values()]
            if not all(floor and floor.metric == score.first.metric for floor in cells):
                return None
            found = filter(None, cells)
            alike = map(paper.as_published, found) if score.first.raised_to_zero else found
            means.append(Score(tuple(alike)).mean)
        return max(means)

    def _under(self, agent: str, cell: Cell) -> Cell | None:
        """Return the score of the floor `agent` on the cell's test, if it is known."""
        key = agent, cell.suite, cell.task, cell.variant
        floors = [*self._cells.get(key, []), *self._measured.get(key, [])]
        if cell.conditions:  # the cell comes from a run with its run.json
            # A floor does not see pixels, so it holds for any level, renderer and pack. One that is
            # off-protocol serves only rows that played its very episodes.
            def merit(floor: Cell) -> tuple[bool, bool]:
                same_episodes = _episodes(floor) == _episodes(cell)
                return OFF_PROTOCOL not in floor.marks, same_episodes

            physics = cell.conditions.physics
            alike = [f for f in floors if f.conditions and f.conditions.physics == physics]
            return max((f for f in alike if any(merit(f))), key=merit, default=None)
        if cell.episodes:  # a table of episodes, where only the protocol id tells the conditions
            return next((f for f in floors if f.protocol_id == cell.protocol_id), None)
        # A published, cited or supplied score is taken to have the benchmark's settings.
        if own := self._on_protocol(*key, cell.level):
            return own
        # A level without variants changes only pixels, so the floor at `train` holds there too.
        pixels_only = not any(paper.variants(cell.suite, cell.level))
        return self._on_protocol(*key, "train") if pixels_only else None

    def _on_protocol(
        self, agent: str, suite: str, task: str, variant: str, level: str
    ) -> Cell | None:
        """Return the floor that followed the protocol, under the task's newest version."""
        floors = self._cells.get((agent, suite, task, variant), [])
        return max(
            (floor for floor in floors if floor.level == level and OFF_PROTOCOL not in floor.marks),
            key=lambda floor: floor.conditions.task_version if floor.conditions else 0,
            default=None,
        )


def _by_agent_and_test(cells: Sequence[Cell]) -> dict[tuple[str, str, str, str], list[Cell]]:
    usable = [c for c in cells if c.kind == FLOOR and not c.marks & {INCOMPLETE, ALTERED}]
    return grouped(usable, lambda cell: (cell.method, cell.suite, cell.task, cell.variant))


def _episodes(cell: Cell) -> object:
    """Return the number of episodes and the evaluation seed, if they are known."""
    return cell.conditions.episodes if cell.conditions else None


def measured_folder() -> Path:
    """Return the cache's folder for the floors of tasks from `vigen.register_env`."""
    return cache_dir() / "floors"


@cache
def _shipped(folder: Path) -> list[Cell]:
    return _read_floors(folder)


def _read_floors(folder: Path) -> list[Cell]:
    runs = [read_run(path.parent) for path in sorted(folder.glob(f"*/{INFO_FILE}"))]
    return [cell for run in runs for cell in evidence_of_runs([run]).cells]
