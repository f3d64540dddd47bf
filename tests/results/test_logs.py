"""Training curves are drawn from other tools' logs, as those tools write them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

EVAL_CSV = "episode,episode_reward,frame,step\n0.0,20.5,0,0.0\n10.0,{},10000,5000.0\n"
TENSORBOARD = "Wall time,Step,Value\n1767000000.5,0,21.5\n1767000410.7,100,48\n"
WANDB = (
    '"Step","red-1 - eval/return","red-1 - eval/return__MIN","red-1 - eval/return__MAX",'
    '"blue-2 - _step","blue-2 - eval/return"\n'
    '"0","1","1","1","0","3"\n"50","","","","50","4"\n"100","5","5","5","",""\n'
)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


@pytest.fixture
def curves(cli):
    """Return a function that draws Figure 5 from logs, and gives each curve's means by frame.

    A curve's key is its algorithm, task, level and number of seeds.
    """

    def read(*arguments):
        cli("figure", 5, "--runs", *arguments)
        points = pd.read_csv("figures/figure-5.csv").groupby(
            ["algorithm", "task", "level", "seeds"]
        )
        return {key: dict(zip(p["frame"], p["mean"], strict=True)) for key, p in points}

    return read


def test_a_users_curve_lies_over_drqv2s_published_one(shared, cli, read_csv):
    logs = shared / "assets/logs"
    for seed in (1, 2):
        config = f"task_name: walker_walk\nseed: {seed}\nagent:\n  _target_: drqv2.DrQV2Agent\n"
        write(f"exp/{seed}/.hydra/config.yaml", config)
        shutil.copy(logs / "drqv2-eval.csv", f"exp/{seed}/eval.csv")
    published = logs / "drqv2-published-walker_walk.csv"
    cli("figure", 5, "--runs", "exp", published, "--style", "paper")
    rows = read_csv("figures/figure-5.csv")
    assert {
        (r["algorithm"], r["task"], r["source"], r["seeds"], r["credit"][:6]) for r in rows
    } == {
        ("DrQ-v2", "dmc/walker-walk", "measured", "2", ""),
        ("DrQ-v2", "dmc/walker-walk", "published", "10", "Yarats"),
    }
    theirs = pd.read_csv(published).query("frame == 500000")["episode_reward"].mean()
    assert [float(r["mean"]) for r in rows if r["frame"] == "500000"] == [pytest.approx(theirs)]
    caption = Path("figures/figure-5.tex").read_text()
    assert "own training runs: DrQ-v2. Published by Yarats et al." in caption
    cli("figure", 5, "--runs", published, "--credit", "ours")
    assert {r["source"] for r in read_csv("figures/figure-5.csv")} == {"measured"}


def test_every_sample_is_read(shared, curves):
    steps = "--counts", "steps", "--action-repeat", 4
    flags = {"drqv2-eval.csv": (), "dmc-gb-eval.log": steps, "tensorboard-export.csv": steps}
    last = {}
    for name, own in flags.items():
        found = curves(shared / "assets/logs" / name, "--task", "walker-walk", *own)
        last[name] = [max(points.items()) for points in found.values()]
    assert last == {
        "drqv2-eval.csv": [(20000, 130)],
        "dmc-gb-eval.log": [(80000, 77), (80000, 120.25)],
        "tensorboard-export.csv": [(40000, 48.25)],
    }
    [key] = curves(
        shared / "assets/logs/walker-walk.csv", "--counts", "frames", "--name", "TD-MPC2"
    )
    assert key == ("TD-MPC2", "dmc/walker-walk", "train", 2)


def test_hydras_folder_names_give_the_task_and_seed(curves):
    for seed, value in ((1, 30), (2, 50)):
        write(f"exp/1203_task=cartpole_swingup_sparse,seed={seed}/eval.csv", EVAL_CSV.format(value))
    expected = {("Mine", "dmc/cartpole-swingup-sparse", "train", 2): {0: 20.5, 10000: 40}}
    assert curves("exp", "--name", "Mine") == expected


def test_dmc_gbs_steps_become_frames_and_its_test_curve_gets_its_level(curves):
    args = "Namespace(domain_name='cartpole', task_name='swingup', action_repeat=8, "
    args += "algorithm='svea', eval_mode='color_hard', seed=3)"
    write("logs/a/info.log", json.dumps({"args": args}))
    line = {"episode_reward": 800, "episode_reward_test_env": 300, "step": 1000}
    write("logs/a/eval.log", f"\ufeff{json.dumps(line)}\r\n\r\n")
    assert curves("logs") == {
        ("SVEA", "dmc/cartpole-swingup", "train", 1): {8000: 800},
        ("SVEA", "dmc/cartpole-swingup", "gb-color-hard", 1): {8000: 300},
    }


def test_each_run_of_a_wandb_export_is_a_seed_and_a_manifest_names_several_methods(curves):
    write("exports/w.csv", WANDB)
    write("exports/t.csv", TENSORBOARD)
    manifest = "Path;Method;Counts;Action repeat\nw.csv;A;frames;\nt.csv;B;Steps;2\n"
    assert curves(write("exports/logs.csv", manifest), "--task", "lift") == {
        ("A", "robosuite/lift", "train", 2): {0: 2, 50: 3.5},
        ("B", "robosuite/lift", "train", 1): {0: 21.5, 200: 48},
    }


@pytest.mark.parametrize(
    ("name", "content", "flags", "question"),
    [
        ("lift.csv", TENSORBOARD, [], "count frames, or steps"),
        ("lift.csv", TENSORBOARD, ["--counts", "steps"], "Give its --action-repeat"),
        ("a.csv", TENSORBOARD, ["--counts", "frames"], "Give --task"),
        ("lift.csv", WANDB.replace("blue-2 - eval/return", "blue-2 - loss"), [], "with --column"),
        ("lift.csv", "a,b\n1,2\n", [], "no column of frames or steps"),
        ("eval.log", "| eval | E: 0 |\n", [], "line 1 is not JSON with a step"),
    ],
)
def test_what_a_log_leaves_open_is_asked(cli, name, content, flags, question):
    assert question in cli("figure", 5, "--runs", write(name, content), *flags, status=2)


@pytest.mark.parametrize(
    ("runs", "methods"),
    [
        (["algo: SVEA", "algo: DrQ"], {"SVEA": 800, "DrQ": 200}),
        (["svea_seed1", "drq_seed1"], {"SVEA": 800, "DrQ": 200}),
    ],
)
def test_wandbs_groups_and_methods_are_curves_of_their_own(curves, runs, methods):
    heading = ",".join(["Step", *(f"{run} - eval/episode_reward" for run in runs)])
    found = curves(write("walker_walk.csv", f"{heading}\n0,1,1\n9,800,200"), "--counts", "frames")
    assert {(key[0], key[1]): curve[9] for key, curve in found.items()} == {
        (method, "dmc/walker-walk"): last for method, last in methods.items()
    }


def test_a_loss_is_not_drawn_as_a_return(cli):
    log = write("lift.csv", "Step,run-1 - train/critic_loss\n0,3\n9,2")
    assert "train/critic_loss" in cli("figure", 5, "--runs", log, "--counts", "frames", status=2)


def test_a_column_is_obeyed_in_a_log_of_json_and_in_sb3s_progress(curves):
    lines = [json.dumps({"step": k, "episode_reward": k, "best": 10 * k}) for k in (1, 2)]
    log = write("cheetah-run/eval.log", "\n".join(lines))
    assert [*curves(log, "--action-repeat", 4, "--column", "best").values()] == [{4: 10, 8: 20}]
    log = write("lift.csv", "eval/mean_reward,time/total_timesteps,train/loss\n7,5,\n,6,1\n8,9,")
    found = curves(log, "--column", "eval/mean_reward", "--counts", "frames")
    assert [*found.values()] == [{5: 7, 9: 8}]


@pytest.mark.parametrize("name", ["cheetah-run-backwards.csv", "mw-door-open.csv"])
def test_a_longer_name_is_not_taken_for_our_task(cli, name):
    log = write(name, "step,reward,seed\n0,10,1\n9,500,1")
    assert "Give --task" in cli("figure", 5, "--runs", log, "--counts", "frames", status=2)


def test_of_a_resumed_log_the_later_branch_is_drawn(curves):
    log = write("lift.csv", "Wall time,Step,Value\n1,0,1\n2,20,2\n3,30,3\n4,25,4\n5,35,5")
    assert [*curves(log, "--counts", "frames").values()] == [{0: 1, 20: 2, 25: 4, 35: 5}]


def test_any_table_is_drawn_once_flags_name_its_columns(curves):
    flags = "--step-column", "t", "--column", "R", "--counts", "frames", "--level", "hard"
    expected = {("our method", "robosuite/lift", "hard", 1): {5: 7, 9: 8}}
    assert curves(write("lift.csv", "t,R,step\n5,7,1\n9,8,2"), *flags) == expected
    lines = ['{"t": 5, "R": 7}', '{"t": 6, "loss": 1}', '{"t": 9, "R": 8}']
    assert curves(write("lift/metrics.jsonl", "\n".join(lines)), *flags) == expected


def test_an_export_whose_axis_is_frames_needs_no_counts(curves):
    log = write("lift.csv", "eval/frame,run-1 - eval/episode_reward\n0,3\n9,2")
    assert [*curves(log).values()] == [{0: 3, 9: 2}]


def test_every_row_of_a_manifest_is_drawn_at_its_level(curves):
    write("lift.csv", "frame,a,b,episode_reward_easy\n0,1,2,3")
    rows = "lift.csv,a,\nlift.csv,b,hard\nlift.csv,episode_reward_easy,"
    found = curves(write("logs.csv", f"path,column,level\n{rows}"))
    assert {key[2]: curve[0] for key, curve in found.items()} == {"train": 1, "hard": 2, "easy": 3}


def test_a_distracting_log_gets_its_level_from_its_config_or_a_flag(curves):
    line = {"episode_reward": 800, "episode_reward_test_env": 300, "step": 1000}
    write("walker_walk/eval.log", json.dumps(line))
    found = curves("walker_walk", "--action-repeat", 4, "--level", "dcs-0.2")
    assert {key[2]: curve[4000] for key, curve in found.items()} == {"train": 800, "dcs-0.2": 300}
    args = "Namespace(action_repeat=4, eval_mode='distracting_cs', distracting_cs_intensity=0.1)"
    write("walker_walk/info.log", json.dumps({"args": args}))
    assert {key[2] for key in curves("walker_walk")} == {"train", "dcs-0.1"}


@pytest.mark.parametrize(
    "flag", [("--name", "B"), ("--task", "door"), ("--seed", 2), ("--counts", "steps")]
)
def test_a_flag_that_the_log_contradicts_is_refused(cli, flag):
    log = write("log.csv", "algorithm,task,seed,frame,return\nA,robosuite/lift,1,0,1")
    assert f"{flag[0]} is {flag[1]}, but" in cli("figure", 5, "--runs", log, *flag, status=2)


def test_credit_comes_from_the_content_or_a_flag(cli, read_csv):
    heading = "task,seed,agent,frame,hour,episode_reward,note"
    theirs = write("theirs.csv", f"{heading}\nwalker_walk,1,DrQ-v2,0,0,9,x")
    cli("figure", 5, "--runs", theirs)
    assert read_csv("figures/figure-5.csv")[0]["credit"].startswith("Yarats")
    cli("figure", 5, "--runs", write("lift.csv", "frame,return\n0,1"), "--credit", "Them 2024")
    assert read_csv("figures/figure-5.csv")[0]["credit"] == "Them 2024"
