"""The points in one log, by the layout of the tool that wrote it."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vigen import names
from vigen.errors import InputError
from vigen.results.reading.spellings import HEADING_ALIASES, Spellings
from vigen.results.reading.table_files import text_of
from vigen.results.reading.table_reader import MissingColumnsError, Row, Table, read_table

FRAMES, STEPS = "frames", "steps"
TEST_LEVEL = "test"  # whichever a run's config names
LOG_FILES = ("curve.csv", "eval.csv", "eval.log")
_DRQV2_COLUMNS = ["algorithm", "task", "seed", "frame", "return", "hour"]
_DRQV2_CREDIT = "Yarats et al., DrQ-v2, ICLR 2022"
_NAMING = ("algorithm", "suite", "task", "level", "seed")
_RETURNS = ("episode_reward", "reward", "value", "episode_return", "mean_reward")
_ALIASES = HEADING_ALIASES | {"frames": "frame"} | dict.fromkeys(_RETURNS, "return")
_STEPS = dict.fromkeys(("steps", "global_step", "_step", "timesteps"), "step")
_WANDB_COLUMN = re.compile(r"(?P<run>.+) - (?P<metric>.+)(?<!__MIN)(?<!__MAX)(?<!_step)")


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


def read_log(path: Path, spellings: Spellings, column: str | None) -> list[Series]:
    """`column` is that of the returns, where a file has several or an unusual one."""
    if path.suffix.lower() in (".log", ".jsonl"):
        return _dmc_gb(path)
    chosen = column or "return"
    aliases = _STEPS | (HEADING_ALIASES | {"frames": "frame"} if column else _ALIASES)
    for x in ("frame", "step"):
        with suppress(MissingColumnsError):
            table = read_table(path, [x, chosen], _NAMING, aliases)
            return _long(table, x, chosen, spellings)
    for x in ("frame", "step"):
        with suppress(MissingColumnsError):
            if series := _wandb(read_table(path, [x], (), aliases), x, column):
                return series
    raise InputError(
        f"{path} has no column of frames or steps, or none named '{chosen}'. Give a training log; "
        "--column names its returns."
    )


def _long(table: Table, x: str, column: str, spellings: Spellings) -> list[Series]:
    """A row for each evaluation: ours, DrQ-v2's, RL-ViGen's, TD-MPC2's and TensorBoard's."""
    found: dict[tuple[str, ...], Series] = {}
    is_drqv2s = table.columns[-6:] == _DRQV2_COLUMNS
    for row in table:
        method, _, task, level, seed = (n in table.columns and row[n] for n in _NAMING)
        for name in {"algorithm", "task", "seed"}.intersection(table.columns):
            row.text(name)
        if task and (row["suite"] or "/" in task):
            task = "/".join(spellings.task_of(row))
        key = method or "", task or "", level or "", spellings.seed(row) if seed else ""
        credit = _DRQV2_CREDIT if is_drqv2s and method == "DrQ-v2" else ""
        series = found.setdefault(key, Series(*key, FRAMES * (x == "frame"), credit))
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
    metric = names.resolve(column, metrics, "column") if column and metrics else metrics[:1]
    found = []
    for each in (each for each in columns if metric in (each["metric"], [each["metric"]])):
        found.append(Series(counts=FRAMES * (x == "frame"), run=each["run"]))
        for row in table:
            if (value := row.optional_number(each[0])) is not None:
                _add(found[-1], row, x, value)
    return found


def _add(series: Series, row: Row, x: str, value: float) -> None:
    if series.points.setdefault(row.integer(x), value) != value:
        raise row.error(f"this seed has another return at {x} {row.integer(x)}. Keep one.")


def _dmc_gb(path: Path) -> list[Series]:
    """A line of JSON for each evaluation, in the training scene and at one test level."""
    found = {
        "episode_reward": Series(counts=STEPS),
        "episode_reward_test_env": Series(level=TEST_LEVEL, counts=STEPS),
    }
    for number, record in _json_lines(path):
        for key in found.keys() & record.keys():
            step, value = record["step"], record[key]
            if found[key].points.setdefault(int(step), value) != value:
                raise InputError(f"{path}, line {number}: step {step} comes twice. Keep one.")
    return list(found.values())


def _json_lines(path: Path) -> Iterator[tuple[int, dict[str, float]]]:
    for number, line in enumerate(text_of(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            record = {k: float(fields[k]) for k in fields if k.startswith("episode_reward")}
            record["step"] = float(fields["step"])
            if not all(map(math.isfinite, record.values())):
                raise ValueError
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise InputError(
                f"{path}, line {number} is not one of DMC-GB's eval.log, which is JSON with step "
                "and episode_reward. Mend or delete it."
            ) from None
        yield number, record
