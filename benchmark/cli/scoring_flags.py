"""The flags that say how episodes are played, for every command that scores agents."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from vigen.baselines.agents import TIMEOUT_SECONDS
from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError
from vigen.names import fold

if TYPE_CHECKING:
    from vigen.benchmark.request import EvaluationRequest


def add_scoring_flags(add: Flags) -> None:
    """Add the flags that set up the task, the agent's inputs and the workers."""
    add("--option NAME=VALUE...", "another set-up of the task, such as camera=side")
    add("--seed N", "the evaluation's seed (default: 0, the protocol's)", type=int)
    add("--action-repeat N", "frames per step (default: the agent's, or the protocol's)", type=int)
    add("--image-size N", "a frame's side in pixels (default: the agent's, or 84)", type=int)
    add("--frame-stack N", "frames in an observation (default: the agent's, or 3)", type=int)
    add(
        "--orientation upright|bottom-up",
        "which way up the training frames were (default: as usual for the kind of file)",
    )
    add_code_flags(add)
    add("--modalities M...", "any of rgb (default), depth, segmentation, proprio, eef, state")
    add("--cameras C...", "the cameras, the main one first (default: the task's own)")
    add.shared("--workers", "--device", "--renderer", "--assets", "--carla", "--carla-root")


def add_code_flags(add: Flags) -> None:
    """Add the flags that name the user's own code and data."""
    add("--videos DIR", "DAVIS or other footage, for dcs levels")
    add("--weights W...", "files, folders or globs for a factory; a file is a seed")
    add("--code PATH", "the fork, or the method's file, whose classes play the checkpoint")
    add("--trust-code", "load files that can run code: TorchScript, torch.export, unusual SB3")
    add("--weights-key KEY", "which of a file's sets of weights, such as ema_state_dict")
    add("--black-start", "an SB3 agent's first stack is padded with black, as by VecFrameStack")
    add("--skip-checks", "score an agent that fails a check, and mark its rows off-protocol")
    add("--python PATH", "run the factory under this interpreter")
    add(
        "--timeout SECONDS",
        "the time limit for one call of an agent's code",
        type=float,
        default=TIMEOUT_SECONDS,
    )


def build_request(args: argparse.Namespace, **chosen: Any) -> "EvaluationRequest":
    """Return the request that the flags describe. `chosen` fields overrule the flags."""
    from vigen.benchmark.request import EvaluationRequest, request_fields

    flags = {name: value for name, value in vars(args).items() if value is not None}
    flags["options"] = _parse_options(flags.get("option", ()))
    flags["command"] = args.argv
    # Keep the flags that are fields of a request. --level may be absent, and then means none.
    fields = request_fields({"level": ()} | flags)
    return EvaluationRequest(**(fields | chosen))


def _parse_options(words: Sequence[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for word in words:
        name, _, value = word.partition("=")
        if not value or options.setdefault(fold(name), value) != value:
            raise InputError(f"--option {word}: give each option once, as NAME=VALUE.")
    return options
