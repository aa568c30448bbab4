"""A simplified dual keeps the optimum, and its kernel form, w and f(x) are the primal's."""

import cvxpy as cp
import numpy as np
import pytest
import sympy as sp

from svmopt.symbolic import dualize
from svmopt.symbolic.formulas import of
from svmopt.symbolic.kernel_form import kernel_form
from svmopt.symbolic.numeric import Evaluator, bind

N, D = 13, 4
SIZES = {"n": N, "d": D}
_normal = np.random.default_rng(0).standard_normal
X, U, Z = (
    cp.Parameter(shape, name, _normal(shape))
    for name, shape in [("X", (N, D)), ("U", (7, D)), ("Z", (N, 5))]
)
y = cp.Parameter(N, "y", np.where(X.value[:, 0] + _normal(N) / 2 > 0, 1.0, -1.0))
C, tau = cp.Parameter((), "C", 0.7, nonneg=True), cp.Parameter((), "tau", 0.2, nonneg=True)
w, v, u, b = cp.Variable(D, "w"), cp.Variable(D, "v"), cp.Variable(5, "u"), cp.Variable(name="b")
xi, R, t = cp.Variable(N, "xi"), cp.Variable(name="R"), cp.Variable(2, "t", nonneg=True)
ridge, m = cp.sum_squares(w) / 2, cp.multiply(y, X @ w + b)
distances = cp.sum(cp.square(X - v[None]), axis=1)


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def hinge(margins):
    return C * cp.sum(cp.pos(1 - margins))


def pinball(high, low, z):
    return least(ridge + C * cp.sum(cp.maximum(high * z, low * z)))


two_tasks = ridge + cp.sum_squares(v) + hinge(m) + hinge(U @ v)
both = hinge(m + cp.multiply(y, Z @ u))
rows = y.value > 0
PROGRAMS = {
    "sphere": least(R + C * cp.sum(xi), distances <= R + xi, xi >= 0),
    "free sphere": least(cp.sum(cp.pos(distances - 2))),
    "universum": least(ridge + hinge(m) + cp.sum(cp.pos(cp.abs(U @ w + b) - tau))),
    "masks": least(ridge + hinge(X[rows] @ w + b) + hinge(-X[~rows] @ w - b)),
    "minus b": least(ridge + hinge(cp.multiply(y, X @ w - 2 * b))),
    "robust": least(ridge + hinge(m - tau * cp.norm(w))),
    "norm bound": least(hinge(m), 2 * cp.norm(w) <= 1),
    "square bound": least(hinge(m), cp.sum_squares(w) <= tau),
    "coupled": least(two_tasks + tau * cp.sum_squares(w - 2 * v)),
    "fused": least(two_tasks + tau * cp.norm(w - v)),
    "no ridge": least(hinge(m) + hinge(U @ w)),
    "two norms": least(cp.square(cp.norm(w) + cp.norm(u)) / 2 + both),
    "simplex": least(
        (cp.quad_over_lin(w, t[0]) + cp.quad_over_lin(u, t[1])) / 2 + both, cp.sum(t) == 1
    ),
    "pinball": pinball(1, -tau, 1 - m),
    "pinball reversed": pinball(-tau, 1, 1 - m),
    "quantile": pinball(tau, tau - 1, y - X @ w - b),
    "numeric quantile": pinball(0.3, -0.7, y - X @ w - b),
    "factored": least(ridge + C * cp.sum_squares(xi) / (1 - tau) ** 2, m >= 1 - xi),
}
pytestmark = pytest.mark.filterwarnings("ignore:You are solving a parameterized problem")


def solved(name):
    """Return the derivation, its optimum, and the value of each symbol there."""
    dual = dualize(PROGRAMS[name], sizes=SIZES)
    (derivation, symbols), program = dual._program.args, dual.to_cvxpy()
    best = program.solve(solver="CLARABEL")
    assert best == pytest.approx(PROGRAMS[name].solve(solver="CLARABEL"), rel=1e-6)
    data = {x.name: getattr(leaf, "value", leaf) for x, leaf in symbols.data.items()}
    data |= {x.name(): x.value for x in [*program.variables(), *PROGRAMS[name].variables()]}
    variables = [x for x in derivation.primal.variables if x.name in data]
    return derivation, best, bind([*symbols.data, *derivation.remaining, *variables], data)


