"""The benchmarks run and report. What they measure is never asserted: that would time a test."""

import re
import subprocess
import sys
from argparse import Namespace

import numpy as np
import pytest
from PIL import Image

from vigen.benchmark.cli import main
from vigen.benchmark.perf import options
from vigen.benchmark.perf.stock import open_stock
from vigen.difficulty_presets.loader import load_level
from vigen.tasks import registry

pytestmark = pytest.mark.usefixtures("opengl")
CASE = ["--task", "lift", "--level", "train"]


@pytest.fixture
def restored_threads(monkeypatch):
    for name in ("LP_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "1")  # so that what the benchmark sets is undone


def run_tool(root, name, *flags):
    """Return what a tool prints. Its exit status is ignored, since that tells of a target."""
    command = [sys.executable, "-m", f"tools.{name}", *flags]
    return subprocess.run(command, cwd=root, stdout=subprocess.PIPE, text=True).stdout


def test_speed_prints_both_stacks(capsys, restored_threads):
    main(["bench", "--suite", "dmc", "--level", "hard", "--steps", "2", "--image-size", "64"])
    split = r"[\d.]+ \+ [\d.]+ \+ [\d.]+ +[\d.]+"
    assert re.search(rf"dmc/walker-walk +hard +{split} +{split} +[\d.]+x", capsys.readouterr().out)


def test_agents_prints_both_ratios(capsys):
    main(["bench", "agents", "--task", "walker-walk", "--level", "train", "--steps", "2"])
    assert re.search(r"dmc/walker-walk +train +[\d.]+ +[\d.]+x +[\d.]+x", capsys.readouterr().out)


@pytest.mark.slow
def test_steps_prints_a_time_and_the_same_hash_for_the_same_frames(root):
    said = run_tool(
        root, "bench_steps", "--task", "lift", "lift", "--level", "train", "--episodes", "1"
    )
    first, second = re.findall(r"robosuite/lift +train +[\d.]+ +([0-9a-f]{12})", said)
    assert first == second


@pytest.mark.slow
def test_checks_prints_their_share(root):
    said = run_tool(root, "bench_checks", "--episodes", "1", "--turns", "1")
    assert re.search(r"against a log: [-\d.]+ s, -?\d+% of a whole run", said)


@pytest.mark.slow
def test_updates_prints_the_plain_versions_speed_and_the_hosts_share(capsys):
    flags = "--algo drqv2 --profile small --updates 1 --batch-size 4"
    assert main(["bench", "updates", *flags.split()]) == 0
    said = capsys.readouterr().out
    assert re.search(r"DrQ-v2 is [\d.]+x the plain version", said)
    assert re.search(r"MB copied reads\n +[\d.]+ +\d+ +[\d.]+ +0\n", said)


@pytest.mark.slow
def test_vector_prints_both_ratios(capsys):
    main(["bench", "vector", "--task", "cartpole-swingup", "--envs", "2", "--turns", "1"])
    assert re.search(r"Memory [\d.]+x .* speed [\d.]+x", capsys.readouterr().out)


@pytest.mark.parametrize("name", ["lift", "walker-walk", "unitree-walk", "adroit/door"])
@pytest.mark.slow
def test_a_stock_step_moves_the_drawn_state_for_as_long_as_ours(name):
    task = registry.find_task(name)
    stock = open_stock(task, load_level(task.suite, "train"), "")
    ours = task.simulation_class()(task.scene, None, ())
    ours.reset(0)
    for simulation in (stock, ours):
        simulation.data.time = 0
        simulation.step(np.full(task.action_size, 0.5))
    assert stock.data.time == pytest.approx(ours.data.time)
    assert stock.data.time > 0
    assert stock.model.camera(task.camera)


def test_a_level_is_measured_in_the_suites_that_have_it():
    flags = Namespace(suite=None, task=None, level=["gb-train", "texture-easy"], assets="builtin")
    cases = {(task.suite, level.name) for task, level, _ in options.selected(flags)}
    assert cases == {("dmc", "gb-train"), ("locomotion", "texture-easy")}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--level", "train", "hrad"], "hrad"),
        (["--task", "lift", "walker-walk", "--level", "gb-train"], "gb-train"),
        (["--suite", "carla"], "drawn by its server"),
    ],
)
def test_what_cannot_be_measured_is_refused(capsys, flags, message):
    assert main(["bench", "pixels", *flags]) == 2
    assert message in capsys.readouterr().err


def test_pixels_writes_a_sheet(capsys, tmp_path):
    sheet = tmp_path / "a.png"
    assert main(["bench", "pixels", *CASE, "--states", "2", "--sheet", str(sheet)]) == 0
    assert "all hold" in capsys.readouterr().out
    assert Image.open(sheet).size == (84, 3 * 84)
