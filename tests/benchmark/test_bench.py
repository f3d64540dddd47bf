"""The benchmarks run and report. What they measure is never asserted: that would time a test."""

import re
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


def test_speed_prints_both_stacks(capsys, restored_threads):
    main(["bench", "--suite", "dmc", "--level", "hard", "--steps", "2", "--image-size", "64"])
    split = r"[\d.]+ \+ [\d.]+ \+ [\d.]+ +[\d.]+"
    assert re.search(rf"dmc/walker-walk +hard +{split} +{split} +[\d.]+x", capsys.readouterr().out)


@pytest.mark.slow
def test_agents_prints_both_ratios(capsys):
    main(["bench", "agents", "--task", "walker-walk", "--level", "train", "--steps", "2"])
    assert re.search(r"dmc/walker-walk +train +[\d.]+ +[\d.]+x +[\d.]+x", capsys.readouterr().out)


@pytest.mark.slow
def test_steps_finds_that_a_release_draws_its_own_frames(capsys, root):
    assert main(["bench", "steps", *CASE, "--episodes", "1", "--against", str(root)]) == 0
    assert re.search(r"[\d.]+x, the same frames", capsys.readouterr().out)


@pytest.mark.slow
def test_checks_prints_their_share(capsys):
    main(["bench", "checks", "--episodes", "1", "--turns", "1"])
    assert re.search(r"against a log: [-\d.]+ s, -?\d+% of a whole run", capsys.readouterr().out)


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
    assert (
        main(["bench", "pixels", *CASE, "--states", "2", "--sheet", str(tmp_path / "a.png")]) == 0
    )
    assert "all hold" in capsys.readouterr().out
    assert Image.open(tmp_path / "a.png").size == (84, 3 * 84)
