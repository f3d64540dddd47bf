"""`vigen figure`: draw one of the paper's figures, with the user's own scores beside it."""

import argparse
from pathlib import Path
from typing import Any

from vigen.benchmark.api.arguments import flagged_settings
from vigen.benchmark.cli.flags import Flags, keywords_for, positive
from vigen.benchmark.cli.train import add_settings, parse_settings
from vigen.errors import InputError
from vigen.log import log
from vigen.results.figures.catalog import (
    AGGREGATES,
    BAR_FIGURES,
    CURVE_FIGURES,
    CURVE_SUITES,
    BarFigure,
)
from vigen.tasks.registry import default_tasks, find_task, local_suites, suites
from vigen.tasks.spec import TaskSpec

_ALL = "all"
_NUMBERS = sorted([*BAR_FIGURES, *CURVE_FIGURES])
_PASSED_ON = ("episodes", "workers", "assets", "renderer", "device")
_SERVER_FLAGS = ("carla", "carla_root")
_LOG_FLAGS = ("name", "counts", "action_repeat", "column", "step_column", "credit")
_PAPER_SEEDS = (1, 2, 3, 4, 5)


def add_arguments(add: Flags) -> None:
    figures = [*map(str, _NUMBERS), *AGGREGATES]
    add("figure N", f"{', '.join(figures)}, or all the bar figures: all", choices=[*figures, _ALL])
    add("--runs RUN_OR_TABLE...", "finished scores to add; for training curves, logs", default=[])
    add("--per-task", "add a panel for each task")
    add("--out DIR", type=Path, default=Path("figures"))
    add.shared("--style", "--width", "--suite", "--level", "--methods")
    logs = add.group("for what a training log does not say; see also --task, --level, --seed")
    logs("--name NAME", "the method's")
    logs("--counts frames|steps", "what its steps are", choices=["frames", "steps"])
    logs("--action-repeat N", "frames per step", type=positive)
    logs("--column NAME", "that of the returns")
    logs("--step-column NAME", "that of the steps")
    logs("--credit WHOSE", "whose published curve it is, or 'ours'")
    scoring = add.group("to run the figure's experiment, as vigen-eval would")
    scoring("--agents A...", default=[])
    scoring("--episodes N", "off-protocol", type=int)
    scoring("--assets builtin|paper", "(default: paper)")
    scoring.shared("--workers", "--renderer", "--device", "--carla", "--carla-root", default=None)
    training = add.group("to train its agents first, as vigen-train would")
    training("--train", "into runs/train; it resumes")
    training("--dry-run", "print the runs and their time")
    training("--algo A...", "(default: the paper's)")
    training("--task T...", "also without --train (default: the figure's)")
    training("--seed N...", "(default: 1 to 5)", type=int)
    add_settings(training, level_flag="--train-level")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api import figures
    from vigen.results.figures.style import figure_style

    # All flags are checked before any training or scoring.
    look = figure_style(args.style, args.width)
    _check_experiment_flags(args)
    figures.check_flags(
        args.figure,
        suite=args.suite,
        level=args.level,
        per_task=args.per_task,
        about_logs={name: getattr(args, name) for name in _LOG_FLAGS},
    )
    bar_figures = [f for number, f in BAR_FIGURES.items() if args.figure in (_ALL, str(number))]
    if bar_figures and (args.agents or args.train):
        figures.load_own_scores(bar_figures, args.runs)
    if args.train:
        _train(args)
    if args.dry_run:
        return 0
    if args.agents:
        args.runs += _score_agents(bar_figures, args)
    if args.figure == _ALL:
        drawings = figures.draw_bar_figures(
            bar_figures, args.runs, look, args.methods or (), args.task or (), args.per_task
        )
        for each, drawing in zip(bar_figures, drawings, strict=True):
            figures.write_drawing(args.out, each.number, drawing)
        numbers = ", ".join(map(str, CURVE_FIGURES))
        print(f"Figures {numbers} need your training logs: vigen figure 5 --runs LOGS")
        return 0
    keywords = keywords_for(figures.figure, args)
    keywords["seed"] = args.seed[0] if args.seed and not args.train else None
    if args.train and not bar_figures:
        keywords["task"] = None  # it chose what to train, and our own logs name their tasks
    figures.figure(args.figure, **keywords)
    return 0


