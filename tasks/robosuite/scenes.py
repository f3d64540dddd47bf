"""The training scenes: their parts, and how they differ from robosuite's own.

A training scene is a task's model before any level changes it. `task` is a key of `catalog.TASKS`,
and "the paper" and "the original" are RL-ViGen and its code.
"""

from pathlib import Path

from vigen.difficulty_presets.schema import ARMS
from vigen.tasks.engine import mujoco
from vigen.tasks.robosuite.catalog import TASKS
from vigen.tasks.robosuite.package import robosuite_folder
from vigen.tasks.simulation import SceneParts, Surface

_FLAT_SURFACES = ("floor", "wall", "table")  # the others take their texture on each face of a cube
_DOOR_TEXTURES = {"floor": "wood-tiles", "wall": "cream-plaster", "table": "ceramic"}


def scene_parts(task: str) -> SceneParts:
    """Return the surfaces, arms and textures that a level may name in this task."""
    surfaces = {
        name: Surface(material, "2d" if name in _FLAT_SURFACES else "cube")
        for name, material in TASKS[task].materials.items()
    }
    return SceneParts(
        surfaces=surfaces,
        arms=ARMS,
        stock_textures=_stock_textures,
        is_robot=lambda geom: geom.startswith(("robot", "gripper")),
        hidden_geom_groups=(0,),  # the collision shapes
        objects=TASKS[task].objects,
        end_effectors=tuple(f"gripper{arm}_grip_site" for arm in range(TASKS[task].arms)),
    )


def make_training_scene(spec: mujoco.MjSpec, task: str, arm: str) -> None:
    """Turn robosuite's model of a task into the one that the paper's agents were trained in."""
    if task == "door":
        for surface, name in _DOOR_TEXTURES.items():
            material = spec.material(TASKS[task].materials[surface])
            texture = spec.texture(material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB])
            texture.file = str(_stock_textures() / f"{name}.png")
            texture.type = mujoco.mjtTexture.mjTEXTURE_2D
    for texture in spec.textures:
        # The paper's MuJoCo did not read PNG files as sRGB, which would darken them.
        texture.colorspace = mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR
    # The paper's MuJoCo had only the older solver of convex contacts. Under today's, a replayed
    # episode of Door ends radians away from the original's.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_NATIVECCD
    # Otherwise each physics step clears a flag for every triangle, which only a viewer reads.
    spec.visual.global_.bvactive = False
    if arm == "Sawyer":
        # Today's MuJoCo refuses its flat meshes as solids. They are only drawn, and have no mass.
        for mesh in spec.meshes:
            if mesh.name.startswith("robot"):
                mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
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
