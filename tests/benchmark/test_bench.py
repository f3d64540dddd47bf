"""The benchmarks run and report. What they measure is never asserted: that would time a test."""

import re

import pytest
from PIL import Image

from vigen.benchmark.cli import main

pytestmark = pytest.mark.usefixtures("opengl")
CASE = ["--task", "lift", "--level", "train"]


def test_speed_prints_both_stacks(capsys, monkeypatch):
    for name in ("LP_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "1")  # so that what the benchmark sets is undone
    main(["bench", *CASE, "--steps", "2"])
    split = r"[\d.]+ \+ [\d.]+ \+ [\d.]+ +[\d.]+"
    assert re.search(rf"lift +train +{split} +{split} +[\d.]+x", capsys.readouterr().out)


def test_pixels_writes_a_sheet(capsys, tmp_path):
    assert (
        main(["bench", "pixels", *CASE, "--states", "2", "--sheet", str(tmp_path / "a.png")]) == 0
    )
    assert "all hold" in capsys.readouterr().out
    assert Image.open(tmp_path / "a.png").size == (84, 3 * 84)
