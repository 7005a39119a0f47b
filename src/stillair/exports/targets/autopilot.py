"""What all autopilots' targets share: the controller, the bridge around it, and their own glue."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from stillair.control.ready import ReadyController
from stillair.exports.bridge_program import bridge_program
from stillair.exports.checks.cortex import SPEED_FLAGS
from stillair.exports.targets.c import code_names
from stillair.exports.targets.contract import Target
from stillair.exports.text import render, templates_under
from stillair.kernel import emit_firmware
from stillair.model.vehicle import Vehicle


def order_by_corner(vehicle: Vehicle, quad_x: Sequence[tuple[int, int, str]]) -> list[int] | None:
    """Find the rotor in each corner, if the vehicle is a quad X.

    `quad_x` has a motor's signs of forward and left, and its spin, in each row.
    """
    corners = [tuple(np.sign(rotor.position[:2])) for rotor in vehicle.rotor]
    wanted = [motor[:2] for motor in quad_x]
    return list(map(corners.index, wanted)) if sorted(corners) == sorted(wanted) else None


class Autopilot(Target):
    """An app or a module. Its glue is the folder of templates that bears its name."""

    takes_prefix = False
    code_folder: ClassVar[str] = ""  # where the controller and the bridge go

    def file_names(self, prefix: str) -> list[str]:
        """List the controller's, the bridge's and the glue's files."""
        shared = [*code_names(prefix), *templates_under("bridge")]
        return [*(self.code_folder + name for name in shared), *templates_under(self.name)]

    def glue_values(self, controller: ReadyController) -> dict[str, Any]:
        """Return what only this autopilot's templates need."""
        return {}

    def files(self, controller: ReadyController, code: Mapping[str, str]) -> dict[str, str]:
        """Return the whole app or module."""
        vehicle = controller.vehicle
        values = {
            "controller": controller,
            "vehicle": vehicle,
            "order": self.motor_order(vehicle),
            "bridge": emit_firmware(lambda: bridge_program(controller)),
            "release": self.release,
            "speed_flags": " ".join(SPEED_FLAGS),
            **self.glue_values(controller),
        }
        bridge, glue = (
            {name: render(path, **values) for name, path in templates_under(folder).items()}
            for folder in ("bridge", self.name)
        )
        return {self.code_folder + name: text for name, text in {**code, **bridge}.items()} | glue
