"""Read what is stated about a checkpoint outside its file: in a run's config, or in its path.

An agent's code may state the same facts in a dict, `vigen_options`. `resolve.py` decides between
sources that disagree.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from vigen.benchmark.agents.configs import Config, configs_of
from vigen.benchmark.messages import note, without_home
from vigen.errors import InputError
from vigen.names import fold, resolve

# The fields of `CheckpointMetadata` that an agent's `vigen_options` cannot set.
_NOT_OPTIONS = ("origin", "orientation", "agent_class", "unclear")
_REPEAT_NAMES = ("action_repeat", "action_repeats", "num_action_repeat", "frame_skip")
_TASK_GROUPS = ("env", "environment", "task", "suite")  # under which a config may describe its task
# Words with which TD-MPC2, Meta-World and dm_control name tasks that begin or end like ours.
_OTHER_SUITES = ("mw", "metaworld", "myo", "ms", "maniskill")
_TASK_VARIANTS = (
    "backwards",
    "backward",
    "front",
    "back",
    "sparse",
    "three",
    "two",
    "spin",
    "twirl",
    "open",
    "close",
    "lock",
    "unlock",
    "cube",
)
_FOLDERS_WITH_TASKS = 3  # how many folders above a file are searched for a task's name
SEED_IN_NAME = re.compile(r"(?<![a-z])seed[-_= ]?(\d{1,10})(?!\d)", re.IGNORECASE)


@dataclass(frozen=True)
class CheckpointMetadata:
    """This class holds what one source states about an agent. None means that it does not say."""

    origin: str  # the source as messages name it, such as "--name" or "its path"
    name: str | None = None  # the method's name
    task: str | None = None  # as the source spells it, with or without a suite
    train_seed: int | None = None
    action_repeat: int | None = None
    image_size: int | None = None
    orientation: str | None = None  # whether it was trained on upright or bottom-up frames
    agent_class: str | None = None  # Hydra's `agent._target_`
    frame_stack: int | None = None
    modalities: str | Sequence[str] | None = None
    cameras: str | Sequence[str] | None = None
    adapt: bool | None = None  # whether it may learn during the test
    unclear: Mapping[str, str] | None = None  # an error message for each unreadable field


def metadata_of_options(options: Mapping[str, Any], whose: str) -> CheckpointMetadata:
    """Read an agent's `vigen_options`, whose keys are keywords of `vigen.evaluate`."""
    known = [field.name for field in fields(CheckpointMetadata) if field.name not in _NOT_OPTIONS]
    try:
        values = {resolve(key, known, "option"): value for key, value in options.items()}
        stated = TypeAdapter(CheckpointMetadata).validate_python(
            {"origin": "its vigen_options", **values}
        )
    except InputError as error:
        raise InputError(f"The vigen_options of {whose}: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"The vigen_options of {whose}: {problem['loc'][0]} is {problem['input']!r}. "
            f"{problem['msg']}."
        ) from None
    for name, minimum in {"action_repeat": 1, "image_size": 1, "train_seed": 0}.items():
        value = getattr(stated, name)
        if value is not None and value < minimum:
            raise InputError(f"The vigen_options of {whose}: {name} is {value}. Raise it.")
    return stated


def metadata_of_path(checkpoint: Path) -> CheckpointMetadata:
    """Read the training seed from the file's name, or from one of the two folders above it."""
    for part in (checkpoint.stem, *reversed(checkpoint.parent.parts[-2:])):
        if found := SEED_IN_NAME.search(part):
            return CheckpointMetadata("its path", train_seed=int(found[1]))
    return CheckpointMetadata("its path")


def task_in_path(file: Path, spellings: Mapping[str, str]) -> str | None:
    """Return the task that is named in the file's name, or else in its nearest folder.

    `spellings` maps each way to write a task to the task's name. Return None if no task is named,
    or if two unrelated ones are named together.
    """
    known = {fold(spelling): task for spelling, task in spellings.items()}
    for part in (file.stem, *reversed(file.parent.parts[-_FOLDERS_WITH_TASKS:])):
        words = re.findall(r"[^\W_]+", part)
        spans = [
            "".join(words[start:end])
            for start, end in combinations(range(len(words) + 1), 2)
            if not _names_another_task(words, start, end)
        ]
        if tasks := {known[fold(span)] for span in spans if fold(span) in known}:
            # cartpole-swingup-sparse also spells cartpole-swingup.
            longest = max(tasks, key=len)
            return longest if all(longest.startswith(task) for task in tasks) else None
    return None


def _names_another_task(words: Sequence[str], start: int, end: int) -> bool:
    """Tell whether a word beside a task's name makes it another's, as in cheetah-run-backwards."""
    before = words[start - 1] if start > 0 else ""
    after = words[end] if end < len(words) else ""
    return before.casefold() in _OTHER_SUITES or after.casefold() in _TASK_VARIANTS


def name_without_seed(checkpoint: Path) -> str:
    """Name a method after the nearest part of its file's path that is more than a seed."""
    for part in (checkpoint.stem, *reversed(checkpoint.parent.parts)):
        if name := SEED_IN_NAME.sub("", part).strip("-_., /"):
            return name
    return checkpoint.stem


def without_seeds(checkpoint: Path) -> Path:
    """Return the path without its suffix, and without any seed that it names."""
    parts = (SEED_IN_NAME.sub("", part).strip("-_., ") for part in checkpoint.parent.parts)
    return Path(*parts, SEED_IN_NAME.sub("", checkpoint.stem).strip("-_., "))


def metadata_of_configs(checkpoint: Path) -> list[CheckpointMetadata]:
    """Return what each config of the checkpoint's training run states, the nearest first."""
    return [_metadata_of_config(config) for config in configs_of(checkpoint)]


def _metadata_of_config(config: Config) -> CheckpointMetadata:
    origin = without_home(config.path)
    unclear: dict[str, str] = {}

    def read_count(field: str, stated: Mapping[str, str]) -> int | None:
        """Return the positive number that the settings agree on, or mark the field unclear."""
        numbers = {_parse_whole_number(text) for text in stated.values()}
        if len(numbers) == 1 and all(numbers):
            return numbers.pop()
        if numbers:
            said = " and ".join(f"{name} is '{text}'" for name, text in stated.items())
            flag = f"--{field.replace('_', '-')}"
            unclear[field] = f"{origin}: {said}. Write one whole number from 1 up, or give {flag}."
        return None

    seed = config.get("seed")
    if seed is not None and _parse_whole_number(seed) is None:  # such as -1; it changes no score
        note(f"{origin}: passing over the seed '{seed}', which is no seed.")
    task = config.get("task_name", "task", groups=_TASK_GROUPS)
    if task and (domain := config.get("domain_name", groups=_TASK_GROUPS)):
        task = f"{domain}-{task}"
    size = config.get("image_size", groups=_TASK_GROUPS)
    return CheckpointMetadata(
        origin,
        task=task,
        train_seed=_parse_whole_number(seed or ""),
        action_repeat=read_count("action_repeat", config.anywhere(*_REPEAT_NAMES)),
        image_size=read_count("image_size", {"image_size": size} if size else {}),
        agent_class=config.settings.get("agent._target_"),
        unclear=unclear,
    )


def _parse_whole_number(text: str) -> int | None:
    digits = re.fullmatch(r"\+?(\d{1,18})(\.0*)?", text)
    return int(digits[1]) if digits else None
