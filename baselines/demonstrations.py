"""Write and read recorded episodes, one .npz file each. docs/datasets.md describes the arrays."""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from vigen.baselines.replay_modalities import IMAGE_MODALITIES
from vigen.errors import InputError
from vigen.files import file_sha256, write_atomically

FORMAT_VERSION = 1
_MAX_BYTES = 2**31  # of one episode, unpacked
_ALIASES = {"action": "actions", "reward": "rewards", "frames": "pixels", "terminal": "terminated"}


@dataclass(frozen=True)
class Origin:
    """An origin says where `vigen record` played an episode, so that it can be played again."""

    seed: int
    episode: int  # its number among the episodes of that seed
    level: str  # the level of visual change, such as train
    cameras: tuple[str, ...]  # empty if only the task's own camera was recorded
    states: np.ndarray  # MuJoCo's positions and then velocities, from the reset on


@dataclass(frozen=True)
class Episode:
    pixels: np.ndarray  # (steps + 1, 3, side, side)
    joints: np.ndarray  # (steps + 1, joints)
    actions: np.ndarray  # (steps, action size), as they were played
    rewards: np.ndarray  # (steps,)
    terminated: bool  # a true terminal, not a time limit
    expert_actions: np.ndarray  # what the expert chose, before any noise made them `actions`
    # Further observations by name, such as depth or another camera's, each with steps + 1 rows.
    sensed: dict[str, np.ndarray] = field(default_factory=dict)
    origin: Origin | None = None

    def sensed_at(self, step: int) -> dict[str, np.ndarray]:
        return {key: array[step] for key, array in self.sensed.items()}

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
            sensed={key: array[: steps + 1] for key, array in self.sensed.items()},
            origin=self.origin,
        )


@dataclass(frozen=True)
class Wanted:
    """This is the task, action repeat and sizes that episodes must have to be used."""

    task: str  # an id, such as adroit/door
    action_repeat: int
    image_size: int
    action_size: int
    joint_size: int

    @property
    def recorded_repeat(self) -> int:
        """Return the action repeat of an expert's episodes.

        On Adroit, RL-ViGen's demonstrations have a row for each control step.
        """
        return 1 if self.task.startswith("adroit/") else self.action_repeat

    def folder_in(self, root: Path) -> Path:
        return root / self.task.replace("/", "-")


def save_episode(path: Path, episode: Episode, wanted: Wanted) -> None:
    about: dict[str, Any] = {"task": wanted.task, "action_repeat": wanted.action_repeat}
    arrays = {key: value for key, value in vars(episode).items() if key not in ("sensed", "origin")}
    arrays |= episode.sensed
    if episode.origin:
        arrays |= vars(episode.origin)
    file = io.BytesIO()
    np.savez_compressed(file, format_version=FORMAT_VERSION, **about, **arrays)
    write_atomically(path, file.getvalue())


def find_episodes(source: str, wanted: Wanted) -> list[Path]:
    """Return the files of the episodes in `source`.

    That is a file, a folder of files, or a folder with such a folder for each task.
    """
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


def recorded_setup(path: Path) -> tuple[str, int]:
    """Return the task and the action repeat that an episode of `vigen record` states."""
    try:
        arrays = _read_arrays(path)
        return str(arrays["task"].item()), int(arrays["action_repeat"].item())
    except (InputError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is no episode of vigen record. Name a folder that it wrote."
        ) from None


def read_trajectory(path: Path, wanted: Wanted) -> Episode:
    """Read an episode to simulate again. It must have an origin, and may have any image size."""
    side = _read_arrays(path).get("pixels", np.zeros(0)).shape[-1]
    episode = read_episode(path, replace(wanted, image_size=side))
    if episode.origin is None:
        raise InputError(f"{path} has no seed to play it again from. Record it with this release.")
    return episode


def identify(files: list[Path]) -> dict[str, Any]:
    """Return the number of episodes and one hash of all their files."""
    digest = hashlib.sha256("".join(map(file_sha256, files)).encode()).hexdigest()
    return {"episodes": len(files), "sha256": digest}


def read_episode(path: Path, wanted: Wanted) -> Episode:
    try:
        return _build_episode(_read_arrays(path), wanted)
    except InputError as error:
        raise InputError(f"Cannot use the demonstration {path}: {error}") from None


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return a file's arrays under our names for them."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= _MAX_BYTES:
            with np.load(path) as content:
                named = {name.casefold(): np.asarray(content[name]) for name in content}
            return {_ALIASES.get(name, name): array for name, array in named.items()}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError("it is no .npz file of plain arrays. Save it with numpy.savez.") from None
    raise InputError("it unpacks to over 2 GB. Save one episode in each file.")


