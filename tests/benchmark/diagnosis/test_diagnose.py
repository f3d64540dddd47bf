import dataclasses
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import vigen
from vigen.baselines.checkpoint import save_checkpoint
from vigen.baselines.loading.load import REFERENCE_FOLDER
from vigen.baselines.networks import DrQV2Policy, SmallPolicy
from vigen.benchmark import cli
from vigen.benchmark.diagnosis.ablations import TOGETHER, plan_conditions
from vigen.benchmark.diagnosis.subject import find_subjects
from vigen.benchmark.evaluation import jobs
from vigen.benchmark.evaluation.estimates import estimate_score
from vigen.benchmark.evaluation.training_frames import capture
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.loader import levels_of
from vigen.tasks import registry
from vigen.tasks.shifts.checks import check_level

pytestmark = pytest.mark.usefixtures("no_workers")
ONE_CONDITION = ["--factor", "camera", "--intensity", "1"]


@pytest.mark.parametrize(
    ("agent", "harmful"),
    [
        ("NeedsItsCamera", ["camera", "motion", "sensor", "roll", "shift"]),
        # Noise changes the sky's pixels too, and a roll puts the floor where the sky was.
        pytest.param(
            "NeedsItsBackground", ["background", "sensor", "roll"], marks=pytest.mark.slow
        ),
    ],
)
def test_a_planted_weakness_is_named_first(rocking, diagnose, agent, harmful):
    found = diagnose(*rocking(agent), "--intensity", 1)
    assert found["verdict"][0].startswith(f"The factor that hurts most is {harmful[0]}.")
    assert found["harmful_factors"] == harmful and found["beats_floors"]
    drops = {row["name"]: row["drop"] for row in found["rows"] if row["part"] == "factor"}
    assert next(iter(drops)) == harmful[0] and len(drops) == 9
    assert {name for name, drop in drops.items() if drop} >= {*harmful, TOGETHER}
    assert not drops["color"] and not drops["light"]
    verdict = " ".join(found["verdict"])
    held = re.search(r"With ([\w, ]+) all together", verdict)[1].split(", ")
    assert "color" in held and "roll" not in held and "roll is the camera turning" in verdict


@pytest.mark.parametrize(
    ("agent", "best_fix"),
    [
        ("UpsideDown", "flip: upside down"),
        pytest.param("Bgr", "channel order: BGR", marks=pytest.mark.slow),
        pytest.param("UnitRange", "input scale: 0 to 1", marks=pytest.mark.slow),
    ],
)
def test_a_planted_mismatch_is_found_and_its_wrapper_mends_it(rocking, diagnose, agent, best_fix):
    found = diagnose(*rocking(agent), "--out", "out")
    assert found["restored_by"] == best_fix and not found["beats_floors"]
    assert "--agent out/restored.csv" in found["verdict"][0]
    assert not Path("out/episodes/shifted").exists()
    mended = vigen.evaluate("out/restored.csv", "dmc", "train", episodes=2, progress=False)
    assert mended["return"].tolist() == [16, 16]


@pytest.mark.slow
def test_a_wrong_action_repeat_is_found(rocking, diagnose):
    found = diagnose(*rocking("Slow"), "--action-repeat", 4, figures=True)
    assert Path(found["report"]).with_name("suspects.pdf").exists()
    assert found["restored_by"] == "action repeat: 1"
    assert "--action-repeat 1" in found["verdict"][0]


@pytest.mark.slow
def test_a_small_gain_is_not_named_as_the_cause(rocking, diagnose):
    found = diagnose(*rocking("TimidBgr"), *ONE_CONDITION, "--episodes", 2)
    assert found["verdict"][0].startswith("One change may help. Channel order: BGR.")
    assert found["restored_by"] is None
    assert any(row["part"] == "factor" for row in found["rows"])


@pytest.mark.slow
def test_an_agent_at_the_floors_is_called_out_and_no_factor_is_blamed(rocking, diagnose):
    found = diagnose(*rocking("Blind"), *ONE_CONDITION)
    assert "does not clearly beat the floors" in found["verdict"][0]
    assert "No change to its input" in found["verdict"][1]
    assert (found["harmful_factors"], found["restored_by"]) == ([], None)
    page = Path(found["report"]).read_text()
    assert "input scale: 0 to 1 failed" in page and "only &lt;b&gt;bytes" in page


