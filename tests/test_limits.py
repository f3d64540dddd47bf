"""Each limit refuses at its real value, with little memory, and lets real inputs through."""

import json
import re
import sys
import zipfile

import openpyxl
import pytest
import torch
from openpyxl.styles import Font

import vigen
from vigen import limits
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.networks import DmcGbPolicy, DrQV2Policy
from vigen.difficulty_presets.loader import load_level
from vigen.results.sources.tables import read_score_table

HEADER = ["algorithm", "suite", "task", "level", "seed", "value"]
ROW = ["a", "dmc", "walker-walk", "hard", 1, 5]
SMALL = {"feature_size": 2, "hidden_size": 2}
SPARE_MEMORY = 150 * limits.MEGABYTE
# Runs each command once all is imported, with so much more memory and a minute of CPU for all.
CAPPED = """
import contextlib, io, json, resource, sys, time
import openpyxl, psutil, torch
import vigen.baselines.loading.layouts, vigen.benchmark.evaluation.api
import vigen.results.views.report, vigen.tasks.dmc
from vigen.benchmark.cli import main

for kind, cap in {
    resource.RLIMIT_DATA: psutil.Process().memory_info().data + int(sys.argv[2]),
    resource.RLIMIT_CPU: int(time.process_time()) + 60,
}.items():
    resource.setrlimit(kind, (cap, cap))
for name, command in json.loads(sys.argv[1]).items():
    with contextlib.redirect_stderr(io.StringIO()) as message:
        try:
            status = main(command)
        except Exception as error:
            status = repr(error)
    print(json.dumps([name, [status, message.getvalue()]]), flush=True)
"""


