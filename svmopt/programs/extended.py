"""Vectors of twice float64's precision, and their products with float64 matrices."""

from typing import Any, NamedTuple

import numpy as np

from svmopt.base.arrays import UNDERFLOW, Index, Rows, Vector, two_sum
from svmopt.base.compiling import cached_njit, inner_njit

# `affine` errs by at most this share of its terms, on rows of up to 5,000,000: by (nu)³ in the
# sums and a few u² elsewhere, with u = 2⁻⁵³. Under `LEAST_TERMS`, underflow could add to that.
ARITHMETIC, LEAST_TERMS = 2.0**-91, 2.0**-900
_SPLITTER = 2.0**27 + 1


class Extended(NamedTuple):
    """The vector high + low, where `high` is that sum rounded to float64."""

    high: Vector
    low: Vector

    def plus(self, step: Vector) -> "Extended":
        """Return the sum with a float64 vector."""
        high, error = two_sum(self.high, step)
        return Extended(*two_sum(high, error + self.low))

    def at(self, index: Any) -> "Extended":
        """Return some of the entries."""
        return Extended(self.high[index], self.low[index])

    def moved_to(self, values: Vector) -> "Extended":
        """Return these values, keeping the low digits of those that have not changed."""
        return Extended(values, np.where(values == self.high, self.low, 0))


def extended(values: Vector) -> Extended:
    """Return float64 numbers as they are."""
    return Extended(np.array(values, float), np.zeros(len(values)))


_two_sum = inner_njit()(two_sum)


@inner_njit()
def _two_product(a: float, b: float) -> tuple[float, float]:
    """Return ab rounded, and its exact error (Dekker)."""
    a_high, b_high = _SPLITTER * a - (_SPLITTER * a - a), _SPLITTER * b - (_SPLITTER * b - b)
    a_low, b_low, product = a - a_high, b - b_high, a * b
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@cached_njit(nogil=True)
def _add_products(
    starts: Any, columns: Any, entries: Vector, v: Any, total: Any, terms: Vector
) -> None:
    for i in range(len(terms)):
        first, second, third = total[0, i], total[1, i], 0.0
        for k in range(starts[i], starts[i + 1]):
            a, j = entries[k], columns[k]
            if a != 0 and v[0, j] != 0:
                product, error = _two_product(a, v[0, j])
                first, carry = _two_sum(first, product)
                second, one = _two_sum(second, carry)
                second, other = _two_sum(second, error + a * v[1, j])
                third += one + other
                terms[i] += abs(product) + UNDERFLOW
        first, second = _two_sum(first, second)
        total[0, i], total[1, i] = _two_sum(first, second + third)


def affine(M: Rows, v: Extended, offset: Extended) -> tuple[Extended, Vector]:
    """Return Mv + offset for a CSR matrix, and |M||v|. Overflow gives NaN."""
    return _affine(M.indptr, M.indices, M.data, v, offset)


def inner(u: Extended, v: Extended) -> Extended:
    """Return uᵀv, as a vector of one entry."""
    every = np.arange(len(u.high))
    row = np.array([0, 2 * len(every)]), np.append(every, every), np.append(*u)
    return _affine(*row, v, extended(np.zeros(1)))[0]


def _affine(
    starts: Index, columns: Index, entries: Vector, v: Extended, offset: Extended
) -> tuple[Extended, Vector]:
    total, terms = np.array(offset), np.zeros(len(starts) - 1)
    starts, columns = starts.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    _add_products(starts, columns, entries, np.array(v), total, terms)
    return Extended(*total), terms
