"""These test the functions behind the commands, as a notebook uses them."""

import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import vigen
from vigen.baselines.algorithms.registry import find_algorithm
from vigen.benchmark.training.hyperparameters import settings_of
from vigen.results.records.runs import read_run
from vigen.results.sources import paper
from vigen.results.sources.frames import frame_of_runs
from vigen.tasks import registry


@pytest.mark.usefixtures("with_floors")
def test_scores_has_a_row_for_each_task_and_for_all(make_run):
    rows = vigen.scores(make_run(), "published", suite="Robosuite", level="hard")
    own = rows[rows["method"] == "mine"].set_index("task")
    assert len(rows) == 8 * 4 and set(rows["source"]) == {"measured", "published"}
    assert own.loc["all", ["mean", "seeds", "floor"]].tolist() == [121.5, 3, 91]
    assert own.loc["all", "ci_low"] < 121.5 < own.loc["all", "ci_high"]


def test_what_evaluate_returned_is_a_source_and_keeps_its_marks(make_run):
    run = make_run(off_protocol=["episodes 4 instead of 100"])
    episodes = frame_of_runs([read_run(run)], registry)
    pd.testing.assert_frame_equal(vigen.scores(episodes), vigen.scores(run))

    episodes.to_csv("saved.csv")
    edited = episodes.assign(**{"return": episodes["return"] + 1})
    for source, mean in [("saved.csv", 121.5), (edited, 122.5)]:
        row = vigen.scores(source).iloc[-1]
        assert row[["source", "mean", "assets"]].tolist() == ["supplied", mean, "builtin"]
        assert "off-protocol" in row["marks"]


def test_a_frame_of_scores_is_read_as_a_table_is():
    test = {"method": "A", "suite": "robosuite", "task": "lift", "level": "hard"}
    assert vigen.scores(pd.DataFrame(test | {"seed": [1, 2], "value": [3, 5]}))["mean"].item() == 4
    with pytest.raises(vigen.InputError, match=r"^DataFrame 1"):
        vigen.scores(pd.DataFrame(test | {"seed": [1], "value": ["high"]}))


def test_tables_comparisons_and_figures_show_themselves_and_write_nothing(make_run, tmp_path):
    a, b = make_run("<b>a</b>"), make_run("b", score=lambda e: e.seed)
    before = set(tmp_path.iterdir())
    table, comparison = vigen.table(a, b), vigen.compare(a, b)
    assert "&lt;b&gt;a" in table._repr_html_() and "<strong>121.5" in table._repr_html_()
    assert "&lt;b&gt;a" in comparison._repr_html_() and "*121.5" in str(table)
    assert set(comparison.to_frame()["verdict"]) == {"a"}
    figure = vigen.figure(19, runs=[a, b], style="paper")
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    assert figure.get_figwidth() == 3.25 and set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vigen.scores(), "Give a run"),
        (lambda: vigen.scores(7), "not int"),
        (lambda: vigen.table("published", suite="dmc", spread="sem"), "std, interval"),
        (lambda: vigen.figure(10), "Give one of"),
        (lambda: vigen.figure(9, column="x"), "for training curves"),
        (lambda: vigen.submit(pd.DataFrame(), name="A"), "out="),
        (lambda: vigen.record("lift"), "expert or an agent"),
        (lambda: vigen.record("lift", expert="scripted", episodes=0), "above 0"),
        (lambda: vigen.train("svea"), "--task"),
    ],
)
def test_bad_arguments_get_one_message(call, message):
    with pytest.raises(vigen.InputError, match=message):
        call()


def test_the_published_frames_are_those_that_the_papers_profile_trains_for():
    frames = {(c.suite, c.task): c.train_frames for c in paper.cells() if c.suite != "habitat"}
    for (suite, task), published in frames.items():
        kind, spec = find_algorithm("svea", suite), registry.find_task(task, suite)
        assert settings_of(kind, spec, "paper", {})["frames"] == published


@pytest.mark.slow
def test_the_example_notebook_runs_with_no_subprocess(root, no_workers, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    cells = json.loads((root / "docs/example.ipynb").read_text())["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert set(names["rows"]["source"]) == {"measured", "published"}
    assert r"\toprule" in Path("table.tex").read_text() and Path("figure.pdf").stat().st_size
