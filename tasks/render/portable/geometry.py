"""Every shape of a model in one set of arrays, shared by the environments that use that model.

The package's docstring defines shape, cluster and lanes.
"""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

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

# Shapes are numbered: these, then from FIRST_PLANE on the model's planes, height fields and meshes.
# The two caps and the tube make a capsule.
SPHERE, TOP_CAP, BOTTOM_CAP, TUBE, CYLINDER, BOX, SQUARE, SKY, HAZE, FIRST_PLANE = range(10)
_ENDLESS_PLANE_CELLS = 200  # along each axis
# In a mesh without UVs, the face's normal replaces a vertex normal whose cosine with it is lower.
_SMOOTH_COSINE = 0.8
# A shape's range of clusters, and a sphere that holds them all. Equal shapes share their clusters.
SHAPE = np.dtype(
    [("first_cluster", "i4"), ("cluster_count", "i4"), ("centre", "f4", 3), ("radius", "f4")]
)


class Geometry(NamedTuple):
    """All shapes of a model. The first five arrays are those of `Clustered`, joined end to end."""

    triangles: np.ndarray
    clusters: np.ndarray
    vertices: np.ndarray
    corners: np.ndarray
    twins: np.ndarray
    shapes: np.ndarray  # `SHAPE` records
    first_height_field: int  # the shape number of the model's first height field
    first_mesh: int  # and of its first mesh


# Empty, but with the types of a real one, so that the kernels can be compiled without a model.
NO_GEOMETRY = Geometry(
    triangles=np.zeros((0, 0, 0), np.float32),
    clusters=np.zeros(0, CLUSTER),
    vertices=np.zeros((0, 0, 0), np.float32),
    corners=np.zeros((0, 0, 0), np.uint8),
    twins=np.zeros((0, 0), np.uint8),
    shapes=np.zeros(0, SHAPE),
    first_height_field=0,
    first_mesh=0,
)


@inlined
def clusters_of(geometry: Geometry, shape: int) -> range:
    first = np.int64(geometry.shapes[shape].first_cluster)
    return range(first, first + geometry.shapes[shape].cluster_count)


@inlined
def corners_of(geometry: Geometry, corners: Lanes, attribute: int) -> Vector:
    """Return three attributes from `attribute` on, such as a position, for a corner in each lane.

    Corner k of triangle t has the number 3 t + k.
    """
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
    """Return those three attributes at all three corners, for a triangle in each lane."""
    return (
        corners_of(geometry, 3 * triangles, attribute),
        corners_of(geometry, 3 * triangles, attribute + ATTRIBUTES),
        corners_of(geometry, 3 * triangles, attribute + 2 * ATTRIBUTES),
    )


_latest: dict[bytes, Geometry] = {}  # at most one, by its model's fingerprint


def geometry_of(model: mujoco.MjModel) -> Geometry:
    """Return a model's geometry. The latest is kept in memory, and any with meshes also on disk."""
    key = _fingerprint(model)
    if key not in _latest:
        _latest.clear()
        built = cached(lambda: _build(model), [key]) if model.nmesh else _build(model)
        _latest[key] = built._replace(  # these two are read in lanes
            triangles=lanes.aligned_copy(built.triangles),
            vertices=lanes.aligned_copy(built.vertices),
        )
    return _latest[key]


def _fingerprint(model: mujoco.MjModel) -> bytes:
    """Return a hash of everything in the model that decides its shapes."""
    meshes = [name for name in dir(model) if name.startswith(("mesh_", "hfield_"))]
    digest = hashlib.sha1(f"{model.vis.quality}{model.vis.map.haze}".encode())
    for array in [*(getattr(model, name) for name in meshes), *_plane_lines(model)]:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def _build(model: mujoco.MjModel) -> Geometry:
    """Cluster each of the model's shapes, and join the results into one set of arrays.

    A shape that occurs again, as the links of two equal arms do, is stored once. That halves what
    has to fit the processor's cache.
    """
    parts = []
    records = []
    known: dict[bytes, np.ndarray] = {}  # `SHAPE` records, by a hash of their triangles
    clusters = triangles = batches = 0
    for shape in _shapes(model):
        key = hashlib.sha256(np.ascontiguousarray(shape).data).digest()
        if key not in known:
            part = cluster(shape)
            part.clusters["first_triangle"] += triangles
            part.clusters["first_batch"] += batches
            parts.append(part)
            known[key] = _shape_record(shape, clusters, len(part.clusters))
            clusters += len(part.clusters)
            triangles += len(part.triangles)
            batches += len(part.vertices)
        records.append(known[key])
    first_mesh = len(records) - model.nmesh
    return Geometry(
        triangles=np.concatenate([part.triangles for part in parts]),
        clusters=np.concatenate([part.clusters for part in parts], dtype=parts[0].clusters.dtype),
        vertices=np.concatenate([part.vertices for part in parts]),
        corners=np.concatenate([part.corners for part in parts]),
        twins=np.concatenate([part.twins for part in parts]),
        shapes=np.array(records, SHAPE),
        first_height_field=first_mesh - model.nhfield,
        first_mesh=first_mesh,
    )


