"""The built-in controllers by name, and the inner loops that go beneath a command."""

from dataclasses import replace

from stillair.base.errors import InputError, suggest
from stillair.control.cascade import Cascade, inner_rate
from stillair.control.commands import COMMAND_NAMES, check_sends
from stillair.control.contract import Controller, MultiCommand, Settings
from stillair.control.controllers.classical.indi import Indi
from stillair.control.controllers.classical.l1 import L1
from stillair.control.controllers.classical.pid import Pid
from stillair.control.controllers.classical.pid_loops import PidLoops
from stillair.control.controllers.classical.se3 import Se3
from stillair.control.controllers.learned.dcrl import Dcrl
from stillair.control.controllers.learned.rl import Rl
from stillair.control.controllers.learned.rl_integral import RlIntegral
from stillair.control.controllers.nmpc.compensated import COMPENSATED
from stillair.control.controllers.nmpc.controller import Nmpc
from stillair.control.controllers.nmpc.hpipm import NmpcHpipm
from stillair.control.controllers.nmpc.observed import NmpcObserver
from stillair.control.controllers.stock.registry import TWINS
from stillair.control.controllers.stock.twin import Setup
from stillair.control.controllers.stock.twin_loops import TwinLoops
from stillair.control.inner_loops import InnerLoops

CONTROLLERS: dict[str, type[Controller]] = dict(TWINS)
CONTROLLERS |= {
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
MULTI_COMMAND = [name for name, kind in CONTROLLERS.items() if issubclass(kind, MultiCommand)]
AUTOPILOTS = (*TWINS, PidLoops.name)  # whose inner loops can fly; the first by default
RECIPES = ("default", "paper")


def find_controller(name: str, recipe: str = "default") -> Controller:
    """Return the named control law. One that no paper defines has only its default recipe."""
    if name not in CONTROLLERS:
        raise InputError(f"controller '{name}' is unknown; {suggest(name, CONTROLLERS)}")
    if recipe not in RECIPES:
        raise InputError(f"--recipe: unknown recipe '{recipe}'; {suggest(str(recipe), RECIPES)}")
    kind = CONTROLLERS[name]
    return kind(recipe if recipe in kind.recipes else "default")


def sending(law: Controller, command: str) -> Controller:
    """Return the law as it sends the named kind of command."""
    if command == law.sends:
        return law
    if command not in COMMAND_NAMES:
        raise InputError(f"--command: unknown '{command:.80}'; {suggest(command, COMMAND_NAMES)}")
    if not isinstance(law, MultiCommand):
        able = ", ".join(MULTI_COMMAND)
        raise InputError(f"--command: {law.name} sends {law.sends} only; these can choose: {able}")
    return replace(law, sends=command)


def find_inner_loops(name: str, settings: Settings | None = None) -> InnerLoops:
    """Return the loops of one of `AUTOPILOTS`. A twin's have these parameters, or its defaults."""
    if name not in AUTOPILOTS:
        raise InputError(f"autopilot '{name:.80}' is unknown; {suggest(name, AUTOPILOTS)}")
    return TwinLoops(TWINS[name](setup=Setup(settings or {}))) if name in TWINS else PidLoops()


def with_inner_loops(
    law: Controller, rate: int, inner: InnerLoops | None = None
) -> tuple[Controller, int]:
    """Return the controller that commands the rotors for a law at `rate` [Hz], and its own rate."""
    check_sends(law.name, law.sends)
    if law.sends == "rotors":
        return law, rate
    inner = inner or find_inner_loops(AUTOPILOTS[0])
    return Cascade(outer=law, inner=inner, outer_rate=rate), inner_rate(rate)
