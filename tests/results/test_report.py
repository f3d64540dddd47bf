"""These test `vigen report`, and the brief table that `vigen-eval` prints."""

import argparse
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from scipy import stats

from vigen.benchmark.perf import report as report_benchmark
from vigen.results.records.runs import read_run
from vigen.results.views.report import summarize

HEADER = "algorithm,suite,task,level,variant,seed,metric,value\n"


@pytest.fixture
def report(cli_json):
    return lambda *sources: cli_json("report", *sources)


def row(summary, **wanted):
    """Return the one row of a report that has these values."""
    [found] = [row for row in summary["rows"] if wanted.items() <= row.items()]
    return found


def approx_interval(row):
    return pytest.approx((row["ci_low"], row["ci_high"]))


def students_interval(values):
    return tuple(stats.ttest_1samp(values, 0).confidence_interval())


def table(lines, name="scores.csv"):
    Path(name).write_text(HEADER + lines)
    return name


def test_several_seeds_give_an_interval_over_seeds(make_run, report):
    door = row(report(make_run()), task="door")
    assert (door["mean"], door["success"], door["seeds"], door["episodes"]) == (121.5, 0.5, 3, 12)
    assert (door["ci_over"], door["marks"]) == ("training seeds", [])
    assert students_interval([111.5, 121.5, 131.5]) == approx_interval(door)


def test_one_seed_gives_an_interval_over_episodes_and_says_so(make_run, report):
    summary = report(make_run(seeds=[None], levels=["cross-embodiment"]))
    overall = row(summary, task="all")
    assert (overall["ci_over"], overall["iqm"]) == ("episodes", None)
    assert students_interval([100, 101, 102, 103]) == approx_interval(
        overall
    )  # episode k is alike in all six cells
    assert any("One training seed is too few" in note for note in summary["notes"])


def test_tasks_that_share_checkpoints_vary_together(make_run, report):
    runs = [make_run(seeds=[seed], weights=f"multi-task {seed}") for seed in (1, 2, 3)]
    assert students_interval([111.5, 121.5, 131.5]) == approx_interval(
        row(report(*runs), task="all")
    )


def test_a_task_with_one_seed_leaves_the_aggregate_without_an_interval(make_run, report):
    summary = report(make_run(tasks=["door"], seeds=[9]), make_run(tasks=["lift"]))
    overall = row(summary, task="all")
    assert (overall["mean"], overall["ci_low"]) == ((191.5 + 121.5) / 2, None)
    assert overall["marks"] == ["partial"]
    assert any("too few training seeds" in note for note in summary["notes"])


@pytest.mark.parametrize("seed", [1, None])
def test_steps_of_one_training_run_are_not_seeds(make_run, report, seed):
    rows = report(*(make_run(tasks=["lift"], seeds=[seed], weights=w) for w in "abc"))["rows"]
    assert [(row["seeds"], row["ci_over"]) for row in rows] == [(1, "episodes")] * 3


def test_copies_of_a_checkpoint_are_not_seeds(make_run, report):
    assert row(report(make_run(tasks=["lift"], weights="same")))["seeds"] == 1


def test_lift_alone_is_partial_and_beside_the_papers_lift(make_run, report, cli):
    run = make_run(tasks=["lift"], seeds=[None], kind="reference")
    summary = report(run)
    assert row(summary)["marks"] == ["partial"]
    published = {(r["agent"], r["task"], r["source"]): r["mean"] for r in summary["published"]}
    assert published["PIE-G", "lift", "published"] == pytest.approx(7.8)
    text = cli("report", run)
    assert all(words in text for words in ("mine (distilled)", "published (Yuan", "--assets paper"))


def test_another_arm_is_partial(make_run, report):
    summary = report(make_run(levels=["cross-embodiment"], arms=["Sawyer"]))
    assert row(summary, task="all")["marks"] == ["partial"]
    assert {r["task"] for r in summary["published"]} >= {"lift"}


def test_the_paper_pack_is_named_without_the_hint(make_run):
    text = summarize([read_run(make_run(pack="paper"))]).to_text()
    assert " paper " in text
    assert "--assets" not in text


@pytest.mark.parametrize("other", [{"mujoco": "3.2.0"}, {"pack": "paper"}, {"episodes": 6}])
def test_two_protocols_are_split(make_run, report, other):
    seeds = report(make_run(seeds=[1, 2]), make_run(seeds=[3, 4], **other))
    assert [row["seeds"] for row in seeds["rows"]] == [2] * 8
    assert any("Do not rank" in note for note in seeds["notes"])
    tasks = report(make_run(tasks=["door"]), make_run(tasks=["lift"], **other))
    assert sorted(row["task"] for row in tasks["rows"]) == ["door", "lift"]


def test_guessed_tasks_are_in_no_aggregate(make_run, report):
    rows = report(make_run(guessed=True))["rows"]
    assert [row["marks"] for row in rows] == [["guessed task", "partial"]] * 3


