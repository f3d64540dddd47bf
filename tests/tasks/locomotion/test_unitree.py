import lzma
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from dm_control.utils.rewards import tolerance

from vigen.tasks.engine import mujoco
from vigen.tasks.locomotion.rewards import Motion, stand, walk
from vigen.tasks.locomotion.simulation import UnitreeSimulation
from vigen.tasks.render import View, open_renderer

TASKS = ("walk", "stand")
CROUCH = [0.05, 1.3, -2.69653] * 2 + [0.1, 1.3, -2.69653] * 2
WALKING_POSE = np.array([0.05, 0.22, -0.8] * 2 + [0.1, 0.68, 0.0] * 2)
# The paper defines these two in a file that the shared folder lacks.
MATERIALS = """<mujoco><asset>
  <material name="dark" rgba=".2 .2 .2 1" specular="0" shininess=".25"/>
  <material name="carbonfibre" rgba=".25 .25 .25 1" specular="0" shininess=".25"/>
</asset></mujoco>"""


def started(task, **options):
    simulation = UnitreeSimulation(f"unitree-{task}", None, (), **options)
    simulation.reset(0)
    return simulation


@pytest.fixture(scope="module", params=TASKS)
def paper(request, shared, root):
    """A task, and the model that the paper's own files give for it."""
    task, folder = request.param, shared / "assets" / "a1"
    common = Path(find_spec("dm_control").origin).parent / "suite" / "common"
    meshes = (root / "tasks" / "locomotion" / "meshes").glob("*.xz")
    files = {path.stem: lzma.decompress(path.read_bytes()) for path in meshes}
    for path in (folder / f"a1_{task}.xml", common / "skybox.xml", common / "visual.xml"):
        files[path.name] = path.read_bytes()
    files["materials.xml"] = MATERIALS.encode()
    scene = ElementTree.parse(folder / f"scene_{task}.xml").getroot()
    for spare_floor in scene.findall("asset/texture[@file]"):
        scene.find("asset").remove(spare_floor)
    return task, mujoco.MjModel.from_xml_string(ElementTree.tostring(scene, "unicode"), files)


def paper_start(task, model):
    data = mujoco.MjData(model)
    if task == "stand":
        data.qpos[7:] = CROUCH
    mujoco.mj_forward(model, data)
    return data


def paper_reward(task, model, data):
    """From the model's sensors. Like the paper's code, it takes tilt from the axes of inertia."""
    low, high = model.actuator_ctrlrange.T
    velocity, spin, up, forward = (
        data.sensor(f"trunk_{name}").data
        for name in ("subtreelinvel", "frameangvel", "framexaxis", "framezaxis")
    )
    trunk = data.body("trunk")
    tall = tolerance(trunk.xpos[2], (0.36, np.inf), margin=0.18)
    tilt = 0.1 * np.sum((up - (0, 0, 1)) ** 2) + 0.05 * np.sum((forward - (1, 0, 0)) ** 2)
    if task == "stand":
        effort = np.mean((2 * (data.ctrl - low) / (high - low) - 1) ** 2)
        return (2 * tall + trunk.xmat[8]) / 3 - 0.08 * effort - tilt
    costs = 0.05 * np.mean((data.ctrl - WALKING_POSE) ** 2) + 0.05 * velocity[2] ** 2
    costs += 0.005 * np.sum(spin[:2] ** 2) + tilt
    balance = (3 * tall + trunk.xmat[8] + trunk.xmat[0]) / 5 - costs
    moving = tolerance(velocity[0], (1, np.inf), margin=1, sigmoid="linear")
    return (balance + moving + balance * moving) / 3


