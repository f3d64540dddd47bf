"""`vigen-train`: train the paper's algorithms, or your own."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vigen.baselines.algorithms.registry import SHIPPED
from vigen.benchmark.cli.flags import Flags, keywords_for, positive
from vigen.errors import InputError
from vigen.names import fold

if TYPE_CHECKING:
    from vigen.benchmark.training.runs import TrainingRun


def add_arguments(add: Flags) -> None:
    add("--algo A...", f"{', '.join(SHIPPED)}, a plug-in's name, or file.py:Class")
    add("--task T...", "the tasks, such as robosuite/door")
    add("--seed N...", "the training seeds (default: 1)", type=int)
    add_settings(add)
    add("--sweep NAME=A,B,C...", "train each of a setting's values, under a name of its own")
    add("--keep-every FRAMES", "also keep a checkpoint at each multiple", type=positive)
    add("--config FILE", "a YAML file of settings; flags win over it", type=Path)
    add("--name NAME", "shown beside its scores (default: the algorithm's)")
    add("--out DIR", "the folder that holds the runs (default: runs/train)", type=Path)
    add("--device D", "cpu, cuda or cuda:N (default: GPUs, if any)")
    add("--workers N", "runs at a time (default: all)", type=int)
    add(
        "--replay-memory GB",
        "memory for a run's replay buffer; a larger one is mapped from disk",
        type=float,
    )
    add("--no-video", "do not film the evaluations")
    add("--tensorboard", "also write TensorBoard's event files")
    add("--wandb", "also log to Weights & Biases")
    add("--eval-level L...", "let the curves follow these test levels too")
    add("--dry-run", "print settings and time, and stop")
    add.shared("--scheduler", "--carla", "--carla-root")


def add_settings(add: Flags, level_flag: str = "--level") -> None:
    """Add the flags for training settings, which `vigen figure --train` takes too."""
    add(f"{level_flag} L", "the level to train on, such as randomized")
    add("--profile paper|small", "the settings to start from (default: paper)")
    add("--frames N", "control steps to train for (default: the profile's)")
    add("--demos DIR", "episodes from `vigen record`; Adroit needs them")
    add("--overlays DIR", "images to blend in, such as Places365 (default: generated)")
    add("--resnet MODEL|FILE", "PIE-G's ResNet-18, from the Hugging Face hub or a file")
    add("--compile", "use torch.compile, with CUDA graphs on a GPU")
    add("--set NAME=VALUE...", "any other setting; docs/api.md lists them")


def parse_settings(words: Sequence[str] | None) -> dict[str, Any]:
    """Parse the `NAME=VALUE` words of `--set`."""
    settings: dict[str, Any] = {}
    for word in words or ():
        name, _, value = word.partition("=")
        if not value:
            raise InputError(f"--set {word}: write NAME=VALUE, with no spaces.")
        settings[name] = _parse_value(value)
    return settings


def _parse_sweep(words: Sequence[str] | None) -> dict[str, list[str | None]]:
    """Parse the `NAME=A,B,C` words of `--sweep`."""
    sweep: dict[str, list[str | None]] = {}
    for word in words or ():
        name, _, values = word.partition("=")
        if not all(values.split(",")) or name in sweep:
            raise InputError(f"--sweep {word}: write NAME=A,B,C once, with no spaces.")
        sweep[name] = [_parse_value(text) for text in dict.fromkeys(values.split(","))]
    return sweep


def _parse_value(text: str) -> str | None:
    return None if fold(text) in ("none", "null") else text


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api.training import train
    from vigen.benchmark.training.planning import DEFAULT_OUT

    keywords = keywords_for(train, args)
    keywords["set"] = parse_settings(args.set)
    keywords["sweep"] = _parse_sweep(args.sweep)
    runs = train(args.algo, args.task, **keywords)
    if not args.dry_run:
        folder = shlex.quote(str((args.out or DEFAULT_OUT).expanduser()))
        suites = {run.spec.suite for run in runs}
        suite = suites.pop() if len(suites) == 1 else "all"
        flags = f"--suite {suite} --level train easy medium hard{_code_flag(runs)}"
        print(f"Scores: vigen-eval --agent {folder} {flags}")
        print(f"Curves: vigen figure 5 --runs {folder}")
    return 0


def _code_flag(runs: "Sequence[TrainingRun]") -> str:
    """Return the flag that scoring needs, if a checkpoint holds a policy of the user's own."""
    from vigen.baselines.checkpoint import needs_code
    from vigen.benchmark.training.runs import FINAL_FILE

    for run in runs:
        # Only a run of the user's own algorithm has a `code_sha256`.
        if run.code_sha256 and run.is_finished and needs_code(run.folder / FINAL_FILE):
            location = run.algorithm.rpartition(":")[0]
            return f" --code {shlex.quote(location if location.endswith('.py') else '.')}"
    return ""
