"""`vigen figure`: draw one of the paper's figures, with the user's own scores beside it."""

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path

from vigen import names
from vigen.benchmark.cli.flags import Flags, look_of, positive
from vigen.benchmark.cli.train import add_settings, given_settings
from vigen.errors import InputError
from vigen.log import log
from vigen.results.figures.catalog import BAR_FIGURES, CURVE_FIGURES, CURVE_SUITES, BarFigure
from vigen.tasks import registry
from vigen.tasks.registry import default_tasks, find_task, local_suites, suites
from vigen.tasks.spec import TaskSpec

_ALL = "all"
_AGGREGATES = ("intervals", "profiles", "improvement")
_NUMBERS = sorted([*BAR_FIGURES, *CURVE_FIGURES])
_PASSED_ON = ("episodes", "workers", "assets", "renderer", "device")
_SERVER_FLAGS = ("carla", "carla_root")
_LOG_FLAGS = ("name", "counts", "action_repeat", "column", "credit")
_PAPER_SEEDS = (1, 2, 3, 4, 5)


def add_arguments(add: Flags) -> None:
    figures = [*map(str, _NUMBERS), *_AGGREGATES]
    add("figure N", f"{', '.join(figures)}, or all the bar figures: all", choices=[*figures, _ALL])
    add("--runs RUN_OR_TABLE...", "finished scores to add; for training curves, logs", default=[])
    add("--per-task", "add a panel for each task")
    add("--out DIR", type=Path, default=Path("figures"))
    add.shared("--style", "--width", "--suite", "--level", "--methods")
    logs = add.group("for what a training log does not say; see also --task, --seed")
    logs("--name NAME", "the method's")
    logs("--counts frames|steps", "what its steps are", choices=["frames", "steps"])
    logs("--action-repeat N", "frames per step", type=positive)
    logs("--column NAME", "that of the returns")
    logs("--credit WHOSE", "'ours', for a log that only looks like a published one")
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
    unused = [name for name in (*_PASSED_ON, *_SERVER_FLAGS) if getattr(args, name) is not None]
    if unused and not (args.agents or args.train):
        flag = unused[0].replace("_", "-")
        raise InputError(f"--{flag} applies to an experiment. Add --agents, or drop it.")
    is_curves = args.figure in map(str, CURVE_FIGURES)
    if args.figure in _AGGREGATES and (args.train or args.agents or not args.runs):
        raise InputError(f"The figure '{args.figure}' is of finished scores. Give only --runs.")
    for name in _LOG_FLAGS if not is_curves else ():
        if getattr(args, name):
            raise InputError(f"--{name.replace('_', '-')} is for training curves. Drop it.")
    if (args.suite or args.level) and args.figure not in _AGGREGATES:
        raise InputError(f"Figure {args.figure} has its own suite and levels. Drop those flags.")
    look_of(args)  # refuse a bad width before any training
    if args.train:
        _train(args)
    elif any(
        (args.dry_run, args.algo, args.seed and not is_curves, args.profile, given_settings(args))
    ):
        raise InputError("A flag of training is given. Add --train (TRAIN=1 for make), or drop it.")
    if args.dry_run:
        return 0
    if is_curves:
        _draw_curves(int(args.figure), args)
    elif args.figure in _AGGREGATES:
        _draw_aggregates(args)
    else:
        _draw_bars(args)
    return 0


def _train(args: argparse.Namespace) -> None:
    """Then the checkpoints join `args.agents`, or for curves their logs join `args.runs`."""
    from vigen.baselines.algorithms.registry import algorithms_of
    from vigen.benchmark.training.planning import TrainingRequest, plan
    from vigen.benchmark.training.runs import FINAL_FILE
    from vigen.benchmark.training.slots import Machine
    from vigen.benchmark.training.study import run_study
    from vigen.results.output import write_files

    runs = []
    for task in _training_tasks(args):
        algorithms, seeds = args.algo or algorithms_of(task.suite), args.seed or _PAPER_SEEDS
        settings = given_settings(args) | ({"renderer": args.renderer} if args.renderer else {})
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


def _draw_curves(number: int, args: argparse.Namespace) -> None:
    from vigen.benchmark.logs.reading import LogMetadata, read_logs
    from vigen.results.figures.curves import curve_files

    if args.agents or not args.runs:
        raise InputError(
            f"Figure {number} shows training curves, of which no data was published. Give your "
            "own logs with --runs (RUNS= for make), such as curve.csv, eval.csv or eval.log. "
            "Or add --train (TRAIN=1)."
        )
    if not args.train and max(len(args.task or ()), len(args.seed or ())) > 1:
        raise InputError("Here --task and --seed say what logs lack. For several, use a manifest.")
    task, seed = (str(given[0]) if given else None for given in (args.task, args.seed))
    flags = LogMetadata(
        args.name, task, seed, args.counts, args.action_repeat, args.column, args.credit
    )
    logs, notes = read_logs([Path(each).expanduser() for each in args.runs], flags)
    if methods := _methods(args, (name.algorithm for name in logs)):
        logs = {name: seeds for name, seeds in logs.items() if name.algorithm in methods}
    _write(args.out, number, curve_files(number, logs, notes, look_of(args)))


