"""What a form's duality gap is measured against. The model knows it, and the checker takes it."""

import math
from typing import NamedTuple


class Reference(NamedTuple):
    """Facts about P that its arrays do not show. A constant within P must not excuse an error."""

    least: float = -math.inf  # a lower bound on P that needs no multipliers
    far: float = math.inf  # how far into its linear part a loss can be for the answer to matter
    size: float = math.inf  # about how much of P depends on the answer
