"""`vigen-train`: train the paper's algorithms, or your own."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vigen.baselines.algorithms.registry import SHIPPED
from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError
from vigen.names import fold

if TYPE_CHECKING:
    from vigen.benchmark.training.planning import TrainingRequest
    from vigen.benchmark.training.runs import TrainingRun

_SETTING_FLAGS = ("frames", "demonstrations", "overlays", "resnet")
_IN_A_RUNS_FILE = {"renderer", "threads", "save_every", "noise_clip"}  # and hardly in a typed one
_RUN_KEYS = {
    **dict.fromkeys(("algo", "algos", "algorithm", "algorithms"), "algo"),
    **{"task": "task", "tasks": "task", "seed": "seed", "seeds": "seed"},
    **{"profile": "profile", "name": "name"},
}


def add_arguments(add: Flags) -> None:
    add("--algo A...", f"{', '.join(SHIPPED)}, a plug-in's name, or file.py:Class")
    add("--task T...", "such as robosuite/door")
    add("--seed N...", "(default: 1)", type=int)
    add_settings(add)
    add("--config FILE", "YAML; flags win over it", type=Path)
    add("--name NAME", "shown beside its scores (default: the algorithm's)")
    add("--out DIR", "(default: runs/train)", type=Path)
    add("--device D", "cpu, cuda or cuda:N (default: GPUs, if any)")
    add("--workers N", "runs at a time (default: all)", type=int)
    add("--replay-memory GB", "a larger buffer is mapped from disk", type=float)
    add("--no-video", "do not film the evaluations")
    add("--tensorboard", "also write its events")
    add("--wandb", "also log to Weights & Biases")
    add("--eval-level L...", "let the curves follow these test levels too")
    add("--dry-run", "print settings and time, and stop")
    add.shared("--scheduler", "--carla", "--carla-root")


def add_settings(add: Flags, level_flag: str = "--level") -> None:
    add(f"{level_flag} L", "to train on, such as randomized", dest="train_level")
    add("--profile paper|small", "(default: paper)")
    add("--frames N", "control steps to train for (default: the profile's)")
    add("--demos DIR", "episodes from `vigen record`; Adroit needs them", dest="demonstrations")
    add("--overlays DIR", "images to blend in, such as Places365 (default: generated)")
    add("--resnet MODEL|FILE", "PIE-G's ResNet-18, from the Hugging Face hub or a file")
    add("--compile", "use torch.compile, with CUDA graphs on a GPU")
    add("--set NAME=VALUE...", "any other setting; docs/training.md lists them")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for word in args.set or ():
        name, _, value = word.partition("=")
        if not value:
            raise InputError(f"--set {word}: write NAME=VALUE, with no spaces.")
        settings[name] = None if fold(value) in ("none", "null") else value
    flagged = {name: getattr(args, name) for name in _SETTING_FLAGS}
    flagged |= {"compile": args.compile or None, "level": args.train_level}
    return settings | {name: value for name, value in flagged.items() if value is not None}


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.training.planning import plan
    from vigen.benchmark.training.slots import Machine
    from vigen.benchmark.training.study import run_study

    request = _request(args)
    runs = plan(request)
    machine = Machine(
        args.device, args.workers, args.replay_memory, args.carla or (), args.carla_root
    )
    if args.dry_run:
        kinds = {(run.algorithm, run.task): run for run in reversed(runs)}
        print(*(run.document_text() for run in reversed(kinds.values())), sep="---\n", end="")
    if args.scheduler is None or args.dry_run:
        run_study(runs, machine, dry_run=args.dry_run)
    else:
        from vigen.benchmark.training.cluster import train_on_cluster

        train_on_cluster(runs, machine, args.scheduler)
    if not args.dry_run:
        folder, suite = shlex.quote(str(request.out)), runs[0].spec.suite
        suite = suite if all(run.spec.suite == suite for run in runs) else "all"
        flags = f"--suite {suite} --level train easy medium hard{_code_flag(runs)}"
        print(f"Scores: vigen-eval --agent {folder} {flags}")
        print(f"Curves: vigen figure 5 --runs {folder}")
    return 0


def _code_flag(runs: "Sequence[TrainingRun]") -> str:
    """Return the flag that scoring needs, if a checkpoint holds a policy of the user's own."""
    from vigen.baselines.checkpoint import needs_code
    from vigen.benchmark.training.runs import FINAL_FILE

    for run in runs:
        if run.code_sha256 and run.is_finished and needs_code(run.folder / FINAL_FILE):
            location = run.algorithm.rpartition(":")[0]
            return f" --code {shlex.quote(location if location.endswith('.py') else '.')}"
    return ""


