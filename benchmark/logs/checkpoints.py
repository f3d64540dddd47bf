"""Read a run of `vigen-eval --all-checkpoints` as curves of score against training frames.

The run's scores are read as cells, each of which is one checkpoint's score on one task, level and
variant. A cell's marks are caveats, such as being off the protocol, and become notes.
"""

from collections.abc import Sequence
from pathlib import Path

from vigen.errors import InputError
from vigen.results.figures.curves import CurveName, Logs
from vigen.results.grouping import grouped
from vigen.results.records.run_info import name_without_frame
from vigen.results.records.runs import INFO_FILE
from vigen.results.scores.pooling import Score
from vigen.results.sources.cells import MARK_NOTES, Cell
from vigen.results.sources.loading import load_evidence
from vigen.tasks import registry


def is_scored_run(path: Path) -> bool:
    """Tell whether the path is a folder that `vigen-eval` wrote, and so not a training log."""
    return (path / INFO_FILE).is_file()


def curves_of_runs(folders: Sequence[Path]) -> tuple[Logs, list[str]]:
    """Return the checkpoints' mean scores by curve, seed and frame, and notes for the figure."""
    evidence = load_evidence(folders, registry)
    cells = [cell for cell in evidence.cells if cell.train_frames is not None]
    if not cells:
        raise InputError(f"{folders[0]} has no checkpoint that states its frames. Give a log.")

    def curve(cell: Cell) -> CurveName:
        return CurveName(f"{cell.suite}/{cell.task}", cell.level, name_without_frame(cell.method))

    logs: dict[CurveName, dict[str, dict[int, float]]] = {}
    for name, of_curve in grouped(cells, curve).items():
        if len({cell.protocol_id for cell in of_curve}) > 1:
            raise InputError(f"{name.algorithm} has {name.task} under two protocols. Give one run.")
        points = grouped(of_curve, lambda cell: (cell.seed, cell.train_frames))
        for (seed, frame), point in points.items():
            if len({cell.checkpoint for cell in point}) > 1:
                raise InputError(f"{name.algorithm} has seed {seed} twice. Give each run a --name.")
            by_frame = logs.setdefault(name, {}).setdefault(seed, {})
            by_frame[frame or 0] = Score(tuple(point)).mean  # over the level's variants

    marks = {mark for cell in cells for mark in cell.marks}
    notes = [f"{note}." for note in dict.fromkeys(note for cell in cells for note in cell.notes)]
    notes += [note for mark, note in MARK_NOTES.items() if mark in marks]
    if successes := sorted({cell.suite for cell in cells if cell.metric != "return"}):
        notes.append(f"On {', '.join(successes)}, the scores are rates of success in percent.")
    return logs, notes
