"""Every shape of a model in one set of arrays, shared by the environments that use that model."""

import hashlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from vigen import lanes
from vigen.compiled import inlined
from vigen.lanes import Lanes
from vigen.tasks.engine import mujoco
from vigen.tasks.render.portable import shapes
from vigen.tasks.render.portable.clusters import CLUSTER, cluster
from vigen.tasks.render.portable.shapes import ATTRIBUTES
from vigen.tasks.render.portable.vector import Vector
from vigen.tasks.scene_cache import cached

# Shapes are numbered: these, then the model's planes, height fields and meshes.
SPHERE, TOP_CAP, BOTTOM_CAP, TUBE, CYLINDER, BOX, SQUARE, SKY, HAZE, FIRST_PLANE = range(10)
_LOADED = "triangles", "vertices", "corners"  # in lanes
_ENDLESS_PLANE_CELLS = 200
_SMOOTH_COSINE = 0.8  # without UVs, a vertex normal further from its face's gives way to that


class Geometry(NamedTuple):
    """The first five are those of `Clustered`, for all shapes."""

    triangles: np.ndarray
    clusters: np.ndarray
    vertices: np.ndarray
    corners: np.ndarray
    twins: np.ndarray
    first_cluster: np.ndarray  # by shape, and one more for the end
    first_height_field: int
    first_mesh: int


_KINDS = (3, "f4"), (1, CLUSTER), (2, "f4"), (4, "f4"), (2, "u1"), (1, "i8")  # axes and dtypes
NO_GEOMETRY = Geometry._make([*(np.zeros((0,) * axes, kind) for axes, kind in _KINDS), 0, 0])


@inlined
def clusters_of(geometry: Geometry, shape: int) -> range:
    return range(geometry.first_cluster[shape], geometry.first_cluster[shape + 1])


@inlined
def corners_of(geometry: Geometry, corners: Lanes, attribute: int) -> Vector:
    """Three attributes in a row, of corners that are counted three to a triangle."""
    offsets = lanes.cast(corners, np.int64) * ATTRIBUTES
    return (
        lanes.cast(lanes.gather(geometry.triangles, attribute, offsets), np.float64),
        lanes.cast(lanes.gather(geometry.triangles, attribute + 1, offsets), np.float64),
        lanes.cast(lanes.gather(geometry.triangles, attribute + 2, offsets), np.float64),
    )


@inlined
def triangles_of(
    geometry: Geometry, triangles: Lanes, attribute: int
) -> tuple[Vector, Vector, Vector]:
    return (
        corners_of(geometry, 3 * triangles, attribute),
        corners_of(geometry, 3 * triangles, attribute + ATTRIBUTES),
        corners_of(geometry, 3 * triangles, attribute + 2 * ATTRIBUTES),
    )


_latest: dict[bytes, Geometry] = {}


def geometry_of(model: mujoco.MjModel) -> Geometry:
    key = _fingerprint(model)
    if key not in _latest:
        _latest.clear()
        built = cached(lambda: _build(model), [key]) if model.nmesh else _build(model)
        aligned: dict[str, Any] = {n: lanes.aligned_copy(getattr(built, n)) for n in _LOADED}
        _latest[key] = built._replace(**aligned)
    return _latest[key]


def _fingerprint(model: mujoco.MjModel) -> bytes:
    meshes = [name for name in dir(model) if name.startswith(("mesh_", "hfield_"))]
    digest = hashlib.sha1(f"{model.vis.quality}{model.vis.map.haze}".encode())
    for array in [*(getattr(model, name) for name in meshes), *_plane_lines(model)]:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def _build(model: mujoco.MjModel) -> Geometry:
    parts = [cluster(shape) for shape in _shapes(model)]
    triangles = vertices = batches = 0
    for part in parts:
        part.clusters["first_triangle"] += triangles
        part.clusters["first_vertex"] += vertices
        part.clusters["first_batch"] += batches
        batches += len(part.corners)
        triangles += len(part.triangles)
        vertices += part.vertices.shape[1]
    first_mesh = len(parts) - model.nmesh
    return Geometry(
        np.concatenate([part.triangles for part in parts]),
        np.concatenate([part.clusters for part in parts], dtype=parts[0].clusters.dtype),
        np.concatenate([part.vertices for part in parts], axis=1),
        np.concatenate([part.corners for part in parts]),
        np.concatenate([part.twins for part in parts]),
        np.cumsum([0] + [len(part.clusters) for part in parts]),
        first_mesh - model.nhfield,
        first_mesh,
    )


def _shapes(model: mujoco.MjModel) -> Iterator[np.ndarray]:
    quality = model.vis.quality
    detail = quality.numslices, quality.numstacks
    yield np.concatenate([shapes.dome(1, 0, *detail), shapes.dome(-1, 0, *detail)])
    yield shapes.dome(1, 1, *detail)
    yield shapes.dome(-1, -1, *detail)
    yield shapes.tube(*detail)
    yield shapes.cylinder(*detail)
    yield shapes.box(quality.numquads)
    yield shapes.plane(*[np.linspace(-1, 1, quality.numquads + 1)] * 2)
    yield shapes.cylinder(quality.numslices, 1)[:, ::-1]
    yield shapes.haze(model.vis.map.haze, quality.numslices)
    lines = list(_plane_lines(model))
    yield from map(shapes.plane, lines[::2], lines[1::2])
    for field in map(model.hfield, range(model.nhfield)):
        yield shapes.height_field(field.data, field.size)
    for mesh in range(model.nmesh):
        yield _mesh(model, mesh)


def _plane_lines(model: mujoco.MjModel) -> Iterator[np.ndarray]:
    """The grid lines along x and then y of each plane, in metres."""
    reach = 1.05 * model.vis.map.zfar * model.stat.extent
    for geom in np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE):
        size, material = model.geom_size[geom], model.geom_matid[geom]
        for axis, half in enumerate(size[:2]):
            if half > 0:
                step = max(2 * size[2], 2 * half / (_ENDLESS_PLANE_CELLS - 2))
                cells = math.ceil(half / step)
                yield np.clip(step * np.arange(-cells, cells + 1), -half, half)
            else:  # endless: it follows the camera, in steps that keep its texture still
                repeat = model.mat_texrepeat[material, axis] if material >= 0 else 0
                half = reach + (
                    2 / repeat if repeat > 0 else 2 * reach / (_ENDLESS_PLANE_CELLS - 2)
                )
                yield np.linspace(-half, half, _ENDLESS_PLANE_CELLS + 1)


def _mesh(model: mujoco.MjModel, mesh: int) -> np.ndarray:
    faces = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    points = model.mesh_vert[model.mesh_vertadr[mesh] + model.mesh_face[faces]]
    normals = model.mesh_normal[model.mesh_normaladr[mesh] + model.mesh_facenormal[faces]]
    flat = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])[:, None]
    flat /= np.maximum(np.sqrt((flat * flat).sum(axis=2, keepdims=True)), 1e-30)
    smooth = (normals * flat).sum(axis=2, keepdims=True) >= _SMOOTH_COSINE
    shape = np.zeros((len(points), 3, ATTRIBUTES), np.float32)
    shape[..., shapes.POSITION], shape[..., shapes.NORMAL] = points, np.where(smooth, normals, flat)
    if (first := model.mesh_texcoordadr[mesh]) >= 0:
        shape[..., shapes.NORMAL] = normals
        shape[..., shapes.UV] = model.mesh_texcoord[first + model.mesh_facetexcoord[faces]]
    return shape
