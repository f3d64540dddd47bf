"""The points in one log, by the layout of the tool that wrote it."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vigen import names
from vigen.benchmark.agents.metadata import SEED_IN_NAME
from vigen.errors import InputError
from vigen.results.reading.table_files import text_of
from vigen.results.reading.table_reader import MissingColumnsError, Row, Table, read_table
from vigen.results.sources.spellings import HEADING_ALIASES, Spellings

FRAMES, STEPS = "frames", "steps"
TEST_LEVEL = "test"  # whichever a run's config names
LOG_FILES = ("curve.csv", "eval.csv", "eval.log")
_DRQV2_COLUMNS = ["algorithm", "task", "seed", "frame", "return", "hour"]
_DRQV2_CREDIT = "Yarats et al., DrQ-v2, ICLR 2022"
_NAMING = ("algorithm", "suite", "task", "level", "seed")
_RETURNS = ("episode_reward", "reward", "value", "episode_return", "mean_reward")
_ALIASES = HEADING_ALIASES | dict.fromkeys(_RETURNS, "return")
_STEPS = dict.fromkeys(
    ("steps", "global_step", "_step", "timesteps", "time/total_timesteps"), "step"
)
_FRAMES = dict.fromkeys(("frames", "eval/frame", "train/frame"), "frame")
_WANDB_COLUMN = re.compile(r"(?P<run>.+) - (?P<metric>.+)(?<!__MIN)(?<!__MAX)(?<!_step)")
_WANDB_GROUP = re.compile(r"[\w./]+: (?P<name>.+)")  # as in "algo: SVEA"
_CLOCK = re.compile(r"wall.?time|total.?time|elapsed|^seconds$", re.IGNORECASE)
_NAMES_A_RETURN = re.compile(r"reward|return|score|rew_mean", re.IGNORECASE)
_RETURN_AT_A_LEVEL = re.compile(r"(?:.*/)?episode_reward_(?P<level>.+)")


@dataclass
class Series:
    """The points of one seed. The names are empty where the file does not give them."""

    algorithm: str = ""
    task: str = ""
    level: str = ""
    seed: str = ""
    counts: str = ""  # FRAMES or STEPS
    credit: str = ""
    run: str = ""  # W&B's name, in a file that holds several
    points: dict[int, float] = field(default_factory=dict)


def read_log(
    path: Path, spellings: Spellings, column: str | None, step_column: str | None = None
) -> list[Series]:
    """Read a log. The two columns are those of its returns and steps, where they are unusual."""
    if path.suffix.lower() in (".log", ".jsonl"):
        series = _json_log(path, column, step_column)
    else:
        series = _table_log(path, spellings, column, step_column)
    if named := _RETURN_AT_A_LEVEL.fullmatch(column or ""):
        for each in series:
            each.level = TEST_LEVEL if named["level"] == "test_env" else named["level"]
    return series


def _table_log(
    path: Path, spellings: Spellings, column: str | None, step_column: str | None
) -> list[Series]:
    chosen = column or "return"
    aliases = HEADING_ALIASES if column else _ALIASES
    if not step_column:
        aliases = aliases | _STEPS | _FRAMES
    axes = [step_column] if step_column else ["frame", "step"]
    for x in axes:
        with suppress(MissingColumnsError):
            table = read_table(path, [x, chosen], _NAMING, aliases)
            return _long(table, x, chosen, spellings, may_have_gaps=bool(column))
    for x in axes:
        with suppress(MissingColumnsError):
            if series := _wandb(read_table(path, [x], (), aliases), x, column):
                return series
    steps = f"'{step_column}'" if step_column else "of frames or steps"
    raise InputError(
        f"{path} has no column {steps}, or none named '{chosen}'. Give a training log; "
        "--column names its returns, and --step-column its steps."
    )


def _long(
    table: Table, x: str, column: str, spellings: Spellings, *, may_have_gaps: bool
) -> list[Series]:
    """A row for each evaluation: ours, DrQ-v2's, RL-ViGen's, TD-MPC2's and TensorBoard's."""
    found: dict[tuple[str, ...], Series] = {}
    is_drqv2s = set(_DRQV2_COLUMNS) <= set(table.columns)
    for row in table:
        if may_have_gaps and not row[column]:  # as where SB3 logs another metric
            continue
        method, _, task, level, seed = (n in table.columns and row[n] for n in _NAMING)
        for name in {"algorithm", "task", "seed"}.intersection(table.columns):
            row.text(name)
        if task and (row["suite"] or "/" in task):
            task = "/".join(spellings.task_of(row))
        key = method or "", task or "", level or "", spellings.seed(row) if seed else ""
        credit = _DRQV2_CREDIT if is_drqv2s and method == "DrQ-v2" else ""
        series = found.setdefault(key, Series(*key, FRAMES if x == "frame" else "", credit))
        _add(series, row, x, row.number(column))
    return list(found.values())


def _wandb(table: Table, x: str, column: str | None) -> list[Series]:
    """A column for each run and metric, with gaps where another run logged."""
    columns = list(filter(None, map(_WANDB_COLUMN.fullmatch, table.columns)))
    metrics = list(dict.fromkeys(each["metric"] for each in columns))
    if len(metrics) > 1 and not column:
        raise InputError(
            f"{table.path} has {', '.join(metrics)}. Choose the returns with --column."
        )
    if not metrics:
        return []
    if not (column or _NAMES_A_RETURN.search(metrics[0])):
        raise InputError(
            f"{table.path} has only {metrics[0]}, which is not named as a return is. Export the "
            "returns, or give that name with --column."
        )
    metric = names.resolve(column, metrics, "column") if column else metrics[0]
    columns = [each for each in columns if each["metric"] == metric]
    methods = _methods_of_runs([each["run"] for each in columns])
    found = []
    for each, method in zip(columns, methods, strict=True):
        found.append(Series(method, counts=FRAMES if x == "frame" else "", run=each["run"]))
        for row in table:
            if (value := row.optional_number(each[0])) is not None:
                _add(found[-1], row, x, value)
    return found


def _methods_of_runs(runs: list[str]) -> list[str]:
    """Name each of W&B's columns by its method, or by nothing if all are one method's seeds."""
    groups = [_WANDB_GROUP.fullmatch(run) for run in runs]
    if all(groups):
        return [group["name"] for group in groups if group]
    without_seed = [SEED_IN_NAME.sub("", run).strip("-_., /") for run in runs]
    name_their_seeds = all(map(SEED_IN_NAME.search, runs))
    return without_seed if name_their_seeds and len(set(without_seed)) > 1 else [""] * len(runs)


def _add(series: Series, row: Row, x: str, value: float) -> None:
    step = row.integer(x)
    if _is_resumed(series, step, is_timed=any(map(_CLOCK.search, row.table.columns))):
        _drop_from(series, step)
    if series.points.setdefault(step, value) != value:
        raise row.error(f"this seed has another return at {x} {step}. Keep one.")


def _is_resumed(series: Series, step: int, *, is_timed: bool) -> bool:
    """Steps that go back mean a resume in a program's log. A typed table has any order."""
    return is_timed and bool(series.points) and step <= next(reversed(series.points))


