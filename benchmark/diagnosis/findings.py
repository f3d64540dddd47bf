"""What the episodes of a diagnosis show: each factor's drop, and the scores by scene.

A condition is one factor, such as light, at one strength. Its drop is the score in the clean
(training) scene minus its own, from the same start state. The floors are the `zero` and `random`
agents. A scene here is whatever varies between a condition's episodes: see `_scene_names`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from vigen.benchmark.diagnosis.ablations import TOGETHER, Condition
from vigen.benchmark.diagnosis.subject import Subject
from vigen.benchmark.evaluation.estimates import (
    Estimate,
    by_episode,
    estimate,
    estimate_difference,
    estimate_score,
)
from vigen.benchmark.evaluation.frame_check import FrameCheck
from vigen.benchmark.evaluation.input_checks import InputCheck
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.results.grouping import grouped
from vigen.results.sources.cells import METRIC_LABELS, labelled
from vigen.tasks.spec import TaskSpec

MOST_SCENES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class SceneResult:
    """The score and the drop in one scene, clip or variant of a condition."""

    name: str
    variant: str  # the robot arm, weather or road; empty if the level has none
    first_episode: int  # the index of the first episode that shows this scene
    score: Estimate
    drop: Estimate


@dataclass(frozen=True, eq=False)
class ConditionResult:
    """The episodes of one condition, beside the clean ones with the same start states."""

    task: TaskSpec
    condition: Condition
    rows: pd.DataFrame  # its rows of episodes.csv, with `score`, `drop` and `return_drop` added
    floor: float  # the better floor's mean score, with this condition's arm or road

    @cached_property
    def scores(self) -> np.ndarray:
        """The score of each episode, averaged over the variants."""
        return by_episode(self.rows)

    @cached_property
    def score(self) -> Estimate:
        return estimate_score(self.task, self.scores)

    @cached_property
    def drop(self) -> Estimate:
        drops = self.rows.groupby("episode")["drop"].mean().to_numpy()
        return estimate_difference(self.task, drops)

    @cached_property
    def scenes(self) -> list[SceneResult]:
        groups = self.rows.groupby(_scene_names(self.rows, self.condition.level), sort=False)
        return [
            SceneResult(
                name=str(name),
                variant=rows["variant"].iloc[0],
                first_episode=int(rows["episode"].iloc[0]),
                score=estimate_score(self.task, rows["score"].to_numpy()),
                drop=estimate_difference(self.task, rows["drop"].to_numpy()),
            )
            for name, rows in groups
        ]

    @property
    def scenes_shown(self) -> list[SceneResult]:
        """Return the scenes in their order, or only the worst if there are many."""
        worst = sorted(self.scenes, key=lambda scene: scene.score.mean)[:MOST_SCENES_SHOWN]
        return [scene for scene in self.scenes if scene in worst]

    @property
    def worst_episode(self) -> pd.Series | None:
        """Return the row with the largest drop, if any has one. The return breaks a tie."""
        worst = self.rows.sort_values(["drop", "return_drop"], ascending=False).iloc[0]
        return worst if (worst["drop"], worst["return_drop"]) > (0, 0) else None


def _scene_names(rows: pd.DataFrame, level: Level) -> pd.Series:
    """Return the name of each row's scene, by what varies between the level's episodes."""
    if len(level.variants) > 1:
        return rows["variant"]
    if level.texture:
        return "scene " + rows["scene"]
    if level.background and len(level.factor_names) == 1:
        clips = (level.background.first + rows["episode"]) % level.background.clips
        return "clip " + clips.astype(str)
    return "episode " + rows["episode"].astype(str)  # each has draws of its own


def pair_with_clean(
    task: TaskSpec, condition: Condition, rows: pd.DataFrame, clean: pd.DataFrame, floor: float
) -> ConditionResult:
    """Return the condition's result, with each row's drop from the same clean episode."""
    paired = clean.set_index("episode").loc[rows["episode"]]
    drops = {
        "drop": paired["score"].to_numpy() - rows["score"],
        "return_drop": paired["return"].to_numpy() - rows["return"],
    }
    return ConditionResult(task, condition, rows.assign(**drops), floor)


@dataclass(frozen=True, eq=False)
class Findings:
    """The findings hold everything that the diagnosis of one agent on one task has measured."""

    subject: Subject
    request: EvaluationRequest
    action_repeat: int
    frames: FrameCheck | None  # the checkpoint's stored training frames against today's, if any
    clean: np.ndarray  # the agent's score in each episode of the clean scene
    floors: dict[str, np.ndarray]  # the same for `zero` and for `random`
    input_check: InputCheck | None = None  # flips and the like, tried if the clean score is low
    results: Sequence[ConditionResult] = ()  # empty if such a change restored the score

    @property
    def title(self) -> str:
        entry = self.subject.entry
        return f"{labelled(entry.name, entry.agent.kind)} on {entry.task.id}"

    @property
    def metric(self) -> str:
        return METRIC_LABELS[self.subject.entry.task.metric]

    @property
    def clean_score(self) -> Estimate:
        return estimate_score(self.subject.entry.task, self.clean)

    @property
    def floor(self) -> np.ndarray:
        """Return the scores, by episode, of the floor with the highest mean."""
        return max(self.floors.values(), key=np.mean)

    @property
    def beats_floors(self) -> bool:
        """Tell whether the 95% interval of the clean lead over each floor is above zero."""
        return all(estimate(self.clean - floor).is_positive for floor in self.floors.values())

    @cached_property
    def series(self) -> dict[str, list[ConditionResult]]:
        """Return each factor's results at rising strength.

        The factor with the largest drop at its highest strength is first, and `TOGETHER` is last.
        """
        series = grouped(self.results, lambda result: result.condition.factor)

        def rank(factor: str) -> tuple[bool, list[float]]:
            return factor == TOGETHER, [-result.drop.mean for result in series[factor][::-1]]

        return {factor: series[factor] for factor in sorted(series, key=rank)}

    @property
    def strongest(self) -> dict[str, ConditionResult]:
        """Return each factor's result at its highest strength."""
        return {factor: results[-1] for factor, results in self.series.items()}

    @property
    def harmful_factors(self) -> list[str]:
        """Return the factors that clearly lower the score, the worst first.

        There are none if the agent does not beat the floors in the clean scene.
        """
        clear = [factor for factor, result in self.strongest.items() if result.drop.is_positive]
        return [factor for factor in clear if factor != TOGETHER and self.beats_floors]

    def share_lost(self, result: ConditionResult) -> float | None:
        """Return the drop as a share of the clean score's lead over the highest floor, if any."""
        lead = float((self.clean - self.floor).mean())
        return result.drop.mean / lead if self.beats_floors else None
