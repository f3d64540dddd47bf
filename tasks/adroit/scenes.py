"""Gymnasium-Robotics' model files, made to look as they did in the RL-ViGen paper.

`scene` is the task's name: door, hammer or pen. A palette is the set of colours that a level gives
to the scene.
"""

from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from vigen.errors import RunError
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.surfaces import add_slots
from vigen.tasks.simulation import SceneParts, Surface

_TOP_CAMERA_HEIGHT = {"door": 1.5, "hammer": 1.1}  # m
_TOP_CAMERA_TURN = 3.14  # rad, about the vertical
_PEN_CAMERA_POSITION = (0.0, -0.8, 0.8)  # m
# The paper gives these geoms a material, so that a palette paints them. Its pens are opaque.
_PAINTABLE = {"door": (), "hammer": ("neck", "head"), "pen": ("pen", "target")}
# The bodies that each task is about.
_OBJECTS = {"door": ("frame",), "hammer": ("Object", "nail_board"), "pen": ("Object", "target")}
_NO_OWN_COLOR = (0.5, 0.5, 0.5, 1.0)  # MuJoCo's default, with which a geom shows its material


def _models_folder() -> Path:
    found = find_spec("gymnasium_robotics")  # importing it would register its environments
    if found is None or found.origin is None:
        raise RunError(
            "gymnasium-robotics is not installed. Run: pip install gymnasium-robotics==1.4.2"
        )
    return Path(found.origin).parent / "envs" / "assets" / "adroit_hand"


def _paint_body(model: mujoco.MjModel, rgb: np.ndarray) -> None:
    """Colour the geoms that have a material, but for the table, ground, board and door frame."""
    painted = (model.geom_matid >= 0) & (model.geom_bodyid != model.body("table").id)
    for name in ("ground", "board"):
        geom = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name)
        if geom >= 0:
            painted[geom] = False
    door_frame = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, "frame")  # or -1
    painted &= model.geom_bodyid != door_frame
    model.geom_rgba[painted, :3] = rgb


_PARTS = SceneParts(
    surfaces={
        "table": Surface("tablecube", "cube"),
        "sky": Surface("", "sky", hides=("ground",)),
    },
    paint_body=_paint_body,
    end_effectors=("S_grasp",),
)


def scene_parts(scene: str) -> SceneParts:
    """Return the surfaces and objects of the task's scene that a level can refer to."""
    # The door's top is a box and two cylinders, whose faces coincide.
    return replace(_PARTS, coplanar_faces=scene == "door", objects=_OBJECTS[scene])


@lru_cache(maxsize=1)  # environments that run side by side share one compilation
def compile_scene(scene: str, slots: tuple[str, ...]) -> mujoco.MjModel:
    """Return the scene's model. It is shared, so copy it before changing it.

    `slots` names the surfaces that the level changes, for which textures are reserved.
    """
    spec = mujoco.MjSpec.from_file(str(_models_folder() / f"adroit_{scene}.xml"))
    if scene == "pen":
        spec.camera("vil_camera").pos = _PEN_CAMERA_POSITION
    else:
        position = (0.0, 0.0, _TOP_CAMERA_HEIGHT[scene])
        spec.worldbody.add_camera(name="top", pos=position, euler=(0.0, 0.0, _TOP_CAMERA_TURN))
    for name in _PAINTABLE[scene]:
        geom = spec.geom(name)
        geom.material = spec.add_material(name=f"{name}_paint", rgba=(*geom.rgba[:3], 1.0)).name
        geom.rgba = _NO_OWN_COLOR
    for texture in spec.textures:
        texture.colorspace = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR  # as the paper's MuJoCo
    # The paper's MuJoCo had only the older solver of convex contacts. The pen rolls elsewhere under
    # today's.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_NATIVECCD
    add_slots(spec, _PARTS, slots)
    return spec.compile()