def _drop_from(series: Series, step: int) -> None:
    """A resumed run abandons what it had logged after its checkpoint."""
    series.points = {at: value for at, value in series.points.items() if at < step}


def _json_log(path: Path, column: str | None, step_column: str | None) -> list[Series]:
    """A line of JSON for each record. DMC-GB's has the training scene and one test level."""
    counts = "" if step_column else STEPS
    if column:
        found = {column: Series(counts=counts if path.name == "eval.log" else "")}
    else:
        found = {
            "episode_reward": Series(counts=counts),
            "episode_reward_test_env": Series(level=TEST_LEVEL, counts=counts),
        }
    keys: dict[str, None] = {}
    for number, line in enumerate(text_of(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            keys |= dict.fromkeys(record)
            for key in found.keys() & record.keys():
                step, value = int(record[step_column or "step"]), float(record[key])
                if not math.isfinite(value):
                    raise ValueError
                if _is_resumed(found[key], step, is_timed=True):
                    _drop_from(found[key], step)
                found[key].points[step] = value
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise InputError(
                f"{path}, line {number} is not JSON with a step and a return, as in DMC-GB's "
                "eval.log. Mend or delete it, or name its steps with --step-column."
            ) from None
    if keys and found.keys().isdisjoint(keys):
        raise InputError(
            f"{path} has no '{next(iter(found))}'. Name its returns with --column: it has "
            f"{', '.join(keys)}."
        )
    return list(found.values())
