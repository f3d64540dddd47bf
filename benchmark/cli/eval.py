"""`vigen-eval`: score agents on a suite's levels."""

import argparse
import gc
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from vigen.baselines.agents import FLOORS
from vigen.baselines.loading.load import is_factory
from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.cli.scoring_flags import add_scoring_flags, build_request
from vigen.benchmark.parallel.process import started_early
from vigen.garbage import without_garbage_collection


def add_arguments(add: Flags) -> None:
    kinds = "a checkpoint, a folder or glob of them, a CSV manifest, file.py:factory"
    add("--agent A...", f"{kinds}, module:factory, reference:NAME, random or zero", required=True)
    add("--suite S", "as in `vigen list`, or all", required=True)
    add("--level L...", "train, easy, medium, hard and others, or a YAML file (--suite all: each)")
    add("--factor F...", "run each of these factors of the level alone, such as light")
    add("--intensity X...", "0 is the training scene, 1 the level's own strength", type=float)
    add("--task T...", "only these tasks (default: each agent's own, or the suite's)")
    add("--episodes N", "for each task, level and variant (default: the protocol's)", type=int)
    add("--out DIR", "the run's folder (default: under runs/)")
    add("--all-checkpoints", "score each step that vigen-train kept, and not only the last")
    add("--video", "film the first ten episodes of each")
    add("--verbose", "print every column and note")
    add("--name NAME", "the method's, in tables (default: the agent's own)")
    add("--train-seed N", "the seed that it was trained with (default: the agent's own)", type=int)
    in_order = "give one instance a task and level's episodes in order; ranked apart"
    add("--adapt", in_order, action=argparse.BooleanOptionalAction)
    add_scoring_flags(add)
    add("--shard I/N", "run the I-th of N parts, for a job array")
    add("--dry-run", "print the episodes and their estimated time, and stop")
    add.shared("--scheduler", "--json")


def run(args: argparse.Namespace) -> int:
    # Collect garbage less often: the default would scan each imported object several times.
    gc.set_threshold(100_000)
    if args.dry_run or args.scheduler:
        return _evaluate(args)
    # The first worker loads its libraries on another core, while this process reads the agents.
    # The floors, `zero` and `random`, need neither frames nor a checkpoint.
    policies = [name for name in args.agent if name.casefold() not in FLOORS]
    uses_portable_renderer = args.renderer == "portable" and args.suite != "carla"
    preload_keywords = {
        "job_module": "vigen.benchmark.evaluation.jobs",
        "renders": bool(policies) and uses_portable_renderer,
        "loads_checkpoints": not all(is_factory(name) for name in policies),
    }
    with started_early("vigen.benchmark.parallel.worker", preload_keywords):
        return _evaluate(args)


def _evaluate(args: argparse.Namespace) -> int:
    with without_garbage_collection():
        from vigen.benchmark.evaluation.run import IncompleteRun, run_evaluation

    request = build_request(args)
    if args.dry_run:
        from vigen.benchmark.evaluation.estimate import estimate

        with redirect_stdout(sys.stderr):
            expected = estimate(request)
        print(json.dumps(expected.to_json(), indent=2) if args.json else expected.to_text())
        return 0
    try:
        with redirect_stdout(sys.stderr):  # an agent's code may print
            folder = run_evaluation(request)
    except IncompleteRun as error:
        if error.folder:
            _print_run(error.folder, args, complete=False)
        raise
    _print_run(folder, args, complete=True)
    return 0


def _print_run(folder: Path, args: argparse.Namespace, *, complete: bool) -> None:
    from vigen.results.records.runs import read_run
    from vigen.results.sources.loading import run_folders
    from vigen.results.views.report import summarize

    runs = [read_run(run) for run in run_folders(folder)]
    summary = summarize(runs)
    shard = runs[0].info.shard
    if args.json:
        about_run: dict[str, object] = {"run": str(folder), "complete": complete}
        if shard:
            about_run["shard"] = str(shard)
        print(json.dumps(about_run | summary.to_json(), indent=2))
    elif shard:  # a table of only one shard's episodes would mislead
        episodes = sum(len(run.episodes) for run in runs)
        print(f"Shard {shard}: {episodes} episodes in {folder}. `vigen report` merges shards.")
    elif summary.rows:
        text = summary.to_text() if args.verbose else summary.to_brief()
        print(f"{text}\n\nEpisodes: {folder}")
