"""Only the support vectors matter."""

from collections.abc import Iterator

import numpy as np
import sympy as sp
from _instances import OVERLAPPING, SEPARABLE, close, optimum, overlapping, separable
from _notation import X, Y, alpha, d, one, squared, v
from _steps import checked, cited, main, proved
from sklearn.linear_model import LogisticRegression, Perceptron

from svmopt import Solution, certify

k = sp.Symbol("k", integer=True, positive=True)
Z, labels, zeros = sp.MatrixSymbol("Z", k, d), sp.MatrixSymbol("z", k, 1), sp.ZeroMatrix(k, 1)
v_with_Z = sp.MatAdd(v, sp.MatMul(Z.T, sp.DiagMatrix(labels), zeros))


def deleting_changes_nothing(full: Solution) -> bool:
    """Solve again on the support vectors alone."""
    kept = optimum(full.problem.X[full.support], full.problem.y[full.support])
    return close(kept.w, full.w) and close(certify(kept).primal, certify(full).primal)


def the_interval_widens() -> Iterator[bool]:
    """Delete the row x = 3, which has α = 0 and holds b back."""
    full, kept = optimum([[-1], [1], [3]], [-1, 1, 1], C=0.2), optimum([[-1], [1]], [-1, 1], C=0.2)
    yield full.alpha[2] == 0
    yield close(certify(full).b_interval, [-0.2, 0.6])
    yield close(certify(kept).b_interval, [-0.6, 0.6])


def order_moves_the_perceptron(solution: Solution) -> bool:
    """Fit the rows in ten rotations of their order."""
    orders = [np.roll(np.arange(20), shift) for shift in range(10)]
    data = [(solution.problem.X[order], solution.problem.y[order]) for order in orders]
    lines = [Perceptron(shuffle=False, tol=None, max_iter=100).fit(*rows).coef_ for rows in data]
    same = all(close(optimum(*rows, C=np.inf).w, solution.w) for rows in data)
    return same and not close(lines, lines[0])


def every_row_moves_logistic_regression(solution: Solution) -> bool:
    """Delete each row in turn."""
    X, y, model = (
        solution.problem.X,
        solution.problem.y,
        LogisticRegression(solver="newton-cholesky", tol=1e-12),
    )
    full = model.fit(X, y).coef_.copy()
    return not any(
        close(model.fit(np.delete(X, i, 0), np.delete(y, i)).coef_, full) for i in range(len(y))
    )


STEPS = [
    proved(
        "Rows with α = 0 add nothing to w. Call those rows Z, and their labels z:",
        v_with_Z,
        X.T * Y * alpha,
    ),
    proved(
        "They add nothing to the dual's objective either:",
        sp.MatAdd(one.T * alpha, sp.MatMul(sp.OneMatrix(1, k), zeros), -squared(v_with_Z) / 2),
        one.T * alpha - squared(v) / 2,
    ),
    cited(
        "So without those rows the same α, w and b meet the conditions that remain, and are "
        "still optimal.",
        "the sufficiency of the Karush–Kuhn–Tucker conditions for convex programs",
    ),
    checked(
        "Deleting the rows with α = 0 leaves w and the objective.",
        OVERLAPPING,
        lambda: map(deleting_changes_nothing, overlapping()),
    ),
    checked(
        "The interval of b may widen, here from [−0.2, 0.6] to [−0.6, 0.6].",
        "x = −1 (−), 1 (+) and 3 (+), with C = 0.2",
        the_interval_widens,
    ),
    checked(
        "The perceptron's line depends on the order of the rows, and the SVM's does not.",
        SEPARABLE,
        lambda: map(order_moves_the_perceptron, separable()),
    ),
    checked(
        "Deleting any row moves logistic regression's line.",
        f"the first of {OVERLAPPING}",
        lambda: [every_row_moves_logistic_regression(next(overlapping()))],
    ),
]

if __name__ == "__main__":
    main(__doc__, STEPS)