def _request(args: argparse.Namespace) -> "TrainingRequest":
    from vigen.benchmark.training.planning import DEFAULT_OUT, TrainingRequest
    from vigen.benchmark.training.runs import read_settings_file

    saved = read_settings_file(args.config.expanduser()) if args.config else {}
    about = {_RUN_KEYS[key]: saved.pop(key) for key in list(saved) if key in _RUN_KEYS}
    flagged = {key: getattr(args, key) for key in _RUN_KEYS.values() if getattr(args, key)}
    saved = _still_meant(args.config, about, saved, flagged)
    if args.algo or args.profile:
        about.pop("name", None)  # the file's would mislabel another method
    about |= flagged
    lists = {key: value if isinstance(value, list) else [value] for key, value in about.items()}
    if not lists.get("algo") or not lists.get("task"):
        raise InputError("Give --algo and --task, as in: --algo svea --task robosuite/door")
    return TrainingRequest(
        algorithms=[str(algorithm) for algorithm in lists["algo"]],
        tasks=[str(task) for task in lists["task"]],
        seeds=lists.get("seed") or [1],
        profile=str(about.get("profile", "paper")),
        settings=saved | given_settings(args),
        name=str(about["name"]) if about.get("name") else None,
        out=(args.out or DEFAULT_OUT).expanduser(),
        video=not args.no_video,
        tensorboard=args.tensorboard,
        wandb=args.wandb,
        eval_levels=args.eval_level or (),
    )


def _still_meant(
    path: Path, about: dict[str, Any], saved: dict[str, Any], flagged: dict[str, Any]
) -> dict[str, Any]:
    """The file's settings. From a run's file, another method or task takes only the chosen ones."""
    from vigen.baselines.algorithms.registry import canonical, find_algorithm
    from vigen.benchmark.messages import note
    from vigen.benchmark.training.hyperparameters import settings_of
    from vigen.benchmark.training.runs import recipes_version_of
    from vigen.tasks.registry import find_task

    version = recipes_version_of(saved)
    settings = {k: v for k, v in saved.items() if k not in ("recipes_version", "code_sha256")}
    keys = ("algo", "task", "profile")
    by_a_run = all(isinstance(about.get(key), str) for key in keys) and {*saved} >= _IN_A_RUNS_FILE
    if not (by_a_run and flagged.keys() & keys):
        return settings
    task = find_task(about["task"])
    kind = find_algorithm(about["algo"], task.suite)
    usual = settings_of(kind, task, about["profile"], {}, version)
    same = (
        {*map(canonical, flagged.get("algo", ()))} <= {canonical(about["algo"])}
        and {*map(find_task, flagged.get("task", ()))} <= {task}
        and fold(flagged.get("profile", about["profile"])) == about["profile"]
    )
    if same:
        return settings
    chosen = {key: value for key, value in settings.items() if value != usual.get(key)}
    listed = ", ".join(f"{key}={value}" for key, value in chosen.items()) or "nothing"
    note(
        f"{path} is of {kind.name} on {task.id}, in the profile {about['profile']}. Only what it "
        f"changed there is taken over: {listed}."
    )
    return chosen
