"""Find logs, and settle each curve's method, task, seed and frames.

A log is one file, a series is one seed's points in it, and a curve gathers the seeds of one method
on one task and level. A manifest is a table that lists logs by path and states facts about each. A
config is a file of settings that the trainer left near its log. A credit names the source of a
published curve.
"""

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
_OWN = "ours"  # `--credit ours` says that a log which looks published is the user's own


@dataclass(frozen=True)
class LogMetadata:
    """This class holds what the user states about a log, in flags or in a row of a manifest.

    Flags only fill a file's gaps, while a manifest overrules the file.
    """

    algorithm: str | None = None
    task: str | None = None
    level: str | None = None
    seed: str | None = None
    counts: str | None = None  # the unit of the log's x axis: FRAMES or STEPS
    action_repeat: int | None = None
    column: str | None = None  # the heading of the returns
    step_column: str | None = None
    credit: str | None = None


@dataclass(frozen=True)
class _Log:
    """A log is one file as it was read, with what its row states if a manifest lists it."""

    file: Path
    listed: LogMetadata
    series: list[Series]


def read_logs(paths: Sequence[Path], flags: LogMetadata) -> tuple[Logs, list[str]]:
    """Return the points by curve, seed and frame, and notes for the figure.

    Each path is a log, a folder of logs, or a manifest that lists logs.
    """
    spellings = Spellings(registry)
    logs = [
        _Log(file, listed, _read_points(file, listed, flags, spellings))
        for file, listed in _distinct_files(paths)
    ]
    _check_flags(flags, logs, spellings)
    any_looks_published = any(series.credit for log in logs for series in log.series)

    curves: dict[CurveName, dict[str, dict[int, float]]] = defaultdict(dict)
    figure_notes: list[str] = []
    for log in logs:
        report: list[str] = []
        for series in log.series:
            own_flags = flags
            if any_looks_published and not series.credit:
                # Beside a published log, --credit is about that one and not the user's own.
                own_flags = replace(flags, credit=None)
            series = _complete_series(series, log, own_flags, report)
            name = _name_curve(series, spellings, figure_notes)
            points = curves[name].setdefault(series.seed, {})
            for frame, value in series.points.items():
                if points.setdefault(frame, value) != value:
                    raise InputError(
                        f"{log.file} and another log differ on seed {series.seed} of "
                        f"{name.algorithm} on {name.task}. "
                        "Keep one, or give each its method and seed in a manifest."
                    )
        if report:
            note(f"{without_home(log.file)}: {'; '.join(dict.fromkeys(report))}.")
    if not curves:
        raise InputError("The logs have no rows yet. Wait for the first evaluation.")
    return curves, list(dict.fromkeys(figure_notes))


def _name_curve(series: Series, spellings: Spellings, notes: list[str]) -> CurveName:
    """Return the series' names in our own spelling. A guess of its suite is added to `notes`."""
    suite, task = spellings.task(series.task, "")
    if "/" not in series.task and spellings.is_in_two_suites(task):
        notes.append(f"'{series.task}' is taken as {suite}/{task}. To change that, name its suite.")
    level = spellings.level(series.level or TRAINING_LEVEL, suite)
    task_id = "/".join(filter(None, [suite, task]))
    return CurveName(task_id, level, spellings.method(series.algorithm), series.credit)


def _distinct_files(paths: Sequence[Path]) -> list[tuple[Path, LogMetadata]]:
    """Return each log with what a manifest states about it, without duplicates.

    A log comes once for each distinct row that describes it, or once if none does.
    """
    found = [(file, listed) for path in paths for file, listed in _find_logs(path)]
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
    column = listed.column or flags.column
    step_column = listed.step_column or flags.step_column
    return [series for series in read_log(file, spellings, column, step_column) if series.points]


def _check_flags(flags: LogMetadata, logs: Sequence[_Log], spellings: Spellings) -> None:
    """Refuse a flag that fills no log's gap, and that a log contradicts."""
    for name, flag in _FLAGS.items():
        given = getattr(flags, name)
        if given is None:
            continue
        stated = [
            (log.file, getattr(log.listed, name) or getattr(series, name))
            for log in logs
            for series in log.series
        ]
        if any(own in ("", TEST_LEVEL) for _, own in stated):  # the flag fills that gap
            continue
        for file, own in stated:
            if _normalise(name, own, spellings) != _normalise(name, given, spellings):
                raise InputError(
                    f"{flag} is {given}, but {file} has {own}. Drop the flag, or overrule the file "
                    "in a manifest."
                )


def _normalise(name: str, value: str, spellings: Spellings) -> object:
    """Return a form of the value in which two spellings of one name are equal."""
    return spellings.task(value, "") if name == "task" else names.fold(value)


