"""Play a recorded episode again, and judge whether this agent earned what the record says.

Where the run kept its actions, those are played, and the agent is only asked what it would do at
each step. That checks the return and the agent's weights separately, and a rounding error in one
action cannot grow into another trajectory. `verification.py` and `resume_check.py` call this.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vigen.benchmark.evaluation.jobs import Scored, ScoringJob
from vigen.benchmark.evaluation.replays import Replayer
from vigen.benchmark.evaluation.rollout import EpisodeResult
from vigen.benchmark.messages import without_home
from vigen.benchmark.parallel.process import Failure
from vigen.difficulty_presets.schema import Level
from vigen.errors import RunError
from vigen.results.grouping import grouped
from vigen.results.records.actions import StoredActions, read_actions

# The verdicts on one episode.
EXACT = "exact"
ROUNDING = "within rounding"
DIFFERENT = "different"
INCONCLUSIVE = "inconclusive"

_ROUNDED_ACTION = 1e-3  # another processor's rounding moves an action less, even in half precision
_OTHER_ACTION = 0.1  # no rounding moves an action this far
_ROUNDED_RETURN = 1e-6  # as a share of the return


@dataclass(frozen=True, eq=False)
class RecordedEpisode:
    """An episode of a stored run, with what is needed to play it again."""

    row: dict[str, Any]  # of `episodes.csv`
    folder: Path  # of its run
    replayer: Replayer
    level: Level

    @cached_property
    def stored(self) -> StoredActions | None:
        return read_actions(self.folder, self.row)

    def job(self) -> ScoringJob:
        """Return the job that plays the episode again, with its stored actions if it has any."""
        episode = self.row["episode"]
        # An agent that adapts must first meet the earlier episodes as they went.
        needed = range(episode + 1) if self.replayer.entry.adapts else [episode]
        found = {k: read_actions(self.folder, self.row | {"episode": k}) for k in needed}
        forced = {k: stored.actions.tolist() for k, stored in found.items() if stored}
        variant = self.row["variant"]
        return self.replayer.jobs(self.level, [episode], variant=variant, forced_actions=forced)[0]


@dataclass(frozen=True)
class Recheck:
    """A recorded episode, the outcome of playing it again, and the verdict on the two."""

    recorded: RecordedEpisode
    outcome: EpisodeResult
    verdict: str


def recheck(episodes: Sequence[RecordedEpisode]) -> list[Recheck]:
    """Play each episode again, and judge it. Raise RunError if one cannot be played."""
    jobs = {each: each.job() for each in episodes}
    answers: dict[ScoringJob, Scored | Failure] = {}
    for same_task in grouped(episodes, lambda each: each.replayer.entry.task).values():
        answers |= same_task[0].replayer.play([jobs[each] for each in same_task])
    rechecks = []
    for each, job in jobs.items():
        if not isinstance(answer := answers[job], Scored):
            raise RunError(f"Cannot play {without_home(job.agent.label)}: {answer.reason}.")
        outcome = answer.outcomes[-1]  # an adaptive agent plays the earlier ones first
        rechecks.append(Recheck(each, outcome, _verdict(each, outcome, answer.machine)))
    return rechecks


def _verdict(recorded: RecordedEpisode, outcome: EpisodeResult, machine: str) -> str:
    """Compare a replay on `machine` with its record.

    An honest record is never called different: whatever another machine's rounding could explain is
    inconclusive.
    """
    row = recorded.row
    stored = recorded.stored
    entry = recorded.replayer.entry
    success = False if math.isnan(row["success"]) else bool(row["success"])
    same_end = (row["length"], success) == (outcome.length, bool(outcome.success))
    return_error = abs(row["return"] - outcome.total_reward)
    same_score = same_end and return_error <= _ROUNDED_RETURN * max(abs(row["return"]), 1)
    if stored is None:
        if not same_score:
            return INCONCLUSIVE
        return ROUNDING if return_error else EXACT

    steps = min(len(stored.actions), len(outcome.actions))
    # Actions are (steps, action size), so this is each step's largest difference. Those of the
    # outcome are what the agent chose, while the environment played the stored ones.
    action_errors = abs(stored.actions[:steps] - outcome.actions[:steps]).max(axis=1)
    same_actions = steps > 0 and action_errors.max() <= _ROUNDED_ACTION
    if same_actions and same_score and len(stored.actions) == outcome.length:
        return ROUNDING if return_error or action_errors.any() else EXACT
    if entry.task.needs_server:  # CARLA's physics does not repeat exactly
        return INCONCLUSIVE
    if machine == stored.machine and (not same_score or entry.agent.repeatable):
        return DIFFERENT
    # On another machine the physics may drift from the record. Drift is ruled out in two cases:
    # the agent chose all the stored actions again although they vary, so it saw the same states
    # and only the score differs; or its first action differs, before anything could drift.
    follows_the_episode = same_actions and np.ptp(stored.actions, axis=0).max() > _OTHER_ACTION
    starts_otherwise = entry.agent.repeatable and steps > 0 and action_errors[0] > _OTHER_ACTION
    return DIFFERENT if follows_the_episode or starts_otherwise else INCONCLUSIVE
