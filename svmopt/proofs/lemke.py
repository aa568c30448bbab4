"""Lemke's method in rationals, started from any guess, for a program's KKT conditions.

With u = (x, z), let w = Mu + q = (Px + Aᵀz + c, b − Ax). A *free* index needs wᵢ = 0; any other
needs uᵢ ≥ 0, wᵢ ≥ 0 and uᵢwᵢ = 0. The guess meets these exactly with q + r in place of q, for some
small r. We follow the solutions for q + tr from t = 1 down to 0, a straight piece at a time. As
uᵀMu ≥ 0, t never rises, and the path stops short just if there is no solution.

The *basis* holds the uᵢ that move, with wᵢ = 0. Where the solution is not unique, the other uᵢ stay
at the guess, so a good guess needs few pivots however degenerate the program is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from svmopt.proofs.elimination import Line, independent, product, solution
from svmopt.proofs.pivoting import TooHard, Unbounded
from svmopt.proofs.rational import Exact


class Conditions(NamedTuple):
    """M and q, and how many of the first indices are free."""

    M: list[Line]
    q: Exact
    free: int


def followed(kkt: Conditions, u: Exact, w: Exact, expired: Callable[[], bool]) -> Exact:
    """Pivot from a complementary pair to a solution.

    If there is none, raise `Unbounded` with a direction d for which uᵀMu stays 0 and qᵀd < 0. The
    pair's positive entries must be in general position, which prevents cycling.
    """
    size, zero = len(u), fmpq(0)
    r = w - product(kkt.M, u) - kkt.q
    M = [row | {size: a} if a else row for row, a in zip(kkt.M, r, strict=True)]
    u, w = np.append(u, fmpq(1)), w.copy()  # t is u's last entry
    tight = [i for i in range(size) if not w[i]]
    basis = independent(M, tight, tight)
    driver, sign, drives_w = size, -1, False
    while not expired():
        du = np.full(size + 1, zero)
        if drives_w:
            right = np.array([fmpq(i == driver) for i in range(size)])
        else:
            du[driver], right = fmpq(sign), np.array([-sign * row.get(driver, zero) for row in M])
        rows, columns = (basis, basis) if driver == size else (basis | {driver}, basis | {size})
        for j, value in solution(M, sorted(rows), columns, right).items():
            du[j] = value
        dw = product(M, du)

        # A tie goes to t, which ends the path.
        stops = [(u[i] / -du[i], -i, True) for i in range(kkt.free, size + 1) if du[i] < 0]
        for i in np.flatnonzero(dw).tolist():
            if i < kkt.free or u[i]:  # left at the guess, it must now move to keep wᵢ = 0
                stops.append((zero, -i, False))
            elif dw[i] < 0:
                stops.append((w[i] / -dw[i], -i, False))
        if not stops:
            raise Unbounded(du[:size])
        length, i, u_stops = min(stops)
        u, w = u + length * du, w + length * dw
        if not u[size]:
            return u[:size]
        if not drives_w and driver != size:
            basis.add(driver)
        driver, drives_w = -i, u_stops  # the complement of what stopped moves next
        sign = 1 if dw[driver] < 0 else -1
        basis.discard(driver)
    raise TooHard


def settled(kkt: Conditions, u: Exact) -> Exact:
    """Move the free entries of u so that their wᵢ are 0, if that can be done."""
    basis, u = independent(kkt.M, range(kkt.free), range(kkt.free)), u.copy()
    for j, step in solution(kkt.M, sorted(basis), basis, -product(kkt.M, u) - kkt.q).items():
        u[j] += step
    return u
