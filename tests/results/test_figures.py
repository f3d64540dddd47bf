"""`vigen figure` redraws the paper's figures, and sets a user's scores beside the published."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from scipy import stats

from vigen.benchmark.agents.task_fit import OtherTask
from vigen.errors import InputError
from vigen.results.figures import style
from vigen.results.figures.bar_tables import bar_csv
from vigen.results.figures.catalog import BAR_FIGURES
from vigen.results.figures.panels import bar_chart
from vigen.results.sources import paper
from vigen.results.sources.cells import Evidence
from vigen.results.sources.loading import load_evidence
from vigen.tasks import registry

ERRATA = {
    (8, "SRM", "camera-easy"),
    (6, "SVEA", "color-easy"),
    (6, "PIE-G", "color-hard"),
    (6, "PIE-G", "video-hard"),
    (19, "SGQN", "easy"),
}


def chart(number, *runs, per_task=False):
    evidence = load_evidence([str(run) for run in runs], registry) if runs else Evidence()
    return bar_chart(BAR_FIGURES[number], evidence, per_task)


def bars(*arguments, **options):
    return list(csv.DictReader(io.StringIO(bar_csv(chart(*arguments, **options)))))


def means(rows, **wanted):
    return {r["algorithm"]: float(r["mean"]) for r in rows if wanted.items() <= r.items()}


def test_bars_are_the_published_means_and_match_the_print_but_for_the_errata(root):
    scores = pd.read_csv(root / "results/published/scores.csv")
    expected = scores.groupby(["suite", "level", "algorithm"])["value"].mean()
    differing = set()
    for number, printed in pd.read_csv(root / "results/published/printed.csv").groupby("figure"):
        drawn = {(bar["level"], bar["algorithm"]): float(bar["mean"]) for bar in bars(number)}
        assert len(drawn) == len(printed)
        for _, suite, level, algorithm, value in printed.itertuples(index=False):
            mean = drawn[level, algorithm]
            assert mean == pytest.approx(
                value if number == 7 else expected[suite, level, algorithm]
            )
            if abs(mean - value) > 0.5 + 1e-9:
                differing.add((number, algorithm, level))
    assert differing == ERRATA
    assert "the paper prints 61 for SRM at camera-easy" in " ".join(chart(8).notes)


def test_the_carried_tables_are_the_authors(root, shared):
    for name in ("scores.csv", "printed.csv"):
        carried = root / "results/published" / name
        assert carried.read_bytes() == (shared / "published" / name).read_bytes()


def test_figure_9_reads_as_in_the_paper():
    assert [(bar["algorithm"], round(float(bar["mean"]), 1)) for bar in bars(9)] == [
        ("SGQN", 102.6),
        ("PIE-G", 103.0),
        ("SRM", 102.1),
        ("SVEA", 97.9),
        ("DrQ-v2", 76.5),
        ("CURL", 85.4),
        ("DrQ", 91.4),
    ]


@pytest.mark.parametrize("number", [7, 20])
def test_printed_values_have_no_intervals_and_say_so(number):
    assert {(bar["ci_low"], bar["source"]) for bar in bars(number)} == {("", "published")}
    assert "no intervals" in " ".join(chart(number).notes)


@pytest.mark.slow
def test_all_figures_are_written_without_a_simulator_or_torch():
    script = """
