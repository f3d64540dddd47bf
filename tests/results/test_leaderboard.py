"""These test submitting to a leaderboard, and checking it against its records."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from vigen.files import file_sha256
from vigen.results.leaderboard.board import SHIPPED_PATH, read_board
from vigen.results.leaderboard.entries import published_entries

BOARD = Path("board.csv")


@pytest.fixture
def submit(cli):
    def call(*runs, name="Mine", status=0):
        return cli("submit", *runs, "--name", name, "--leaderboard", BOARD, status=status)

    return call


@pytest.fixture
def check(cli):
    def call(path=BOARD, status=0):
        return cli("leaderboard", "--check", "--leaderboard", path, status=status)

    return call


def snapshot():
    files = [BOARD, *Path("board-records").glob("*/*")]
    return {path: path.read_bytes() for path in files}


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_the_shipped_leaderboard_recomputes_and_has_every_published_row(check):
    assert "match their sources" in check(SHIPPED_PATH)
    assert {e.key for e in published_entries()} <= {e.key for e in read_board(SHIPPED_PATH)}


def test_rows_hold_the_score_and_its_provenance_and_outlive_the_run(full_run, submit, check):
    run = full_run()
    submit(run)
    overall, *tasks = read_board(BOARD)
    assert [entry.task for entry in tasks] == ["door", "lift", "two-arm-peg-in-hole"]
    assert (overall.method, overall.score, overall.seeds) == ("Mine", 121.5, 3)
    assert overall.records_sha256 == file_sha256(run / "episodes.csv")
    info = json.loads((run / "run.json").read_text())
    assert overall.protocol_id == info["protocol_id"]
    assert set(overall.checkpoints_sha256.split()) == {agent["sha256"] for agent in info["agents"]}
    shutil.rmtree(run)
    assert "All 4 rows" in check()


def test_submitting_twice_changes_nothing(full_run, submit):
    run = full_run()
    submit(run)
    before = snapshot()
    for same in (run, full_run()):
        assert "Already there: 4" in submit(same)
    assert snapshot() == before


def test_submissions_at_once_lose_nothing(full_run, check):
    script = """
import sys, time
from vigen.benchmark.cli import main
from vigen.results.leaderboard import board, submission
write = board.board_csv
def write_slowly(entries):
    time.sleep(0.3)
    return write(entries)
board.board_csv = write_slowly
print(flush=True)  # both processes wait here, and then start together
input()
sys.exit(main(["submit", sys.argv[1], "--name", sys.argv[2], "--leaderboard", "board.csv"]))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-c", script, full_run(name), name], bufsize=0, **pipes)
        for name in "ab"
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate()
        assert process.returncode == 0
    assert "All 8 rows" in check()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"complete": False}, "incomplete"),
        ({"keep": slice(-1)}, "incomplete"),
        ({"keep": slice(-300)}, "incomplete"),
        ({"off_protocol": ["4 episodes, not 100"]}, "off-protocol: 4 episodes, not 100"),
        ({"guessed": True}, "guessed task"),
        ({"weights": "one file"}, "same checkpoint"),
    ],
)
def test_unfit_runs_are_refused(full_run, submit, options, reason):
    assert reason in submit(full_run(**options), status=2)
    assert not BOARD.exists()


def test_overlapping_runs_are_refused(full_run, submit):
    first = full_run(seeds=[1, 2])
    assert "same episodes" in submit(first, full_run(seeds=[2, 3]), status=2)
    assert "share a training seed" in submit(first, full_run(seeds=[2], weights="x"), status=2)
    submit(first)
    assert "one name" in submit(first, name="Again", status=2)


@pytest.mark.parametrize(
    ("file", "old", "new"), [("episodes.csv", "110.0", "410.0"), ("run.json", "3.3.7", "3.3.8")]
)
def test_altered_runs_are_refused_and_altered_records_found(
    full_run, submit, check, file, old, new
):
    run = full_run()
    submit(run)
    edit(run / file, old, new)
    assert "altered" in submit(run, status=2)
    edit(next(Path("board-records").glob(f"*/{file}")), old, new)
    assert "altered" in check(status=1)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (",121.5,", ",121.51,", "score is 121.51, but recomputes as 121.5"),
        (",3,900,", ",5,900,", "seeds is 5"),
        (",measured,", ",published,", "no such row"),
        (",builtin,", ",paper,", "assets is 'paper'"),
        ('[""mine""]', '[""other""]', "no such row"),
    ],
)
def test_an_edited_row_fails_the_check(full_run, submit, check, old, new, problem):
    submit(full_run())
    edit(BOARD, old, new)
    assert problem in check(status=1)


