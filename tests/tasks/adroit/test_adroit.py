import gymnasium
import gymnasium_robotics
import numpy as np
import pytest

import vigen
from vigen.baselines.dapg import DapgExpert
from vigen.tasks.adroit.simulation import AdroitSimulation
from vigen.tasks.adroit.state import expert_observation
from vigen.tasks.engine import mujoco

gymnasium.register_envs(gymnasium_robotics)

HAND_IN_QPOS = {"door": slice(4, -2), "hammer": slice(2, -7), "pen": slice(None, -6)}


def started(scene, seed=0):
    simulation = AdroitSimulation(scene, None, ())
    simulation.reset(seed)
    return simulation


def step_from(simulation, **joints):
    """The outcome of a step that takes no time, so that it scores exactly these positions."""
    simulation.model.opt.timestep = 1e-12
    for name, position in joints.items():
        simulation.data.joint(name).qpos = position
    return simulation.step(np.zeros(simulation.model.nu))


@pytest.mark.parametrize("scene", HAND_IN_QPOS)
def test_episodes_equal_gymnasium_robotics(scene):
    stock = gymnasium.make(f"AdroitHand{scene.title()}-v1").unwrapped
    stock.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_NATIVECCD
    ours = started(scene)
    random = np.random.default_rng(0)
    for seed in (3, 4):  # the second also shows that nothing is left of the first
        expected, _ = stock.reset(seed=seed)
        ours.reset(seed)
        for action in random.uniform(-1, 1, (12, ours.model.nu)).astype(np.float32).repeat(8, 0):
            observed = expert_observation(scene, ours.model, ours.data)
            np.testing.assert_allclose(observed, expected, rtol=0, atol=1e-12)
            expected, *_ = stock.step(action)
            ours.step(action)
            assert np.array_equal(ours.data.qpos, stock.data.qpos)
            assert np.array_equal(ours.data.qvel, stock.data.qvel)
        assert ours.joints().dtype == np.float32
        assert np.array_equal(ours.joints(), np.float32(stock.data.qpos[HAND_IN_QPOS[scene]]))


@pytest.mark.parametrize(
    ("angle", "reward"),
    [(0.0, -0.0123245), (0.57, 0.095), (1.07, 0.49875), (1.37, 0.9998), (1.57, 1.0)],
)
def test_door_reward(angle, reward):
    assert step_from(started("door"), door_hinge=angle).reward == pytest.approx(reward)


# The nail's head starts 91 mm from its goal.
@pytest.mark.parametrize(("depth", "reward"), [(0.0, -0.0091), (0.076, 0.2485), (0.086, 0.9995)])
def test_hammer_reward(depth, reward):
    assert step_from(started("hammer"), nail_dir=depth).reward == pytest.approx(reward)


@pytest.mark.parametrize(
    ("turn", "shift", "reward", "success"),
    [(0.31, 0.07, 1, True), (0.33, 0.0, 0, False), (0.0, 0.08, 0, True)],  # cos(0.318) = 0.95
)
def test_pen_reward_needs_the_pen_held_but_its_goal_does_not(turn, shift, reward, success):
    simulation = started("pen")
    simulation.model.body("target").quat = simulation.model.body("Object").quat
    outcomes = [step_from(simulation, OBJRx=turn, OBJTy=shift) for _ in range(26)]
    assert outcomes[-1] == (reward, success, False)


@pytest.mark.parametrize(("drop", "ended"), [(0.17, False), (0.18, True)])
def test_pen_ends_when_it_falls(drop, ended):
    assert step_from(started("pen"), OBJTx=drop).terminated is ended  # it starts 0.25 m up


@pytest.mark.parametrize(
    ("scene", "joint", "short", "enough"),
    [("door", "door_hinge", 1.39, 1.41), ("hammer", "nail_dir", 0.080, 0.082)],
)
def test_success_takes_26_steps_at_the_goal_in_one_episode(scene, joint, short, enough):
    simulation = started(scene)
    for seed in range(2):
        simulation.reset(seed)
        positions = [enough] * 20 + [short] * 10 + [enough] * 6 + [short]
        successes = [step_from(simulation, **{joint: at}).success for at in positions]
        assert successes == [False] * 35 + [True] * 2


@pytest.mark.parametrize(
    ("scene", "joint", "handle"), [("door", "ARTz", "S_handle"), ("hammer", "ARRx", "tool")]
)
def test_a_hand_nearer_the_handle_never_scores_lower(scene, joint, handle):
    simulation = started(scene)
    reward_at = {}
    for position in (-0.2, 0.0, 0.2):
        reward = step_from(simulation, **{joint: position}).reward
        offset = simulation.data.site("S_grasp").xpos - simulation.data.site(handle).xpos
        reward_at[np.linalg.norm(offset).round(3)] = round(reward, 9)
    nearest_first = [reward_at[distance] for distance in sorted(reward_at)]
    assert len(nearest_first) == 3
    assert nearest_first == sorted(nearest_first, reverse=True)


@pytest.mark.parametrize(
    ("scene", "painted", "kept"),
    [
        ("door", ("palm", "door", "latch"), ("world", "table", "frame")),
        ("hammer", ("palm", "nail", "Object"), ("world", "table", "nail_board")),
    ],
)
def test_a_palette_paints_what_has_no_colour_of_its_own(scene, painted, kept):
    model, untouched = started(scene).model, started(scene).model
    AdroitSimulation.parts(scene).paint_body(model, np.array([0.1, 0.2, 0.3]))
    changed = (model.geom_rgba != untouched.geom_rgba).any(axis=1)
    for body in painted + kept:
        assert set(changed[model.geom_bodyid == model.body(body).id]) == {body in painted}


def test_the_pens_are_opaque_and_keep_their_caps_when_painted():
    simulation = started("pen")
    model = simulation.model

    def shown():
        scene = mujoco.MjvScene(model, 200)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_addGeoms(
            model, simulation.data, mujoco.MjvOption(), mujoco.MjvPerturb(), everything, scene
        )
        geoms = [g for g in scene.geoms[: scene.ngeom] if g.objtype == mujoco.mjtObj.mjOBJ_GEOM]
        colors = {model.geom(geom.objid).name: geom.rgba.copy() for geom in geoms}
        return [colors[name] for name in ("pen", "target", "top")]

    np.testing.assert_allclose(shown(), [(0.6, 0.6, 0.6, 1)] * 2 + [(0, 0.5, 1, 1)])
    AdroitSimulation.parts("pen").paint_body(model, np.array([0.1, 0.2, 0.3]))
    np.testing.assert_allclose(shown(), [(0.1, 0.2, 0.3, 1)] * 2 + [(0, 0.5, 1, 1)])


def expert_succeeds(env, scene, expert, episode):
    env.reset(seed=0, options={"episode": episode})
    while True:
        state = expert_observation(scene, env.unwrapped.model, env.unwrapped.data)
        *_, terminated, truncated, info = env.step(expert(state))
        if info["success"] or terminated or truncated:
            return info["success"]


# In Gymnasium-Robotics they succeed in 20, 20 and 15 of 20 episodes.
@pytest.mark.parametrize(("scene", "least"), [("door", 19), ("hammer", 19), ("pen", 15)])
def test_the_dapg_experts_succeed(shared, scene, least):
    env = vigen.make(f"adroit/{scene}", pixels=False)
    expert = DapgExpert(shared / "assets" / "dapg" / f"{scene}.npz", *env.action_space.shape)
    assert sum(expert_succeeds(env, scene, expert, episode) for episode in range(20)) >= least
