"""These test `vigen table`, cited scores, and a short paper that includes their LaTeX."""

import json
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest

from vigen.results.scores import floors

SHIPPED = floors.FOLDER
SIX = ("cartpole-swingup", "cheetah-run", "cup-catch", "finger-spin", "walker-stand", "walker-walk")
HEADER = "algorithm,suite,task,level,mean,std,seeds,source\n"
PAPER = r"""
\documentclass[%s]{article}
\usepackage{booktabs,graphicx}
\graphicspath{{figures/}}
\begin{document}
\section{Results}
\input{robosuite}\input{dmc}\input{figures/figure-9}\input{figures/figure-19}
\input{figures/figure-intervals}\clearpage\input{report/report}\input{report/compare}
\bibliographystyle{plain}\bibliography{vigen}
\end{document}
"""


@pytest.fixture
def table(cli, read_csv):
    def rows(*arguments):
        cli("table", *arguments, "--out", "table.csv")
        return {(row["method"], row["source"], row["level"]): row for row in read_csv("table.csv")}

    return rows


def starred(cli, *arguments):
    """Return the methods whose score on a table's one task is the best, or tied with it."""
    return set(re.findall(r"(\w+) (?:measured|cited)[^*~±]*?[*~]\d", cli("table", *arguments)))


@pytest.mark.usefixtures("with_floors")
def test_own_and_published_rows_stand_together_above_the_floor(make_run, table):
    rows = table(make_run(levels=["easy", "hard"]), "published", "--level", "Hard", "easy")
    mine = rows["mine", "measured, builtin", "hard"]
    assert float(mine["door"]) == float(mine["average"]) == 121.5
    assert float(mine["door_std"]) == float(mine["average_std"]) == 10
    assert float(rows["SGQN", "published", "easy"]["average"]) == pytest.approx(257.53, abs=0.01)
    floor = rows["floor", "measured", "hard"]
    assert [float(floor[c]) for c in ("door", "lift", "average")] == [3, 30, 91]
    assert [level for *_, level in rows] == ["hard"] * 9 + ["easy"] * 9


def test_the_columns_are_ones_own_tasks_and_the_methods_come_in_ones_order(make_run, table):
    rows = table(make_run(tasks=["lift"]), "published", "--methods", "MINE", "pie_g", "drqv2")
    assert [name for name, *_ in rows] == ["mine", "PIE-G", "DrQ-v2"]
    assert {"lift", "door", "average"} & {*rows["PIE-G", "published", "hard"]} == {"lift"}


def test_bold_marks_the_best_and_italics_those_that_cannot_be_told_from_it(make_run, cli):
    runs = [
        make_run(name, tasks=["lift"], pack="paper", score=lambda e, base=base: base + 10 * e.seed)
        for name, base in {"best": 200, "near": 190, "far": 100}.items()
    ]
    assert starred(cli, *runs) == {"best", "near"}
    assert starred(cli, runs[0]) == set()
    Path("t.csv").write_text(
        f"{HEADER}wide,robosuite,lift,hard,150,71,,\nslim,robosuite,lift,hard,150,5,,"
    )
    assert starred(cli, *runs, "t.csv") == {"best", "near", "wide"}
    assert r"\textbf{220}\,{\scriptsize $\pm$10}" in cli("table", *runs, "--format", "latex")
    assert r"\textit{210}" in cli("table", *runs, "--format", "latex")
    assert "**220** [195, 245]" in cli("table", *runs, "--format=markdown", "--spread=interval")


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}A,dmc,walker_walk,video_hard,819.5,71,,Them 2024",
        "Method;Suite;Task;Level;Score;Paper\nA;DMC;walker-walk;video-hard;819,5 ± 71;Them 2024",
        "algorithm,suite,task,level,seed,value,source\n"
        "A,dmc,walker-walk,video-hard,,819.5+/-71,Them 2024",
        "algorithm,suite,task,level,mean,source\n"
        "A,dmc,walker-walk,video-hard,$819.5 \\pm 71$,Them 2024",
    ],
)
def test_a_mean_and_a_deviation_are_cited_and_get_no_interval(content, cli_json, table):
    Path("t.csv").write_text(content)
    [row] = cli_json("report", "t.csv")["rows"]
    assert (row["source"], row["mean"], row["std"]) == ("cited", 819.5, 71)
    assert (row["seeds"], row["ci_low"], row["iqm"]) == (None, None, None)
    cells = table("t.csv", "--spread", "interval")["A", "cited, Them 2024", "video-hard"]
    assert (cells["walker-walk_std"], cells["walker-walk_low"]) == ("71.0", "")


