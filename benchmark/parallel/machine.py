"""Describe this machine. Two with the same description compute an episode to the same digits."""

import os
import platform
import re
from functools import cache
from pathlib import Path

from vigen.benchmark.parallel.versions import RECORDED_PACKAGES
from vigen.files import installed_version, short_id

_CPU_INFO = Path("/proc/cpuinfo")
# Each of these holds a library to some of the processor's instructions.
_INSTRUCTION_SETTINGS = re.compile(
    r"ATEN_CPU_CAPABILITY|(ONEDNN|DNNL)_MAX_CPU_ISA|MKL_(ENABLE_INSTRUCTIONS|CBWR)|NUMBA_CPU_\w+|"
    r"NPY_\w+_CPU_FEATURES|OPENBLAS_CORETYPE"
)


@cache
def processor_name() -> str:
    """Return the model's name, and a hash of its instructions, which a virtual machine may hide."""
    text = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
    fields = dict(re.findall(r"(?m)^(model name|flags|Features)\s*: (.*)", text))
    name = fields.pop("model name", None) or platform.processor() or platform.machine()
    return f"{name} (instructions {short_id(fields)[:6]})"


def describe_machine(device: str, python: str | None = None) -> str:
    """Return the processor, the packages and the settings that decide how numbers are rounded.

    `python` is the agent's own interpreter, if it has one.
    """
    words = [processor_name()]
    words += [f"{name} {installed_version(name)}" for name in RECORDED_PACKAGES]
    words += sorted(f"{k}={v}" for k, v in os.environ.items() if _INSTRUCTION_SETTINGS.fullmatch(k))
    if device != "cpu" or python:
        # Its GPU or its libraries are not known here, so it is never taken for the same machine.
        words.append(f"{'another Python' if python else 'GPU'} {os.urandom(4).hex()}")
    return ", ".join(words)
