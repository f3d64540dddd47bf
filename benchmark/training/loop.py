"""The one training loop."""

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
    last_return: float | None  # of the periodic evaluation
    device: str | None = None  # that trains the run


class _SimulatorFailed(RunError):
    pass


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
            aside = slot.evaluates_aside and run.values["eval_episodes"]
            lent = None if modalities else env  # an evaluation shows the policy only pixels
            evaluator = SideEvaluator(run, slot) if aside else Evaluator(run, slot, lent)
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
        self.run, self.env, self.evaluator, self.report = run, env, evaluator, report
        self.settings, self.device = run.settings, torch.device(slot.device)
        on_gpu = self.device.type == "cuda"
        self._device_name = torch.cuda.get_device_name(self.device) if on_gpu else "cpu"
        self.learner = inputs.make_learner(run, self.device)
        episodes = inputs.read_demonstrations(run)
        if episodes:
            inputs.check_orientation(episodes, env.reset(seed=run.start_seeds[0])[0])
        write_atomically(run.folder / SETTINGS_FILE, run.document_text())
        self.store = Store(run, self.learner, self.device)
        self.clock, rows, logs = self.store.restore()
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
        self._started, self._reported = time.monotonic() - self.clock.seconds, -math.inf
        if logs is None:
            self._preload(episodes)
            self._save()

    @property
    def frame(self) -> int:
        return self.clock.step * self.settings.action_repeat

    def train(self) -> None:
        """Evaluating and saving happen between episodes, where the simulator has no state."""
        every, curve = self.settings.eval_every, self.logs.rows["curve"]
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
        self._tell(now=True)

    def _play(self) -> None:
        """One episode, with the updates that fall within it."""
        clock = self.clock
        self._save_if_due()
        if clock.step == self.run.steps:
            return
        with _blaming_simulator():
            seed, options = self.run.start_seeds[0], {"episode": clock.episode}
            observation, _ = self.env.reset(seed=seed, options=options)
        pixels, joints = self._seen(observation)
        self.replay.begin(pixels[-3:], joints, self._others(observation))
        total, over, last_step = 0.0, False, clock.step + self.run.episode_steps
        while not over and clock.step < self.run.steps:
            tensors = (to_device(part[None], self.device) for part in (pixels, joints))
            if self.settings.compile:  # or else a CUDA graph would reuse memory that is still read
                torch.compiler.cudagraph_mark_step_begin()
            action = self.learner.act(next(tensors), next(tensors), clock.step)
            if not np.isfinite(action).all():
                self._diverged("its action")
            # A GPU works on the update while the simulator steps.
            self._update_if_due(clock.step + 1)
            with _blaming_simulator():
                observation, reward, terminated, truncated, _ = self.env.step(action)
            pixels, joints = self._seen(observation)
            others = self._others(observation)
            self.replay.add(action, float(reward), terminated, pixels[-3:], joints, others)
            clock.step += 1
            self._keep_if_due()
            total, over = total + float(reward), terminated or truncated or clock.step == last_step
            self._tell()
        clock.episode += 1
        losses = self.updater.mean_losses()
        for name, loss in losses.items():
            if not math.isfinite(loss):
                self._diverged(f"its {name}")
        if over:
            timing = {"updates": clock.updates, "seconds": round(self._seconds(), 1)}
            self.logs.add("train", self.frame, {"return": total, **timing, **losses})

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
        """A broken episode counts as cut short, never as a terminal, and is played again."""
        for tries_left in reversed(range(_TRIES)):
            try:
                return work()
            except _SimulatorFailed as failure:
                if not tries_left:
                    raise RunError(f"{failure} The same command resumes the run.") from None
                note(f"{self.run.label}: {failure} Trying again.")

    def _preload(self, episodes: list[Episode]) -> None:
        for episode in episodes:
            frames = self._shrunk(episode.pixels)
            self.replay.begin(frames[0], episode.joints[0], self._others(episode.sensed_at(0)))
            for step, action in enumerate(episode.actions, start=1):
                terminal = episode.terminated and step == len(episode.actions)
                reward = episode.rewards[step - 1]
                seen = frames[step], episode.joints[step], self._others(episode.sensed_at(step))
                self.replay.add(action, reward, terminal, *seen)

    def _seen(self, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
        pixels, joints = inputs.parts(observation)
        return self._shrunk(pixels), joints

    def _others(self, observation: Any) -> dict[str, np.ndarray]:
        return packed(observation, self.settings.replay_modalities, self.settings.shrink)

    def _shrunk(self, pixels: np.ndarray) -> np.ndarray:
        if self.settings.shrink == 1:
            return pixels
        return shrunk(torch.from_numpy(pixels), self.settings.shrink).byte().numpy()

    def _keep_if_due(self) -> None:
        """Keep a checkpoint at the first step that reaches each multiple, but for the last step."""
        every, repeat = self.run.keep_every, self.settings.action_repeat
        if every and self.frame % every < repeat and self.clock.step < self.run.steps:
            self._check_weights()
            self.store.keep(self.clock)

    def _save_if_due(self) -> None:
        if self.replay.unsaved >= self.settings.save_every:
            self._save()

    def _save(self) -> None:
        self._check_weights()
        self._log_evaluations(wait=True)  # a resumed run no longer has their weights
        self.clock.seconds = self._seconds()
        self.replay.save()
        self.store.save(self.clock, self.replay.count, self.logs.rows)
        self.logs.write()

    def _check_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.learner.state_dict().values()):
            self._diverged("a weight")

    def _diverged(self, what: str) -> NoReturn:
        self.logs.write()
        raise RunError(
            f"At frame {self.frame}, {what} stopped being a finite number. The last good "
            f"checkpoint is {self.run.folder / LATEST_FILE}. Try a lower learning_rate."
        )

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _tell(self, *, now: bool = False) -> None:
        if now or time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            curve = (row for row in self.logs.rows["curve"][::-1] if row["level"] == TRAINING_LEVEL)
            last = next((row["return"] for row in curve), None)
            self.report(TrainingProgress(self.clock.step, last, self._device_name))


def _expert_actions(episodes: list[Episode]) -> np.ndarray:
    """Return what the expert chose at each of the replay's rows. An episode's last has zeros."""
    return np.concatenate([np.pad(each.expert_actions, [(0, 1), (0, 0)]) for each in episodes])


@contextmanager
def _blaming_simulator() -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        raise RunError(f"In an evaluation, {error}.") from None
    except RunError as error:
        raise _SimulatorFailed(str(error)) from None
