"""The compiled controller against robosuite's own."""

import numpy as np
import pytest

from vigen.tasks.engine import mujoco
from vigen.tasks.robosuite import control
from vigen.tasks.robosuite.arm import Arm
from vigen.tasks.robosuite.catalog import TASKS
from vigen.tasks.robosuite.scenes import ARMS
from vigen.tasks.robosuite.simulation import RobosuiteSimulation
from vigen.tasks.robosuite.stock import build_stock, global_seed


def reset_stock(env):
    with global_seed(3):
        env.reset()
    for robot in env.robots:
        robot.controller.update(force=True)  # it was made before the fingers were placed


@pytest.mark.parametrize("task", ["lift", "two-arm-peg-in-hole"])
@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.slow
def test_torques_match_robosuite_from_the_same_state(task, arm):
    env = build_stock(task, arm)
    reset_stock(env)
    model, data = env.sim.model._model, env.sim.data._data
    ours = [Arm(robot, model, data) for robot in env.robots]
    for one in ours:
        one.start()
    random, unsaturated = np.random.default_rng(0), 0
    for step in range(40):
        actions = random.uniform(-1, 1, (len(ours), ours[0].action_size))
        actions[:, 3:] *= step % 4 > 0  # no turn holds the goal, and no grip holds the fingers
        for substep in range(25):
            mujoco.mj_forward(model, data)
            for one, action in zip(ours, actions, strict=True):
                if substep == 0:
                    one.command(action)
                one.actuate()
            controls = data.ctrl.copy()
            data.ctrl[:] = np.nan
            env._pre_action(actions.ravel(), policy_step=substep == 0)
            assert abs(controls - data.ctrl).max() <= 1e-9
            unsaturated += (abs(controls) < model.actuator_ctrlrange[:, 1]).mean() / 1000
            mujoco.mj_step(model, data)
    assert unsaturated > 0.5


@pytest.mark.parametrize("task", TASKS)
def test_an_episode_follows_robosuite_s(task):
    stock, ours = build_stock(task, "Panda"), RobosuiteSimulation(task, None, ())
    reset_stock(stock)
    ours.reset(3)
    for action in np.random.default_rng(0).uniform(-1, 1, (15, stock.action_dim)):
        assert ours.step(action).reward == pytest.approx(stock.step(action)[1], abs=1e-7)
        assert ours.data.qpos == pytest.approx(stock.sim.data.qpos, abs=1e-7)


def test_a_lost_direction_gives_finite_torques():
    simulation = RobosuiteSimulation("lift", None, ())
    simulation.reset(0)
    simulation.data.qpos[:7] = 0  # stretched out, with three joint axes in one line
    simulation.step(np.ones(7))
    assert np.isfinite(simulation.data.ctrl).all()
    assert control._factor(np.diag([2.0, 0.0, 4.0])).diagonal().tolist() == [0.5, 0, 0.25]


def test_wipe_feels_the_table_and_ends_as_in_robosuite(capsys):
    stock, ours = build_stock("wipe", "Panda"), RobosuiteSimulation("wipe", None, ())
    reset_stock(stock)
    ours.reset(3)
    press_down, forces = np.array([0, 0, -1.0, 0, 0, 0]), []
    for _ in range(100):
        outcome = ours.step(press_down)
        assert capsys.readouterr().out == ""
        _, reward, has_ended, _ = stock.step(press_down)
        assert (outcome.reward, outcome.terminated) == (pytest.approx(reward, abs=1e-7), has_ended)
        forces.append(np.linalg.norm(stock.robots[0].recent_ee_forcetorques.current[:3]))
        if has_ended:
            break
    assert has_ended and max(forces) > 10
