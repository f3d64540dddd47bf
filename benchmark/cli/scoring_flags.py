"""The flags that say how episodes are played, for every command that scores agents."""

import argparse
from collections.abc import Sequence
from typing import Any

from vigen.baselines.agents import TIMEOUT_SECONDS
from vigen.benchmark.cli.flags import add_renderer, add_several
from vigen.errors import InputError
from vigen.names import fold


def add_scoring_flags(parser: argparse.ArgumentParser) -> None:
    add_several(parser, "--option", "NAME=VALUE", "another set-up of the task, such as camera=side")
    numbers = {
        "--seed": "of the evaluation (default: 0, the protocol's)",
        "--workers": "processes (default: as many as cores and memory allow)",
        "--action-repeat": "control steps an action (default: the agent's, or the protocol's)",
        "--image-size": "pixels a side (default: the agent's, or 84)",
        "--frame-stack": "frames an observation (default: the agent's, or 3)",
    }
    for flag, text in numbers.items():
        parser.add_argument(flag, type=int, metavar="N", help=text)
    parser.add_argument("--device", default="cpu", metavar="D", help="cpu (default), cuda, cuda:N")
    parser.add_argument(
        "--orientation",
        metavar="upright|bottom-up",
        help="of the frames that the checkpoints were trained on (default: as their kind's are)",
    )
    add_code_flags(parser)
    add_several(
        parser, "--modalities", "M", "of rgb (default), depth, segmentation, proprio, state"
    )
    add_several(parser, "--cameras", "C", "the main one first (default: the task's own)")
    add_renderer(parser)
    parser.add_argument(
        "--assets",
        default="builtin",
        metavar="builtin|paper",
        help="textures and clips; the paper's are downloaded (default: %(default)s)",
    )
    add_several(parser, "--carla", "HOST:PORT", "running CARLA servers, one for each worker")
    parser.add_argument(
        "--carla-root", metavar="DIR", help="start CARLA from this folder (default: $CARLA_ROOT)"
    )


def add_code_flags(parser: argparse.ArgumentParser) -> None:
    """Those that name the user's own code and data."""
    parser.add_argument("--videos", metavar="DIR", help="DAVIS or other footage, for dcs levels")
    add_several(parser, "--weights", "W", "files, folders or globs for a factory; a file is a seed")
    parser.add_argument("--python", metavar="PATH", help="run the factory under this interpreter")
    parser.add_argument(
        "--timeout",
        type=float,
        default=TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="for any one call of an agent's code (default: %(default)g)",
    )


def code_fields(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in ("python", "timeout", "videos")}
    return given | {"weights": args.weights or ()}


def scoring_fields(args: argparse.Namespace) -> dict[str, Any]:
    """Those flags and the command, as fields of an `EvaluationRequest`."""
    names = ("seed", "workers", "action_repeat", "device", "renderer", "assets", "orientation")
    seen = ("image_size", "frame_stack", "modalities", "cameras")
    given = {name: getattr(args, name) for name in (*names, *seen, "carla", "carla_root")}
    fields = {name: value for name, value in given.items() if value is not None}
    return (
        fields | code_fields(args) | {"options": _options(args.option or ()), "command": args.argv}
    )


def _options(words: Sequence[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for word in words:
        name, _, value = word.partition("=")
        if not value or options.setdefault(fold(name), value) != value:
            raise InputError(f"--option {word}: give each option once, as NAME=VALUE.")
    return options
