"""Train runs side by side, with one progress bar."""

import queue
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from tqdm import tqdm

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.benchmark.children import Child, Failure, serve
from vigen.benchmark.messages import note
from vigen.benchmark.training.inputs import Slot
from vigen.benchmark.training.loop import Progress, train
from vigen.benchmark.training.runs import Run
from vigen.errors import InputError, RunError, VigenError

Report = Callable[[Run, Progress], None]


def train_all(runs: Sequence[Run], slots: Sequence[Slot]) -> None:
    """A run that fails leaves the others to finish."""
    with progress_bar(runs) as report:
        if len(slots) > 1:
            outcomes = _in_processes(runs, slots, report)
        else:
            outcomes = ((run, attempt(run, slots[0], partial(report, run))) for run in runs)
        raise_failures(outcomes, len(runs))


def raise_failures(outcomes: Iterator[tuple[Run, VigenError | None]], count: int) -> None:
    """Tell of each failure as it comes, and raise at the end if there was any."""
    errors = []
    for run, error in outcomes:
        if error:
            errors.append(type(error)(f"{run.label}: {error}"))
            if count > 1:
                note(str(errors[-1]))
    if errors and count == 1:
        raise errors[0]
    if errors:
        kind = InputError if all(isinstance(e, InputError) for e in errors) else RunError
        raise kind(f"{len(errors)} of {count} runs failed, as said above.")


def attempt(run: Run, slot: Slot, report: Callable[[Progress], None]) -> VigenError | None:
    try:
        train(run, slot, report)
    except VigenError as error:
        return (InputError if isinstance(error, InputError) else RunError)(str(error))
    except OSError as error:
        return RunError(f"{error.strerror or error}. Mend that, and the same command resumes.")
    except Exception as error:  # such as in a user's own algorithm
        return RunError(explain_failure(error))
    return None


@contextmanager
def progress_bar(runs: Sequence[Run]) -> Iterator[Report]:
    steps: dict[str, int] = {}
    returns: dict[str, float] = {}
    with tqdm(total=sum(run.steps for run in runs), unit="step", disable=None) as bar:

        def report(run: Run, progress: Progress) -> None:
            if run.label not in steps:
                # A resumed run's past must not count as speed.
                bar.total = (bar.total or 0) - progress.step
            bar.update(progress.step - steps.get(run.label, progress.step))
            steps[run.label] = progress.step
            if progress.last_return not in (None, returns.get(run.label)):
                returns[run.label] = last = progress.last_return or 0.0
                frame = progress.step * run.values["action_repeat"]
                note(f"{run.label}: return {last:.1f} by frame {frame:,}")

        yield report


def _in_processes(
    runs: Sequence[Run], slots: Sequence[Slot], report: Report
) -> Iterator[tuple[Run, VigenError | None]]:
    answers: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
    waiting, free = list(enumerate(runs)), list(slots)
    busy: dict[int, tuple[Slot, Child]] = {}

    def deliver(number: int, answer: object) -> None:
        answers.put((number, answer))

    try:
        while waiting or busy:
            while waiting and free:
                (number, run), slot = waiting.pop(0), free.pop(0)
                busy[number] = slot, Child(__name__, sys.path, partial(deliver, number))
                busy[number][1].send((run, slot))
            number, answer = answers.get()
            if isinstance(answer, Progress):
                report(runs[number], answer)
            elif number in busy:  # else it is the end of a child that we stopped
                slot, child = busy.pop(number)
                child.stop()
                free.append(slot)
                if isinstance(answer, Failure):
                    answer = RunError(f"{answer.reason} The same command resumes the run.")
                yield runs[number], answer
    finally:
        for _, child in busy.values():
            child.stop()


def main() -> None:
    serve(lambda request, report: attempt(request[0], request[1], report))
