"""MuJoCo's own OpenGL renderer, at the model's quality settings."""

import weakref

import numpy as np

from vigen.errors import RunError
from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, gl_context, native
from vigen.tasks.render.scene import OPAQUE, SceneView

# With these flags, MuJoCo draws each geom in a flat colour that encodes its number plus one.
_NUMBERING = [mujoco.mjtRndFlag.mjRND_SEGMENT.value, mujoco.mjtRndFlag.mjRND_IDCOLOR.value]
_CULL_FACE = mujoco.mjtRndFlag.mjRND_CULL_FACE


class GLRenderer:
    """A `Renderer` whose pixels depend on the machine's OpenGL driver."""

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
        self._rows: np.ndarray | None = None  # each pixel's geom or -1, kept by `shapes`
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
        rows, _ = self.shapes()  # this also fills `self._depth`, bottom row first
        return self._scene.metres(np.where(rows < 0, 0, self._depth[::-1]))

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        scene = self._scene.scene
        geoms = native.records(scene.geoms, native.GEOM)[: scene.ngeom]
        if self._rows is None:  # a second pass draws each shape in the colour of its number
            saved_flags = scene.flags.copy()
            saved_types = geoms["type"].copy()
            scene.flags[:] = 0
            scene.flags[_NUMBERING] = 1
            scene.flags[_CULL_FACE] = saved_flags[_CULL_FACE]
            transparent = geoms["rgba"][:, 3] < OPAQUE
            geoms["type"][transparent] = mujoco.mjtGeom.mjGEOM_NONE
            # Red, green and blue are the bytes of the number. Black, where no geom is, gives -1.
            self._rows = self._draw(scene) @ np.array([1, 2**8, 2**16]) - 1
            scene.flags[:] = saved_flags
            geoms["type"] = saved_types
        return self._rows, geoms

    def _draw(self, scene: mujoco.MjvScene) -> np.ndarray:
        """Return an upright picture of the scene. The numbering pass also fills `self._depth`."""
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
    """Make MuJoCo draw a plane that the camera sees from below.

    MuJoCo skips a plane whose third axis points away from the camera, so lean that axis over. The
    picture is unchanged: no vertex has a third coordinate, and the normal follows from the other
    two axes.
    """
    axis = plane.mat[:, 2]
    offset = eye - plane.pos
    depth = -offset @ axis
    aside = offset + depth * axis
    axis += 2 * depth * aside / max(aside @ aside, 1e-12)
    half_sizes = plane.size[:2]
    half_sizes[half_sizes == 0] = 1  # an endless plane would now get a horizon's haze


def _free(context: mujoco.MjrContext) -> None:
    gl_context.make_current()
    context.free()
