"""Measure the floors of a wrapped task the first time that a run needs them, and keep them.

A floor is the score of the `zero` or `random` agent. vigen ships them for its own tasks, but a
wrapped task is a user's Gymnasium environment, from `vigen.register_env`. `run.py` calls this after
an evaluation, and the floors are kept in the cache.
"""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vigen.benchmark.evaluation.plan import Plan
from vigen.benchmark.messages import note
from vigen.benchmark.request import EvaluationRequest
from vigen.results.records.runs import read_run
from vigen.results.scores.floors import AGENTS, Floors, measured_folder
from vigen.results.sources.cells import FLOOR
from vigen.results.sources.runs import evidence_of_runs


def measure_missing_floors(plan: Plan, run: Callable[[EvaluationRequest], Path]) -> None:
    """Have `run` score the floors on the episodes that the plan's agents played."""
    wrapped = {cell.entry.task.name for cell in plan.cells if cell.entry.task.wrapped}
    if not wrapped or plan.info.shard:
        return
    # Unlike the plan's cells, these are scores: one for each agent, task, level and variant.
    cells = evidence_of_runs([read_run(plan.folder)]).cells
    protocols = {protocol.id: protocol for protocol in plan.info.protocols}
    floors = Floors(cells)
    for cell in cells:
        if cell.task not in wrapped or cell.kind == FLOOR or floors.are_known_for(cell):
            continue
        note(f"Measuring the floors of {cell.suite}/{cell.task}, once.")
        parts = protocols[cell.protocol_id].parts
        measured_folder().mkdir(parents=True, exist_ok=True)
        # The run joins the other floors only once it is complete, since every table reads them all.
        with tempfile.TemporaryDirectory(dir=measured_folder()) as unfinished:
            request = EvaluationRequest(
                agents=AGENTS,
                suite=cell.suite,
                levels=["train"],
                tasks=[cell.task],
                episodes=parts["episodes"],
                seed=parts["seed"],
                action_repeat=parts["action_repeat"],
                workers=plan.request.for_this_machine().workers,
                out=Path(unfinished, "run"),
                quiet=plan.request.quiet,
            )
            folder = run(request)
            with suppress(OSError):  # another process has measured them meanwhile
                folder.rename(measured_folder() / cell.protocol_id)
        floors = Floors(cells)  # now with the ones that were just measured