def test_dmc_gbs_two_sources_stay_apart_and_share_an_average_with_six_tasks(make_run, table):
    run = make_run(suite="dmc", tasks=SIX, suite_tasks=SIX, levels=["gb-video-easy"])
    rows = {(name, source): row for (name, source, _), row in table(run, "published").items()}
    hansen, bertoin = "cited, Hansen et al. 2021", "cited, Bertoin et al. 2022"
    spins = [rows[key]["finger-spin"] for key in [("SVEA (overlay)", hansen), ("SVEA", bertoin)]]
    assert spins == ["808.0", "537.0"] and {("RAD", hansen), ("RAD", bertoin)} <= rows.keys()
    sgqn = rows["SGQN", bertoin]
    five = statistics.fmean(float(sgqn[task]) for task in SIX if task != "cheetah-run")
    assert (float(sgqn["average"]), sgqn["average_std"], sgqn["cheetah-run"]) == (five, "", "")


def test_the_cited_table_is_carried_unchanged(root, shared):
    carried = root / "results/published/dmc-gb.csv"
    assert carried.read_bytes() == (shared / "published/dmc-gb.csv").read_bytes()


def test_report_narrows_and_still_knows_the_train_score(make_run, cli_json, with_floors):
    sources = (
        make_run(levels=["train", "hard"], score=lambda e: 400 - 50 * len(e.level)),
        "published",
    )
    flags = "--suite", "robosuite", "--level", "hard", "--methods", "mine", "svea"
    rows = cli_json("report", *sources, *flags)["rows"]
    assert {(row["agent"], row["level"]) for row in rows} == {("mine", "hard"), ("SVEA", "hard")}
    assert rows[0]["kept"] == pytest.approx((200 - 3) / (150 - 3))


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("A,dmc,walker-walk,hard,5,-1,,", [], "a deviation is 0 or more"),
        ("A,dmc,walker-walk,hard,5 ± 2,1,,", [], "Keep one"),
        ("A,dmc,walker-walk,hard,5,1,,\nA,dmc,walker-walk,hard,5,2,,", [], "another score"),
        ("A,dmc,walker-walk,hard,5,1,,\nA,robosuite,lift,hard,5,1,,", [], "with --suite"),
        ("A,dmc,walker-walk,hard,5,1,,", ["--methods", "Aa"], "Did you mean 'A'"),
        ("A,dmc,walker-walk,hard,5,1,,", ["--out", "t.csv"], "also an input"),
        ("A,dmc,walker-walk,hard,5,1,,", ["--out", "t.docx"], "ends in"),
    ],
)
def test_bad_input_gets_one_message(cli, rows, flags, message):
    Path("t.csv").write_text(HEADER + rows)
    assert message in cli("table", "t.csv", *flags, status=2)


def test_names_stay_text_in_every_format(make_run, cli):
    run = make_run("=a_b & <b>|")
    expected = {"latex": r"=a\_b \& \textless{}b", "markdown": r"&lt;b&gt;\|", "csv": "'=a_b"}
    assert all(text in cli("table", run, "--format", name) for name, text in expected.items())


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdffonts")), reason="needs LaTeX and poppler"
)
def test_a_short_paper_compiles_in_one_column_and_in_two(make_run, cli, monkeypatch):
    monkeypatch.setattr(floors, "FOLDER", SHIPPED)
    like_ours = {"simulators": {"mujoco": "3.3.7", "robosuite": "1.4.0"}, "renderer": "portable"}
    levels = ["easy", "medium", "hard", "cross-embodiment"]
    mine = make_run("Ours_1 & co", levels=levels, parts_changed=like_ours)
    on_dmc = make_run(
        "π-net 视觉", suite="dmc", tasks=SIX, suite_tasks=SIX, levels=["gb-color-hard"]
    )
    cli("table", mine, "published", "--level", "easy", "hard", "--out", "robosuite.tex")
    cli("table", on_dmc, "published", "--out", "dmc.tex")
    cli("figure", 9, "--runs", mine, "--style", "paper")
    cli("figure", 19, "--runs", mine, "--style", "paper", "--width", "page")
    cli("figure", "intervals", "--runs", "published", "--suite", "robosuite", "--style", "paper")
    cli("report", mine, "published", "--suite", "robosuite", "--level", "hard", "--out", "report")
    cli("compare", "SVEA", "SRM", "--suite", "robosuite", "--out", "report")

    for option in ("onecolumn", "twocolumn"):
        Path(f"{option}.tex").write_text(PAPER % option)
        latex = ["pdflatex", "-halt-on-error", option]
        for command in (latex, ["bibtex", option], latex, latex):
            done = subprocess.run(command, capture_output=True)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log
        assert not re.search(r"Overfull|too large|undefined", log), log
    text = subprocess.check_output(["pdftotext", "figures/figure-9.pdf", "-"], text=True)
    assert "Ours_1 & co" in text and "Figure" not in text and "Yuan" not in text
    assert "Yuan" in Path("figures/figure-9.tex").read_text()
    fonts = subprocess.check_output(["pdffonts", "figures/figure-19.pdf"], text=True)
    assert re.search(r"TrueType +\S+ +yes", fonts) and "Type 3" not in fonts
    for number, points in ((9, 234), (19, 486)):
        info = subprocess.check_output(["pdfinfo", f"figures/figure-{number}.pdf"], text=True)
        assert re.search(rf"Page size: +{points} x", info)