def test_drops_are_paired_and_a_second_run_resumes(rocking, diagnose, monkeypatch):
    """With a real network on the real reward, cut short."""
    cartpole = registry.find_task("dmc/cartpole-swingup")
    short = dataclasses.replace(cartpole, horizon=40)
    monkeypatch.setitem(registry._TASKS, short.id, short)
    monkeypatch.setattr("vigen.benchmark.evaluation.input_checks.is_suspicious", lambda *_: False)
    frames = capture(short, image_size=84, renderer="portable")
    frames["pixels"] = (0.8 * frames["pixels"]).round().byte()
    reference = torch.load(REFERENCE_FOLDER / "dmc-cartpole-swingup.pt")
    torch.save(reference | {"training_frames": frames}, "agent.pt")
    flags = ["--agent", "agent.pt", "--episodes", 4, *ONE_CONDITION]
    folder = Path(diagnose(*flags, figures=True)["report"]).parent
    scored = vigen.evaluate(flags[1], "dmc", ["train", "camera-hard"], episodes=4, progress=False)
    clean, shifted = (scored[scored["level"] == k]["return"] for k in ("train", "camera-hard"))
    expected = stats.ttest_rel(clean, shifted).confidence_interval()
    table = pd.read_csv(folder / "diagnosis.csv")
    [row] = table[table["part"] == "factor"].to_dict("records")
    assert (row["drop_low"], row["drop_high"]) == pytest.approx(tuple(expected))
    assert row["drop_low"] < row["drop_high"]
    assert table[table["part"] == "scene"]["mean"].tolist() == pytest.approx(shifted.tolist())
    page = (folder / "report.html").read_text()
    assert "not as first scored" not in page and 'id="strips"' in page
    assert page.index("20% darker") < page.index('id="factors"') < page.index('alt="stored"')

    files = {path: path.read_bytes() for path in folder.glob("*.*")}
    assert {path.name for path in files if files[path].startswith(b"%PDF")} == {
        *("drops.pdf", "strength.pdf", "scenes.pdf")
    }
    played, score = [], jobs.Scorer.score
    monkeypatch.setattr(jobs.Scorer, "score", lambda *a: played.append(a[1]) or score(*a))
    diagnose(*flags, figures=True)
    assert played and all(job.video_episodes for job in played)
    assert files == {path: path.read_bytes() for path in folder.glob("*.*")}


@pytest.mark.parametrize("command", [["diagnose", *ONE_CONDITION], ["eval", "--level", "train"]])
def test_a_changed_training_frame_is_reported_once_before_scoring(
    rocking, capsys, monkeypatch, command
):
    frames = capture(registry.find_task("rocking"), image_size=84, renderer="portable")
    frames["pixels"] = frames["pixels"].flip(1)
    facts = {"algorithm": "mine", "task": "dmc/rocking", "train_seed": 1, "action_repeat": 8}
    save_checkpoint("agent.pt", SmallPolicy(1), **facts, training_frames=frames)

    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(jobs.Scorer, "score", stop)
    assert cli.main([*command, "--agent", "agent.pt", "--suite", "dmc"]) == 1
    assert capsys.readouterr().err.count("training frames are upside down") == 1


@pytest.mark.parametrize("suite", registry.suites())
def test_every_factor_of_a_suite_is_run_alone_and_with_the_others(suite):
    conditions = plan_conditions(suite, None, (), ())
    tests = [level for level in levels_of(suite).values() if not level.training]
    factors = {name for level in tests for name in level.factor_names}
    parts = {"roll": {"camera"}, "shift": {"camera"}} if suite == "dmc" else {}
    assert {condition.factor for condition in conditions} == {*factors, *parts, TOGETHER}
    assert len({condition.level.name for condition in conditions}) == len(conditions)
    for condition in conditions:
        expected = (parts | {TOGETHER: factors - {"embodiment"}}).get(
            condition.factor, {condition.factor}
        )
        assert set(condition.level.factor_names) == expected
        assert condition.level.intensity == (condition.strength or 1)
        for task in registry.tasks_of(suite) if suite != "carla" else ():
            check_level(condition.level, task.scene, task.simulation_class().parts(task.scene))


@pytest.mark.slow
def test_a_level_gives_its_factors_and_its_action_repeat_to_the_clean_twins(rocking, diagnose):
    Path("mine.yaml").write_text("camera: {position: 0.1}\naction_repeat: {all: 1}")
    found = diagnose(*rocking("Slow"), "--level", "mine.yaml", "--intensity", 1)
    assert found["verdict"][0].startswith("No factor alone clearly lowers")
    scores = [(row["name"], row["mean"]) for row in found["rows"] if row["part"] != "scene"]
    assert (scores[0], scores[3:]) == (("clean", 16), [("camera", 16)])


def test_an_interval_keeps_to_the_scores_that_are_possible():
    scores = [100, 100, 100, 0]
    exact = estimate_score(registry.find_task("adroit/pen"), scores).interval
    assert exact == pytest.approx((19.41, 99.37), abs=0.01)  # Clopper and Pearson's, for 3 of 4
    low, high = estimate_score(registry.find_task("walker-walk"), scores).interval
    assert low == 0 and high > 100


def foreign(name, action_size):
    """A bare state dict of DrQ-v2."""
    torch.save(DrQV2Policy(action_size, hidden_size=8, feature_size=4).state_dict(), name)
    return name


