"""The replay buffer: a ring of rows, each one frame and the step that led to it."""

import errno
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vigen.baselines import replay_modalities
from vigen.baselines.devices import to_device
from vigen.baselines.encoders import FRAMES

_ROWS_A_READ = 4096
_Packed = Mapping[str, np.ndarray]


class Batch(NamedTuple):
    """Transitions of up to n steps. Pixels are uint8; `joints` has no columns without joints."""

    pixels: Tensor
    joints: Tensor
    action: Tensor
    reward: Tensor  # the discounted sum over those steps
    discount: Tensor  # for the next state's value: 0 after a true terminal, not at a time limit
    next_pixels: Tensor
    next_joints: Tensor
    # Only where the replay was given an expert's actions:
    demonstrated: Tensor | None = None  # 1 for a transition of a demonstration, or else 0
    expert_action: Tensor | None = None  # of those transitions
    # Only those that `replay_modalities` names. An image has a plane for each frame of the pixels.
    segmentation: Tensor | None = None
    next_segmentation: Tensor | None = None
    depth: Tensor | None = None
    next_depth: Tensor | None = None
    state: Tensor | None = None
    next_state: Tensor | None = None


def row_type(
    side: int,
    action_size: int,
    joint_size: int,
    modalities: Sequence[str] = (),
    state_size: int = 0,
) -> np.dtype:
    return np.dtype(
        [
            ("frame", np.uint8, (3, side, side)),
            ("joints", np.float32, (joint_size,)),
            ("action", np.float32, (action_size,)),
            ("reward", np.float32),
            ("age", np.int32),  # steps since its episode began
            ("terminal", np.bool_),
            *replay_modalities.columns(modalities, side, state_size),
        ]
    )


