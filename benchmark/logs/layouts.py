"""Read the points of one log, in the layout of whichever tool wrote it.

`reading.py` calls `read_log`, and fills in the names that a file does not give. `Spellings` turns
other tools' names for tasks, methods and seeds into ours. DMC-GB is the DMControl Generalization
Benchmark, SB3 is Stable-Baselines3, and W&B is Weights & Biases.
"""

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

# What a log's x axis counts: control steps of the simulator, or actions of the agent.
FRAMES = "frames"
STEPS = "steps"
TEST_LEVEL = "test"  # stands for whichever test level the run's config names
LOG_FILES = ("curve.csv", "eval.csv", "eval.log")
_DRQV2_COLUMNS = ["algorithm", "task", "seed", "frame", "return", "hour"]
_DRQV2_CREDIT = "Yarats et al., DrQ-v2, ICLR 2022"
_NAME_COLUMNS = ("algorithm", "suite", "task", "level", "seed")
_RETURN_HEADINGS = ("episode_reward", "reward", "value", "episode_return", "mean_reward")
_ALIASES = HEADING_ALIASES | dict.fromkeys(_RETURN_HEADINGS, "return")
_STEP_ALIASES = dict.fromkeys(
    ("steps", "global_step", "_step", "timesteps", "time/total_timesteps"), "step"
)
_FRAME_ALIASES = dict.fromkeys(("frames", "eval/frame", "train/frame"), "frame")
# W&B exports a column "RUN - METRIC" for each run, beside its minimum, maximum and step.
_WANDB_COLUMN = re.compile(r"(?P<run>.+) - (?P<metric>.+)(?<!__MIN)(?<!__MAX)(?<!_step)")
_WANDB_GROUP = re.compile(r"[\w./]+: (?P<name>.+)")  # as in "algo: SVEA"
_CLOCK_HEADING = re.compile(r"wall.?time|total.?time|elapsed|^seconds$", re.IGNORECASE)
_NAMES_A_RETURN = re.compile(r"reward|return|score|rew_mean", re.IGNORECASE)
_RETURN_AT_A_LEVEL = re.compile(r"(?:.*/)?episode_reward_(?P<level>.+)")


@dataclass
class Series:
    """A series holds the points of one seed. A name is empty where the file does not give it."""

    algorithm: str = ""
    task: str = ""
    level: str = ""
    seed: str = ""
    counts: str = ""  # the unit of the x axis, FRAMES or STEPS; empty if the file does not say
    credit: str = ""  # whose published curve it is
    run: str = ""  # W&B's name, in a file that holds several
    points: dict[int, float] = field(default_factory=dict)  # the return at each x


def read_log(
    path: Path, spellings: Spellings, column: str | None, step_column: str | None = None
) -> list[Series]:
    """Read a log. `column` and `step_column` name its returns and steps, where they are unusual."""
    if path.suffix.lower() in (".log", ".jsonl"):
        series = _read_json_log(path, column, step_column)
    else:
        series = _read_table_log(path, spellings, column, step_column)
    if named := _RETURN_AT_A_LEVEL.fullmatch(column or ""):
        for each in series:
            each.level = TEST_LEVEL if named["level"] == "test_env" else named["level"]
    return series


def _read_table_log(
    path: Path, spellings: Spellings, column: str | None, step_column: str | None
) -> list[Series]:
    """Read a table with a row for each evaluation, or else an export from W&B."""
    chosen = column or "return"
    aliases = HEADING_ALIASES if column else _ALIASES
    if not step_column:
        aliases = aliases | _STEP_ALIASES | _FRAME_ALIASES
    axes = [step_column] if step_column else ["frame", "step"]
    for axis in axes:
        with suppress(MissingColumnsError):
            table = read_table(path, [axis, chosen], _NAME_COLUMNS, aliases)
            return _read_long_table(table, axis, chosen, spellings, may_have_gaps=bool(column))
    for axis in axes:
        with suppress(MissingColumnsError):
            if series := _read_wandb_export(read_table(path, [axis], (), aliases), axis, column):
                return series
    steps = f"'{step_column}'" if step_column else "of frames or steps"
    raise InputError(
        f"{path} has no column {steps}, or none named '{chosen}'. Give a training log; "
        "--column names its returns, and --step-column its steps."
    )


