"""Every table and figure is built from cells: one trained agent's result on one variant.

A level is a test condition, such as `hard`. Its variants are the robot arms, roads or weathers that
it is scored on; most levels have one, with an empty name. A protocol is all the settings under
which a task was scored at a level, and its id is their hash. A track is what the agent was given,
such as larger images, and each track is ranked apart.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from vigen.results.records.run_info import STANDARD_TRACK

# Who vouches for a number: the paper's authors, this harness, the user whose table it is, or a
# paper of which only a mean and a deviation are known.
Source = Literal["published", "measured", "supplied", "cited"]
Metric = Literal["return", "success_percent"]

CREDIT = "Yuan et al., RL-ViGen, NeurIPS 2023"  # for the published scores
UNSTATED_PROTOCOL = "unstated"  # the protocol id of a table that gives none
_DIFFICULTIES = ("train", "easy", "medium", "hard")
METRIC_LABELS = {"return": "return", "success_percent": "success (%)"}

# A mark is a warning that is shown beside a score. `MARK_NOTES` explains those without a comment.
PARTIAL = "partial"
OFF_PROTOCOL = "off-protocol"  # scored with other settings than the benchmark's
INCOMPLETE = "incomplete"
GUESSED_TASK = "guessed task"
ALTERED = "altered"  # episodes.csv was edited after scoring
UNKNOWN_TASK = "unknown task"  # a table names a task that its suite lacks
OUTDATED = "earlier version"
UNREPEATABLE = "unrepeatable"
SAW_A_TEST = "trained on a test level"
MARK_NOTES = {
    SAW_A_TEST: "Trained on a test level: the score is not zero-shot, and is ranked apart.",
    UNREPEATABLE: "Unrepeatable: the agent acts differently from the same seed, or was an object "
    "in its caller's process. Its score may depend on how the run was split.",
    PARTIAL: "Partial: not all of the suite's tasks, or not the paper's variants. It cannot be "
    "compared with a score over the whole suite.",
    INCOMPLETE: "Incomplete: episodes or scores are missing. To resume a run, repeat its command.",
    GUESSED_TASK: "Guessed task: the checkpoint names no task, so it was scored on each that fits "
    "and is in no aggregate. Name its task with --task or a manifest.",
    OUTDATED: "Earlier version: a later release corrected the task or level, so the score "
    "cannot be compared with today's. Score the agent again.",
}

FLOOR = "floor"  # the `kind` of the agents `zero` and `random`, which ignore what they see
DISTILLED_NOTE = (
    "Distilled: cloned from an expert that sees the state, not trained by reinforcement learning."
)
_KIND_LABELS = {"reference": "distilled", FLOOR: "floor"}


def labelled(method: str, kind: str | None, track: str = STANDARD_TRACK) -> str:
    """Return a method's name, with a label unless it was trained by RL in the standard track."""
    name = method
    if kind in _KIND_LABELS:
        name += f" ({_KIND_LABELS[kind]})"
    if track and track != STANDARD_TRACK:
        name += f" ({track})"
    return name


def level_order(level: str) -> tuple[str, int]:
    """Return a key that sorts levels by family, such as `camera`, and then by difficulty."""
    family, _, difficulty = level.rpartition("-")
    return (family, _DIFFICULTIES.index(difficulty)) if difficulty in _DIFFICULTIES else (level, -1)


@dataclass(frozen=True, order=True)
class Setup:
    """A set-up says where and how a score was got. Tasks are averaged only if they share one."""

    source: Source
    # The renderer, simulator versions, episodes and evaluation seed; or a citation.
    description: str = ""
    assets: str = ""  # the pack of textures and clips; empty where the level draws on none
    track: str = STANDARD_TRACK

    @property
    def details(self) -> str:
        """Return the description with "1 episodes" put right, for a reader.

        `description` itself keeps the plural, since leaderboards store that text.
        """
        return re.sub(r"\b1 episodes", "1 episode", self.description)

    @property
    def origin(self) -> str:
        """Return the words that say where a score of this set-up came from."""
        if self.source == "published":
            return f"published ({CREDIT})"
        if self.source == "cited":
            return f"cited ({self.description or 'no source is given'}), not measured here"
        if self.source == "supplied":
            return "supplied in a table, not measured here"
        return f"measured ({self.details})" if self.description else "measured"


@dataclass(frozen=True)
class Conditions:
    """Conditions are the parts of a protocol, grouped by what they decide."""

    physics: str  # a hash of all that decides the score of a blind agent, such as `zero`
    view: tuple[object, ...]  # the camera, the image's size, and the track
    episodes: tuple[object, ...]  # their number and the evaluation seed
    task_version: int
    control: tuple[object, ...]  # the action repeat and the task's options


@dataclass(frozen=True, eq=False)
class Episodes:
    """This holds a cell's episodes. Each array has one value for each episode."""

    indices: np.ndarray  # the episodes' numbers, ascending
    scores: np.ndarray  # returns, or 0 and 100 where the metric is success_percent
    successes: np.ndarray  # 1 or 0; NaN where the task defines no success
    clipped: np.ndarray  # how many action values were outside [-1, 1]
    distances: np.ndarray  # metres driven, in CARLA; NaN in other tasks
    collisions: np.ndarray  # their number, likewise


@dataclass(frozen=True, eq=False)
class Cell:
    """A cell is one trained agent's score on one task, level and variant."""

    method: str
    seed: str  # the training seed; empty when unknown
    suite: str
    task: str
    level: str
    variant: str
    metric: Metric
    score: float  # the mean over its episodes
    setup: Setup
    protocol_id: str
    suite_tasks: tuple[str, ...]  # the tasks that count in the suite's score
    # The sort of agent, where a run says: "checkpoint", "code" (the user's), "floor", or
    # "reference" (one of vigen's own, distilled from an expert that sees the state).
    kind: str = ""
    checkpoint: str = ""  # a short hash of the agent, not a path
    episodes: Episodes | None = None  # a table of scores has none
    marks: frozenset[str] = frozenset()
    conditions: Conditions | None = None  # known only for a run with its run.json
    network: str = ""  # a hash of a checkpoint's architecture, where it is known
    # Whether negative returns count as 0, as they do in the published locomotion scores.
    raised_to_zero: bool = False
    notes: tuple[str, ...] = ()  # sentences on this cell, without a full stop
    deviation: float | None = None  # the standard deviation that a cited score comes with
    cited_seeds: int | None = None  # how many seeds a cited score is the mean of
    trained_on: str = ""  # the level, where its checkpoint says
    train_frames: int | None = None
    trained_with: tuple[str, ...] = ()  # extras in training, such as demonstrations


@dataclass
class Evidence:
    """This holds cells, and what a reader should know about where they came from."""

    cells: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def all_notes(self) -> list[str]:
        """Return `notes`, and the cells' own notes, each with the methods that it concerns."""
        all_levels: dict[str, set[str]] = {}  # by method
        noted_levels: dict[str, dict[str, set[str]]] = {}  # by note, and then by method
        for cell in self.cells:
            all_levels.setdefault(cell.method, set()).add(cell.level)
            for note in cell.notes:
                noted_levels.setdefault(note, {}).setdefault(cell.method, set()).add(cell.level)

        notes = list(self.notes)
        for note, by_method in sorted(noted_levels.items()):
            concerned = []
            for method, levels in sorted(by_method.items()):
                if levels == all_levels[method]:
                    concerned.append(method)
                else:
                    concerned.append(f"{method} at {', '.join(sorted(levels))}")
            notes.append(f"{note} ({'; '.join(concerned)}).")
        return notes

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.cells + other.cells, self.notes + other.notes)
