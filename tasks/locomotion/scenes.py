"""The A1 on a chequered floor under dm_control's sky, with RL-ViGen's lights and cameras.

`scene` is the task's name, a key of `SETUPS`.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.locomotion import a1
from vigen.tasks.shifts.surfaces import add_slots
from vigen.tasks.simulation import GRADIENT_SKY, SceneParts, Surface


class Setup(NamedTuple):
    height: float  # of the trunk at the start, m
    joints: tuple[float, ...]  # at the start, rad: hip, thigh and calf of each leg, front first
    control_ranges: tuple[a1.Range, ...]  # of one leg's servos, from hip to knee, rad


SETUPS = {
    "unitree-walk": Setup(
        height=0.43,
        joints=(0.0,) * 12,
        control_ranges=((-0.6, 0.2), (-0.8, 0.8), (-2.0, -0.916298)),
    ),
    "unitree-stand": Setup(
        height=0.096,
        joints=(0.05, 1.3, -2.69653) * 2 + (0.1, 1.3, -2.69653) * 2,
        control_ranges=a1.JOINT_RANGES,
    ),
}

_PALETTE_BODY = (0.7, 0.5, 0.3)  # the colour that DMC-GB's palettes vary

_WORLD = f"""
<mujoco model="unitree-a1">
  <compiler angle="radian"/>
  <option timestep="0.002" cone="elliptic" impratio="100"/>
  <statistic center="0 0 0.1" extent="0.8"/>
  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.8 0.8 0.8" specular="0.1 0.1 0.1"/>
    <map znear="0.01"/>
    <quality shadowsize="2048"/>
  </visual>
  <asset>
    <texture name="sky" type="skybox" rgb1="0.4 0.6 0.8" {GRADIENT_SKY}/>
    <texture name="floor" type="2d" builtin="checker" width="300" height="300"
             rgb1="0.2 0.3 0.4" rgb2="0.1 0.2 0.3" mark="edge" markrgb="0.8 0.8 0.8"/>
    <material name="floor" texture="floor" texrepeat="5 5" texuniform="true" reflectance="0.2"/>
  </asset>
  <worldbody>
    <light name="spotlight" pos="0 -1 2" mode="targetbodycom" target="trunk"/>
    <light name="lamp" pos="-1 -1 4" dir="1 1 -4" diffuse="0.7 0.7 0.7" specular="0.03 0.03 0.03"/>
    <geom name="floor" type="plane" size="0 0 0.05" material="floor"/>
  </worldbody>
</mujoco>
"""


def _paint_body(model: mujoco.MjModel, rgb: np.ndarray) -> None:
    """Show a palette's body colour: add its difference from `_PALETTE_BODY` to the A1's greys."""
    for material, grey in a1.GREYS.items():
        # As in RL-ViGen, a channel may go negative. It is then bright under a negative light.
        model.material(material).rgba[:3] = grey + (rgb - _PALETTE_BODY)


_PARTS = SceneParts(
    surfaces={
        "sky": Surface("", "sky", texture="sky", pattern=GRADIENT_SKY),
        "floor": Surface("floor", "2d"),
    },
    paint_body=_paint_body,
    planes_from_below=True,
)


def scene_parts(scene: str) -> SceneParts:
    return _PARTS


@lru_cache(maxsize=1)  # so that episodes that run side by side compile the model once
def compile_scene(scene: str, slots: tuple[str, ...]) -> mujoco.MjModel:
    """Return the scene's model. It is shared, so copy it before changing it.

    `slots` are the surfaces that the level changes. Each gets a texture if it has none.
    """
    spec = mujoco.MjSpec.from_string(_WORLD)
    trunk = a1.add_a1(spec, SETUPS[scene].height, SETUPS[scene].control_ranges)
    trunk.add_camera(name="trunk", pos=(0.7, 0, 0.5), euler=(0, 0.83, 1.57))
    trunk.add_camera(
        name="side",
        pos=(0, 2.5, 1.5),
        xyaxes=(-1, 0, 0, 0, -0.5, 1),
        mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACKCOM,
    )
    add_slots(spec, _PARTS, slots)
    return spec.compile()
