"""A run's periodic evaluations: between its episodes, or beside them in a process of their own.

They give the learning curve. The training loop calls `start` and later `finished`, on either kind
of evaluator. `probe` is a few observations, on which the evaluated copy of the policy must act as
the learner does.
"""

import io
import queue
import sys
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.baselines.agents import BATCH_SIZE, Observation
from vigen.baselines.algorithms.drqv2 import DrQV2
from vigen.baselines.learner_policy import copy_policy
from vigen.baselines.network_agent import NetworkAgent
from vigen.baselines.probes import Probe
from vigen.benchmark.evaluation import video
from vigen.benchmark.evaluation.rollout import EpisodeResult, run_episodes
from vigen.benchmark.parallel.pool import WorkerSlot
from vigen.benchmark.parallel.process import Child, Failure, serve
from vigen.benchmark.training import inputs
from vigen.benchmark.training.runs import TRAINING_LEVEL, TrainingRun
from vigen.errors import RunError, VigenError

_CPU = torch.device("cpu")


class Evaluation(NamedTuple):
    frame: int
    scores: dict[str, dict[str, float]]  # by level: the mean "return", and any "success"
    video: bytes | None  # of the first episode in the training scene


class Evaluator:
    """Evaluates in the training process, so `start` returns only when the episodes are played.

    The policy acts as its checkpoint would, on start states that training does not use.
    `training_env` is borrowed for its level, to save building one more environment.
    """

    def __init__(
        self, run: TrainingRun, slot: WorkerSlot, training_env: gymnasium.Env | None = None
    ) -> None:
        self._run = run
        self._slot = slot
        self._training_env = training_env
        self._envs: dict[str, list[gymnasium.Env]] = {}
        self._finished: list[Evaluation] = []

    def start(self, frame: int, learner: DrQV2, probe: Probe) -> None:
        """Evaluate the learner's policy as it is now. `finished` gives the result."""
        size = self._run.values["image_size"]
        device = torch.device(self._slot.device)
        agent = NetworkAgent(copy_policy(learner, self._run.algorithm, probe), size, device)
        frames: list[np.ndarray] = []
        scores = {
            level: _means(self._play(agent, level, frames if level == TRAINING_LEVEL else []))
            for level in self._run.curve_levels
        }
        film = video.encode(frames) if self._run.video else None
        self._finished.append(Evaluation(frame, scores, film))

    def finished(self, *, wait: bool) -> list[Evaluation]:
        """Return the evaluations that ended since the last call; with `wait`, all that began."""
        done, self._finished = self._finished, []
        return done

    def close(self) -> None:
        for level in list(self._envs):
            self._close(level)

    def _play(
        self, agent: NetworkAgent, level: str, frames: list[np.ndarray]
    ) -> list[EpisodeResult]:
        """Play the level's episodes, and append the first one's frames to `frames`."""

        def watch(episode: int, observation: Observation) -> None:
            if episode == 0:
                frames.append(video.newest_frame(observation))

        count = self._run.values["eval_episodes"]
        seed = self._run.start_seeds[1]
        size = 1 if self._run.spec.needs_server else min(count, BATCH_SIZE)
        envs = self._environments(level, size)
        # A single environment is played through `act` alone, without the agent's batched calls.
        player = agent if size > 1 else SimpleNamespace(act=agent.act)
        results: list[EpisodeResult] = []
        for first in range(0, count, size):
            batch = range(first, min(first + size, count))
            results += run_episodes(envs, player, seed, batch, watch)
        return results

    def _environments(self, level: str, count: int) -> list[gymnasium.Env]:
        """Return a level's environments and close the rest: five of Robosuite's take a gigabyte."""
        for other in set(self._envs) - {level}:
            self._close(other)
        lent = [self._training_env] if self._training_env and level == self._run.level else []
        own = self._envs.setdefault(level, [])
        while len(lent + own) < count:
            own.append(inputs.make_env(self._run, self._slot, level))
        return lent + own

    def _close(self, level: str) -> None:
        for env in self._envs.pop(level):
            env.close()


class SideEvaluator:
    """An `Evaluator` in another process, so that training goes on meanwhile."""

    def __init__(self, run: TrainingRun, slot: WorkerSlot) -> None:
        self._run = run
        self._slot = slot
        self._answers: queue.SimpleQueue[Evaluation | Failure] = queue.SimpleQueue()
        self._child = Child(__name__, sys.path, self._answers.put)
        self._running = 0
        self._finished: list[Evaluation] = []

    def start(self, frame: int, learner: DrQV2, probe: Probe) -> None:
        self._finished = self.finished(wait=True)  # so that copies of the policy do not pile up
        weights = io.BytesIO()
        torch.save(learner.state_dict(), weights)
        self._child.send((self._run, self._slot, frame, weights.getvalue(), probe))
        self._running += 1

    def finished(self, *, wait: bool) -> list[Evaluation]:
        done, self._finished = self._finished, []
        while self._running and (wait or not self._answers.empty()):
            answer = self._answers.get()
            self._running -= 1
            if isinstance(answer, Failure):
                raise RunError(f"An evaluation failed: {answer.reason} The same command resumes.")
            done.append(answer)
        return done

    def close(self) -> None:
        self._child.stop()


def _means(outcomes: list[EpisodeResult]) -> dict[str, float]:
    means = {"return": fmean(outcome.total_reward for outcome in outcomes)}
    if outcomes[0].success is not None:
        means["success"] = fmean(bool(outcome.success) for outcome in outcomes)
    return means


def main() -> None:
    """Serve one run's evaluations, as its side process."""
    ready: list[Any] = []  # the evaluator and the learner, built at the first request

    def evaluate(
        request: tuple[TrainingRun, WorkerSlot, int, bytes, Probe], _: object
    ) -> Evaluation | Failure:
        run, slot, frame, weights, probe = request
        try:
            if not ready:
                ready.extend([Evaluator(run, slot), inputs.make_learner(run, _CPU)])
            evaluator, learner = ready
            learner.load_state_dict(torch.load(io.BytesIO(weights), _CPU, weights_only=True))
            evaluator.start(frame, learner, probe)
        except Exception as error:  # such as in a user's own network
            return Failure(str(error) if isinstance(error, VigenError) else explain_failure(error))
        return evaluator.finished(wait=True)[0]

    serve(evaluate)
