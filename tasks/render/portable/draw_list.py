"""Turn MuJoCo's list of geoms into instances: a shape, where it stands and how it looks.

A geom gives one instance, except that a capsule gives three: a tube and two caps. The sky and its
haze, if the model has them, come last.

A shape is a list of triangles in its own coordinates; here the name `shape` is the module
`geometry`, which numbers them. The haze is MuJoCo's band of fog at the horizon. `cameras` is
MuJoCo's stereo pair, as `native.CAMERA` records.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vigen.compiled import entry_point, inlined, leaf
from vigen.errors import InputError
from vigen.tasks.engine import mujoco
from vigen.tasks.render import native
from vigen.tasks.render.portable import geometry as shape
from vigen.tasks.render.portable.clusters import MAX_TRIANGLES
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.projection import eye_of
from vigen.tasks.render.portable.vector import Vector, scaled
from vigen.tasks.render.scene import OPAQUE

# An instance's `mapping` says where its texture coordinates come from.
UNTEXTURED = 0
PLANAR = 1  # the position, projected along z onto a 2D texture
CUBE = 2  # the position, as a direction into a cube map
MESH_UV = 3  # the mesh's own
OPACITY = 4  # there is no texture, and the normal's z holds an opacity; for the haze
INSTANCE = np.dtype(
    [
        ("shape", "i8"),  # as numbered in `geometry`
        ("to_world", "f8", (3, 4)),
        ("normal_to_world", "f8", (3, 3)),  # the inverse transpose of `to_world`'s 3x3 part
        ("mapping", "i8"),
        ("texture", "i8"),  # the model's number for it, or -1
        ("to_texture", "f8", (3, 4)),  # from a position in the shape to texture coordinates
        ("rgba", "f8", 4),
        ("emission", "f8"),
        ("specular", "f8"),
        ("shininess", "f8"),  # the highlight's exponent
        ("reflectance", "f8"),  # 0 for all but the mirror
        ("distance", "f8"),  # from the camera, to order the transparent ones
        ("lit", "?"),  # false for the sky and the haze
        ("static", "?"),  # fixed to the world, so `backdrop` may keep its pixels
        ("transparent", "?"),
        ("casts_shadow", "?"),
        ("unused", "u4"),  # padding would hold stray bytes, and instances are compared as bytes
    ],
    align=True,
)
_PLANE, _HFIELD, _SPHERE, _CAPSULE, _ELLIPSOID, _CYLINDER, _BOX, _MESH = range(8)  # mjtGeom
_STATIC = int(mujoco.mjtCatBit.mjCAT_STATIC)
_DECOR = int(mujoco.mjtCatBit.mjCAT_DECOR)
_FLAT = int(mujoco.mjtTexture.mjTEXTURE_2D)
_UNTURNED = np.eye(3)
_SKY_DISTANCE = 0.7  # as a share of the distance to the far plane


def unsupported(feature: str) -> InputError:
    """Return the error for a feature that only the OpenGL renderer can draw."""
    return InputError(f"The portable renderer cannot draw {feature}. Use --renderer gl.")


class _Materials(NamedTuple):
    """Views of the model's own arrays, so that a change to a material shows in the next frame."""

    textures: np.ndarray  # by material: its RGB texture, or -1
    repeats: np.ndarray  # by material: MuJoCo's `texrepeat`
    uniform: np.ndarray  # by material: MuJoCo's `texuniform`
    texture_types: np.ndarray  # by texture
    sky: int  # the skybox's texture, or -1
    haze: np.ndarray  # RGBA