def sparse(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def claiming(path, name, size):
    """An archive that says that its member unpacks to `size`."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(1000))
        archive.getinfo(name).file_size = size


def own_checkpoint(path, **arguments):
    facts = {"algorithm": "a", "task": "dmc/cartpole-swingup", "train_seed": 1, "action_repeat": 2}
    save_checkpoint(path, DmcGbPolicy(1, **SMALL), **facts)
    content = torch.load(path)
    content["network_arguments"] |= arguments
    torch.save(content, path)


def wide_network(path):
    with torch.device("meta"):
        shapes = DrQV2Policy(1, hidden_size=40_000).state_dict()
    torch.save({name: torch.zeros(()).expand(like.shape) for name, like in shapes.items()}, path)


def network_inside_itself(path):
    part = {}
    part |= dict.fromkeys("abcdef", part)
    torch.save({"actor": part}, path)


def manifest(agent):
    def write(path):
        path.with_name("agent.py").write_text("class Agent:\n    def __init__(*_): 0\n    act = id")
        path.write_text(f"path,image_size\n{agent},{50 * limits.IMAGE_SIZE}\n")

    return write


def with_a_large_config(path):
    path.parent.mkdir()
    torch.save(DrQV2Policy(1, **SMALL).state_dict(), path)
    sparse(path.with_name("config.yaml"), b"a: ", limits.YAML_BYTES + 1)


def aliases(first, later):
    lines = [f"a{n}: &a{n} " + later.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12)]
    return lambda path: path.write_text("\n".join([f"a0: &a0 {first}", *lines]))


def workbook(path, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.append(HEADER)
    book.active.append(ROW)
    change(book.active)
    book.save(path)


def text(content):
    return lambda path: path.write_text(content)


AGENT, LEVEL, TABLE = (
    "eval --suite dmc --task cartpole-swingup --level train --agent",
    "eval --agent zero --suite dmc --level",
    "report",
)
TOO_BIG = limits.CHECKPOINT_BYTES + 1
# The file's name: the command, what writes the file, and the limit that the refusal must name.
CASES = {
    "large.pt": (AGENT, lambda p: sparse(p, b"PK\x03\x04", TOO_BIG), "4,000 MB"),
    "large-and-old.pt": (AGENT, lambda p: sparse(p, b"\x80", TOO_BIG), "4,000 MB"),
    "packed.pt": (AGENT, lambda p: claiming(p, "a/data/0", TOO_BIG), "4,000 MB"),
    "objects.pt": (AGENT, lambda p: claiming(p, "a/data.pkl", 10**9), "20 MB"),
    "wide.pt": (AGENT, wide_network, "4,000 MB"),
    "endless.pt": (AGENT, network_inside_itself, "10,000 layers"),
    "deep.pt": (AGENT, lambda p: own_checkpoint(p, depth=10**9), "10,000"),
    "images.pt": (AGENT, lambda p: own_checkpoint(p, image_size=10**5), "2,048"),
    "images-of-code.csv": (AGENT, manifest("agent.py:Agent"), "2,048 pixels"),
    "images-of-a-floor.csv": (AGENT, manifest("zero"), "2,048 pixels"),
    "run/snapshot.pt": (AGENT, with_a_large_config, "1 MB"),
    "large.yaml": (LEVEL, lambda p: sparse(p, b"a: ", 10**10), "1 MB"),
    "nested.yaml": (LEVEL, text("a: " + "[" * 100_000), "32 levels"),
    "aliases.yaml": (LEVEL, aliases("x", "[{}]"), "1 MB"),
    "merges.yaml": (LEVEL, aliases("{x: 1}", "{{<<: [{}]}}"), "1 MB"),
    "large.csv": (TABLE, lambda p: sparse(p, b"a", limits.TABLE_BYTES + 1), "500 MB"),
    "rows.csv": (TABLE, text("a,b\n" * (limits.TABLE_ROWS + 2)), "2,000,000 rows"),
    "columns.csv": (TABLE, text("ab," * 5_000_000), "1 MB a line"),
    "packed.xlsx": (TABLE, lambda p: claiming(p, "a.xml", limits.WORKBOOK_BYTES + 1), "200 MB"),
    "merged.xlsx": (
        TABLE,
        lambda p: workbook(p, lambda sheet: sheet.merged_cells.ranges.add(Whole())),
        "500,000 merged cells",
    ),
}


class Whole:
    """A sheet's range, which openpyxl's own class would take gigabytes to merge."""

    min_col = min_row = max_col = max_row = 9

    def __str__(self):
        return "H1:XFD1048576"


@pytest.fixture(scope="module")
def under_a_cap(tmp_path_factory, python):
    if sys.platform != "linux":
        pytest.skip("needs Linux's limit on a process's memory")
    folder = tmp_path_factory.mktemp("limits")
    commands = {name: [*command.split(), name] for name, (command, _, _) in CASES.items()}
    for name, (_, write, _) in CASES.items():
        write(folder / name)
    workbook(folder / "far.xlsx", lambda sheet: setattr(sheet["XFD1048576"], "font", Font(b=True)))
    commands["far.xlsx"] = [TABLE, "far.xlsx", "--out", "far"]
    done = python(CAPPED, json.dumps(commands), SPARE_MEMORY, cwd=folder, OMP_NUM_THREADS=1)
    for name in commands:
        (folder / name).unlink()  # they take no room, but would if they were copied
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (folder / "runs").exists()
    return dict(json.loads(line) for line in done.stdout.splitlines() if line.startswith('["'))


@pytest.mark.parametrize("name", CASES)
def test_a_file_over_a_limit_is_refused_under_a_memory_cap(under_a_cap, name):
    status, message = under_a_cap[name]
    assert status == 2, message
    assert f"limit of {CASES[name][2]}" in message.splitlines()[-1]


def test_a_formatted_cell_in_a_far_corner_costs_nothing(under_a_cap):
    assert under_a_cap["far.xlsx"][0] == 0


def test_a_checkpoint_larger_than_any_of_rl_vigens_loads(tmp_path):
    path, content = tmp_path / "snapshot.pt", DrQV2Policy(1, **SMALL).state_dict()
    with torch.serialization.skip_data():  # which leaves holes in the file
        torch.save(content | {"critic": torch.empty(900 * limits.MEGABYTE // 4)}, path)
    try:
        assert path.stat().st_size > 900 * limits.MEGABYTE
        assert vigen.load_agent(path).description.action_size == 1
    finally:
        path.unlink()


def test_what_just_fits_is_read(tmp_path, monkeypatch):
    level = tmp_path / "level.yaml"
    level.write_text("camera: {fov: 3}\n#".ljust(limits.YAML_BYTES, "-"))
    assert load_level("dmc", level).camera.fov == 3
    level.write_text("quirks: " + "[" * (limits.YAML_NESTING - 1) + "]" * (limits.YAML_NESTING - 1))
    with pytest.raises(vigen.InputError, match="valid string"):
        load_level("dmc", level)

    monkeypatch.setattr(limits, "TABLE_ROWS", 3)
    table = tmp_path / "scores.csv"
    table.write_bytes(
        "".join(",".join(map(str, r)) + "\r\n" for r in [HEADER, *[ROW] * 3]).encode()
    )
    assert len(read_score_table(table).rows) == 3


def test_an_environments_image_size():
    with pytest.raises(vigen.InputError, match="from 1 to 2048"):
        vigen.make("cartpole-swingup", image_size=limits.IMAGE_SIZE + 1)


def test_the_manual_states_each_limit(root):
    cells = re.findall(r"\| ([\d,]+)( MB)? \|", (root / "docs/limits.md").read_text())
    stated = [int(n.replace(",", "")) * (limits.MEGABYTE if unit else 1) for n, unit in cells]
    assert stated == [v for k, v in vars(limits).items() if k.isupper() and k != "MEGABYTE"]
