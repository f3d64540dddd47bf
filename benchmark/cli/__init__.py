"""The command line. Each command is a module with `add_arguments(add)` and `run(args)`.

`COMMANDS` lists them, and `main` imports only the one that is run. Read `flags.py` first, which
says how flags are declared, and then a short command such as `table.py`.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from rich.console import Console
from rich.text import Text

from vigen.benchmark.cli.flags import Flags
from vigen.errors import VigenError

COMMANDS = {
    "eval": "score agents on a suite's levels",
    "train": "train the paper's algorithms, or your own",
    "record": "record an expert's demonstrations, to train on",
    "diagnose": "find out why an agent fails",
    "doctor": "check the install, and print what a bug report needs",
    "list": "show the suites, tasks, levels and reference agents",
    "gallery": "draw what agents see, as contact sheets and animations",
    "table": "methods against tasks, for a paper",
    "report": "every score of some runs, with intervals and protocol ids",
    "compare": "the difference between two methods, with its interval",
    "figure": "draw one of the paper's figures, training curves or aggregates",
    "submit": "add runs to a leaderboard",
    "verify": "play a sample of a run's episodes again, and compare",
    "leaderboard": "print, check or publish a leaderboard",
    "assets": "download or check the paper's textures and clips",
    "bench": "measure speed, pixel error and memory",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The exit status is 0 when done, 2 for bad input and 1 for a failed run."""
    if argv is None:
        argv = sys.argv[1:]
    argv = [*argv]  # not list(argv): once it is imported, the command `list` hides the built-in
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name must not crash an ASCII terminal
            stream.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="vigen", description="Visual generalization in RL.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        # Abbreviated flags would break as soon as a later release adds a similar one.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(Flags(command))
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv)
    args.argv = ["vigen", *argv]
    try:
        return args.run(args) or 0
    except VigenError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        sys.stderr.close()  # the reader left, as `head` does; keep Python from complaining at exit
        return 0
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        return _fail(f"{error.strerror or error}{where}")
    except KeyboardInterrupt:
        return _fail("interrupted.")


def _fail(message: str, status: int = 1) -> int:
    Console(stderr=True).print(Text.assemble(("vigen: ", "bold red"), message), soft_wrap=True)
    return status


def eval_main() -> int:
    """Run the program `vigen-eval`."""
    return main(["eval", *sys.argv[1:]])


def train_main() -> int:
    """Run the program `vigen-train`."""
    return main(["train", *sys.argv[1:]])
