"""`vigen bench NAME` runs one benchmark. With no name, it runs `speed`."""

import argparse
from importlib import import_module

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.perf import speed

# Each is a module of `vigen.benchmark.perf`, whose docstring is its line of help.
_BENCHMARKS = (
    "speed",
    "pixels",
    "start",
    "workers",
    "agents",
    "vector",
    "updates",
    "training",
    "cluster",
    "report",
    "packs",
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
