"""Recorded episodes, one .npz file each. docs/training.md describes the arrays."""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vigen.errors import InputError
from vigen.files import file_sha256, write_atomically

FORMAT_VERSION = 1
_MOST_BYTES = 2**31  # of one episode, unpacked
_ALIASES = {"action": "actions", "reward": "rewards", "frames": "pixels", "terminal": "terminated"}


@dataclass(frozen=True)
class Episode:
    pixels: np.ndarray  # (steps + 1, 3, side, side)
    joints: np.ndarray  # (steps + 1, joints)
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool  # a true terminal, not a time limit
    expert_actions: np.ndarray  # what the expert chose, before any noise made them `actions`

    def first_steps(self, steps: int) -> "Episode":
        """Return the episode as a time limit would have cut it."""
        if steps >= len(self.actions):
            return self
        return Episode(
            pixels=self.pixels[: steps + 1],
            joints=self.joints[: steps + 1],
            actions=self.actions[:steps],
            rewards=self.rewards[:steps],
            terminated=False,
            expert_actions=self.expert_actions[:steps],
        )


@dataclass(frozen=True)
class Wanted:
    """What the episodes must fit."""

    task: str
    action_repeat: int
    image_size: int
    action_size: int
    joint_size: int

    @property
    def recorded_repeat(self) -> int:
        """That of an expert's episodes: on Adroit, RL-ViGen's have a row for each control step."""
        return 1 if self.task.startswith("adroit/") else self.action_repeat

    def folder_in(self, root: Path) -> Path:
        return root / self.task.replace("/", "-")


def save_episode(path: Path, episode: Episode, wanted: Wanted) -> None:
    about: dict[str, Any] = {"task": wanted.task, "action_repeat": wanted.action_repeat}
    file = io.BytesIO()
    np.savez_compressed(file, format_version=FORMAT_VERSION, **about, **vars(episode))
    write_atomically(path, file.getvalue())


def find_episodes(source: str, wanted: Wanted) -> list[Path]:
    """`source` is a file, a folder of files, or a folder with such a folder for each task."""
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    folder = wanted.folder_in(path) if wanted.folder_in(path).is_dir() else path
    files = sorted(f for f in folder.glob("[!.]*") if f.suffix.casefold() == ".npz")
    if not files:
        raise InputError(
            f"There are no demonstrations of {wanted.task} in {source}. Name their folder with "
            f"--demos, or record some: vigen record --task {wanted.task} --expert FILE.npz"
        )
    return files


def identify(files: list[Path]) -> dict[str, Any]:
    digest = hashlib.sha256("".join(map(file_sha256, files)).encode()).hexdigest()
    return {"episodes": len(files), "sha256": digest}


def read_episode(path: Path, wanted: Wanted) -> Episode:
    try:
        return _episode(_arrays(path), wanted)
    except InputError as error:
        raise InputError(f"Cannot use the demonstration {path}: {error}") from None


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= _MOST_BYTES:
            with np.load(path) as content:
                named = {name.casefold(): np.asarray(content[name]) for name in content}
            return {_ALIASES.get(name, name): array for name, array in named.items()}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError("it is no .npz file of plain arrays. Save it with numpy.savez.") from None
    raise InputError("it unpacks to over 2 GB. Save one episode in each file.")


def _episode(arrays: dict[str, np.ndarray], wanted: Wanted) -> Episode:
    stated = {
        "format_version": FORMAT_VERSION,
        "task": wanted.task,
        "action_repeat": wanted.action_repeat,
    }
    for name, value in stated.items():
        also = wanted.recorded_repeat if name == "action_repeat" else value
        if name in arrays and arrays[name].tolist() not in (value, also):
            raise InputError(f"its {name} is {arrays[name]}, not {value}. Record it again.")
    rewards = np.atleast_1d(_numbers(arrays, "rewards").squeeze())
    steps, side = len(rewards), wanted.image_size
    if not steps or rewards.ndim != 1:
        raise InputError(f"'rewards' has shape {rewards.shape}. Give one for each step.")
    if "pixels" in arrays and arrays["pixels"].shape[1:] == (side, side, 3):
        arrays["pixels"] = arrays["pixels"].transpose(0, 3, 1, 2)
    elif "pixels" in arrays and arrays["pixels"].shape[1:] == (9, side, side):
        arrays["pixels"] = arrays["pixels"][:, -3:]
    if not wanted.joint_size:
        arrays["joints"] = np.zeros((steps + 1, 0))
    arrays.setdefault("expert_actions", _numbers(arrays, "actions"))
    shapes = {
        "pixels": (steps + 1, 3, side, side),
        "joints": (steps + 1, wanted.joint_size),
        "actions": (steps, wanted.action_size),
        "expert_actions": (steps, wanted.action_size),
    }
    for name, shape in shapes.items():
        if _numbers(arrays, name).shape != shape:
            raise InputError(
                f"'{name}' has shape {arrays[name].shape}, and {steps} steps of {wanted.task} "
                f"need {shape}. Observations start with the one at reset."
            )
    if arrays["pixels"].dtype != np.uint8:
        raise InputError(f"its pixels are {arrays['pixels'].dtype}. Save them as uint8, 0 to 255.")
    if abs(np.array([arrays["actions"], arrays["expert_actions"]])).max() > 1 + 1e-5:
        raise InputError("its actions go beyond -1 to 1. Clip or scale them as the task did.")
    terminated = "terminated" in arrays and bool(_numbers(arrays, "terminated").any())
    return Episode(
        pixels=arrays["pixels"],
        joints=arrays["joints"],
        actions=arrays["actions"],
        rewards=rewards,
        terminated=terminated,
        expert_actions=arrays["expert_actions"],
    )


def _numbers(arrays: dict[str, np.ndarray], name: str) -> np.ndarray:
    if name not in arrays:
        raise InputError(f"it has no '{name}', only {', '.join(arrays)}. See docs/training.md.")
    if arrays[name].dtype.kind not in "biuf" or not np.isfinite(arrays[name]).all():
        raise InputError(f"'{name}' holds something other than finite numbers. Record it again.")
    return arrays[name]
