"""The replay buffer is a ring of rows. Each holds one frame and the step that led to it.

A row's action and reward are those of the step that led to its frame, so an episode's first row has
zeros for them. Each frame is stored once, and stacks of frames are put together when sampling. A
row's number counts all rows ever added, and its slot is its place in the ring.
"""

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

_ROWS_PER_CHUNK = 4096
_Packed = Mapping[str, np.ndarray]


class Batch(NamedTuple):
    """A batch holds transitions of up to n steps.

    Pixels are uint8, as (batch, 3 * FRAMES, height, width), with the oldest frame first. `reward`
    and `discount` are (batch,). In a task without joints, `joints` has no columns.
    """

    pixels: Tensor
    joints: Tensor
    action: Tensor
    reward: Tensor  # the discounted sum over those steps
    discount: Tensor  # for the next state's value: 0 after a true terminal, not at a time limit
    next_pixels: Tensor
    next_joints: Tensor
    # Only where the replay was given an expert's actions:
    demonstrated: Tensor | None = None  # 1 for a transition of a demonstration, or else 0
    expert_action: Tensor | None = None  # meaningless where `demonstrated` is 0
    # Only where the setting `replay_modalities` names them. Segmentation and depth are
    # (batch, FRAMES, height, width).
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
    """Return the dtype of one row, which is also its layout in the replay's file.

    `side` is a frame's height and width in pixels.
    """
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
    """A replay samples from its last `capacity` rows, which are in memory or mapped from `path`.

    The ring has `slack` more rows than that. Up to so many can be added after a `save` without
    touching what was saved, so the file and that save's `count` restore the buffer after a crash.
    If a `device` is given, it keeps a copy of the frames, and batches are gathered there.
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
        """Open the buffer, which is empty unless `count` is that of an earlier save to `path`.

        `row` comes from `row_type`. Demonstrations are the first rows to be added, and
        `expert_actions` has, for each of them, the action that the expert chose on seeing it.
        """
        self._expert_actions = expert_actions
        self._modalities = [
            name for name in row.names or () if name in replay_modalities.MODALITIES
        ]
        self._path = path
        self._capacity = capacity
        self._size = capacity + slack
        self.count = count  # rows ever added; row number n lies in slot n % size
        self._saved = count
        _reserve_disk(path, self._size * row.itemsize)
        self._frame_shape = row["frame"].shape[1:]
        self._rows: np.ndarray
        if in_memory:
            self._rows = np.zeros(self._size, row)
            with path.open("rb") as file:
                for start in range(0, min(count, self._size), _ROWS_PER_CHUNK):
                    file.readinto(self._rows[start : start + _ROWS_PER_CHUNK].view(np.uint8).data)
        else:
            self._rows = np.memmap(path, row, "r+", shape=self._size)
        kept = np.arange(max(count - capacity, 0), count)
        self._episode_starts = np.unique(kept - self._column("age", kept))  # as row numbers
        self._device_frames: Tensor | None = None
        self._copied = count - len(kept)  # rows before this one are on the device, or are gone
        if device:
            shape = (self._size, *row["frame"].shape)
            self._device_frames = torch.empty(shape, dtype=torch.uint8, device=device)

    @property
    def unsaved(self) -> int:
        """The number of rows that were added since the last `save`."""
        return self.count - self._saved

    def begin(self, frame: np.ndarray, joints: np.ndarray, others: _Packed | None = None) -> None:
        """Start an episode. `others` is what `replay_modalities.packed` returns."""
        self._episode_starts = np.append(self._episode_starts, self.count)
        self._append(frame, joints, others, action=0, reward=0, age=0, terminal=False)

    def add(
        self,
        action: np.ndarray,
        reward: float,
        terminal: bool,
        frame: np.ndarray,
        joints: np.ndarray,
        others: _Packed | None = None,
    ) -> None:
        """Add one step of the current episode, with the frame and joints that it led to."""
        age = self._rows["age"][(self.count - 1) % self._size] + 1
        self._append(
            frame, joints, others, action=action, reward=reward, age=age, terminal=terminal
        )

    def _append(
        self,
        frame: np.ndarray,
        joints: np.ndarray,
        others: _Packed | None,
        *,
        action: np.ndarray | float,
        reward: float,
        age: int,
        terminal: bool,
    ) -> None:
        modalities = [(others or {}).get(name, 0) for name in self._modalities]
        row = (frame, joints, action, reward, age, terminal, *modalities)  # as in `row_type`
        self._rows[self.count % self._size] = row
        self.count += 1

    def save(self) -> None:
        """Write the unsaved rows to the file."""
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
        """Draw `size` transitions of `n_step` steps, fewer where an episode or the buffer ends."""
        starts = self._draw_starts(size, random)
        # `ahead` is (size, n_step): the numbers of the rows that follow each start. `taken` marks
        # those that are in the start's episode.
        ahead = starts[:, None] + np.arange(1, n_step + 1)
        continues_episode = (ahead < self.count) & (self._column("age", ahead) > 0)
        taken = np.logical_and.accumulate(continues_episode, axis=1)
        steps = taken.sum(axis=1)
        ends = starts + steps
        rewards = np.where(taken, self._column("reward", ahead), 0) @ discount ** np.arange(n_step)
        discounts = np.where(self._column("terminal", ends), 0.0, discount**steps)
        columns = {
            "joints": self._column("joints", starts),
            "action": self._column("action", starts + 1),
            "reward": rewards,
            "discount": discounts,
            "next_joints": self._column("joints", ends),
        }
        if self._expert_actions is not None:
            columns["demonstrated"] = starts < len(self._expert_actions)
            columns["expert_action"] = self._expert_actions.take(starts, axis=0, mode="clip")
        if "state" in self._modalities:
            columns["state"] = self._column("state", starts)
            columns["next_state"] = self._column("state", ends)
        parts = _copy_together(columns, device)
        rows = self._stack_rows(np.concatenate([starts, ends]))
        pixels, next_pixels = self._gather_frames(rows, device).view(
            2, size, -1, *self._frame_shape
        )
        for name in replay_modalities.IMAGE_MODALITIES:
            if name in self._modalities:
                images = replay_modalities.unpacked_images(
                    name, self._column(name, rows), pixels.shape[-1]
                )
                stacks = to_device(images, device).view(2, size, FRAMES, *self._frame_shape)
                parts[name], parts[f"next_{name}"] = stacks
        return Batch(pixels=pixels, next_pixels=next_pixels, **parts)

    def _draw_starts(self, size: int, random: np.random.Generator) -> np.ndarray:
        """Draw the first rows of transitions as RL-ViGen does: an episode, then one of its steps.

        The newest and the oldest episode may be incomplete, and are then drawn less often.
        """
        # Once the ring is full, its oldest rows lack the earlier frames of their stacks.
        oldest = self.count - self._capacity + FRAMES - 1 if self.count > self._capacity else 0
        oldest_episode = max(self._episode_starts.searchsorted(oldest) - 1, 0)
        self._episode_starts = self._episode_starts[oldest_episode:]
        # No transition starts at an episode's last row.
        lasts = np.append(self._episode_starts[1:], self.count) - 1
        firsts = np.maximum(self._episode_starts, oldest)
        steps = (lasts - firsts).clip(0)
        lengths = (lasts - self._episode_starts).clip(1).astype(float)
        if len(lengths) > 1:  # the running episode is expected to reach the others' mean length
            lengths[-1] = max(lengths[-1], lengths[:-1].mean())
        # An episode's weight is the share of its steps that can be drawn, which is 1 if complete.
        weights = (steps / lengths).cumsum()
        episodes = weights.searchsorted(weights[-1] * random.random(size), side="right")
        return firsts[episodes] + random.integers(steps[episodes])

    def _stack_rows(self, numbers: np.ndarray) -> np.ndarray:
        """Return the row numbers of the frame stack that ends at each of these rows.

        The result is flat, with FRAMES numbers for each stack, oldest first. Early in an episode,
        its first frame is repeated.
        """
        back = np.minimum(np.arange(FRAMES)[::-1], self._column("age", numbers)[:, None])
        return (numbers[:, None] - back).ravel()

    def _gather_frames(self, rows: np.ndarray, device: torch.device) -> Tensor:
        if self._device_frames is None:
            return to_device(self._column("frame", rows), device)
        self._copy_new_frames(self._device_frames)
        return self._device_frames.index_select(0, to_device(rows % self._size, device))

    def _copy_new_frames(self, frames: Tensor) -> None:
        """Bring the device's copy of the frames up to date."""
        self._copied = max(self._copied, self.count - self._size)
        while self._copied < self.count:
            start = self._copied % self._size
            end = min(start + self.count - self._copied, start + _ROWS_PER_CHUNK, self._size)
            frames[start:end] = to_device(
                self._column("frame", np.arange(start, end)), frames.device
            )
            self._copied += end - start

    def _column(self, field: str, numbers: np.ndarray) -> np.ndarray:
        """Return one field of the rows with these numbers."""
        return np.asarray(self._rows[field][numbers % self._size])


def _copy_together(columns: dict[str, np.ndarray], device: torch.device) -> dict[str, Tensor]:
    """Return the arrays as float32 tensors, sent to the device in a single copy."""
    numbers = np.concatenate([column.ravel() for column in columns.values()], dtype=np.float32)
    pieces = to_device(numbers, device).split([column.size for column in columns.values()])
    return {
        name: piece.view(column.shape)
        for (name, column), piece in zip(columns.items(), pieces, strict=True)
    }


def _reserve_disk(path: Path, size: int) -> None:
    """Claim the disk now: a mapped file that cannot grow kills its process hours later."""
    path.touch()
    with path.open("r+b") as file:  # in append mode, glibc could not emulate fallocate
        try:
            os.posix_fallocate(file.fileno(), 0, size)
        except (AttributeError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
                raise
            file.truncate(size)  # this system cannot reserve room
