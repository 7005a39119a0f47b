"""Meeting the airspeed moment ahead of time, where a path changes the airspeed."""

from dataclasses import dataclass

import casadi as ca

from stillair.control.contract import Settings
from stillair.model import aerodynamics, rotation
from stillair.model.agility import agility
from stillair.model.vehicle import Vehicle


@dataclass(frozen=True)
class MomentLead:
    """A torque observer and the motors answer the moment late. This gives what they will miss."""

    slope: ca.SX  # N m per m/s, at low airspeed
    lateness: ca.SX  # s
    drag: ca.SX  # N per m/s of edgewise airspeed

    @classmethod
    def of(cls, vehicle: Vehicle, rate: int, settings: Settings) -> MomentLead:
        """Work the numbers out for `dcrl`'s settings."""
        # A slower observer never catches up within a manoeuvre, so its lag is no plain delay.
        bandwidth = max(settings["torque_bandwidth"], 0.5 / agility(vehicle, rate).response)
        return cls(
            settings["airspeed_moment"] * vehicle.weight * vehicle.lever,
            1 / bandwidth + vehicle.motor_lag + vehicle.delay,
            max(sum(vehicle.rotor_drag[:2]) / 2, 0.1 * vehicle.mass),
        )

    def coming(self, attitude: ca.SX, force: ca.SX, acceleration: ca.SX) -> ca.SX:
        """Return the change of moment [N m, body] that the path's `acceleration` is about to bring.

        The moment levels off in wind, so the airspeed is guessed from the observed `force` [N].
        Both vectors are in the world frame.
        """
        to_body = rotation.matrix(attitude).T
        now = -to_body @ force / self.drag
        soon = now + self.lateness * to_body @ acceleration
        change = aerodynamics.airspeed_moment(soon, 1) - aerodynamics.airspeed_moment(now, 1)
        return ca.vertcat(self.slope * change, 0)