def _build_episode(arrays: dict[str, np.ndarray], wanted: Wanted) -> Episode:
    """Check the arrays against `wanted`, and convert other tools' layouts of pixels to ours."""
    stated = {
        "format_version": FORMAT_VERSION,
        "task": wanted.task,
        "action_repeat": wanted.action_repeat,
    }
    for name, value in stated.items():
        allowed = [value]
        if name == "action_repeat":
            allowed.append(wanted.recorded_repeat)
        if name in arrays and arrays[name].tolist() not in allowed:
            raise InputError(f"its {name} is {arrays[name]}, not {value}. Record it again.")
    rewards = np.atleast_1d(_finite_array(arrays, "rewards").squeeze())
    steps = len(rewards)
    side = wanted.image_size
    if not steps or rewards.ndim != 1:
        raise InputError(f"'rewards' has shape {rewards.shape}. Give one for each step.")
    if "pixels" in arrays and arrays["pixels"].shape[1:] == (side, side, 3):
        arrays["pixels"] = arrays["pixels"].transpose(0, 3, 1, 2)
    elif "pixels" in arrays and arrays["pixels"].shape[1:] == (9, side, side):
        arrays["pixels"] = arrays["pixels"][:, -3:]  # the newest frame of each stack
    if not wanted.joint_size:
        arrays["joints"] = np.zeros((steps + 1, 0))
    arrays.setdefault("expert_actions", _finite_array(arrays, "actions"))
    shapes = {
        "pixels": (steps + 1, 3, side, side),
        "joints": (steps + 1, wanted.joint_size),
        "actions": (steps, wanted.action_size),
        "expert_actions": (steps, wanted.action_size),
    }
    for name, shape in shapes.items():
        if _finite_array(arrays, name).shape != shape:
            raise InputError(
                f"'{name}' has shape {arrays[name].shape}, and {steps} steps of {wanted.task} "
                f"need {shape}. Observations start with the one at reset."
            )
    if arrays["pixels"].dtype != np.uint8:
        raise InputError(f"its pixels are {arrays['pixels'].dtype}. Save them as uint8, 0 to 255.")
    if abs(np.array([arrays["actions"], arrays["expert_actions"]])).max() > 1 + 1e-5:
        raise InputError("its actions go beyond -1 to 1. Clip or scale them as the task did.")
    terminated = "terminated" in arrays and bool(_finite_array(arrays, "terminated").any())
    return Episode(
        pixels=arrays["pixels"],
        joints=arrays["joints"],
        actions=arrays["actions"],
        rewards=rewards,
        terminated=terminated,
        expert_actions=arrays["expert_actions"],
        sensed=_usable_modalities(arrays, steps, side),
        origin=_read_origin(arrays),
    )


def _usable_modalities(
    arrays: dict[str, np.ndarray], steps: int, side: int
) -> dict[str, np.ndarray]:
    """Return the modalities that training can use, where they are as `vigen record` stores them."""
    sensed = {}
    for name in IMAGE_MODALITIES:
        if name in arrays and arrays[name].shape == (steps + 1, 1, side, side):
            sensed[name] = arrays[name]
    if "state" in arrays and arrays["state"].shape[:-1] == (steps + 1,):
        sensed["state"] = arrays["state"]
    return sensed


def _read_origin(arrays: dict[str, np.ndarray]) -> Origin | None:
    if not arrays.keys() >= {"seed", "episode", "level", "cameras", "states"}:
        return None
    try:
        return Origin(
            seed=int(arrays["seed"].item()),
            episode=int(arrays["episode"].item()),
            level=str(arrays["level"].item()),
            cameras=tuple(map(str, arrays["cameras"])),
            states=_finite_array(arrays, "states"),
        )
    except (TypeError, ValueError):
        raise InputError(
            "its seed, episode, level or cameras are damaged. Record it again."
        ) from None


def _finite_array(arrays: dict[str, np.ndarray], name: str) -> np.ndarray:
    if name not in arrays:
        raise InputError(f"it has no '{name}', only {', '.join(arrays)}. See docs/datasets.md.")
    if arrays[name].dtype.kind not in "biuf" or not np.isfinite(arrays[name]).all():
        raise InputError(f"'{name}' holds something other than finite numbers. Record it again.")
    return arrays[name]
