"""Which parts of a model are the robot and the task's objects, and the numbers that they give."""

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.sensors import OBJECT, ROBOT, SCENERY
from vigen.tasks.simulation import SceneParts

_BODY, _GEOM, _SITE = (getattr(mujoco.mjtObj, f"mjOBJ_{kind}") for kind in ("BODY", "GEOM", "SITE"))
_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)


class Roles:
    def __init__(self, model: mujoco.MjModel, parts: SceneParts) -> None:
        self._end_effectors = [model.site(name).id for name in parts.end_effectors]
        found = {
            name: name if isinstance(name, int) else mujoco.mj_name2id(model, _BODY, name)
            for name in parts.objects
        }
        self._bodies = [body for body in found.values() if body >= 0]
        self._geoms = [model.geom(name).id for name, body in found.items() if body < 0]
        of_body = np.where(
            np.isin(model.body_rootid, model.body_rootid[model.jnt_bodyid]), ROBOT, 0
        )
        for body in range(1, model.nbody):  # a parent comes before its children
            if body in self._bodies or of_body[model.body_parentid[body]] == OBJECT:
                of_body[body] = OBJECT
        of_geom = of_body[model.geom_bodyid]
        for geom in np.flatnonzero(of_geom != OBJECT) if parts.is_robot else ():
            of_geom[geom] = ROBOT if parts.is_robot(model.geom(geom).name) else SCENERY  # type: ignore[misc]
        of_geom[self._geoms] = OBJECT
        self._labels = np.zeros((_SITE.value + 1, max(model.ngeom, model.nsite)), np.uint8)
        self._labels[_GEOM.value, : model.ngeom] = of_geom
        self._labels[_SITE.value, : model.nsite] = of_body[model.site_bodyid]
        # dm_control's planar robots stand in the world on joints named rootx and the like.
        joints = (model.joint(number) for number in range(model.njnt))
        self._angles = [
            joint.qposadr[0]
            for joint in joints
            if of_body[joint.bodyid[0]] == ROBOT
            and joint.type[0] in _ONE_AXIS
            and not joint.name.startswith("root")
        ]

    def labels(self, kinds: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The segmentation's value of each of these MuJoCo objects. Tendons are scenery."""
        is_shape = (kinds == _GEOM.value) | (kinds == _SITE.value)
        return self._labels[kinds * is_shape, numbers * is_shape]

    def joints(self, data: mujoco.MjData) -> np.ndarray:
        return data.qpos[self._angles]

    def end_effectors(self, data: mujoco.MjData) -> np.ndarray:
        """Return each one's position in the world, and its quaternion with w first."""
        poses = np.empty((len(self._end_effectors), 7))
        for pose, site in zip(poses, self._end_effectors, strict=True):
            pose[:3] = data.site_xpos[site]
            mujoco.mju_mat2Quat(pose[3:], data.site_xmat[site])
        return poses.ravel()

    def state(self, data: mujoco.MjData) -> np.ndarray:
        """Positions and velocities, then each object's pose, which a reset may have changed."""
        poses = data.xpos[self._bodies], data.xquat[self._bodies], data.geom_xpos[self._geoms]
        return np.concatenate([data.qpos, data.qvel, *(part.ravel() for part in poses)])
