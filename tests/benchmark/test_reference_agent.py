import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

import vigen
from vigen.baselines import experts
from vigen.benchmark.distill import Settings, distill
from vigen.benchmark.rollout import run_episodes


@pytest.mark.parametrize(("pixels", "least", "most"), [(True, 8, 10), (False, 0, 1)])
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


def test_distilling_with_one_seed_twice_gives_the_same_agent(tmp_path):
    observation = np.random.default_rng(0).integers(256, size=(9, 84, 84), dtype=np.uint8)
    actions = []
    for seed in (1, 1, 2):
        settings = Settings(seed=seed, rounds=3, episodes=1, steps=4, updates=14, batch_size=4)
        distill("robosuite/lift", tmp_path / "agent.pt", settings)
        actions.append(vigen.load_agent(tmp_path / "agent.pt").act(observation).tolist())
    assert actions[0] == actions[1] != actions[2]
