"""The built-in controllers, by name."""

from stillair.base.errors import InputError, suggest
from stillair.control.contract import Controller
from stillair.control.dcrl import Dcrl
from stillair.control.indi import Indi
from stillair.control.l1 import L1
from stillair.control.nmpc.compensated import COMPENSATED
from stillair.control.nmpc.controller import Nmpc
from stillair.control.nmpc.hpipm import NmpcHpipm
from stillair.control.nmpc.observed import NmpcObserver
from stillair.control.pid import Pid
from stillair.control.rl import Rl
from stillair.control.rl_integral import RlIntegral
from stillair.control.se3 import Se3

CONTROLLERS: dict[str, type[Controller]] = {
    kind.name: kind
    for kind in (
        Pid,
        Se3,
        Indi,
        L1,
        Rl,
        RlIntegral,
        Dcrl,
        Nmpc,
        NmpcObserver,
        NmpcHpipm,
        *COMPENSATED,
    )
}
RECIPES = ("default", "paper")


def find_controller(name: str, recipe: str = "default") -> Controller:
    """Return the named control law. One that no paper defines has only its default recipe."""
    if name not in CONTROLLERS:
        raise InputError(f"controller '{name}' is unknown; {suggest(name, CONTROLLERS)}")
    if recipe not in RECIPES:
        raise InputError(f"--recipe: unknown recipe '{recipe}'; {suggest(str(recipe), RECIPES)}")
    kind = CONTROLLERS[name]
    return kind(recipe if recipe in kind.recipes else "default")
