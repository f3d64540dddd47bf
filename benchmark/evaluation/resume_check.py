"""Before a run's stored episodes are reused, check that its agents still act as they did.

A hash covers an agent's files. It does not cover an environment variable or an installed package.
So `run.py` calls this when it resumes. A cell is one agent on one task, level and variant, and
its entry is that agent on that task.
"""

from dataclasses import replace

from vigen.benchmark.evaluation.plan import Plan
from vigen.benchmark.evaluation.rechecks import DIFFERENT, INCONCLUSIVE, RecordedEpisode, recheck
from vigen.benchmark.evaluation.replays import Replayer
from vigen.benchmark.messages import without_home
from vigen.errors import InputError
from vigen.results.grouping import grouped
from vigen.results.records.runs import read_run


def check_stored_episodes(plan: Plan) -> None:
    """Play one stored episode of each agent whose actions depend on code beyond vigen's.

    Raise InputError if one goes otherwise. Agents and tasks that never repeat exactly are skipped.
    """
    with_code = [
        cell
        for cell in plan.cells
        if (cell.entry.agent.runs_code or cell.entry.agent.has_outside_layers)
        and cell.entry.agent.repeatable
        and not (cell.entry.agent.failure or cell.entry.task.needs_server)
    ]
    if not with_code:
        return
    request = plan.request.for_this_machine()
    episodes = read_run(plan.folder).episodes
    sample = []
    for cells in grouped(with_code, lambda cell: cell.entry).values():
        for cell in cells:
            key = cell.key(0)  # any episode would do, since its number is not compared
            columns = ["agent", "checkpoint", "protocol_id", "variant"]
            rows = episodes[(episodes[columns] == [key[name] for name in columns]).all(axis=1)]
            if len(rows):
                first = rows.sort_values("episode").to_dict("records")[0]
                replayer = Replayer(cell.entry, replace(request, quiet=True), cell.action_repeat)
                sample.append(RecordedEpisode(first, plan.folder, replayer, cell.level))
                break
    for found in recheck(sample):
        if found.verdict in (DIFFERENT, INCONCLUSIVE):
            label = without_home(found.recorded.replayer.entry.agent.label)
            row = found.recorded.row
            raise InputError(
                f"{label} no longer acts as it did in episode {row['episode']} of {plan.folder}, "
                "although its files are the same. A variable, a package or the processor may have "
                "changed. Score it afresh: choose another --out, or delete that folder."
            )
