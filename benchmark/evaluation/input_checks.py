"""The usual reasons that a sound agent scores like a floor, each tried in the clean scene."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vigen.baselines.agents import BATCH_SIZE
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.evaluation.estimates import (
    Estimate,
    estimate,
    estimate_difference,
    estimate_score,
    good_score,
    score_of,
)
from vigen.benchmark.evaluation.replays import Alteration, Replayer
from vigen.benchmark.parallel.process import Failure
from vigen.difficulty_presets.schema import Level
from vigen.results.spreadsheet_text import csv_text

# Both are shares of the way from the highest floor to a good score. Wrong input often earns a
# tenth of it, by moving with more purpose than a floor does, so beating the floors is not enough.
_SUSPICIOUS_BELOW = 0.5
_RESTORING_GAIN = 0.25

_USUAL_REPEATS = (1, 2, 4, 8)
WRAPPER_FILE, MANIFEST_FILE = "restored.py", "restored.csv"


# The wrapper that is written for the user holds the source of one of these.
def flip_rows(pixels: np.ndarray) -> np.ndarray:
    return pixels[:, ::-1]


def flip_columns(pixels: np.ndarray) -> np.ndarray:
    return pixels[:, :, ::-1]


def flip_both(pixels: np.ndarray) -> np.ndarray:
    return pixels[:, ::-1, ::-1]


def to_bgr(pixels: np.ndarray) -> np.ndarray:
    return pixels[[2, 1, 0, 5, 4, 3, 8, 7, 6]]


def flip_rows_to_bgr(pixels: np.ndarray) -> np.ndarray:
    return pixels[[2, 1, 0, 5, 4, 3, 8, 7, 6], ::-1]


def newest_first(pixels: np.ndarray) -> np.ndarray:
    return pixels[[6, 7, 8, 3, 4, 5, 0, 1, 2]]


def to_unit_range(pixels: np.ndarray) -> np.ndarray:
    return pixels.astype(np.float32) / 255


def to_centred_range(pixels: np.ndarray) -> np.ndarray:
    return pixels.astype(np.float32) / 255 - 0.5


def to_signed_range(pixels: np.ndarray) -> np.ndarray:
    return pixels.astype(np.float32) / 127.5 - 1


@dataclass(frozen=True)
class InputTransform:
    kind: str
    change: str
    alteration: Alteration | None = None
    action_repeat: int | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.change}"


_OF_PIXELS = (
    InputTransform("flip", "upside down", flip_rows),
    InputTransform("flip", "mirrored", flip_columns),
    InputTransform("flip", "turned by 180 degrees", flip_both),
    InputTransform("channel order", "BGR", to_bgr),
    InputTransform("channel order", "newest frame first", newest_first),
    InputTransform("flip and channel order", "upside down and BGR", flip_rows_to_bgr),
    InputTransform("input scale", "0 to 1", to_unit_range),
    InputTransform("input scale", "-0.5 to 0.5", to_centred_range),
    InputTransform("input scale", "-1 to 1", to_signed_range),
)


@dataclass(frozen=True)
class Trial:
    transform: InputTransform
    score: Estimate | None = None
    gain: Estimate | None = None  # over the same episodes as they were
    failure: str = ""


@dataclass(frozen=True)
class InputCheck:
    trials: list[Trial]
    helping: Trial | None  # the best, if any is worth a mention
    best_fix: InputTransform | None  # its transform, if that restores the score


def is_suspicious(entry: Entry, clean: np.ndarray, floor: np.ndarray) -> bool:
    gap = estimate(clean - floor)
    is_low = gap.mean < _SUSPICIOUS_BELOW * (good_score(entry.task) - floor.mean())
    return entry.agent.kind != "floor" and (is_low or not gap.is_positive)


def try_transforms(replayer: Replayer, level: Level, clean: np.ndarray, floor: float) -> InputCheck:
    """Each plays the first episodes. Those that raise the score the most then play the rest."""
    task = replayer.entry.task
    repeats = [n for n in _USUAL_REPEATS if n != replayer.action_repeat and n <= task.horizon]
    transforms = [*_OF_PIXELS, *(InputTransform("action repeat", str(n), None, n) for n in repeats)]
    scores: dict[InputTransform, list[float]] = {transform: [] for transform in transforms}
    failures: dict[InputTransform, str] = {}

    def play(chosen: Sequence[InputTransform], episodes: range) -> None:
        jobs = {
            job: transform
            for transform in chosen
            for job in replayer.jobs(
                level,
                episodes,
                alteration=transform.alteration,
                action_repeat=transform.action_repeat or replayer.action_repeat,
            )
        }
        for job, answer in replayer.play(list(jobs)).items():
            if isinstance(answer, Failure):
                failures.setdefault(jobs[job], answer.reason)
            else:
                scores[jobs[job]] += [score_of(task, outcome) for outcome in answer.outcomes]

    def gain(transform: InputTransform) -> Estimate:
        return estimate_difference(task, scores[transform] - clean[: len(scores[transform])])

    def best_first(chosen: Sequence[InputTransform]) -> list[InputTransform]:
        """A tie goes to the simpler change."""
        return sorted((s for s in chosen if s not in failures), key=lambda s: -gain(s).mean)

    first = range(min(BATCH_SIZE, len(clean)))
    play(transforms, first)
    finalists = [transform for transform in best_first(transforms)[:2] if gain(transform).mean > 0]
    play(finalists, range(len(first), len(clean)))
    trials = {s: Trial(s, estimate_score(task, scores[s]), gain(s)) for s in best_first(transforms)}
    trials |= {
        transform: Trial(transform, failure=reason) for transform, reason in failures.items()
    }
    needed = _RESTORING_GAIN * max(good_score(task) - floor, 0)
    return _weighed([trials[s] for s in best_first(finalists)], list(trials.values()), needed)


def _weighed(finalists: Sequence[Trial], trials: list[Trial], needed_gain: float) -> InputCheck:
    """A fix's gain is both clear and large. One of the two makes a change worth a mention."""

    def merits(trial: Trial) -> int:
        return sum([trial.gain.is_positive, trial.gain.mean > needed_gain]) if trial.gain else 0

    best = max(finalists, key=merits, default=None)
    if best is None or not merits(best):
        return InputCheck(trials, None, None)
    return InputCheck(trials, best, best.transform if merits(best) == 2 else None)


