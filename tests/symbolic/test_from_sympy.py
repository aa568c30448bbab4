"""Each derived dual, held against its primal written directly in CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
import sympy as sp
from _notation import C, X, Y, b, d, margins, n, one, w, xi, y

from svmopt import InputError, NotConvexError
from svmopt.symbolic import dualize
from svmopt.symbolic.algebra import equal
from svmopt.symbolic.formulas import of
from svmopt.symbolic.numeric import Evaluator, bind
from tests.problems import blobs

c, t, zeta = (sp.MatrixSymbol(name, n, 1) for name in ["c", "t", "zeta"])
Q, epsilon = sp.MatrixSymbol("Q", d, d), sp.Symbol("epsilon", positive=True)
half, f, soft = w.T * w / 2, X * w + one * b, {"alpha": margins - one + xi}

POINTS, SIGNS = blobs(12, 2)
DATA = {"X": POINTS + 5, "y": SIGNS, "C": 3, "c": np.arange(1, 13), "t": POINTS[:, 0] ** 2}
DATA |= {"epsilon": 0.2, "Q": np.array([[2, 1], [0, 3]])}
W, B = cp.Variable(2), cp.Variable()
F, HALF = DATA["X"] @ W + B, cp.sum_squares(W) / 2
M = cp.multiply(SIGNS, F)

VARIANTS = {
    "soft": (
        half + C * one.T * xi,
        {"nonnegative": soft | {"mu": xi}},
        HALF + 3 * cp.sum(cp.pos(1 - M)),
    ),
    "no intercept": (
        half + C * one.T * xi,
        {"nonnegative": {"alpha": Y * X * w - one + xi, "mu": xi}},
        HALF + 3 * cp.sum(cp.pos(1 - cp.multiply(SIGNS, DATA["X"] @ W))),
    ),
    "per-row costs": (
        half + c.T * xi,
        {"nonnegative": soft | {"mu": xi}},
        HALF + DATA["c"] @ cp.pos(1 - M),
    ),
    "squared slack": (
        half + C * xi.T * xi,
        {"nonnegative": soft},
        HALF + 3 * cp.sum_squares(cp.pos(1 - M)),
    ),
    "weighted squared slack": (
        half + xi.T * sp.DiagMatrix(c) * xi,
        {"nonnegative": soft | {"mu": xi}},
        HALF + DATA["c"] @ cp.pos(1 - M) ** 2,
    ),
    "least squares": (
        half + C * xi.T * xi / 2,
        {"zero": soft},
        HALF + 3 * cp.sum_squares(1 - M) / 2,
    ),
    "regression": (
        half + C * one.T * (xi + zeta),
        {
            "nonnegative": {
                "alpha": epsilon * one + xi - t + f,
                "beta": epsilon * one + zeta + t - f,
                "mu": xi,
                "nu": zeta,
            }
        },
        HALF + 3 * cp.sum(cp.pos(cp.abs(DATA["t"] - F) - 0.2)),
    ),
    "other norms": (
        w.T * Q * w + half + b * b / 2 + C * one.T * xi,
        {"nonnegative": soft | {"mu": xi}},
        cp.quad_form(W, np.array([[2, 0.5], [0.5, 3]]))
        + HALF
        + B**2 / 2
        + 3 * cp.sum(cp.pos(1 - M)),
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_the_derived_dual_has_the_primals_value_and_w(name):
    objective, constraints, primal = VARIANTS[name]
    parts = [objective, *(g for group in constraints.values() for g in group.values())]
    variables = [x for x in (w, b, xi, zeta) if any(part.has(x) for part in parts)]
    dual = dualize(objective, variables, **constraints)
    program, optimum = dual.to_cvxpy(**DATA), cp.Problem(cp.Minimize(primal)).solve("CLARABEL")
    assert program.solve("CLARABEL") == pytest.approx(optimum, rel=1e-6)
    found = {name: variable.value for name, variable in program.var_dict.items()}
    values = bind(dual.objective.free_symbols | dual.solution[w].free_symbols | {X}, DATA | found)
    evaluate = Evaluator(values)
    assert evaluate(of(dual.objective)).value.item() == pytest.approx(optimum, rel=1e-6)
    assert evaluate(of(dual.solution[w])).value.ravel() == pytest.approx(W.value, abs=1e-3)
    assert dual.latex().isascii()


def test_the_hard_margin_dual_is_the_textbooks():
    dual, alpha = (
        dualize(half, [w, b], nonnegative={"alpha": margins - one}),
        sp.MatrixSymbol("alpha", n, 1),
    )
    assert equal(dual.objective, one.T * alpha - alpha.T * Y * X * X.T * Y * alpha / 2)
    assert dual.nonnegative == (alpha,)
    assert [equal(h, alpha.T * y) for h in dual.zero] == [True]
    assert dual.to_cvxpy(X=[[0], [4]], y=[-1, 1]).solve("CLARABEL") == pytest.approx(1 / 8)


@pytest.mark.parametrize(
    ("objective", "variables", "constraints", "words"),
    [
        (-half, [w], {}, "not convex"),
        (half * half, [w], {}, "not quadratic"),
        (half + xi.T * X * w, [w, xi], {}, "couples"),
        (w.T * X.T * y * y.T * X * w, [w], {}, "singular"),
        (half, [w], {"alpha": w.T * w}, "not affine"),
        (half, [w], {"alpha": sp.HadamardProduct(y, X * w)}, "DiagMatrix"),
        (half + y.T * sp.DiagMatrix(xi) * xi, [w, xi], {}, "inside"),
        (half, [w], {"y": X * w - y}, "already in use"),
        (half, [w, sp.Symbol("b")], {}, "MatrixSymbol"),
        (half, [w, b], {"alpha": X * w + sp.Symbol("b") * y}, "already in use"),
        (half, [w, b], {}, "nowhere"),
        (xi.T * sp.OneMatrix(n, n) * xi, [xi], {}, "singular"),
        (sp.Trace(half), [w], {}, "1 × 1"),
    ],
)
def test_what_cannot_be_derived_is_refused(objective, variables, constraints, words):
    with pytest.raises(InputError, match=words):
        dualize(objective, variables, nonnegative=constraints)


def test_an_assumption_is_stated_and_tested_on_the_data():
    dual = dualize(w.T * Q * w, [w], nonnegative={"alpha": X * w - one})
    assert "≻ 0" in str(dual)
    with pytest.raises(NotConvexError):
        dual.to_cvxpy(X=POINTS, Q=-np.eye(2))
    with pytest.raises(InputError, match="shape"):
        dual.to_cvxpy(X=POINTS, Q=np.eye(3))


def test_signs_constants_and_superscripts_print_unambiguously():
    dual = dualize(half, [w, b], nonnegative={"alpha^*": -w, "mu": b - 3 * sp.Identity(1)})
    assert "½wᵀw + (alpha^*)ᵀw − μᵀ(b − 3)\n" in str(dual)
    assert r"\left(\alpha^{*}\right)^\top" in dual.latex()
