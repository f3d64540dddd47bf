"""Read a training run's config, in the forms that Hydra, W&B, argparse and DMC-GB save.

Another tool's checkpoint does not state its task, seed or action repeat, so these are looked for in
the config files near it. DMC-GB, the DMControl Generalization Benchmark, writes `info.log`.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from vigen import limits
from vigen.errors import InputError
from vigen.names import fold

CONFIG_FILES = (
    ".hydra/config.yaml",
    *(
        f"{stem}.{suffix}"
        for stem in ("config", "cfg", "args", "flags", "params", "hparams")
        for suffix in ("yaml", "yml", "json")
    ),
    "wandb/latest-run/files/config.yaml",
    "info.log",
)
# A run keeps its config above a folder of such a name, which may hold a folder for each step.
_CHECKPOINT_FOLDER = re.compile(
    r"(saved[-_]?)?(model|checkpoint|ckpt|snapshot|weight|save)s?", re.IGNORECASE
)
_STEP_FOLDER = re.compile(
    r"(checkpoint|ckpt|step|global_step|epoch|iter)s?[-_=]?(\d+)", re.IGNORECASE
)
_UNSET = ("", "none", "null", "~", "???")  # the last is Hydra's mark for a missing value
_RESOLVER_CALL = re.compile(r"\$\{[^{}]*:")  # such as ${oc.env:HOME} or ${eval:...}
_MAX_SETTINGS = 10_000  # YAML's aliases can make a small file vast
_MAX_DEPTH = 16


@dataclass(frozen=True)
class Config:
    """A config holds the settings in one file of a training run, all as text."""

    path: Path
    settings: dict[str, str]  # by dotted name, such as env.action_repeat

    def get(self, *spellings: str, groups: tuple[str, ...] = ()) -> str | None:
        """Return the setting of one of these names, at the top or else in one of `groups`.

        A group is a section of the config, such as `env`. Case and separators do not count.
        """
        folded = {fold(name): value for name, value in self.settings.items()}
        in_groups = [f"{group}.{name}" for group in groups for name in spellings]
        for name in [*spellings, *in_groups]:
            if fold(name) in folded:
                return folded[fold(name)]
        return None

    def anywhere(self, *spellings: str) -> dict[str, str]:
        """Return the settings of these names at any depth, or only those at the top if any are."""
        wanted = set(map(fold, spellings))
        found = {
            name: value
            for name, value in self.settings.items()
            if fold(name.rpartition(".")[2]) in wanted
        }
        at_top = {name: value for name, value in found.items() if "." not in name}
        return at_top or found


def step_in_folder(folder: Path) -> int | None:
    """Return the step of a folder such as `step_900`, or `checkpoints/000900`."""
    if named := _STEP_FOLDER.fullmatch(folder.name):
        return int(named[2])
    is_long_number = folder.name.isdecimal() and len(folder.name) > 3  # a short one may be a seed
    if is_long_number and _CHECKPOINT_FOLDER.fullmatch(folder.parent.name):
        return int(folder.name)
    return None


def run_folders_of(file: Path) -> list[Path]:
    """Return the folders that may hold the config and the logs of a checkpoint's run."""
    folders = [file.parent]
    if step_in_folder(file.parent) is not None:
        folders.append(folders[-1].parent)
    if _CHECKPOINT_FOLDER.fullmatch(folders[-1].name):
        folders.append(folders[-1].parent)
    return folders


def configs_of(file: Path) -> list[Config]:
    """Return the configs of the run that holds a checkpoint or a log, the nearest first."""
    paths = (folder / name for folder in run_folders_of(file) for name in CONFIG_FILES)
    return [Config(path, _read_settings(path)) for path in paths if path.is_file()]


def _read_settings(path: Path) -> dict[str, str]:
    """Return the settings that a config file sets, by their dotted names."""
    document = _read_document(path)
    if not isinstance(document, dict):
        return {}
    arguments = document.pop("args", {})
    if isinstance(arguments, str):  # DMC-GB writes the text of its Namespace
        arguments = dict(re.findall(r"(\w+)='?([^,')]*)", arguments))
    if isinstance(arguments, dict):
        document |= arguments
    settings = {}
    for number, (name, value) in enumerate(_flatten(document, ())):
        if number == _MAX_SETTINGS:
            raise InputError(f"{path} has over {_MAX_SETTINGS:,} settings. Move it away.")
        settings[name] = value
    resolved = _resolve_interpolations(settings)
    return {name: value for name, value in resolved.items() if value.casefold() not in _UNSET}


def _read_document(path: Path) -> Any:
    try:
        if path.suffix != ".log" and (size := path.stat().st_size) > limits.YAML_BYTES:
            raise InputError(
                f"{path} is {limits.over(size, limits.YAML_BYTES)}, and it may hold the run's "
                "task and action repeat. Shorten it, or move it away."
            )
        with path.open("rb") as file:
            # As text and with no tags acted on, so that a config of any tool reads safely.
            return yaml.load(file.read(limits.YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        if path.suffix == ".log":
            return None  # another tool's log
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else str(path)
        raise InputError(
            f"{where} is not YAML or JSON in UTF-8, and "
            "it may hold the run's task and action repeat. Mend it, or move it away."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _flatten(value: Any, names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield each value with its dotted name. An item of a list is named by its index."""
    if isinstance(value, str):
        yield ".".join(names), value.strip()
    elif len(names) == _MAX_DEPTH:
        yield ".".join(names), ""
    elif isinstance(value, dict) and value.keys() - {"desc"} == {"value"}:  # as W&B wraps each
        yield from _flatten(value["value"], names)
    else:
        children = value.items() if isinstance(value, dict) else enumerate(value or ())
        for key, inner in children:
            yield from _flatten(inner, (*names, str(key)))


def _resolve_interpolations(settings: dict[str, str]) -> dict[str, str]:
    """Fill in references such as `${env.action_repeat}`, which Hydra saves as they were typed.

    A reference that calls a function is left as it is.
    """
    references = [name for name, value in settings.items() if "${" in value]
    if not references:
        return settings
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    tree = OmegaConf.create()
    for name, value in settings.items():
        if not _RESOLVER_CALL.search(value):
            with suppress(OmegaConfBaseException):
                OmegaConf.update(tree, name, value)
    resolved = dict(settings)
    for name in references:
        with suppress(OmegaConfBaseException):
            if isinstance(value := OmegaConf.select(tree, name), str):
                resolved[name] = value
    return resolved
