"""Robosuite's tasks, as data. To add one, add an entry here, and measure its floors.

A task's floors are the scores of agents that ignore what they see. A *surface* is a part of the
scene that a level can give another texture, such as "table". "The paper" is RL-ViGen's.
"""

from collections.abc import Mapping
from dataclasses import dataclass

HORIZON = 500  # control steps in an episode
_ROOM = {"floor": "floorplane", "wall": "walls_mat"}
_TABLE = {**_ROOM, "table": "table_ceramic", "table_legs": "table_legs_metal"}
_PEGS = {**_TABLE, "round_peg": "smetal", "square_peg": "bmetal"}


@dataclass(frozen=True)
class RobosuiteTask:
    """A task of robosuite, and what its model calls the things that a level changes.

    difficulty_presets/robosuite.yaml lists each level's scenes, which assign textures to surfaces.
    A task that has no scenes of its own there takes those under `all`, which are Lift's. It then
    needs the surfaces of `_TABLE`, and one named `object` in place of the cube.
    """

    class_name: str  # of robosuite's environment
    materials: Mapping[str, str]  # the name of each surface's MuJoCo material
    objects: tuple[str, ...]  # the bodies that the task is about
    arms: int = 1
    actions_per_arm: int = 7  # a hand that does not open has 6
    camera: str = "agentview"
    is_in_paper: bool = False  # only the paper's tasks count in the suite's score
    feels_force: bool = False  # whether its reward reads the wrist's sensor


TASKS = {
    "door": RobosuiteTask(
        "Door",
        materials={**_TABLE, "door": "Door_MatDarkWood", "door_handle": "Door_MatMetal"},
        objects=("Door_main",),
        is_in_paper=True,
    ),
    "lift": RobosuiteTask(
        "Lift",
        materials={**_TABLE, "cube": "cube_redwood_mat"},
        objects=("cube_main",),
        is_in_paper=True,
    ),
    "two-arm-peg-in-hole": RobosuiteTask(
        "TwoArmPegInHole",
        materials={**_ROOM, "plate": "hole_plate_mat", "peg": "peg_greenwood_mat"},
        objects=("peg_main", "hole_main"),
        arms=2,
        actions_per_arm=6,
        is_in_paper=True,
    ),
    "nut-assembly-round": RobosuiteTask(
        "NutAssemblyRound", materials=_PEGS, objects=("RoundNut_main", "peg2")
    ),
    "two-arm-lift": RobosuiteTask(
        "TwoArmLift",
        materials={
            **_TABLE,
            "pot": "pot_mat",
            "handle1": "pot_handle0_mat",
            "handle2": "pot_handle1_mat",
        },
        objects=("pot_root",),
        arms=2,
    ),
    "stack": RobosuiteTask(
        "Stack",
        materials={**_TABLE, "object": "cubeA_redwood_mat"},
        objects=("cubeA_main", "cubeB_main"),
    ),
    "pick-place-can": RobosuiteTask(
        "PickPlaceCan",
        # Its table is the second bin. The small can would be lost on a pattern in the first.
        materials={**_TABLE, "table": "dark-wood", "object": "Can_coke"},
        objects=("Can_main",),
    ),
    "nut-assembly-square": RobosuiteTask(
        "NutAssemblySquare", materials=_PEGS, objects=("SquareNut_main", "peg1")
    ),
    "wipe": RobosuiteTask(
        "Wipe",
        materials={**_TABLE, "object": "dirt_mat"},
        objects=tuple(f"contact{marker}_main" for marker in range(100)),
        actions_per_arm=6,
        camera="sideview",
        feels_force=True,
    ),
    "two-arm-handover": RobosuiteTask(
        "TwoArmHandover",
        materials={**_TABLE, "object": "hammer_wood_mat"},
        objects=("hammer_root",),
        camera="frontview",  # the hammer often starts outside `agentview`
        arms=2,
    ),
}
