"""`vigen figure`: draw one of the paper's figures, with the user's own scores beside it.

With `--agents` it first scores those agents on the figure's suite and levels, and with `--train`
it trains them before that. Each stage adds its results to `args` for the next.
"""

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
_SCORING_FLAGS = ("episodes", "workers", "assets", "renderer", "device")
_SERVER_FLAGS = ("carla", "carla_root")
_LOG_FLAGS = ("name", "counts", "action_repeat", "column", "step_column", "credit")
_PAPER_SEEDS = (1, 2, 3, 4, 5)


def add_arguments(add: Flags) -> None:
    figures = [*map(str, _NUMBERS), *AGGREGATES]
    add("figure N", f"{', '.join(figures)}, or all the bar figures: all", choices=[*figures, _ALL])
    add("--runs RUN_OR_TABLE...", "finished scores to add; for training curves, logs", default=[])
    add("--per-task", "add a panel for each task")
    add("--out DIR", "the folder for the figure's files", type=Path, default=Path("figures"))
    add.shared("--style", "--width", "--suite", "--level", "--methods")
    logs = add.group("for what a training log does not say; see also --task, --level, --seed")
    logs("--name NAME", "the method's name")
    logs("--counts frames|steps", "what its steps are", choices=["frames", "steps"])
    logs("--action-repeat N", "frames per step", type=positive)
    logs("--column NAME", "the column that holds the returns")
    logs("--step-column NAME", "the column that holds the steps")
    logs("--credit WHOSE", "whose published curve it is, or 'ours'")
    scoring = add.group("to run the figure's experiment, as vigen-eval would")
    scoring("--agents A...", "the agents to score, as for vigen-eval's --agent", default=[])
    scoring("--episodes N", "episodes for each task, level and variant; off-protocol", type=int)
    scoring("--assets builtin|paper", "the textures and clips to use (default: paper)")
    scoring.shared("--workers", "--renderer", "--device", "--carla", "--carla-root", default=None)
    training = add.group("to train its agents first, as vigen-train would")
    training("--train", "train into runs/train, or resume there")
    training("--dry-run", "print the runs and their time")
    training("--algo A...", "the algorithms to train (default: the paper's)")
    training("--task T...", "the tasks, also without --train (default: the figure's)")
    training("--seed N...", "the training seeds (default: 1 to 5)", type=int)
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
    bar_figures = [
        bars for number, bars in BAR_FIGURES.items() if args.figure in (_ALL, str(number))
    ]
    if bar_figures and (args.agents or args.train):
        figures.load_own_scores(bar_figures, args.runs)  # only to refuse bad --runs early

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
        keywords["task"] = None  # --task chose what to train, and our own logs name their tasks
    figures.figure(args.figure, **keywords)
    return 0


def _check_experiment_flags(args: argparse.Namespace) -> None:
    """Refuse the flags of training and scoring where nothing would use them."""
    unused = [name for name in (*_SCORING_FLAGS, *_SERVER_FLAGS) if getattr(args, name) is not None]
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
    settings = _training_settings(args)
    has_training_seeds = args.seed and not is_curves  # for curves, --seed describes a log
    if args.dry_run or args.algo or has_training_seeds or args.profile or settings:
        raise InputError("A flag of training is given. Add --train (TRAIN=1 for make), or drop it.")
    if len(args.seed or ()) > 1:
        raise InputError("Here --seed says what a log lacks. For several, use a manifest.")


def _training_settings(args: argparse.Namespace) -> dict[str, Any]:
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
    """Train the figure's agents, and add them to `args.agents`, or their logs to `args.runs`."""
    from vigen.baselines.algorithms.registry import algorithms_of
    from vigen.benchmark.training.planning import TrainingRequest, plan
    from vigen.benchmark.training.runs import FINAL_FILE
    from vigen.benchmark.training.slots import Machine
    from vigen.benchmark.training.study import run_study
    from vigen.results.render.output import write_files

    runs = []
    for task in _training_tasks(args):
        algorithms = args.algo or algorithms_of(task.suite)
        settings = _training_settings(args)
        if args.renderer:
            settings["renderer"] = args.renderer
        request = TrainingRequest(
            algorithms=algorithms,
            tasks=[task.id],
            seeds=args.seed or _PAPER_SEEDS,
            profile=args.profile or "paper",
            settings=settings,
        )
        runs += plan(request)
    # Train the first seed of every algorithm and task before the second seed of any.
    runs.sort(key=lambda run: run.seed)
    machine = Machine(
        device=args.device, workers=args.workers, carla=args.carla or (), carla_root=args.carla_root
    )
    if not args.dry_run:
        write_files(args.out, {})  # find an unusable folder before hours of training
    run_study(runs, machine, estimate=True, dry_run=args.dry_run)
    if int(args.figure) in CURVE_FIGURES:
        args.runs += [str(run.folder) for run in runs]
    else:
        args.agents += [str(run.folder / FINAL_FILE) for run in runs]


def _training_tasks(args: argparse.Namespace) -> list[TaskSpec]:
    """Return the tasks of `--task`, or else the default tasks of the figure's suite."""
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
    """Score the agents for each figure whose suite they are for, and return the runs' folders."""
    from vigen.benchmark.agents.task_fit import OtherTask
    from vigen.results.render.output import write_files

    # `all` runs CARLA's figures only if it is given a server.
    with_carla = args.figure != _ALL or args.carla or args.carla_root
    runnable_suites = suites() if with_carla else local_suites()
    figures = [figure for figure in figures if figure.suite in runnable_suites]
    if not figures:
        numbers = [str(f.number) for f in BAR_FIGURES.values() if f.suite in suites()]
        raise InputError(
            f"This release cannot run Figure {args.figure}'s experiment. --agents works for "
            f"Figures {', '.join(numbers)}; for others, give a table of scores with --runs."
        )
    write_files(args.out, {})  # find an unusable folder before hours of scoring
    folders = []
    refusals = []
    for figure in figures:
        try:
            folders.append(str(_run_experiment(figure, args)))
        except OtherTask as refusal:
            refusals.append(refusal)
            log.info(f"Figure {figure.number}: no agent is for {figure.suite}.")
    if not folders:
        raise refusals[0]
    return folders


def _run_experiment(figure: BarFigure, args: argparse.Namespace) -> Path:
    """Score the agents on one figure's suite and levels, and return the run's folder."""
    from vigen.benchmark.evaluation.run import EvaluationRequest, run_evaluation

    # A local suite needs no server, unlike CARLA.
    local = figure.suite in local_suites()
    flags = _SCORING_FLAGS if local else (*_SCORING_FLAGS, *_SERVER_FLAGS)
    chosen = {name: getattr(args, name) for name in flags if getattr(args, name) is not None}
    options = {"assets": "paper" if local else "builtin", "command": args.argv} | chosen
    request = EvaluationRequest(
        agents=args.agents, suite=figure.suite, levels=figure.levels, tasks=args.task, **options
    )
    folder = run_evaluation(request)
    print(f"Episodes: {folder}")
    return folder
