"""The Unitree A1, from the figures of MuJoCo Menagerie's model. SI units, angles in radians."""

import lzma
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vigen.tasks.engine import mujoco

Range = tuple[float, float]

GREYS = {"trunk": 0.25, "legs": 0.2}  # each material's grey level, from 0 to 1
JOINT_RANGES = ((-0.802851, 0.802851), (-1.0472, 4.18879), (-2.69653, -0.916298))  # hip to knee

_SERVO_GAIN = 100.0
_MAX_TORQUE = 33.5
_MESHES = Path(__file__).parent / "meshes"

_BOX = mujoco.mjtGeom.mjGEOM_BOX
_CAPSULE = mujoco.mjtGeom.mjGEOM_CAPSULE
_CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER
_SPHERE = mujoco.mjtGeom.mjGEOM_SPHERE
# Quaternions, not normalised. The last two turn a shape's z axis onto x and onto y.
_UNTURNED = (1, 0, 0, 0)
_ALONG_X = (1, 0, 1, 0)
_ALONG_Y = (1, 1, 0, 0)


class _Solid(NamedTuple):
    """A collision geom. The fields are MuJoCo's, with `shape` for its `type`."""

    shape: mujoco.mjtGeom
    size: tuple[float, ...]
    pos: tuple[float, ...]
    quat: tuple[int, ...]


_TRUNK_SOLIDS = (
    _Solid(_BOX, size=(0.125, 0.04, 0.057), pos=(0, 0, 0), quat=_UNTURNED),
    _Solid(_CYLINDER, size=(0.058, 0.125, 0), pos=(0, -0.04, 0), quat=_ALONG_X),
    _Solid(_CYLINDER, size=(0.058, 0.125, 0), pos=(0, 0.04, 0), quat=_ALONG_X),
    _Solid(_BOX, size=(0.005, 0.06, 0.05), pos=(0.25, 0, 0), quat=_UNTURNED),
    _Solid(_CAPSULE, size=(0.009, 0.035, 0), pos=(0.25, 0.06, -0.01), quat=_UNTURNED),
    _Solid(_CAPSULE, size=(0.009, 0.035, 0), pos=(0.25, -0.06, -0.01), quat=_UNTURNED),
    _Solid(_CAPSULE, size=(0.005, 0.06, 0), pos=(0.25, 0, -0.05), quat=_ALONG_Y),
    _Solid(_CAPSULE, size=(0.021, 0.052, 0), pos=(0.255, 0, 0.0355), quat=_ALONG_Y),
)
# Capsules, each as the x, y and z of one end and then of the other.
_THIGH_RODS = (
    (-0.02, 0, 0, -0.02, 0, -0.16),
    (0, 0, 0, -0.02, 0, -0.1),
    (-0.02, 0, -0.16, 0, 0, -0.2),
)
_CALF_RODS = ((0, 0, 0, 0.02, 0, -0.13), (0.02, 0, -0.13, 0, 0, -0.2))


class _Leg(NamedTuple):
    name: str
    front: int  # 1, or -1 at the rear
    left: int  # 1, or -1 on the right
    hip_mesh_quat: tuple[int, ...]
    hip_inertia_quat: tuple[float, ...]
    hip_solids: int = 1  # copies of the hip's collision cylinder


# RL-ViGen's model has the front left hip's cylinder twice, which doubles its contacts.
_LEGS = (
    _Leg("FR", 1, -1, (0, 1, 0, 0), (0.507528, 0.506268, 0.491507, 0.494499)),
    _Leg("FL", 1, 1, (1, 0, 0, 0), (0.494499, 0.491507, 0.506268, 0.507528), hip_solids=2),
    _Leg("RR", -1, -1, (0, 0, 0, -1), (0.491507, 0.494499, 0.507528, 0.506268)),
    _Leg("RL", -1, 1, (0, 0, 1, 0), (0.506268, 0.507528, 0.494499, 0.491507)),
)


def add_a1(spec: mujoco.MjSpec, height: float, control_ranges: Sequence[Range]) -> mujoco.MjsBody:
    """Add the robot and return its trunk. `control_ranges` are one leg's, from hip to knee."""
    for name, grey in GREYS.items():
        spec.add_material(name=name, rgba=(grey, grey, grey, 1), specular=0, shininess=0.25)
    spec.assets = {path.stem: lzma.decompress(path.read_bytes()) for path in _MESHES.glob("*.xz")}
    for file in sorted(spec.assets):
        spec.add_mesh(name=Path(file).stem, file=file)

    trunk = spec.worldbody.add_body(
        name="trunk",
        pos=(0, 0, height),
        explicitinertial=True,
        mass=4.713,
        ipos=(0, 0.0041, -0.0005),
        fullinertia=(0.0158533, 0.0377999, 0.0456542, -3.66e-05, -6.11e-05, -2.75e-05),
    )
    trunk.add_freejoint()
    _add_visual_mesh(trunk, "trunk", material="trunk")
    for solid in _TRUNK_SOLIDS:
        _add_solid(trunk, solid.shape, size=solid.size, pos=solid.pos, quat=solid.quat)
    for leg in _LEGS:
        hip = _add_hip(trunk, leg)
        thigh = _add_thigh(hip, leg)
        links = (hip, thigh, _add_calf(thigh, leg))
        for link, joint_range, control_range in zip(
            links, JOINT_RANGES, control_ranges, strict=True
        ):
            _add_servo(spec, link, joint_range, control_range, sideways=link is hip)
    return trunk


