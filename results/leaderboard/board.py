"""Define the leaderboard's rows, and read and write the CSV file that holds them.

A row's *records* are the evaluation runs that its score was computed from. They are kept in a
folder beside the file, so that the row can be checked against them.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from vigen.results.grouping import grouped
from vigen.results.reading.table_reader import Row, read_table
from vigen.results.records.run_info import STANDARD_TRACK
from vigen.results.scores.pooling import ALL_TASKS, Score
from vigen.results.scores.table import ScoreRow
from vigen.results.sources.cells import UNREPEATABLE, labelled, level_order
from vigen.results.spreadsheet_text import csv_text

# In version 1, a confidence interval could reach beyond the possible scores, or have no width.
FORMAT_VERSION = 2
DEFAULT_PATH = Path("results/leaderboard.csv")
SHIPPED_PATH = Path(__file__).parents[1] / DEFAULT_PATH.name
DECIMALS = 4  # few enough to survive a spreadsheet
UNCHECKED = "unchecked"  # the mark of a row that its records do not bear out
_SOURCES = ("measured", "published")
_ID = re.compile("[0-9a-f]{12}")


@dataclass(frozen=True)
class LeaderboardRow:
    """A row is one method's score under one protocol, with the records that it came from."""

    method: str
    source: str  # "measured" by vigen, or "published" by RL-ViGen's authors
    kind: str  # the sort of agent, which tells floors and reference agents from trained ones
    suite: str
    level: str
    task: str
    protocol_id: str
    metric: str
    seeds: int  # training seeds, of the task that has the fewest
    episodes: int | None
    score: float
    ci_low: float | None
    ci_high: float | None
    ci_over: str  # what the confidence interval is over, such as "training seeds" or "episodes"
    iqm: float | None  # the interquartile mean
    iqm_low: float | None
    iqm_high: float | None
    success: float | None
    assets: str  # the name of the pack of textures and clips
    setup: str  # the renderer, simulator versions, episodes and evaluation seed, in words
    agents: str = ""  # the method's names in its records, as a JSON list
    records: str = ""  # this and the next two hold several hashes, with spaces between
    records_sha256: str = ""
    checkpoints_sha256: str = ""
    weights_sha256: str = ""  # of the files alone, without any code
    track: str = STANDARD_TRACK
    marks: str = ""  # a caveat on the score; only `UNREPEATABLE` is ever stored
    trained_on: str = ""  # these two come from the records, or else from the submitter
    train_frames: int | None = None
    paper_url: str = ""
    code_url: str = ""
    weights_url: str = ""
    remarks: dict[str, str] = field(default_factory=dict, compare=False)  # the user's own columns
    format_version: int = FORMAT_VERSION
    # These two are never stored. A row has them once it has been worked out from its sources.
    # `pooled` has the scores of its seeds and tasks; `tabulated` is its row in a report's table.
    pooled: Score | None = field(default=None, compare=False, repr=False)
    tabulated: ScoreRow | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, score: Score, **provenance: Any) -> Self:
        """Return the row of a score. `provenance` gives the columns from `agents` on."""
        first = score.first
        ci_low, ci_high = score.interval or (None, None)
        iqm_low, iqm_high = score.iqm_interval or (None, None)
        return cls(
            method=first.method,
            source=first.setup.source,
            kind=first.kind,
            suite=first.suite,
            level=first.level,
            task=score.task,
            protocol_id=score.protocol_id,
            metric=first.metric,
            seeds=score.seed_counts[0],
            episodes=score.episode_count or None,
            score=score.mean,
            ci_low=ci_low,
            ci_high=ci_high,
            ci_over=score.interval_over or "",
            iqm=score.iqm,
            iqm_low=iqm_low,
            iqm_high=iqm_high,
            success=score.success,
            assets=first.setup.assets,
            setup=first.setup.description,
            pooled=score,
            track=first.setup.track,
            marks=UNREPEATABLE if UNREPEATABLE in score.marks else "",
            **provenance,
        )

    @property
    def key(self) -> tuple[str, str]:
        """Return what identifies the row: a method has one row for each protocol."""
        return self.protocol_id, self.method.casefold()

    @property
    def standing(self) -> str:
        """Return "best" or "tied" if the row is that among those it is ranked with, or else ""."""
        return self.tabulated.standing if self.tabulated else ""

    @property
    def floor(self) -> float | None:
        """Return what an agent earns on the same test without looking, if that is known."""
        return self.tabulated.floor if self.tabulated else None

    @property
    def all_marks(self) -> list[str]:
        """Return the row's stored mark, and those that only its records tell."""
        if self.tabulated is None:
            return [self.marks, UNCHECKED] if self.marks else [UNCHECKED]
        return self.tabulated.marks

    @property
    def test(self) -> str:
        """Return the name of what the row was scored on, such as "robosuite, hard, door"."""
        task = "all tasks" if self.task == ALL_TASKS else self.task
        return labelled(f"{self.suite}, {self.level}, {task}", None, self.track)


