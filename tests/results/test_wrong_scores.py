"""These are cases in which a table or a leaderboard could show a wrong number that looks right."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from vigen.results.records.runs import RunWriter
from vigen.results.scores import statistics
from vigen.tasks import registry

BOARD = ("--leaderboard", "board.csv")
HEADER = "algorithm,suite,task,level,seed,value\n"
CARTPOLE = {"suite": "dmc", "tasks": ["cartpole-swingup"], "suite_tasks": ["cartpole-swingup"]}


@pytest.fixture
def report(cli_json):
    return lambda *sources: cli_json("report", *sources)


@pytest.fixture
def make_floors(make_run):
    def make(folder, earns, **options):
        for name in ("zero", "random"):
            facts = {"kind": "floor", "seeds": [None], "weights": name, "score": lambda _: earns}
            make_run(name, folder=f"{folder}/{name}", **facts | options)

    return make


def own_rows(report, method="mine"):
    return [row for row in report["rows"] if row["agent"] == method]


def table(name, *rows):
    Path(name).write_text(HEADER + "".join(f"{row}\n" for row in rows))
    return name


@pytest.mark.parametrize("other", [{"action_repeat": 8}, {"task_version": 0}, {"horizon": 10}])
def test_a_floor_serves_only_its_own_physics(make_run, make_floors, report, other):
    test = CARTPOLE | {"levels": ["train", "hard"]}
    changed = test | {"parts_changed": other, "off_protocol": ["changed"]}
    make_floors("floors", 49, **test)
    scores = {"train": 600, "hard": 105}
    make_run(folder="runs/mine", score=lambda e: scores[e.level], **changed)
    assert {(row["floor"], row["kept"]) for row in own_rows(report("runs"))} == {(None, None)}

    make_floors("runs", 100, **changed)
    [hard] = [row for row in own_rows(report("runs")) if row["level"] == "hard"]
    assert (hard["floor"], hard["kept"]) == (100, pytest.approx(0.01))


def test_an_off_protocol_floor_in_the_folder_replaces_no_other_rows(make_run, make_floors, report):
    make_floors("floors", 49, episodes=100, **CARTPOLE)
    make_floors("runs", 80, episodes=101, off_protocol=["episodes 101"], **CARTPOLE)
    make_run(folder="runs/mine", episodes=100, **CARTPOLE)
    make_run("long", folder="runs/long", episodes=101, off_protocol=["episodes 101"], **CARTPOLE)
    assert [row["floor"] for row in own_rows(report("runs"))] == [49]


def test_unlike_networks_are_never_submitted_as_one_methods_seeds(full_run, cli):
    runs = [full_run(seeds=[seed], network=f"encoder-{seed}") for seed in (1, 2)]
    assert "different networks" in cli("submit", *runs, "--name", "Mine", *BOARD, status=2)


@pytest.mark.parametrize("typed", ["cartpole_swingup", "Cartpole Swingup", "DMC/cartpole_swingup"])
def test_a_task_is_one_in_every_reader(typed, make_floors, report, cli, cli_json, read_csv):
    make_floors("floors", 49, levels=["train"], **CARTPOLE)
    spelled = {"a": typed, "b": "dmc/cartpole-swingup"}
    for method, task in spelled.items():
        table(f"{method}.csv", *(f"{method},dmc,{task},train,{s},{500 + s}" for s in (1, 2)))
        log = f"algorithm,task,seed,frame,return\n{method},{task},1,0,5\n{method},{task},1,9,7\n"
        Path(f"{method}-log.csv").write_text(log)
    found = report("a.csv", "b.csv")
    rows = own_rows(found, "a") + own_rows(found, "b")
    assert [(row["task"], row["floor"]) for row in rows] == [("cartpole-swingup", 49)] * 2
    assert cli_json("compare", "a.csv", "b.csv")["rows"][-1]["difference"] == 0
    cli("figure", 5, "--runs", "a-log.csv", "b-log.csv")
    assert {row["task"] for row in read_csv("figures/figure-5.csv")} == {"dmc/cartpole-swingup"}


def test_levels_that_differ_by_a_sign_stay_apart(report):
    path = table("t.csv", "mine,robosuite,door,level -1,1,10", "mine,robosuite,door,level 1,2,30")
    found = {row["level"]: row["mean"] for row in own_rows(report(path))}
    assert found == {"level -1": 10, "level 1": 30}


def test_an_unknown_task_is_named_and_enters_no_mean(report):
    earns = {"door": 10, "lift": 20, "two-arm-peg-in-hole": 30, "dor": 400}
    found = report(table("t.csv", *(f"mine,robosuite,{t},hard,1,{v}" for t, v in earns.items())))
    assert {row["task"]: row["mean"] for row in own_rows(found)} == earns | {"all": 20}
    assert any("no 'dor'" in note and "'door'" in note for note in found["notes"])


@pytest.mark.parametrize("successes", [0, 37, 99, 100])
def test_an_interval_of_successes_is_the_exact_binomial_one(successes):
    scores = [100.0] * successes + [0.0] * (100 - successes)
    exact = stats.binomtest(successes, 100).proportion_ci()
    found = statistics.success_interval(statistics.independent_tasks([scores]))
    assert found == pytest.approx(100 * np.array(exact))


def test_a_reports_intervals_have_a_width_and_keep_to_what_is_possible(make_run, report):
    door = {"suite": "adroit", "tasks": ["door"], "suite_tasks": ["door"], "seeds": [1]}
    [perfect] = own_rows(report(make_run(episodes=100, success=lambda _: True, **door)))
    assert (perfect["ci_low"], perfect["ci_high"]) == (pytest.approx(96.38, abs=0.01), 100)
    [wide] = own_rows(report(make_run(tasks=["door"], score=lambda e: [0, 80, 230, 380][e.seed])))
    assert (wide["ci_low"], wide["mean"], wide["ci_high"]) == (0, 230, 500)


@pytest.mark.parametrize(
    ("forged", "cause"),
    [
        ({"episodes": 5}, "episodes 5 instead of 100"),
        ({"parts_changed": {"seed": 7}}, "evaluation seed 7 instead of 0"),
        ({"parts_changed": {"factors": "0" * 12}}, "its factors is"),
        ({"score": lambda _: 5000}, "'return' is 5000, outside 0 to 1000"),
    ],
)
def test_marks_are_worked_out_from_the_records(full_run, cli, monkeypatch, forged, cause):
    six = [task.name for task in registry.default_tasks("dmc")]
    run = full_run(**CARTPOLE | {"suite_tasks": six} | forged)
    submission = ("submit", run, "--name", "Mine", *BOARD)
    assert cause in cli(*submission, status=2)
    with monkeypatch.context() as patch:
        patch.setattr("vigen.results.leaderboard.entries.audit", lambda *_: None)
        cli(*submission)
    assert cause in cli("leaderboard", "--check", *BOARD, status=1)


def test_a_row_copied_under_a_second_name_is_refused(full_run, cli):
    run = full_run(tasks=["door"])
    cli("submit", run, "--name", "Mine", *BOARD)
    assert "same checkpoint" in cli("submit", run, "--name", "Yours", *BOARD, status=2)
    board = Path("board.csv")
    header, row = board.read_text().splitlines()
    board.write_text("\n".join([header, row, row.replace("Mine", "Yours", 1)]))
    assert "also listed as Mine" in cli("leaderboard", "--check", *BOARD, status=1)


def test_a_note_names_its_rows_and_stays_out_of_other_comparisons(make_run, cli):
    for name in "ab":
        make_run(name, folder=f"runs/{name}")
    odd = {"parts_changed": {"image_size": 64}, "off_protocol": ["image size 64 instead of 84"]}
    make_run("c", folder="runs/c", **odd)
    assert "image size 64 instead of 84 (c)" in cli("report", "runs")
    assert "image size" not in cli("compare", "a", "b", "--runs", "runs")


def seeds_of(method, test, values):
    return "".join(f"{method},{test},{seed},{value}\n" for seed, value in enumerate(values))


@pytest.mark.usefixtures("with_floors")
def test_a_score_at_the_floor_is_never_emphasised(cli):
    Path("t.csv").write_text(HEADER + seeds_of("Idle", "robosuite,door,hard", [2.0, 2.1, 2.2]))
    table = cli("table", "t.csv", "published", "--level", "hard", "--format", "markdown")
    assert "| Idle | supplied | 2.1 ±" in table and "**" in table


def test_a_name_with_a_sign_is_a_method_of_its_own(report):
    test = "dmc,walker-walk,gb-video-easy"
    rows = seeds_of("SVEA", test, [800, 810]) + seeds_of("SVEA-", test, [100, 110])
    Path("t.csv").write_text(HEADER + rows)
    assert {row["agent"]: row["mean"] for row in report("t.csv")["rows"]} == {
        "SVEA": 805,
        "SVEA-": 105,
    }


def test_a_success_that_may_be_a_fraction_must_say_which_it_is(cli, report):
    Path("t.csv").write_text(HEADER + seeds_of("A", "adroit,door,easy", [0.8, 0.9]))
    assert "may be 0.9%, or a fraction, 90%" in cli("table", "t.csv", status=2)
    stated = seeds_of("success_fraction,A", "adroit,door,easy", [0.8, 0.9])
    Path("t.csv").write_text(f"metric,{HEADER}{stated}")
    assert report("t.csv")["rows"][0]["mean"] == pytest.approx(85)


def test_a_table_does_not_write_over_its_run(make_run, cli):
    episodes = make_run() / "episodes.csv"
    before = episodes.read_bytes()
    assert "own record" in cli("table", episodes.parent, "--out", episodes, status=2)
    assert episodes.read_bytes() == before


def test_a_checkpoint_that_saw_a_test_level_is_marked_and_never_pooled(make_run, report):
    runs = [make_run(seeds=[seed], tasks=["lift"]) for seed in (1, 2)]
    for run, level in zip(runs, ("train", "hard"), strict=True):
        info = json.loads((run / "run.json").read_text())
        info["agents"][0]["trained_on"] = level
        (run / "run.json").write_text(json.dumps(info))
    own = [row for row in report(*runs)["rows"] if row["agent"].startswith("mine")]
    assert {(row["seeds"], "trained on a test level" in row["marks"]) for row in own} == {
        (1, False),
        (1, True),
    }


def test_one_level_cannot_be_replaced_by_another_checkpoints(full_run, cli):
    one = {"tasks": ["lift"], "seeds": [1]}
    cli("submit", full_run(levels=["easy", "hard"], **one), "--name", "Mine", *BOARD)
    other = full_run(weights="other", **one)
    said = cli("submit", other, "--name", "Mine", "--replace", *BOARD, status=2)
    assert "has other checkpoints" in said


def test_a_report_counts_the_episodes_that_a_jammed_gripper_ended(invent, cli):
    info, rows = invent(tasks=["door"], seeds=[1], levels=["cross-embodiment"])
    rows[0]["length"] = 305
    with RunWriter(Path("run"), info) as writer:
        writer.append(rows)
        writer.finish(complete=True)
    assert "A jammed gripper ended 1 of mine's episodes on door early" in cli("report", "run")


def test_wipe_s_own_early_ends_are_not_blamed_on_a_gripper(invent, cli):
    info, rows = invent(tasks=["wipe"], seeds=[1], levels=["train"])
    rows[0]["length"] = 47
    with RunWriter(Path("run"), info) as writer:
        writer.append(rows)
        writer.finish(complete=True)
    said = cli("report", "run")
    assert "wipe" in said and "jammed" not in said
