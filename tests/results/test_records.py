"""A run's files keep every name and number, through crashes and resumption."""

import json
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vigen.errors import InputError, RunError
from vigen.files import file_sha256
from vigen.results.records.runs import RunWriter, read_episode_table, read_run


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["=1+1", "NA", "007", "1e5", "'=x", "'007", 'a,"b"', "nan", "方法"]
)
def test_names_round_trip_and_never_become_formulas(make_run, read_csv, name):
    folder = make_run(name, tasks=["lift"], seeds=[None])
    assert set(read_run(folder).episodes["agent"]) == {name}
    assert set(read_episode_table(folder / "episodes.csv")["agent"]) == {name}
    assert not read_csv(folder / "episodes.csv")[0]["agent"].startswith("=")


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=8, max_size=8))
def test_returns_keep_every_bit(make_run, returns):
    folder = make_run(tasks=["lift"], seeds=[1], episodes=8, score=lambda e: returns[e.episode])
    assert read_run(folder).episodes["return"].tolist() == returns


def test_measures_are_columns_only_of_runs_that_have_them(tmp_path, invent, make_run, cli_json):
    plain = make_run("plain", tasks=["lift"], seeds=[1])
    assert (plain / "episodes.csv").read_text().splitlines()[0].endswith(",protocol_id")
    info, rows = invent(tasks=["lift"], seeds=[1], episodes=3)
    rows = [row | {"distance": 0.1 * k, "collisions": k} for k, row in enumerate(rows)]
    for part in (rows[:1], rows[1:]):
        with RunWriter(tmp_path / "driven", info, ["collisions", "distance"]) as writer:
            writer.append(part)
            run = writer.finish()
    assert not run.altered and run.episodes["distance"].tolist() == [0, 0.1, 0.2]
    report = cli_json("report", plain, run.folder)["rows"]
    means = {row["agent"]: (row["distance"], row["collisions"]) for row in report}
    assert means == {"plain": (None, None), "mine": pytest.approx((0.1, 1))}


def test_the_finished_file_does_not_depend_on_order(tmp_path, invent, make_run):
    info, rows = invent(episodes=12)
    with RunWriter(tmp_path / "backwards", info) as writer:
        writer.append(rows[::-1])
        writer.append(rows[:3])
        run = writer.finish()
    assert run.info.complete
    assert run.info.episodes_sha256 == file_sha256(make_run(episodes=12) / "episodes.csv")
    assert run.episodes["episode"].tolist()[:12] == list(range(12))


def test_a_line_torn_anywhere_is_dropped_and_redone(tmp_path, invent):
    info, rows = invent(tasks=["lift"], seeds=[1], episodes=2)
    folder = tmp_path / "run"
    with RunWriter(folder, info) as writer:
        writer.append(rows)
    whole = (folder / "episodes.csv").read_bytes()
    for cut in range(1, len(whole.splitlines()[-1]), 7):
        (folder / "episodes.csv").write_bytes(whole[:-cut])
        assert len(read_run(folder).episodes) == 1
        with RunWriter(folder, info) as writer:
            assert [writer.is_done(row) for row in rows] == [True, False]
            writer.append(rows)
        assert (folder / "episodes.csv").read_bytes() == whole


def test_a_killed_writer_loses_nothing_and_holds_no_lock(tmp_path, invent):
    info, rows = invent()
    script = """
import json, os, pathlib, signal, sys
from vigen.results.records.runs import RunWriter
info, rows = json.load(sys.stdin)
writer = RunWriter(pathlib.Path("run"), info)
writer.append(rows[:5])
os.kill(os.getpid(), signal.SIGKILL)
"""
    killed = subprocess.run([sys.executable, "-c", script], input=json.dumps([info, rows]).encode())
    assert killed.returncode == -signal.SIGKILL
    assert not read_run(tmp_path / "run").info.complete
    with RunWriter(tmp_path / "run", info) as writer:
        assert sum(map(writer.is_done, rows)) == 5


def test_a_run_that_was_closed_as_incomplete_resumes(tmp_path, invent, make_run):
    folder = make_run(keep=slice(5), complete=False)
    info, rows = invent()
    with RunWriter(folder, info) as writer:
        writer.append(rows[5:9])
    run = read_run(folder)
    assert (len(run.episodes), run.altered, run.info.complete) == (9, False, False)


def test_finishing_again_changes_nothing(invent, make_run):
    folder = make_run()
    before = snapshot(folder)
    with RunWriter(folder, invent()[0]) as writer:
        writer.finish()
    assert snapshot(folder) == before


@pytest.mark.parametrize("change", [{"weights": "retrained"}, {"mujoco": "3.2"}, {"episodes": 5}])
def test_another_runs_folder_is_refused_untouched(invent, make_run, change):
    folder = make_run()
    before = snapshot(folder)
    with pytest.raises(InputError, match="holds another run"):
        RunWriter(folder, invent(**change)[0])
    assert snapshot(folder) == before


def test_two_writers_cannot_share_a_folder(tmp_path, invent):
    with RunWriter(tmp_path / "run", invent()[0]), pytest.raises(InputError, match="Another proc"):
        RunWriter(tmp_path / "run", invent()[0])


def test_an_unusable_folder_is_refused(tmp_path, invent):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        RunWriter(tmp_path / "file" / "run", invent()[0])


def test_a_return_that_is_not_finite_is_never_stored(make_run):
    with pytest.raises(RunError, match="nan"):
        make_run(score=lambda e: float("nan"))


def test_unreadable_protocol_parts_are_named(make_run):
    path = make_run() / "run.json"
    path.write_text(path.read_text().replace('"pack"', '"pick"'))
    with pytest.raises(InputError, match=r"parts\.assets\.pack"):
        read_run(path.parent)


def test_windows_line_ends_are_no_alteration_but_an_edit_is(make_run):
    path = make_run() / "episodes.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert not read_run(path.parent).altered
    path.write_bytes(path.read_bytes().replace(b"110.0", b"410.0"))
    assert read_run(path.parent).altered


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not JSON"),
        ("[]", "format_version"),
        ('{"format_version": 2}', "upgrade"),
        ('{"format_version": 1}', "suite: Field required"),
    ],
)
def test_a_broken_run_json_is_named(make_run, content, message):
    folder = make_run()
    (folder / "run.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_run(folder)
