"""`vigen list`: the suites, tasks, levels and reference agents. It loads no simulator."""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

from gymnasium import spaces

from vigen.baselines.loading.load import REFERENCE_FOLDER, REFERENCE_PREFIX
from vigen.benchmark.cli.flags import Flags
from vigen.difficulty_presets.loader import levels_of
from vigen.difficulty_presets.schema import Level
from vigen.results.render.text import terminal_table
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

_LEGEND = (
    "Steps are the agent's, an episode; each lasts `repeat` control steps.\n"
    "Episodes are for each task, level and variant. An option's first choice is the protocol's."
)
_OUTSIDE_MARK = "*"  # beside a task that is not in its suite's score


def add_arguments(add: Flags) -> None:
    add("--suite S...", "only these (default: all)")
    add.shared("--json")


def run(args: argparse.Namespace) -> int:
    # `suites()` leaves out those that count only where they are named, such as gym.
    every_suite = [*registry.suites(), *registry.SUITES_BY_NAME]
    names = dict.fromkeys(map(registry.find_suite, args.suite or every_suite))
    suites = [_describe_suite(name) for name in names]
    if args.json:
        print(json.dumps({"suites": suites}, indent=2))
        return 0
    for suite in suites:
        print("\n\n".join(_format_suite(suite)), end="\n\n")
    print(_LEGEND)
    return 0


def _describe_suite(name: str) -> dict[str, Any]:
    """Return what `--json` prints of a suite. The text is made from the same data."""
    tasks = registry.tasks_of(name)
    agents = sorted(path.stem for path in REFERENCE_FOLDER.glob(f"{name}-*.pt"))
    return {
        "name": name,
        "tasks": [_describe_task(spec) for spec in tasks],
        "levels": [_describe_level(level, tasks) for level in levels_of(name).values()],
        "reference_agents": [REFERENCE_PREFIX + agent for agent in agents],
    }


def _describe_task(spec: TaskSpec) -> dict[str, Any]:
    space = spec.observation_space()
    parts = dict(space.spaces) if isinstance(space, spaces.Dict) else {"pixels": space}
    return {
        "id": spec.id,
        "name": spec.name,
        "version": spec.version,
        "in_default_set": spec in registry.default_tasks(spec.suite),
        "observation": {key: parts[key].shape for key in ("pixels", "joints") if key in parts},
        "action": spec.action_space().shape,
        "action_repeat": spec.action_repeat,
        "horizon": spec.horizon,
        "episodes": spec.episodes,
        "options": dict(spec.options),
    }


def _describe_level(level: Level, tasks: Sequence[TaskSpec]) -> dict[str, Any]:
    return {
        "name": level.name,
        "version": level.version,
        "source": level.source,
        "description": level.description,
        "factors": level.factor_names,
        "variants": [variant for variant in level.variants if variant],
        "episodes": {task.name: level.episodes_for(task.episodes) for task in tasks},
        "action_repeat": {task.name: task.action_repeat_at(level) for task in tasks},
    }


def _format_suite(suite: dict[str, Any]) -> Iterator[str]:
    yield f"== {suite['name']} =="
    tasks = _format_table([_task_row(task) for task in suite["tasks"]])
    if not all(task["in_default_set"] for task in suite["tasks"]):
        tasks += f"\n{_OUTSIDE_MARK} Not in the suite's score. Ask for it with --task."
    yield tasks
    yield _format_table([_level_row(level) for level in suite["levels"]])
    if suite["reference_agents"]:
        yield "Reference agents:\n" + "\n".join(f"  {name}" for name in suite["reference_agents"])


def _task_row(task: dict[str, Any]) -> dict[str, str]:
    shapes = {key: "x".join(map(str, shape)) for key, shape in task["observation"].items()}
    return {
        "task": task["name"] + ("" if task["in_default_set"] else f" {_OUTSIDE_MARK}"),
        "observation": ", ".join(f"{key} {shape}" for key, shape in shapes.items()),
        "actions": str(task["action"][0]),
        "repeat": str(task["action_repeat"]),
        "steps": str(math.ceil(task["horizon"] / task["action_repeat"])),
        "options": " ".join(f"{key}={'|'.join(values)}" for key, values in task["options"].items()),
    }


def _level_row(level: dict[str, Any]) -> dict[str, str]:
    def over_tasks(key: str) -> str:
        return ", ".join(map(str, sorted(set(level[key].values()))))

    return {
        "level": level["name"],
        "source": level["source"],
        "episodes": over_tasks("episodes"),
        "repeat": over_tasks("action_repeat"),
        "factors": ", ".join(level["factors"]),
        "variants": ", ".join(level["variants"]),
    }


def _format_table(rows: Sequence[dict[str, str]]) -> str:
    """Return the rows as a table for the terminal, without the columns that are empty."""
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    return terminal_table(headings, [[row[heading] for heading in headings] for row in rows])
