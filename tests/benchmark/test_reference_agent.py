import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

import vigen
from vigen.baselines import experts
from vigen.benchmark.evaluation.rollout import run_episodes

# Task: agent steps in which its agents show their skill, and a return that only skill earns.
SHORT_EPISODES = {
    "robosuite/door": (75, 20),
    "adroit/door": (50, 25),
    "dmc/cartpole-swingup": (150, 120),
}


def short_episode(source, task, pixels=True):
    env = TimeLimit(vigen.make(task, pixels=pixels), SHORT_EPISODES[task][0])
    agent = vigen.load_agent(source, env.observation_space, env.action_space)
    np.random.seed(0)  # for the random agent
    (outcome,) = run_episodes([env], agent, 7, [0])
    return outcome


@pytest.mark.parametrize(("pixels", "least", "most"), [(True, 8, 10), (False, 0, 1)])
@pytest.mark.slow
def test_the_reference_agent_lifts_the_cube_from_pixels(root, pixels, least, most):
    agent = vigen.load_agent("reference:robosuite-lift")
    envs = [TimeLimit(vigen.make("lift", pixels=pixels), 70) for _ in range(5)]
    outcomes = [o for k in (0, 5) for o in run_episodes(envs, agent, 0, range(k, k + 5))]
    assert least <= sum(outcome.success for outcome in outcomes) <= most
    assert (root / "baselines/reference/robosuite-lift.pt").stat().st_size <= 3_000_000


def test_the_expert_lifts_the_cube():
    env = vigen.make("lift", pixels=False).unwrapped
    for seed in range(5):
        env.reset(seed=seed)
        steps = [env.step(experts.lift(env.model, env.data)) for _ in range(40)]
        assert (steps[0][4]["success"], steps[-1][4]["success"], steps[-1][1]) == (False, True, 1)


@pytest.mark.parametrize(
    ("task", "steps", "least"), [("robosuite/door", 120, 70), ("dmc/cartpole-swingup", 500, 870)]
)
def test_a_scripted_expert_solves_its_task(task, steps, least):
    env = vigen.make(task, pixels=False).unwrapped
    for seed in range(3):
        env.reset(seed=seed)
        rewards = [env.step(experts.EXPERTS[task](env.model, env.data))[1] for _ in range(steps)]
        assert sum(rewards) > least


@pytest.mark.parametrize("task", SHORT_EPISODES)
@pytest.mark.parametrize("floor", ["zero", "random"])
def test_the_floors_stay_far_below_the_skilled_return(task, floor):
    assert short_episode(floor, task, pixels=False).total_reward < SHORT_EPISODES[task][1] / 2


@pytest.mark.parametrize(
    ("task", "suffix"),
    [
        ("robosuite/door", ""),
        ("adroit/door", ""),
        ("adroit/door", "-augmented"),
        ("dmc/cartpole-swingup", ""),
        ("dmc/cartpole-swingup", "-augmented"),
    ],
)
def test_a_reference_agent_solves_its_task_by_sight(task, suffix):
    source = f"reference:{task.replace('/', '-')}{suffix}"
    seeing, blind = (short_episode(source, task, pixels=pixels) for pixels in (True, False))
    assert seeing.total_reward > SHORT_EPISODES[task][1] > blind.total_reward
    description = vigen.load_agent(source).description
    assert (description.task, description.algorithm) == (task, f"distilled{suffix}")


def test_the_reference_agents_are_small(root):
    assert sum(path.stat().st_size for path in root.glob("baselines/reference/*")) <= 15_000_000


@pytest.mark.parametrize(("pixels", "least", "most"), [(True, 500, 1000), (False, 0, 150)])
def test_the_agent_that_learnt_by_reinforcement_swings_up_by_sight(pixels, least, most):
    agent = vigen.load_agent("reference:dmc-cartpole-swingup-drqv2-small")
    assert agent.description.kind == "checkpoint"  # and so not labelled as distilled
    repeat = agent.description.action_repeat
    envs = [vigen.make("cartpole-swingup", action_repeat=repeat, pixels=pixels) for _ in range(3)]
    outcomes = run_episodes(envs, agent, 0, range(3))
    assert least < np.mean([outcome.total_reward for outcome in outcomes]) < most
