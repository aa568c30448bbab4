"""Kernel matrices in rational numbers. Vectors are NumPy arrays of python-flint's fmpq."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat, nmod_mat

from svmopt.kernels import RBF, Linear, Polynomial
from svmopt.proofs.verifier import GAUSSIAN_BITS, PRIME, precision

Exact: TypeAlias = Any  # an array of fmpq
Rows: TypeAlias = Sequence[int]


def exact(values: Any) -> Exact:
    """Return floats as the fractions that they are."""
    return np.vectorize(lambda x: fmpq(*float(x).as_integer_ratio()), otypes=[object])(values)


def as_fraction(value: Any) -> Fraction:
    """Return an fmpq, or a whole number, as Python's own."""
    return Fraction(int(fmpq(value).p), int(fmpq(value).q))


def as_fractions(values: Exact) -> list[Fraction]:
    """Return several as Python's own."""
    return list(map(as_fraction, values))


def _matrix(A: Exact) -> fmpq_mat:
    return fmpq_mat(len(A), A.size // len(A), A.ravel().tolist())


def _array(M: Any, shape: Any) -> Exact:
    return np.array(M.entries(), dtype=object).reshape(shape)


def times(A: Exact, B: Exact) -> Exact:
    """Return A @ B."""
    shape = (len(A), *B.shape[1:])
    return _array(_matrix(A) * _matrix(B), shape) if A.size and B.size else np.full(shape, fmpq(0))


class RationalGram:
    """A kernel's exact matrix, computed a column at a time."""

    noise = fmpq(0)  # a slope or curvature no larger than this is 0

    def __init__(self, kernel: Any, X: Exact) -> None:
        self.kernel, self.X, self._columns = kernel, X, dict[int, Exact]()

    def _values(self, rows: Any, columns: list[int]) -> Exact:
        if not isinstance(self.kernel, Linear | Polynomial):
            return self.X[rows][:, columns]
        dots = times(self.X[rows], self.X[columns].T)
        if isinstance(self.kernel, Linear):
            return dots
        gamma, coef0 = exact([self.kernel.gamma, self.kernel.coef0])
        return (dots * gamma + coef0) ** int(self.kernel.degree)

    def block(self, rows: Rows, columns: Rows) -> Exact:
        """Return K[rows, columns]."""
        if isinstance(self.kernel, Linear) or not columns:
            return self._values(list(rows), list(columns))
        if new := [j for j in columns if j not in self._columns]:
            self._columns |= zip(new, self._values(slice(None), new).T, strict=True)
        return np.column_stack([self._columns[j][list(rows)] for j in columns])

    def product(self, beta: Exact) -> Exact:
        """Return K @ beta."""
        used = np.flatnonzero(beta).tolist()
        if isinstance(self.kernel, Linear):
            return times(self.X, times(self.X[used].T, beta[used]))
        return times(self.block(range(len(beta)), used), beta[used]) if used else 0 * beta

    def independent(self, rows: Rows) -> list[int]:
        """Return as many of the rows as are affinely independent in feature space."""
        M = _matrix(self.block(rows, rows) + 1).numer_denom()[0]
        echelon, rank = nmod_mat(M, PRIME).rref()
        return [
            rows[next(j for j, x in enumerate(line) if x != 0)] for line in echelon.table()[:rank]
        ]

    def solve(self, M: Exact, right: Exact) -> Exact:
        """Return M⁻¹ @ right."""
        return _array(_matrix(M).solve(_matrix(right)), right.shape)


class GaussianGram(RationalGram):
    """The same, rounded to many digits. It guides the search; the verifier bounds the error."""

    noise = fmpq(1, 2 ** (GAUSSIAN_BITS * 3 // 4))

    def __init__(self, kernel: RBF, X: Exact) -> None:
        super().__init__(kernel, X)
        self._norms = (X * X).sum(axis=1)

    def _values(self, rows: Any, columns: list[int]) -> Exact:
        squared = (
            self._norms[rows, None]
            + self._norms[columns]
            - 2 * times(self.X[rows], self.X[columns].T)
        )
        return np.frompyfunc(_exp, 1, 1)(squared * -exact(self.kernel.gamma))

    def independent(self, rows: Rows) -> list[int]:
        """Return one of the rows at each point, as distinct points are independent."""
        return list({tuple(self.X[i]): i for i in rows}.values())

    def solve(self, M: Exact, right: Exact) -> Exact:
        """Return M⁻¹ @ right, rounded."""
        with precision(2 * GAUSSIAN_BITS):
            solution = arb_mat(_matrix(M)).solve(arb_mat(_matrix(right)), algorithm="approx")
            return np.frompyfunc(_rounded, 1, 1)(_array(solution, right.shape))


def _exp(x: fmpq) -> fmpq:
    with precision(GAUSSIAN_BITS + 64):
        return _rounded(arb(x).exp())


def _rounded(x: arb) -> fmpq:
    return fmpq((x * 2**GAUSSIAN_BITS).mid().floor().unique_fmpz(), 2**GAUSSIAN_BITS)
