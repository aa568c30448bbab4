"""The one rule by which a solver gives up."""

import math

_FALL = 0.9  # of the least error so far: less of a fall may be chance
_FAR = 0.5  # an error from which the primal says little, so that the dual must show the headway
_FAR_RISE, _NEAR_RISE = 0.02, 1e-12  # of the dual; the second is just more than rounding


class Stall:
    """Counts the steps since the error last fell, or the dual last rose."""

    def __init__(self) -> None:
        self.least_error, self._most_dual, self._idle = math.inf, -math.inf, 0

    def after(self, patience: int, error: float, dual: float = -math.inf) -> bool:
        """Note a step, and say whether `patience` of them have now brought no headway."""
        rise = _FAR_RISE if self.least_error > _FAR else _NEAR_RISE
        fell, rose = error < _FALL * self.least_error, dual > self._most_dual + rise * abs(dual)
        self.least_error = error if fell else self.least_error
        self._most_dual = dual if rose else self._most_dual
        self._idle = 0 if fell or rose else self._idle + 1
        return self._idle >= patience
