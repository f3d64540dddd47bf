"""Ask MuJoCo what a camera sees: its list of shapes and lights, which needs no OpenGL."""

from vigen.tasks.engine import mujoco
from vigen.tasks.render import View

_SPARE_GEOMS = 500  # for tendon segments and the like


class SceneView:
    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        self._model = model
        self.scene = mujoco.MjvScene(model, maxgeom=model.ngeom + model.nsite + _SPARE_GEOMS)
        self._options = mujoco.MjvOption()
        self._options.geomgroup[list(view.hidden_geom_groups)] = 0
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._camera.fixedcamid = view.camera

    def update(self, data: mujoco.MjData) -> mujoco.MjvScene:
        # Endless planes are centred on the scene's camera, which would still be the last frame's.
        mujoco.mjv_updateCamera(self._model, data, self._camera, self.scene)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self._options, None, self._camera, everything, self.scene
        )
        return self.scene
