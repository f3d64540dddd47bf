"""Hand out jobs, store what comes back, and decide what to try again."""

from collections import Counter, deque
from collections.abc import Mapping
from itertools import chain

from tqdm import tqdm

from vigen.benchmark.jobs import Job, Scored, Setting
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.planning import Cell
from vigen.benchmark.worker import Answer, Failure, Progress
from vigen.files import write_atomically
from vigen.results.records import RunWriter

ATTEMPTS = 3
MOST_ABANDONED_JOBS = 3  # beyond which the fault is the machine's, and the run stops


class Ledger:
    def __init__(self, jobs: Mapping[Job, list[Cell]], writer: RunWriter, bar: tqdm) -> None:
        self.problems: list[str] = []
        self._cells = jobs
        self._writer = writer
        self._bar = bar
        self._waiting: dict[Setting, deque[Job]] = {}
        for job in jobs:
            self._waiting.setdefault(job.setting, deque()).append(job)
        self._running: dict[Job, float] = {}  # with the episodes that the bar shows for it
        self._attempts: Counter[Job] = Counter()
        self._stopped_agents: set[str] = set()
        self._abandoned = 0

    def has_jobs(self) -> bool:
        return bool(self._waiting) and self._abandoned < MOST_ABANDONED_JOBS

    def next_job(self, last: Setting | None) -> Job | None:
        return self._take(self._queue_for(last)[0]) if self.has_jobs() else None

    def next_job_after(self, last: Job | None) -> Job:
        """A checkpoint is slow to send, so a cluster's seat also stays with its agent."""
        jobs = self._queue_for(last.setting if last else None)
        busy = {job.agent.sha256 for job in self._running if job.setting == jobs[0].setting}
        same = (job for job in jobs if last and job.agent.sha256 == last.agent.sha256)
        untaken = (job for job in jobs if job.agent.sha256 not in busy)
        return self._take(next(chain(same, untaken, jobs)))

    def receive(self, job: Job, answer: Answer) -> None:
        if isinstance(answer, Progress):
            self._show(job, answer.steps / job.setting.agent_steps)
            return
        self._show(job, len(job.episodes) if isinstance(answer, Scored) else 0)
        del self._running[job]
        if isinstance(answer, Scored):
            self._store(job, answer)
        elif job.agent.sha256 in self._stopped_agents:
            pass
        elif answer.agents_fault:
            self._stop_agent(job, answer)
        else:
            self._try_again(job, answer)

    def _queue_for(self, last: Setting | None) -> deque[Job]:
        """Environments are slow to build, so a worker stays with a setting that no other has."""
        if last not in self._waiting:
            busy = Counter(job.setting for job in self._running)
            last = min(self._waiting, key=lambda setting: busy[setting])
        return self._waiting[last]

    def _take(self, job: Job) -> Job:
        self._waiting[job.setting].remove(job)
        if not self._waiting[job.setting]:
            del self._waiting[job.setting]
        self._running[job] = 0
        return job

    def _show(self, job: Job, episodes: float) -> None:
        left = (self._bar.total or 0) - self._bar.n  # rounding must not take it past its end
        self._bar.update(min(episodes - self._running[job], left))
        self._running[job] = episodes

    def _store(self, job: Job, scored: Scored) -> None:
        cells = self._cells[job]
        self._writer.append(
            cell.row(outcome, job.setting.level) for outcome in scored.outcomes for cell in cells
        )
        for episode, content in scored.videos.items():
            path = self._writer.folder / cells[0].video(episode)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)

    def _stop_agent(self, job: Job, failure: Failure) -> None:
        self._stopped_agents.add(job.agent.sha256)
        others = {
            setting: deque(other for other in jobs if other.agent.sha256 != job.agent.sha256)
            for setting, jobs in self._waiting.items()
        }
        self._waiting = {setting: jobs for setting, jobs in others.items() if jobs}
        self.problems.append(
            f"Stopped {without_home(job.agent.label)} on {_place(job)}: {failure.reason}."
        )
        if self._waiting:
            note(f"Stopped {without_home(job.agent.label)}. The other agents go on.")

    def _try_again(self, job: Job, failure: Failure) -> None:
        self._attempts[job] += 1
        what = f"episode {', '.join(map(str, job.episodes))} of {_place(job)}"
        if self._attempts[job] < ATTEMPTS:
            note(f"Retrying {what}: {failure.reason}")
            self._waiting.setdefault(job.setting, deque()).appendleft(job)
        else:
            self._abandoned += 1
            reason = failure.reason.rstrip(".")
            self.problems.append(f"Gave up on {what} after {ATTEMPTS} tries: {reason}.")


def _place(job: Job) -> str:
    setting = job.setting
    variant = f" ({setting.variant})" if setting.variant else ""
    return f"{setting.task.id} at {setting.level.name}{variant}"
