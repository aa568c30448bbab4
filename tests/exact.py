"""Every model's optimum and objective in exact arithmetic, with nothing taken from svmopt."""

import numpy as np
from flint import arb, ctx, fmpq

ZERO, ONE = fmpq(0), fmpq(1)
_BITS = 2400  # of a Gaussian kernel's values: more than twice the range of float64


def exact(values):
    return np.vectorize(lambda x: fmpq(*float(x).as_integer_ratio()), otypes=[object])(values)[()]


def gram(X, Z, kernel, gamma, degree=2, coef0=1):
    X, Z, gamma = exact(X), exact(Z), exact(gamma)
    if kernel != "rbf":
        return X @ Z.T if kernel == "linear" else (X @ Z.T * gamma + coef0) ** degree

    def exponential(x):
        with ctx.workprec(2 * _BITS):
            scaled = arb(max(x, -_BITS)).exp() * 2**_BITS
            return fmpq(scaled.mid().floor().unique_fmpz(), 2**_BITS)

    return np.frompyfunc(exponential, 1, 1)(((X[:, None] - Z) ** 2).sum(axis=2) * -gamma)


def minimum(Q, p, A, c):
    """Minimise ½αᵀQα + pᵀα subject to α ≥ 0 and Aα ≥ c, by Lemke's method; None if unbounded."""
    n, m = len(p), len(p) + len(c)
    M = np.block([[Q, -A.T], [A, np.zeros((len(c),) * 2, int)]])
    # Columns: the right side; the slacks, which break ties; the variables; the artificial one.
    table = np.column_stack([np.append(p, -c), np.eye(m, dtype=int), -M, [-1] * m]) * ONE
    basis, entering = list(range(m)), 2 * m
    row = min(range(m), key=lambda i: tuple(table[i, : m + 1]))
    while 2 * m in basis or (entering == 2 * m and table[row, 0] < 0):
        column = table[:, 1 + entering].copy()
        if entering != 2 * m:
            if not (rows := [i for i in range(m) if column[i] > 0]):
                return None
            row = min(rows, key=lambda i: tuple(table[i, : m + 1] / column[i]))
        table[row] /= column[row]
        for i in np.flatnonzero(column):
            table[i] -= table[row] * (column[i] if i != row else 0)
        basis[row], entering = entering, (basis[row] + m) % (2 * m)
    values = dict(zip(basis, table[:, 0], strict=True))
    alpha = np.array([values.get(m + i, ZERO) for i in range(n)])
    return alpha @ Q @ alpha / 2 + p @ alpha


def optimum(K, y, p, u, equalities=(), squared=False, v=None):
    """Maximise a dual. Each equality is (a, Δ); with `v`, it has ‖vᵀα‖∞ ≤ 1 and no K."""
    n, y = len(p), exact(y)
    Q = K * np.outer(y, y) * int(v is None) + (np.diag(1 / (2 * u)) if squared else 0)
    limits = [(sign * exact(a), sign * delta) for a, delta in equalities for sign in (1, -1)]
    if not squared and u is not None:
        limits += zip(-np.eye(n, dtype=int), -u, strict=True)
    if v is not None:
        limits += [(sign * y * column, -ONE) for column in v.T for sign in (1, -1)]
    A = np.array([a for a, _ in limits], object).reshape(-1, n)
    value = minimum(Q, p, A, np.array([c for _, c in limits], object))
    return None if value is None else -value


def positive(values):
    return np.maximum(values, ZERO)