class DrawList:
    """The instances of one MuJoCo scene, which are listed again for each frame."""

    def __init__(self, model: mujoco.MjModel, scene: mujoco.MjvScene, geometry: Geometry) -> None:
        self._scene, self._geometry = scene, geometry
        self._geoms = native.records(scene.geoms, native.GEOM)
        # A capsule takes three instances, and the sky and the haze one each.
        self._instances = np.zeros(3 * scene.maxgeom + 2, INSTANCE)
        self._compiled_list: Callable[..., tuple[int, int]] | None = None
        skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)
        self._materials = _Materials(
            textures=model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB],
            repeats=model.mat_texrepeat,
            uniform=model.mat_texuniform,
            texture_types=model.tex_type,
            sky=int(skies[0]) if len(skies) else -1,
            haze=model.vis.rgba.haze,
        )

    def update(self, cameras: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the scene's instances, and an upper bound on the number of their triangles."""
        geoms = self._geoms[: self._scene.ngeom]
        highest_type = max(geoms["type"].tolist(), default=0)
        if highest_type > _MESH:
            raise unsupported(f"geoms of type {mujoco.mjtGeom(highest_type).name}")
        arguments = geoms, self._materials, self._geometry, cameras, self._instances
        if self._compiled_list is None:
            self._compiled_list = entry_point(_list, *arguments)
        count, faces = self._compiled_list(*arguments)
        return self._instances[:count], faces

    def geoms_of_instances(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each instance's row in the scene's geoms, and those geoms.

        The rows end with a -1 for the sky and one for the haze, whether or not they are drawn.
        """
        geoms = self._geoms[: self._scene.ngeom]
        pieces = np.where(geoms["type"] == _CAPSULE, 3, 1)
        rows = np.arange(len(geoms)).repeat(pieces)
        return np.append(rows, [-1, -1]), geoms


@leaf
def _list(
    geoms: np.ndarray,
    materials: _Materials,
    geometry: Geometry,
    cameras: np.ndarray,
    out: np.ndarray,
) -> tuple[int, int]:
    """Fill `out` with instances. Return their number, and an upper bound on their triangles."""
    count = _add_geoms(geoms, materials, geometry, eye_of(cameras), out)
    if materials.sky >= 0:
        count = _add_sky(geoms, materials, cameras, out, count)
    clusters = 0
    for instance in out[:count]:
        clusters += len(shape.clusters_of(geometry, instance.shape))
    return count, clusters * MAX_TRIANGLES


@inlined
def _add_geoms(
    geoms: np.ndarray, materials: _Materials, geometry: Geometry, eye: Vector, out: np.ndarray
) -> int:
    """Write the geoms' instances to the start of `out`, and return their number."""
    count = 0
    has_mirror = False
    for geom in geoms:
        for piece in range(3 if geom.type == _CAPSULE else 1):
            instance = out[count]
            count += 1
            _set_shape(instance, geom, piece, geometry)
            _set_texture(instance, geom, materials)
            distance = 0.0
            for i in range(3):
                instance.rgba[i] = geom.rgba[i]
                distance += (geom.pos[i] - eye[i]) ** 2
            instance.rgba[3] = geom.rgba[3]
            instance.emission = geom.emission
            instance.specular = geom.specular
            instance.shininess = 128 * geom.shininess
            instance.distance = math.sqrt(distance) - geom.modelrbound
            instance.lit = True
            instance.static = geom.category == _STATIC
            instance.transparent = geom.rgba[3] < OPAQUE
            instance.casts_shadow = geom.category != _DECOR
            # Only the first reflective plane or box is a mirror.
            flat = geom.type in (_PLANE, _BOX)
            mirror = flat and geom.reflectance > 0 and not (instance.transparent or has_mirror)
            instance.reflectance = geom.reflectance if mirror else 0.0
            has_mirror |= mirror
    return count


@inlined
def _set_shape(instance: Any, geom: Any, piece: int, geometry: Geometry) -> None:
    """Set an instance's shape and transforms. A capsule's `piece` is its tube, top or bottom."""
    x, y, z = np.float64(geom.size[0]), np.float64(geom.size[1]), np.float64(geom.size[2])
    lift = np.float64(0)
    if geom.type == _CAPSULE:
        instance.shape = (shape.TUBE, shape.TOP_CAP, shape.BOTTOM_CAP)[piece]
        # A cap is scaled by the radius, x, all round, and then moved to its end of the tube.
        if piece:
            lift, z = (z - x if piece == 1 else x - z), x
    elif geom.type in (_SPHERE, _ELLIPSOID):
        instance.shape = shape.SPHERE
    elif geom.type in (_CYLINDER, _BOX):
        instance.shape = shape.BOX if geom.type == _BOX else shape.CYLINDER
    elif geom.type == _PLANE and geom.dataid < 0:  # a plane with no grid of its own in `geometry`
        instance.shape, z = shape.SQUARE, np.float64(1)
    else:  # built at its true size
        x = y = z = np.float64(1)
        if geom.type == _PLANE:
            instance.shape = shape.FIRST_PLANE + geom.dataid
        elif geom.type == _HFIELD:
            instance.shape = geometry.first_height_field + geom.dataid
        else:  # MuJoCo has two ids for each mesh: its own, and its convex hull's
            instance.shape = geometry.first_mesh + geom.dataid // 2
    _place(instance, geom.mat, geom.pos, (x, y, z), lift)


@inlined
def _place(instance: Any, rotation: np.ndarray, position: Any, scale: Any, lift: float) -> None:
    """Set an instance's transforms: scale, move by `lift` along its z, rotate, and translate."""
    for row in range(3):
        for column in range(3):
            size = max(scale[column], 1e-12)
            instance.to_world[row, column] = rotation[row, column] * size
            instance.normal_to_world[row, column] = rotation[row, column] / size
        instance.to_world[row, 3] = position[row] + lift * rotation[row, 2]


@inlined
def _set_texture(instance: Any, geom: Any, materials: _Materials) -> None:
    """Set an instance's texture, and how a point of its shape maps to texture coordinates."""
    instance.texture = materials.textures[geom.matid] if geom.matid >= 0 else -1
    instance.to_texture[:] = 0
    if instance.texture < 0:
        instance.mapping = UNTEXTURED
    elif materials.texture_types[instance.texture] != _FLAT:
        instance.mapping = CUBE
        for i in range(3):
            instance.to_texture[i, i] = geom.size[i] if materials.uniform[geom.matid] else 1.0
    elif geom.texcoord:  # its mesh has UVs
        instance.mapping = MESH_UV
    else:
        # Projected along z. The repeats span the geom, or two metres if they are uniform.
        instance.mapping = PLANAR
        for i in range(2):
            scale = np.float64(materials.repeats[geom.matid, i])
            if geom.size[i] > 0 and geom.dataid >= 0:
                scale /= geom.size[i]
            if geom.size[i] > 0 and materials.uniform[geom.matid]:
                scale *= geom.size[i]
            instance.to_texture[i, i] = (0.5 - i) * scale  # u runs along x, and v against y
            instance.to_texture[i, 3] = -0.5


@inlined
def _add_sky(
    geoms: np.ndarray, materials: _Materials, cameras: np.ndarray, out: np.ndarray, count: int
) -> int:
    """Append the sky to the `count` instances in `out`, and return the new count.

    The sky is a cylinder about the camera. A band of haze is added where an endless plane meets it.
    """
    radius = _SKY_DISTANCE * cameras[0].far
    eye = eye_of(cameras)
    sky = out[count]
    _set_unlit(sky, shape.SKY, CUBE, materials.sky)
    _place(sky, _UNTURNED, eye, (radius, radius, radius), 0.0)
    # The world's up is z, and a skybox's is y.
    sky.to_texture[0, 0], sky.to_texture[1, 2], sky.to_texture[2, 1] = 1, 1, -1
    for geom in geoms:
        if geom.type == _PLANE and geom.size[0] == 0 and geom.size[1] == 0:
            height = 0.0  # of the camera above the plane
            for i in range(3):
                height += (eye[i] - geom.pos[i]) * geom.mat[i, 2]
            if height > 0:
                band = out[count + 1]
                _set_unlit(band, shape.HAZE, OPACITY, -1)
                _place(band, geom.mat, eye, (radius, radius, height), -height)
                band.rgba[0], band.rgba[1], band.rgba[2] = scaled(materials.haze, 1.0)
                band.transparent = True
                return count + 2
    return count + 1


@inlined
def _set_unlit(instance: Any, shape_number: int, mapping: int, texture: int) -> None:
    """Make an instance white, opaque and static, and leave it out of lighting and shadows."""
    instance.shape, instance.mapping, instance.texture = shape_number, mapping, texture
    instance.to_texture[:] = 0
    instance.rgba[:] = 1
    instance.reflectance = 0.0
    instance.distance = np.inf
    instance.static = True
    instance.lit = instance.transparent = instance.casts_shadow = False
