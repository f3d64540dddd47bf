"""Find the camera, the surfaces, the robot and the objects of a model.

`survey.py` calls these on a Gymnasium environment. `asked` and `given` are what the user passed to
`vigen.register_env`, which overrides our guess. A *surface* is a set of geoms that levels give one
texture. A *tree* is a child of the world body with all its descendants, and goes by that child's
id.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from vigen import names
from vigen.errors import InputError
from vigen.tasks.engine import mujoco
from vigen.tasks.wrapped.building import BuiltEnv
from vigen.tasks.wrapped.description import (
    DEFAULT_CAMERA,
    UNNAMED_SKY,
    FoundSurface,
    FreeView,
    Names,
)

# The surfaces that our levels change, and the words that give each away in a model's names.
USUAL_SURFACES = {"floor": ("floor", "ground"), "table": ("table",), "wall": ("wall",)}
_DRAWN_GROUPS = 3  # MuJoCo draws groups 0 to 2
_WORLD = 0  # the id of MuJoCo's world body


def find_camera(built: BuiltEnv, asked: str | None) -> tuple[str, FreeView | None]:
    """Return the camera's name, and its pose if the model lacks it."""
    model = built.model
    known = [model.camera(number).name for number in range(model.ncam)]
    if asked:
        return names.resolve(asked, filter(None, known), "camera"), None
    if known:
        return known[0] or DEFAULT_CAMERA, None
    return DEFAULT_CAMERA, _gymnasium_view(built)


def _gymnasium_view(built: BuiltEnv) -> FreeView:
    """Return the environment's own view, or else Gymnasium's, of the middle of the geoms."""
    camera = mujoco.MjvCamera()
    camera.lookat[:] = np.median(built.data.geom_xpos, axis=0)
    camera.distance = built.model.stat.extent
    renderer = getattr(built.env.unwrapped, "mujoco_renderer", None)
    for name, value in (getattr(renderer, "default_cam_config", None) or {}).items():
        setattr(camera, name, value)
    scene = mujoco.MjvScene(built.model, maxgeom=1)
    mujoco.mjv_updateCamera(built.model, built.data, camera, scene)
    between_eyes = mujoco.mjv_averageCamera(*scene.camera)
    backward = -between_eyes.forward
    up = between_eyes.up
    axes = np.column_stack([np.cross(up, backward), up, backward]).astype(np.float64)
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, axes.ravel())
    return FreeView(_rounded(between_eyes.pos), _rounded(quaternion))


def _rounded(values: np.ndarray) -> tuple[float, ...]:
    """Round away the bits that differ between machines. To add 0.0 turns -0.0 into 0.0."""
    return tuple(round(float(value), 5) + 0.0 for value in values)


def find_surfaces(model: mujoco.MjModel, given: Mapping[str, Names]) -> tuple[FoundSurface, ...]:
    """Return the usual surfaces and the user's. A geom that the user named is in no other."""
    surfaces = {surface: _geoms_named(model, listed) for surface, listed in given.items()}
    for geom in _scenery(model):
        if any(geom in geoms for geoms in surfaces.values()):
            continue
        surface = _surface_of(model, geom)
        if surface and surface not in given:
            surfaces.setdefault(surface, []).append(geom)
    found = []
    for name in dict.fromkeys([*USUAL_SURFACES, *given]):
        geoms = surfaces.get(name, [])
        is_flat = name == "floor" or (model.geom_type[geoms] == mujoco.mjtGeom.mjGEOM_PLANE).any()
        found.append(FoundSurface(name, tuple(geoms), "2d" if is_flat else "cube"))
    return tuple(found)


def _scenery(model: mujoco.MjModel) -> Iterator[int]:
    """Yield the geoms that are drawn, and belong to no tree of bodies in which anything moves."""
    moving_trees = set(model.body_rootid[model.jnt_bodyid])
    for geom in range(model.ngeom):
        tree = model.body_rootid[model.geom_bodyid[geom]]
        is_drawn = model.geom_group[geom] < _DRAWN_GROUPS
        if is_drawn and tree not in moving_trees and model.body_mocapid[tree] < 0:
            yield geom


def _surface_of(model: mujoco.MjModel, geom: int) -> str | None:
    """Guess a geom's surface from its names. A plane whose names say nothing is the floor."""
    for name in names_of(model, geom):
        # `RetainingWall` and `tabletop` count, and `background` and `turntable` do not.
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
        for surface, beginnings in USUAL_SURFACES.items():
            if any(word.startswith(beginnings) for word in words):
                return surface
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE:
        return "floor"
    return None


