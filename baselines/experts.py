"""These scripted experts read the simulator's state. They give demonstrations, and label frames.

To label a frame is to give the action that a policy should imitate there. An arm's action is a move
(x, y, z), a rotation vector and, where it has a gripper, a grip from -1 (open) to 1 (closed).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Expert = Callable[[Any, Any], np.ndarray]  # (MjModel, MjData) -> action

_HOLD_AT = np.array([0.0, 0.0, 0.91])  # m: above the 0.84 that counts as lifted, and still in view
_HAND_DOWN = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])  # the hand's axes when it points down
_MOVE_GAIN = 15.0  # action per metre of error
_TURN_GAIN = 2.0  # action per radian
_GRASP_RADIUS = 0.02  # m between the fingers' middle and the cube's
_FUNNEL_SLOPE = 2.0  # height kept for each metre of sideways error, so the fingers clear the cube
_FUNNEL_TOP = 0.06  # m: the most height that is kept in this way

# In the frame of the door's latch: x along the lever, y into the door, z up while it is level.
_LEVER_GRIP = np.array([0.1, -0.1, 0.0])  # m
_TILT = 0.7  # rad from straight down: the palm clears the door, and the wrist its limits
_HAND_ON_LEVER = np.array(
    [[0, -1, 0], [-np.cos(_TILT), 0, np.sin(_TILT)], [-np.sin(_TILT), 0, -np.cos(_TILT)]]
)
_LEVER_DOWN = 1.45  # rad; the latch is free from about 1.2
_LEVER_LEAD = 0.7  # rad by which the hand's goal may be ahead of the lever
_PULL = 0.08  # m by which the hand's goal is ahead of the door

# The peg and the plate each turn by 45 degrees, and meet where the camera sees both.
_SLANT = np.sqrt(0.5)
_MEETING_AXES = np.array([[0, _SLANT, -_SLANT], [1, 0, 0], [0, -_SLANT, -_SLANT]])  # z: the peg's
_MEETING_POINT = np.array([0.0, 0.0, 0.98])  # m
_HOLE_CENTRE = np.array([0.11, 0.0, 0.0])  # m, in the frame of the plate
_PEG_SHORT = 0.06  # m by which the peg's middle stays short of the plate
_PEG_CLEARANCE = 0.13  # m that it keeps back besides, while it is not in line
# The share of the usual gains, so that noisy demonstrations show a way back from further off.
_GENTLE = 0.5

# The cart-pole's gains come from a search for the best return when the state is read with noise.
_POLE_INERTIA = 0.0355  # kinetic energy at 1 rad/s, in units of the upright pole's potential
_BALANCE_GAINS = np.array([0.41, 3.51, 0.47, 0.87])  # on position, angle and their speeds


def lift(model: Any, data: Any) -> np.ndarray:
    """Descend on the cube, grip it and hold it up.

    The expert keeps no memory, so that a policy can imitate it from frames alone.
    """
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
    turn = _turn_towards(hand, _HAND_DOWN)
    grip = 1 if held or near else -1
    return np.clip([*(_MOVE_GAIN * move), *(_TURN_GAIN * turn), grip], -1, 1)


def _holds_cube(model: Any, data: Any) -> bool:
    """Tell whether both fingers touch the cube."""
    cube = model.geom("cube_g0").id
    touching = {geom for pair in data.contact.geom.tolist() if cube in pair for geom in pair}
    names = [model.geom(geom).name for geom in touching]
    return all(any(f"_finger{k}_" in name for name in names) for k in (1, 2))


def door(model: Any, data: Any) -> np.ndarray:
    """Grip the lever, turn it down and pull. Each stage fades into the next, with no memory."""
    hand = data.site("gripper0_grip_site")
    latch = data.body("Door_latch")
    lever_angle = data.joint("Door_latch_joint").qpos[0]
    door_angle = data.joint("Door_hinge").qpos[0]
    latch_axes = latch.xmat.reshape(3, 3)
    grip_axes = latch_axes @ _HAND_ON_LEVER
    offset = grip_axes.T @ (latch.xpos + latch_axes @ _LEVER_GRIP - hand.xpos)
    across, along, ahead = offset * [1, 0.5, 1]  # an error along the lever matters less
    gripped = _ramp(np.linalg.norm([across, along, ahead]), 0.045, 0.025)
    # Hang back until the hand is in line with the lever.
    offset[2] -= (1 - gripped) * 0.08 * _ramp(np.hypot(across, along), 0.012, 0.052)
    press = _LEVER_GRIP[0] * np.clip(_LEVER_DOWN - lever_angle, -_LEVER_LEAD, _LEVER_LEAD)
    unlatched = max(_ramp(lever_angle, 0.8, 1.2), _ramp(door_angle, 0.0, 0.1))
    pull = _PULL * unlatched * _ramp(door_angle, 0.45, 0.3)
    move = grip_axes @ offset - gripped * latch_axes @ [0, pull, press]
    turn = _turn_towards(hand, grip_axes)
    return np.clip([*(_MOVE_GAIN * move), *(_TURN_GAIN * turn), 2 * gripped - 1], -1, 1)


def peg_in_hole(model: Any, data: Any) -> np.ndarray:
    """Bring the peg and the plate each to a fixed pose, in which the one is through the other.

    Poses relative to each other would leave the pair free to drift out of view.
    """
    peg = data.body("peg_main")
    plate = data.body("hole_main")
    hole = plate.xpos + plate.xmat.reshape(3, 3) @ _HOLE_CENTRE
    along = _MEETING_AXES[:, 2]
    apart = hole - peg.xpos
    sideways = np.linalg.norm(apart - (apart @ along) * along)
    back = _PEG_SHORT + _PEG_CLEARANCE * _ramp(sideways, 0.03, 0.1)
    peg_move = _MEETING_POINT - back * along - peg.xpos
    plate_move = _MEETING_POINT - hole
    peg_arm = [*(_MOVE_GAIN * peg_move), *(_TURN_GAIN * _turn_towards(peg, _MEETING_AXES))]
    plate_arm = [*(_MOVE_GAIN * plate_move), *(_TURN_GAIN * _turn_towards(plate, _MEETING_AXES))]
    return np.clip(_GENTLE * np.array([*peg_arm, *plate_arm]), -1, 1)


def cartpole_swingup(model: Any, data: Any) -> np.ndarray:
    """Pump energy into the pole, and fade into linear feedback as it nears the top."""
    position = data.qpos[0]
    speed, spin = data.qvel
    angle = (data.qpos[1] + np.pi) % (2 * np.pi) - np.pi  # 0 is upright
    height = np.cos(angle)
    excess_energy = _POLE_INERTIA * spin**2 + height - 1.07
    first_push = 1.05 * _ramp(height, -0.8, -1.0)  # a pole at rest gives no direction
    pump = 2 * np.tanh(2.06 * excess_energy) * np.tanh(0.58 * spin * height + first_push)
    centring = (0.9 * position + 0.53 * speed) * (1 - 0.42 * _ramp(height, -0.5, 0.5))
    balance = _BALANCE_GAINS @ [position, angle, speed, spin]
    near_top = _ramp(abs(angle), 1.24, 0.84)
    return np.clip([[balance, pump - centring]], -1, 1) @ [near_top, 1 - near_top]


def _turn_towards(site: Any, axes: np.ndarray) -> np.ndarray:
    """Return a rotation vector that turns the site towards the orientation `axes`."""
    return 0.5 * np.cross(site.xmat.reshape(3, 3).T, axes.T).sum(axis=0)


def _ramp(value: Any, zero_at: float, one_at: float) -> float:
    """Return a weight that goes linearly from 0 at `zero_at` to 1 at `one_at`, and stays there."""
    return float(np.clip((value - zero_at) / (one_at - zero_at), 0, 1))


EXPERTS: dict[str, Expert] = {
    "robosuite/lift": lift,
    "robosuite/door": door,
    "robosuite/two-arm-peg-in-hole": peg_in_hole,
    "dmc/cartpole-swingup": cartpole_swingup,
}
