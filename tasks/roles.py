"""Tell a model's robot from its objects and scenery, for segmentation masks and state vectors."""

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.sensors import OBJECT, ROBOT, SCENERY
from vigen.tasks.simulation import SceneParts

_BODY = mujoco.mjtObj.mjOBJ_BODY
_GEOM = mujoco.mjtObj.mjOBJ_GEOM
_SITE = mujoco.mjtObj.mjOBJ_SITE
_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)


class Roles:
    """This class gives each geom and site a role, and reads an observation's state vectors."""

    def __init__(self, model: mujoco.MjModel, parts: SceneParts) -> None:
        self._end_effectors = [model.site(name).id for name in parts.end_effectors]
        self._bodies: list[int] = []  # of the objects
        self._geoms: list[int] = []  # of the objects that are named by a geom
        for name in dict.fromkeys(parts.objects):  # a body's id, a body's name or a geom's name
            body = name if isinstance(name, int) else mujoco.mj_name2id(model, _BODY, name)
            if body >= 0:
                self._bodies.append(body)
            else:
                self._geoms.append(model.geom(name).id)

        # By default, the robot is each kinematic tree that has a joint. The task's objects, with
        # the bodies attached to them, are then taken out.
        is_in_moving_tree = np.isin(model.body_rootid, model.body_rootid[model.jnt_bodyid])
        body_roles = np.where(is_in_moving_tree, ROBOT, SCENERY)
        for body in range(1, model.nbody):  # a parent comes before its children
            if body in self._bodies or body_roles[model.body_parentid[body]] == OBJECT:
                body_roles[body] = OBJECT
        geom_roles = body_roles[model.geom_bodyid]
        if parts.is_robot:
            for geom in np.flatnonzero(geom_roles != OBJECT):
                geom_roles[geom] = ROBOT if parts.is_robot(model.geom(geom).name) else SCENERY
        geom_roles[self._geoms] = OBJECT
        # The roles by [mjtObj type, id]. Only the rows of geoms and sites are filled.
        self._labels = np.zeros((_SITE.value + 1, max(model.ngeom, model.nsite)), np.uint8)
        self._labels[_GEOM.value, : model.ngeom] = geom_roles
        self._labels[_SITE.value, : model.nsite] = body_roles[model.site_bodyid]

        # Proprioception is the robot's hinges and slides. Joints named rootx and the like are left
        # out: they give the place in the world of dm_control's planar robots.
        joints = (model.joint(number) for number in range(model.njnt))
        self._joint_addresses = [
            joint.qposadr[0]
            for joint in joints
            if body_roles[joint.bodyid[0]] == ROBOT
            and joint.type[0] in _ONE_AXIS
            and not joint.name.startswith("root")
        ]

    def labels(self, kinds: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Return the role of each MuJoCo object, by its mjtObj type (`kinds`) and id (`numbers`).

        Whatever is neither a geom nor a site, such as a tendon, is scenery.
        """
        is_shape = (kinds == _GEOM.value) | (kinds == _SITE.value)
        # Row 0 is no kind of shape, and holds SCENERY throughout.
        return self._labels[np.where(is_shape, kinds, 0), np.where(is_shape, numbers, 0)]

    def joints(self, data: mujoco.MjData) -> np.ndarray:
        return data.qpos[self._joint_addresses]

    def end_effectors(self, data: mujoco.MjData) -> np.ndarray:
        """Return each end effector's position in the world, and its quaternion with w first."""
        poses = np.empty((len(self._end_effectors), 7))
        for pose, site in zip(poses, self._end_effectors, strict=True):
            pose[:3] = data.site_xpos[site]
            mujoco.mju_mat2Quat(pose[3:], data.site_xmat[site])
        return poses.ravel()

    def state(self, data: mujoco.MjData) -> np.ndarray:
        """Return positions and velocities, then each object's pose, which a reset may change."""
        poses = data.xpos[self._bodies], data.xquat[self._bodies], data.geom_xpos[self._geoms]
        return np.concatenate([data.qpos, data.qvel, *(part.ravel() for part in poses)])
