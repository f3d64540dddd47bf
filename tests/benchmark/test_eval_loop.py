"""The loop by itself, on a counting environment that makes each slot's history visible."""

import random

import gymnasium
import numpy as np
import pytest
import torch

from vigen.baselines.agents import BATCH_SIZE
from vigen.benchmark.agents.seeding import agent_randomness
from vigen.benchmark.evaluation.rollout import AgentError, run_episodes


class Counter(gymnasium.Env):
    """Episode k shows k + 1, lasts k + 2 steps, and pays the sum of the action."""

    action_space = gymnasium.spaces.Box(-1, 1, (2,))

    def __init__(self, wrap=lambda pixels: pixels):
        self.wrap = wrap

    def reset(self, *, seed, options):
        self.left = options["episode"] + 2
        self.observation = self.wrap(np.array([options["episode"] + 1], np.uint8))
        return self.observation, {"scene": options["episode"] % 3}

    def step(self, action):
        self.left -= 1
        return self.observation, action.sum(), False, not self.left, {"success": not self.left}


class Scripted:
    def __init__(self, *actions):
        self.actions = iter(actions)

    def act(self, observation):
        return next(self.actions)


@pytest.mark.parametrize("joints", [False, True])
def test_each_episode_keeps_its_slot_in_a_batch_of_fixed_size(joints):
    shown = []

    class Batched:
        def act_batch(self, observations):
            pixels = observations["pixels"] if joints else observations
            shown.append(pixels[:, 0].tolist())
            return np.where(pixels > 0, pixels / 16, np.nan).repeat(2, axis=1)

    def wrap(pixels):
        return {"pixels": pixels, "joints": np.ones(3)} if joints else pixels

    outcomes = run_episodes([Counter(wrap) for _ in range(BATCH_SIZE)], Batched(), 0, [6, 8])
    assert shown == [[0, 7, 0, 9, 0]] * 8 + [[0, 0, 0, 9, 0]] * 2
    assert [(o.episode, o.scene, o.length, o.total_reward, o.success) for o in outcomes] == [
        (6, 0, 8, 8 * 7 / 8, True),
        (8, 2, 10, 10 * 9 / 8, True),
    ]


def test_an_agent_without_act_batch_never_gets_two_episodes():
    with pytest.raises(ValueError, match="1 slots"):
        run_episodes([Counter(), Counter()], Scripted(), 0, [0, 1])


def test_tensors_are_accepted_and_large_values_clipped_and_counted():
    tensor = torch.tensor([3.0, 0.5], dtype=torch.bfloat16, requires_grad=True)
    (outcome,) = run_episodes([Counter()], Scripted(tensor, [-3, 1]), 0, [0])
    assert (outcome.total_reward, outcome.clipped) == (1.5, 2)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([0, np.nan], r"\[0.0, nan\]"),
        ([np.inf, 0], r"\[inf, 0.0\]"),
        ([0, 0, 0], r"shape \(3,\), not \(2,\)"),
        ([[0, 0]], r"shape \(1, 2\), not \(2,\)"),
        (0.5, r"shape \(\), not \(2,\)"),
        (None, "a NoneType"),
        (["0", "1"], "a list"),
        (([0, 0], None), "a tuple"),
    ],
)
def test_a_bad_action_names_the_episode_and_step(action, message):
    with pytest.raises(AgentError, match=f"in episode 3 at step 1, it returned {message}"):
        run_episodes([Counter()], Scripted([0, 0], action), 0, [3])


def test_the_simulators_error_is_not_blamed_on_the_agent():
    env = Counter()
    env.step = lambda action: 1 / 0
    with pytest.raises(ZeroDivisionError):
        run_episodes([env], Scripted([0, 0]), 0, [0])


def test_an_agents_random_numbers_follow_its_episode_and_leave_the_callers_alone():
    def draw():
        return random.random(), np.random.rand(), torch.rand(1).item()

    def draw_in(seed, episode):
        with agent_randomness(seed, episode):
            return draw()

    with agent_randomness(9, 9):
        first = draw_in(0, 1)
        assert draw() == draw_in(9, 9)
    assert draw_in(0, 1) == first
    assert not set(first) & {*draw_in(0, 2), *draw_in(1, 1)}
