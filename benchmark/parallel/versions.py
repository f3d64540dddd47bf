"""The versions that a cluster's worker must share with the command, to give the same scores."""

import hashlib
import platform
import subprocess
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from itertools import chain
from pathlib import Path

from vigen import files
from vigen.files import installed_version

RECORDED_PACKAGES = ("rl-vigen", "numpy", "numba", "torch", "gymnasium")  # in every run's record
_ALSO_COMPARED = ("av", "pillow", "scipy", "pydantic", "dask", "distributed")
_SCORING_LAYERS = ("baselines", "benchmark", "difficulty_presets", "tasks")  # our subpackages
_ABSENT = "none"
_PRINT_DRIVER = "import vigen.tasks.render as r; print(r.describe_renderer('gl'))"


def versions(simulators: Iterable[str], renderer: str) -> dict[str, str]:
    """Return this install's version of everything that can change a score, by name."""
    found = {"Python": ".".join(platform.python_version_tuple()[:2])}
    found |= {name: _version(name) for name in (*RECORDED_PACKAGES, *_ALSO_COMPARED, *simulators)}
    found["vigen's code"] = _code_hash()  # two installs from git share a version number
    if renderer == "gl":
        found["OpenGL driver"] = _driver()
    return found


def differences(theirs: Mapping[str, str], ours: Mapping[str, str]) -> str:
    """Say which of their versions differ from ours, or return "" if none does."""
    return ", ".join(
        f"{name} {theirs.get(name, _ABSENT)} instead of {version}"
        for name, version in ours.items()
        if theirs.get(name) != version
    )


def package_folders(layers: Iterable[str] = _SCORING_LAYERS) -> list[Path]:
    """Return the folders of these subpackages of vigen: by default, all that can change a score."""
    return [Path(import_module(f"vigen.{layer}").__path__[0]).resolve() for layer in layers]


def _version(package: str) -> str:
    """Return a package's version without its build, since torch's CPU and CUDA builds may mix."""
    return (installed_version(package) or _ABSENT).partition("+")[0]


def _code_hash() -> str:
    digest = hashlib.sha256()
    shared_modules = Path(files.__file__).parent.glob("[!.]*.py")
    in_layers = (sorted(folder.rglob("[!.]*.py")) for folder in package_folders())
    for path in chain(sorted(shared_modules), *in_layers):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def _driver() -> str:
    """Return the OpenGL driver's name. A new process asks, since a broken driver can crash one."""
    asked = subprocess.run([sys.executable, "-P", "-c", _PRINT_DRIVER], capture_output=True)
    return asked.stdout.decode(errors="replace").strip().rpartition("\n")[2] or _ABSENT
