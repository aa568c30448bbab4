"""Formulas are written as a mathematician would."""

import re

import cvxpy as cp
import pytest
import sympy as sp

from svmopt.symbolic import dualize
from svmopt.symbolic.printing import written
from svmopt.symbolic.selectors import Selector

n, d = sp.symbols("n d", integer=True, positive=True)
X, w, v = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("w", d, 1), sp.MatrixSymbol("v", d, 1)


@pytest.mark.parametrize(
    ("left", "right", "text"),
    [
        (X * w, X * w, "‖X w‖²"),
        (v + w, v + w, "‖v + w‖²"),
        (w, w, "wᵀw"),
        (X * v, X * w, "(X v)ᵀX w"),
        (2 * X * w, X * w, "(2 X w)ᵀX w"),
        (X.T * X, X.T * X, "(XᵀX)ᵀXᵀX"),
    ],
)
def test_just_a_compound_column_times_itself_is_written_as_a_squared_norm(left, right, text):
    assert written(sp.MatMul(sp.Transpose(left), right)) == text


@pytest.mark.parametrize(
    ("entrywise", "text"),
    [
        (lambda W, A: cp.inv_pos(W), "W^(∘−1)"),
        (lambda W, A: cp.square(W), "W^(∘2)"),
        (lambda W, A: -cp.sqrt(W), "W^(∘1/2)"),
        (lambda W, A: cp.abs(W / A), "A^(∘−1)"),
        (lambda W, A: cp.exp(W), "exp∘(W)"),
    ],
)
def test_a_function_of_a_square_matrix_is_marked_as_entrywise(entrywise, text):
    W, A = cp.Variable((3, 3), name="W"), cp.Parameter((3, 3), name="A", pos=True)
    dual = dualize(cp.Problem(cp.Minimize(cp.max(entrywise(W, A))), [cp.sum(W) == 1]))
    assert text in dual.text()
    assert not re.search("[WA][⁻²]|√W", dual.text())
    assert not re.search(r"[WA]\^\{[-2]|sqrt\{W", dual.latex())


@pytest.mark.parametrize("style", ["matrix", "sums"])
def test_a_trace_has_no_double_superscript(style):
    W, A = cp.Variable((4, 3), name="W"), cp.Parameter((4, 3), name="A")
    dual = dualize(cp.Problem(cp.Minimize(cp.sum_squares(W)), [cp.trace(W.T @ A) >= 1]))
    assert not re.search(r"\^\\top\s*\^", dual.latex(style))


m = sp.Symbol("m", integer=True, positive=True)
S, T = (Selector(name, m, n, [" lists some rows"]) for name in "ST")
y, alpha = sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("alpha", m, 1)
Y, St, Tt = sp.DiagMatrix(y), sp.Transpose(S), sp.Transpose(T)


@pytest.mark.parametrize(
    ("factors", "text"),
    [
        ((S, X, w), "X_S w"),
        ((S, Y, X, w), "diag(y_S) X_S w"),
        ((X.T, Y, St, alpha), "X_Sᵀ diag(y_S) α"),
        ((X.T, sp.MatAdd(sp.MatMul(St, alpha), sp.MatMul(-1, Tt, alpha))), "X_Sᵀα − X_Tᵀα"),
        ((sp.OneMatrix(1, n), St, alpha), "𝟏ᵀα"),
        ((sp.MatrixSymbol("A", d, n), St, alpha), "A_{·,S} α"),
        ((S, sp.MatrixSymbol("K", n, n), Tt, alpha), "K_{S,T} α"),
        ((St, alpha), "α_{↑S}"),
    ],
)
def test_a_selector_is_a_subscript(factors, text):
    assert written(sp.MatMul(*factors)) == text


def test_a_long_term_is_broken_with_no_stretched_bracket_left_open():
    w, A = cp.Variable(3, name="w"), cp.Parameter((7, 3), name="X")
    gaps = (A @ w)[[0, 0, 1, 5, 2]] - (A @ w)[[3, 4, 4, 6, 1]]
    dual = dualize(cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - gaps)))))
    rows = dual.latex("sums").splitlines()
    assert any(row.count(r"\bigl") > row.count(r"\bigr") for row in rows)
    assert all(row.count(r"\left") == row.count(r"\right") for row in rows)


def _with_hinge(penalty, cost="C"):
    w, A = cp.Variable(3, name="w"), cp.Parameter((7, 3), name="X")
    loss = cp.Parameter(name=cost, pos=True) * cp.sum(cp.pos(1 - A @ w))
    return dualize(cp.Problem(cp.Minimize(penalty(w) + loss)))


@pytest.mark.parametrize("style", ["matrix", "sums"])
def test_a_norms_fractional_order_is_in_braces(style):
    assert "‖_{3/2} ≤ 1" in _with_hinge(lambda w: cp.norm(w, 3)).text(style)


def test_the_kernel_is_not_named_as_a_parameter_is():
    text = _with_hinge(cp.sum_squares, cost="k").text("sums")
    assert "0 ≤ αᵢ ≤ k" in text
    assert "K(xᵢ, xⱼ) = xᵢᵀxⱼ" in text
    assert "k(" not in text


@pytest.mark.parametrize("steps", [True, False])
def test_a_w_in_terms_of_its_own_norm_is_said_to_be_a_direction(steps):
    remark = "which fixes just the direction of w"
    assert remark in _with_hinge(cp.norm).text("sums", steps)
    assert remark in _with_hinge(cp.norm).latex(steps=steps).replace(" } ", " ")
    assert remark not in _with_hinge(cp.sum_squares).text(steps=steps)
