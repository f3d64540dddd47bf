"""Expand the values of `--agent`: folders, globs and manifests become single agents."""

import glob
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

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
_FORMAT_OF = dict.fromkeys((".pth", ".pt2", ".ckpt"), ".pt")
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
    **dict.fromkeys(("checkpoint", "file", "checkpoint_path"), "path"),
    **dict.fromkeys(("name", "method", "algorithm"), "agent"),
    **dict.fromkeys(("seed", "training_seed"), "train_seed"),
    **dict.fromkeys(("repeat", "frame_skip"), "action_repeat"),
    "task_name": "task",
}
# A count after a word for steps, or one too large for a seed. Seeds are matched to skip them.
_STEP = re.compile(
    r"seed[-_= ]?\d+|(?:(?:step|frame|epoch|iter)s?[-_= ]?|(?=\d{4}|\d+[km](?![a-z])|\d+_steps))"
    r"(?P<count>\d+)(?P<unit>[km](?![a-z]))?"
)
_STAGE_WORDS = re.compile(r"final|latest|last|best|steps|snapshot|checkpoint|ckpt|model|[-_. ]")


@dataclass(frozen=True)
class AgentSource:
    source: str | Path
    value: str  # of --agent or --weights, that led here
    manifest: CheckpointMetadata | None = None
    weights: Path | None = None


def with_weights(factory: AgentSource, values: Iterable[str | Path]) -> list[AgentSource]:
    """The factory once for each file of the values of `--weights`."""
    return [
        replace(factory, value=str(value), weights=file)
        for value in values
        for file in _weights_files(hub.local_path(value))
    ]


def _weights_files(value: Path) -> list[Path]:
    files = list(map(Path, _sources(value, WEIGHTS_SUFFIXES)))
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"There are no weights {missing[0]}. Check the path.")
    return files


def expand(value: str | Path, *, every_step: bool = False) -> list[AgentSource]:
    if not str(value).strip():
        raise InputError("An agent's name is empty. Give a checkpoint, random or zero.")
    path = hub.local_path(value)
    if path.suffix.casefold() in MANIFEST_SUFFIXES and path.is_file():
        return [replace(found, value=str(value)) for found in _read_manifest(path, every_step)]
    sources = _sources(value, every_step=every_step)
    return [AgentSource(source, str(value)) for source in sources]


def _sources(
    value: str | Path, suffixes: Sequence[str] = CHECKPOINT_SUFFIXES, *, every_step: bool = False
) -> list[str | Path]:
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
    if match.is_dir():
        return _checkpoints_in(match, suffixes)
    return (
        [match] if match.suffix.casefold() in (*suffixes, asked_suffix.casefold() or None) else []
    )


def _checkpoints_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """Those of one format. Files of a second are more likely exports or logs than more seeds."""
    found = [file for file in _files_under(folder) if file.suffix.casefold() in suffixes]
    formats = grouped(
        found, lambda file: _FORMAT_OF.get(file.suffix.casefold(), file.suffix.casefold())
    )
    first, *others = sorted(formats, key=suffixes.index) or [""]
    if others:
        note(
            f"{without_home(folder)}: taking its {first} files, and not its {', '.join(others)}. "
            f"For those, give a glob such as '{without_home(folder)}/**/*{others[0]}'."
        )
    return formats.get(first, [])


def _files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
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
    """Return the step that a checkpoint's path states. Without one, it is the end of its run."""
    return _run_and_step(file, numbered=False)[1][1]


def _last_steps(files: Collection[Path]) -> Iterator[Path]:
    """Of files whose paths differ only in a step, yield the last."""
    # Beside model_1499.pt, model_0.pt is a step too. Alone, it may be a seed.
    with_steps = {
        _run_and_step(file, numbered=False)[0] for file in files if step_of(file) < math.inf
    }
    runs = defaultdict(list)
    for file in files:
        run, step = _run_and_step(file, numbered=True)
        if run not in with_steps:
            run, step = _run_and_step(file, numbered=False)
        runs[run].append((step, file))
    for (folder, _), steps in runs.items():
        *earlier, last = (file for _, file in sorted(steps))
        if earlier:
            left_out = ", ".join(str(file.relative_to(folder)) for file in earlier)
            note(
                f"{without_home(last)}: taken as the last step of one training run. Left out: "
                f"{left_out}. To score those, name each, or give --all-checkpoints."
            )
        yield last


def _run_and_step(file: Path, *, numbered: bool) -> tuple[tuple[Path, str], tuple[int, float]]:
    """Return what a run's files share, and what orders them.

    With `numbered`, any number that ends the name is a step, however small.
    """
    folder, name = file.parent, file.stem.casefold()
    step = math.inf  # a file with no count is rewritten to the end
    if (folders_step := step_in_folder(folder)) is not None:
        folder, step = folder.parent, folders_step
    if name.isdecimal() and folder.name == "model":
        name = f"step{name}"
    elif numbered and not re.search(r"seed[-_= ]?\d+$", name):
        name = re.sub(r"(\d+)$", r"step\1", name)
    if counts := [found for found in _STEP.finditer(name) if found["count"]]:
        step = int(counts[-1]["count"]) * {"k": 1e3, "m": 1e6}.get(counts[-1]["unit"], 1)
        name = _STEP.sub(lambda found: "" if found["count"] else found[0], name)
    return (folder, _STAGE_WORDS.sub("", name)), (("final" in name) - ("best" in name), step)


def _read_manifest(path: Path, every_step: bool) -> Iterator[AgentSource]:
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
            train_seed=_at_least(row, "train_seed", 0),
            action_repeat=_at_least(row, "action_repeat", 1),
            image_size=_at_least(row, "image_size", 1),
            orientation=row["orientation"] or None,
            frame_stack=_at_least(row, "frame_stack", 1),
            modalities=row["modalities"] or None,
            cameras=row["cameras"] or None,
        )
        listed = _beside(path, row.text("path"))
        try:
            sources = _sources(listed, every_step=every_step)
            weights = (
                _weights_files(_from_folder_of(path, row["weights"])) if row["weights"] else [None]
            )
        except InputError as error:
            raise row.error(str(error)) from None
        yield from (AgentSource(source, "", stated, file) for source in sources for file in weights)


def _at_least(row: Row, column: str, least: int) -> int | None:
    value = row.optional_integer(column)
    if value is not None and not least <= value < 2**63:
        raise row.error(f"'{column}' is {value}. Write a whole number from {least} up.")
    return value


def _beside(manifest: Path, listed: str) -> str | Path:
    """A manifest's paths start from its own folder, and may have been typed on Windows."""
    if is_named_agent(listed) and ".py:" not in listed:
        return listed
    path = _from_folder_of(manifest, listed)
    return str(path) if ".py:" in listed else path


def _from_folder_of(manifest: Path, listed: str) -> Path:
    return manifest.parent / hub.local_path(listed.replace("\\", "/"))
