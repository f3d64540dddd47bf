"""Expand the values of `--agent`: folders, globs and manifests become single agents.

A manifest is a table with a checkpoint's path in each row, and optional facts such as its task. A
factory is the user's function that builds an agent, from a file of weights if it is given one.
"""

import glob
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from vigen.baselines.loading import hub
from vigen.baselines.loading.load import is_named_agent
from vigen.benchmark.agents.configs import step_in_folder
from vigen.benchmark.agents.metadata import CheckpointMetadata
from vigen.benchmark.messages import note, without_home
from vigen.errors import InputError
from vigen.results.grouping import grouped
from vigen.results.reading.table_reader import Row, read_table

CHECKPOINT_SUFFIXES = (".pt", ".pth", ".pt2", ".ckpt", ".safetensors", ".zip", ".onnx")
WEIGHTS_SUFFIXES = (
    *CHECKPOINT_SUFFIXES,
    ".npz",
    ".npy",
    ".pkl",
    ".msgpack",
    ".bin",
    ".h5",
    ".keras",
)
_FORMAT_OF = {".pth": ".pt", ".pt2": ".pt", ".ckpt": ".pt"}  # suffixes that count as one format
MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
_MANIFEST_COLUMNS = (
    "agent",
    "suite",
    "task",
    "train_seed",
    "action_repeat",
    "image_size",
    "orientation",
    "weights",
    "frame_stack",
    "modalities",
    "cameras",
)
_MANIFEST_ALIASES = {
    "checkpoint": "path",
    "file": "path",
    "checkpoint_path": "path",
    "name": "agent",
    "method": "agent",
    "algorithm": "agent",
    "seed": "train_seed",
    "training_seed": "train_seed",
    "repeat": "action_repeat",
    "frame_skip": "action_repeat",
    "task_name": "task",
}
# A training step in a file's name: a number after a word such as `step`, or one that does not look
# like a seed (50000, 500k). `seed3` matches too, with no `count`, so that it is not read as a step.
_STEP = re.compile(
    r"seed[-_= ]?\d+|(?:(?:step|frame|epoch|iter)s?[-_= ]?|(?=\d{4}|\d+[km](?![a-z])|\d+_steps))"
    r"(?P<count>\d+)(?P<unit>[km](?![a-z]))?"
)
_STEP_UNITS = {"k": 1e3, "m": 1e6}
# What may differ between the names of one run's checkpoints, beside the step.
_STAGE_WORDS = re.compile(r"final|latest|last|best|steps|snapshot|checkpoint|ckpt|model|[-_. ]")


@dataclass(frozen=True)
class AgentSource:
    """A source names one agent, which has not been opened yet."""

    source: str | Path  # a checkpoint, or a name such as `random` or `file.py:factory`
    value: str  # the value of --agent or --weights that led to it
    manifest: CheckpointMetadata | None = None  # what its row states, if a manifest lists it
    weights: Path | None = None  # for a factory


class _Run(NamedTuple):
    """A run is known by the parts of the path that all of its checkpoints share."""

    folder: Path
    name: str


class _Progress(NamedTuple):
    """The progress of training orders the checkpoints of one run."""

    stage: int  # 1 for a file named "final", -1 for one named "best", and otherwise 0
    step: float  # infinite if the path states none


def with_weights(factory: AgentSource, values: Iterable[str | Path]) -> list[AgentSource]:
    """Return a copy of the factory for each file that the values of `--weights` name."""
    return [
        replace(factory, value=str(value), weights=file)
        for value in values
        for file in _weights_files(hub.local_path(value))
    ]


def _weights_files(value: Path) -> list[Path]:
    files = list(map(Path, _find_sources(value, WEIGHTS_SUFFIXES)))
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"There are no weights {missing[0]}. Check the path.")
    return files


