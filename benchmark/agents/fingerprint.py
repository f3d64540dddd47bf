"""Identify an agent that runs code, by its weights and by the user's own files that it uses.

That takes running it, which happens in other processes and within its time limit.

Such an agent is mostly a factory: the user's function that builds it. Its `vigen_options` are an
optional dict in which it asks for keywords of `vigen.evaluate`, such as its task or image size.
"""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from vigen.baselines.agent_host.user_code import as_numbers
from vigen.baselines.agent_process import AgentCrash, AgentFailure, find_python
from vigen.baselines.agents import BATCH_SIZE, AgentSpec
from vigen.baselines.hosted_agent import are_alike, declared_options, rows_mix
from vigen.baselines.loading.load import describe_agent, file_runs_code, load_described, naming
from vigen.benchmark.agents.seeding import agent_randomness
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.isolated import call_in_subprocess, own_folders
from vigen.benchmark.request import EvaluationRequest
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec


class Trial(NamedTuple):
    """A trial is what one short run of an agent's code showed."""

    actions: list[np.ndarray]  # on fixed observations; empty if the agent raised an error
    files: list[Path]  # the user's own files that the agent used
    batched: bool  # the agent has an `act_batch`
    rows_mix: bool  # in a batch, one row's action depends on the other rows
    options: Any  # its `vigen_options`, not yet checked


def describe_in_subprocess(source: str | Path, request: EvaluationRequest) -> AgentSpec:
    """Describe an agent as `describe_agent` does, but run any code of its in another process."""
    choices = request.loading_choices
    timeout = request.timeout
    if isinstance(source, Path) and file_runs_code(source, choices):
        agent = call_in_subprocess(
            partial(describe_agent, source, choices), f"Loading {source}", timeout
        )
        return replace(agent, timeout=timeout)
    agent = describe_agent(source, choices)
    if agent.kind != "code":
        return agent
    python = find_python(request.python) if request.python else None
    agent = replace(agent, timeout=timeout, python=python)
    # With --code, a factory of vigen's plays the checkpoint, whose options are already known.
    if agent.choices.code:
        return agent
    try:
        with naming(source):
            return replace(agent, options=_checked_options(declared_options(agent)))
    except AgentCrash as crash:
        return replace(agent, failure=f"on import, it {crash}")


def fingerprint(
    agent: AgentSpec, task: TaskSpec, observation_space: spaces.Space, device: str
) -> AgentSpec:
    """Try a factory twice on a task, and return its description with its hash on that task.

    The hash covers the user's files that both trials used. The description also says whether the
    agent runs, acts in batches and repeats itself.
    """
    if agent.failure:
        return agent
    label = without_home(agent.label)
    run = partial(trial, agent, task, observation_space, device)
    try:
        with ThreadPoolExecutor(2) as threads:
            futures = [threads.submit(run), threads.submit(run)]
            first, second = [future.result() for future in futures]
    except AgentCrash as crash:
        return replace(agent, failure=f"in a trial before episode 0, it {crash}")
    repeatable = are_alike(first.actions, second.actions, tolerance=0)
    if not repeatable:
        note(
            f"{label} acts differently each time from the same seed, so its scores on {task.name} "
            "are marked unrepeatable. Draw from the global generators of Python, NumPy or torch."
        )
    batched = first.batched
    # The rows of an unrepeatable agent differ anyway, so that proves nothing about its batches.
    if batched and repeatable and first.rows_mix:
        batched = False
        note_mixing_rows(label)
    with naming(agent.source):
        options = _checked_options(first.options) or agent.options
    # A file that only one trial read, such as a temporary one, is not the agent's.
    agent = agent.reading(sorted({*first.files} & {*second.files}))
    actions = first.actions if repeatable else None
    return replace(agent, batched=batched, options=options, repeatable=repeatable, trial=actions)


def trial(
    agent: AgentSpec, task: TaskSpec, observation_space: spaces.Space, device: str = "cpu"
) -> Trial:
    """Build the agent in another process, and let it act on fixed observations."""
    hosted: Any = load_described(
        agent,
        observation_space,
        task.action_space(),
        device,
        task=task.id,
        ignored_folders=own_folders(),
    )
    try:
        actions = []
        mixes = False
        try:
            actions = hosted.trial_actions()
            mixes = hosted.offers_batches and hosted.batch_rows_mix(BATCH_SIZE)
        except AgentCrash:
            raise
        except AgentFailure:  # the evaluation reports it, with episode and step
            pass
        return Trial(
            actions=actions,
            files=hosted.files(),
            batched=hosted.offers_batches,
            rows_mix=mixes,
            options=hosted.options,
        )
    finally:
        with suppress(AgentFailure):
            hosted.close()


def can_batch(agent: Any, observation_space: spaces.Space) -> bool:
    """Tell whether an agent object has an `act_batch` whose rows are independent.

    This is for an object given to `vigen.evaluate`, so the test runs in this process.
    """
    if not hasattr(agent, "act_batch"):
        return False

    def first_action(batch: Any) -> np.ndarray:
        twin = copy.deepcopy(agent)  # so that the trial leaves nothing in the agent itself
        with agent_randomness(0, 0):
            if hasattr(twin, "reset"):
                twin.reset()
            return as_numbers(twin.act_batch(batch))[:1]

    try:
        is_safe = not rows_mix(first_action, observation_space, BATCH_SIZE)
    except Exception:  # it cannot be copied, or it fails. One at a time, its fault will show
        return False
    if not is_safe:
        note_mixing_rows(type(agent).__name__)
    return is_safe


def note_mixing_rows(label: str) -> None:
    note(
        f"In the act_batch of {label}, one row's action depends on the others, as under BatchNorm "
        "in training mode. It is played through act, one episode at a time."
    )


def _checked_options(options: Any) -> dict[str, Any]:
    if not options:
        return {}
    if not isinstance(options, dict):
        raise InputError(f"its vigen_options are {options!r}. Write a dict of evaluate's keywords.")
    return options