def _complete_series(series: Series, log: _Log, flags: LogMetadata, report: list[str]) -> Series:
    """Return the series with every name filled in, and with its points by frame.

    Each fact that does not come from the file itself is added to `report`, with its origin.
    """
    file = log.file
    listed = log.listed
    is_named = series.algorithm and series.task and series.seed
    config = {} if is_named else _facts_of_config(file)
    of_path = _facts_of_path(file)
    if series.run:  # the file holds several runs, so its path can only name their task
        of_path = {"task": of_path.get("task", "")}
    # The first origin that states a fact wins. The one without a name is the file itself.
    origins = {
        "the manifest": vars(listed),
        "": vars(series),
        "a flag": vars(flags),
        "its config": config,
        "its run's name": _facts_of_path(Path("/", series.run.replace("/", " ") + ".csv")),
        "its path": of_path,
    }

    def take(name: str) -> str:
        """Return the fact from the first origin that states it, or "" if none does."""
        for origin, facts in origins.items():
            if value := facts.get(name):
                if origin:
                    report.append(f"{name.replace('_', ' ')} {value} from {origin}")
                return str(value)
        return ""

    task = take("task")
    counts = take("counts")
    if not task:
        raise InputError(f"{file} does not say which task it is of. Give --task.")
    if not counts:
        raise InputError(
            f"Does the step of {file} count frames, or steps of the agent? Give --counts frames, "
            "or --counts steps with --action-repeat."
        )
    if counts == FRAMES and (listed.action_repeat or flags.action_repeat):
        report.append("an action repeat is not needed, since it counts frames")
    repeat = take("action_repeat") if counts == STEPS else "1"
    if not repeat:
        raise InputError(f"{file} counts steps of the agent. Give its --action-repeat.")
    algorithm = take("algorithm")
    if not algorithm:
        report.append(f"shown as '{_UNNAMED}' (else give --name)")
    seed = take("seed")
    if not seed:
        report.append("a seed of its own")

    # DMC-GB logs a training and a test curve in one file, and does not name the test's level.
    if series.level == TEST_LEVEL:
        level = listed.level or flags.level or config.get("level", TEST_LEVEL)
    elif any(other.level == TEST_LEVEL for other in log.series):
        level = series.level  # this is the training curve, and a stated level is the test's
    else:
        level = listed.level or series.level or flags.level or ""
    credit = listed.credit or flags.credit or series.credit
    if credit and credit == series.credit:
        report.append(f"taken as published by {credit} (else give --credit {_OWN})")
    return replace(
        series,
        algorithm=algorithm or _UNNAMED,
        task=task,
        level=level,
        seed=seed or f"{file.resolve()} {series.run}",
        credit="" if names.fold(credit) == _OWN else credit,
        points={step * int(repeat): value for step, value in series.points.items()},
    )


def _facts_of_config(file: Path) -> dict[str, str]:
    """Return what the configs of a log's run state. The nearest config wins."""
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


def _facts_of_path(file: Path) -> dict[str, str]:
    """Return the task, seed and algorithm that a log's path states.

    DMC-GB keeps a log in TASK/ALGORITHM/SEED, and Hydra names a folder by its overrides.
    """
    file = file.absolute()
    tasks = registry.all_tasks()
    spellings = {name: task.name for task in tasks for name in (task.name, *task.aliases)}
    found = {
        "task": metadata.task_in_path(file, spellings),
        "seed": metadata.metadata_of_path(file).train_seed,
    }
    if file.name == "eval.log" and file.parent.name.isdecimal():
        found |= {"seed": int(file.parent.name), "algorithm": file.parent.parent.name}
    return {name: str(value) for name, value in found.items() if value is not None}


def _find_logs(path: Path) -> Iterator[tuple[Path, LogMetadata]]:
    """Yield the logs that a path stands for, each with what a manifest states about it."""
    if path.is_dir():
        yield from ((file, LogMetadata()) for file in _logs_under(path))
        return
    try:
        aliases = HEADING_ALIASES | {"name": "algorithm", "file": "path", "source": "credit"}
        manifest = read_table(
            path, ["path"], [field.name for field in fields(LogMetadata)], aliases
        )
    except MissingColumnsError:  # it lists no paths, so it is a log itself
        yield path, LogMetadata()
        return
    for row in manifest:
        repeat = row.optional_integer("action_repeat")
        if repeat is not None and repeat < 1:
            raise row.error(f"'action_repeat' is {repeat}. Write a whole number from 1 up.")
        counts = row["counts"]
        if counts:
            counts = names.resolve(counts, (FRAMES, STEPS), "value of counts")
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
        files = _logs_under(listed) if listed.is_dir() else [listed]
        for file in files:
            yield file, stated


def _logs_under(folder: Path) -> list[Path]:
    """Return one log for each run under the folder: the first of `LOG_FILES` that it has."""
    # RL-ViGen's and DMC-GB's runs may hold several kinds, and one run is one seed.
    logs = {file.parent: file for name in reversed(LOG_FILES) for file in folder.rglob(name)}
    if not logs:
        raise InputError(f"{folder} holds no {' or '.join(LOG_FILES)}. Name the logs' own files.")
    return sorted(logs.values())