def expand(value: str | Path, *, every_step: bool = False) -> list[AgentSource]:
    """Return the agents that one value of `--agent` stands for.

    Of a training run's checkpoints only the last is taken, unless `every_step` is set.
    """
    if not str(value).strip():
        raise InputError("An agent's name is empty. Give a checkpoint, random or zero.")
    path = hub.local_path(value)
    if path.suffix.casefold() in MANIFEST_SUFFIXES and path.is_file():
        return [replace(found, value=str(value)) for found in _read_manifest(path, every_step)]
    sources = _find_sources(value, every_step=every_step)
    return [AgentSource(source, str(value)) for source in sources]


def _find_sources(
    value: str | Path, suffixes: Sequence[str] = CHECKPOINT_SUFFIXES, *, every_step: bool = False
) -> list[str | Path]:
    """Return the files that a path, folder or glob names. An agent's name is returned as it is."""
    if isinstance(value, str) and is_named_agent(value):
        return [value]
    path = hub.local_path(value)
    if path.is_dir():
        files = _checkpoints_in(path, suffixes)
        if not files:
            raise InputError(
                f"The folder {value} holds no checkpoint ({', '.join(suffixes)}). "
                "Check the path, or name the file itself."
            )
    elif path.exists() or not re.search(r"[*?\[]", str(value)):
        return [path]
    else:
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        files = [
            file for match in matches for file in _matched_checkpoints(match, path.suffix, suffixes)
        ]
        if not files:
            raise InputError(f"No checkpoint matches {value}. Check the pattern.")
    distinct = dict.fromkeys(files)
    return list(distinct if every_step else _last_steps(distinct))


def _matched_checkpoints(match: Path, asked_suffix: str, suffixes: Sequence[str]) -> Iterable[Path]:
    """Return the checkpoints in one match of a glob, which is a file or a folder.

    `asked_suffix` ends the glob. A file with that suffix counts even if `suffixes` lacks it.
    """
    if match.is_dir():
        return _checkpoints_in(match, suffixes)
    suffix = match.suffix.casefold()
    if suffix in suffixes or (suffix and suffix == asked_suffix.casefold()):
        return [match]
    return []


def _checkpoints_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """Return a folder's checkpoints of one format: the first of `suffixes` that it holds.

    Files of a second format are more likely to be exports or logs than further seeds.
    """
    found = [file for file in _files_under(folder) if file.suffix.casefold() in suffixes]
    formats = grouped(
        found, lambda file: _FORMAT_OF.get(file.suffix.casefold(), file.suffix.casefold())
    )
    if not formats:
        return []
    first, *others = sorted(formats, key=suffixes.index)
    if others:
        note(
            f"{without_home(folder)}: taking its {first} files, and not its {', '.join(others)}. "
            f"For those, give a glob such as '{without_home(folder)}/**/*{others[0]}'."
        )
    return formats[first]


def _files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files at any depth, except hidden ones. `above` holds the folders being visited."""
    if folder.resolve() in above:
        return  # a link back up the tree
    # DMC-GB writes its test results as .pt files, beside the folder of its checkpoints.
    only_results = (folder / "info.log").is_file() and (folder / "model").is_dir()
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files_under(path, above | {folder.resolve()})
        elif not only_results:
            yield path


def step_of(file: Path) -> float:
    """Return the training step that a checkpoint's path states, or infinity if it states none."""
    _, progress = _run_and_step(file, numbered=False)
    return progress.step


def _last_steps(files: Collection[Path]) -> Iterator[Path]:
    """Yield the last checkpoint of each run. Files whose paths differ only in a step are a run."""
    # Beside model_1499.pt, model_0.pt is a step too. Alone, it may be a seed.
    runs_with_steps = set()
    for file in files:
        run, progress = _run_and_step(file, numbered=False)
        if progress.step < math.inf:
            runs_with_steps.add(run)

    runs = defaultdict(list)
    for file in files:
        run, progress = _run_and_step(file, numbered=True)
        if run not in runs_with_steps:
            run, progress = _run_and_step(file, numbered=False)
        runs[run].append((progress, file))

    for run, checkpoints in runs.items():
        *earlier, last = (file for _, file in sorted(checkpoints))
        if earlier:
            left_out = ", ".join(str(file.relative_to(run.folder)) for file in earlier)
            note(
                f"{without_home(last)}: taken as the last step of one training run. Left out: "
                f"{left_out}. To score those, name each, or give --all-checkpoints."
            )
        yield last