@pytest.mark.parametrize("actions", ["scaled", "radians"])
def test_whole_episodes_equal_those_of_the_papers_model(paper, actions):
    task, model = paper
    ours, random = started(task, actions=actions), np.random.default_rng(0)
    low, high = model.actuator_ctrlrange.T
    for hold in (2, 25):  # long holds throw the robot on its back and sides
        ours.reset(hold)
        data = paper_start(task, model)
        for action in random.uniform(-1, 1, (1000 // hold, 12)).astype(np.float32).repeat(hold, 0):
            scaled = (low + high) / 2 + action * ((high - low) / 2)
            data.ctrl = scaled if actions == "scaled" else action
            mujoco.mj_step(model, data, 5)
            mujoco.mj_step1(model, data)
            reward, success, terminated = ours.step(action)
            assert np.array_equal(ours.data.qpos, data.qpos)
            assert np.array_equal(ours.data.qvel, data.qvel)
            assert abs(reward - paper_reward(task, model, data)) < 1e-3
            assert (success, terminated) == (None, False)


def test_every_shape_equals_the_papers_also_those_that_rarely_touch(paper):
    task, model = paper
    ours = started(task).model
    solid = model.geom_contype > 0
    for name in ("type", "bodyid", "size", "pos", "quat", "contype", "conaffinity", "group"):
        assert np.array_equal(getattr(ours, f"geom_{name}"), getattr(model, f"geom_{name}")), name
    for name in ("friction", "margin", "solimp", "solref", "condim", "priority"):
        expected = getattr(model, f"geom_{name}")[solid]
        assert np.array_equal(getattr(ours, f"geom_{name}")[solid], expected), name


@pytest.mark.parametrize(("camera", "number"), [("trunk", 0), ("side", 1)])
def test_frames_equal_those_of_the_papers_scene(paper, camera, number):
    task, model = paper
    ours, data = started(task), paper_start(task, model)
    for _ in range(40):
        ours.step(np.linspace(-1, 1, 12))
    data.qpos = ours.data.qpos
    mujoco.mj_forward(model, data)
    view = View(ours.model.camera(camera).id, 84, 84)
    frame = open_renderer("portable", ours.model, view).render(ours.data)
    expected = open_renderer("portable", model, View(number, 84, 84)).render(data)
    assert frame.std() > 5
    assert np.array_equal(frame, expected)


def motion(**changes):
    still = Motion(0.4, 1.0, 1.0, [0, 0, 0], [0, 0, 0], WALKING_POSE, np.zeros(12))
    return still._replace(**changes)


@pytest.mark.parametrize(
    ("reward", "changes", "expected"),
    [
        (stand, {}, 1.0),
        (stand, {"height": 0.18}, 0.4),
        (stand, {"efforts": np.full(12, -0.5)}, 0.98),
        (stand, {"ahead": 0.0}, 0.9),
        (stand, {"upright": -1.0}, 1 / 3 - 0.4),
        (walk, {}, 0.4),
        (walk, {"velocity": [2, 5, 0]}, 1.0),
        (walk, {"velocity": [0.5, 0, 0]}, 0.7),
        (walk, {"velocity": [-1, 0, 2]}, 0.8 / 3),
        (walk, {"velocity": [-1, 0, 0], "spin": [2, 4, 9]}, 0.3),
        (walk, {"velocity": [-1, 0, 0], "controls": WALKING_POSE + 2}, 0.8 / 3),
        (walk, {"velocity": [-1, 0, 0], "height": 0.18, "upright": -1.0}, -0.34 / 3),
    ],
)
def test_rewards_equal_worked_values(reward, changes, expected):
    assert reward(motion(**changes)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("actions", "expected"), [("scaled", [-0.6, 0.4, -0.916298]), ("radians", [-1, 0.5, 1])]
)
def test_actions_are_scaled_or_radians(actions, expected):
    simulation = started("walk", actions=actions)
    simulation.step(np.array([-1, 0.5, 1] * 4))
    np.testing.assert_allclose(simulation.data.ctrl, expected * 4)


def test_a_palette_shifts_the_greys_of_one_instance():
    model, other = started("walk").model, started("walk").model
    UnitreeSimulation.parts("unitree-walk").paint_body(model, np.array([0.8, 0.0, 0.3]))
    np.testing.assert_allclose(model.material("legs").rgba, (0.3, -0.3, 0.2, 1), atol=1e-7)
    np.testing.assert_allclose(model.material("trunk").rgba, (0.35, -0.25, 0.25, 1), atol=1e-7)
    np.testing.assert_allclose(other.material("legs").rgba, (0.2, 0.2, 0.2, 1))
