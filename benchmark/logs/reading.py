"""Find logs, and settle each curve's method, task, seed and frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from vigen import names
from vigen.baselines.loading.known_classes import ALGORITHMS
from vigen.benchmark.agents import metadata
from vigen.benchmark.agents.configs import Config, configs_of
from vigen.benchmark.logs.layouts import FRAMES, LOG_FILES, STEPS, TEST_LEVEL, Series, read_log
from vigen.benchmark.messages import note, without_home
from vigen.errors import InputError
from vigen.results.figures.curves import TRAINING_LEVEL, CurveName, Logs
from vigen.results.reading.table_reader import MissingColumnsError, read_table
from vigen.results.sources.spellings import HEADING_ALIASES, Spellings
from vigen.tasks import registry

_UNNAMED = "our method"
# The facts that both a flag and a log may state.
_FLAGS = {
    "algorithm": "--name",
    "task": "--task",
    "level": "--level",
    "seed": "--seed",
    "counts": "--counts",
}
_OWN = "ours"  # as a credit, for a log that only looks published


@dataclass(frozen=True)
class LogMetadata:
    """What the user says of a log. Flags fill a file's gaps, and a manifest overrules the file."""

    algorithm: str | None = None
    task: str | None = None
    level: str | None = None
    seed: str | None = None
    counts: str | None = None
    action_repeat: int | None = None
    column: str | None = None
    step_column: str | None = None
    credit: str | None = None


def read_logs(paths: Sequence[Path], flags: LogMetadata) -> tuple[Logs, list[str]]:
    """The points, and notes for the figure. A path is a log, a folder of logs, or a manifest."""
    spellings, remarks = Spellings(registry), {}
    logs: dict[CurveName, dict[str, dict[int, float]]] = defaultdict(dict)
    read = [
        (file, listed, _read_points(file, listed, flags, spellings))
        for file, listed in _distinct_files(paths)
    ]
    _check_flags(flags, read, spellings)
    any_looks_published = any(series.credit for _, _, found in read for series in found)
    for file, listed, found in read:
        said: dict[str, None] = {}
        has_test_curve = any(series.level == TEST_LEVEL for series in found)
        for series in found:
            # Beside a published log, --credit is about that one and not the user's own.
            is_meant = series.credit or not any_looks_published
            own_flags = flags if is_meant else replace(flags, credit=None)
            series = _settled(series, file, listed, own_flags, said, has_test_curve=has_test_curve)
            suite, task = spellings.task(series.task, "")
            if "/" not in series.task and spellings.is_in_two_suites(task):
                remarks[
                    f"'{series.task}' is taken as {suite}/{task}. To change that, name its suite."
                ] = 0
            level = spellings.level(series.level or TRAINING_LEVEL, suite)
            task, method = "/".join(filter(None, [suite, task])), spellings.method(series.algorithm)
            points = logs[CurveName(task, level, method, series.credit)].setdefault(series.seed, {})
            if any(points.setdefault(k, value) != value for k, value in series.points.items()):
                raise InputError(
                    f"{file} and another log differ on seed {series.seed} of {method} on {task}. "
                    "Keep one, or give each its method and seed in a manifest."
                )
        if said:
            note(f"{without_home(file)}: {'; '.join(said)}.")
    if not logs:
        raise InputError("The logs have no rows yet. Wait for the first evaluation.")
    return logs, list(remarks)


def _distinct_files(paths: Sequence[Path]) -> list[tuple[Path, LogMetadata]]:
    """Return each log once for each row that a manifest has for it, or else once."""
    found = [(file, listed) for path in paths for file, listed in _files(path)]
    described = {file.resolve() for file, listed in found if listed != LogMetadata()}
    distinct = {
        (file.resolve(), listed): (file, listed)
        for file, listed in found
        if listed != LogMetadata() or file.resolve() not in described
    }
    return list(distinct.values())


def _read_points(
    file: Path, listed: LogMetadata, flags: LogMetadata, spellings: Spellings
) -> list[Series]:
    column, step_column = listed.column or flags.column, listed.step_column or flags.step_column
    return [series for series in read_log(file, spellings, column, step_column) if series.points]


def _check_flags(
    flags: LogMetadata, read: Sequence[tuple[Path, LogMetadata, list[Series]]], spellings: Spellings
) -> None:
    """Refuse a flag that fills no log's gap, and that a log contradicts."""
    logs = [(file, listed, series) for file, listed, found in read for series in found]
    for name, flag in _FLAGS.items():
        given = getattr(flags, name)
        stated = [(file, getattr(row, name) or getattr(series, name)) for file, row, series in logs]
        if given is None or any(own in ("", TEST_LEVEL) for _, own in stated):
            continue
        for file, own in stated:
            if _plain(name, own, spellings) != _plain(name, given, spellings):
                raise InputError(
                    f"{flag} is {given}, but {file} has {own}. Drop the flag, or overrule the file "
                    "in a manifest."
                )


def _plain(name: str, value: str, spellings: Spellings) -> object:
    return spellings.task(value, "") if name == "task" else names.fold(value)


