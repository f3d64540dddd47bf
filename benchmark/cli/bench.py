"""`vigen bench`: with no name, the speed benchmark."""

import argparse
from importlib import import_module

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.perf import speed

_BENCHMARKS = (
    *("speed", "steps", "pixels", "start", "workers", "agents", "checks", "vector"),
    *("updates", "training", "cluster", "report", "packs"),
)


def add_arguments(add: Flags) -> None:
    speed.add_arguments(add)
    add.parser.set_defaults(benchmark=speed.run)
    names = add.parser.add_subparsers(metavar="NAME")
    for name in _BENCHMARKS:
        module = import_module(f"vigen.benchmark.perf.{name}")
        named = names.add_parser(name, help=module.__doc__, allow_abbrev=False)
        module.add_arguments(Flags(named))
        named.set_defaults(benchmark=module.run)


def run(args: argparse.Namespace) -> int:
    return args.benchmark(args)