def test_missing_records_and_doubled_rows_fail_the_check(full_run, submit, check):
    submit(full_run())
    BOARD.write_text(BOARD.read_text() + BOARD.read_text().splitlines()[1])
    assert "more than one row" in check(status=1)
    shutil.rmtree("board-records")
    assert "no run.json" in check(status=1)


def test_published_rows_are_checked_against_the_authors_scores(cli, check):
    cli("submit", "published", "--leaderboard", BOARD)
    edit(BOARD, ",76.4667,", ",176.4667,")
    edit(BOARD, "\nSVEA,", "\nSVEA2,")
    problems = check(status=1)
    assert "DrQ-v2 (robosuite, cross-embodiment, all tasks): score" in problems
    assert "published row is missing" in problems


def test_more_seeds_replace_a_row_only_on_request(full_run, submit, check):
    first, more = full_run(), full_run(seeds=[4], tasks=["lift"])
    submit(first)
    assert "--replace" in submit(first, more, status=2)
    submit(first, more, "--replace")
    assert [entry.seeds for entry in read_board(BOARD)] == [3, 3, 4, 3]
    assert "All 4 rows" in check()


def test_a_replaced_task_takes_its_stale_suite_row_along(full_run, submit):
    submit(full_run())
    submit(full_run(tasks=["lift"], seeds=[7, 8]), "--replace")
    assert [entry.task for entry in read_board(BOARD)] == ["door", "lift", "two-arm-peg-in-hole"]


def test_several_agents_are_pooled_only_when_named(full_run, submit, check, caplog):
    runs = [full_run(f"seed-{seed}", seeds=[seed]) for seed in (1, 2)]
    assert "--agent" in submit(*runs, status=2)
    submit(*runs, "--agent", "seed-1", "seed-2")
    assert "Left out" not in caplog.text
    assert {entry.seeds for entry in read_board(BOARD)} == {2}
    assert "All 4 rows" in check()


def test_an_agent_that_is_left_out_is_named(full_run, submit, caplog):
    runs = [full_run(f"seed-{seed}", seeds=[seed]) for seed in (1, 2)]
    submit(*runs, "--agent", "seed-2")
    assert "does not name them: seed-1." in caplog.text
    assert {entry.seeds for entry in read_board(BOARD)} == {1}


def test_each_protocol_has_its_own_ranking(full_run, submit, cli):
    alone = {"seeds": [None], "score": lambda e: 2}
    for floor in ("zero", "random"):
        submit(full_run(floor, kind="floor", weights=floor, **alone), name=floor)
    submit(full_run("ref", kind="reference", tasks=["lift"], seeds=[None]), name="ref")
    submit(full_run("old", mujoco="3.2.0"), name="old")
    lift = cli("leaderboard", "--leaderboard", BOARD, "--task", "Lift")
    assert all(line in lift for line in ("1 ref (distilled)", "floor:", "1 old"))
    assert "ref (distilled)" not in cli("leaderboard", "--leaderboard", BOARD, "--task", "all")


def test_the_default_leaderboard_starts_from_the_shipped_one(full_run, cli):
    before = SHIPPED_PATH.read_bytes()
    cli("submit", full_run(), "--name", "Mine")
    assert len(read_board(Path("results/leaderboard.csv"))) == len(read_board(SHIPPED_PATH)) + 4
    assert "rows of results/leaderboard.csv match" in cli("leaderboard", "--check")
    assert SHIPPED_PATH.read_bytes() == before


@pytest.mark.parametrize("name", ["=1+1", "007", "NA"])
def test_a_leaderboard_survives_a_spreadsheet(full_run, submit, check, name):
    submit(full_run(), name=name)
    frame = pd.read_csv(BOARD, keep_default_na=False).rename(columns=str.upper).assign(Paper="link")
    frame.to_excel("board.xlsx", index=False)
    frame.to_csv(BOARD, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    assert "All 4 rows" in check("board.xlsx")
    submit(full_run("other", score=lambda e: e.seed), name="Other")
    assert "All 8 rows" in check()
    best = read_board(BOARD)[0]
    assert (best.method, best.remarks) == (name, {"Paper": "link"})


def test_another_file_is_never_overwritten(full_run, submit):
    BOARD.write_text("my,own\n1,2\n")
    assert "has no column" in submit(full_run(), status=2)
    assert BOARD.read_text() == "my,own\n1,2\n"
