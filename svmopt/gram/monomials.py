"""A polynomial kernel's feature vectors, written out.

With x̃ = (√coef0, √gamma·x), the multinomial theorem gives

    (x̃·z̃)^p = Σ_{|k| = p} φₖ(x)·φₖ(z),    φₖ(x) = √(p!/Πⱼ kⱼ!) · Πⱼ x̃ⱼ^kⱼ.
"""

import math
from collections import Counter
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from svmopt.base.arrays import EPSILON, Index, Matrix, Rows, Vector, dense, squared_norms
from svmopt.base.errors import InputError
from svmopt.base.lazy import cached_property
from svmopt.gram.centre import median, sample
from svmopt.gram.linear import LinearGram
from svmopt.kernels import Kernel, Polynomial

_MOST_ENTRIES = 20_000_000  # of the monomials of all rows: 160 MB
_MOST_DEGREE, _MOST_DECADES = 20, 100  # within these no part of a monomial underflows or overflows
_BLOCK = 2**20  # entries made at a time to predict


def monomial_count(kernel: Polynomial, features: int) -> int:
    """Return the length of φ(x)."""
    return math.comb(features + bool(kernel.coef0) + kernel.degree - 1, kernel.degree)


def monomials(kernel: Polynomial, X: Rows) -> Matrix:
    """Return φ(x) for each row of X. Neither gamma nor coef0 may be negative."""
    columns = [np.full(X.shape[0], math.sqrt(kernel.coef0))] * bool(kernel.coef0)
    columns += list(math.sqrt(kernel.gamma) * dense(X).T)
    Phi = np.empty((X.shape[0], monomial_count(kernel, X.shape[1])))
    for k, factors in enumerate(combinations_with_replacement(range(len(columns)), kernel.degree)):
        powers = Counter(factors)
        ways = math.factorial(kernel.degree) // math.prod(map(math.factorial, powers.values()))
        Phi[:, k] = math.sqrt(ways) * math.prod(columns[j] ** p for j, p in powers.items())
    return Phi


def has_monomials(kernel: Kernel, X: Rows) -> bool:
    """Say whether φ exists, fits in memory, and can be computed with a small relative error."""
    if type(kernel) is not Polynomial or kernel.degree > _MOST_DEGREE:
        return False
    (n, d), gamma, coef0 = X.shape, kernel.gamma, kernel.coef0
    if gamma <= 0 or coef0 < 0 or n * monomial_count(kernel, d) > _MOST_ENTRIES:
        return False
    decades = np.log10(abs(dense(X)[dense(X) != 0])) + math.log10(gamma) / 2
    widest = max(abs(decades).max(initial=0), abs(math.log10(coef0 or 1)) / 2)
    return bool(kernel.degree * widest <= _MOST_DECADES)


def monomial_scores(kernel: Any, X: Rows, w: Vector) -> Vector:
    """Return w·φ(x) for each row of X."""
    size = _BLOCK // len(w) + 1
    return np.concatenate(
        [monomials(kernel, X[k : k + size]) @ w for k in range(0, max(X.shape[0], 1), size)]
    )


class MonomialGram(LinearGram):
    """The linear kernel on φ(x). Its allowances also cover the rounding in φ itself."""

    def __init__(self, kernel: Any, X: Rows, present: Index, *, centred: bool) -> None:
        if not has_monomials(kernel, X):
            raise InputError("X is out of the range where its monomials hold; solve it again")
        Phi = monomials(kernel, X)
        super().__init__(Phi, median(sample(Phi, present)) if centred else np.zeros(Phi.shape[1]))
        # A degree costs ε for √gamma·x, ε for a power and ε/2 for a product; the root 1.5ε.
        self._doubt = (3 * kernel.degree + 2) * EPSILON * abs(Phi)

    @cached_property
    def diagonal(self) -> Vector:
        """At least ‖φᵢ‖² for each row."""
        return squared_norms(abs(self.features()) + self._doubt)

    def combine_and_error(self, columns: Index, coef: Vector) -> tuple[Vector, Vector]:
        """Return Σⱼ coef[j]·φ[columns[j]], and its allowance."""
        v, error = super().combine_and_error(columns, coef)
        return v, error + abs(coef) @ self._doubt[columns]

    def score_errors(self, w: Vector) -> Vector:
        """Return the rounding allowance of `scores`, for every row."""
        return super().score_errors(w) + self._doubt @ abs(w)