def _check_experiment_flags(args: argparse.Namespace) -> None:
    unused = [name for name in (*_PASSED_ON, *_SERVER_FLAGS) if getattr(args, name) is not None]
    if unused and not (args.agents or args.train):
        flag = unused[0].replace("_", "-")
        raise InputError(f"--{flag} applies to an experiment. Add --agents, or drop it.")
    if args.figure in AGGREGATES and (args.train or args.agents or not args.runs):
        raise InputError(f"The figure '{args.figure}' is of finished scores. Give only --runs.")
    is_curves = args.figure in map(str, CURVE_FIGURES)
    if is_curves and args.agents:
        raise InputError(f"Figure {args.figure} shows training curves. Give own logs with --runs.")
    if args.train:
        return
    if any((args.dry_run, args.algo, args.seed and not is_curves, args.profile, _settings(args))):
        raise InputError("A flag of training is given. Add --train (TRAIN=1 for make), or drop it.")
    if len(args.seed or ()) > 1:
        raise InputError("Here --seed says what a log lacks. For several, use a manifest.")


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    return flagged_settings(
        parse_settings(args.set),
        level=args.train_level,
        frames=args.frames,
        demos=args.demos,
        overlays=args.overlays,
        resnet=args.resnet,
        compile=args.compile,
    )


def _train(args: argparse.Namespace) -> None:
    """Then the checkpoints join `args.agents`, or for curves their logs join `args.runs`."""
    from vigen.baselines.algorithms.registry import algorithms_of
    from vigen.benchmark.training.planning import TrainingRequest, plan
    from vigen.benchmark.training.runs import FINAL_FILE
    from vigen.benchmark.training.slots import Machine
    from vigen.benchmark.training.study import run_study
    from vigen.results.render.output import write_files

    runs = []
    for task in _training_tasks(args):
        algorithms, seeds = args.algo or algorithms_of(task.suite), args.seed or _PAPER_SEEDS
        settings = _settings(args) | ({"renderer": args.renderer} if args.renderer else {})
        runs += plan(
            TrainingRequest(algorithms, [task.id], seeds, args.profile or "paper", settings)
        )
    runs.sort(key=lambda run: run.seed)
    machine = Machine(args.device, args.workers, None, args.carla or (), args.carla_root)
    if not args.dry_run:
        write_files(args.out, {})
    run_study(runs, machine, estimate=True, dry_run=args.dry_run)
    if int(args.figure) in CURVE_FIGURES:
        args.runs += [str(run.folder) for run in runs]
    else:
        args.agents += [str(run.folder / FINAL_FILE) for run in runs]


def _training_tasks(args: argparse.Namespace) -> list[TaskSpec]:
    number = None if args.figure == _ALL else int(args.figure)
    if number in CURVE_FIGURES:
        if not args.task and number not in CURVE_SUITES:
            raise InputError(f"Figure {number} has a panel for each task. Name them with --task.")
        suite = None if args.task else CURVE_SUITES[number]
    else:
        suite = BAR_FIGURES[number].suite if number else ""
        if suite not in suites():
            numbers = [f.number for f in BAR_FIGURES.values() if f.suite in suites()]
            shown = ", ".join(map(str, sorted([*numbers, *CURVE_FIGURES])))
            raise InputError(f"--train takes one of Figures {shown}.")
    if not args.task:
        return default_tasks(suite or "")
    return list(dict.fromkeys(find_task(name, suite) for name in args.task))


def _score_agents(figures: list[BarFigure], args: argparse.Namespace) -> list[str]:
    """Return the runs' folders. Among several figures, those of the agents' own suites are run."""
    from vigen.benchmark.agents.task_fit import OtherTask
    from vigen.results.render.output import write_files

    # `all` runs CARLA's figures only if it is given a server.
    driving = args.figure != _ALL or args.carla or args.carla_root
    figures = [f for f in figures if f.suite in (suites() if driving else local_suites())]
    if not figures:
        numbers = [str(f.number) for f in BAR_FIGURES.values() if f.suite in suites()]
        raise InputError(
            f"This release cannot run Figure {args.figure}'s experiment. --agents works for "
            f"Figures {', '.join(numbers)}; for others, give a table of scores with --runs."
        )
    write_files(args.out, {})  # find an unusable folder before hours of scoring
    folders, refusals = [], []
    for figure in figures:
        try:
            folders.append(str(_score(figure, args)))
        except OtherTask as refusal:
            refusals.append(refusal)
            log.info(f"Figure {figure.number}: no agent is for {figure.suite}.")
    if not folders:
        raise refusals[0]
    return folders


def _score(figure: BarFigure, args: argparse.Namespace) -> Path:
    from vigen.benchmark.evaluation.run import EvaluationRequest, run_evaluation

    local = figure.suite in local_suites()
    flags = _PASSED_ON if local else (*_PASSED_ON, *_SERVER_FLAGS)
    chosen = {name: getattr(args, name) for name in flags if getattr(args, name) is not None}
    options = {"assets": "paper" if local else "builtin", "command": args.argv} | chosen
    request = EvaluationRequest(args.agents, figure.suite, figure.levels, args.task, **options)
    folder = run_evaluation(request)
    print(f"Episodes: {folder}")
    return folder
