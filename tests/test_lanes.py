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
