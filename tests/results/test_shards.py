"""The shards of an evaluation merge into the whole, and a missing or doubled one is named."""

import json
import shutil

import pytest

from vigen.results.records.runs import RunWriter, read_run


@pytest.fixture
def shards(invent, tmp_path):
    """Return five shards' folders. The first has no episode of Lift, the last only the peg's."""
    info, rows = invent(episodes=100)
    folders = [tmp_path / "parts" / str(index) for index in range(1, 6)]
    for index, folder in enumerate(folders):
        with RunWriter(folder, info | {"shard": {"index": index + 1, "count": 5}}) as writer:
            writer.append(rows[180 * index : 180 * index + 180])
            writer.finish()
    return folders


def submit(cli, *runs, status=0):
    return cli("submit", *runs, "--name", "Mine", "--leaderboard", "board.csv", status=status)


def test_shards_give_the_table_and_the_rows_of_the_whole_run(shards, full_run, cli, read_csv):
    whole = full_run()
    assert cli("report", "parts") == cli("report", whole)
    assert "Rows added to board.csv: 4" in submit(cli, "parts")
    assert {len(row["records"].split()) for row in read_csv("board.csv")} == {5}
    cli("leaderboard", "--check", "--leaderboard", "board.csv")
    assert "Already there: 4" in submit(cli, whole)
    assert "shard" not in json.loads((whole / "run.json").read_text())


def test_missing_shards_are_named(shards, cli, cli_json):
    assert all("incomplete" in row["marks"] for row in cli_json("report", shards[1])["rows"])
    cases = {"shards 1,3-5 of 5 are": [shards[1]], "shard 5/5 is": shards[:4]}
    for words, given in cases.items():
        assert f"Incomplete: {words} missing" in cli("report", *given)
        assert f"Incomplete: {words} missing" in submit(cli, *given, status=2)


def test_an_unfinished_shard_is_named(shards, cli):
    info = read_run(shards[2]).info
    shutil.rmtree(shards[2])
    RunWriter(shards[2], info).close()
    words = "shard 3/5 (parts/3) is unfinished"
    assert words in cli("report", "parts")
    assert words in submit(cli, "parts", status=2)


def test_a_doubled_shard_is_named_and_counts_once(shards, cli, cli_json, read_csv):
    shutil.copytree(shards[0], "again")
    words = "Doubled: shard 1/5 is in parts/1 and again."
    twice = cli_json("report", "parts", "again", "--out", "merged")
    assert words in twice["notes"]
    assert twice["rows"] == cli_json("report", "parts")["rows"]
    assert len(read_csv("merged/episodes.csv")) == 900
    assert words in submit(cli, "parts", "again", status=2)


def test_a_shard_of_other_weights_fills_no_gap(shards, invent, cli):
    info, rows = invent(episodes=100, weights="newer")
    shutil.rmtree(shards[4])
    with RunWriter(shards[4], info | {"shard": {"index": 5, "count": 5}}) as writer:
        writer.append(rows[720:])
        writer.finish()
    refusal = submit(cli, "parts", status=2)
    assert "shard 5/5 is missing" in refusal
    assert "shards 1-4 of 5 are missing" in refusal


def test_merging_never_overwrites_a_runs_episodes(shards, cli):
    assert "Choose another --out" in cli("report", "parts", "--out", shards[0], status=2)
    assert not read_run(shards[0]).altered
