"""An evaluation's job queue, which writes each finished job's rows.

Each job comes with the cells that record its episodes. A cell is one agent on one task, level and
variant. A job has several only for a floor (the `zero` or `random` agent), which does not look, and
so plays once for all the levels that differ only in looks.
"""

from collections.abc import Mapping

from vigen.benchmark.evaluation.batches import PlannedCell
from vigen.benchmark.evaluation.jobs import Scored, ScoringJob
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.pool import ATTEMPTS, JobQueue
from vigen.benchmark.parallel.process import Failure
from vigen.files import write_atomically
from vigen.progress import Bar
from vigen.results.records.actions import write_actions
from vigen.results.records.runs import RunWriter


class ScoringQueue(JobQueue[ScoringJob]):
    """This queue stores each job's rows, actions and videos, and lists what went wrong."""

    def __init__(
        self, jobs: Mapping[ScoringJob, list[PlannedCell]], writer: RunWriter, bar: Bar
    ) -> None:
        super().__init__(jobs)
        self.problems: list[str] = []
        self._cells = jobs
        self._writer = writer
        self._bar = bar
        self._shown: dict[ScoringJob, float] = {}  # the episodes that the bar counts for each
        self._stopped_agents: set[str] = set()  # by hash

    def on_progress(self, job: ScoringJob, value: int) -> None:
        """Move the bar. `value` is the job's agent steps so far, summed over its episodes."""
        self._show_progress(job, value / job.env_spec.agent_steps)

    def on_result(self, job: ScoringJob, result: Scored) -> None:
        self._show_progress(job, len(job.episodes))
        cells = self._cells[job]
        if job.agent.kind != "floor":  # a floor's actions follow from the seed
            actions = {outcome.episode: outcome.actions for outcome in result.outcomes}
            write_actions(self._writer.folder, cells[0].key(0), actions, result.machine)
        self._writer.append(
            cell.row(outcome, job.env_spec.level) for outcome in result.outcomes for cell in cells
        )
        for episode, content in result.videos.items():
            path = self._writer.folder / cells[0].video(episode)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)

    def on_failure(self, job: ScoringJob, failure: Failure) -> None:
        self._show_progress(job, 0)
        agent = job.agent
        reason = failure.reason.rstrip(".")
        if not failure.users_fault:
            self.problems.append(f"Gave up on {job.label} after {ATTEMPTS} tries: {reason}.")
        elif agent.sha256 not in self._stopped_agents:
            self._stopped_agents.add(agent.sha256)
            self.drop(lambda other: other.agent.sha256 == agent.sha256)
            stopped = f"Stopped {without_home(agent.label)}"
            self.problems.append(f"{stopped} on {job.env_spec.label}: {reason}.")
            if self.has_jobs():
                note(f"{stopped}. The other agents go on.")

    def _show_progress(self, job: ScoringJob, episodes: float) -> None:
        self._bar.advance(episodes - self._shown.get(job, 0))
        self._shown[job] = episodes
