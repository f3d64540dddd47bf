"""Measure another checkout of vigen beside this one, so that a ratio comes from one run."""

import json
import os
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

from vigen.errors import InputError, RunError

COMMAND = "-c", "import sys; from vigen.benchmark.cli import main; sys.exit(main())"
EVALUATION = *COMMAND, "eval", "--agent", "reference:robosuite-lift", "--suite", "robosuite"


def checkouts(against: Path | None) -> dict[str, Path | None]:
    """By a name for tables. None is this install."""
    if against and not (against / "vigen" / "__init__.py").is_file():
        raise InputError(f"{against} is no checkout of vigen. Make one with git worktree add.")
    return {"this release": None} | ({against.resolve().name: against.resolve()} if against else {})


def start_python(checkout: Path | None, *arguments: object, **variables: str) -> Popen[str]:
    """On one thread, and so that `import vigen` finds that checkout."""
    variables |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    variables |= {"PYTHONPATH": str(checkout)} if checkout else {}
    command = [sys.executable, "-P", *map(str, arguments)]
    env = os.environ | variables
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, text=True)


def output_of(process: Popen[str]) -> str:
    """The rest of what it prints."""
    output, errors = process.communicate()
    if process.returncode:
        last_line = errors.strip().rpartition("\n")[2]
        raise RunError(f"A measurement failed: {last_line}")
    return output


def run_python(checkout: Path | None, *arguments: object, **variables: str) -> str:
    with start_python(checkout, *arguments, **variables) as process:
        return output_of(process)


def measure(checkout: Path | None, *arguments: object, **variables: str) -> Any:
    """The JSON that a script prints."""
    return json.loads(run_python(checkout, *arguments, **variables))