class Replay:
    """Samples from the last `capacity` rows, which are in memory, or else mapped from `path`.

    The ring has `slack` more rows than that. Up to so many can be added after a `save` without
    touching what was saved, so the file and that save's `count` restore the buffer after a crash.
    With a `device`, that has a copy of the frames, and batches are gathered there.
    """

    def __init__(
        self,
        path: Path,
        row: np.dtype,
        capacity: int,
        slack: int,
        *,
        in_memory: bool,
        count: int = 0,
        device: torch.device | None = None,
        expert_actions: np.ndarray | None = None,
    ) -> None:
        """`expert_actions` are by row, for the demonstrations that are the first to be added."""
        self._expert_actions = expert_actions
        self._others = [name for name in row.names or () if name in replay_modalities.MODALITIES]
        self._path, self._capacity, self._size = path, capacity, capacity + slack
        self.count = self._saved = count  # rows ever added
        _reserve(path, self._size * row.itemsize)
        self._frame_shape = row["frame"].shape[1:]
        self._rows: np.ndarray
        if in_memory:
            self._rows = np.zeros(self._size, row)
            with path.open("rb") as file:
                for start in range(0, min(count, self._size), _ROWS_A_READ):
                    file.readinto(self._rows[start : start + _ROWS_A_READ].view(np.uint8).data)
        else:
            self._rows = np.memmap(path, row, "r+", shape=self._size)
        kept = np.arange(max(count - capacity, 0), count)
        self._beginnings = np.unique(kept - self._at("age", kept))  # of the episodes, as rows
        self._device_frames: Tensor | None = None
        self._copied = count - len(kept)  # rows before this one are on the device, or are gone
        if device:
            shape = (self._size, *row["frame"].shape)
            self._device_frames = torch.empty(shape, dtype=torch.uint8, device=device)

    @property
    def unsaved(self) -> int:
        return self.count - self._saved

    def begin(self, frame: np.ndarray, joints: np.ndarray, others: _Packed | None = None) -> None:
        """Start an episode. `others` is what `replay_modalities.packed` returns."""
        self._beginnings = np.append(self._beginnings, self.count)
        self._append((frame, joints, 0, 0, 0, False), others)

    def add(
        self,
        action: np.ndarray,
        reward: float,
        terminal: bool,
        frame: np.ndarray,
        joints: np.ndarray,
        others: _Packed | None = None,
    ) -> None:
        age = self._rows["age"][(self.count - 1) % self._size] + 1
        self._append((frame, joints, action, reward, age, terminal), others)

    def _append(self, row: tuple, others: _Packed | None) -> None:
        self._rows[self.count % self._size] = (
            *row,
            *((others or {}).get(m, 0) for m in self._others),
        )
        self.count += 1

    def save(self) -> None:
        if isinstance(self._rows, np.memmap):
            self._rows.flush()
        else:
            with self._path.open("r+b") as file:
                for number in range(max(self._saved, self.count - self._size), self.count):
                    slot = number % self._size
                    file.seek(slot * self._rows.itemsize)
                    file.write(self._rows[slot : slot + 1].tobytes())
                file.flush()
                os.fsync(file.fileno())
        self._saved = self.count

    def sample(
        self,
        size: int,
        n_step: int,
        discount: float,
        random: np.random.Generator,
        device: torch.device,
    ) -> Batch:
        """A transition is shorter than `n_step` where its episode, or the buffer, ends sooner."""
        starts = self._draw_starts(size, random)
        ahead = starts[:, None] + np.arange(1, n_step + 1)
        taken = np.logical_and.accumulate((ahead < self.count) & (self._at("age", ahead) > 0), 1)
        steps = taken.sum(axis=1)
        ends = starts + steps
        rewards = np.where(taken, self._at("reward", ahead), 0) @ discount ** np.arange(n_step)
        discounts = discount**steps * ~self._at("terminal", ends)
        columns = {
            "joints": self._at("joints", starts),
            "action": self._at("action", starts + 1),
            "reward": rewards,
            "discount": discounts,
            "next_joints": self._at("joints", ends),
        }
        if self._expert_actions is not None:
            columns["demonstrated"] = starts < len(self._expert_actions)
            columns["expert_action"] = self._expert_actions.take(starts, axis=0, mode="clip")
        if "state" in self._others:
            columns["state"], columns["next_state"] = (
                self._at("state", starts),
                self._at("state", ends),
            )
        # The numbers go to the device in one copy.
        numbers = np.concatenate([column.ravel() for column in columns.values()], dtype=np.float32)
        pieces = to_device(numbers, device).split([column.size for column in columns.values()])
        parts = {
            name: piece.view(column.shape)
            for (name, column), piece in zip(columns.items(), pieces, strict=True)
        }
        rows = self._rows_of_stacks(np.concatenate([starts, ends]))
        pixels, next_pixels = self._frames(rows, device).view(2, size, -1, *self._frame_shape)
        for name in replay_modalities.IMAGE_MODALITIES:
            if name in self._others:
                images = replay_modalities.unpacked_images(
                    name, self._at(name, rows), pixels.shape[-1]
                )
                stacks = to_device(images, device).view(2, size, FRAMES, *self._frame_shape)
                parts[name], parts[f"next_{name}"] = stacks
        return Batch(pixels=pixels, next_pixels=next_pixels, **parts)

    def _draw_starts(self, size: int, random: np.random.Generator) -> np.ndarray:
        """An episode, and then one of its steps, as RL-ViGen draws them.

        The newest and the oldest episode may be only parts, and weigh at most their share.
        """
        # Once the ring is full, its oldest rows lack the earlier frames of their stacks.
        oldest = self.count - self._capacity + FRAMES - 1 if self.count > self._capacity else 0
        self._beginnings = self._beginnings[max(self._beginnings.searchsorted(oldest) - 1, 0) :]
        lasts = np.append(self._beginnings[1:], self.count) - 1  # such a row leads nowhere
        firsts = np.maximum(self._beginnings, oldest)
        steps, lengths = (lasts - firsts).clip(0), (lasts - self._beginnings).clip(1).astype(float)
        if len(lengths) > 1:
            lengths[-1] = max(lengths[-1], lengths[:-1].mean())
        weights = (steps / lengths).cumsum()
        episodes = weights.searchsorted(weights[-1] * random.random(size), side="right")
        return firsts[episodes] + random.integers(steps[episodes])

    def _rows_of_stacks(self, numbers: np.ndarray) -> np.ndarray:
        """Return the rows of each one's frames, oldest first. An episode's first is repeated."""
        back = np.minimum(np.arange(FRAMES)[::-1], self._at("age", numbers)[:, None])
        return (numbers[:, None] - back).ravel()

    def _frames(self, rows: np.ndarray, device: torch.device) -> Tensor:
        if self._device_frames is None:
            return to_device(self._at("frame", rows), device)
        self._copy_new_frames(self._device_frames)
        return self._device_frames.index_select(0, to_device(rows % self._size, device))

    def _copy_new_frames(self, frames: Tensor) -> None:
        self._copied = max(self._copied, self.count - self._size)
        while self._copied < self.count:
            start = self._copied % self._size
            end = min(start + self.count - self._copied, start + _ROWS_A_READ, self._size)
            frames[start:end] = to_device(self._at("frame", np.arange(start, end)), frames.device)
            self._copied += end - start

    def _at(self, field: str, numbers: np.ndarray) -> np.ndarray:
        return np.asarray(self._rows[field][numbers % self._size])


def _reserve(path: Path, size: int) -> None:
    """Claim the disk now: a mapped file that cannot grow kills its process hours later."""
    path.touch()
    with path.open("r+b") as file:  # not to append: glibc could then not stand in for fallocate
        try:
            os.posix_fallocate(file.fileno(), 0, size)
        except (AttributeError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise
            file.truncate(size)  # this system cannot reserve room
