"""`vigen.submit` adds runs to a leaderboard.

A run is the folder that an evaluation wrote. Here `records` are the runs once they are read, and
`entries` are the leaderboard's rows that are computed from them.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vigen import names
from vigen.benchmark.api.arguments import as_path, check_positive, listed
from vigen.benchmark.messages import note
from vigen.errors import InputError
from vigen.results.leaderboard import submission
from vigen.results.leaderboard.board import DEFAULT_PATH, SHIPPED_PATH, LeaderboardRow, is_web_link
from vigen.results.leaderboard.checking import with_stated
from vigen.results.leaderboard.entries import measured_entries, published_entries
from vigen.results.records.runs import read_run
from vigen.results.sources.loading import PUBLISHED, distinct, run_folders
from vigen.tasks import registry

_MAX_NAME_LENGTH = 100


@dataclass(frozen=True, repr=False)
class Submission:
    """`vigen.submit` returns this: the rows that it added, and how many were there already."""

    leaderboard: Path
    added: list[LeaderboardRow]
    already_there: int

    def __repr__(self) -> str:
        lines = [f"{entry.method}: {entry.score:.1f} on {entry.test}" for entry in self.added]
        counts = f"{len(self.added)}. Already there: {self.already_there}."
        return "\n".join([*lines, f"Rows added to {self.leaderboard}: {counts}"])


def submit(
    *runs: str | Path,
    name: str | None = None,
    agent: str | Sequence[str] | None = None,
    leaderboard: str | Path | None = None,
    replace: bool = False,
    paper_url: str | None = None,
    code_url: str | None = None,
    weights_url: str | None = None,
    trained_on: str | None = None,
    train_frames: int | None = None,
) -> Submission:
    """Add a method's runs to a leaderboard, and return the rows that were added.

    Args:
        *runs: Runs or folders of runs, or the word `published` alone.
        name: The method's name on the leaderboard.
        agent: Which agents of the runs are this method, where they hold several.
        leaderboard: The leaderboard's CSV file. The default is `results/leaderboard.csv`.
        replace: Replaces the rows that this name already has under the same protocols.
        paper_url: A link to the method's paper.
        code_url: A link to its code.
        weights_url: A link to its weights.
        trained_on: The level that it trained on, such as `train`, if the checkpoints do not say.
        train_frames: How many frames each seed trained for, if the checkpoints do not say.
    """
    check_positive(train_frames=train_frames)
    if not runs or not all(isinstance(run, str | Path) for run in runs):
        raise InputError("A submission takes the folders of runs. Score with out=..., and give it.")
    stated = {
        "paper_url": _checked_link(paper_url),
        "code_url": _checked_link(code_url),
        "weights_url": _checked_link(weights_url),
        "trained_on": " ".join((trained_on or "").split()),
        "train_frames": train_frames,
    }
    if runs == (PUBLISHED,):
        records = []
        entries = published_entries()
    else:
        name = _checked_name(name)
        folders = [folder for path in runs for folder in run_folders(as_path(path))]
        records = [read_run(folder) for folder in distinct(folders)]
        found = sorted({each.agent for run in records for each in run.info.agents})
        agents = _choose_agents(found, listed(agent))
        entries = measured_entries(records, agents, name, registry)
        entries = [with_stated(entry, stated) for entry in entries]
        for column, value in stated.items():
            if not value:
                continue
            if other := {getattr(entry, column) for entry in entries} - {value}:
                flag = column.replace("_", "-")
                raise InputError(f"The checkpoints state {other.pop()} for --{flag}. Leave it out.")
    path = as_path(leaderboard) if leaderboard else DEFAULT_PATH
    # If the default leaderboard does not exist yet, it starts as a copy of vigen's own.
    start_from = None if leaderboard else SHIPPED_PATH
    added = submission.submit(
        path, entries, records, registry, may_replace=replace, start_from=start_from
    )
    return Submission(path, added, already_there=len(entries) - len(added))


def _checked_link(typed: str | None) -> str:
    link = (typed or "").strip()
    if typed is not None and not is_web_link(link):
        raise InputError(f"The link {typed!r} must start with https:// or http://")
    return link


def _checked_name(typed: str | None) -> str:
    name = unicodedata.normalize("NFC", " ".join((typed or "").split()))
    if not (name and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
        raise InputError(
            f"Give the method a --name of 1 to {_MAX_NAME_LENGTH} printable characters."
        )
    return name


def _choose_agents(found: list[str], wanted: list[str]) -> list[str]:
    """Return the runs' agents that are this method: those named, or else the only one."""
    if not wanted and len(found) > 1:
        raise InputError(
            f"The runs hold several agents: {', '.join(found)}. "
            "Say with --agent which of them are this method."
        )
    chosen = sorted({names.resolve(agent, found, "agent") for agent in wanted}) or found
    if left_out := [agent for agent in found if agent not in chosen]:
        note(f"Left out, as --agent does not name them: {', '.join(left_out)}.")
    return chosen
