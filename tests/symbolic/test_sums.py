"""A dual's sums have the values of its matrix formulas, and read as a paper's."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
import sympy as sp
from scipy import special

from svmopt import InputError
from svmopt.base.arrays import dense
from svmopt.symbolic import dualize
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.formulas import of
from svmopt.symbolic.layout import formulas_in
from svmopt.symbolic.numeric import Evaluator
from svmopt.symbolic.selectors import Selector
from svmopt.symbolic.sums import WHOLE, Entry, Index, Picked, Same
from svmopt.symbolic.sums_entries import Entries
from tests.symbolic.compositions import random_program

SIZES = {"n": 7, "d": 3, "k": 4}
N, D, K = SIZES.values()
FUNCTIONS = {
    "group": lambda x: x,
    "over": np.divide,
    "dot": np.dot,
    "norm": np.linalg.norm,
    "pos": lambda x: max(x, 0),
    "abs": abs,
    "maximum": max,
    "power": np.power,
    "huber": lambda x, M: 2 * special.huber(M, x),
    "exp": np.exp,
    "log": np.log,
    "entr": special.entr,
    "logistic": lambda x: np.logaddexp(0, x),
    "sign": np.sign,
    "kl_div": special.kl_div,
}
# The table states these with further variables, which have no value until a program is solved.
CLOSED_FORMS = {
    "rel_entr": lambda u, W: np.sum(u * np.log(u / W)),
    "quad_over_lin": lambda x, W: np.sum(x**2) / W,
    "form_over_lin": lambda x, Q, W: np.trace(x.T @ Q @ x) / W,
    "quad_form": lambda x, Q: np.trace(x.T @ Q @ x),
    "perspective": lambda u, W, q: W * (u / W) ** q,
    "exp_perspective": lambda u, W: W * np.exp(u / W),
    "power": np.power,
    "log": np.log,
    "sign": np.sign,
}


@pytest.fixture(autouse=True)
def _closed_forms(monkeypatch):
    for name, function in CLOSED_FORMS.items():

        def state(context, *args, function=function):
            value = function(*(dense(x.value) if hasattr(x, "value") else x for x in args))
            return cp.Constant(np.nan_to_num(np.broadcast_to(value, context.shape), nan=np.inf))

        monkeypatch.setitem(ATOMS, name, ATOMS[name]._replace(state=state))


class Loops:
    """Evaluates index notation one entry at a time."""

    def __init__(self, matrices):
        self.matrices, self.known = matrices, {}

    def array(self, expr):
        if expr not in self.known:
            self.known[expr] = dense(self.matrices(of(expr)).value)
        return self.known[expr]

    def points(self, indices, at):
        ranges = [range(int(self.matrices.number(i.size))) for i in indices]
        return [at | dict(zip(indices, x, strict=True)) for x in itertools.product(*ranges)]

    def place(self, place, at):
        if place is None or isinstance(place, Index):
            return 0 if place is None else slice(None) if place is WHOLE else at[place]
        S, inner = self.array(place.selector), self.place(place.place, at)
        if inner is None:
            return None
        return next(
            iter(np.flatnonzero(S[inner] if isinstance(place, Picked) else S[:, inner])), None
        )

    def factor(self, factor, at):
        if isinstance(factor, Entry | Same):
            i, j = (self.place(x, at) for x in factor.places)
            if i is None or j is None:
                return 0.0
            return float(i == j) if isinstance(factor, Same) else self.array(factor.matrix)[i, j]
        if factor.name == "max":
            return max(self(factor.operands[0], x) for x in self.points(factor.over, at))
        options = map(self.matrices.number, factor.options)
        return FUNCTIONS[factor.name](*(self(x, at) for x in factor.operands), *options)

    def __call__(self, total, at):
        return sum(
            self.matrices.number(term.coefficient)
            * math.prod(self.factor(f, x) for f in term.factors)
            for term in total
            for x in self.points(term.over, at)
        )


def _point(formulas, counts):
    """Return a number for each symbol. Square matrices are definite, as some atoms need."""
    rng, values = np.random.default_rng(0), dict(counts)
    for x in sorted({x for f in formulas for x in f.atoms(sp.Symbol, sp.MatrixSymbol)}, key=str):
        if not x.is_Matrix:
            values.setdefault(x, rng.uniform(2, 3))
            continue
        rows, columns = Evaluator(counts).shape(x.shape)
        A = rng.uniform(0.1, 1, (rows, columns))
        values[x] = A @ A.T if rows == columns else A
        if isinstance(x, Selector):
            values[x] = np.eye(columns)[rng.integers(columns, size=rows)]
    return values


@np.errstate(all="ignore")  # a random point may be outside a domain
def _compare(dual):
    """Check each formula of a derivation, and return the share that had a finite value."""
    symbols = dual._program.args[1]
    formulas = [x for x in dict.fromkeys(formulas_in(dual._sections())) if x.is_Matrix]
    loops = Loops(Evaluator(_point(formulas, {x: k for k, x in symbols.sizes.items()})))
    entries, finite = Entries(set(symbols.sizes.values())), []
    for formula in formulas:
        expected = loops.array(formula)
        finite.append(np.isfinite(expected).all())
        if not finite[-1]:
            continue
        i, j = map(Index, formula.shape)
        total = entries.entry(formula, i, j)
        rows = [(total, [i, j]), (entries.vector(total, j), [i])]
        for form, free in filter(lambda pair: pair[0], rows if formula.cols != 1 else rows[:1]):
            found = [loops(form, at) for at in loops.points(free, {})]
            np.testing.assert_allclose(np.ravel(found), expected.ravel(), 1e-9, 1e-9)
        assert total or not expected.any()
    return np.mean(finite)


def _data():
    X, y = cp.Parameter((N, D), name="X"), cp.Parameter(N, name="y")
    return X, y, cp.Parameter(name="C", pos=True), cp.Variable(D, name="w"), cp.Variable(name="b")


def _least(objective, *constraints):
    return dualize(cp.Problem(cp.Minimize(objective), list(constraints)), sizes=SIZES)


def soft_margin():
    X, y, C, w, b = _data()
    return _least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b))))


def classes():
    (X, _, C, *_), W, Y = _data(), cp.Variable((D, K), name="W"), cp.Parameter((N, K), name="Y")
    own = cp.sum(cp.multiply(Y, X @ W), axis=1, keepdims=True)
    return _least(cp.sum_squares(W) / 2 + C * cp.sum(cp.max(1 + X @ W - own - Y, axis=1)))


def isotonic():
    y, t = cp.Parameter(N, name="y"), cp.Variable(N, name="t")
    return _least(cp.sum_squares(t - y) / 2, (t[1:] >= t[:-1]).set_label("mu"))


def ranking():
    X, _, C, w, _ = _data()
    gaps = (X @ w)[[0, 0, 1, 5, 2]] - (X @ w)[[3, 4, 4, 6, 1]]
    return _least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - gaps)))


def masked():
    X, y, C, w, b = _data()
    margins = cp.multiply(y, X @ w + b)[np.arange(N) % 3 != 2]
    return _least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - margins)))


def two_sets():
    X, _, C, w, b = _data()
    f, is_first = X @ w + b, np.arange(N) % 4 == 1
    losses = cp.sum(cp.pos(1 - f[is_first])) + cp.sum(cp.pos(1 + f[~is_first]))
    return _least(cp.sum_squares(w) / 2 + C * losses)


def first_rows():
    X, y, C, w, b = _data()
    margins = cp.multiply(y, X @ w + b)[:5]
    return _least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - margins)))


@pytest.mark.parametrize(
    "dual", [soft_margin, classes, isotonic, ranking, masked, two_sets, first_rows]
)
def test_the_sums_of_an_svm_have_the_values_of_its_matrices(dual):
    assert _compare(dual()) == 1


@pytest.mark.parametrize("seed", range(8))
def test_the_sums_of_a_random_program_have_the_values_of_its_matrices(seed):
    dual = dualize(random_program(seed))
    assert _compare(dual) > 0.5
    assert "I[" not in dual.text("sums") + dual.text()


@pytest.mark.parametrize(
    ("dual", "line"),
    [
        (soft_margin, "Σᵢ αᵢ − ½ Σᵢⱼ αᵢαⱼyᵢyⱼ k(xᵢ, xⱼ)"),
        (soft_margin, "0 ≤ αᵢ ≤ C  for all i"),
        (soft_margin, "w = Σᵢ αᵢyᵢxᵢ"),
        (classes, "Σᵣ αᵢᵣ = C  for all i"),
        (ranking, "w = Σᵢ αᵢ (x_{S(i)} − x_{T(i)})"),
        (masked, "w = Σ_{i∈S} αᵢyᵢxᵢ"),
        (soft_margin, "f(x) = Σᵢ αᵢyᵢ k(x, xᵢ) + b"),
        (two_sets, "+ Σ_{i∈S,r∈T} αᵢβᵣ k(xᵢ, xᵣ)"),
        (isotonic, "μᵣ₋₁"),
    ],
)
def test_the_sums_read_as_in_a_paper(dual, line):
    assert line in dual().text("sums", steps=False)


def test_without_steps_just_the_dual_and_w_are_left():
    dual = soft_margin()
    for write, style in itertools.product((dual.text, dual.latex), ("matrix", "sums")):
        whole, short = write(style), write(style, steps=False)
        for title in ("primal", "Lagrangian", "stationarity", "KKT"):
            assert title in whole
            assert title not in short
        assert "dual: maximise" in short
        assert "w = " in short
    assert dual.text() == str(dual)


def test_a_function_with_no_index_form_keeps_its_matrix_form():
    W, A = cp.Variable((D, K), name="W"), cp.Parameter((D, K), name="A")
    text = _least(cp.normNuc(W) + cp.sum_squares(W - A)).text("sums")
    assert "‖W‖*" in text


def test_an_unknown_style_is_refused():
    with pytest.raises(InputError, match='"matrix" or "sums"'):
        soft_margin().latex("indices")


@pytest.mark.parametrize("style", ["matrix", "sums"])
def test_without_steps_a_free_multiplier_is_declared(style):
    X, y, C, w, _ = _data()
    margins = cp.multiply(y, X @ w)
    spread = cp.sum_squares(margins - cp.mean(margins))
    dual = _least(cp.sum_squares(w) / 2 + spread + C * cp.sum(cp.pos(1 - margins)))
    assert {x.name(): x.shape for x in dual.to_cvxpy(X=np.eye(2), y=[1, -1], C=1).variables()} == {
        "alpha": (2,),
        "beta": (2,),
    }
    (line,) = (x for x in dual.text(style, steps=False).splitlines() if x.startswith("over"))
    assert sorted(line.removeprefix("over").strip().split(", ")) == ["α ∈ ℝⁿ", "β ∈ ℝⁿ"]
    assert r"\beta \in \mathbb{R}^{n}" in dual.latex(style, steps=False)
    assert "over" not in soft_margin().text(style, steps=False)


def test_without_steps_the_kernel_forms_own_variables_are_declared():
    X, y, C, w, b = _data()
    loss = C * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    dual = _least(cp.sum_squares(w) / 2 + loss, cp.norm(w) <= C)
    assert "α ∈ ℝⁿ, β ∈ ℝ^d" in dual.text(steps=False)
    assert "over α ∈ ℝⁿ, γ ∈ ℝⁿ" in dual.text(steps=False)
