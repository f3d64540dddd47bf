"""`vigen submit`: add runs to a leaderboard."""

import argparse
import unicodedata
from pathlib import Path

from vigen import names
from vigen.benchmark.cli.flags import Flags, positive
from vigen.benchmark.messages import note
from vigen.errors import InputError
from vigen.tasks import registry

_LONGEST_NAME = 100


def add_arguments(add: Flags) -> None:
    add("runs RUN...", "a run or a folder of runs; or 'published' alone")
    add("--name NAME", "the method's name on the leaderboard")
    add("--agent A...", "which agents of the runs are this method, where they hold several")
    add("--leaderboard FILE", "(default: results/leaderboard.csv)", type=Path)
    add("--replace", "replace this name's rows of the same protocols")
    for name in ("paper", "code", "weights"):
        add(f"--{name}-url URL", f"of its {name}", type=_link)
    add("--trained-on LEVEL", "such as train, where the checkpoints do not say")
    add("--train-frames N", "of a seed, where the checkpoints do not say", type=positive)


def _link(text: str) -> str:
    from vigen.results.leaderboard.board import is_web_link

    if not is_web_link(text.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} must start with https:// or http://")
    return text.strip()


def run(args: argparse.Namespace) -> int:
    from vigen.results.leaderboard.board import DEFAULT_PATH, SHIPPED_PATH, STATED
    from vigen.results.leaderboard.checking import with_stated
    from vigen.results.leaderboard.entries import measured_entries, published_entries
    from vigen.results.leaderboard.submission import submit
    from vigen.results.runs.records import read_run
    from vigen.results.scoring.sources import PUBLISHED, distinct, run_folders

    if args.runs == [PUBLISHED]:
        runs, entries = [], published_entries()
    else:
        name = _checked_name(args.name)
        folders = [folder for path in args.runs for folder in run_folders(Path(path).expanduser())]
        runs = [read_run(folder) for folder in distinct(folders)]
        found = sorted({agent.agent for run in runs for agent in run.info.agents})
        chosen = _chosen_agents(found, args.agent)
        if left_out := [agent for agent in found if agent not in chosen]:
            note(f"Left out, as --agent does not name them: {', '.join(left_out)}.")
        entries = measured_entries(runs, chosen, name, registry)
        stated = {column: getattr(args, column) for column in STATED}
        stated["trained_on"] = " ".join((args.trained_on or "").split())
        entries = [with_stated(entry, stated) for entry in entries]
        for column, value in stated.items():
            if value and (own := {getattr(entry, column) for entry in entries} - {value}):
                flag = column.replace("_", "-")
                raise InputError(f"The checkpoints state {own.pop()} for --{flag}. Leave it out.")
    path = args.leaderboard or DEFAULT_PATH
    start_from = None if args.leaderboard else SHIPPED_PATH
    added = submit(path, entries, runs, registry, may_replace=args.replace, start_from=start_from)
    for entry in added:
        print(f"{entry.method}: {entry.score:.1f} on {entry.test}")
    print(f"Rows added to {path}: {len(added)}. Already there: {len(entries) - len(added)}.")
    return 0


def _checked_name(typed: str | None) -> str:
    name = unicodedata.normalize("NFC", " ".join((typed or "").split()))
    if not (name and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise InputError(f"Give the method a --name of 1 to {_LONGEST_NAME} printable characters.")
    return name


def _chosen_agents(found: list[str], wanted: list[str] | None) -> list[str]:
    if wanted:
        return sorted({names.resolve(a, found, "agent") for a in wanted})
    if len(found) > 1:
        raise InputError(
            f"The runs hold several agents: {', '.join(found)}. "
            "Say with --agent which of them are this method."
        )
    return found
