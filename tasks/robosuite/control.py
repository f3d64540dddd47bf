"""Operational-space control of a fixed-base arm (Khatib, 1987), with robosuite's OSC_POSE gains.

    torque = J' [L_p f ; L_r t] + bias + N' M (k (q0 - q) - 2 sqrt(k) dq)

f and t are critically damped accelerations towards the goal position and orientation, L_p and L_r
the hand's apparent inertias for each alone, and N the null-space projector of the whole pose.
J is the hand's Jacobian, M the arm's inertia matrix, q and dq the joints' angles and speeds, q0 the
angles at the start, and k is `POSTURE_STIFFNESS`. A prime (') is a transpose.
"""

import math

import numpy as np

from vigen.compiled import inlined, kernel

MAX_MOVE = 0.05  # m a control step, at an action of 1
MAX_TURN = 0.5  # rad
STIFFNESS = 150.0  # 1/s^2
POSTURE_STIFFNESS = 10.0  # 1/s^2, towards the joint angles at the start
# A pivot below this share of its diagonal entry counts as zero: the matrix is singular there.
_SINGULAR = 1e-15


@kernel
def set_goal(
    action: np.ndarray, position: np.ndarray, orientation: np.ndarray, goal: np.ndarray
) -> None:
    """Write the pose that `action` asks for into `goal`: three rows of rotation, then position.

    `action` starts with a move and a rotation vector, three numbers each. The other arguments are
    as in `arm_torques`.
    """
    for i in range(3):
        goal[3, i] = position[i] + MAX_MOVE * action[i]
    turn = MAX_TURN * action[3:6]
    if not turn.any():
        return  # with no turn asked for, robosuite holds the previous goal against drift
    rotation = _rotation(turn)
    for i in range(3):
        for j in range(3):
            goal[i, j] = _dot(rotation[i], orientation[j::3])


@kernel
def arm_torques(
    goal: np.ndarray,
    posture: np.ndarray,
    position: np.ndarray,
    orientation: np.ndarray,
    anchors: np.ndarray,
    axes: np.ndarray,
    angles: np.ndarray,
    speeds: np.ndarray,
    packed_inertia: np.ndarray,
    bias: np.ndarray,
    limits: np.ndarray,
    torques: np.ndarray,
) -> None:
    """Write the joint torques of a chain of hinges, given the hand's and the joints' state.

    Args:
        goal: (4, 3): the hand's target, as three rows of rotation and then the position.
        posture: (joint,): the angles q0.
        position: (3,): the hand's position in the world.
        orientation: (9,): the hand's rotation matrix, row by row.
        anchors: (joint, 3): a point on each hinge's axis, in the world.
        axes: (joint, 3): the direction of each hinge's axis.
        angles: (joint,): q.
        speeds: (joint,): dq.
        packed_inertia: MuJoCo's `qM`, from the arm's first joint on.
        bias: (joint,): the torques that cancel gravity and the Coriolis and centrifugal forces.
        limits: (joint, 2): the least and the greatest torque.
        torques: (joint,): the output.
    """
    count = len(angles)
    jacobian = np.empty((6, count))
    for joint in range(count):
        for i in range(3):
            a, b = (i + 1) % 3, (i + 2) % 3
            lever_a, lever_b = position[a] - anchors[joint, a], position[b] - anchors[joint, b]
            jacobian[i, joint] = axes[joint, a] * lever_b - axes[joint, b] * lever_a
            jacobian[3 + i, joint] = axes[joint, i]
    inertia = _unpack(packed_inertia, count)
    mobility = _mobility(inertia, jacobian)

    # `wrench` holds in turn the error of the pose, the accelerations f and t, and the force and
    # torque that give them.
    wrench = np.empty(6)
    for i in range(3):
        a, b = (i + 1) % 3, (i + 2) % 3
        wrench[i] = goal[3, i] - position[i]
        wrench[3 + i] = 0.5 * (
            _dot(orientation[3 * a : 3 * a + 3], goal[b])
            - _dot(orientation[3 * b : 3 * b + 3], goal[a])
        )
    for i in range(6):
        wrench[i] = STIFFNESS * wrench[i] - 2 * math.sqrt(STIFFNESS) * _dot(jacobian[i], speeds)
    _solve(_factor(mobility[:3, :3]), wrench[:3])
    _solve(_factor(mobility[3:, 3:]), wrench[3:])

    # N' M a = M a - J' (J M^-1 J')^-1 J a: the posture's pull, less what the hand would feel.
    pull = POSTURE_STIFFNESS * (posture - angles) - 2 * math.sqrt(POSTURE_STIFFNESS) * speeds
    felt = np.empty(6)
    for i in range(6):
        felt[i] = _dot(jacobian[i], pull)
    _solve(_factor(mobility), felt)
    wrench -= felt
    for joint in range(count):
        torque = _dot(jacobian[:, joint], wrench) + bias[joint] + _dot(inertia[joint], pull)
        torques[joint] = min(max(torque, limits[joint, 0]), limits[joint, 1])