def _settled(
    series: Series,
    file: Path,
    listed: LogMetadata,
    flags: LogMetadata,
    said: dict[str, None],
    *,
    has_test_curve: bool,
) -> Series:
    """With every name, and its points by frame."""
    config = _of_config(file) if not (series.algorithm and series.task and series.seed) else {}
    origins = {
        "the manifest": vars(listed),
        "": vars(series),
        "a flag": vars(flags),
        "its config": config,
        "its run's name": _of_path(Path("/", series.run.replace("/", " ") + ".csv")),
        "its path": _of_path(file) if not series.run else {"task": _of_path(file).get("task")},
    }

    def take(name: str) -> str:
        origin = next((origin for origin in origins if origins[origin].get(name)), "")
        value = str(origins[origin].get(name) or "")
        if origin:
            said[f"{name.replace('_', ' ')} {value} from {origin}"] = None
        return value

    task, counts = take("task"), take("counts")
    if not task:
        raise InputError(f"{file} does not say which task it is of. Give --task.")
    if not counts:
        raise InputError(
            f"Does the step of {file} count frames, or steps of the agent? Give --counts frames, "
            "or --counts steps with --action-repeat."
        )
    if counts == FRAMES and (listed.action_repeat or flags.action_repeat):
        said["an action repeat is not needed, since it counts frames"] = None
    repeat = take("action_repeat") if counts == STEPS else "1"
    if not repeat:
        raise InputError(f"{file} counts steps of the agent. Give its --action-repeat.")
    if not (algorithm := take("algorithm")):
        said[f"shown as '{_UNNAMED}' (else give --name)"] = None
    if not (seed := take("seed")):
        said["a seed of its own"] = None
    stated_level = listed.level or flags.level
    if series.level == TEST_LEVEL:
        level = stated_level or config.get("level", TEST_LEVEL)
    elif has_test_curve:
        level = series.level  # a stated level is that of the test, beside this training curve
    else:
        level = listed.level or series.level or flags.level or ""
    credit = listed.credit or flags.credit or series.credit
    if credit == series.credit != "":
        said[f"taken as published by {credit} (else give --credit {_OWN})"] = None
    return replace(
        series,
        algorithm=algorithm or _UNNAMED,
        task=task,
        level=level,
        seed=seed or f"{file.resolve()} {series.run}",
        credit="" if names.fold(credit) == _OWN else credit,
        points={x * int(repeat): value for x, value in series.points.items()},
    )


def _of_config(file: Path) -> dict[str, str]:
    known: dict[str, object] = {}
    for config, found in zip(configs_of(file), metadata.metadata_of_configs(file), strict=True):
        stated = {
            "task": found.task,
            "seed": found.train_seed,
            "action_repeat": found.action_repeat,
            "algorithm": ALGORITHMS.get(found.agent_class or "") or config.get("algorithm"),
            "level": _test_level_of(config),
        }
        known = {name: value for name, value in stated.items() if value is not None} | known
    return {name: str(value) for name, value in known.items()}


def _test_level_of(config: Config) -> str | None:
    """Return the level at which a run of DMC-GB evaluates."""
    mode, intensity = config.get("eval_mode"), config.get("distracting_cs_intensity")
    if mode == "distracting_cs" and intensity:
        return f"dcs-{intensity}"
    return mode and f"gb-{mode}"


def _of_path(file: Path) -> dict[str, str]:
    """DMC-GB keeps a log in TASK/ALGORITHM/SEED, and Hydra names a folder by its overrides."""
    file, tasks = file.absolute(), registry.all_tasks()
    spellings = {name: task.name for task in tasks for name in (task.name, *task.aliases)}
    found = {
        "task": metadata.task_in_path(file, spellings),
        "seed": metadata.metadata_of_path(file).train_seed,
    }
    if file.name == "eval.log" and file.parent.name.isdecimal():
        found |= {"seed": int(file.parent.name), "algorithm": file.parent.parent.name}
    return {name: str(value) for name, value in found.items() if value is not None}


def _files(path: Path) -> Iterator[tuple[Path, LogMetadata]]:
    if path.is_dir():
        yield from ((file, LogMetadata()) for file in _logs_under(path))
        return
    try:
        aliases = HEADING_ALIASES | {"name": "algorithm", "file": "path", "source": "credit"}
        manifest = read_table(
            path, ["path"], [field.name for field in fields(LogMetadata)], aliases
        )
    except MissingColumnsError:
        yield path, LogMetadata()
        return
    for row in manifest:
        repeat = row.optional_integer("action_repeat")
        if repeat is not None and repeat < 1:
            raise row.error(f"'action_repeat' is {repeat}. Write a whole number from 1 up.")
        counts = row["counts"] and names.resolve(row["counts"], (FRAMES, STEPS), "value of counts")
        stated = LogMetadata(
            algorithm=row["algorithm"],
            task=row["task"],
            level=row["level"],
            seed=row["seed"],
            counts=counts,
            action_repeat=repeat,
            column=row["column"],
            step_column=row["step_column"],
            credit=row["credit"],
        )
        listed = path.parent / Path(row.text("path").replace("\\", "/")).expanduser()
        yield from (
            (file, stated) for file in (_logs_under(listed) if listed.is_dir() else [listed])
        )


def _logs_under(folder: Path) -> list[Path]:
    # RL-ViGen's and DMC-GB's runs may hold several kinds, and one run is one seed.
    logs = {file.parent: file for name in LOG_FILES[::-1] for file in folder.rglob(name)}
    if not logs:
        raise InputError(f"{folder} holds no {' or '.join(LOG_FILES)}. Name the logs' own files.")
    return sorted(logs.values())
