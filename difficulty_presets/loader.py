"""Find a level by its name, or read it from a user's file.

The shipped levels are in the YAML files beside this one: a file for each suite, and `shared.yaml`
for every MuJoCo suite. A *wrapped* suite is made of Gymnasium environments, and takes
`wrapped.yaml` as its file. An *entry* is one level's fields, as read from a file.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vigen import names
from vigen.difficulty_presets.schema import FORMAT_VERSION, Level
from vigen.difficulty_presets.yaml_file import read_yaml
from vigen.errors import InputError

PRESETS = Path(__file__).parent
# RL-ViGen's own names for levels, which are accepted as aliases.
UPSTREAM_NAMES = {
    "eval-easy": "easy",
    "eval-medium": "medium",
    "eval-hard": "hard",
    "cam-easy": "camera-easy",
    "cam-hard": "camera-hard",
}
_MUJOCO_SUITES = ("robosuite", "dmc", "locomotion", "adroit")  # each has a file of its name
_WRAPPED_SUITES = {"gym", "metaworld"}
_SHARED = "shared.yaml"
_REGISTERED: dict[str, dict[str, Level]] = {}  # plug-ins' levels, by suite and then by name
_FILE_AND_LEVEL = re.compile(r"(?P<path>.+\.ya?ml)(:(?P<level>[^:/\\]+))?", re.IGNORECASE)


def load_level(suite: str, level: "str | Path | Level") -> Level:
    """Return the level of a name, of `FILE.yaml`, or of `FILE.yaml:NAME` in a file of several."""
    if isinstance(level, Level):
        return level
    if match := _FILE_AND_LEVEL.fullmatch(str(level)):
        return _load_users_level(suite, Path(match["path"]).expanduser(), match["level"])
    if isinstance(level, Path) or ("/" in level and Path(level).is_file()):
        return _load_users_level(suite, Path(level), None)
    return _find_level(suite, level)


def levels_of(suite: str) -> dict[str, Level]:
    """Return the suite's levels by name: ours, then those that plug-ins have registered."""
    return _shipped_levels(suite) | _REGISTERED.get(suite, {})


def level_named(suite: str, name: str) -> str | None:
    """Return the name of the suite's level that `name` spells, if any."""
    try:
        return names.resolve(name, levels_of(suite), "level", UPSTREAM_NAMES)
    except InputError:
        return None


def register_levels(path: str | Path) -> None:
    """Make the levels of the YAML file at `path`, which names its `suite`, known by name."""
    path = Path(path)
    suite = str(read_yaml(path).get("suite") or "").strip().lower()
    if not suite:
        raise InputError(f"{path} does not say which suite it is for. Add `suite: NAME`.")
    for key, fields in _read_entries(suite, path).items():
        name = str(fields.get("name") or key or path.stem)
        level = _build_users_level(suite, path, name, fields)
        taken = {names.fold(known.name): known for known in levels_of(suite).values()}
        if names.fold(name) in taken:
            clashes = taken[names.fold(name)] != level  # a file may be registered twice
        else:
            clashes = names.fold(name) in map(names.fold, UPSTREAM_NAMES)
        if clashes:
            raise InputError(f"{path}: {suite} already has a level '{name}'. Rename yours.")
        _REGISTERED.setdefault(suite, {})[name] = level


def give_levels_of_wrapped_tasks(suite: str) -> None:
    """Let a suite of `vigen.register_env` have the levels that fit any MuJoCo model."""
    _WRAPPED_SUITES.add(suite)


def _shipped_levels(suite: str) -> dict[str, Level]:
    if suite in _WRAPPED_SUITES:
        return _read_levels(suite, "wrapped.yaml") | _read_levels(suite, _SHARED)
    if suite == "carla":
        return _read_levels(suite, "carla.yaml")
    if suite in _MUJOCO_SUITES:
        return _read_levels(suite, f"{suite}.yaml") | _read_levels(suite, _SHARED)
    return {"train": Level.model_validate({"name": "train", "suite": suite})}  # a plug-in's suite


@cache
def _read_levels(suite: str, file: str) -> dict[str, Level]:
    path = PRESETS / file
    return {
        name: _validate(path, {**fields, "name": name, "suite": suite})
        for name, fields in _read_entries(suite, path).items()
    }


