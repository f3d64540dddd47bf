"""The floors that ship with the package cover the figures, and follow the current protocols."""

import pytest

from vigen.benchmark import cli
from vigen.difficulty_presets.loader import load_level
from vigen.results.figures.catalog import BAR_FIGURES
from vigen.results.figures.panels import bar_chart
from vigen.results.records.runs import read_run
from vigen.results.records.standards import is_outdated
from vigen.results.scores import floors
from vigen.results.sources.cells import Evidence
from vigen.tasks import registry
from vigen.tasks.identity import describe

SHIPPED = floors.FOLDER


@pytest.fixture(autouse=True)
def shipped_floors(own_folder, monkeypatch):
    monkeypatch.setattr(floors, "FOLDER", SHIPPED)


def test_each_figure_whose_suite_runs_has_both_floors():
    figures = [figure for figure in BAR_FIGURES.values() if figure.suite in registry.local_suites()]
    panels = [p for figure in figures for p in bar_chart(figure, Evidence(), per_task=True).panels]
    assert {tuple(floor.algorithm for floor in p.floors) for p in panels} == {("zero", "random")}


def test_doing_nothing_lies_among_the_bars_of_figure_9():
    [panel] = bar_chart(BAR_FIGURES[9], Evidence()).panels
    assert panel.floors[0].mean == pytest.approx(91, abs=5)  # on the paper's own simulators


def test_the_shipped_floors_were_measured_under_todays_protocols_or_have_a_successor():
    for folder in (SHIPPED, SHIPPED.with_name("leaderboard-records")):
        current, outdated = set(), set()
        for info in folder.glob("*/run.json"):
            run = read_run(info.parent)
            if any(agent.kind != "floor" for agent in run.info.agents):
                continue  # an agent's row keeps the protocol that it was made under
            assert run.info.complete and run.info.command and not run.altered
            for protocol in run.info.protocols:
                task = registry.find_task(protocol.task, protocol.suite)
                level = load_level(task.suite, protocol.level)
                tests = {(agent.agent, task.id, level.name) for agent in run.info.agents}
                if is_outdated(protocol, registry):
                    outdated |= tests
                else:
                    current |= tests
                    today = describe(task, level, "portable", "builtin")
                    assert today == {name: protocol.parts[name] for name in today}
        assert outdated < current


@pytest.mark.parametrize("run", ["dmc", "dmc-more-tasks"])
def test_the_random_floor_plays_as_it_was_stored(run, no_workers, capsys):
    # The sample is fixed, because AVX-512 rounds some other episodes differently. It is too small
    # to speak for the whole run.
    sample = ["--episodes", "2", "--seed", "0"]
    assert cli.main(["verify", str(SHIPPED / run), "--agent", "random", *sample]) == 3
    assert "inconclusive: 2 exact" in capsys.readouterr().out
