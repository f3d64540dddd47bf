"""`vigen figure`: draw one of the paper's figures, with the user's own scores beside it."""

import argparse
from collections.abc import Mapping
from pathlib import Path

from vigen.benchmark.cli.flags import add_several
from vigen.benchmark.cli.train import add_settings, given_settings
from vigen.errors import InputError
from vigen.results.figures.catalog import BAR_FIGURES, CURVE_FIGURES, CURVE_SUITES, BarFigure
from vigen.tasks import registry
from vigen.tasks.registry import default_tasks, find_task, local_suites, suites
from vigen.tasks.spec import TaskSpec

_ALL = "all"
_NUMBERS = sorted([*BAR_FIGURES, *CURVE_FIGURES])
_PASSED_ON = ("episodes", "workers", "assets", "renderer", "device")
_SERVER_FLAGS = ("carla", "carla_root")
_PAPER_SEEDS = (1, 2, 3, 4, 5)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "figure",
        choices=[*map(str, _NUMBERS), _ALL],
        metavar="N",
        help=f"{', '.join(map(str, _NUMBERS))}, or 'all' for every bar figure",
    )
    parser.add_argument(
        "--runs",
        nargs="+",
        action="extend",
        default=[],
        metavar="RUN_OR_TABLE",
        help="finished runs or tables of scores to add; for training curves, the logs",
    )
    parser.add_argument("--per-task", action="store_true", help="add a panel for each task")
    parser.add_argument(
        "--out", type=Path, default=Path("figures"), metavar="DIR", help="default: figures"
    )
    scoring = parser.add_argument_group("to run the figure's experiment, as vigen-eval would")
    scoring.add_argument("--agents", nargs="+", action="extend", default=[], metavar="A")
    scoring.add_argument("--episodes", type=int, metavar="N", help="off-protocol")
    scoring.add_argument("--workers", type=int, metavar="N")
    scoring.add_argument("--assets", help="default: paper")
    scoring.add_argument("--renderer")
    scoring.add_argument("--device")
    scoring.add_argument("--carla", nargs="+", action="extend", metavar="HOST:PORT")
    scoring.add_argument("--carla-root", metavar="DIR")
    training = parser.add_argument_group("to train its agents first, as vigen-train would")
    training.add_argument("--train", action="store_true", help="into runs/train; it resumes")
    training.add_argument("--dry-run", action="store_true", help="print the runs and their time")
    add_several(training, "--algo", "A", "(default: the paper's)")
    add_several(training, "--task", "T", "(default: the figure's)")
    add_several(training, "--seed", "N", "(default: 1 to 5)", type=int)
    add_settings(training)


def run(args: argparse.Namespace) -> int:
    unused = [name for name in (*_PASSED_ON, *_SERVER_FLAGS) if getattr(args, name) is not None]
    if unused and not (args.agents or args.train):
        flag = unused[0].replace("_", "-")
        raise InputError(f"--{flag} applies to an experiment. Add --agents, or drop it.")
    if args.train:
        _train(args)
    elif any((args.dry_run, args.algo, args.task, args.seed, args.profile, given_settings(args))):
        raise InputError("A flag of training is given. Add --train (TRAIN=1 for make), or drop it.")
    if args.dry_run:
        return 0
    if args.figure != _ALL and int(args.figure) in CURVE_FIGURES:
        _draw_curves(int(args.figure), args)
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
    from vigen.results.figures.curves import curve_files, read_curves

    if args.agents or not args.runs:
        raise InputError(
            f"Figure {number} shows training curves, of which no data was published. Give your "
            "own logs with --runs (RUNS= for make): CSV with algorithm, task, seed, frame, return. "
            "Or add --train (TRAIN=1)."
        )
    curves, notes = read_curves([Path(log).expanduser() for log in args.runs], registry)
    _write(args.out, number, curve_files(number, curves, notes))


def _draw_bars(args: argparse.Namespace) -> None:
    from vigen.results.cells import Evidence
    from vigen.results.figures.bar_drawing import draw_bars
    from vigen.results.figures.bar_tables import bar_csv, bar_latex
    from vigen.results.figures.panels import bar_chart, cells_for
    from vigen.results.output import write_files
    from vigen.results.sources import load_evidence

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
        evidence = load_evidence([*args.runs, *(str(_score(f, args)) for f in runnable)], registry)
    for figure in figures:
        chart = bar_chart(figure, evidence, args.per_task)
        tables = {"tex": bar_latex(chart), "csv": bar_csv(chart)}
        _write(args.out, figure.number, {**draw_bars(chart), **tables})
    if args.figure == _ALL:
        numbers = list(map(str, CURVE_FIGURES))
        print(f"Figures {', '.join(numbers)} need your training logs: vigen figure 5 --runs LOGS")


def _score(figure: BarFigure, args: argparse.Namespace) -> Path:
    from vigen.benchmark.evaluation import EvaluationRequest, run_evaluation

    local = figure.suite in local_suites()
    flags = _PASSED_ON if local else (*_PASSED_ON, *_SERVER_FLAGS)
    chosen = {name: getattr(args, name) for name in flags if getattr(args, name) is not None}
    options = {"assets": "paper" if local else "builtin", "command": args.argv} | chosen
    folder = run_evaluation(
        EvaluationRequest(
            agents=args.agents, suite=figure.suite, levels=list(figure.levels), **options
        )
    )
    print(f"Episodes: {folder}")
    return folder


def _write(folder: Path, number: int, files: Mapping[str, bytes | str]) -> None:
    from vigen.results.output import write_files

    named = {f"figure-{number}.{suffix}": content for suffix, content in files.items()}
    print("Wrote", *write_files(folder, named))
