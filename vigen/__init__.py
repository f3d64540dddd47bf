"""A benchmark and evaluation harness for visual generalization in reinforcement learning.

This module is the public Python API. Start with `make`, which returns a task as a Gymnasium
environment, and `evaluate`, which scores an agent. `_LAZY` shows where most names are defined.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vigen.errors import InputError, RunError, VigenError
from vigen.tasks.registry import make, register_task  # also registers the tasks with Gymnasium
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.baselines.algorithms.drqv2 import DrQV2
    from vigen.baselines.loading.load import load_agent
    from vigen.benchmark.api.figures import figure
    from vigen.benchmark.api.recording import record
    from vigen.benchmark.api.submitting import submit
    from vigen.benchmark.api.tables import compare, scores, table
    from vigen.benchmark.api.training import train
    from vigen.benchmark.api.verifying import verify
    from vigen.benchmark.evaluation.api import evaluate
    from vigen.difficulty_presets.loader import register_levels
    from vigen.tasks.shifts.base import Shift, register_shift
    from vigen.tasks.simulation import Outcome, SceneParts, Surface
    from vigen.tasks.time_steps import make_dm_env
    from vigen.tasks.vector import make_vec
    from vigen.tasks.wrapped.registering import register_env

__all__ = [
    "DrQV2",
    "InputError",
    "Outcome",
    "RunError",
    "SceneParts",
    "Shift",
    "Surface",
    "TaskSpec",
    "VigenError",
    "compare",
    "evaluate",
    "figure",
    "load_agent",
    "make",
    "make_dm_env",
    "make_vec",
    "record",
    "register_env",
    "register_levels",
    "register_shift",
    "register_task",
    "scores",
    "submit",
    "table",
    "train",
    "verify",
]

# Loaded on first use, so that importing vigen needs no simulator, torch or pandas.
_LAZY = {
    "DrQV2": "vigen.baselines.algorithms.drqv2",
    "load_agent": "vigen.baselines.loading.load",
    "evaluate": "vigen.benchmark.evaluation.api",
    "compare": "vigen.benchmark.api.tables",
    "figure": "vigen.benchmark.api.figures",
    "record": "vigen.benchmark.api.recording",
    "scores": "vigen.benchmark.api.tables",
    "submit": "vigen.benchmark.api.submitting",
    "table": "vigen.benchmark.api.tables",
    "train": "vigen.benchmark.api.training",
    "verify": "vigen.benchmark.api.verifying",
    "make_dm_env": "vigen.tasks.time_steps",
    "make_vec": "vigen.tasks.vector",
    "register_env": "vigen.tasks.wrapped.registering",
    "register_levels": "vigen.difficulty_presets.loader",
    "Shift": "vigen.tasks.shifts.base",
    "register_shift": "vigen.tasks.shifts.base",
    "Outcome": "vigen.tasks.simulation",
    "SceneParts": "vigen.tasks.simulation",
    "Surface": "vigen.tasks.simulation",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'vigen' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
