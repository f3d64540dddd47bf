"""`vigen bench`: with no name, the speed benchmark."""

import argparse

from vigen.benchmark.perf import (
    agents,
    cluster,
    packs,
    pixels,
    report,
    speed,
    start,
    training,
    updates,
    vector,
    workers,
)

_BENCHMARKS = {
    "speed": speed,
    "pixels": pixels,
    "start": start,
    "workers": workers,
    "agents": agents,
    "vector": vector,
    "updates": updates,
    "training": training,
    "cluster": cluster,
    "report": report,
    "packs": packs,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    speed.add_arguments(parser)
    parser.set_defaults(benchmark=speed.run)
    names = parser.add_subparsers(metavar="NAME")
    for name, module in _BENCHMARKS.items():
        named = names.add_parser(name, help=module.__doc__, allow_abbrev=False)
        module.add_arguments(named)
        named.set_defaults(benchmark=module.run)


def run(args: argparse.Namespace) -> int:
    return args.benchmark(args)
