import numba
import numpy as np
import pytest

from vigen import lanes
from vigen.lanes import BATCH


@numba.njit
def keep_positive(values, out):
    count = 0
    for first in range(0, len(values), BATCH):
        batch = lanes.load(values, first, BATCH)
        count = lanes.store_kept(out, count, batch, batch > 0)
    return count


def test_every_choice_of_lanes_is_stored_in_order():
    chosen = (np.arange(2**BATCH)[:, None] >> np.arange(BATCH) & 1).ravel()
    values = (np.arange(1, len(chosen) + 1) * (2 * chosen - 1)).astype(np.float32)
    out = np.zeros(chosen.sum() + BATCH, np.float32)
    assert np.array_equal(out[: keep_positive(values, out)], values[values > 0])


@pytest.mark.parametrize("has_avx512", [False, True])
def test_only_the_chosen_lanes_are_overwritten(monkeypatch, has_avx512):
    monkeypatch.setattr(lanes, "compiles_for", lambda _: has_avx512)

    @numba.njit
    def copy_positive(values, out):
        for first in range(0, len(values), BATCH):
            batch = lanes.load(values, first, BATCH)
            lanes.store_where(out, first, batch > 0, batch)

    values, before = np.random.default_rng(0).standard_normal((2, 50 * BATCH), np.float32)
    out = before.copy()
    copy_positive(values, out)
    assert np.array_equal(out, np.where(values > 0, values, before))


@pytest.mark.parametrize("is_amd", [False, True])
def test_a_gather_reads_before_and_after_its_start(monkeypatch, is_amd):
    monkeypatch.setattr(lanes, "_gathers_slowly", lambda: is_amd)

    @numba.njit
    def gather_around(table, start, offsets, out):
        lanes.store(out, 0, lanes.gather(table, start, lanes.load(offsets, 0, BATCH)))

    random = np.random.default_rng(0)
    table = random.random(200, np.float32)
    offsets = random.integers(-100, 100, BATCH, np.int32)
    out = np.zeros(BATCH, np.float32)
    gather_around(table, 100, offsets, out)
    assert np.array_equal(out, table[100 + offsets])


@numba.njit
def look_up_all(table, offsets, used, out):
    for first in range(0, len(offsets), BATCH):
        lanes.store(out, first, lanes.look_up(table, lanes.load(offsets, first, BATCH), used))


@pytest.mark.parametrize("used", [1, 33, 64, 65, 128, 129, 192])
def test_a_look_up_finds_every_entry_of_a_table(used):
    random = np.random.default_rng(0)
    table = random.random(192, np.float32)
    offsets = random.permutation(np.arange(used * BATCH, dtype=np.int32) % used)
    out = np.zeros(len(offsets), np.float32)
    look_up_all(table, offsets, used, out)
    assert np.array_equal(out, table[offsets])


def test_code_whose_cache_was_cut_short_is_compiled_again(python, tmp_path, root):
    (tmp_path / "kernels.py").write_text(
        "from vigen.compiled import leaf\nprint(leaf(lambda x: x + 1, 'Compiling.')(1))"
    )

    def run():
        done = python("import kernels", PYTHONPATH=f"{tmp_path}:{root}", NUMBA_CACHE_DIR=tmp_path)
        return done.stdout + done.stderr

    assert run() == "2\nCompiling.\n"
    for kind in ("nbc", "nbi"):
        [file] = tmp_path.rglob(f"*.{kind}")
        file.write_bytes(file.read_bytes()[:40])
        assert run() == "2\nCompiling.\n"
    assert run() == "2\n"
