"""Build the triangles of MuJoCo's primitive shapes, at unit size.

OpenGL lights vertices and not pixels, so where the vertices lie shows in the picture. These
follow the model's quality settings as MuJoCo's renderer does: `slices` is the number of
divisions around the z axis, and `stacks` the number along it.
"""

import math
from collections.abc import Sequence

import numpy as np

# A shape is an array (triangle, corner, attribute), wound counter-clockwise seen from outside.
POSITION, NORMAL, UV = slice(0, 3), slice(3, 6), slice(6, 8)
ATTRIBUTES = 8  # numbers for each corner: 3 of position, 3 of normal, 2 of texture coordinates


def sheet(positions: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Triangulate a grid of points (row, column, xyz): columns run right and rows up."""
    grid = np.zeros((*positions.shape[:2], ATTRIBUTES), np.float32)
    grid[..., POSITION], grid[..., NORMAL] = positions, normals
    lower_left, lower_right = grid[:-1, :-1], grid[:-1, 1:]
    upper_left, upper_right = grid[1:, :-1], grid[1:, 1:]
    two_triangles = [lower_left, lower_right, upper_left, lower_right, upper_right, upper_left]
    return np.stack(two_triangles, axis=2).reshape(-1, 3, ATTRIBUTES)


def plane(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return a grid in the plane z = 0 that faces up, with vertices at the given x and y."""
    x, y = np.meshgrid(xs, ys)
    return sheet(np.stack([x, y, np.zeros_like(x)], axis=-1), np.array([0, 0, 1]))


def box(divisions: int) -> np.ndarray:
    """Return the cube from -1 to 1, with `divisions` squares along each edge."""
    steps = np.linspace(-1, 1, divisions + 1)
    across, up = np.meshgrid(steps, steps)
    faces = []
    # Two faces are perpendicular to each axis, and span the other two.
    for axis, (first, second) in enumerate([(1, 2), (0, 2), (0, 1)]):
        for side in (1, -1):
            points = np.full((*up.shape, 3), float(side))
            points[..., first], points[..., second] = across, up
            # Half of the grids would wind inward, so their columns are reversed.
            outward = (side == 1) == (axis != 1)
            faces.append(sheet(points if outward else points[:, ::-1], side * np.eye(3)[axis]))
    return np.concatenate(faces)


def lathe(profile: Sequence[tuple[float, float, float, float]], slices: int) -> np.ndarray:
    """Turn a profile of (radius, z, normal's radial part, normal's z) about the z axis."""
    angles = [2 * math.pi * (k % slices) / slices for k in range(slices + 1)]
    circle = np.array([(math.cos(angle), math.sin(angle), 0) for angle in angles])
    # Each is (point of the profile, 1, 1), to broadcast against the circle's (angle, xyz).
    radius, z, outward, upward = np.array(profile).T[:, :, None, None]
    axis = np.array([0, 0, 1])
    return sheet(radius * circle + z * axis, outward * circle + upward * axis)


def dome(side: int, centre: float, slices: int, stacks: int) -> np.ndarray:
    """Return the upper (side 1) or lower (side -1) half of a sphere centred at z = `centre`."""
    rings = stacks // 2
    # `[::side]` orders them from the bottom up in either half, so that the triangles face out.
    latitudes = [side * math.pi / 2 * k / rings for k in range(rings + 1)][::side]
    return lathe(
        [(math.cos(a), centre + math.sin(a), math.cos(a), math.sin(a)) for a in latitudes], slices
    )


def tube(slices: int, stacks: int) -> np.ndarray:
    """Return the wall of a cylinder from z = -1 to 1, with open ends."""
    return lathe([(1, 2 * k / stacks - 1, 1, 0) for k in range(stacks + 1)], slices)


def cylinder(slices: int, stacks: int) -> np.ndarray:
    rings = max(stacks // 2, 1)
    radii = [k / rings for k in range(rings + 1)]
    bottom = lathe([(radius, -1, 0, -1) for radius in radii], slices)
    top = lathe([(radius, 1, 0, 1) for radius in reversed(radii)], slices)
    return np.concatenate([tube(slices, stacks), bottom, top])


def haze(width: float, slices: int) -> np.ndarray:
    """Return the horizon's band of haze, which is seen from inside and fades in and out along z.

    It is a cone's wall, whose radius grows from 1 - `width` at z = 0 to 1 at z = 1.
    It is not lit, so the normal's z is free to hold its opacity.
    """
    peak = width / (1 + width)  # the z at which it is opaque
    profile = [
        (1 - width + width * z, z, 0.0, opacity) for z, opacity in [(0, 0), (peak, 1), (1, 0)]
    ]
    return lathe(profile, slices)[:, ::-1]  # reversed corners face inward


def height_field(heights: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return a flat-shaded terrain, with its base and four sides, at its true size.

    `heights` run from 0 to 1, with rows along y. `size` is MuJoCo's: half the extent in x and in y,
    the greatest height, and the depth of the base.
    """
    rows, columns = heights.shape
    x, y = np.meshgrid(
        np.linspace(-size[0], size[0], columns), np.linspace(-size[1], size[1], rows)
    )
    z = heights * size[2]
    top = np.stack([x, y, z], axis=-1)
    base = np.stack([x, y, np.full_like(z, -size[3])], axis=-1)
    # Each quarter turn brings another edge to row 0. A side joins it to the same edge of the base.
    sides = [np.stack([np.rot90(base, k)[0], np.rot90(top, k)[0]]) for k in range(4)]
    underside = base[[-1, 0]][:, [0, -1]]  # the four corners, with rows reversed to face down
    # Turning the top's grid changes only which diagonal splits each of its squares.
    grids = [np.rot90(top), underside, *sides]
    field = np.concatenate([sheet(grid, np.zeros(3)) for grid in grids])
    corners = field[..., POSITION]
    face_normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    field[..., NORMAL] = face_normals[:, None]
    return field
