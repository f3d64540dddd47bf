"""`vigen-eval`: score agents on a suite's levels."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from vigen.baselines.agents import FLOORS
from vigen.baselines.loading.load import is_factory
from vigen.benchmark.cli.flags import add_several
from vigen.benchmark.cli.scoring_flags import add_scoring_flags, scoring_fields
from vigen.benchmark.parallel.process import started_early
from vigen.garbage import without_garbage_collection

_WORKER_IMPORTS = (
    "import vigen.benchmark.evaluation.jobs, vigen.tasks.env",
    "from vigen.tasks.render.portable import renderer",
    "import numba.core.registry as n; n.cpu_target.target_context.refresh()",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    several = partial(add_several, parser)
    several(
        "--agent",
        "A",
        "a checkpoint, a folder or glob of them, a CSV manifest, file.py:factory, "
        "module:factory, reference:NAME, random or zero",
        required=True,
    )
    parser.add_argument("--suite", required=True, metavar="S", help="as in `vigen list`, or all")
    several(
        "--level",
        "L",
        "train, easy, medium, hard and others, or a YAML file (--suite all has each by default)",
    )
    several("--factor", "F", "run each of these factors of the level alone, such as light")
    several("--intensity", "X", "0 is the training scene, 1 the level's own strength", type=float)
    several("--task", "T", "only these tasks (default: each agent's own, or the suite's)")
    parser.add_argument(
        "--episodes",
        type=int,
        metavar="N",
        help="for each task, level and variant (default: the protocol's)",
    )
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: under runs/)")
    parser.add_argument("--video", action="store_true", help="film the first ten episodes of each")
    parser.add_argument("--json", action="store_true", help="print the table as JSON")
    parser.add_argument("--verbose", action="store_true", help="print every column and note")
    parser.add_argument("--name", help="the method's, in tables (default: the agent's own)")
    parser.add_argument("--train-seed", type=int, metavar="N", help="(default: the agent's own)")
    parser.add_argument(
        "--adapt",
        action=argparse.BooleanOptionalAction,
        help="give one instance a task and level's episodes in order; ranked apart",
    )
    add_scoring_flags(parser)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers"
    )
    parser.add_argument("--shard", metavar="I/N", help="run the I-th of N parts, for a job array")
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="print the episodes and their estimated time, and stop",
    )


def run(args: argparse.Namespace) -> int:
    if args.dry_run or args.scheduler:
        return _evaluate(args)
    # The first worker loads its libraries on another core, while this process reads the agents.
    seeing = [name for name in args.agent if name.casefold() not in FLOORS]
    draws = bool(seeing) and args.renderer == "portable" and args.suite != "carla"
    imports = [*_WORKER_IMPORTS, *["renderer.compile_in_a_fork()"] * draws]
    imports += ["import vigen.baselines.checkpoint"] * (not all(map(is_factory, seeing)))
    with started_early("vigen.benchmark.parallel.worker", imports):
        return _evaluate(args)


def _evaluate(args: argparse.Namespace) -> int:
    with without_garbage_collection():
        from vigen.benchmark.evaluation.run import IncompleteRun, run_evaluation
        from vigen.benchmark.request import EvaluationRequest

    request = EvaluationRequest(
        agents=args.agent,
        suite=args.suite,
        levels=args.level or (),
        tasks=args.task,
        episodes=args.episodes,
        out=args.out,
        video=args.video,
        factors=args.factor or (),
        intensities=args.intensity or (),
        shard=args.shard,
        scheduler=args.scheduler,
        name=args.name,
        train_seed=args.train_seed,
        adapt=args.adapt,
        **scoring_fields(args),
    )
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
    from vigen.results.runs.records import read_run
    from vigen.results.scoring.sources import run_folders
    from vigen.results.summary import summarize

    runs = [read_run(run) for run in run_folders(folder)]
    summary, shard = summarize(runs), runs[0].info.shard
    if args.json:
        about_run: dict[str, object] = {"run": str(folder), "complete": complete}
        about_run |= {"shard": str(shard)} if shard else {}
        print(json.dumps(about_run | summary.to_json(), indent=2))
    elif shard:  # a part's table would only invite wrong conclusions
        episodes = sum(len(run.episodes) for run in runs)
        print(f"Shard {shard}: {episodes} episodes in {folder}. `vigen report` merges shards.")
    elif summary.rows:
        text = summary.to_text() if args.verbose else summary.to_brief()
        print(f"{text}\n\nEpisodes: {folder}")