def value(formula, values):
    return np.ravel(Evaluator(values)(formula).value)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("sphere", "αᵀ diag(K) − αᵀK α"),
        ("sphere", "v = Xᵀα"),
        ("universum", "αᵀ diag(y) K(X, U) β"),
        ("robust", "𝟏ᵀα − ½(√(αᵀ diag(y) K diag(y) α) − τ 𝟏ᵀα)₊²"),
        ("square bound", "𝟏ᵀα − √(τ) √(αᵀ diag(y) K diag(y) α)"),
        ("no ridge", "K(X, X) diag(y) α + K(X, U) β = 0"),
        ("simplex", "𝟏ᵀα − ½ max(αᵀ diag(y) K diag(y) α, αᵀ diag(y) L diag(y) α)"),
        ("pinball", "−C·τ ≤ α ≤ C\n"),
        ("pinball reversed", "−C·τ ≤ α ≤ C\n"),
        ("quantile", "−C·(1 − τ) ≤ α ≤ C·τ"),
        ("numeric quantile", "−0.7C ≤ α ≤ 0.3C"),
        ("factored", "((1 − τ)²/(4C)) ‖α‖²"),
    ],
)
def test_the_dual_reads_as_its_authors_write_it(name, line):
    assert line in str(dualize(PROGRAMS[name], sizes=SIZES))


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_kernel_form_has_the_optimum_and_its_weights_and_scores_are_the_primals(name):
    derivation, best, values = solved(name)
    form = kernel_form(derivation, ["K", "L"], with_decision=True)
    points = {"x": _normal(D), "z": _normal(5)}
    for K, (A, B) in form.grams.items():
        if A.shape[0] == 1:
            values[A.T.expr] = points[A.T.expr.name][:, None]
        values[K] = Evaluator(values)(A @ B.T).value
    if form.coefficients:
        (free,) = set(form.expansions) - set(derivation.primal.variables)
        weights = np.linalg.lstsq(np.r_[X.value, U.value].T, values[free], rcond=None)[0]
        values |= dict(zip(form.coefficients, np.split(weights, [N]), strict=True))
    values |= {
        x: t.value[int(x.name[-1]), None, None]
        for x in derivation.primal.variables
        if x.name[0] == "t"
    }
    assert not {"X", "U", "Z"} & {x.name for x in form.objective.expr.atoms(sp.MatrixSymbol)}
    if name != "free sphere":  # whose quotient is stated with a further variable
        assert value(form.objective, values) == pytest.approx(best, rel=1e-6)
    assert all(value(g, values).min() > -1e-6 for g in form.nonnegative)
    assert all(abs(value(h, values)).max() < 1e-6 for h in form.zero)
    if name == "no ridge":
        return
    lead = "v" if "sphere" in name else "w"
    assert lead in {x.name for x in form.expansions}
    for x, expansion in form.expansions.items():
        assert value(expansion, values) == pytest.approx(value(of(x), values), abs=1e-3)
    if lead == "w":
        score = points["x"] @ w.value + (-2 if name == "minus b" else 1) * b.value
        score += points["z"] @ u.value if name in ("two norms", "simplex") else 0
        assert value(form.decision, values) == pytest.approx(score, abs=2e-3)


@pytest.mark.parametrize(
    "program",
    [
        least(ridge + hinge(m), w >= 0),
        least(ridge + hinge(m) + cp.norm1(w)),
        least(ridge + hinge(m) + w[0]),
        least(ridge + hinge(m) + np.arange(D) @ w),
        least(ridge + hinge(m - cp.norm(w, "inf"))),
    ],
)
def test_a_program_that_a_rotation_would_change_has_no_kernel_form(program):
    assert "kernel" not in str(dualize(program, sizes=SIZES))


def test_constants_that_an_elimination_leaves_are_worked_out():
    assert dualize(least(cp.square(b) + b)).objective == -sp.Identity(1) / 4


bias = cp.Variable(name="bias")
both_ridges = ridge + cp.sum_squares(v)


def signed(score):
    return hinge(cp.multiply(y, score))


@pytest.mark.parametrize(
    ("score", "objective"),
    [
        (lambda X: X @ (w + v) + b, lambda f: both_ridges + signed(f)),
        (lambda X: X @ (w + v) + b, lambda f: both_ridges + signed(f) + cp.sum_squares(X @ w)),
        (lambda X: X @ w + bias, lambda f: ridge + signed(f) + cp.sum_squares(X @ w) / 9),
        (lambda X: 2 * X @ w + b, lambda f: ridge + signed(f)),
        (lambda X: 2 * X @ w - 3 * b, lambda f: ridge + signed(f)),
        (lambda X: b - X @ w, lambda f: ridge + signed(f)),
        (lambda X: b - X @ w, lambda f: ridge + cp.sum(cp.logistic(-cp.multiply(y, f)))),
        (lambda X: b - X @ w, lambda f: ridge + cp.sum_squares(1 - cp.multiply(y, f))),
        (lambda X: 2 * (b - X @ w), lambda f: ridge + cp.sum(cp.abs(y - f))),
        (lambda X: X @ w + bias, lambda f: ridge + cp.sum(cp.abs(y - f) / 2)),
    ],
)
def test_f_has_the_value_of_the_programs_own_score(score, objective, monkeypatch):
    monkeypatch.setitem(PROGRAMS, "scored", least(objective(score(X))))
    derivation, _, values = solved("scored")
    form, x = kernel_form(derivation, ["K", "L"], with_decision=True), np.arange(D) - 1.0
    for K, (A, B) in form.grams.items():
        if A.shape[0] == 1:
            assert A.T.expr.name == "x"
            values[A.T.expr] = x[:, None]
        values[K] = Evaluator(values)(A @ B.T).value
    assert value(form.decision, values) == pytest.approx(score(x).value, abs=2e-3)


@pytest.mark.parametrize(
    "objective",
    [
        ridge + signed(X @ w + bias) + cp.abs(cp.sum(X @ w)),
        both_ridges + signed(X @ (w + v) + b) + signed(X @ w + b),
        ridge + hinge(X @ w + b) + hinge(b - U @ w),
        ridge + signed((X - cp.mean(X, axis=0, keepdims=True)) @ w + b),
    ],
)
def test_a_score_that_is_in_doubt_is_not_printed(objective):
    text = str(dualize(least(objective), sizes=SIZES))
    assert "in kernel form" in text
    assert "f(x" not in text