def _shape_record(shape: np.ndarray, first_cluster: int, cluster_count: int) -> np.ndarray:
    """Return a shape's `SHAPE` record. Its sphere has a margin for rounding."""
    points = shape[..., shapes.POSITION].reshape(-1, 3)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = 1.001 * np.linalg.norm(points - centre, axis=1).max()
    return np.array((first_cluster, cluster_count, centre, radius), SHAPE)


def _shapes(model: mujoco.MjModel) -> Iterator[np.ndarray]:
    """Yield the triangles of each shape, in the order in which shapes are numbered."""
    quality = model.vis.quality
    detail = quality.numslices, quality.numstacks
    yield np.concatenate([shapes.dome(1, 0, *detail), shapes.dome(-1, 0, *detail)])  # SPHERE
    yield shapes.dome(1, 1, *detail)  # TOP_CAP
    yield shapes.dome(-1, -1, *detail)  # BOTTOM_CAP
    yield shapes.tube(*detail)  # TUBE
    yield shapes.cylinder(*detail)  # CYLINDER
    yield shapes.box(quality.numquads)  # BOX
    steps = np.linspace(-1, 1, quality.numquads + 1)
    yield shapes.plane(steps, steps)  # SQUARE
    yield shapes.cylinder(quality.numslices, 1)[:, ::-1]  # SKY, wound to be seen from inside
    yield shapes.haze(model.vis.map.haze, quality.numslices)  # HAZE
    lines = list(_plane_lines(model))
    yield from map(shapes.plane, lines[::2], lines[1::2])
    for field in map(model.hfield, range(model.nhfield)):
        yield shapes.height_field(field.data, field.size)
    for mesh in range(model.nmesh):
        yield _mesh(model, mesh)


def _plane_lines(model: mujoco.MjModel) -> Iterator[np.ndarray]:
    """Yield two arrays for each plane: where its grid lines cross x, and then y, in metres."""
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
                margin = 2 / repeat if repeat > 0 else 2 * reach / (_ENDLESS_PLANE_CELLS - 2)
                half = reach + margin
                yield np.linspace(-half, half, _ENDLESS_PLANE_CELLS + 1)


def _mesh(model: mujoco.MjModel, mesh: int) -> np.ndarray:
    """Return the triangles of one of the model's meshes, with their normals and any UVs."""
    faces = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    points = model.mesh_vert[model.mesh_vertadr[mesh] + model.mesh_face[faces]]
    normals = model.mesh_normal[model.mesh_normaladr[mesh] + model.mesh_facenormal[faces]]
    face_normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])[:, None]
    face_normals /= np.maximum(
        np.sqrt((face_normals * face_normals).sum(axis=2, keepdims=True)), 1e-30
    )
    smooth = (normals * face_normals).sum(axis=2, keepdims=True) >= _SMOOTH_COSINE
    shape = np.zeros((len(points), 3, ATTRIBUTES), np.float32)
    shape[..., shapes.POSITION] = points
    first_uv = model.mesh_texcoordadr[mesh]
    if first_uv >= 0:
        shape[..., shapes.NORMAL] = normals
        shape[..., shapes.UV] = model.mesh_texcoord[first_uv + model.mesh_facetexcoord[faces]]
    else:
        shape[..., shapes.NORMAL] = np.where(smooth, normals, face_normals)
    return shape
