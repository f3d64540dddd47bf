"""What is said about a checkpoint outside its file: by a run's config, or by its path."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from vigen import limits
from vigen.benchmark.messages import note, without_home
from vigen.errors import InputError
from vigen.names import fold, resolve

CONFIG_FILES = (".hydra/config.yaml", "config.yaml", "config.yml", "config.json", "info.log")
# A run keeps its config above a folder of this name.
_CHECKPOINT_FOLDERS = ("model", "models", "checkpoints", "snapshots")
_NOT_OPTIONS = ("origin", "orientation", "agent_class")
_FOLDERS_WITH_TASKS = 3
_UNSET = ("", "none", "null", "~", "???")
_SEED_IN_NAME = re.compile(r"(?<![a-z])seed[-_= ]?(\d{1,10})(?!\d)", re.IGNORECASE)


@dataclass(frozen=True)
class CheckpointMetadata:
    origin: str
    name: str | None = None
    task: str | None = None
    train_seed: int | None = None
    action_repeat: int | None = None
    image_size: int | None = None
    orientation: str | None = None
    agent_class: str | None = None  # Hydra's `agent._target_`
    frame_stack: int | None = None
    modalities: str | Sequence[str] | None = None
    cameras: str | Sequence[str] | None = None
    adapt: bool | None = None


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
    for name in ("action_repeat", "image_size", "train_seed"):
        if (value := getattr(stated, name)) is not None and value < (name != "train_seed"):
            raise InputError(f"The vigen_options of {whose}: {name} is {value}. Raise it.")
    return stated


def metadata_of_path(checkpoint: Path) -> CheckpointMetadata:
    for part in (checkpoint.stem, *reversed(checkpoint.parent.parts[-2:])):
        if found := _SEED_IN_NAME.search(part):
            return CheckpointMetadata("its path", train_seed=int(found[1]))
    return CheckpointMetadata("its path")


def task_in_path(file: Path, spellings: Mapping[str, str]) -> str | None:
    """The task that the file's name, or else its nearest folder, spells among its words."""
    known = {fold(spelling): task for spelling, task in spellings.items()}
    for part in (file.stem, *reversed(file.parent.parts[-_FOLDERS_WITH_TASKS:])):
        words = re.findall(r"[^\W_]+", part)
        spans = ("".join(words[a:b]) for a, b in combinations(range(len(words) + 1), 2))
        if tasks := {known[fold(span)] for span in spans if fold(span) in known}:
            # cartpole-swingup-sparse also spells cartpole-swingup.
            longest = max(tasks, key=len)
            return longest if all(longest.startswith(task) for task in tasks) else None
    return None


def name_without_seed(checkpoint: Path) -> str:
    """A method's name for a file that gives none: the nearest name that is more than a seed."""
    for part in (checkpoint.stem, *reversed(checkpoint.parent.parts)):
        if name := _SEED_IN_NAME.sub("", part).strip("-_., /"):
            return name
    return checkpoint.stem


def without_seeds(checkpoint: Path) -> Path:
    """The path, less each seed that it names."""
    parts = (_SEED_IN_NAME.sub("", part).strip("-_., ") for part in checkpoint.parent.parts)
    return Path(*parts, _SEED_IN_NAME.sub("", checkpoint.stem).strip("-_., "))


def metadata_of_config(checkpoint: Path) -> CheckpointMetadata:
    """Read Hydra's config (RL-ViGen, DrQ-v2) or `info.log` (DMC-GB)."""
    for path in _configs(checkpoint):
        if (stated := _metadata(path)) != CheckpointMetadata(stated.origin):
            return stated
    return CheckpointMetadata("no config")


def settings_beside(file: Path) -> dict[str, str]:
    """Those of the run's first config that has any, under folded keys."""
    return next(filter(None, map(_settings, _configs(file))), {})


def _configs(checkpoint: Path) -> list[Path]:
    folders = [checkpoint.parent]
    if checkpoint.parent.name.casefold() in _CHECKPOINT_FOLDERS:
        folders.append(checkpoint.parent.parent)
    return [f / name for f in folders for name in CONFIG_FILES if (f / name).is_file()]


def _metadata(path: Path) -> CheckpointMetadata:
    settings = _settings(path)

    def whole(key: str, least: int) -> int | None:
        text = settings.get(fold(key))
        if text is None:
            return None
        digits = re.fullmatch(r"\+?(\d{1,18})(\.0*)?", text)
        if not digits or int(digits[1]) < least:
            if key == "seed":  # such as -1 for "any"; it changes no score, so it need not stop one
                note(f"{without_home(path)}: passing over the seed '{text}', which is no seed.")
                return None
            raise InputError(f"{path}: {key} is '{text}'. Write a whole number from {least} up.")
        return int(digits[1])

    task = settings.get("taskname") or settings.get("task")
    if task and "domainname" in settings:
        task = f"{settings['domainname']}-{task}"
    return CheckpointMetadata(
        without_home(path),
        task=task,
        train_seed=whole("seed", 0),
        action_repeat=whole("action_repeat", 1),
        image_size=whole("image_size", 1),
        agent_class=settings.get("agentclass"),
    )


def _settings(path: Path) -> dict[str, str]:
    """The top-level values that are text, under folded keys."""
    try:
        if path.suffix != ".log" and (size := path.stat().st_size) > limits.YAML_BYTES:
            raise InputError(
                f"{path} is {limits.over(size, limits.YAML_BYTES)}, and it may hold the run's "
                "task and action repeat. Shorten it, or move it away."
            )
        with path.open("rb") as file:
            # As text and with no tags acted on, so that a config of any tool reads safely.
            document = yaml.load(file.read(limits.YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        if path.suffix == ".log":
            return {}  # another tool's log
        mark = getattr(error, "problem_mark", None)
        raise InputError(
            f"{path}{f', line {mark.line + 1}' if mark else ''} is not YAML or JSON in UTF-8, and "
            "it may hold the run's task and action repeat. Mend it, or move it away."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if isinstance(document, dict) and "args" in document:  # DMC-GB's
        args = document["args"]
        if isinstance(args, str):
            args = dict(re.findall(r"(\w+)='?([^,')]*)", args))
        document = document | args if isinstance(args, dict) else document
    if not isinstance(document, dict):
        return {}
    if isinstance(agent := document.get("agent"), dict):
        document["agent_class"] = agent.get("_target_")
    texts = {fold(key): value.strip() for key, value in document.items() if isinstance(value, str)}
    for key, value in texts.items():
        if reference := re.fullmatch(r"\$\{(\w+)\}", value):  # Hydra saves these unresolved
            texts[key] = texts.get(fold(reference[1]), value)
    return {key: value for key, value in texts.items() if value.casefold() not in _UNSET}
