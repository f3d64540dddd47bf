import numpy as np

from vigen.tasks.robosuite.simulation import RobosuiteSimulation


def test_contacts_are_found_as_robosuite_finds_them():
    simulation = RobosuiteSimulation("lift", None, ())
    simulation.reset(0)
    stock = simulation._stock
    gripper = stock.robots[0].gripper
    groups = [stock.cube, gripper, gripper.important_geoms["left_fingerpad"], "table_collision"]
    down = np.array([0, 0, -1, 0, 0, 0, 1.0])
    answers = set()
    for _ in range(40):  # the hand comes down on the cube or the table
        simulation.step(down)
        for first in groups:
            for second in [*groups, None]:
                touches = stock.check_contact(first, second)
                assert touches == type(stock).check_contact(stock, first, second)
                if first is gripper and second is None:
                    answers.add(touches)
    assert answers == {False, True}


def test_the_peg_is_measured_anew_after_each_step():
    simulation = RobosuiteSimulation("two-arm-peg-in-hole", None, ())
    simulation.reset(0)
    stock = simulation._stock
    rewards = set()
    for action in np.random.default_rng(0).uniform(-1, 1, (5, 12)):
        rewards.add(reward := simulation.step(action).reward)
        assert reward == stock.reward(action)
    assert len(rewards) == 5
