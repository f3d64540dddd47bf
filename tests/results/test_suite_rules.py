"""These test what differs between suites: clipped returns, further tasks, and options."""

import pytest

from vigen.results.figures.catalog import BAR_FIGURES
from vigen.results.figures.panels import bar_chart
from vigen.results.records.runs import read_run
from vigen.results.scores import floors
from vigen.results.sources.runs import evidence_of_runs
from vigen.results.views.report import summarize

LEGS = ("unitree-stand", "unitree-walk")
LOCOMOTION = {"suite": "locomotion", "tasks": LEGS, "suite_tasks": LEGS}
FLOOR = {"kind": "floor", "seeds": [None]}


def test_negative_returns_are_raw_in_reports_and_zero_in_figure_18(make_run):
    run = read_run(make_run(**LOCOMOTION, score=lambda e: [-100, 20, -60, 40][e.episode]))
    for name in floors.AGENTS:
        make_run(name, folder=floors.FOLDER / name, **LOCOMOTION, **FLOOR, score=lambda e: -5)
    summary = summarize([run])
    assert {(row.mean, row.floor) for row in summary.rows} == {(-25, -5)}
    assert any("raw" in note for note in summary.notes)
    hard = bar_chart(BAR_FIGURES[18], evidence_of_runs([run])).panels[1]
    assert (hard.bars[-1].mean, hard.floors[0].mean) == (pytest.approx(15), 0)


def test_a_floor_holds_only_for_its_own_action_scaling(make_run):
    radians = {"options": {"actions": "radians"}, **LOCOMOTION}
    for name in floors.AGENTS:
        make_run(name, folder=floors.FOLDER / name, **LOCOMOTION, **FLOOR, score=lambda e: 5)
    run = read_run(make_run(**radians))
    own = [read_run(make_run(n, **radians, **FLOOR, score=lambda e: 1)) for n in floors.AGENTS]
    assert summarize([run]).rows[0].floor is None
    assert summarize([run, own[0]]).rows[0].floor is None  # the other might be the better
    assert {row.floor for row in summarize([run, *own]).rows} == {1}


def test_further_tasks_have_rows_and_stay_out_of_the_suites_score(make_run):
    scores = {"cup-catch": 10, "walker-walk": 30, "hopper-stand": 500}
    tasks = {"tasks": list(scores), "suite_tasks": list(scores)[:2]}
    run = make_run(suite="dmc", **tasks, score=lambda e: scores[e.task])
    rows = {row.task: (row.mean, row.marks) for row in summarize([read_run(run)]).rows}
    assert rows == {task: (score, []) for task, score in (scores | {"all": 20}).items()}
