"""Every output shows the same means, intervals, floors and ties, for random sets of methods."""

import csv
import io
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import vigen
from vigen.results.figures.bar_tables import bar_csv
from vigen.results.figures.catalog import BAR_FIGURES
from vigen.results.figures.panels import bar_chart
from vigen.results.render.text import interval_text, number_text
from vigen.results.sources.loading import load_evidence
from vigen.tasks import registry

BOARD = "board.csv"
TEST = {"suite": "robosuite", "level": "hard"}


def random_runs(full_run, seed):
    """Return runs near the floor, near the published best or far above it, under either pack."""
    random = np.random.default_rng(seed)
    runs = {}
    for name in ["A", "B", "C", "D"]:
        centre = random.choice([10, 140, 150, 160, 300])
        by_seed = centre + random.normal(0, random.choice([0.5, 4]), 5)
        by_episode = random.uniform(0, 9, 100)
        runs[name] = full_run(
            name,
            seeds=range(random.integers(1, 5)),
            pack=random.choice(["builtin", "paper"]),
            score=lambda e, a=by_seed, b=by_episode: abs(a[e.seed]) + b[e.episode],
        )
    return runs


def cells_of_page():
    """Return the floor at `hard` on the leaderboard's page, and each method's cell there."""
    page = BeautifulSoup(Path("page.html").read_text(), "html.parser")
    table = page.select_one("table")
    floor = table.select_one("tfoot [data-level=hard]").text
    return floor, {
        row.select_one(".name").text: row.select_one("[data-level=hard]")
        for row in table.select("tbody tr")
    }


@pytest.mark.usefixtures("with_floors")
@pytest.mark.parametrize("seed", range(4))
def test_the_table_the_comparison_the_page_and_the_figure_agree(full_run, cli, seed):
    runs = random_runs(full_run, seed)
    sources = [*runs.values(), "published"]
    rows = vigen.scores(*sources, **TEST).query("task == 'all'").set_index("method")
    numbers = ["mean", "ci_low", "ci_high", "floor"]
    assert len(rows) == 11 and rows[numbers].notna().all().all()

    table = vigen.table(*sources, **TEST)
    in_table = table.to_frame().query("task == 'all'").set_index("method")
    lines = {line["method"]: line for line in csv.DictReader(io.StringIO(table.to_csv()))}
    chart = bar_chart(BAR_FIGURES[19], load_evidence(sources, registry))
    bars = {
        b["algorithm"]: b
        for b in csv.DictReader(io.StringIO(bar_csv(chart)))
        if b["level"] == "hard"
    }
    vigen.submit("published", leaderboard=BOARD)
    for name, run in runs.items():
        vigen.submit(run, name=name, leaderboard=BOARD)
    cli("leaderboard", "--leaderboard", BOARD, "--html", "page.html", "--suite", "robosuite")
    floor_on_page, on_page = cells_of_page()

    for name, row in rows.iterrows():
        expected = pytest.approx(list(row[numbers]))
        line = [lines[name][column] for column in ("average", "average_low", "average_high")]
        assert [*map(float, line), float(lines["floor"]["average"])] == expected
        assert [float(bars[name][column]) for column in numbers] == expected
        cell = on_page[name]
        assert cell.select_one(".mean").text == number_text(row["mean"])
        assert cell.select_one(".spread").text == interval_text((row["ci_low"], row["ci_high"]))
        assert floor_on_page == number_text(row["floor"])
        standing_on_page = "".join(cell.select_one(".mean")["class"][1:])
        standings = {in_table.loc[name, "standing"], bars[name]["standing"], standing_on_page}
        assert standings == {row["standing"]}

    pack = rows["assets"].fillna("paper")
    for a, b in combinations([*runs, "SGQN", "SRM"], 2):
        if pack[a] != pack[b]:
            with pytest.raises(vigen.InputError, match="different protocols"):
                vigen.compare(runs.get(a, a), runs.get(b, b), **TEST)
            continue
        found = vigen.compare(runs.get(a, a), runs.get(b, b), **TEST).rows[-1]
        assert [found.a, found.b] == pytest.approx(list(rows.loc[[a, b], "mean"]))
        for best, other in [(a, b), (b, a)]:
            if rows.loc[best, "standing"] == "best":
                is_above_floor = rows.loc[other, "mean"] > rows.loc[other, "floor"]
                is_tied = found.verdict == "tie" and is_above_floor
                assert (rows.loc[other, "standing"] == "tied") == is_tied


@pytest.mark.usefixtures("with_floors")
def test_a_method_that_saw_the_test_is_marked_and_ranked_apart_on_the_leaderboard(full_run, cli):
    for name, earns in {"oracle": 400, "first": 300, "second": 200}.items():
        run = full_run(name, score=lambda e, earns=earns: earns + e.seed)
        level = "hard" if name == "oracle" else "train"
        vigen.submit(run, name=name, leaderboard=BOARD, trained_on=level)
    text = cli("leaderboard", "--leaderboard", BOARD, "--task", "all")
    assert "1 oracle (trained on a test level) 402.0" in text and "1 first *302.0" in text
    cli("leaderboard", "--leaderboard", BOARD, "--html", "page.html")
    assert [name for name, cell in cells_of_page()[1].items() if cell.select(".best")] == ["first"]
