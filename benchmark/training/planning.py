"""Turn what a user asks for into validated runs.

`plan` is the entry point. It returns a `TrainingRun` for each combination that was asked for, and
trains nothing. `kind` is an algorithm's class, and a setting is a hyperparameter.
"""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from vigen import names
from vigen.baselines.algorithms import registry
from vigen.baselines.algorithms.hyperparameters import PROFILES
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.isolated import files_read_by
from vigen.benchmark.training.hyperparameters import note_replaced_defaults, settings_of
from vigen.benchmark.training.runs import (
    MOST_SEED,
    SETTINGS_FILE,
    TRAINING_LEVEL,
    TrainingRun,
    is_of_this_release,
    read_stored_run,
)
from vigen.difficulty_presets.loader import UPSTREAM_NAMES, levels_of
from vigen.errors import InputError
from vigen.files import file_sha256, short_id
from vigen.tasks.leaks import level_leak
from vigen.tasks.registry import find_task
from vigen.tasks.spec import TaskSpec

DEFAULT_OUT = Path("runs/train")
_SETTING_ALIASES = {
    "lr": "learning_rate",
    "nstep": "n_step",
    "gamma": "discount",
    "demos": "demonstrations",
}


@dataclass(frozen=True)
class TrainingRequest:
    """What `vigen-train` is asked to train. `TrainingRun` explains the fields that they share."""

    algorithms: Sequence[str]
    tasks: Sequence[str]
    seeds: Sequence[int] = (1,)
    profile: str = "paper"  # the set of default hyperparameters: "paper" or "small"
    settings: Mapping[str, Any] = field(default_factory=dict)  # these replace the profile's
    name: str | None = None
    out: Path = DEFAULT_OUT
    video: bool = True
    tensorboard: bool = False
    wandb: bool = False
    eval_levels: Sequence[str] = ()
    keep_every: int | None = None
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # values to try, by setting


def plan(request: TrainingRequest) -> list[TrainingRun]:
    """Return a run for each seed, swept value, task and algorithm.

    Seeds vary slowest, so that a study which is cut short is still balanced.
    """
    profile = names.resolve(request.profile, PROFILES, "profile")
    algorithms = list(dict.fromkeys(map(registry.canonical, request.algorithms)))
    tasks = list(dict.fromkeys(map(find_task, request.tasks)))
    _check_request(request, algorithms)
    eval_levels = {task: _eval_levels(request.eval_levels, task) for task in tasks}
    classes = {
        (algorithm, task): registry.find_algorithm(algorithm, task.suite)
        for task in tasks
        for algorithm in algorithms
    }
    known = dict.fromkeys(key for kind in classes.values() for key in kind.Settings.model_fields)
    given = {setting_name(key, list(known)): value for key, value in request.settings.items()}
    variations = _variations(request.sweep, given, list(known))
    for (_, task), kind in classes.items():
        stated = given | variations[0]
        note_replaced_defaults(kind, task, settings_of(kind, task, profile, stated), stated)
    code_hashes = {
        algorithm: _code_hash(algorithm, tasks[0].suite, classes[algorithm, tasks[0]])
        for algorithm in algorithms
    }

    runs: dict[Path, TrainingRun] = {}
    for seed, swept in product(dict.fromkeys(request.seeds), variations):
        for (algorithm, task), kind in classes.items():
            if foreign := swept.keys() - kind.Settings.model_fields.keys():
                raise InputError(f"{kind.name} has no setting {min(foreign)} to sweep.")
            chosen = given | swept
            if "level" in chosen:
                chosen["level"] = _training_level(str(chosen["level"]), task)
            level = chosen.get("level", TRAINING_LEVEL)
            name = _run_name(request.name, kind.name, profile, level, swept)
            folder = request.out / _slug(name) / task.id.replace("/", "-") / f"seed-{seed}"
            if folder in runs:
                raise InputError(
                    f"{runs[folder].name} and {name} would share a folder. Rename one."
                )
            # The stored settings replace the defaults. What the user gave replaces both, and
            # `check_folder` refuses it where it contradicts the run's own file.
            source = _settings_source(folder, algorithm, profile, chosen.get("level"))
            stored = read_stored_run(source) if source else {}
            values = settings_of(kind, task, profile, stored | chosen)
            if values["replay_modalities"] and task.needs_server:
                raise InputError(f"{task.id} has only pixels. Leave replay_modalities empty.")
            runs[folder] = TrainingRun(
                algorithm=algorithm,
                name=name,
                task=task.id,
                seed=seed,
                profile=profile,
                values=values,
                folder=folder,
                video=request.video,
                tensorboard=request.tensorboard,
                wandb=request.wandb,
                eval_levels=eval_levels[task],
                code_sha256=code_hashes[algorithm],
                keep_every=request.keep_every,
                task_spec=task,
            )
            runs[folder].check_folder()
            if source:
                _note_stored_settings(
                    runs[folder], source, settings_of(kind, task, profile, chosen)
                )
    # Warn if training at this level shows the agent something of a test level.
    for task, level in dict.fromkeys((run.spec, run.level) for run in runs.values()):
        if level != TRAINING_LEVEL and (leak := level_leak(task, levels_of(task.suite)[level])):
            note(f"Warning: {leak}")
    return list(runs.values())


