"""MuJoCo's own OpenGL renderer, at the model's quality settings."""

import weakref

import numpy as np

from vigen.errors import RunError
from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, gl_context, native
from vigen.tasks.render.scene import OPAQUE, SceneView

_NUMBERING = [mujoco.mjtRndFlag.mjRND_SEGMENT.value, mujoco.mjtRndFlag.mjRND_IDCOLOR.value]


class GLRenderer:
    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        self._model = model
        self._scene = SceneView(model, view)
        self._viewport = mujoco.MjrRect(0, 0, view.width, view.height)
        model.vis.global_.offwidth, model.vis.global_.offheight = view.width, view.height
        gl_context.make_current()
        try:
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except mujoco.FatalError as error:  # such as when another back end was loaded first
            raise RunError(
                f"OpenGL failed to start ({error}). Set MUJOCO_GL={gl_context.backend()} before "
                "starting Python, or use --renderer portable."
            ) from None
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._depth = np.empty((view.height, view.width), np.float32)
        self._rows: np.ndarray | None = None
        self._free = weakref.finalize(self, _free, self._context)
        self._free.atexit = False

    def render(self, data: mujoco.MjData, camera: int | None = None) -> np.ndarray:
        gl_context.make_current()
        self._rows = None
        # The context keeps its own copy of each material's textures.
        self._context.mat_texid[: self._model.mat_texid.size] = self._model.mat_texid.ravel()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        scene = self._scene.update(data, camera)
        for veil in self._scene.veils:
            _keep_in_sight(veil, scene.camera[0].pos)
        return self._draw(scene)

    def depth(self) -> np.ndarray:
        return self._scene.metres(np.where(self.shapes()[0] < 0, 0, self._depth[::-1]))

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        scene = self._scene.scene
        geoms = native.records(scene.geoms, native.GEOM)[: scene.ngeom]
        if self._rows is None:  # a second pass draws each shape in the colour of its number
            flags, kinds = scene.flags.copy(), geoms["type"].copy()
            scene.flags[:], scene.flags[_NUMBERING] = 0, 1
            scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = flags[
                mujoco.mjtRndFlag.mjRND_CULL_FACE
            ]
            geoms["type"][geoms["rgba"][:, 3] < OPAQUE] = mujoco.mjtGeom.mjGEOM_NONE
            self._rows = self._draw(scene) @ np.array([1, 2**8, 2**16]) - 1
            scene.flags[:], geoms["type"] = flags, kinds
        return self._rows, geoms

    def _draw(self, scene: mujoco.MjvScene) -> np.ndarray:
        mujoco.mjr_render(self._viewport, scene, self._context)
        bottom_up = np.empty((*self._depth.shape, 3), np.uint8)
        depth = self._depth if scene.flags[_NUMBERING].all() else None
        mujoco.mjr_readPixels(bottom_up, depth, self._viewport, self._context)
        return bottom_up[::-1].copy()

    def reload_texture(self, texture: int) -> None:
        gl_context.make_current()
        mujoco.mjr_uploadTexture(self._model, self._context, texture)

    def close(self) -> None:
        self._free()


def _keep_in_sight(plane: mujoco.MjvGeom, eye: np.ndarray) -> None:
    """MuJoCo skips a plane whose third axis points away from the camera, so lean that axis over.

    No vertex has a third coordinate, and the normal follows from the other two axes.
    """
    axis, offset = plane.mat[:, 2], eye - plane.pos
    depth = -offset @ axis
    aside = offset + depth * axis
    axis += 2 * depth * aside / max(aside @ aside, 1e-12)
    plane.size[:2] += plane.size[:2] == 0  # an endless plane would now get a horizon's haze


def _free(context: mujoco.MjrContext) -> None:
    gl_context.make_current()
    context.free()
