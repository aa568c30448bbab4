"""The penalties R(w). Each puts its conjugate −R*(v) into D, where v = Σ αᵢyᵢφᵢ."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from svmopt.base.arrays import PAIRWISE, ROUNDING, UNDERFLOW, Rounded, Vector


class Terms(NamedTuple):
    """The penalty's part in the duality gap."""

    feasible: Vector  # multipliers at which the conjugate is finite
    penalty: Rounded  # R(w)
    conjugate: Rounded  # R*(v)
    stationarity: float  # R(w) + R*(v) − w·v
    shrinkage: float = 0.0  # the share of α given up to rounding, to be sure that R*(v) is finite


@dataclass(frozen=True)
class L2Penalty:
    """R(w) = ½‖w‖², and R*(v) = ½‖v‖²."""

    degree = 2  # R(tw) = t²R(w)
    w_is_v = True  # at the optimum; so w is unique, and a kernel can stand in for it

    def value(self, w: Vector) -> float:
        """Return R(w)."""
        return float((w * w / 2).sum())

    def slope(self, w: Vector, side: Vector) -> Vector:
        """Return the gradient of R, which is the same from every side."""
        return w

    def over(self, value: float, divisor: float) -> float:
        """Return R(w/divisor), given R(w). The divisor's square alone might underflow."""
        return value / divisor / divisor

    def terms(self, w: Vector, v: Vector, v_error: Vector, alpha: Vector) -> Terms:
        """Return the terms at w and at v = v(α), whose entries are known to within `v_error`."""
        v_error = v_error + UNDERFLOW * np.count_nonzero(alpha)
        half_w, half_v = np.sum(w * w) / 2, np.sum(v * v) / 2
        inherited = np.sum(v_error * (abs(v) + v_error / 2))
        inherited += 2 * UNDERFLOW * np.count_nonzero(v_error)
        return Terms(
            alpha,
            penalty=Rounded(half_w, PAIRWISE * half_w + UNDERFLOW * np.count_nonzero(w)),
            conjugate=Rounded(half_v, PAIRWISE * half_v + inherited),
            stationarity=np.sum((w - v) ** 2) / 2,
        )

    def not_stationary(self, stationarity: float) -> str:
        """Put a failure of stationarity into words."""
        return f"w is {math.sqrt(2 * stationarity):.3g} away from Σ αᵢyᵢφᵢ, with α made feasible"

    def stated(self, w: Any, price: Any) -> Any:
        """Return R(w) in CVXPY."""
        import cvxpy as cp

        return cp.sum_squares(w) / 2

    def stated_conjugate(self, v: Any, price: Any) -> tuple[Any, list[Any]]:
        """Return R*(v) in CVXPY, and the constraints under which it is finite."""
        return self.stated(v, price), []


@dataclass(frozen=True)
class L1Penalty:
    """R(w) = ‖w‖₁, and R*(v) = 0 where ‖v‖∞ ≤ 1. In CVXPY, each |wⱼ| may have its own price."""

    degree = 1
    w_is_v = False

    def value(self, w: Vector) -> float:
        """Return R(w)."""
        return float(np.sum(abs(w)))

    def slope(self, w: Vector, side: Vector) -> Vector:
        """Return the gradient of R; where wⱼ = 0, that on the side of sideⱼ."""
        return np.sign(np.where(w, w, side))

    def over(self, value: float, divisor: float) -> float:
        """Return R(w/divisor), given R(w)."""
        return value / divisor

    def terms(self, w: Vector, v: Vector, v_error: Vector, alpha: Vector) -> Terms:
        """Shrink α until ‖v‖∞ ≤ 1. Twice v's error also covers an equality's last digit."""
        shrink, norm = max(1.0, np.max(abs(v) + 2 * v_error) * (1 + ROUNDING)), np.sum(abs(w))
        return Terms(
            alpha / shrink,
            penalty=Rounded(norm, PAIRWISE * norm),
            conjugate=Rounded(0, 0),
            stationarity=max(0.0, np.sum(abs(w) - w * v / shrink)),
            shrinkage=2 * v_error.max(),
        )

    def not_stationary(self, stationarity: float) -> str:
        """Put a failure of stationarity into words."""
        return "Σ αᵢyᵢxᵢ is not the sign of w"

    def stated(self, w: Any, price: Any) -> Any:
        """Return R(w) in CVXPY."""
        import cvxpy as cp

        return cp.norm1(cp.multiply(price, w))

    def stated_conjugate(self, v: Any, price: Any) -> tuple[Any, list[Any]]:
        """Return R*(v) in CVXPY, and the constraints under which it is finite."""
        return 0, [v <= price, -v <= price]


Penalty: TypeAlias = L2Penalty | L1Penalty
L2, L1 = L2Penalty(), L1Penalty()
