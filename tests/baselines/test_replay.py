import errno
import fcntl
import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vigen.baselines.replay import Replay, row_type

ROW = row_type(2, 1, 1)
EPISODES = st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=12)


def fill(replay, episodes, number=0):
    """Each observation holds its own number, and so do the action and reward that led to it."""
    played = []
    for length, terminal in episodes:
        played.append((number, number + length, terminal))
        replay.begin(np.full((3, 2, 2), number), [number])
        for n in range(number + 1, number + length + 1):
            replay.add([n], n, terminal and n == number + length, np.full((3, 2, 2), n), [n])
        number += length + 1
    return played


def sample(replay, n_step=3):
    batch = replay.sample(400, n_step, 0.5, np.random.default_rng(0), torch.device("cpu"))
    return [part.tolist() for part in batch if part is not None]


@given(EPISODES, st.integers(1, 4), st.integers(16, 40), st.booleans())
def test_samples_are_true_transitions(tmp_path_factory, episodes, n_step, capacity, in_memory):
    path = tmp_path_factory.mktemp("replay") / "rows"
    replay = Replay(path, ROW, capacity, 3, in_memory=in_memory)
    played = fill(replay, episodes)
    starts = set()
    for pixels, [start], action, reward, discount, later, [end] in zip(
        *sample(replay, n_step), strict=True
    ):
        [(first, last, terminal)] = [p for p in played if p[0] <= start < p[1]]
        steps = int(min(n_step, last - start))
        assert (action, end) == ([start + 1], start + steps)
        assert reward == sum(0.5**k * (start + 1 + k) for k in range(steps))
        assert discount == (0 if terminal and end == last else 0.5**steps)
        for stack, newest in ((pixels, start), (later, end)):
            frames = [max(newest - back, first) for back in (2, 1, 0) for _ in range(3)]
            assert [plane[0][0] for plane in stack] == frames
        starts.add(start)
    oldest = replay.count - capacity + 2 if replay.count > capacity else 0
    assert starts == {n for first, last, _ in played for n in range(first, last) if n >= oldest}


@pytest.mark.parametrize("was_in_memory", [True, False])
@pytest.mark.parametrize("in_memory", [True, False])
def test_what_was_saved_survives_the_rows_added_after_it(tmp_path, was_in_memory, in_memory):
    replay = Replay(tmp_path / "rows", ROW, 20, 10, in_memory=was_in_memory)
    for number in range(0, 72, 8):
        fill(replay, [(7, False)], number)
        replay.save()
    saved, count = sample(replay), replay.count
    fill(replay, [(9, True)], 200)
    assert sample(replay) != saved
    assert sample(Replay(tmp_path / "rows", ROW, 20, 10, in_memory=in_memory, count=count)) == saved


def test_a_million_steps_take_21_gigabytes():
    assert 21.1e9 < 1e6 * row_type(84, 28, 24).itemsize < 21.5e9


def test_a_short_episode_is_drawn_as_often_as_a_long_one(tmp_path):
    replay = Replay(tmp_path / "rows", ROW, 200, 0, in_memory=True)
    fill(replay, [(2, True), (98, False)])
    starts = np.ravel(sample(replay)[1])
    assert np.mean(starts < 2) == pytest.approx(0.5, abs=0.08)


def test_frames_kept_on_a_device_give_the_same_batches(tmp_path):
    plain = Replay(tmp_path / "plain", ROW, 20, 3, in_memory=True)
    kept = Replay(tmp_path / "kept", ROW, 20, 3, in_memory=True, device=torch.device("cpu"))
    for number, length in [(0, 7), (8, 9), (18, 9), (28, 40)]:  # the last passes the whole ring
        for replay in (plain, kept):
            fill(replay, [(length, False)], number)
        assert sample(kept) == sample(plain)


@pytest.mark.parametrize("answer", ["emulated", errno.EOPNOTSUPP])
def test_a_file_system_without_fallocate(tmp_path, monkeypatch, answer):
    def posix_fallocate(file, start, size):
        """Like glibc's, which then writes the blocks itself, unless the file is for appending."""
        if fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND:
            raise OSError(errno.EBADF, "Bad file descriptor")
        if answer != "emulated":
            raise OSError(answer, os.strerror(answer))
        os.pwrite(file, b"\0", start + size - 1)

    monkeypatch.setattr(os, "posix_fallocate", posix_fallocate)
    replay = Replay(tmp_path / "rows", ROW, 20, 3, in_memory=False)
    fill(replay, [(1, True)])
    assert set(sample(replay)[3]) == {1}
