"""Ask MuJoCo what a camera sees: its list of shapes and lights, which needs no OpenGL.

Here a "scene" is that list, an `MjvScene`. A *veil* is a plane that is drawn translucent because
the camera is below it, as in the MuJoCo of the RL-ViGen paper.
"""

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, native

_SPARE_GEOMS = 500  # for tendon segments and the like
OPAQUE = 0.995  # the least alpha that MuJoCo draws without blending
_VEIL_OPACITY = 0.3  # multiplies the alpha of a plane that is seen from below
_PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
_DECOR = int(mujoco.mjtCatBit.mjCAT_DECOR)  # geoms of this category cast no shadow


class SceneView:
    """MuJoCo's scene for one `View`, with that view's changes to planes. Both renderers draw it."""

    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        self._model = model
        self.scene = mujoco.MjvScene(model, maxgeom=model.ngeom + model.nsite + _SPARE_GEOMS)
        self._geoms = native.records(self.scene.geoms, native.GEOM)
        self._options = mujoco.MjvOption()
        self._options.geomgroup[list(view.hidden_geom_groups)] = 0
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._own_camera = view.camera
        self._planes_from_below = view.planes_from_below
        self._shadowless_planes = view.shadowless_planes
        self.veils: list[mujoco.MjvGeom] = []  # the planes that the camera sees from below

    def update(self, data: mujoco.MjData, camera: int | None = None) -> mujoco.MjvScene:
        """Refill the scene from the simulation's state, by default for the view's own camera."""
        self._camera.fixedcamid = self._own_camera if camera is None else camera
        # Endless planes are centred on the scene's camera, which would still be the last frame's.
        mujoco.mjv_updateCamera(self._model, data, self._camera, self.scene)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._camera, everything, self.scene
        )
        if self._planes_from_below:
            self._veil_planes(data.cam_xpos[self._camera.fixedcamid])
        if self._shadowless_planes:
            geoms = self._geoms[: self.scene.ngeom]
            geoms["category"][geoms["type"] == _PLANE] = _DECOR
        return self.scene

    def metres(self, depth: np.ndarray) -> np.ndarray:
        """Convert a depth buffer, which is 1 at the near plane and 0 at the far one, to metres."""
        camera = self.scene.camera[0]
        near, far = camera.frustum_near, camera.frustum_far
        if camera.orthographic:
            return far - (far - near) * depth
        return near * far / (near + (far - near) * depth)

    def _veil_planes(self, eye: np.ndarray) -> None:
        """Turn each plane that the camera is below into a translucent veil that faces down."""
        self.veils = []
        for geom in self.scene.geoms[: self.scene.ngeom]:
            if geom.category != mujoco.mjtCatBit.mjCAT_STATIC:
                break  # planes belong to the world, whose geoms come first
            if geom.type == mujoco.mjtGeom.mjGEOM_PLANE and (eye - geom.pos) @ geom.mat[:, 2] < 0:
                # Swapping two axes turns its faces down, and leaves it lit from above.
                geom.mat[:] = geom.mat[:, [1, 0, 2]]
                geom.rgba[3] *= _VEIL_OPACITY
                geom.transparent = True
                geom.reflectance = 0
                self.veils.append(geom)
