"""Quaternions (Hamilton, `w, x, y, z`, body to world) and small vector helpers, on symbols."""

import math

import casadi as ca

TINY = 1e-12  # Under a square root, it keeps the value and the derivative finite at zero.


def length(vector: ca.SX) -> ca.SX:
    """Return the Euclidean norm, never below 1e-6."""
    return ca.sqrt(sum((element**2 for element in ca.vertsplit(ca.vec(vector))), TINY))


def clip(value: ca.SX, low: ca.SX, high: ca.SX) -> ca.SX:
    """Limit each element to a range."""
    return ca.fmin(ca.fmax(value, low), high)


def clip_length(vector: ca.SX, limit: ca.SX) -> ca.SX:
    """Shorten a vector to at most `limit`, keeping its direction."""
    return vector * ca.fmin(limit / length(vector), 1)


def wrap_angle(angle: ca.SX) -> ca.SX:
    """Bring an angle [rad] into [-pi, pi)."""
    return angle - math.tau * ca.floor(angle / math.tau + 0.5)


def multiply(p: ca.SX, q: ca.SX) -> ca.SX:
    """Compose two rotations: `q` first, then `p`."""
    vector = p[0] * q[1:] + q[0] * p[1:] + ca.cross(p[1:], q[1:])
    return ca.vertcat(p[0] * q[0] - ca.dot(p[1:], q[1:]), vector)


def inverse(q: ca.SX) -> ca.SX:
    """Invert a unit quaternion."""
    return ca.vertcat(q[0], -q[1:])


def matrix(q: ca.SX) -> ca.SX:
    """Return the rotation matrix of a unit quaternion."""
    w, x, y, z = ca.vertsplit(q)
    x2, y2, z2 = 2 * x, 2 * y, 2 * z
    return ca.blockcat(
        [
            [1 - y * y2 - z * z2, x * y2 - w * z2, x * z2 + w * y2],
            [x * y2 + w * z2, 1 - x * x2 - z * z2, y * z2 - w * x2],
            [x * z2 - w * y2, y * z2 + w * x2, 1 - x * x2 - y * y2],
        ]
    )


def from_rotation_vector(vector: ca.SX) -> ca.SX:
    """Return the quaternion that turns about `vector` by its length [rad]."""
    angle = length(vector)
    return ca.vertcat(ca.cos(angle / 2), vector * (ca.sin(angle / 2) / angle))


def from_yaw(yaw: ca.SX) -> ca.SX:
    """Return the quaternion that turns about z by `yaw` [rad]."""
    return ca.vertcat(ca.cos(yaw / 2), 0, 0, ca.sin(yaw / 2))


def from_up(up: ca.SX) -> ca.SX:
    """Return the shortest rotation from z to the unit vector `up`, which must not point down."""
    q = ca.vertcat(1 + up[2], -up[1], up[0], 0)
    return q / length(q)


def canonical(q: ca.SX) -> ca.SX:
    """Scale to unit length, with the first element that is not zero positive: q and -q agree."""
    leading = q[3]
    for element in (q[2], q[1], q[0]):
        leading = ca.if_else(element == 0, leading, element)
    return q * ca.copysign(1 / length(q), leading)


def tilt_and_twist(q: ca.SX) -> ca.SX:
    """Split a rotation into a tilt of the z axis (body x and y) and a twist about it (z).

    Small angles come out in radians, and large ones as 2 sin(angle / 2), the short way round. The
    twist fades as the tilt nears half a turn, where heading has no meaning.
    """
    w, x, y, z = ca.vertsplit(q * ca.copysign(1, q[0]))
    w += 1e-5  # Exactly upside down, this picks one way back.
    scale = 2 / ca.sqrt(w * w + z * z)
    return ca.vertcat((w * x + y * z) * scale, (w * y - x * z) * scale, 2 * z)


def euler_angles(q: ca.SX) -> ca.SX:
    """Return roll, pitch and yaw [rad], applied in that order about the world's axes."""
    turn = matrix(q)
    pitch = ca.atan2(-turn[2, 0], length(turn[:2, 0]))
    return ca.vertcat(ca.atan2(turn[2, 1], turn[2, 2]), pitch, ca.atan2(turn[1, 0], turn[0, 0]))


def small_turn(vector: ca.SX) -> ca.SX:
    """Approximate `from_rotation_vector`, to a twelfth of the angle cubed. It is smooth at zero."""
    return ca.vertcat(1, vector / 2) / ca.sqrt(1 + ca.sumsqr(vector) / 4)


def turned(q: ca.SX, vector: ca.SX) -> ca.SX:
    """Turn an attitude by a small rotation vector [rad, world frame]."""
    return multiply(small_turn(vector), q)


def turn_between(start: ca.SX, end: ca.SX) -> ca.SX:
    """Undo `turned`: return the small rotation vector from one attitude to another."""
    turn = multiply(end, inverse(start))
    return turn[1:] * ca.if_else(turn[0] < 0, -2, 2)