def test_the_task_comes_from_the_checkpoint_or_from_its_shapes(here):
    def task_of(agent, task=None, suite=""):
        request = EvaluationRequest([agent], suite, ["train"], tasks=task and [task])
        [subject] = find_subjects(request)
        return subject.entry.task.id

    assert task_of("reference:adroit-door") == "adroit/door"
    assert task_of("reference:adroit-door", "door") == "adroit/door"
    assert task_of(foreign("seven.pt", 7), "Door") == "robosuite/door"
    assert task_of(foreign("four.pt", 4), "hopper_hop") == "dmc/hopper-hop"
    assert task_of("zero", "door", "adroit") == "adroit/door"
    Path("config.yaml").write_text("task_name: Lift")
    assert task_of("seven.pt") == "robosuite/lift"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent seven.pt", "may be for robosuite/door, robosuite/lift. Choose one with --task"),
        ("--agent seven.pt --task walker-walk", "Tasks that fit: robosuite/door"),
        ("--agent zero", "names no task"),
        ("--agent missing.pt", "no such file"),
        ("--agent zero --task walker-walk --episodes 1", "needs 2 episodes"),
        ("--agent zero --task walker-walk --factor weather", "No level of dmc changes weather"),
        ("--agent zero --task walker-walk --intensity 0", "is the clean scene"),
        ("--agent zero --task walker-walk --intensity nan", "The intensity is nan"),
        ("--agent zero --task walker-walk --level gb-train", "changes nothing"),
        ("--agent zero --task walker-walk --out run", "holds a run of vigen-eval"),
        ("--agent zero --task walker-walk --out seven.pt", "Cannot write to"),
    ],
)
def test_bad_input_is_refused_before_any_work(here, capsys, flags, message):
    foreign("seven.pt", 7)
    Path("run").mkdir()
    Path("run/run.json").write_text("{}")
    assert cli.main(["diagnose", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert not list(Path().rglob("episodes.csv"))


def test_several_methods_and_seeds_give_a_line_each_against_strength(rocking, diagnose, here):
    _, planted, *flags = rocking("NeedsItsCamera")
    for seed in (1, 2):
        torch.manual_seed(seed)
        facts = {"task": "dmc/rocking", "train_seed": seed, "action_repeat": 2}
        save_checkpoint(here / f"nets/{seed}.pt", SmallPolicy(1), algorithm="net", **facts)
    sweep = "--factor", "distraction", "--intensity", 0.1, 0.5, "--style", "paper", "--out", "out"
    rows = diagnose("--agent", planted, "nets", *flags, "--episodes", 2, *sweep)["rows"]
    lines = {(row["method"], row["seeds"], row["ci_over"]) for row in rows}
    assert lines == {("planted.py:NeedsItsCamera", 1, "episodes"), ("net", 2, "training seeds")}
    own = {row["strength"]: row["mean"] for row in rows if row["seeds"] == 1}
    assert list(own) == [0, 0.1, 0.5] and own[0] == 8 > own[0.5]  # at DMC-GB's repeat of 4
    assert {"strength.pdf", "strength.tex", "strength.csv"} < {p.name for p in here.glob("out/*")}


def test_every_factors_curve_is_played_at_one_action_repeat(rocking, diagnose, here):
    _, planted, *flags = rocking("NeedsItsCamera")
    facts = {"task": "dmc/rocking", "train_seed": 1, "action_repeat": 2}
    save_checkpoint(here / "net.pt", SmallPolicy(1), algorithm="net", **facts)
    sweep = "--factor", "light", "distraction", "--intensity", 0.1, "--out", "out"
    diagnose("--agent", planted, "net.pt", *flags, "--episodes", 2, *sweep)
    episodes = pd.read_csv(here / "out/episodes/episodes.csv")
    own = episodes[episodes["agent"] != "net"]
    assert {"train", "dcs-0.1", "hard-light-x0.1"} <= set(own["level"])
    assert own["length"].nunique() == 1


def test_a_factory_is_diagnosed_with_its_weights_and_python(rocking, diagnose):
    Path("agent.py").write_text(
        "import numpy as np\n"
        "class Agent:\n"
        "    def __init__(self, observations, actions, weights):\n"
        "        self.action = np.load(weights)\n"
        "    def act(self, observation):\n"
        "        return self.action\n"
    )
    np.save("weights.npy", np.ones(1))
    own = ["--weights", "weights.npy", "--python", sys.executable]
    with pytest.MonkeyPatch.context() as patch:  # its score is low, and the trials take long
        patch.setattr("vigen.benchmark.evaluation.input_checks.is_suspicious", lambda *_: False)
        flags = ["--agent", "agent.py:Agent", "--task", "rocking", "--episodes", 2]
        found = diagnose(*flags, *own, *ONE_CONDITION)
    assert {row["name"] for row in found["rows"]} == {"clean", "zero", "random", "camera"}
