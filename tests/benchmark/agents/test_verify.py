import json
import shutil

import pytest

from vigen.benchmark import cli
from vigen.files import file_sha256

AGENT = """
    class Agent:
        steps = 0

        def __init__(self, observation_space, action_space, weights):
            self.gain = float(open(weights).read())

        def reset(self):
            pass

        def act(self, observation):
            self.steps += 1
            return [self.gain * (observation["depth"].mean() + self.steps) % 1]
"""
FLAGS = ("--agent", "agent.py:Agent", "--weights", "w.bin")
SEEN = ("--image-size", 16, "--modalities", "depth")


@pytest.fixture
def verify(capfd, write):
    write("agent.py", AGENT), write("w.bin", "0.3")

    def call(*words, status=0):
        found = cli.main(["verify", "--json", "--workers", "1", *map(str, words)])
        printed, said = capfd.readouterr()
        assert found == status, printed + said
        return [check["verdict"] for check in json.loads(printed)["checks"]] if printed else said

    return call


def forge(run, episode, factor):
    """Change a return, and the hash that would have told."""
    episodes, info = run.folder / "episodes.csv", run.folder / "run.json"
    true = float(run.episodes["return"][episode])
    episodes.write_text(episodes.read_text().replace(repr(true), repr(true * factor)))
    fields = json.loads(info.read_text()) | {"episodes_sha256": file_sha256(episodes)}
    info.write_text(json.dumps(fields))


def test_one_changed_return_is_caught_and_rounding_is_told_apart(score, verify):
    score(*FLAGS, *SEEN, "--out", "run")
    assert verify("run", *FLAGS) == ["exact"] * 3
    forge(score.run, 0, 1 + 1e-8)
    assert verify("run", *FLAGS) == ["within rounding", "exact", "exact"]
    forge(score.run, 2, 1.01)
    assert verify("run", *FLAGS, status=1) == ["within rounding", "exact", "different"]


def test_the_recorded_settings_are_not_credited_to_flags(score, verify, capfd):
    score(*FLAGS, *SEEN, "--out", "run")
    capfd.readouterr()
    assert cli.main(["verify", "run", "--workers", "1", *FLAGS]) == 0
    said = capfd.readouterr().err
    assert "Playing 3 episodes again" in said and "--image-size" not in said


@pytest.mark.slow
def test_an_adaptive_agent_learns_again_and_other_weights_verify_nothing(score, verify, write):
    score(*FLAGS, *SEEN, "--adapt", "--out", "run")
    assert verify("run", *FLAGS, "--episodes", 2) == ["exact"] * 2
    write("w.bin", "0.4")
    assert "No record has the hash of w.bin" in verify("run", *FLAGS, status=2)


def test_each_rows_highest_return_is_played_first(score, verify):
    score(*FLAGS, *SEEN, "--out", "run", episodes=30)
    forge(score.run, 17, 3)
    assert verify("run", *FLAGS, "--episodes", 1, status=1) == ["different"]


def test_what_cannot_be_checked_is_inconclusive_and_an_edited_record_does_not_match(
    score, verify, write
):
    write("seed1.bin", "0.3"), write("seed2.bin", "0.4")
    factory = ("--agent", "agent.py:Agent", "--weights")
    score(*factory, "seed*.bin", *SEEN, "--out", "run", episodes=1)
    assert verify("run", *factory, "seed1.bin", status=3) == ["exact"]

    episodes = score.run.folder / "episodes.csv"
    true = float(score.run.episodes["return"][1])
    episodes.write_text(episodes.read_text().replace(repr(true), repr(5 * true)))
    assert verify("run", *factory, "seed1.bin", status=1) == ["exact"]


def test_a_record_without_actions_is_matched_or_else_inconclusive(score, verify):
    score(*FLAGS, *SEEN, "--out", "run")
    shutil.rmtree("run/actions")
    assert verify("run", *FLAGS) == ["exact"] * 3
    forge(score.run, 2, 1.3)
    assert verify("run", *FLAGS, status=3) == ["exact", "exact", "inconclusive"]


def test_rows_of_an_earlier_version_are_inconclusive(verify):
    agent = "reference:robosuite-door-drqv2-small"
    assert verify("DrQ-v2 (small, 10 demos)", "--agent", agent, status=3) == []


@pytest.mark.slow
def test_an_honest_run_matches_under_other_instructions(here, python):
    agent = ("--agent", "reference:robosuite-door-drqv2-small")
    flags = ("--suite", "robosuite", "--level", "hard", "--episodes", "3", "--out", "run")
    assert cli.main(["eval", *agent, *flags]) == 0
    assert json.loads((here / "run/run.json").read_text())["processor"]
    done = python(
        "import sys; from vigen.benchmark import cli; sys.exit(cli.main(sys.argv[1:]))",
        *("verify", "run", *agent),
        ATEN_CPU_CAPABILITY="default",
        ONEDNN_MAX_CPU_ISA="SSE41",
    )
    assert done.returncode == 0 and "within rounding" in done.stdout, done.stdout + done.stderr