import sys
from vigen.benchmark.cli import main
assert main(["figure", "all"]) == 0
assert not {"torch", "mujoco", "robosuite", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    numbers = (3, 4, 6, 7, 8, 9, 18, 19, 20)
    suffixes = ("png", "pdf", "tex", "csv")
    expected = {f"figure-{number}.{suffix}" for number in numbers for suffix in suffixes}
    assert {path.name for path in Path("figures").iterdir()} == {*expected, "vigen.bib"}
    pixels = Image.open("figures/figure-9.png").convert("RGB")
    areas = {"#{:02X}{:02X}{:02X}".format(*rgb): n for n, rgb in pixels.getcolors(1 << 24)}
    colours = style.colours(paper.ALGORITHMS)
    ratio = areas[colours["DrQ-v2"]] / areas[colours["PIE-G"]]
    assert ratio == pytest.approx(76.5 / 103, abs=0.04)


def test_each_algorithm_has_one_colour_of_its_own():
    names = [*paper.ALGORITHMS, *(f"mine {number}" for number in range(14))]
    assert len(set(style.colours(names).values())) == len(names)
    assert style.colours(["drqv2"])["drqv2"] == style.colours(names)["DrQ-v2"]


@pytest.mark.usefixtures("with_floors")
def test_lift_alone_stands_beside_the_papers_lift_and_lifts_floors(make_run):
    run = make_run(tasks=["lift"], levels=["cross-embodiment"], seeds=[None], kind="reference")
    rows = bars(9, run)
    assert means(rows, task="all", source="measured") == {"zero": 85, "random": 42.5}
    assert means(rows, task="lift", source="measured") == {"mine": 101.5, "zero": 24, "random": 12}
    assert means(rows, task="lift", source="published")["PIE-G"] == pytest.approx(15.8)
    assert means(rows, marks="partial") == {"mine": 101.5}
    notes = " ".join(chart(9, run).notes)
    assert all(words in notes for words in ("set-ups differ", "mujoco 3.3.7", "Distilled"))


def test_a_floor_that_lacks_a_task_is_not_drawn_over_all_tasks(make_run):
    make_run("zero", folder="floors/zero", kind="floor", seeds=[None], tasks=["lift"])
    rows = bars(19, per_task=True)
    assert [(r["task"], r["level"]) for r in rows if r["kind"] == "floor"] == [("lift", "hard")]


def test_one_arm_stands_beside_the_papers_same_arm(root, make_run):
    rows = bars(9, make_run(levels=["cross-embodiment"], arms=["IIWA"]))
    scores = pd.read_csv(root / "results/published/scores.csv")
    expected = scores.query("variant == 'IIWA' and algorithm == 'SRM'")["value"].mean()
    assert means(rows, task="all (IIWA)")["SRM"] == pytest.approx(expected)
    assert means(rows, marks="partial") == {"mine": 121.5}


def test_a_whole_suite_joins_the_published_panel_and_each_task_on_request(make_run):
    rows = bars(19, make_run("SVEA"), per_task=True)
    own = [(r["task"], r["level"], r["marks"]) for r in rows if r["source"] == "measured"]
    assert own == [(task, "hard", "") for task in ("all", *paper.tasks("robosuite"))]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext (poppler-utils)")
@pytest.mark.usefixtures("with_floors")
def test_the_figure_shows_names_values_floors_and_sources_as_text(make_run, cli):
    names = ["=1+1", "<b>x</b>", "a_b & 50%", r"$\x$"]
    cli("figure", 9, "--runs", *(make_run(name, levels=["cross-embodiment"]) for name in names))
    text = subprocess.check_output(["pdftotext", "figures/figure-9.pdf", "-"], text=True)
    for words in [*names, "102.6", "121.5", "zero 85.0", "published and measured"]:
        assert words in text


def test_awkward_names_stay_text_in_the_tables(make_run, cli, read_csv):
    names = ["=1+1", r"$\x$ a_b & 50%"]
    cli("figure", 9, "--runs", *(make_run(name, levels=["cross-embodiment"]) for name in names))
    assert set(means(read_csv("figures/figure-9.csv"), source="measured")) == {"'=1+1", names[1]}
    assert r"\$\textbackslash{}x\$ a\_b \& 50\%" in Path("figures/figure-9.tex").read_text()


def test_a_users_table_is_labelled_beside_printed_values():
    Path("t.csv").write_text(
        "Mine\nAlgorithm;Suite;Task;Level;Seed;Value\n"
        "a;CARLA;highway;scene_structure;1;1,5\na;CARLA;highway;scene_structure;2;2,5\n"
    )
    assert means(bars(7, "t.csv"), source="supplied") == {"a": 2}


def test_agents_are_scored_with_the_papers_assets_and_drawn(monkeypatch, make_run, cli, read_csv):
    requests = []

    def score(request):
        requests.append(request)
        return make_run(levels=request.levels, pack=request.assets)

    monkeypatch.setattr("vigen.benchmark.evaluation.run.run_evaluation", score)
    cli("figure", 19, "--agents", "checkpoints/", "--workers", 3, "--runs", make_run("earlier"))
    [request] = requests
    assert (request.agents, request.workers, request.episodes) == (["checkpoints/"], 3, None)
    rows = [r for r in read_csv("figures/figure-19.csv") if r["source"] == "measured"]
    assert {(r["algorithm"], r["level"], r["assets"]) for r in rows} == {
        *[("mine", level, "paper") for level in ("easy", "medium", "hard")],
        ("earlier", "hard", "builtin"),
    }


@pytest.mark.parametrize(("flags", "driven"), [([], 0), (["--carla-root", "folder"], 2)])
def test_all_figures_drive_only_when_given_a_server(monkeypatch, cli, flags, driven):
    requests = []

    def stop(*_):
        raise InputError("enough")

    monkeypatch.setattr("vigen.benchmark.evaluation.run.run_evaluation", requests.append)
    monkeypatch.setattr("vigen.benchmark.api.figures.draw_bar_figures", stop)
    cli("figure", "all", "--agents", "zero", *flags, status=2)
    seen = [(request.suite == "carla", request.carla_root, request.assets) for request in requests]
    assert seen.count((True, "folder", "builtin")) == driven
    assert seen.count((False, None, "paper")) == len(seen) - driven > 0


def test_agents_of_one_suite_give_its_figures_and_the_published_rest(monkeypatch, make_run, cli):
    def score(request):
        if request.suite != "robosuite":
            raise OtherTask("It is for robosuite/door.")
        return make_run(levels=request.levels)

    def undrawn(_):
        return style.Drawing(figure=None, files={})

    monkeypatch.setattr("vigen.benchmark.evaluation.run.run_evaluation", score)
    monkeypatch.setattr("vigen.results.figures.bar_drawing.draw_bars", undrawn)
    cli("figure", "all", "--agents", "checkpoints")
    tables = {path.stem: "mine" in path.read_text() for path in Path("figures").glob("*.csv")}
    assert len(tables) == 9
    assert {name for name, has_mine in tables.items() if has_mine} == {"figure-9", "figure-19"}
    assert "robosuite/door" in cli("figure", 6, "--agents", "checkpoints", status=2)


def test_a_figure_can_keep_to_some_tasks_and_methods(make_run, cli, read_csv):
    cli("figure", 19, "--runs", make_run(), "--task", "Lift", "--methods", "mine", "svea")
    rows = [row for row in read_csv("figures/figure-19.csv") if row["level"] == "hard"]
    assert [(r["algorithm"], r["task"], r["marks"]) for r in rows] == [
        (name, "lift", "") for name in ("mine", "SVEA")
    ]
    assert "appearance, on lift (" in Path("figures/figure-19.tex").read_text()


def test_panels_of_many_methods_are_stacked(cli):
    rows = [f"m{k},robosuite,door,hard,1,{k}" for k in range(7)]
    Path("mine.csv").write_text("\n".join(["method,suite,task,level,seed,value", *rows]))
    cli("figure", 19, "--runs", "mine.csv", "--task", "door")
    width, height = Image.open("figures/figure-19.png").size
    assert width < 2 * height


def test_requests_that_cannot_be_met_are_refused(make_run, cli):
    assert "holds robosuite hard" in cli("figure", 9, "--runs", make_run(), status=2)
    assert "cannot run" in cli("figure", 3, "--agents", "zero", status=2)
    assert "Add --agents" in cli("figure", 9, "--episodes", 2, status=2)
    assert "own logs" in cli("figure", 5, status=2)
    assert not Path("figures").exists()


def test_curves_average_seeds_where_all_have_data(cli, read_csv):
    logs = {1: {0: 0, 100: 10, 200: 40, 900: 500}, 2: {0: 2, 200: 20}, 3: {200: 30, 0: 4}}
    for seed, points in logs.items():
        Path(f"logs/{seed}").mkdir(parents=True)
        lines = [f"_mine,robosuite/door,{seed},{frame},{value}" for frame, value in points.items()]
        text = "\n".join(["algorithm,task,seed,frame,return", *lines])
        Path(f"logs/{seed}/curve.csv").write_text(text)
    cli("figure", 5, "--runs", "logs")
    points = read_csv("figures/figure-5.csv")
    assert {p["frame"]: float(p["mean"]) for p in points} == pytest.approx(
        {"0": 2, "100": (10 + 11 + 17) / 3, "200": 30}
    )
    expected = stats.ttest_1samp([40, 20, 30], 0).confidence_interval()
    assert (float(points[-1]["ci_low"]), float(points[-1]["ci_high"])) == pytest.approx(expected)
    assert r"\_mine & 3 & 200 & 30.0" in Path("figures/figure-5.tex").read_text()


def test_a_log_with_two_returns_at_a_frame_is_refused(cli):
    Path("log.csv").write_text("algorithm,task,seed,frame,return\na,t,1,0,1\na,t,1,0,2\n")
    assert "line 3" in cli("figure", 21, "--runs", "log.csv", status=2)


@pytest.mark.usefixtures("with_floors")
def test_a_bar_says_which_task_its_method_did_not_learn(make_run, cli):
    def score(episode):
        return 260 if episode.task == "two-arm-peg-in-hole" else 400  # the peg's floor is 240

    run = make_run(levels=["train", "cross-embodiment"], score=score)
    cli("figure", 9, "--runs", run, "--style", "paper")
    assert "did not learn two-arm-peg-in-hole." in Path("figures/figure-9.tex").read_text()


@pytest.mark.usefixtures("with_floors")
@pytest.mark.parametrize(("worst_seed", "is_marked"), [(138, False), (30, True)])
def test_seeds_that_all_learnt_are_not_marked_for_differing(make_run, cli, worst_seed, is_marked):
    def score(episode):
        on_door = {1: 466, 2: worst_seed, 3: 288}  # the interval over seeds reaches the floor
        return on_door[episode.seed] if episode.task == "door" else 400

    run = make_run(levels=["train", "cross-embodiment"], score=score)
    cli("figure", 9, "--runs", run)
    assert ("did not learn door" in Path("figures/figure-9.csv").read_text()) == is_marked


def test_a_measured_bar_follows_its_published_one_and_a_users_colour_is_near_no_baselines(make_run):
    runs = [make_run(name, levels=["cross-embodiment"]) for name in ("SVEA (small)", "mine")]
    names = [bar["algorithm"] for bar in bars(9, *runs)]
    assert names[names.index("SVEA") + 1] == "SVEA (small)" and names[-1] == "mine"
    colours = style.bar_colours(names)
    assert colours["SVEA"] == colours["SVEA (small)"]
    baselines = np.array([to_rgb(each) for each in style.colours(paper.ALGORITHMS).values()])
    for own in style.colours(["SVEA-", "a", "b", "c", "d"]).values():
        assert np.linalg.norm(baselines - to_rgb(own), axis=1).min() > 0.4