def _run_and_step(file: Path, *, numbered: bool) -> tuple[_Run, _Progress]:
    """Read from a checkpoint's path which run it belongs to, and how far that had trained.

    With `numbered`, any number that ends the name is a step, however small.
    """
    folder = file.parent
    name = file.stem.casefold()
    step = math.inf  # a file with no step in its path is overwritten until the run ends
    if (folder_step := step_in_folder(folder)) is not None:
        folder = folder.parent
        step = folder_step
    if name.isdecimal() and folder.name == "model":
        name = f"step{name}"
    elif numbered and not re.search(r"seed[-_= ]?\d+$", name):
        name = re.sub(r"(\d+)$", r"step\1", name)
    if counts := [found for found in _STEP.finditer(name) if found["count"]]:
        step = int(counts[-1]["count"]) * _STEP_UNITS.get(counts[-1]["unit"], 1)
        name = _STEP.sub(lambda found: "" if found["count"] else found[0], name)  # seeds stay
    stage = 0
    if "final" in name:
        stage += 1
    if "best" in name:
        stage -= 1
    return _Run(folder, _STAGE_WORDS.sub("", name)), _Progress(stage, step)


def _read_manifest(path: Path, every_step: bool) -> Iterator[AgentSource]:
    """Yield the agents that a table lists, each with what its row states."""
    table = read_table(path, ["path"], _MANIFEST_COLUMNS, _MANIFEST_ALIASES)
    if not table.rows:
        raise InputError(f"The manifest {path} lists no checkpoint. Add a line for each.")
    if unknown := [name for name in table.columns if name not in ("path", *_MANIFEST_COLUMNS)]:
        note(
            f"{without_home(path)}: ignoring the columns {', '.join(unknown)}. "
            f"Those with a meaning are path, {', '.join(_MANIFEST_COLUMNS)}."
        )
    for row in table:
        task = row["task"]
        if task and row["suite"] and "/" not in task:
            task = f"{row['suite']}/{task}"
        stated = CheckpointMetadata(
            f"{without_home(path)}, line {row.line}",
            name=row["agent"] or None,
            task=task or None,
            train_seed=_read_integer(row, "train_seed", 0),
            action_repeat=_read_integer(row, "action_repeat", 1),
            image_size=_read_integer(row, "image_size", 1),
            orientation=row["orientation"] or None,
            frame_stack=_read_integer(row, "frame_stack", 1),
            modalities=row["modalities"] or None,
            cameras=row["cameras"] or None,
        )
        listed = _listed_source(path, row.text("path"))
        weights: Sequence[Path | None] = [None]
        try:
            sources = _find_sources(listed, every_step=every_step)
            if row["weights"]:
                weights = _weights_files(_listed_path(path, row["weights"]))
        except InputError as error:
            raise row.error(str(error)) from None
        for source in sources:
            for file in weights:
                # `expand` fills in the value.
                yield AgentSource(source, value="", manifest=stated, weights=file)


def _read_integer(row: Row, column: str, least: int) -> int | None:
    value = row.optional_integer(column)
    if value is not None and not least <= value < 2**63:
        raise row.error(f"'{column}' is {value}. Write a whole number from {least} up.")
    return value


def _listed_source(manifest: Path, listed: str) -> str | Path:
    """Return the agent's name, factory or path that a cell of a manifest stands for."""
    if is_named_agent(listed) and ".py:" not in listed:
        return listed
    path = _listed_path(manifest, listed)
    return str(path) if ".py:" in listed else path


def _listed_path(manifest: Path, listed: str) -> Path:
    """Resolve a path from a manifest's own folder. It may have been typed on Windows."""
    return manifest.parent / hub.local_path(listed.replace("\\", "/"))