def test_off_protocol_is_marked_with_its_reason(make_run, cli):
    assert "Off-protocol: 4 episodes (mine)." in cli(
        "report", make_run(off_protocol=["4 episodes"])
    )


@pytest.mark.parametrize("missing", [1, 4, 8])  # an episode, a variant, a seed
def test_missing_episodes_are_marked(make_run, report, missing):
    run = make_run(levels=["cross-embodiment"], keep=slice(-missing), complete=False)
    summary = report(run)
    assert "incomplete" in row(summary, task="all")["marks"]
    assert row(summary, task="door")["marks"] == []


def test_parts_of_one_evaluation_merge(make_run, report):
    halves = [make_run(keep=slice(start, None, 2), complete=False) for start in (0, 1)]
    assert report(*halves)["rows"] == report(make_run())["rows"]


def test_repeated_episodes_count_once_and_conflicts_are_refused(make_run, report, cli):
    run = make_run()
    assert report(run, make_run(), run / "episodes.csv")["rows"] == report(run)["rows"]
    assert "two different scores" in cli("report", run, make_run(score=lambda e: 1), status=2)


def test_episodes_saved_by_a_spreadsheet_give_the_same_means(make_run, report):
    run = make_run()
    expected = row(report(run), task="all")["mean"]
    frame = pd.read_csv(run / "episodes.csv", dtype={"checkpoint": str, "protocol_id": str})
    for path in (run / "episodes.csv", "copy.csv"):
        frame.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    altered, copy = row(report(run), task="all"), row(report("copy.csv"), task="all")
    assert (altered["mean"], altered["marks"]) == (expected, ["altered"])
    assert (copy["mean"], copy["source"]) == (expected, "supplied")


@pytest.mark.usefixtures("with_floors")
def test_the_share_kept_is_above_the_floor_of_the_same_tasks(make_run, report):
    earns = {"train": 291, "hard": 141, "camera-easy": 191, "cross-embodiment": 105}
    summary = report(make_run(levels=list(earns), score=lambda e: earns[e.level]))
    kept = {level: row(summary, task="all", level=level)["kept"] for level in earns}
    expected = {"train": None, "hard": 0.25, "camera-easy": 0.5, "cross-embodiment": 0.1}
    assert kept == pytest.approx(expected)
    assert row(summary, task="lift", level="hard")["kept"] == pytest.approx(111 / 261)


@pytest.mark.usefixtures("with_floors")
def test_an_agent_at_the_floor_has_no_share_kept(make_run, report):
    summary = report(make_run(levels=["train", "hard"], score=lambda e: 72 + 10 * e.seed))
    assert row(summary, task="all", level="hard")["kept"] is None


def test_a_users_copy_of_the_published_table_gives_its_numbers(root, report):
    frame = pd.read_csv(root / "results/published/scores.csv").query("suite == 'robosuite'")
    frame.assign(algorithm=frame["algorithm"].str.lower()).to_excel("mine.xlsx", index=False)
    ours = [r for r in report("published")["rows"] if r["suite"] == "robosuite"]
    theirs = report("mine.xlsx")["rows"]
    for field in ("agent", "mean", "ci_low", "iqm_high"):
        assert [r[field] for r in theirs] == [r[field] for r in ours]
    assert {r["source"] for r in theirs} == {"supplied"}


def test_an_interval_of_success_stays_within_0_and_100(report):
    found = row(report(table("a,adroit,pen,hard,,1,,5%\na,adroit,pen,hard,,2,,95%\n")))
    assert (found["mean"], found["ci_low"], found["ci_high"]) == (50, 0, 100)


def test_names_in_a_table_may_be_spelled_freely(report):
    lines = "Ours,Robosuite,TwoArmPegInHole,eval-hard,,1,Return,1\n"
    lines += "\uff4furs.,robosuite,two_arm\u2013peg_in_hole,HARD,NA,2.0,,3\n"
    found = row(report(table(lines)))
    assert (found["task"], found["level"], found["seeds"]) == ("two-arm-peg-in-hole", "hard", 2)


def test_two_benchmarks_video_hard_stay_two_protocols(report, cli):
    Path("t.csv").write_text(
        "algorithm,suite,task,level,seed,value,protocol\n"
        "a,dmc,walker-walk,video_hard,1,500,DMC-GB\nb,dmc,walker-walk,video_hard,1,9,RL-ViGen\n"
    )
    summary = report("t.csv")
    assert {row["protocol_id"] for row in summary["rows"]} == {"DMC-GB", "RL-ViGen"}
    assert "different protocols" in cli("compare", "a", "b", "--runs", "t.csv", status=2)


