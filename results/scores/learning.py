"""Find where a method did not learn its task, so that its test scores say little.

It is judged at the level `train` against the floor, the better score of zero and random actions.
"""

import math
from collections.abc import Sequence

from vigen.results.grouping import grouped
from vigen.results.scores.floors import Floors
from vigen.results.scores.pooling import Score
from vigen.results.sources.cells import FLOOR, Cell

# A method must get this share of the way from the floor to the highest possible score. Merely
# reaching for an object earns less.
_LEAST_PROGRESS = 0.2
NOT_LEARNT = "did not learn"
NOT_LEARNT_NOTE = (
    "Did not learn: in its own training scene, the method is not clearly above the floor on that "
    "task, so its bar says little about generalization."
)


def unlearnt_tasks(score: Score, cells: Sequence[Cell], floors: Floors) -> list[str]:
    """Return the score's tasks that its agents do not clearly solve at `train`.

    `cells` may hold their scores there. A task without one is not judged.
    """
    agents = {(cell.checkpoint, cell.task) for cell in score.cells if cell.checkpoint}
    at_train = [
        cell
        for cell in cells
        if cell.level == "train" and cell.kind != FLOOR and (cell.checkpoint, cell.task) in agents
    ]
    unlearnt = []
    for task, of_task in grouped(at_train, lambda cell: cell.task).items():
        by_protocol = grouped(of_task, lambda cell: cell.protocol_id).values()
        scores = [Score(tuple(alike)) for alike in by_protocol]
        surest = max(scores, key=lambda each: each.episode_count)
        floor = floors.highest_under(surest)
        if floor is None or is_clearly_above(surest, floor):
            continue
        # The interval over a few seeds can reach the floor although each of them learnt.
        if not all(is_clearly_above(Score((cell,)), floor) for cell in surest.cells):
            unlearnt.append(task)
    return sorted(unlearnt)


def is_clearly_above(score: Score, floor: float) -> bool:
    """Tell whether a score is above the floor beyond doubt, and by a margin that matters."""
    if score.interval and score.interval[0] <= floor:
        return False
    highest = score.possible[1]
    if math.isinf(highest):
        return score.mean > floor
    return score.mean >= floor + _LEAST_PROGRESS * (highest - floor)