COLUMNS = tuple(
    column.name
    for column in fields(LeaderboardRow)
    if column.name not in ("remarks", "format_version", "pooled", "tabulated")
)
LINKS = {"paper": "paper_url", "code": "code_url", "weights": "weights_url"}
# The columns that the submitter may state, where the records do not give them.
STATED = ("trained_on", "train_frames", *LINKS.values())
SINCE_2 = ("weights_sha256", "track", "marks", *STATED)  # the columns that format 1 lacks
_OPTIONAL_NUMBERS = ("ci_low", "ci_high", "iqm", "iqm_low", "iqm_high", "success")
_CASELESS = ("source", "kind", "suite", "level", "task", "protocol_id", "metric", "ci_over")


def usual_path() -> Path:
    """Return the leaderboard in the working folder if there is one, or else the shipped one."""
    return DEFAULT_PATH if DEFAULT_PATH.exists() else SHIPPED_PATH


def records_folder(leaderboard: Path) -> Path:
    return leaderboard.with_name(f"{leaderboard.stem}-records")


def is_web_link(text: str) -> bool:
    return text.isprintable() and bool(re.fullmatch(r"(?i:https?)://[^\s/]\S*", text))


def read_board(path: Path) -> list[LeaderboardRow]:
    required = ["format_version", *(column for column in COLUMNS if column not in SINCE_2)]
    table = read_table(path, required, optional=SINCE_2)
    others = [column for column in table.columns if column not in ("format_version", *COLUMNS)]
    return [_parse_row(row, others) for row in table]


def board_csv(entries: Iterable[LeaderboardRow]) -> str:
    ordered = [entry for ranking in rankings(entries) for entry in ranking]
    others = list(dict.fromkeys(column for entry in ordered for column in entry.remarks))
    rows = (
        [
            *(_round_if_float(getattr(entry, column)) for column in COLUMNS),
            entry.format_version,
            *(entry.remarks.get(column) for column in others),
        ]
        for entry in ordered
    )
    return csv_text([[*COLUMNS, "format_version", *others], *rows], guard_numerals=True)


def rankings(entries: Iterable[LeaderboardRow]) -> list[list[LeaderboardRow]]:
    """Return the rows of each protocol, best first, with the protocols in the order shown."""

    def protocol(entry: LeaderboardRow) -> tuple:
        # False sorts first, so the standard track and the mean over all tasks lead.
        track = entry.track != STANDARD_TRACK, entry.track
        task = entry.task != ALL_TASKS, entry.task
        return track, entry.suite, level_order(entry.level), task, entry.source, entry.protocol_id

    best_first = sorted(entries, key=lambda entry: (-round(entry.score, DECIMALS), entry.method))
    return [ranking for _, ranking in sorted(grouped(best_first, protocol).items())]


def _round_if_float(value: object) -> object:
    return round(value, DECIMALS) if isinstance(value, float) else value


def _parse_row(row: Row, others: Sequence[str]) -> LeaderboardRow:
    """Parse a line of the file. `others` are the user's own columns, which are kept as remarks."""
    version = row.integer("format_version")
    if not 1 <= version <= FORMAT_VERSION:
        raise row.error(
            f"format_version is {row['format_version']}, and this release reads {FORMAT_VERSION}. "
            "Run: pip install --upgrade rl-vigen"
        )
    values: dict[str, Any] = {column: row[column] for column in COLUMNS}
    values |= {column: row[column].lower() for column in _CASELESS}
    values |= {column: row.optional_number(column) for column in _OPTIONAL_NUMBERS}
    values["track"] = values["track"] or STANDARD_TRACK
    values["method"] = row.text("method")
    values["score"] = row.number("score")
    values["seeds"] = row.integer("seeds")
    values["episodes"] = row.optional_integer("episodes")
    values["train_frames"] = row.optional_integer("train_frames")
    entry = LeaderboardRow(
        **values, remarks={column: row[column] for column in others}, format_version=version
    )
    if entry.source not in _SOURCES:
        raise row.error(f"'source' is '{row['source']}', not {' or '.join(_SOURCES)}.")
    for name in [entry.protocol_id, *entry.records.split()]:
        if not _ID.fullmatch(name):
            raise row.error(
                f"'{name}' is not an id of 12 hexadecimal digits. A spreadsheet may have taken it "
                "for a number: restore the cell as text."
            )
    return entry