def test_a_seed_that_lacks_a_variant_is_incomplete(report):
    cells = [("IIWA", 1), ("Kinova3", 1), ("IIWA", 2)]
    lines = "".join(f"a,robosuite,lift,cross-embodiment,{v},{s},return,5\n" for v, s in cells)
    assert "incomplete" in row(report(table(lines)))["marks"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "no scores"),
        ("a,s,t,hard,,1,return,1\na,s,t,hard,,1,return,2\n", "line 3: a already has another"),
        ("a,s,t,hard,,mean,return,1\n", "no summary rows"),
        ("a,s,t,hard,,1,success_rate,0.5\n", "success_percent or success_fraction"),
        ("a,s,t,hard,,1,success_percent,150\n", "between 0 and 100"),
        ("a,s,t,hard,,1,return,\n", "line 2: 'value' is empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(cli, lines, message):
    assert message in cli("report", table(lines), status=2)


def test_folders_without_results_are_refused(tmp_path, make_run, cli):
    assert "holds no run" in cli("report", tmp_path, status=2)
    assert "does not exist" in cli("report", "absent", status=2)
    unstarted = make_run(keep=slice(0), complete=False)
    assert "no episode has finished" in cli("report", unstarted, status=2)


def test_an_input_is_never_overwritten(cli):
    name = table("a,s,t,hard,,1,return,1\n", "report.csv")
    assert "also an input" in cli("report", name, "--out", ".", status=2)
    assert Path(name).read_text().startswith(HEADER)


def test_awkward_names_stay_text_in_every_file(make_run, cli, read_csv):
    names = ["=1+1", "<b>x</b>", "a_b & 50%", "a|b"]
    cli("report", *(make_run(name) for name in names), "--out", "out")
    assert {r["agent"] for r in read_csv("out/report.csv")} == {"'=1+1", *names[1:]}
    assert {r["agent"] for r in json.loads(Path("out/report.json").read_text())["rows"]} == set(
        names
    )
    markdown = Path("out/report.md").read_text()
    assert all(text in markdown for text in ("&lt;b&gt;x", r"a\_b &amp; 50%", r"a\|b"))
    assert r"a\_b \& 50\%" in Path("out/report.tex").read_text()


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext",
)
def test_the_latex_tables_compile(make_run, cli):
    names = ["=1+1", "<b>x</b>", "a_b & 50%", r"[$\x^{#}~]"]
    runs = [make_run(name, levels=["hard", "cross-embodiment"]) for name in names]
    cli("report", *runs, "--out", ".")
    cli("figure", 9, "--runs", *runs, "--out", ".")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
        r"\input{report}\input{figure-9}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], check=True)
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], text=True)
    assert all(words in text for words in ("=1+1", "<b>x</b>", "b & 50%", "102.6"))


def test_the_benchmarks_run_is_a_valid_one(tmp_path, report, capsys):
    run = report_benchmark._synthetic_run(tmp_path / "run", 1)
    episodes = read_run(run).episodes
    overall = row(report(run), task="all", level="hard")
    assert overall["mean"] == pytest.approx(np.mean(episodes.query("level == 'hard'")["return"]))
    assert overall["marks"] == []
    report_benchmark.run(argparse.Namespace(rows=1))
    assert "60,000 rows" in capsys.readouterr().out


def test_the_brief_table_sets_levels_side_by_side_within_100_columns(make_run, with_floors):
    levels = ["train", "easy", "medium", "hard", "cross-embodiment"]
    run = make_run("A method with a long name", tasks=["lift"], levels=levels)
    lines = summarize([read_run(run)]).to_brief().splitlines()
    assert max(map(len, lines)) <= 100
    assert lines[1].split()[:4] == ["agent", "task", "train", "easy"]
    assert " ".join(lines).count("121.5 [96.7, 146.3]") == 5
    assert [line.split()[-1] for line in lines if line.startswith("floor")] == ["30.0", "24.0"]
    assert "--assets paper" in lines[-1] and not any("Kept" in line for line in lines)


@pytest.mark.parametrize(
    "name",
    [
        "SVEA with a larger encoder and random overlays (small) at 500,000 frames",
        "svea_resnet18_overlay_places365_lr1e4_batch256_nstep3",
        "視覚的汎化" * 6,  # each character takes two columns
    ],
    ids=["words", "one word", "wide characters"],
)
@pytest.mark.parametrize(
    "levels", [["train", "easy", "hard"], ["train", "easy", "medium", "hard"]], ids=len
)
def test_a_long_name_is_wrapped_so_that_the_levels_stay_side_by_side(make_run, name, levels):
    run = make_run(name, tasks=["lift"], levels=levels)
    table = summarize([read_run(run)]).to_brief().split("\n\n")[0]
    _title, headings, _rule, scores, *rest_of_name = table.splitlines()
    assert headings.split() == ["agent", "task", *levels]
    assert scores.count("121.5 [96.7, 146.3]") == len(levels)
    assert max(map(cell_len, table.splitlines())) <= 100
    shown_name = scores.partition(" lift ")[0] + "".join(rest_of_name)
    assert shown_name.replace(" ", "") == name.replace(" ", "")
