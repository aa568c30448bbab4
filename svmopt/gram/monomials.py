"""A polynomial kernel's feature vectors, written out.

With x̃ = (√coef0, √gamma·x), the multinomial theorem gives

    (x̃·z̃)^p = Σ_{|k| = p} φₖ(x)·φₖ(z),    φₖ(x) = √(p!/Πⱼ kⱼ!) · Πⱼ x̃ⱼ^kⱼ.
"""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np

from svmopt.base.arrays import Matrix, Rows, dense
from svmopt.kernels import Polynomial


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
