"""Run Python in a new process, for measurements that include its start or its memory."""

import os
import sys
from subprocess import PIPE, Popen

from vigen.errors import RunError

# Arguments of Python that run `vigen`, and that score a reference agent with it.
VIGEN = ("-c", "import sys; from vigen.benchmark.cli import main; sys.exit(main())")
EVALUATION = (*VIGEN, "eval", "--agent", "reference:robosuite-lift", "--suite", "robosuite")


def start_python(*arguments: object, **variables: str) -> Popen[str]:
    """Start Python on one thread, with `variables` added to its environment."""
    env = os.environ | variables | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", *map(str, arguments)]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, text=True)


def wait_for_output(process: Popen[str]) -> str:
    """Return what a process prints until it ends, or raise its error."""
    output, errors = process.communicate()
    if process.returncode:
        last_line = errors.strip().rpartition("\n")[2]
        raise RunError(f"A measurement failed: {last_line}")
    return output


def run_python(*arguments: object, **variables: str) -> str:
    """Run Python on one thread, and return what it printed."""
    with start_python(*arguments, **variables) as process:
        return wait_for_output(process)