def names_of(model: mujoco.MjModel, geom: int) -> list[str]:
    """Return the names of a geom, its body and its material, where they have one."""
    found = [model.geom(geom).name]
    if model.geom_bodyid[geom] != _WORLD:
        found.append(model.body(model.geom_bodyid[geom]).name)
    if model.geom_matid[geom] >= 0:
        found.append(model.material(model.geom_matid[geom]).name)
    return [name for name in found if name]


def _geoms_named(model: mujoco.MjModel, listed: Names) -> list[int]:
    """Return the geoms whose own name, body's name or material's name is in `listed`."""
    names_by_geom = [names_of(model, geom) for geom in range(model.ngeom)]
    known = [name for own in names_by_geom for name in own]
    wanted = {names.resolve(name, known, "geom, body or material") for name in listed}
    return [geom for geom, own in enumerate(names_by_geom) if wanted.intersection(own)]


def find_sky(model: mujoco.MjModel) -> str:
    """Return the name of the model's skybox, or "" if it has no skybox."""
    skyboxes = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)
    if not len(skyboxes):
        return ""
    return model.texture(skyboxes[0]).name or UNNAMED_SKY


def find_objects(model: mujoco.MjModel, given: Names | None) -> tuple[int, ...]:
    """Return the objects' bodies: by default, the trees that can move and that nothing drives."""
    if given is not None:
        known = [model.body(body).name for body in range(1, model.nbody)]
        spelled = [names.resolve(name, filter(None, known), "body") for name in given]
        return tuple(model.body(name).id for name in spelled)
    driven = {model.body_rootid[body] for body in _driven_bodies(model)}
    if not driven:
        return ()
    return tuple(tree for tree in _moving_trees(model) if tree not in driven)


def find_robot(model: mujoco.MjModel, objects: Iterable[int]) -> list[int]:
    """Return the root of each tree that moves and is no object: the robot of a segmentation."""
    return [tree for tree in _moving_trees(model) if tree not in objects]


def _moving_trees(model: mujoco.MjModel) -> list[int]:
    return sorted({int(tree) for tree in model.body_rootid[model.jnt_bodyid]})


def _driven_bodies(model: mujoco.MjModel) -> Iterator[int]:
    """Yield the bodies that an actuator acts on, or that are welded to a mocap body."""
    kinds = mujoco.mjtTrn
    for kind, (target, _) in zip(model.actuator_trntype, model.actuator_trnid, strict=True):
        if kind in (kinds.mjTRN_JOINT, kinds.mjTRN_JOINTINPARENT):
            yield model.jnt_bodyid[target]
        elif kind in (kinds.mjTRN_SITE, kinds.mjTRN_SLIDERCRANK):
            yield model.site_bodyid[target]
        elif kind == kinds.mjTRN_BODY:
            yield target
        elif kind == kinds.mjTRN_TENDON:
            yield from _bodies_along(model, target)
    for number in range(model.neq):
        is_weld = model.eq_type[number] == mujoco.mjtEq.mjEQ_WELD
        if is_weld and model.eq_objtype[number] == mujoco.mjtObj.mjOBJ_BODY:
            bodies = [model.eq_obj1id[number], model.eq_obj2id[number]]
            if (model.body_mocapid[bodies] >= 0).any():
                yield from bodies


def _bodies_along(model: mujoco.MjModel, tendon: int) -> Iterator[int]:
    first = model.tendon_adr[tendon]
    for part in range(first, first + model.tendon_num[tendon]):
        if model.wrap_type[part] == mujoco.mjtWrap.mjWRAP_JOINT:
            yield model.jnt_bodyid[model.wrap_objid[part]]
        elif model.wrap_type[part] == mujoco.mjtWrap.mjWRAP_SITE:
            yield model.site_bodyid[model.wrap_objid[part]]


def find_success(name: str, info: Mapping[str, object], asked: str | None) -> str | None:
    """Return the key of a step's `info` that tells whether the task is solved."""
    if asked is None:
        return next((key for key in ("success", "is_success") if key in info), None)
    if asked not in info:
        raise InputError(
            f"The info of {name}'s steps has no '{asked}', only: {', '.join(info) or 'nothing'}. "
            "Correct `success`."
        )
    return asked
