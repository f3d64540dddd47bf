"""Before an agent is scored, or its stored score is reused, it is checked by playing."""

import pytest
import torch

import vigen
from vigen.baselines.loading.load import REFERENCE_FOLDER
from vigen.baselines.networks import DrQV2Policy
from vigen.benchmark.evaluation import input_checks

BY_A_VARIABLE = """
    import os

    class Agent:
        def __init__(self, observation_space, action_space):
            self.push = float(os.environ["PUSH"])

        def act(self, observation):
            return [self.push]
"""
# Only real frames move its mean, and the thread rules out a fork.
RUNNING_MEAN = """
    import threading

    threading.Thread(target=threading.Event().wait, daemon=True).start()

    class Agent:
        mean = 0

        def __init__(self, observation_space, action_space):
            pass

        def reset(self):
            pass

        def act(self, observation):
            holder = {holder}
            holder.mean += observation.mean() / 3000
            return [holder.mean]
"""
MIXING_ROWS = """
    class Agent:
        def __init__(self, *spaces):
            pass

        def act(self, observation):
            return self.act_batch(observation[None])[0]

        def act_batch(self, observations):
            brightness = observations.mean(axis=(1, 2, 3))[:, None]
            return 0.3 * brightness / brightness.mean()
"""
SHOWN_UPSIDE_DOWN = """
    import vigen

    class Agent:
        def __init__(self, observation_space, action_space, weights):
            self.agent = vigen.load_agent(weights)

        def reset(self):
            pass

        def act(self, observation):
            return self.agent.act(observation[:, ::-1].copy())
"""


def test_an_agent_that_a_variable_changed_does_not_get_its_old_score(score, write, monkeypatch):
    flags = ("--agent", f"{write('agent.py', BY_A_VARIABLE)}:Agent", "--out", "run")
    monkeypatch.setenv("PUSH", "0")
    before = score(*flags)
    assert score(*flags) == before and "3 of 3 episodes are done" in score.said
    monkeypatch.setenv("PUSH", "0.4")
    score(*flags, status=2)
    assert "no longer acts as it did" in score.said


@pytest.mark.parametrize("holder", ["self", "Agent"])
def test_nothing_crosses_episodes_in_an_agent_that_cannot_be_forked(score, write, holder):
    code = RUNNING_MEAN.format(holder=holder)
    in_one_process = score("--agent", f"{write('agent.py', code)}:Agent")
    with vigen.make("cartpole-swingup", action_repeat=100) as env:
        for episode, scored in enumerate(in_one_process):
            observation, _ = env.reset(seed=0, options={"episode": episode})
            mean, total = 0, 0
            for _ in range(10):
                mean += observation.mean() / 3000
                observation, reward, *_ = env.step([mean])
                total += reward
            assert scored == pytest.approx(total)


def test_rows_that_mix_are_played_one_at_a_time(score, write):
    alone = score("--agent", f"{write('agent.py', MIXING_ROWS)}:Agent", episodes=1)
    together = score("--agent", "agent.py:Agent")
    assert together[:1] == alone and "one episode at a time" in score.said

    code = {}
    exec(MIXING_ROWS.replace("\n    ", "\n"), code)
    options = {"task": "cartpole-swingup", "episodes": 3, "action_repeat": 100, "progress": False}
    assert vigen.evaluate(code["Agent"](), "dmc", "train", **options)["return"].tolist() == together


def test_a_factory_without_weights_is_given_the_device(score, write):
    code = """
        class Agent:
            def __init__(self, observation_space, action_space, device="a default"):
                assert device == "cpu"

            def act(self, observation):
                return [0]
    """
    assert score("--agent", f"{write('agent.py', code)}:Agent") == score("--agent", "zero")


def log(*returns):
    rows = [f"{1000 * (k + 1)},{value}" for k, value in enumerate(returns)]
    return "\n".join(["frame,episode_reward", *rows])


def test_a_snapshot_that_earns_far_less_than_its_log_says_is_stopped(score, write, monkeypatch):
    monkeypatch.setattr(input_checks, "_USUAL_REPEATS", (50,))  # the others take long
    write("run/eval.csv", log(100, 880, 900, 910))
    torch.manual_seed(0)
    torch.save(DrQV2Policy(1, feature_size=2, hidden_size=2).state_dict(), "run/snapshot.pt")
    score("--agent", "run/snapshot.pt", status=2)
    assert "eval.csv says 880" in score.said and "--weights-key" in score.said

    score("--agent", "run/snapshot.pt", "--skip-checks")
    assert any("its log" in reason for reason in score.run.info.protocols[0].off_protocol)

    write("run/eval.csv", log(900, 900, 10))  # it collapsed, so the log and the snapshot agree
    score("--agent", "run/snapshot.pt")
    assert not any("its log" in reason for reason in score.run.info.protocols[0].off_protocol)


@pytest.mark.slow
def test_the_check_against_the_log_names_the_mismatch(write, here):
    write("run/eval.csv", log(800, 800, 800))
    weights = here / "run/cartpole-swingup.bin"
    weights.write_bytes((REFERENCE_FOLDER / "dmc-cartpole-swingup.pt").read_bytes())
    agent = f"{write('agent.py', SHOWN_UPSIDE_DOWN)}:Agent"
    with pytest.raises(vigen.InputError, match=r"With another .*(flip|orientation)"):
        vigen.evaluate(agent, "dmc", "hard", weights=weights, progress=False)
