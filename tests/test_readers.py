"""Properties of the readers of checkpoints, level files and score tables. All are seeded."""

import csv
import json
import random
import re
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pytest
import torch
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import vigen
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.networks import DmcGbPolicy, DrQV2Policy
from vigen.difficulty_presets.loader import levels_of, load_level
from vigen.results.sources.tables import evidence_of_score_tables, read_score_table
from vigen.tasks import registry

PIXELS = np.random.default_rng(0).integers(256, size=(9, 84, 84), dtype=np.uint8)
FACTS = {"algorithm": "mine", "task": "dmc/finger-spin", "train_seed": 1, "action_repeat": 2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers")


@pytest.fixture(scope="module")
def policy():
    torch.manual_seed(0)
    return DrQV2Policy(2, feature_size=3, hidden_size=8).eval()


@pytest.fixture(scope="module")
def sound(folder, policy):
    """A checkpoint, and its action."""
    save_checkpoint(folder / "sound.pt", policy, **FACTS)
    return folder / "sound.pt", vigen.load_agent(folder / "sound.pt").act(PIXELS).tolist()


@pytest.mark.slow
def test_a_short_fuzz_run_finds_no_traceback(root, folder):
    command = [sys.executable, "-m", "tools.fuzz", "--cases", "150", "--out", folder]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    counts = re.findall(r"(\d+) accepted, (\d+) refused, 0 failed", done.stdout)
    assert len(counts) == 3 and "0" not in sum(counts, ())


@settings(max_examples=20)
@given(st.text(), st.integers(0, 2**64), st.integers(1, 1000))
def test_a_checkpoints_facts_read_back(folder, policy, algorithm, train_seed, action_repeat):
    facts = FACTS | {"algorithm": algorithm, "train_seed": train_seed}
    facts["action_repeat"] = action_repeat
    save_checkpoint(folder / "facts.pt", policy, **facts)
    description = vigen.load_agent(folder / "facts.pt").description
    assert {name: getattr(description, name) for name in facts} == facts


@given(st.integers(), st.integers(0, 7), st.sampled_from([2000, 10**9]))
def test_a_flipped_bit_is_refused_or_changes_no_weight(folder, policy, sound, seed, bit, reach):
    content = bytearray(sound[0].read_bytes())
    reach = min(reach, len(content))  # of either end, where the archive keeps its structure
    content[random.Random(seed).randrange(-reach, reach)] ^= 1 << bit
    (folder / "flipped.pt").write_bytes(content)
    with suppress(vigen.InputError):
        assert vigen.load_agent(folder / "flipped.pt").act(PIXELS).tolist() == sound[1]


@pytest.mark.parametrize("packing", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_checkpoint_that_was_zipped_again_acts_the_same(folder, sound, packing):
    with zipfile.ZipFile(sound[0]) as old, zipfile.ZipFile(folder / "z.pt", "w", packing) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    assert vigen.load_agent(folder / "z.pt").act(PIXELS).tolist() == sound[1]


def test_a_checkpoint_saved_without_checksums_loads(folder, policy, sound):
    torch.serialization.set_crc32_options(False)
    try:
        save_checkpoint(folder / "unchecked.pt", policy, **FACTS)
    finally:
        torch.serialization.set_crc32_options(True)
    assert vigen.load_agent(folder / "unchecked.pt").act(PIXELS).tolist() == sound[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensor: tensor.to(torch.int8), "of type torch.int8"),
        (lambda tensor: tensor.to("meta"), "holds no values"),
        (lambda tensor: tensor.to_sparse(), "not dense"),
    ],
)
def test_weights_that_cannot_act_are_named(folder, policy, change, message):
    tensors, name = policy.state_dict(), "actor.policy.0.weight"
    torch.save(tensors | {name: change(tensors[name])}, folder / "odd.pt")
    with pytest.raises(vigen.InputError, match=f"'{name}' .*{message}"):
        vigen.load_agent(folder / "odd.pt")


def test_a_network_too_deep_for_its_image_is_refused(folder):
    save_checkpoint(folder / "odd.pt", DmcGbPolicy(1, 3, feature_size=2, hidden_size=2), **FACTS)
    with pytest.raises(vigen.InputError, match=r"odd\.pt: its network cannot act"):
        vigen.load_agent(folder / "odd.pt")


SIZES = st.floats(0, 10)
LEVELS = st.fixed_dictionaries(
    {"camera": st.fixed_dictionaries({"position": SIZES, "fov": st.floats(0, 44)})},
    optional={
        "color": st.fixed_dictionaries({"tint": st.floats(0, 1), "robot": st.booleans()}),
        "light": st.fixed_dictionaries({"offset_choices": st.lists(SIZES, min_size=1)}),
        "intensity": SIZES,
        "episodes": st.integers(1, 10**6),
    },
)
WRITERS = [json.dumps, yaml.safe_dump, lambda level: yaml.safe_dump(level, default_flow_style=True)]


@given(LEVELS, st.sampled_from(WRITERS), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_levels_values_read_back(folder, fields, write, encoding):
    (folder / "level.yaml").write_text(write(fields), encoding=encoding)
    level = load_level("dmc", folder / "level.yaml")
    assert level.model_dump(include=set(fields), exclude_unset=True) == fields


@given(
    st.sampled_from([level for s in ("dmc", "adroit", "carla") for level in levels_of(s).values()])
)
def test_a_shipped_level_that_is_written_out_keeps_its_factors(folder, level):
    (folder / "copy.yaml").write_text(
        yaml.safe_dump(level.model_dump(mode="json"), sort_keys=False)
    )
    copy = load_level(level.suite, folder / "copy.yaml")
    assert (copy.factors("door"), copy.variants) == (level.factors("door"), level.variants)


NAMES = st.from_regex(r"m[a-z\u00e9,;|\"'=<&]{0,8}", fullmatch=True)
KEYS = st.tuples(NAMES, st.sampled_from(["door", "lift"]), st.integers(0, 2**40))
# Of four decimals, since 1,234 alone could be either of two numbers.
VALUES = st.integers(-(10**9), 10**9).map(lambda n: (10 * n + 1) / 10**4)


@given(
    st.dictionaries(KEYS, VALUES, min_size=1, max_size=6),
    st.permutations(range(6)),
    st.sampled_from([",.", ";,", "\t.", ",,", "xlsx"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_scores_read_back_however_they_are_saved(folder, scores, order, marks, encoding):
    rows = [["Algorithm", "Task", "Seed", "Suite", "Level", "Value"]]
    for key, value in scores.items():
        typed = value if marks == "xlsx" else f"{value:.4f}".replace(".", marks[1])
        rows.append([*key, "robosuite", "hard", typed])
    rows, path = [[row[column] for column in order] for row in rows], folder / "scores"
    if marks == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=marks[0]).writerows(rows)
    cells = evidence_of_score_tables([read_score_table(path)], registry).cells
    assert {(c.method, c.task, int(c.seed)): c.score for c in cells} == scores
