"""The one rule by which a solver gives up."""

import math

_FALL = 0.9  # of the least error so far: less of a fall may be chance
_FAR = 0.5  # an error from which the primal says little, so that the dual must show the headway
_FAR_RISE, _NEAR_RISE = 0.02, 1e-12  # of the dual; the second is just more than rounding
_BRISK = 0.5  # the error halves, or the dual doubles


class Stall:
    """Counts the steps since the error last fell, or the dual last rose.

    If `brisk`, only a factor of 2 counts, so that a crawl is noticed as well as a halt.
    """

    def __init__(self, *, brisk: bool = False) -> None:
        self._shares = (_BRISK,) * 3 if brisk else (_FALL, _FAR_RISE, _NEAR_RISE)
        self.least_error, self._most_dual, self._idle = math.inf, -math.inf, 0

    def after(self, patience: int, error: float, dual: float = -math.inf) -> bool:
        """Note a step, and say whether `patience` of them have now brought no headway."""
        fall, far_rise, near_rise = self._shares
        rise = far_rise if self.least_error > _FAR else near_rise
        fell, rose = error < fall * self.least_error, dual > self._most_dual + rise * abs(dual)
        self.least_error = error if fell else self.least_error
        self._most_dual = dual if rose else self._most_dual
        self._idle = 0 if fell or rose else self._idle + 1
        return self._idle >= patience
