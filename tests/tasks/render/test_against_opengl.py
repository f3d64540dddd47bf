from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from vigen.benchmark.perf.fidelity import FramePair, frame_pairs, pixel_error
from vigen.difficulty_presets.loader import load_level
from vigen.tasks import registry
from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, open_renderer

pytestmark = pytest.mark.usefixtures("opengl")
FEATURES = Path(__file__).with_name("feature_scene.xml")


def assert_alike(model, camera, width=84, height=84):
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 20)
    frames = []
    for name in ("portable", "gl"):
        with closing(open_renderer(name, model, View(model.camera(camera).id, width, height))) as r:
            frames.append(r.render(data))
    error = pixel_error([FramePair(*frames, np.ones((height, width), bool))])
    assert frames[1].std() > 5
    assert error.mean <= 1
    assert error.psnr >= 38


def package_file(package, path):
    return str(Path(find_spec(package).origin).parent / path)


@pytest.mark.parametrize(
    ("camera", "width", "height"),
    [
        ("wide", 160, 90),
        ("behind", 61, 97),
        ("close", 84, 84),
        ("parallel", 84, 84),
        ("lens", 80, 60),
    ],
)
def test_every_feature(camera, width, height):
    assert_alike(mujoco.MjModel.from_xml_path(str(FEATURES)), camera, width, height)


def test_a_box_reflects_in_its_top_face_only():
    model = mujoco.MjModel.from_xml_path(str(FEATURES))
    model.material("floor").reflectance, model.material("lamp").reflectance = 0, 0.6
    model.geom("box").matid = model.material("lamp").id
    assert_alike(model, "wide")


def test_near_plane_cuts_through_geoms():
    model = mujoco.MjModel.from_xml_path(str(FEATURES))
    model.vis.map.znear = 0.25
    assert_alike(model, "close")


def test_a_scene_without_lights():
    spec = mujoco.MjSpec.from_file(str(FEATURES))
    spec.visual.headlight.active = 0
    for light in spec.lights:
        light.active = False
    assert_alike(spec.compile(), "wide")


@pytest.mark.parametrize(
    "domain", ["walker", "cartpole", "ball_in_cup", "finger", "cheetah", "reacher", "hopper"]
)
def test_dm_control_scenes(domain):
    assert_alike(mujoco.MjModel.from_xml_path(package_file("dm_control", f"suite/{domain}.xml")), 0)


@pytest.mark.parametrize("task", ["door", "hammer", "pen"])
def test_adroit_scenes(task):
    path = package_file("gymnasium_robotics", f"envs/assets/adroit_hand/adroit_{task}.xml")
    assert_alike(mujoco.MjModel.from_xml_path(path), "fixed")


@pytest.mark.parametrize(
    ("task", "level", "variant"),
    [
        ("door", "hard", ""),
        ("door", "cross-embodiment", "Kinova3"),
        ("lift", "medium", ""),
        ("lift", "cross-embodiment", "IIWA"),
        ("two-arm-peg-in-hole", "camera-hard", ""),
    ],
)
@pytest.mark.slow
def test_robosuite(task, level, variant):
    """A sample; `vigen bench pixels` covers every task, level and arm."""
    case = registry.find_task(task), load_level("robosuite", level), variant
    pairs = list(frame_pairs(*case, "builtin", 6))
    error = pixel_error(pairs)
    assert 0.005 < np.mean([pair.foreground for pair in pairs]) < 0.6
    assert (error.mean <= 1, error.psnr >= 38, error.foreground <= 2) == (True,) * 3


@pytest.mark.parametrize(
    ("name", "level"), [("walker-walk", "hard"), ("unitree-walk", "hard"), ("adroit/door", "train")]
)
def test_the_other_suites(name, level):
    """Adroit's door holds this only with the light that OpenGL adds twice to its top."""
    task = registry.find_task(name)
    error = pixel_error(list(frame_pairs(task, load_level(task.suite, level), "", "builtin", 2)))
    assert (error.mean <= 1, error.psnr >= 38) == (True, True)


def test_the_error_measure_sees_a_difference():
    frame, foreground = np.full((4, 4, 3), 100, np.uint8), np.eye(4, dtype=bool)
    error = pixel_error(
        [FramePair(frame, frame + 4 * foreground[..., None].astype("u1"), foreground)]
    )
    assert (error.mean, error.foreground, round(error.psnr, 2)) == (1, 4, 42.11)
