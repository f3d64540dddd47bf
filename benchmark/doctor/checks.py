"""The checks of `vigen doctor`, each of which returns a status and a line of detail.

Each imports what it needs, since any package may be broken.

`run.py` calls `check_NAME` by its name, in a child process. A status is `ok`, `warning`, `failed`,
or `absent` for an optional part that is not there. A pack is a set of textures and video clips.
"""

import hashlib
import json
import os
import platform
import shutil
import tempfile
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vigen.benchmark.parallel.process import serve
from vigen.errors import InputError, RunError, VigenError
from vigen.files import cache_dir, installed_version
from vigen.tasks import registry

if TYPE_CHECKING:
    from vigen.benchmark.doctor.run import Status

    Result = tuple[Status, str]

DISTRIBUTION = "rl-vigen"
# Hashes of `_first_frame` of each suite's first task at `hard`. They change if any pixel does.
EXPECTED_FRAMES = {
    "robosuite/door": "74a7c095d037",
    "dmc/walker-walk": "de7cc05e6fbd",
    "locomotion/unitree-walk": "51a5ebbc8501",
    "adroit/door": "8188f13b018c",
}
_GL_TASK = "dmc/cartpole-swingup"
_MAX_GL_ERROR = 5.0  # mean, of 255; drivers that draw the same scene differ by less
_MAX_GPU_ERROR = 1e-3  # of an action
_AGENT = "reference:robosuite-lift"
_EXTRAS = ("carla", "dask", "distributed", "tensorboard")
_GIGABYTE = 2**30


def main() -> None:
    """Answer the requests of `run.py`, as its child process."""
    serve(_run_check)


def _run_check(request: tuple[str, str | None, str], _: object) -> "Result":
    """Run one check, and turn any error into the status `failed`.

    The request is the check's name, its argument if any, and the file that takes what is printed.
    """
    name, argument, log = request
    with Path(log).open("ab") as file:  # simulators and drivers print
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        check = globals()[f"check_{name}"]
        return check(argument) if argument else check()
    except VigenError as error:
        return "failed", str(error)
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"


def check_vigen() -> "Result":
    """Report vigen's version and commit, and where it is installed."""
    origin = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id", "")[:12]
    editable = "editable" if origin.get("dir_info", {}).get("editable") else ""
    build = ", ".join(filter(None, [metadata.version(DISTRIBUTION), commit, editable]))
    return "ok", f"{build}, in {Path(__file__).resolve().parents[2]}"


def check_machine(settings: str = "") -> "Result":
    """Report the platform and its free memory.

    `settings` is text to add to the report: the relevant environment variables, as NAME=VALUE.
    """
    from llvmlite.binding import get_host_cpu_name

    from vigen.benchmark.parallel import resources

    free = resources.free_memory()
    facts = (
        f"Python {platform.python_version()} on {platform.platform()}, {get_host_cpu_name()}, "
        f"{resources.usable_cores()} cores, {free / _GIGABYTE:.1f} GB free. {settings}"
    )
    if free < resources.WORKER_BYTES:
        return "warning", f"{facts} A worker may take {resources.WORKER_BYTES / _GIGABYTE:g} GB."
    return "ok", facts


def check_packages() -> "Result":
    """Check that each requirement is installed, in a version that vigen allows."""
    from packaging.requirements import Requirement

    found = []
    wrong = []
    for needed in map(Requirement, metadata.requires(DISTRIBUTION) or ()):
        # From Python 3.13 on, dm-control is needed although it cannot be declared.
        if needed.marker and not needed.marker.evaluate() and needed.name != "dm-control":
            continue
        version = installed_version(needed.name)
        found.append(f"{needed.name}=={version}" if version else f"no {needed.name}")
        if not (version and needed.specifier.contains(version, prereleases=True)):
            wrong.append(f"'{needed.name}{needed.specifier}'")
    if wrong:
        return "failed", f"Run: pip install {' '.join(wrong)}. Found {', '.join(found)}"
    return "ok", ", ".join(found)


def check_extras() -> "Result":
    """List the optional packages that are installed, and load each plug-in."""
    found = [f"{name}=={version}" for name in _EXTRAS if (version := installed_version(name))]
    groups = (group for group in metadata.entry_points().groups if group.startswith("vigen."))
    plugins = [plugin for group in sorted(groups) for plugin in metadata.entry_points(group=group)]
    for plugin in plugins:
        try:
            plugin.load()
        except Exception as error:
            return "warning", f"The plug-in '{plugin.name}' ({plugin.value}) fails: {error}"
        found.append(f"plug-in {plugin.name} ({plugin.value})")
    return ("ok", ", ".join(found)) if found else ("absent", "No extra or plug-in is installed.")


def check_cache() -> "Result":
    """Check that the cache's folder can be written to."""
    folder = cache_dir()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"test")
    except OSError as error:
        return "warning", (
            f"Cannot write to {folder}: {error.strerror}. Each run will compile again. "
            "Set VIGEN_CACHE to another folder."
        )
    return "ok", f"{folder}, {shutil.disk_usage(folder).free / _GIGABYTE:.1f} GB free"


def check_builtin_pack() -> "Result":
    """Check that the shipped textures and clips are there, and report their hash."""
    from vigen.difficulty_presets import packs

    files = _pack_files()
    return "ok", f"{len(files)} files, hash {packs.fingerprint('builtin', files)}"


