"""`--suite all`: which suites a study has, and each one's tasks, levels and agents.

A study is an evaluation of several suites, with one run for each. `plan.py` calls `split_study`. An
entry is one agent on one task, and a local suite is one that needs no CARLA server.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any, TypeVar

from vigen.benchmark.agents.entries import find_entries_of_suites
from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.messages import note
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.errors import InputError
from vigen.tasks import registry

_Found = TypeVar("_Found")


def split_study(request: EvaluationRequest) -> list[tuple[EvaluationRequest, list[Entry]]]:
    """Return a request and its agents for each suite that has any.

    The name of a level or a task counts in every suite that knows it.
    """
    if request.factors or request.intensities or request.options:
        raise InputError("--factor, --intensity and --option differ by suite. Name one suite.")
    suites = registry.suites()
    levels = _by_suite(request.levels, suites, load_level)
    tasks = _by_suite(request.tasks or (), suites, lambda s, name: registry.find_task(name, s).name)
    # Only these suites get --videos, unless there is none: then all keep the flag.
    with_footage = {s for s in suites if any(level.takes_footage for level in levels[s])}
    requests = []
    for suite in suites:
        if (request.levels and not levels[suite]) or (request.tasks and not tasks[suite]):
            continue
        suite_request = replace(
            request,
            suite=suite,
            levels=levels[suite] if request.levels else _own_levels(suite),
            tasks=tasks[suite] or None,
            videos=request.videos if suite in with_footage or not with_footage else None,
            **_placement(suite, request),
        )
        requests.append(suite_request)
    if not requests:
        raise InputError("No suite has both one of those tasks and one of those levels.")
    parts = [
        (own, entries)
        for own, entries in zip(requests, find_entries_of_suites(requests), strict=True)
        if entries
    ]
    has_server = request.carla or request.carla_root or os.environ.get("CARLA_ROOT")
    local = [part for part in parts if part[0].suite in registry.local_suites()]
    on_servers = [part for part in parts if part[0].suite not in registry.local_suites()]
    if on_servers and local and not has_server:
        note("Left out: the carla suite, which needs --carla or --carla-root.")
        return local
    # CARLA goes first, so that a server that was started for the checks does not wait for days.
    return on_servers + local


def _own_levels(suite: str) -> list[Any]:
    """Return the levels that a study scores when none is named.

    That leaves out the training level, other benchmarks' levels and those from `paper-2023`.
    """
    others = ("dmc-gb", "dmc-gb2", "dcs", "paper-2023")
    levels = levels_of(suite).values()
    return [level for level in levels if level.source not in others and not level.training]


def _placement(suite: str, request: EvaluationRequest) -> dict[str, Any]:
    """Return the request's fields to override: only CARLA takes servers, and it takes no Dask."""
    if suite in registry.local_suites():
        return {"carla": (), "carla_root": None}
    workers = request.workers if not (request.scheduler or request.carla) else None
    return {"scheduler": None, "workers": workers}


def _by_suite(
    names: Sequence[Any], suites: Sequence[str], find: Callable[[str, Any], _Found]
) -> dict[str, list[_Found]]:
    """Look each name up in each suite. If no suite knows one, raise the most helpful refusal."""
    found: dict[str, list[_Found]] = {suite: [] for suite in suites}
    for name in names:
        refusals = []
        for suite in suites:
            try:
                found[suite].append(find(suite, name))
            except InputError as refusal:
                refusals.append(refusal)
        if len(refusals) == len(suites):
            raise max(refusals, key=partial(_likeness_of_suggestion, str(name)))
    return found


def _likeness_of_suggestion(typed: str, refusal: InputError) -> float:
    """Return how like the typed name the refusal's suggestion is, from 0 to 1."""
    suggestion = getattr(refusal, "nearest", None)
    return SequenceMatcher(a=typed.lower(), b=suggestion.lower()).ratio() if suggestion else 0.0
