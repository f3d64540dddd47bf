import json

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


@pytest.mark.slow
def test_an_adaptive_agent_learns_again_and_other_weights_verify_nothing(score, verify, write):
    score(*FLAGS, *SEEN, "--adapt", "--out", "run")
    assert verify("run", *FLAGS, "--episodes", 2) == ["exact"] * 2
    write("w.bin", "0.4")
    assert "No agent given has the hash of agent.py:Agent" in verify("run", *FLAGS, status=2)


@pytest.mark.parametrize(
    ("method", "agent"),
    [
        ("DrQ-v2 (small, 10 demos)", "robosuite-door-drqv2-small"),
        ("SVEA (small, 10 demos)", "robosuite-door-svea-small"),
    ],
)
@pytest.mark.slow
def test_the_shipped_door_baselines_match_their_rows(verify, method, agent):
    assert len(verify(method, "--agent", f"reference:{agent}", "--episodes", 3, "--seed", 0)) == 3