def check_paper_pack() -> "Result":
    """Verify the paper's textures and clips, as far as they have been downloaded."""
    from vigen.difficulty_presets import paper_pack

    files = _pack_files()
    missing = paper_pack.missing(files)
    held = f"{len(files) - len(missing)} of {len(files)} files verified."
    if damaged := [name for name in missing if (paper_pack.folder() / name).exists()]:
        return "warning", f"{held} {damaged[0]} is damaged. Run: vigen assets fetch"
    if missing:
        return "absent", f"{held} Only --assets paper needs them. Run: vigen assets fetch"
    return "ok", held


def check_suite(suite: str) -> "Result":
    """Run the suite's first task, and compare its pixels with the expected ones."""
    task = registry.default_tasks(suite)[0].id
    if task not in EXPECTED_FRAMES:  # such as a plug-in's task
        _first_frame(task, "train")
        return "ok", f"{task} runs."
    found = hashlib.sha256(_first_frame(task, "hard").tobytes()).hexdigest()[:12]
    if found == EXPECTED_FRAMES[task]:
        return "ok", f"{task} runs, and the portable renderer draws the expected pixels."
    return "warning", (
        f"{task} runs, but its pixels differ from those of the versions in constraints.txt on "
        f"x86-64 (hash {found}, not {EXPECTED_FRAMES[task]}). Scores may differ too."
    )


def check_agents() -> "Result":
    """Check that a reference agent loads and acts."""
    if not np.isfinite(_reference_action("cpu")).all():
        return "failed", f"{_AGENT} returns NaN. Reinstall torch."
    return "ok", f"{_AGENT} loads and acts."


def check_gpu() -> "Result":
    """Check that a reference agent acts on the GPU as it does on the CPU."""
    import torch

    build = f"torch {torch.__version__}, CUDA {torch.version.cuda or 'none'}"
    if not torch.cuda.is_available():
        if Path("/proc/driver/nvidia/version").exists():
            return "warning", (
                f"NVIDIA's driver is loaded, but {build} sees no GPU. For --device cuda, install "
                "a build of torch that fits the driver, and check CUDA_VISIBLE_DEVICES."
            )
        return "absent", f"{build}. Only --device cuda needs a GPU."
    names = ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))
    error = np.abs(_reference_action("cuda") - _reference_action("cpu")).max()
    status: Status = "ok" if error <= _MAX_GPU_ERROR else "warning"
    return status, f"{names}; {build}. Actions differ from the CPU's by {error:.1g}."


def check_opengl() -> "Result":
    """Check that OpenGL draws nearly the same frame as the portable renderer."""
    from vigen.tasks.render import describe_renderer

    try:
        driver = describe_renderer("gl")
    except RunError as error:
        return "absent", f"Only --renderer gl needs it. {error}"
    frames = [
        _first_frame(_GL_TASK, "train", renderer).astype(int) for renderer in ("gl", "portable")
    ]
    difference = np.abs(frames[0] - frames[1]).mean()
    facts = f"{driver}. Its pixels differ from the portable renderer's by {difference:.2f} of 255."
    if difference > _MAX_GL_ERROR:
        return "warning", f"{facts} That is another picture: use --renderer portable."
    return "ok", facts


def check_carla_install(root: str | None = None) -> "Result":
    """Check CARLA's client, and its server's folder if `root` names one."""
    from vigen.tasks.carla.servers import SCRIPT, find_servers
    from vigen.tasks.carla.versions import RELEASE, check_client

    if root:
        find_servers([], root)
        return "ok", f"Client {RELEASE}, and {SCRIPT} in {root}, which was not started."
    try:
        check_client()
    except InputError as error:
        return "absent", str(error)
    return "absent", f"Client {RELEASE}. To ask a server, add --carla HOST:PORT."


def check_carla_server(address: str) -> "Result":
    """Check that a running CARLA server answers, and has every town that a level needs."""
    from vigen.difficulty_presets.loader import levels_of
    from vigen.tasks.carla.levels import road_of
    from vigen.tasks.carla.link import Link, Unreachable
    from vigen.tasks.carla.servers import HOW_TO_START, find_servers

    [server] = find_servers([address], None)
    try:
        with closing(Link(server.address)) as link:
            towns = link.call("towns")
    except Unreachable as error:
        return "failed", f"{error} {HOW_TO_START}"
    levels = levels_of("carla").values()
    needed = {road_of(level, variant)[1].town for level in levels for variant in level.variants}
    facts = f"CARLA {link.version} at {address}"
    if missing := sorted(needed - set(towns)):
        return "failed", f"{facts} has no {', '.join(missing)}. Use the full release."
    return "ok", f"{facts} has {', '.join(sorted(needed))}."


def _pack_files() -> list[str]:
    """Return the textures and clips that the shipped levels use."""
    from vigen.difficulty_presets.loader import levels_of

    files: set[str] = set()
    for task in registry.all_tasks():
        for level in levels_of(task.suite).values():
            if not level.custom:
                files.update(level.pack_files(task.scene))
    return sorted(files)


def _first_frame(task: str, level: str, renderer: str = "portable") -> np.ndarray:
    """Return the first frame of a fixed episode, and check that the episode can take a step."""
    with registry.make(task, level, renderer=renderer) as env:
        env.reset(seed=0, options={"episode": 6})
        frame = np.asarray(env.unwrapped.render())
        env.step(np.zeros(env.action_space.shape or ()))
    return frame


def _reference_action(device: str) -> np.ndarray:
    """Return a reference agent's action on a fixed observation of noise."""
    from vigen.baselines.loading.load import load_agent

    agent = load_agent(_AGENT, device=device)
    shape = agent.observation_space.shape
    return agent.act(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))
