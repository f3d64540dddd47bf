"""Scripted experts that read the simulator's state. They label frames for distillation."""

from collections.abc import Callable
from typing import Any

import numpy as np

Expert = Callable[[Any, Any], np.ndarray]  # (MjModel, MjData) -> action

_HOLD_AT = np.array([0.0, 0.0, 0.91])  # m: clear of the 0.84 that counts, and still in view
_HAND_DOWN = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
_MOVE_GAIN = 15.0  # action per metre of error
_TURN_GAIN = 2.0  # action per radian
_GRASP_RADIUS = 0.02  # m between the fingers' middle and the cube's
_FUNNEL_SLOPE = 2.0  # height kept for each metre of sideways error, so the fingers clear the cube
_FUNNEL_TOP = 0.06  # m


def lift(model: Any, data: Any) -> np.ndarray:
    """Descend on the cube, close and hold it up. It keeps no memory, so frames can imitate it."""
    hand = data.site("gripper0_grip_site")
    cube = data.body("cube_main").xpos
    offset = cube - hand.xpos
    near = np.linalg.norm(offset) < _GRASP_RADIUS
    held = _holds_cube(model, data)
    if held:
        move = _HOLD_AT - hand.xpos
    else:
        sideways = max(float(np.hypot(*offset[:2])) - _GRASP_RADIUS / 2, 0.0)
        move = offset + np.array([0, 0, min(_FUNNEL_SLOPE * sideways, _FUNNEL_TOP)])
    turn = 0.5 * np.cross(hand.xmat.reshape(3, 3).T, _HAND_DOWN.T).sum(axis=0)
    grip = 1 if held or near else -1
    return np.clip([*(_MOVE_GAIN * move), *(_TURN_GAIN * turn), grip], -1, 1)


def _holds_cube(model: Any, data: Any) -> bool:
    cube = model.geom("cube_g0").id
    touching = {geom for pair in data.contact.geom.tolist() if cube in pair for geom in pair}
    names = [model.geom(geom).name for geom in touching]
    return all(any(f"_finger{k}_" in name for name in names) for k in (1, 2))


EXPERTS: dict[str, Expert] = {"robosuite/lift": lift}
