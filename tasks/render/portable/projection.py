"""Points of view: the camera's, its image in a mirror, and a light's."""

import math
from typing import Any, NamedTuple

import numpy as np

from vigen.tasks.compiled import kernel
from vigen.tasks.engine import mujoco
from vigen.tasks.render.portable.vector import compose, cross, dot, unit


class Projection(NamedTuple):
    # World to (x w, y w, w, depth w), x and y in pixels. Depth falls from 1 (near) to 0 (far).
    matrix: np.ndarray
    planes: np.ndarray  # what is drawn lies on the positive side of each
    eye: np.ndarray
    parallel: bool  # orthographic
    winding: int  # of the triangles drawn: 1 counter-clockwise, -1 clockwise, 0 both


def camera_view(scene: mujoco.MjvScene, width: int, height: int) -> Projection:
    left, right = scene.camera  # a stereo pair
    half_width = left.frustum_width or (left.frustum_top - left.frustum_bottom) * width / height / 2
    centre = (left.frustum_center + right.frustum_center) / 2
    eye = (left.pos.astype(float) + right.pos) / 2
    window = (centre - half_width, centre + half_width, left.frustum_bottom, left.frustum_top)
    axes = left.forward.astype(float), left.up.astype(float)
    parallel = bool(left.orthographic)
    depths = left.frustum_near, left.frustum_far
    return Projection(
        *_frustum(eye, *axes, window, *depths, parallel, width, height), eye, parallel, 1
    )


def light_view(model: mujoco.MjModel, scene: mujoco.MjvScene, light: Any) -> Projection:
    """The shadow map's view, less its border of one texel that nothing is drawn in."""
    near, far = scene.camera[0].frustum_near, scene.camera[0].frustum_far
    parallel = light.type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    if parallel:
        half = model.stat.extent * model.vis.map.shadowclip
    else:
        angle = math.radians(min(light.cutoff * model.vis.map.shadowscale, 80))
        half = near * float(np.float32(math.tan(angle)))  # rounding hides the library's last bit
    eye, forward = light.pos.astype(float), light.dir.astype(float)
    x, y, z = forward.tolist()
    up = np.array([0, -z, y] if y * y + z * z >= 0.01 else [-z, 0, x])
    side = model.vis.quality.shadowsize - 2
    window = (-half, half, -half, half)
    matrices = _frustum(eye, forward, up, window, near, far, parallel, side, side)
    return Projection(*matrices, eye, parallel, 0)


@kernel
def mirror_view(view: Projection, to_world: np.ndarray, height: float) -> Projection:
    """`view` reflected in the plane z = `height` of an instance's own coordinates."""
    normal = unit(to_world[:, 2])
    offset = dot(normal, to_world[:, 3]) + height * dot(normal, to_world[:, 2])
    reflection = np.zeros((3, 4))
    planes, matrix, eye = np.empty((len(view.planes) + 1, 4)), np.empty((4, 4)), np.empty(3)
    for row in range(3):
        for column in range(3):
            reflection[row, column] = (row == column) - 2 * normal[row] * normal[column]
        reflection[row, 3] = 2 * offset * normal[row]
        eye[row] = dot(reflection[row], view.eye) + reflection[row, 3]
        planes[-1, row] = normal[row]
    planes[-1, 3] = -offset
    compose(view.matrix, reflection, matrix)
    compose(view.planes, reflection, planes)
    return Projection(matrix, planes, eye, view.parallel, -view.winding)


@kernel
def _frustum(
    eye: np.ndarray,
    forward: np.ndarray,
    up: np.ndarray,
    window: tuple[float, float, float, float],
    near: float,
    far: float,
    parallel: bool,
    width: int,
    height: int,
) -> tuple[np.ndarray, np.ndarray]:
    """`window` is the left, right, bottom and top of the view on the near plane."""
    ahead = unit(forward)
    rightward = unit(cross(ahead, up))
    to_eye = np.empty((3, 4))
    for row, axis in enumerate((rightward, cross(rightward, ahead), ahead)):
        to_eye[row, 0], to_eye[row, 1], to_eye[row, 2] = axis
        to_eye[row, 3] = -dot(axis, eye)
    lens = np.zeros((4, 4))
    divisor, zoom = (3, 1.0) if parallel else (2, near)
    lens[2, divisor] = 1
    for axis_number, pixels in enumerate((width, height)):
        low, high = window[2 * axis_number], window[2 * axis_number + 1]
        lens[axis_number, axis_number] = zoom * pixels / (high - low)
        lens[axis_number, divisor] = -low * pixels / (high - low)
    lens[3, 2], lens[3, 3] = -zoom / (far - near), zoom * far / (far - near)
    matrix, planes = np.empty((4, 4)), np.empty((6, 4))
    compose(lens, to_eye, matrix)
    for column in range(4):
        x, y, w, depth = matrix[:, column]
        for plane, value in enumerate((x, width * w - x, y, height * w - y, depth, w - depth)):
            planes[plane, column] = value
    return matrix, planes