def _check_request(request: TrainingRequest, algorithms: Sequence[str]) -> None:
    if request.name is not None and (len(algorithms) > 1 or not request.name.strip()):
        raise InputError("--name takes a name for one algorithm. Train each in its own command.")
    for seed in request.seeds:
        if type(seed) is not int or not 0 <= seed <= MOST_SEED:
            raise InputError(f"A seed is a whole number from 0 to {MOST_SEED}, not {seed!r}.")
    for extra in ("tensorboard", "wandb"):
        if getattr(request, extra) and not find_spec(extra):
            raise InputError(f"--{extra} needs its extra. In a clone: pip install '.[{extra}]'")


def _settings_source(folder: Path, algorithm: str, profile: str, level: str | None) -> Path | None:
    """Return the folder whose stored settings a run takes, or None if it takes the defaults.

    A run that another release began keeps its own, since the defaults may have changed. A new seed
    takes those of such a run beside it, since their scores will be averaged. Under one release a
    difference from the defaults can only be the user's, so the command must give it again.
    """
    if (folder / SETTINGS_FILE).is_file():
        return None if is_of_this_release(folder) else folder
    # With --name, the seeds in one folder may be of different methods.
    wanted = {"algo": without_home(algorithm), "profile": profile}
    if level:
        wanted["level"] = level
    for file in sorted(folder.parent.glob(f"seed-*/{SETTINGS_FILE}")):
        if is_of_this_release(file.parent):
            continue
        stored = read_stored_run(file.parent)
        if all(stored.get(key) == value for key, value in wanted.items()):
            return file.parent
    return None


def _note_stored_settings(run: TrainingRun, source: Path, if_new: Mapping[str, Any]) -> None:
    """Tell the user where a run differs from what the same command gives in an empty folder."""
    kept = ", ".join(f"{key}={value}" for key, value in run.values.items() if value != if_new[key])
    if not kept:
        return
    if source == run.folder:
        note(f"{run.folder} keeps the settings that it began with: {kept}.")
    else:
        note(f"{run.folder} takes the settings of {source.name} beside it: {kept}.")


def _variations(
    sweep: Mapping[str, Sequence[Any]], given: Mapping[str, Any], known: Sequence[str]
) -> list[dict[str, Any]]:
    """Return every combination of the swept values. Without a sweep there is an empty one."""
    swept = {setting_name(key, known): values for key, values in sweep.items()}
    for key, values in swept.items():
        if key in given:
            raise InputError(f"{key} is both set and swept. Give it once.")
        if not values:
            raise InputError(f"The sweep of {key} has no values. Write {key}=A,B,C.")
    return [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]


def _run_name(
    given: str | None, algorithm: str, profile: str, level: str, swept: Mapping[str, Any]
) -> str:
    """Return a name such as `DrQ-v2 (small, learning_rate=0.01)`."""
    details = []
    if not given:
        details += [word for word in (profile, level) if word not in ("paper", "train")]
    details += [f"{key}={value}" for key, value in swept.items()]
    name = given or algorithm
    return f"{name} ({', '.join(details)})" if details else name


def setting_name(written: str, known: Sequence[str]) -> str:
    """Return the setting that a user means, whatever its spelling or alias."""
    return names.resolve(written, known, "setting", _SETTING_ALIASES)


def code_files(algorithm: str, suite: str, search_path: list[str]) -> list[Path]:
    """Return the user's own files that importing an algorithm reads."""
    find = partial(registry.find_algorithm, algorithm, suite)
    return files_read_by(find, f"Importing {algorithm}", search_path)


def _code_hash(algorithm: str, suite: str, kind: type) -> str | None:
    """Return a hash of the code of a user's own algorithm, or None for a shipped one."""
    if algorithm in registry.SHIPPED:
        return None
    files = set(code_files(algorithm, suite, list(sys.path)))
    for base in kind.__mro__:  # these may be in installed packages
        module = sys.modules.get(base.__module__)
        if module is None or module.__name__.partition(".")[0] in ("vigen", "torch"):
            continue
        if file := getattr(module, "__file__", None):
            files.add(Path(file))
    return short_id(sorted(set(map(file_sha256, files))))


def _training_level(given: str, task: TaskSpec) -> str:
    if names.fold(given) == TRAINING_LEVEL:
        return TRAINING_LEVEL
    [name] = _eval_levels([given], task, "--level")
    return name


def _eval_levels(
    given: Sequence[str], task: TaskSpec, flag: str = "--eval-level"
) -> tuple[str, ...]:
    """Return the levels' own names, and refuse a level that training cannot show."""
    from vigen.tasks.identity import describe

    if given and task.needs_server:
        raise InputError(f"A CARLA server holds one scene at a time. Leave {flag} out.")
    known = levels_of(task.suite)
    levels = [
        known[names.resolve(name, known, f"{task.suite} level", UPSTREAM_NAMES)] for name in given
    ]
    for level in levels:
        describe(task, level, "portable", "builtin")  # refuses what the task cannot show
        if len(level.variants) > 1:
            raise InputError(f"{level.name} has several variants. Score it with vigen-eval.")
    return tuple(level.name for level in levels)


def _slug(name: str) -> str:
    """Return a run's name as a folder's: `DrQ-v2 (small)` becomes `drqv2-small`."""
    signed = re.sub(r"=-(?=\d)", "=minus ", name.casefold())  # a swept -1 is not 1
    return "-".join(re.findall(r"\w+", signed.replace("-", "")))[:100] or "agent"
