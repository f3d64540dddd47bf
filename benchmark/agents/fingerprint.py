"""Identify an agent that runs code, by its weights and by the user's own files that it uses.

That takes running it, which happens in other processes and within its time limit.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from vigen.baselines.agent_process import AgentCrash, AgentFailure
from vigen.baselines.agents import AgentSpec
from vigen.baselines.hosted_agent import are_alike, declared_options
from vigen.baselines.loading.load import describe_agent, load_described, naming, runs_code
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.isolated import called_apart, own_folders
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec


class Trial(NamedTuple):
    actions: list[np.ndarray]  # on fixed observations; none if it raised
    files: list[Path]
    batched: bool
    options: Any


def describe_apart(source: str | Path, timeout: float, python: str | None = None) -> AgentSpec:
    """As `describe_agent`, with any of the agent's code run in another process."""
    if not runs_code(source):
        return describe_agent(source)
    if isinstance(source, Path) or Path(source).is_file():
        agent = called_apart(partial(describe_agent, source), f"Loading {source}", timeout)
        return replace(agent, timeout=timeout)
    agent = replace(describe_agent(source), timeout=timeout, python=python)
    try:
        with naming(source):
            return replace(agent, options=_checked(declared_options(agent)))
    except AgentCrash as crash:
        return replace(agent, failure=f"on import, it {crash}")


def fingerprint(agent: AgentSpec, task: TaskSpec, seen: spaces.Space, device: str) -> AgentSpec:
    """A factory's hash on this task. Also finds whether it runs, batches and repeats itself."""
    if agent.failure:
        return agent
    label, run = without_home(agent.label), partial(trial, agent, task, seen, device)
    try:
        with ThreadPoolExecutor(2) as threads:
            first, second = (each.result() for each in [threads.submit(run), threads.submit(run)])
    except AgentCrash as crash:
        return replace(agent, failure=f"in a trial before episode 0, it {crash}")
    repeatable = are_alike(first.actions, second.actions, tolerance=0)
    if not repeatable:
        note(
            f"{label} acts differently each time from the same seed, so its scores on {task.name} "
            "are marked unrepeatable. Draw from the global generators of Python, NumPy or torch."
        )
    with naming(agent.source):
        options = _checked(first.options)
    # A file that only one trial read, such as a temporary one, is not the agent's.
    agent = agent.reading(sorted({*first.files} & {*second.files}))
    actions = first.actions if repeatable else None
    return replace(
        agent, batched=first.batched, options=options, repeatable=repeatable, trial=actions
    )


def trial(agent: AgentSpec, task: TaskSpec, seen: spaces.Space, device: str = "cpu") -> Trial:
    hosted: Any = load_described(
        agent, seen, task.action_space(), device, task=task.id, ignored_folders=own_folders()
    )
    try:
        actions = []
        try:
            actions = hosted.trial_actions()
        except AgentCrash:
            raise
        except AgentFailure:  # the evaluation reports it, with episode and step
            pass
        return Trial(actions, hosted.files(), hasattr(hosted, "act_batch"), hosted.options)
    finally:
        with suppress(AgentFailure):
            hosted.close()


def _checked(options: Any) -> dict[str, Any]:
    if not isinstance(options or {}, dict):
        raise InputError(f"its vigen_options are {options!r}. Write a dict of evaluate's keywords.")
    return options or {}
