"""What a MuJoCo suite provides. Shifts, renderers and the environment are written against this.

A *level* is a test condition, and its *shifts* make its visual changes. A *control step* applies
one action, for one or more physics steps. The argument `scene` is the simulator's name for a task
(`TaskSpec.scene`).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np

from vigen.tasks.engine import mujoco

TextureKind = Literal["2d", "cube", "sky"]
UNSEEN_GROUP = 5  # a geom (a shape) or site in this group is hidden: MuJoCo draws groups 0 to 2
GRADIENT_SKY = (  # dm_control's, with its stars
    'builtin="gradient" rgb2="0 0 0" width="800" height="800" mark="random" markrgb="1 1 1"'
)
_DIVERGED = [
    int(mujoco.mjtWarning.mjWARN_BADQPOS),
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
]


class Surface(NamedTuple):
    """A part of the scene that a level can give another texture, colour or clip."""

    material: str  # the name of its MuJoCo material; empty for the sky
    kind: TextureKind
    # The name of the model's own texture, which a level overwrites. If this is empty, the
    # simulation must add a spare one with `shifts.surfaces.add_slots`.
    texture: str = ""
    # When a level recolours the surface, its texture is generated anew in the new colours, from
    # these attributes of a `<texture>` in MJCF, MuJoCo's XML format.
    pattern: str = 'builtin="flat" width="4" height="4"'
    hides: tuple[str, ...] = ()  # geoms in front of it, which are hidden once a level changes it
    # A site is a MuJoCo shape without physics. If the surface is one, as DMC-GB2's video screen is,
    # this is its name. It stays unseen until a level puts an image on it.
    site: str = ""
    follow: Callable[[mujoco.MjData], None] | None = None  # moves that site before each frame
    geoms: tuple[int, ...] = ()  # ids of geoms that are given `material` once a level changes it


@dataclass(frozen=True)
class SceneParts:
    """The names that a level may use with a task. Known without building the simulation."""

    surfaces: Mapping[str, Surface] = field(default_factory=dict)
    arms: tuple[str, ...] = ()  # the robot arms that a level may choose among
    stock_textures: Callable[[], Path] | None = None  # the simulator's own folder of PNG files
    is_robot: Callable[[str], bool] | None = None  # by a geom's name; None for all that moves
    hidden_geom_groups: tuple[int, ...] = ()  # MuJoCo's geom groups that are not drawn
    coplanar_faces: bool = False  # a quirk of drawing: see `render.View`
    # Shows a palette's body colour, by writing `mat_rgba` or `geom_rgba` of the training scene.
    paint_body: Callable[[mujoco.MjModel, np.ndarray], None] | None = None
    planes_from_below: bool = False  # a quirk of drawing: see `render.View`
    # The bodies or geoms that a segmentation labels as objects: names, or the ids of bodies.
    objects: tuple[str | int, ...] = ()
    end_effectors: tuple[str, ...] = ()  # the sites whose poses are the extra input `eef`


class Outcome(NamedTuple):
    """The result of one control step."""

    reward: float
    success: bool | None = None  # None in a task that has no such test
    terminated: bool = False


class Simulation(Protocol):
    """One task's physics. Two instances share nothing that either of them changes.

    Two members are optional:

    - `joints()` returns the proprioceptive vector. It is required if `TaskSpec.joint_size` is set,
      and then returns that many numbers. In other tasks it serves the modality (the extra input)
      `proprio`, which without it is the angles of all of the robot's joints.
    - `control_seconds` is the length of a control step, if that is not 0.05.
    """

    model: mujoco.MjModel
    data: mujoco.MjData

    def __init__(self, scene: str, arm: str | None, slots: tuple[str, ...], **options: str) -> None:
        """Build the model and its data.

        `arm` is None for the training arm. `slots` are the surfaces that a level changes: pass
        them to `shifts.surfaces.add_slots` before the model is compiled. `options` are the user's
        choices among `TaskSpec.options`, apart from `camera`.
        """

    @staticmethod
    def parts(scene: str) -> SceneParts: ...

    def reset(self, seed: int) -> None:
        """Go to a start state that depends on `seed` alone, with its poses ready to draw."""

    def step(self, action: np.ndarray) -> Outcome:
        """Advance by one control step."""


def has_diverged(data: mujoco.MjData) -> bool:
    """Tell whether MuJoCo has met a value that is not finite since the episode began."""
    counts = data.warning.number.tolist()
    return any(counts[warning] for warning in _DIVERGED)
