"""The training loop that every algorithm runs in.

A *step* is one action of the agent, and lasts `action_repeat` *frames*. The *learner* is the
algorithm's object, which acts and updates. A *slot* is the device and memory that the run may use.
To *save* is to write the state from which a run resumes; to *keep* is to write one of the
checkpoints that `--keep-every` asks for.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple, NoReturn

import gymnasium
import numpy as np
import torch
from filelock import FileLock, Timeout

from vigen.baselines.agents import Observation
from vigen.baselines.demonstrations import Episode
from vigen.baselines.devices import to_device
from vigen.baselines.networks import shrunk
from vigen.baselines.replay import Replay
from vigen.baselines.replay_modalities import packed
from vigen.benchmark.evaluation.rollout import AgentError
from vigen.benchmark.messages import note
from vigen.benchmark.parallel.pool import WorkerSlot
from vigen.benchmark.training import inputs
from vigen.benchmark.training.logs import Logs
from vigen.benchmark.training.periodic import Evaluator, SideEvaluator
from vigen.benchmark.training.runs import LATEST_FILE, SETTINGS_FILE, TRAINING_LEVEL, TrainingRun
from vigen.benchmark.training.saving import Store
from vigen.benchmark.training.sizes import sizes_of
from vigen.benchmark.training.updates import Updater, compiling_afresh, repeatable
from vigen.errors import InputError, RunError
from vigen.files import write_atomically

_TRIES = 3  # in a row, after which a failing simulator ends the run
_REPORT_SECONDS = 0.5


class TrainingProgress(NamedTuple):
    step: int
    last_return: float | None  # the latest periodic evaluation's mean return at `train`
    device: str | None = None  # "cpu", or the GPU's name


class _SimulatorFailed(RunError):
    """The simulator broke in an episode, which can be played again."""


def train(
    run: TrainingRun, slot: WorkerSlot, report: Callable[[TrainingProgress], None] = lambda _: None
) -> None:
    """Train `run` to its end, from where it was last saved."""
    run.folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(run.folder / ".lock", timeout=0))
        except Timeout:
            raise InputError(f"Another process is training {run.folder}. Let it finish.") from None
        run.check_folder()
        if not run.is_finished:
            stack.enter_context(repeatable(run.values["threads"], slot.device))
            if run.values["compile"]:
                stack.enter_context(compiling_afresh())
            modalities = run.values["replay_modalities"]
            env = stack.enter_context(inputs.make_env(run, slot, modalities=modalities))
            evaluator: Evaluator | SideEvaluator
            if slot.evaluates_aside and run.values["eval_episodes"]:
                evaluator = SideEvaluator(run, slot)
            else:
                # An evaluation shows the policy only pixels, so it cannot borrow a richer `env`.
                evaluator = Evaluator(run, slot, training_env=None if modalities else env)
            stack.callback(evaluator.close)
            trainer = _Trainer(run, slot, env, evaluator, report)
            with closing(trainer.logs):
                trainer.train()


class _Trainer:
    def __init__(
        self,
        run: TrainingRun,
        slot: WorkerSlot,
        env: gymnasium.Env,
        evaluator: Evaluator | SideEvaluator,
        report: Callable[[TrainingProgress], None],
    ) -> None:
        self.run = run
        self.env = env
        self.evaluator = evaluator
        self.report = report
        self.settings = run.settings
        self.device = torch.device(slot.device)
        on_gpu = self.device.type == "cuda"
        self._device_name = torch.cuda.get_device_name(self.device) if on_gpu else "cpu"
        self.learner = inputs.make_learner(run, self.device)
        episodes = inputs.read_demonstrations(run)
        if episodes:
            inputs.check_orientation(episodes, env.reset(seed=run.start_seeds[0])[0])
        write_atomically(run.folder / SETTINGS_FILE, run.document_text())
        self.store = Store(run, self.learner, self.device)
        self.clock, rows, logs = self.store.restore()  # `rows` counts the replay's rows
        sizes = sizes_of(run, sum(len(episode.pixels) for episode in episodes))
        fits = sizes.replay_bytes <= slot.replay_bytes
        self.replay = Replay(
            self.store.replay_file,
            sizes.row,
            sizes.capacity,
            sizes.slack,
            in_memory=fits,
            count=rows,
            device=self.device if sizes.replay_bytes <= slot.device_replay_bytes else None,
            expert_actions=_expert_actions(episodes) if self.settings.cloning else None,
        )
        self.updater = Updater(self.learner, self.replay, self.device)
        self.logs = Logs(run, logs, self.frame)
        self._started = time.monotonic() - self.clock.seconds
        self._reported = -math.inf
        if logs is None:  # a new run
            self._preload(episodes)
            self._save()

    @property
    def frame(self) -> int:
        return self.clock.step * self.settings.action_repeat

    def train(self) -> None:
        """Train to the end. Evaluate and save between episodes, when the simulator has no state."""
        every = self.settings.eval_every
        curve = self.logs.rows["curve"]
        # The number of the last period of `every` frames that had its evaluation.
        evaluated = curve[-1]["frame"] // every if curve else -1
        while self.clock.step < self.run.steps:
            if self.frame // every > evaluated:
                self._save_if_due()  # first, since a save waits for the running evaluation
                self._with_retries(self._evaluate)
                evaluated = self.frame // every
            self._with_retries(self._play)
            self._log_evaluations(wait=False)
        self._check_weights()
        self._with_retries(self._evaluate)
        self._log_evaluations(wait=True)
        self.logs.write()
        self.store.finish(self.clock)
        self._report_progress(now=True)

    def _play(self) -> None:
        """Play one episode, with the updates that fall within it."""
        clock = self.clock
        self._save_if_due()
        if clock.step == self.run.steps:
            return
        with _blaming_simulator():
            seed = self.run.start_seeds[0]
            observation, _ = self.env.reset(seed=seed, options={"episode": clock.episode})
        pixels, joints = self._network_inputs(observation)
        # `pixels` is a stack of RGB frames, (3 * frames, side, side). The replay stores only the
        # newest, and stacks them again when it samples.
        self.replay.begin(pixels[-3:], joints, self._extra_modalities(observation))
        episode_return = 0.0
        last_step = clock.step + self.run.episode_steps
        is_over = False
        while not is_over and clock.step < self.run.steps:
            if self.settings.compile:  # or else a CUDA graph would reuse memory that is still read
                torch.compiler.cudagraph_mark_step_begin()
            action = self.learner.act(
                to_device(pixels[None], self.device),
                to_device(joints[None], self.device),
                clock.step,
            )
            if not np.isfinite(action).all():
                self._raise_diverged("its action")
            # A GPU works on the update while the simulator steps.
            self._update_if_due(clock.step + 1)
            with _blaming_simulator():
                observation, reward, terminated, truncated, _ = self.env.step(action)
            pixels, joints = self._network_inputs(observation)
            others = self._extra_modalities(observation)
            self.replay.add(action, float(reward), terminated, pixels[-3:], joints, others)
            clock.step += 1
            self._keep_if_due()
            episode_return += float(reward)
            is_over = terminated or truncated or clock.step == last_step
            self._report_progress()
        clock.episode += 1
        losses = self.updater.mean_losses()
        for name, loss in losses.items():
            if not math.isfinite(loss):
                self._raise_diverged(f"its {name}")
        if is_over:
            timing = {"updates": clock.updates, "seconds": round(self._seconds(), 1)}
            self.logs.add("train", self.frame, {"return": episode_return, **timing, **losses})

    def _update_if_due(self, step: int) -> None:
        settings = self.settings
        has_begun = step * settings.action_repeat >= settings.first_update
        has_transitions = self.clock.step or settings.demonstrations
        if has_begun and has_transitions and step % settings.update_every == 0:
            self.updater.update(step)
            self.clock.updates += 1

    def _evaluate(self) -> None:
        if self.settings.eval_episodes:
            with _blaming_simulator():
                self.evaluator.start(self.frame, self.learner, self.store.probe)
            self._log_evaluations(wait=False)

    def _log_evaluations(self, *, wait: bool) -> None:
        for frame, scores, film in self.evaluator.finished(wait=wait):
            for level, values in scores.items():
                self.logs.add("curve", frame, values, level)
            self.logs.write()
            if film:
                (self.run.folder / "videos").mkdir(exist_ok=True)
                write_atomically(self.run.folder / "videos" / f"{frame}.mp4", film)

    def _with_retries(self, work: Callable[[], None]) -> None:
        """Do `work` again if the simulator breaks. A broken episode is cut short, not terminal."""
        for tries_left in reversed(range(_TRIES)):
            try:
                return work()
            except _SimulatorFailed as failure:
                if not tries_left:
                    raise RunError(f"{failure} The same command resumes the run.") from None
                note(f"{self.run.label}: {failure} Trying again.")

    def _preload(self, episodes: list[Episode]) -> None:
        """Put the demonstrations into the replay."""
        for episode in episodes:
            frames = self._shrunk(episode.pixels)
            self.replay.begin(
                frames[0], episode.joints[0], self._extra_modalities(episode.sensed_at(0))
            )
            for step, action in enumerate(episode.actions, start=1):
                terminal = episode.terminated and step == len(episode.actions)
                reward = episode.rewards[step - 1]
                others = self._extra_modalities(episode.sensed_at(step))
                self.replay.add(
                    action, reward, terminal, frames[step], episode.joints[step], others
                )

    def _network_inputs(self, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
        pixels, joints = inputs.parts(observation)
        return self._shrunk(pixels), joints

    def _extra_modalities(self, observation: Any) -> dict[str, np.ndarray]:
        return packed(observation, self.settings.replay_modalities, self.settings.shrink)

    def _shrunk(self, pixels: np.ndarray) -> np.ndarray:
        """Return the pixels at the network's size, averaged over squares of `shrink` a side."""
        if self.settings.shrink == 1:
            return pixels
        return shrunk(torch.from_numpy(pixels), self.settings.shrink).byte().numpy()

    def _keep_if_due(self) -> None:
        """Write a lasting checkpoint each time that the frame reaches a multiple of `keep_every`.

        The run's last step gets none, since `final.pt` is written there.
        """
        every = self.run.keep_every
        repeat = self.settings.action_repeat
        if every and self.frame % every < repeat and self.clock.step < self.run.steps:
            self._check_weights()
            self.store.keep(self.clock)

    def _save_if_due(self) -> None:
        if self.replay.unsaved >= self.settings.save_every:
            self._save()

    def _save(self) -> None:
        self._check_weights()
        self._log_evaluations(wait=True)  # a resumed run could not repeat a pending evaluation
        self.clock.seconds = self._seconds()
        self.replay.save()
        self.store.save(self.clock, self.replay.count, self.logs.rows)
        self.logs.write()

    def _check_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.learner.state_dict().values()):
            self._raise_diverged("a weight")

    def _raise_diverged(self, what: str) -> NoReturn:
        self.logs.write()
        raise RunError(
            f"At frame {self.frame}, {what} stopped being a finite number. The last good "
            f"checkpoint is {self.run.folder / LATEST_FILE}. Try a lower learning_rate."
        )

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _report_progress(self, *, now: bool = False) -> None:
        if now or time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            curve = (row for row in self.logs.rows["curve"][::-1] if row["level"] == TRAINING_LEVEL)
            last = next((row["return"] for row in curve), None)
            self.report(TrainingProgress(self.clock.step, last, self._device_name))


def _expert_actions(episodes: list[Episode]) -> np.ndarray:
    """Return the expert's action for each replay row of the demonstrations: (rows, actions).

    It is the action chosen on seeing that row's frame, so an episode's last row has zeros.
    """
    return np.concatenate([np.pad(each.expert_actions, [(0, 1), (0, 0)]) for each in episodes])


@contextmanager
def _blaming_simulator() -> Iterator[None]:
    """Mark a RunError as the simulator's, which is worth a retry. The agent's own is not."""
    try:
        yield
    except AgentError as error:
        raise RunError(f"In an evaluation, {error}.") from None
    except RunError as error:
        raise _SimulatorFailed(str(error)) from None