def _read_long_table(
    table: Table, axis: str, column: str, spellings: Spellings, *, may_have_gaps: bool
) -> list[Series]:
    """Read a table with a row for each evaluation, whose steps are in the column `axis`.

    Our own logs have this layout, as do DrQ-v2's, RL-ViGen's, TD-MPC2's and TensorBoard's.
    """
    found: dict[tuple[str, ...], Series] = {}
    has_drqv2_layout = set(_DRQV2_COLUMNS) <= set(table.columns)
    counts = FRAMES if axis == "frame" else ""
    for row in table:
        if may_have_gaps and not row[column]:  # as where SB3 logs another metric
            continue
        # `Row.text` refuses an empty cell, which only the level's column may have.
        method = row.text("algorithm") if "algorithm" in table.columns else ""
        task = row.text("task") if "task" in table.columns else ""
        seed = row.text("seed") if "seed" in table.columns else ""
        level = row["level"] if "level" in table.columns else ""
        if task and (row["suite"] or "/" in task):
            task = "/".join(spellings.task_of(row))
        if seed:
            seed = spellings.seed(row)
        key = (method, task, level, seed)
        if key not in found:
            credit = _DRQV2_CREDIT if has_drqv2_layout and method == "DrQ-v2" else ""
            found[key] = Series(
                algorithm=method, task=task, level=level, seed=seed, counts=counts, credit=credit
            )
        _add_point(found[key], row, axis, row.number(column))
    return list(found.values())


def _read_wandb_export(table: Table, axis: str, column: str | None) -> list[Series]:
    """Read a table with a column for each run and metric, and gaps where another run logged."""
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
        series = Series(algorithm=method, counts=FRAMES if axis == "frame" else "", run=each["run"])
        heading = each.group()
        for row in table:
            if (value := row.optional_number(heading)) is not None:
                _add_point(series, row, axis, value)
        found.append(series)
    return found


def _methods_of_runs(runs: list[str]) -> list[str]:
    """Name each of W&B's columns by its method, or by nothing if all are one method's seeds."""
    groups = [_WANDB_GROUP.fullmatch(run) for run in runs]
    if all(groups):
        return [group["name"] for group in groups if group]
    without_seed = [SEED_IN_NAME.sub("", run).strip("-_., /") for run in runs]
    name_their_seeds = all(map(SEED_IN_NAME.search, runs))
    if name_their_seeds and len(set(without_seed)) > 1:
        return without_seed
    return [""] * len(runs)


def _add_point(series: Series, row: Row, axis: str, value: float) -> None:
    """Add the row's point. If a resumed run logs a step again, the later row wins."""
    step = row.integer(axis)
    # A program's log has a clock. A table without one may be typed by hand, in any order.
    has_clock = any(map(_CLOCK_HEADING.search, row.table.columns))
    if has_clock and _is_resumed(series, step):
        _drop_from(series, step)
    if series.points.setdefault(step, value) != value:
        raise row.error(f"this seed has another return at {axis} {step}. Keep one.")


def _is_resumed(series: Series, step: int) -> bool:
    """Tell whether the step goes back, as it does where a run resumed from a checkpoint."""
    return bool(series.points) and step <= next(reversed(series.points))


def _drop_from(series: Series, step: int) -> None:
    """Drop the points from `step` on, which a run abandoned when it resumed."""
    series.points = {at: value for at, value in series.points.items() if at < step}


def _read_json_log(path: Path, column: str | None, step_column: str | None) -> list[Series]:
    """Read a log with a line of JSON for each record. DMC-GB's has a training and a test curve."""
    counts = "" if step_column else STEPS
    if column:
        found = {column: Series(counts=counts if path.name == "eval.log" else "")}
    else:
        found = {
            "episode_reward": Series(counts=counts),
            "episode_reward_test_env": Series(level=TEST_LEVEL, counts=counts),
        }
    keys: dict[str, None] = {}  # every key in the file, in order, for the error message
    for number, line in enumerate(text_of(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            keys |= dict.fromkeys(record)
            for key in found.keys() & record.keys():
                step = int(record[step_column or "step"])
                value = float(record[key])
                if not math.isfinite(value):
                    raise ValueError
                if _is_resumed(found[key], step):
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