_WRAPPER = '''\
"""An agent of vigen's, with its input changed. {manifest} beside it names its task."""

import numpy as np

import vigen

AGENT = {source!a}


{function}

class Restored:
    def __init__(self, observation_space, action_space):
        self.agent = vigen.load_agent(AGENT, observation_space, action_space{stated})
        self.reset = getattr(self.agent, "reset", lambda: None)

    def act(self, observation):
        if isinstance(observation, dict):
            return self.agent.act(observation | {{"pixels": {name}(observation["pixels"]).copy()}})
        return self.agent.act({name}(observation).copy())
'''


def wrapper_files(alteration: Alteration, entry: Entry, action_repeat: int) -> dict[str, str]:
    """An agent that applies the change, and a manifest that scores it with no other flag."""
    agent = entry.agent
    stated = {"orientation": agent.flipped and agent.given_orientation, "weights": agent.weights}
    code = _WRAPPER.format(
        manifest=MANIFEST_FILE,
        source=entry.agent.source,
        stated="".join(f", {name}={str(value)!a}" for name, value in stated.items() if value),
        function=inspect.getsource(alteration),
        name=alteration.__name__,
    )
    row = {
        "path": f"{WRAPPER_FILE}:Restored",
        "agent": f"{entry.name} (restored)",
        "task": entry.task.id,
        "train_seed": entry.train_seed,
        "action_repeat": action_repeat,
        "image_size": entry.image_size,
    }
    for name, value in entry.sensors.changed().items():
        row[name] = " ".join(value) if isinstance(value, list) else value
    return {WRAPPER_FILE: code, MANIFEST_FILE: csv_text([list(row), list(row.values())])}