def test_one_task_has_its_levels_as_columns(make_run, cli):
    run = make_run(tasks=["lift"], levels=["train", "easy", "hard"])
    lines = cli("table", run, "published", "--format", "markdown")
    assert "| task | method | source | train | easy | hard |" in lines
    assert lines.count("| mine |") == lines.count("| SVEA | published | - |") == 1
    assert "| level | method | source | lift |" in cli(
        "table", run, "--columns=tasks", "--format=markdown"
    )


@pytest.mark.usefixtures("with_floors")
def test_the_latex_reads_as_an_author_would_write_it(make_run, cli):
    run = make_run("Mine", episodes=1)
    info = json.loads((run / "run.json").read_text())
    for agent in info["agents"]:
        given = ["the small profile", "demonstrations"]
        agent |= {"trained_on": "train", "train_frames": 8000, "trained_with": given}
    (run / "run.json").write_text(json.dumps(info))
    cli("table", run, "published", "--out", "paper/table.tex")
    latex = Path("paper/table.tex").read_text()
    text, appendix = latex.split("% For an appendix:")
    assert re.search(r"\\caption\{(.*)\}", text)[1].count(". ") <= 2
    assert "over 1 episode for" in text and "1 episodes" not in latex
    assert "unchanged scene for 8,000 frames with the small profile and demonstrations." in text
    assert "protocol id" in appendix and "mujoco" in appendix and "mujoco" not in text
    assert r"\cite{yuan2023rl}" in text and "{yuan2023rl," in Path("paper/vigen.bib").read_text()


def test_a_score_with_a_source_and_no_deviation_is_cited(cli_json):
    Path("t.csv").write_text(
        "algorithm,suite,task,level,value,source\nA,dmc,walker-walk,gb-video-easy,819,Them 2024"
    )
    [row] = cli_json("report", "t.csv")["rows"]
    assert (row["source"], row["mean"], row["std"]) == ("cited", 819, None)


def test_a_run_beside_the_shipped_floors_gets_its_own_table(make_run, table):
    run = make_run(suite="dmc", tasks=["walker-walk"], suite_tasks=SIX)
    assert ("mine", "measured, builtin", "hard") in table(run, SHIPPED / "dmc")


def test_a_level_of_2023_stands_beside_the_published_scores(make_run, table, cli, read_csv):
    run = make_run(levels=["hard-2023"], pack="paper")
    then = table(run, "published")
    now = table("published", "--suite=robosuite", "--level=hard")
    assert (
        then["SGQN", "published", "hard-2023"]["door"] == now["SGQN", "published", "hard"]["door"]
    )
    assert "code of 2023" in cli("table", run, "published")
    assert "hard-2023" in cli("compare", run, "SGQN")
    cli("figure", 19, "--runs", run)
    [own] = [bar for bar in read_csv("figures/figure-19.csv") if bar["algorithm"] == "mine"]
    assert (own["level"], own["marks"]) == ("hard", "at hard-2023")


def test_the_doubt_about_locomotions_floor_is_shown_with_every_published_score(cli):
    cli("figure", 18, "--style", "paper")
    shown = [cli(command, "published", "--suite", "locomotion") for command in ("table", "report")]
    shown += [
        cli("leaderboard", "--suite", "locomotion"),
        Path("figures/figure-18.tex").read_text(),
    ]
    assert all("doing nothing scores 0" in text for text in shown)
