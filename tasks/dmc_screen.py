"""Add the video screen of DMC-GB2 (DMControl Generalization Benchmark 2) to a dm_control model.

The screen is a thin box behind the robot, on which a level plays video clips. A domain is
dm_control's word for a model, such as `walker`.
"""

from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree

from vigen.tasks.engine import mujoco
from vigen.tasks.simulation import UNSEEN_GROUP, Surface

_NAME = "vigen_screen"


class _Screen(NamedTuple):
    half_size: float  # m
    position: tuple[float, float, float]
    tilt: float  # degrees about the x axis
    # The screen's x and z from the robot's centre of mass, in m. None if the screen stands still.
    offset: tuple[float, float] | None = None


_SCREENS = {
    "walker": _Screen(half_size=1.86, position=(0, 1.96, -0.7), tilt=-30, offset=(0, -1.07)),
    "cheetah": _Screen(half_size=1.86, position=(0, 1.6, -0.7), tilt=0, offset=(-0.05, 0.15)),
    "cartpole": _Screen(half_size=1.86, position=(0, 0.5, 1), tilt=0),
    "finger": _Screen(half_size=0.66, position=(0, 0.5, 0.05), tilt=-27),
    "cup": _Screen(half_size=0.66, position=(0, 0.5, 0.05), tilt=-27),
}


def screen_surfaces(domain: str) -> dict[str, Surface]:
    """Return the screen as a surface, or nothing in a domain that DMC-GB2 does not have."""
    if domain not in _SCREENS:
        return {}
    offset = _SCREENS[domain].offset
    follow = partial(_follow, offset) if offset else None
    return {"screen": Surface(_NAME, "cube", _NAME, site=_NAME, follow=follow)}


def with_screen(xml: str | bytes, domain: str) -> bytes:
    """Return the model's MJCF with a screen, which stays unseen until a level covers it."""
    screen = _SCREENS[domain]
    model = ElementTree.fromstring(xml)
    additions = f"""<mujoco>
      <asset>
        <texture name="{_NAME}" type="cube" builtin="flat" width="512" height="512"/>
        <material name="{_NAME}" texture="{_NAME}" specular="0" shininess="0"/>
      </asset>
      <worldbody>
        <site name="{_NAME}" material="{_NAME}" type="box" group="{UNSEEN_GROUP}"
          size="{screen.half_size} 0.1 {screen.half_size}" euler="{screen.tilt} 0 0"
          pos="{" ".join(map(str, screen.position))}"/>
      </worldbody>
    </mujoco>"""
    model.extend(ElementTree.fromstring(additions))
    return ElementTree.tostring(model)


def _follow(offset: tuple[float, float], data: mujoco.MjData) -> None:
    """Move the screen along with the robot. `[::2]` picks x and z."""
    data.site(_NAME).xpos[::2] = data.body("torso").subtree_com[::2] + offset
