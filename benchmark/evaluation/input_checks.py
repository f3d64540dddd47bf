"""Find out whether a low score comes from a mismatch in the agent's input.

Each usual mismatch (a flip, the channel order, the scale, the action repeat) is undone in turn,
and the agent plays the clean scene again.

`diagnosis/run.py` and `log_check.py` call this. An entry is one agent on one task, the clean scene
is the one without any visual shift, and a floor is the score of the `zero` or `random` agent.
"""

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


# Each of these takes three stacked RGB frames, as (channel, row, column). The wrapper that is
# written for the user holds the source of one, so they may use nothing but NumPy.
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
    """A change to try: either an alteration of the pixels, or another action repeat."""

    kind: str  # such as "flip"
    change: str  # such as "upside down"
    alteration: Alteration | None = None
    action_repeat: int | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.change}"


_PIXEL_TRANSFORMS = (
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
class TransformTrial:
    """How the agent did under one transform: its score and gain, or else why it failed."""

    transform: InputTransform
    score: Estimate | None = None
    gain: Estimate | None = None  # over the same episodes without the transform
    failure: str = ""


@dataclass(frozen=True)
class InputCheck:
    """The result of trying every transform on one agent."""

    trials: list[TransformTrial]  # the largest gain first, and the failures last
    helping: TransformTrial | None  # the best trial, if its gain is clear or large
    best_fix: InputTransform | None  # that trial's transform, if its gain is both


def is_suspicious(entry: Entry, clean: np.ndarray, floor: np.ndarray) -> bool:
    """Tell whether the clean scores are so near the floor's that the input may be wrong.

    `clean` holds the agent's score in each episode, and `floor` the floor's in the same ones.
    """
    gap = estimate(clean - floor)
    is_low = gap.mean < _SUSPICIOUS_BELOW * (good_score(entry.task) - floor.mean())
    return entry.agent.kind != "floor" and (is_low or not gap.is_positive)


def try_transforms(replayer: Replayer, level: Level, clean: np.ndarray, floor: float) -> InputCheck:
    """Score the agent under each transform, against its `clean` scores by episode.

    Every transform plays one batch of episodes. The two that gain the most then play the rest.
    `floor` is the floor's mean score, from which the gain that counts as a fix is measured.
    """
    task = replayer.entry.task
    repeats = [n for n in _USUAL_REPEATS if n != replayer.action_repeat and n <= task.horizon]
    transforms = list(_PIXEL_TRANSFORMS)
    transforms += [InputTransform("action repeat", str(n), action_repeat=n) for n in repeats]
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
        """Sort the transforms that did not fail by their gain. A tie goes to the simpler one."""
        working = [transform for transform in chosen if transform not in failures]
        return sorted(working, key=lambda transform: -gain(transform).mean)

    first = range(min(BATCH_SIZE, len(clean)))
    play(transforms, first)
    finalists = [transform for transform in best_first(transforms)[:2] if gain(transform).mean > 0]
    play(finalists, range(len(first), len(clean)))
    trials = {}
    for transform in best_first(transforms):
        score = estimate_score(task, scores[transform])
        trials[transform] = TransformTrial(transform, score, gain(transform))
    for transform, reason in failures.items():
        trials[transform] = TransformTrial(transform, failure=reason)
    needed = _RESTORING_GAIN * max(good_score(task) - floor, 0)
    final_trials = [trials[transform] for transform in best_first(finalists)]
    return _judge(final_trials, list(trials.values()), needed)


def _judge(
    finalists: Sequence[TransformTrial], trials: list[TransformTrial], needed_gain: float
) -> InputCheck:
    """Pick the best finalist. It helps if its gain is clear or large, and is a fix if both.

    A gain is clear if its whole interval is above zero, and large if it exceeds `needed_gain`.
    """

    def merits(trial: TransformTrial) -> int:
        if trial.gain is None:
            return 0
        is_clear = trial.gain.is_positive
        is_large = trial.gain.mean > needed_gain
        return int(is_clear) + int(is_large)

    best = max(finalists, key=merits, default=None)
    if best is None or not merits(best):
        return InputCheck(trials, helping=None, best_fix=None)
    return InputCheck(trials, helping=best, best_fix=best.transform if merits(best) == 2 else None)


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
    """Return, by file name, an agent that applies the alteration and a manifest that scores it.

    The manifest is a CSV file for `--agent`, which states the agent's task and settings.
    """
    agent = entry.agent
    stated = {
        "orientation": agent.given_orientation if agent.flipped else None,
        "weights": agent.weights,
    }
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
