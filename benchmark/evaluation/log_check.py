"""Play a checkpoint in its training scene, and stop if it earns far less than its own log says.

It is for agents from other code bases, whose training logs lie beside their weights. An `Entry`
is one agent on one task.

This one check catches a wrong camera, orientation, action repeat, set of weights or `forward`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vigen.baselines.agents import BATCH_SIZE
from vigen.benchmark.agents.configs import run_folders_of
from vigen.benchmark.agents.discovery import step_of
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.evaluation.estimates import estimate
from vigen.benchmark.evaluation.input_checks import try_transforms
from vigen.benchmark.evaluation.jobs import Scored
from vigen.benchmark.evaluation.replays import Replayer
from vigen.benchmark.logs.layouts import LOG_FILES, read_log
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import load_level
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.results.sources import ranges
from vigen.results.sources.spellings import Spellings
from vigen.tasks import registry

_LAST_EVALUATIONS = 3  # the logged return is the lowest of these, since each is noisy
# An agent fails only if it earns less than _LEAST_SHARE of the logged return, and also falls short
# of that return by _LEAST_DROP of the highest possible one. The second condition spares an agent
# that learnt little, whose returns are mostly noise.
_LEAST_SHARE = 0.7
_LEAST_DROP = 0.05
_EPISODES_IN_DOUBT = 20  # an agent that succeeds one time in three can fail its first five
_FAILED = "it earns far less in its training scene than its log says"


def check_against_logs(entries: Sequence[Entry], request: EvaluationRequest) -> list[Entry]:
    """Raise InputError for an entry that earns far less than its log says.

    With --skip-checks it is marked as having failed instead, among the entries that are returned.
    """
    return [_check_entry(entry, request) for entry in entries]


def _check_entry(entry: Entry, request: EvaluationRequest) -> Entry:
    if not (found := _logged_return(entry)):
        return entry
    log, logged = found
    level = load_level(entry.task.suite, "train")
    # It plays the training scene at the action repeat that it is about to be scored with.
    repeat = entry.action_repeat_at(load_level(entry.task.suite, request.levels[0]))
    replayer = Replayer(entry, request, repeat)
    _, highest = ranges.possible(entry.task.suite, [entry.task.name])
    enough = min(_LEAST_SHARE * logged, logged - _LEAST_DROP * highest)

    # Play one batch of episodes, and more only if that one looks bad.
    returns = _play(replayer, level, range(BATCH_SIZE))
    if returns and np.mean(returns) < enough:
        returns += _play(replayer, level, range(BATCH_SIZE, _EPISODES_IN_DOUBT))
    if not returns:
        return entry
    _, upper_bound = estimate(returns).ends  # of the mean's 95% confidence interval
    if upper_bound >= enough:
        return entry

    finding = (
        f"{without_home(entry.agent.location)} earns {np.mean(returns):.0f} in the training scene "
        f"of {entry.task.id}, where {without_home(log)} says {logged:.0f}."
    )
    if entry.agent.choices.skip_checks:
        note(f"{finding} Its rows are marked off-protocol.")
        explanation = finding
    else:
        note(f"{finding} Looking for the cause.")
        explanation = f"{finding} {_likely_cause(replayer, level, returns, logged)}"
    return replace(entry, agent=entry.agent.failing(_FAILED, explanation))


def _logged_return(entry: Entry) -> tuple[Path, float] | None:
    """Return the log beside the agent's weights, and what it earned in its training scene there."""
    agent = entry.agent
    task = entry.task
    # Only a return with a known maximum is compared: other suites' logs use units of their own.
    _, highest = ranges.possible(task.suite, [task.name])
    is_comparable = task.metric == "return" and math.isfinite(highest)
    # Only vigen's own checkpoints set `agent.task`, and their stored actions check them instead.
    # Nor is an agent checked if its task is a guess, it learns as it plays, or it is a live object.
    if agent.task or entry.task_guessed or entry.adapts or entry.live or not is_comparable:
        return None
    file = agent.weights
    if not file and agent.kind == "checkpoint":
        file = agent.path
    if not file:
        return None
    places = (folder / name for folder in run_folders_of(file) for name in LOG_FILES)
    for log in filter(Path.is_file, places):
        try:
            series = read_log(log, Spellings(registry), None)
        except InputError as error:
            note(f"{without_home(file)} is not checked against its log: {error}")
            continue
        curves = [each for each in series if each.level in ("", "train") and each.points]
        # Of several seeds or tasks, none is known to be this file's.
        if len(curves) == 1:
            # The log may go on past the step at which this file was saved.
            points = sorted(curves[0].points.items())
            earlier = [value for step, value in points if step <= step_of(file)]
            return (log, min(earlier[-_LAST_EVALUATIONS:])) if earlier else None
    return None


def _play(replayer: Replayer, level: Level, episodes: range) -> list[float]:
    """Return the episodes' returns, or none if the agent fails: the evaluation will report that."""
    answers = replayer.play(replayer.jobs(level, episodes)).values()
    if not all(isinstance(answer, Scored) for answer in answers):
        return []
    scored = [answer for answer in answers if isinstance(answer, Scored)]
    return [outcome.total_reward for answer in scored for outcome in answer.outcomes]


def _likely_cause(replayer: Replayer, level: Level, returns: list[float], logged: float) -> str:
    """Return advice for the user. A mismatch is blamed only if undoing it closes half the gap."""
    # Play it again with its frames flipped, reordered or rescaled, and at other action repeats.
    # `helping` is the change that raises its score, if there is one.
    found = try_transforms(replayer, level, np.array(returns[:BATCH_SIZE]), floor=0.0)
    halfway = (float(np.mean(returns)) + logged) / 2
    if found.helping and found.helping.score and found.helping.score.mean >= halfway:
        change = found.helping.transform
        score = found.helping.score.mean
        if change.action_repeat:
            return f"At --action-repeat {change.action_repeat} it earns {score:.0f}: give that."
        return (
            f"With another {change} it earns {score:.0f}. `vigen diagnose` writes an agent that "
            "makes that change."
        )
    return (
        "No flip, channel order, input scale or action repeat restores it. Check its --task, its "
        "camera (--option camera=...) and its --weights-key, or play it with its own --code."
    )
