"""Training runs as jobs of a pool, with one progress bar."""

from collections.abc import Sequence
from dataclasses import dataclass

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.benchmark.messages import note
from vigen.benchmark.parallel.pool import ATTEMPTS, JobQueue, Pool, Report, WorkerCache, WorkerSlot
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.training.loop import TrainingProgress, train
from vigen.benchmark.training.runs import TrainingRun
from vigen.errors import InputError, RunError, VigenError
from vigen.progress import progress_bar


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """One training run, in the form of a job that a pool's worker can run."""

    training: TrainingRun
    group: None = None  # tells the pool that these jobs reuse nothing of one another's

    @property
    def label(self) -> str:
        return self.training.label

    def run(self, slot: WorkerSlot, cache: WorkerCache, report: Report) -> VigenError | None:
        """Train, and return any error: the pool would retry a raised one, only to meet it again."""
        try:
            train(self.training, slot, report)
        except VigenError as error:
            kind = InputError if isinstance(error, InputError) else RunError
            return kind(str(error))
        except OSError as error:
            return RunError(f"{error.strerror or error}. Mend that, and the same command resumes.")
        except Exception as error:  # such as in a user's own algorithm
            return RunError(explain_failure(error))
        return None


class TrainingQueue(JobQueue[TrainingJob]):
    """Hands training jobs to a pool, shows their progress, and collects their errors."""

    def __init__(self, runs: Sequence[TrainingRun]) -> None:
        super().__init__(map(TrainingJob, runs))
        self._runs = runs
        self._steps: dict[TrainingJob, int] = {}  # the step that each job last reported
        self._returns: dict[TrainingJob, float] = {}  # the evaluation return last shown
        self._errors: list[VigenError] = []
        self._finished = 0

    def train_in(self, pool: Pool) -> None:
        """Train every run. One that fails lets the others finish, and is raised at the end."""
        count = len(self._runs)
        errors = self._errors
        steps = sum(run.steps for run in self._runs)
        with progress_bar(steps, "steps") as self._bar:
            pool.run(self)
        if errors and count == 1:
            raise errors[0]
        if self._finished < count:
            kind = InputError if all(isinstance(e, InputError) for e in errors) else RunError
            raise kind(f"{count - self._finished} of {count} runs failed, as said above.")

    def on_progress(self, job: TrainingJob, value: TrainingProgress) -> None:
        if job in self._steps:
            self._bar.advance(value.step - self._steps[job])
        else:  # the first report says where the run resumed
            self._bar.advance(0, skipped=value.step)
        self._steps[job] = value.step
        if value.last_return not in (None, self._returns.get(job)):
            last = value.last_return or 0.0
            self._returns[job] = last
            frame = value.step * job.training.values["action_repeat"]
            note(f"{job.label}: return {last:.1f} by frame {frame:,}")

    def on_result(self, job: TrainingJob, result: VigenError | None) -> None:
        if result is None:
            self._finished += 1
        else:
            self._errors.append(type(result)(f"{job.label}: {result}"))
            if len(self._runs) > 1:
                note(str(self._errors[-1]))

    def on_failure(self, job: TrainingJob, failure: Failure) -> None:
        tried = f"Gave up after {ATTEMPTS} tries: {failure.reason} The same command resumes."
        error = InputError(f"{failure.reason}.") if failure.users_fault else RunError(tried)
        # A subclass's `on_result` expects a worker's answer, which this is not.
        TrainingQueue.on_result(self, job, error)