def _draw_aggregates(args: argparse.Namespace) -> None:
    from vigen.results.figures.aggregates import aggregate_files
    from vigen.results.floors import Floors
    from vigen.results.scoring.normalised import normalise
    from vigen.results.scoring.selection import select
    from vigen.results.scoring.sources import load_evidence

    everything = load_evidence(args.runs, registry)
    chosen = select(everything, registry, args.suite, args.level, args.methods, args.task)
    methods, notes = normalise(chosen.of_one_suite(), Floors(everything.cells), chosen.methods)
    _write(args.out, args.figure, aggregate_files(args.figure, methods, notes, look_of(args)))


def _methods(args: argparse.Namespace, known: Iterable[str]) -> list[str]:
    known = list(known)
    return list(dict.fromkeys(names.resolve(name, known, "method") for name in args.methods or ()))


def _draw_bars(args: argparse.Namespace) -> None:
    from vigen.results.figures.bar_drawing import draw_bars
    from vigen.results.figures.bar_tables import bar_csv, bar_latex
    from vigen.results.figures.panels import bar_chart, cells_for, with_methods
    from vigen.results.figures.paper_bars import draw_paper_bars, paper_caption
    from vigen.results.figures.style import latex_figure
    from vigen.results.output import write_files
    from vigen.results.scoring.cells import Evidence
    from vigen.results.scoring.sources import load_evidence

    figures = [f for number, f in BAR_FIGURES.items() if args.figure in (_ALL, str(number))]
    evidence = load_evidence(args.runs, registry) if args.runs else Evidence()
    if args.runs and not any(cells_for(figure, evidence) for figure in figures):
        tests = sorted({f"{cell.suite} {cell.level} ({cell.metric})" for cell in evidence.cells})
        shown = [f"{f.suite} {level}" for f in figures if f.suite for level in f.levels]
        raise InputError(
            f"--runs has no scores of your own for Figure {args.figure}, which shows "
            f"{', '.join(shown) or 'no score'}. It holds {', '.join(tests)}."
        )
    if args.agents:
        # `all` runs CARLA's figures only if it is given a server.
        driving = args.figure != _ALL or args.carla or args.carla_root
        runnable = [f for f in figures if f.suite in (suites() if driving else local_suites())]
        if not runnable:
            numbers = [str(f.number) for f in BAR_FIGURES.values() if f.suite in suites()]
            raise InputError(
                f"This release cannot run Figure {args.figure}'s experiment. --agents works for "
                f"Figures {', '.join(numbers)}; for others, give a table of scores with --runs."
            )
        write_files(args.out, {})  # find an unusable folder before hours of scoring
        evidence = load_evidence([*args.runs, *_scored(runnable, args)], registry)
    charts = [bar_chart(f, evidence, args.per_task, _tasks(f, args)) for f in figures]
    methods = _methods(args, (bar.algorithm for c in charts for p in c.panels for bar in p.bars))
    for chart in (with_methods(chart, methods) if methods else chart for chart in charts):
        number, look = chart.figure.number, look_of(args)
        files: dict[str, bytes | str] = {"tex": bar_latex(chart), "csv": bar_csv(chart)}
        if look.in_paper:
            files["tex"] = latex_figure(f"figure-{number}", paper_caption(chart), look)
        images = draw_paper_bars(chart, look) if look.in_paper else draw_bars(chart)
        _write(args.out, number, {**images, **files})
    if args.figure == _ALL:
        numbers = list(map(str, CURVE_FIGURES))
        print(f"Figures {', '.join(numbers)} need your training logs: vigen figure 5 --runs LOGS")


def _tasks(figure: BarFigure, args: argparse.Namespace) -> list[str]:
    if args.task and (args.figure == _ALL or figure.suite not in suites()):
        raise InputError("--task takes one figure, of a suite that vigen has.")
    return [find_task(name, figure.suite).name for name in args.task or ()]


def _scored(figures: list[BarFigure], args: argparse.Namespace) -> list[str]:
    """The runs' folders. Among several figures, those of the agents' own suites are run."""
    from vigen.benchmark.agents.task_fit import OtherTask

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


def _write(folder: Path, number: int | str, files: Mapping[str, bytes | str]) -> None:
    from vigen.results.output import write_files

    named = {f"figure-{number}.{suffix}": content for suffix, content in files.items()}
    print("Wrote", *write_files(folder, named))