def _add_hip(trunk: mujoco.MjsBody, leg: _Leg) -> mujoco.MjsBody:
    hip = trunk.add_body(
        name=f"{leg.name}_hip",
        pos=(0.183 * leg.front, 0.047 * leg.left, 0),
        explicitinertial=True,
        mass=0.696,
        ipos=(-0.003311 * leg.front, 0.000635 * leg.left, 3.1e-05),
        iquat=leg.hip_inertia_quat,
        inertia=(0.000807752, 0.00055293, 0.000468983),
    )
    _add_visual_mesh(hip, "hip", quat=leg.hip_mesh_quat)
    for _ in range(leg.hip_solids):
        _add_solid(
            hip, _CYLINDER, size=(0.04, 0.04, 0), pos=(0, 0.055 * leg.left, 0), quat=_ALONG_Y
        )
    return hip


def _add_thigh(hip: mujoco.MjsBody, leg: _Leg) -> mujoco.MjsBody:
    thigh = hip.add_body(
        name=f"{leg.name}_thigh",
        pos=(0, 0.08505 * leg.left, 0),
        explicitinertial=True,
        mass=1.013,
        ipos=(-0.003237, -0.022327 * leg.left, -0.027326),
        iquat=(0.999125, 0.00256393 * leg.left, -0.0409531, 0.00806091 * leg.left),
        inertia=(0.00555739, 0.00513936, 0.00133944),
    )
    _add_visual_mesh(thigh, "thigh" if leg.left == 1 else "thigh_mirror")
    for ends in _THIGH_RODS:
        _add_solid(thigh, _CAPSULE, size=(0.015, 0, 0), fromto=ends)
    return thigh


def _add_calf(thigh: mujoco.MjsBody, leg: _Leg) -> mujoco.MjsBody:
    calf = thigh.add_body(
        name=f"{leg.name}_calf",
        pos=(0, 0, -0.2),
        explicitinertial=True,
        mass=0.226,
        ipos=(0.00472659, 0, -0.131975),
        iquat=(0.706886, 0.017653, 0.017653, 0.706886),
        inertia=(0.00340344, 0.00339393, 3.54834e-05),
    )
    _add_visual_mesh(calf, "calf")
    for ends in _CALF_RODS:
        _add_solid(calf, _CAPSULE, size=(0.01, 0, 0), fromto=ends)
    foot = _add_solid(calf, _SPHERE, size=(0.02, 0, 0), pos=(0, 0, -0.2), priority=1, condim=6)
    foot.friction = (0.8, 0.02, 0.01)
    foot.solimp[:3] = (0.015, 1, 0.031)  # soft rubber
    return calf


def _add_servo(
    spec: mujoco.MjSpec,
    link: mujoco.MjsBody,
    joint_range: Range,
    control_range: Range,
    sideways: bool,
) -> None:
    """Add a link's hinge and its position servo. `sideways` marks the hip's abduction."""
    joint = link.add_joint(
        name=f"{link.name}_joint",
        axis=(1, 0, 0) if sideways else (0, 1, 0),
        damping=1 if sideways else 2,
        range=joint_range,
        armature=0.01,
        frictionloss=0.2,
    )
    servo = spec.add_actuator(
        name=link.name,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        target=joint.name,
        ctrlrange=control_range,
        forcerange=(-_MAX_TORQUE, _MAX_TORQUE),
    )
    servo.set_to_position(kp=_SERVO_GAIN)


def _add_visual_mesh(body: mujoco.MjsBody, mesh: str, material: str = "legs", **pose: Any) -> None:
    shape = mujoco.mjtGeom.mjGEOM_MESH
    body.add_geom(
        type=shape, meshname=mesh, material=material, group=2, contype=0, conaffinity=0, **pose
    )


def _add_solid(body: mujoco.MjsBody, shape: mujoco.mjtGeom, **figures: Any) -> mujoco.MjsGeom:
    """Add a shape that collides, and is not drawn."""
    solid = body.add_geom(type=shape, group=3, margin=0.001, **figures)  # group 3 is not drawn
    solid.friction[0] = 0.6
    return solid
