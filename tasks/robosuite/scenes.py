"""The paper's three training scenes: what they call their parts, and how they differ from stock."""

from pathlib import Path

from vigen.difficulty_presets.schema import ARMS
from vigen.tasks.engine import mujoco
from vigen.tasks.robosuite.package import robosuite_folder
from vigen.tasks.simulation import SceneParts, Surface

_ROOM = {"floor": Surface("floorplane", "2d"), "wall": Surface("walls_mat", "2d")}
_TABLE = {
    **_ROOM,
    "table": Surface("table_ceramic", "2d"),
    "table_legs": Surface("table_legs_metal", "cube"),
}
_SURFACES = {
    "door": {
        **_TABLE,
        "door": Surface("Door_MatDarkWood", "cube"),
        "door_handle": Surface("Door_MatMetal", "cube"),
    },
    "lift": {**_TABLE, "cube": Surface("cube_redwood_mat", "cube")},
    "two-arm-peg-in-hole": {
        **_ROOM,
        "plate": Surface("hole_plate_mat", "cube"),
        "peg": Surface("peg_greenwood_mat", "cube"),
    },
}
_OBJECTS = {
    "door": ("Door_main",),
    "lift": ("cube_main",),
    "two-arm-peg-in-hole": ("peg_main", "hole_main"),
}
_DOOR_TEXTURES = {"floor": "wood-tiles", "wall": "cream-plaster", "table": "ceramic"}


def scene_parts(task: str) -> SceneParts:
    arms = 2 if task.startswith("two-arm") else 1
    return SceneParts(
        surfaces=_SURFACES[task],
        arms=ARMS,
        stock_textures=_stock_textures,
        is_robot=lambda geom: geom.startswith(("robot", "gripper")),
        hidden_geom_groups=(0,),  # the collision shapes
        objects=_OBJECTS[task],
        end_effectors=tuple(f"gripper{arm}_grip_site" for arm in range(arms)),
    )


def make_training_scene(spec: mujoco.MjSpec, task: str, arm: str) -> None:
    """Turn robosuite's model of a task into the one that the paper's agents were trained in."""
    if task == "door":
        for surface, name in _DOOR_TEXTURES.items():
            material = spec.material(_SURFACES[task][surface].material)
            texture = spec.texture(material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB])
            texture.file = str(_stock_textures() / f"{name}.png")
            texture.type = mujoco.mjtTexture.mjTEXTURE_2D
    for texture in spec.textures:
        # The paper's MuJoCo did not read PNG files as sRGB, which would darken them.
        texture.colorspace = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR
    # The paper's MuJoCo had only the older solver of convex contacts. Under today's, a replayed
    # episode of Door ends radians away from the original's.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_NATIVECCD
    # Or each physics step would clear a flag for every triangle, which only a viewer reads.
    spec.visual.global_.bvactive = False
    if arm == "Panda":
        # The paper's copy of robosuite lets the wrist collide.
        for body in spec.bodies:
            if body.name.endswith("_link7"):
                body.add_geom(
                    name=f"{body.name}_collision",
                    type=mujoco.mjtGeom.mjGEOM_MESH,
                    meshname=body.name,
                )


def _stock_textures() -> Path:
    return robosuite_folder() / "models" / "assets" / "textures"
