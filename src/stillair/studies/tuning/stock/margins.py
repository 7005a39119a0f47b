"""The margins that tuned gains must have, and the margins that any gains do have."""

from dataclasses import dataclass
from itertools import product, takewhile

import numpy as np

from stillair.control.ready import ReadyController
from stillair.studies.tuning.stock.settling import SHOVE, Settling, Strain

GAIN_MARGIN = 1.25  # 2 dB, on the worst of the vehicles
DELAY_MARGIN = 0.015  # s
USUAL_DELAY = 0.01  # s more, with which the error in gusts must still be no worse
LIGHTER = 0.7  # of the mass, after a payload is dropped

# The most by which a twin has borne more gain than its real autopilot, in docs/stock.md.
TWIN_OPTIMISM = 1.22

GAIN_STEPS = (1.1, GAIN_MARGIN, 1.5, 2.0)
DELAY_STEPS = (USUAL_DELAY, DELAY_MARGIN, 0.02, 0.03)


def _gain_strains(factor: float) -> tuple[Strain, ...]:
    return Strain(outer_gain=factor), Strain(inner_gain=factor)


LIGHT = Strain(mass=LIGHTER, delay=USUAL_DELAY)
SHOVED = Strain(start=SHOVE, delay=USUAL_DELAY)
REQUIRED = (Strain(delay=DELAY_MARGIN), *_gain_strains(GAIN_MARGIN), LIGHT, SHOVED)


@dataclass(frozen=True)
class Margins:
    """Up to where every allowed vehicle settles. The steps that are tried set the resolution."""

    stable: bool  # without any strain
    gain: float  # factor; 1 if not even the first step settles
    delay: float  # s more
    lighter: bool
    shoved: bool

    @classmethod
    def of(cls, controller: ReadyController, settling: Settling) -> Margins:
        """Raise each strain step by step, until some vehicle does not settle."""

        def settles(*strains: Strain) -> bool:
            cases = list(product(strains, range(len(settling.allowed))))
            return bool(np.all(settling.left(controller, cases) <= 1))

        if not settles(Strain()):
            return cls(False, 1.0, 0.0, False, False)
        gains = takewhile(lambda factor: settles(*_gain_strains(factor)), GAIN_STEPS)
        delays = takewhile(lambda delay: settles(Strain(delay=delay)), DELAY_STEPS)
        gain, delay = max(gains, default=1.0), max(delays, default=0.0)
        return cls(True, gain, delay, settles(LIGHT), settles(SHOVED))

    @property
    def enough(self) -> bool:
        """Whether they are those that tuned gains must have."""
        wide = self.gain >= GAIN_MARGIN and self.delay >= DELAY_MARGIN
        return wide and self.lighter and self.shoved
