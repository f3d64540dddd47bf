"""Frame stacks, depth, masks, joints, state and further cameras."""

import copy

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import ndimage

import vigen
from vigen.tasks.engine import mujoco
from vigen.tasks.render import gl_context
from vigen.tasks.sensors import OBJECT, ROBOT, SCENERY

EVERYTHING = ("rgb", "depth", "segmentation", "proprio", "state")
TWO = ("agentview", "robot0_eye_in_hand")


def played(env, steps=3):
    seen = [env.reset(seed=0)[0]]
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape))
    return seen + [env.step(action)[0] for action in actions]


def mujocos_own(env):
    """Depth and the number of each pixel's geom, as MuJoCo's own Python renderer gives them."""
    model, view = copy.copy(env.model), env._viewer.renderer._scene
    model.site_rgba[model.site_rgba[:, 3] < 1, 3] = 0
    gl_context.make_current()
    with mujoco.Renderer(model, 84, 84) as renderer:
        renderer.enable_depth_rendering()
        renderer.update_scene(env.data, env._task.camera, view._options)
        depth = renderer.render()
        renderer.enable_segmentation_rendering()
        numbers, kinds = renderer.render().transpose(2, 0, 1)
    return depth, np.where(kinds == mujoco.mjtObj.mjOBJ_GEOM.value, numbers, -1)


@pytest.mark.usefixtures("opengl")
@pytest.mark.filterwarnings("ignore::glfw.GLFWError")
@pytest.mark.parametrize(
    ("task", "robot", "thing"),
    [
        ("robosuite/door", "robot0_", "Door_"),
        ("dmc/cup-catch", "cup_part", "ball"),
        ("dmc/walker-walk", "torso", None),
        ("adroit/pen", "V_", "pen"),
    ],
)
def test_depth_and_masks_are_mujocos_under_both_renderers(task, robot, thing):
    options = {"modalities": ("depth", "segmentation"), "frame_stack": 1}
    with vigen.make(task, **options) as env, vigen.make(task, renderer="gl", **options) as other:
        ours, under_gl = played(env)[-1], played(other)[-1]
        depth, geoms = mujocos_own(env.unwrapped)
        names = np.array([env.unwrapped.model.geom(g).name if g >= 0 else "" for g in geoms.flat])
    within = ndimage.maximum_filter(geoms, 3) == ndimage.minimum_filter(geoms, 3)
    # On a flat face 1 / depth is linear, so its curvature shows the creases within a geom.
    bends = [abs(ndimage.convolve1d(1 / depth, [1, -2, 1], axis)) * depth**2 for axis in (0, 1)]
    near = within & (geoms >= 0) & (depth < 10) & (np.maximum(*bends) < 0.001)
    assert near.mean() > 0.15
    for seen in (ours, under_gl):
        assert abs(seen["depth"][0] - depth)[near].max() < 1e-3
        mask = seen["segmentation"].ravel()
        for prefix, value in ((robot, ROBOT), (thing, OBJECT)):
            shown = mask[np.char.startswith(names, prefix)] if prefix else np.array([value])
            assert (shown == value).mean() > 0.6  # with their edges
        assert (
            mask[within.ravel() & np.isin(names, ["floor", "ground", "table"])] == SCENERY
        ).all()
    assert (ours["segmentation"] == under_gl["segmentation"])[0][within].mean() >= 0.99


def test_more_sensors_leave_the_pixels_alone_and_every_camera_is_shifted():
    with vigen.make("lift", "hard") as env, vigen.make("lift", cameras=TWO) as plain:
        usual, unshifted = played(env), played(plain)
    with vigen.make("lift", "hard", modalities=EVERYTHING, cameras=TWO) as env:
        seen = played(env)
        assert all(each in env.observation_space for each in seen)
    np.testing.assert_array_equal([each["pixels"] for each in seen], usual)
    images = {
        f"{key}{end}" for key in ("pixels", "depth", "segmentation") for end in ("", f"_{TWO[1]}")
    }
    assert set(seen[0]) == images | {"joints", "state"}
    hand = f"pixels_{TWO[1]}"
    assert abs(seen[0][hand].astype(int) - unshifted[0][hand]).mean() > 10
    np.testing.assert_array_equal(seen[3]["depth"][:2], seen[2]["depth"][1:])


def test_a_camera_level_moves_each_camera_in_its_own_way():
    def offsets(level):
        with vigen.make("cartpole-swingup", level, cameras="fixed,lookatcart") as env:
            env.reset(seed=0)
            return env.unwrapped.model.cam_pos.copy()

    first, second = offsets("camera-hard") - offsets("train")
    assert first.all() and second.all() and (first != second).all()


@pytest.mark.parametrize("frames", [1, 5])
def test_a_stack_ends_with_the_same_frames(frames):
    usual = played(vigen.make("cartpole-swingup"), 5)[-1]
    seen = played(vigen.make("cartpole-swingup", frame_stack=frames), 5)[-1]
    assert seen.shape == (3 * frames, 84, 84)
    np.testing.assert_array_equal(seen[-9:], usual[-3 * frames :])


@pytest.mark.parametrize(
    ("task", "variant", "joints"),
    [
        *(("lift", arm, 8) for arm in ("IIWA", "Kinova3")),
        ("two-arm-peg-in-hole", None, 14),
        ("walker-walk", None, 6),
        ("unitree-walk", None, 12),
        ("adroit/hammer", None, 24),
    ],
)
def test_joints_are_the_robots_own(task, variant, joints):
    level = "cross-embodiment" if variant else None
    with vigen.make(task, level, variant=variant, modalities=EVERYTHING, pixels=False) as env:
        seen = played(env)[-1]
        assert seen in env.observation_space and seen["joints"].shape == (joints,)
        assert np.isin(seen["joints"], seen["state"][: env.unwrapped.model.nq]).all()


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_the_state_holds_a_goal_that_only_the_model_knows():
    env = vigen.make("reacher-easy", modalities=["rgb", "state"], image_size=16)
    check_env(env.unwrapped, skip_render_check=True)
    state = env.reset(seed=1)[0]["state"]
    np.testing.assert_allclose(state[-3:], env.unwrapped.model.geom("target").pos, atol=1e-7)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"modalities": "rgb dept"}, "Did you mean 'depth'"),
        ({"modalities": "state"}, "must include one of rgb"),
        ({"cameras": ["fixd"]}, "Did you mean 'fixed'"),
        ({"cameras": "fixed", "camera": "lookatcart"}, "either camera or cameras"),
        ({"frame_stack": 0}, "frame_stack must be"),
    ],
)
def test_bad_sensors_are_refused(options, advice):
    with pytest.raises(vigen.InputError, match=advice):
        vigen.make("cartpole-swingup", pixels=False, **options)
