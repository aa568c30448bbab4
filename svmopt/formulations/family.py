"""The primals of the other models. Their variables are named "w", "b", "rho" and "epsilon"."""

import cvxpy as cp

from svmopt.base.arrays import Rows, Vector


def nu_primal(X: Rows, y: Vector, weights: Vector, nu: float) -> cp.Problem:
    """Minimise ½‖w‖² − νWρ + Σ weightᵢξᵢ subject to yᵢ(w·xᵢ + b) ≥ ρ − ξᵢ and ξ ≥ 0."""
    w, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(len(y))
    b, rho = cp.Variable(name="b"), cp.Variable(name="rho")
    objective = cp.sum_squares(w) / 2 - nu * weights.sum() * rho + weights @ xi
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= rho - xi, xi >= 0])


def regression_primal(X: Rows, t: Vector, C: Vector, epsilon: float | cp.Variable) -> cp.Problem:
    """Minimise ½‖w‖² + Σ Cᵢξᵢ subject to |tᵢ − w·xᵢ − b| ≤ ε + ξᵢ and ξ ≥ 0."""
    w, b, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(t))
    tube = [t - X @ w - b <= epsilon + xi, X @ w + b - t <= epsilon + xi]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C @ xi), [*tube, xi >= 0])


def nu_regression_primal(X: Rows, t: Vector, C: Vector, nu: float) -> cp.Problem:
    """Minimise the same over ε too, at the further cost νε Σ Cᵢ."""
    epsilon = cp.Variable(name="epsilon")
    tube = regression_primal(X, t, C, epsilon)
    return cp.Problem(cp.Minimize(tube.objective.expr + nu * C.sum() * epsilon), tube.constraints)


def one_class_primal(X: Rows, weights: Vector, nu: float) -> cp.Problem:
    """Minimise ½‖w‖² − νWρ + Σ weightᵢξᵢ subject to w·xᵢ ≥ ρ − ξᵢ and ξ ≥ 0."""
    w, rho, xi = (
        cp.Variable(X.shape[1], name="w"),
        cp.Variable(name="rho"),
        cp.Variable(len(weights)),
    )
    objective = cp.sum_squares(w) / 2 - nu * weights.sum() * rho + weights @ xi
    return cp.Problem(cp.Minimize(objective), [X @ w >= rho - xi, xi >= 0])
