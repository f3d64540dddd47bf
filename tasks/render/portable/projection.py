"""Points of view: the camera's, its image in a mirror, and a light's.

Each function fills `view`, a `PROJECTION` record, with a matrix from the world to the screen and
the planes that clip what is drawn. `cameras` is MuJoCo's stereo pair, as `native.CAMERA` records.
`camera` is one of those, except in `mirror_view`.
"""

import math
from typing import Any

import numpy as np

from vigen.compiled import inlined, stage
from vigen.tasks.render.native import DIRECTIONAL
from vigen.tasks.render.portable.vector import Vector, compose, cross, dot, scaled, unit

MAX_PLANES = 7  # the six sides of a frustum, and a mirror's surface
PROJECTION = np.dtype(
    [
        # World to (x w, y w, w, depth w), x and y in pixels. Depth falls from 1 (near) to 0 (far).
        ("matrix", "f8", (4, 4)),
        ("planes", "f8", (MAX_PLANES, 4)),  # what is drawn lies on the positive side of each
        ("plane_count", "i8"),
        ("eye", "f8", 3),
        ("winding", "i8"),  # of the triangles drawn: 1 counter-clockwise, -1 clockwise, 0 both
        ("parallel", "?"),  # orthographic
        ("lens", "f8", (4, 4)),  # scratch: from the eye's axes to the screen
        ("pose", "f8", (3, 4)),  # scratch: from the world to the eye's axes, or the reflection
    ],
    align=True,
)


@inlined
def eye_of(cameras: np.ndarray) -> Vector:
    """Return the camera's position, which is midway between the eyes of MuJoCo's stereo pair."""
    left, right = scaled(cameras[0].pos, 1.0), cameras[1].pos
    return (left[0] + right[0]) / 2, (left[1] + right[1]) / 2, (left[2] + right[2]) / 2


@stage
def camera_view(view: Any, cameras: np.ndarray, width: int, height: int) -> None:
    """Set `view` to the camera's, for a picture of `width` by `height` pixels."""
    left, right = cameras[0], cameras[1]
    bottom, top = np.float64(left.bottom), np.float64(left.top)
    # A width of 0 means that it follows from the picture's aspect ratio.
    half_width = np.float64(left.width) or (top - bottom) * width / height / 2
    centre = (np.float64(left.centre) + right.centre) / 2
    window = (centre - half_width, centre + half_width, bottom, top)
    view.parallel = left.orthographic != 0
    view.winding = 1
    axes = scaled(left.forward, 1.0), scaled(left.up, 1.0)
    _frustum(view, eye_of(cameras), *axes, window, left, width, height)


@stage
def light_view(view: Any, camera: Any, light: Any, reach: float, scale: float, side: int) -> None:
    """Set `view` to that of a light's shadow map, which is `side` texels wide within its border.

    The border is one texel wide, and nothing is drawn in it. The map spans `reach` metres about a
    directional light, and `scale` times a spot's angle. Its near and far planes are the camera's.
    """
    view.parallel = light.type == DIRECTIONAL
    view.winding = 0  # both sides of a triangle cast a shadow
    half_width = reach
    if not view.parallel:
        angle = math.radians(min(light.cutoff * scale, 80))
        # The last bit of a tangent depends on the maths library. Rounding to float32 hides it.
        half_width = np.float64(camera.near) * np.float32(math.tan(angle))
    x, y, z = forward = scaled(light.dir, 1.0)
    up = (0.0, -z, y) if y * y + z * z >= 0.01 else (-z, 0.0, x)  # square to `forward`
    window = (-half_width, half_width, -half_width, half_width)
    _frustum(view, scaled(light.pos, 1.0), forward, up, window, camera, side, side)


@stage
def mirror_view(view: Any, camera: Any, to_world: np.ndarray, height: float) -> None:
    """Set `view` to the view `camera`, reflected in the plane z = `height` of an instance.

    `to_world` is that instance's transform. The mirror's surface becomes a seventh clipping plane,
    so that nothing behind it is reflected.
    """
    normal = unit(to_world[:, 2])
    offset = dot(normal, to_world[:, 3]) + height * dot(normal, to_world[:, 2])
    # The reflection is I - 2 n n^T, and a shift. `row == column` is the entry of I.
    reflection = view.pose
    for row in range(3):
        for column in range(3):
            reflection[row, column] = (row == column) - 2 * normal[row] * normal[column]
        reflection[row, 3] = 2 * offset * normal[row]
        view.eye[row] = dot(reflection[row], camera.eye) + reflection[row, 3]
        view.planes[-1, row] = normal[row]
    view.planes[-1, 3] = -offset
    compose(camera.matrix, reflection, view.matrix)
    compose(camera.planes[:-1], reflection, view.planes)
    view.plane_count = MAX_PLANES
    view.parallel = camera.parallel
    view.winding = -camera.winding


@stage
def _frustum(
    view: Any,
    eye: Vector,
    forward: Vector,
    up: Vector,
    window: tuple[float, float, float, float],
    camera: Any,
    width: int,
    height: int,
) -> None:
    """Set a view's eye, matrix and six clipping planes. `view.parallel` must be set already.

    `window` is the left, right, bottom and top of the view on the camera's near plane.
    """
    near, far = np.float64(camera.near), np.float64(camera.far)
    ahead = unit(forward)
    rightward = unit(cross(ahead, up))
    lens, to_eye = view.lens, view.pose

    # From the world to the eye's axes: right, up and ahead.
    for row, axis in enumerate((rightward, cross(rightward, ahead), ahead)):
        to_eye[row, 0], to_eye[row, 1], to_eye[row, 2] = axis
        to_eye[row, 3] = -dot(axis, eye)
        view.eye[row] = eye[row]

    # From there to the screen. The divisor w is the distance ahead, or 1 in a parallel view.
    lens[:] = 0
    divisor, zoom = (3, 1.0) if view.parallel else (2, near)
    lens[2, divisor] = 1
    for axis_number, pixels in enumerate((width, height)):
        low, high = window[2 * axis_number], window[2 * axis_number + 1]
        lens[axis_number, axis_number] = zoom * pixels / (high - low)
        lens[axis_number, divisor] = -low * pixels / (high - low)
    lens[3, 2], lens[3, 3] = -zoom / (far - near), zoom * far / (far - near)
    compose(lens, to_eye, view.matrix)

    # A point is in view if it lies between 0 and the width, the height, and a depth of 1.
    for column in range(4):
        x, y, w, depth = view.matrix[:, column]
        for plane, value in enumerate((x, width * w - x, y, height * w - y, depth, w - depth)):
            view.planes[plane, column] = value
    view.plane_count = 6