@kernel
def move_fingers(
    opening: np.ndarray, step: np.ndarray, limits: np.ndarray, controls: np.ndarray
) -> None:
    """Move each finger's target, kept in [-1, 1], and map it onto its actuator's range."""
    for finger in range(len(opening)):
        opening[finger] = min(max(opening[finger] + step[finger], -1.0), 1.0)
        low, high = limits[finger]
        controls[finger] = 0.5 * (high + low) + 0.5 * (high - low) * opening[finger]


@inlined
def _rotation(turn: np.ndarray) -> np.ndarray:
    """Return the matrix of a rotation vector, rounded to single precision as in robosuite."""
    angle = math.sqrt(_dot(turn, turn))
    quaternion = np.empty(4, np.float32)
    quaternion[0] = math.cos(angle / 2)
    for i in range(3):
        quaternion[1 + i] = turn[i] / angle * math.sin(angle / 2) if angle else 0.0
    scale = math.sqrt(2.0 / np.float32(_dot(quaternion, quaternion)))
    for i in range(4):
        quaternion[i] *= scale
    w, v = quaternion[0], quaternion[1:]
    rotation = np.empty((3, 3))
    for i in range(3):
        a, b = (i + 1) % 3, (i + 2) % 3
        rotation[i, i] = 1.0 - v[a] * v[a] - v[b] * v[b]
        rotation[a, b] = v[a] * v[b] - v[i] * w
        rotation[b, a] = v[a] * v[b] + v[i] * w
    return rotation


@inlined
def _unpack(packed: np.ndarray, count: int) -> np.ndarray:
    """Return a chain's inertia matrix. MuJoCo packs each row from its diagonal back to the base."""
    matrix = np.empty((count, count))
    index = 0
    for row in range(count):
        for column in range(row, -1, -1):
            matrix[row, column] = matrix[column, row] = packed[index]
            index += 1
    return matrix


@inlined
def _mobility(inertia: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
    """Return J M^-1 J', the hand's acceleration for a unit wrench."""
    factors = _factor(inertia)
    responses = jacobian.copy()
    mobility = np.empty((6, 6))
    for i in range(6):
        _solve(factors, responses[i])
        for j in range(6):
            mobility[i, j] = _dot(responses[i], jacobian[j])
    return mobility


@kernel
def _factor(matrix: np.ndarray) -> np.ndarray:
    """Factor a symmetric matrix as L D L'.

    The result has L below the diagonal and 1/D on it, with 0 where the matrix is singular.
    """
    factors = matrix.copy()
    for k in range(len(factors)):
        inverse = 1 / factors[k, k] if factors[k, k] > _SINGULAR * matrix[k, k] else 0.0
        for row in range(len(factors) - 1, k, -1):
            share = factors[row, k] * inverse
            for column in range(k + 1, row + 1):
                factors[row, column] -= share * factors[column, k]
            factors[row, k] = share
        factors[k, k] = inverse
    return factors


@inlined
def _solve(factors: np.ndarray, vector: np.ndarray) -> None:
    """Solve a linear system in place, given the result of `_factor`."""
    size = len(vector)
    for row in range(size):
        for column in range(row):
            vector[row] -= factors[row, column] * vector[column]
    for row in range(size - 1, -1, -1):
        vector[row] *= factors[row, row]
        for below in range(row + 1, size):
            vector[row] -= factors[below, row] * vector[below]


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    # BLAS would be slower at this size, and its order of summation depends on the CPU.
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