def _find_level(suite: str, name: str) -> Level:
    """Look a level up by name. If the name is a variant's, the error says of which level."""
    levels = levels_of(suite)
    try:
        return levels[names.resolve(name, levels, f"{suite} level", UPSTREAM_NAMES)]
    except InputError:
        for level in levels.values():
            spellings = {variant: variant for variant in level.variants} | level.variant_aliases
            for spelling, variant in spellings.items():
                if variant and names.fold(spelling) == names.fold(name):
                    raise InputError(
                        f"{variant} is a variant of the {suite} level '{level.name}'. Give that "
                        f"level, which scores each of its variants. Levels: {', '.join(levels)}."
                    ) from None
        raise


def _read_entries(suite: str, path: Path) -> dict[str, dict[str, Any]]:
    """Return the fields of each level in a file, by name.

    The file holds a mapping of named levels, or the fields of one level, whose key is then "".
    """
    document = read_yaml(path)
    version = document.pop("format_version", 1)
    if str(version) not in (str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
        raise InputError(
            f"{path} has format_version {version}, and this vigen reads {FORMAT_VERSION}. "
            "Upgrade vigen, or correct the number."
        )
    written_for = str(document.pop("suite", suite))
    if names.fold(written_for) != names.fold(suite):
        raise InputError(f"{path} is for suite '{written_for}', not '{suite}'. Change either.")
    if "levels" not in document:
        if not _holds_named_levels(document):
            return {"": document}
        document = {"levels": document}
    levels = document.pop("levels")
    if document:
        raise InputError(f"{path}: '{next(iter(document))}' stands beside `levels`. Indent it.")
    if not (isinstance(levels, dict) and all(isinstance(f, dict) for f in levels.values())):
        raise InputError(f"{path}: `levels` must map each level's name to its fields.")
    return {name.replace("_", "-"): fields for name, fields in levels.items()}


def _holds_named_levels(document: dict[str, Any]) -> bool:
    """Tell whether each key names a level, as in entries that were cut out of a suite's file."""
    fields = {*Level.model_fields, "extends"}
    return bool(document) and all(
        key not in fields and isinstance(value, dict) and not fields.isdisjoint(value)
        for key, value in document.items()
    )


def _load_users_level(suite: str, path: Path, wanted: str | None) -> Level:
    entries = _read_entries(suite, path)
    if wanted is None and len(entries) != 1:
        raise InputError(
            f"{path} holds {len(entries)} levels ({', '.join(entries)}). Name one: {path}:NAME."
        )
    key = names.resolve(wanted, entries, f"level of {path}") if wanted else next(iter(entries))
    fields = entries[key]
    if not fields:
        raise InputError(f"{path} holds no level. See docs/levels.md for an example.")
    default_name = path.stem if len(entries) == 1 else f"{path.stem}-{key}"
    name = str(fields.get("name") or default_name)
    if names.fold(name) in map(names.fold, [*levels_of(suite), *UPSTREAM_NAMES]):
        name = f"custom-{name}"  # a table must never show it under a benchmark level's name
    return _build_users_level(suite, path, name, fields)


def _build_users_level(suite: str, path: Path, name: str, fields: dict[str, Any]) -> Level:
    if "extends" in fields:
        fields = _extend(_find_level(suite, str(fields.pop("extends"))), fields)
    return _validate(path, {**fields, "name": name, "suite": suite, "source": "user"})


def _extend(base: Level, changes: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of `base` with `changes`. Mappings are merged one level deep."""
    fields = base.model_dump(exclude={"name", "description"})
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(fields.get(key), dict):
            fields[key] = fields[key] | value
        else:
            fields[key] = value
    return fields


def _validate(path: Path, fields: dict[str, Any]) -> Level:
    """Build a level, or refuse it with one problem. An unknown field is reported first."""
    try:
        return Level.model_validate(fields)
    except ValidationError as error:
        problems = error.errors()
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        where = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            reason = "no such field"
        elif isinstance(problem["input"], dict):
            reason = problem["msg"]
        else:
            reason = f"{problem['msg']}, not {str(problem['input'])[:60]!r}"
        raise InputError(f"{path}: {where}: {reason}. docs/levels.md lists the fields.") from None
