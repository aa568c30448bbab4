"""A program that is written in loops, or with indices, has the dual of its vector form."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from svmopt import InputError, Problem
from svmopt.models import Variant
from svmopt.symbolic import dualize, families
from svmopt.symbolic.selectors import Selector, definition_of
from tests.symbolic.test_from_cvxpy import optimum

N, D = 12, 3
rng = np.random.default_rng(0)
X, y = rng.normal(size=(N, D)), np.array([1.0, -1, -1] * (N // 3))
PAIRS = np.array(list(itertools.combinations(range(0, N, 2), 2)))


def has_no_gap(program):
    """Return the dual, once it is seen to have the program's optimum."""
    dual = dualize(program)
    assert optimum(dual.to_cvxpy()) == pytest.approx(optimum(program), rel=1e-5, abs=1e-6)
    return dual


def soft_margin(X, y, C, *, loop):
    n, d = X.shape
    w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
    if not loop:
        constraints = [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0]
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), constraints)
    constraints = []
    for i in range(n):
        constraints += [y[i] * (w @ X[i] + b) >= 1 - xi[i], xi[i] >= 0]
    slack = sum(xi[i] for i in range(n))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * slack), constraints)


@pytest.mark.parametrize("as_parameters", [False, True])
def test_a_soft_margin_row_by_row_has_the_text_of_the_vector_form(as_parameters):
    data = np.tile(X, (25, 1)), np.tile(y, 25)
    if as_parameters:
        data = cp.Parameter((300, D), name="X"), cp.Parameter(300, name="y")
    assert str(dualize(soft_margin(*data, 2, loop=True))) == str(
        dualize(soft_margin(*data, 2, loop=False))
    )


TERMS = {
    "hinge": lambda X, w, v, W, i: cp.pos(1 - y[i] * (X[i] @ w)),
    "distance": lambda X, w, v, W, i: cp.norm(X[i] - w) + cp.norm1(X[i, :] - W[i % 4]),
    "square": lambda X, w, v, W, i: cp.sum_squares(X[i] - w) + cp.huber(v[i] - i, 2),
    "neighbours": lambda X, w, v, W, i: cp.abs(v[i] - v[i - 1] - y[i]),
    "classes": lambda X, w, v, W, i: cp.log_sum_exp(W @ X[i]) - (W @ X[i])[i % 4],
    "own row": lambda X, w, v, W, i: cp.square(W[i % 4] @ X[i] + W[i % 4, i % 3] - 1),
    "shared": lambda X, w, v, W, i: cp.max(v[i] * X[i] + w) + w[0] / 3,
    "joined": lambda X, w, v, W, i: cp.norm(cp.hstack([v[i] - 1, X[i] @ w])),
    "exponents": lambda X, w, v, W, i: cp.abs(v[i] - 1) ** (2 + i % 2),
}


@pytest.mark.parametrize("name", TERMS)
@pytest.mark.parametrize("as_parameter", [False, True])
def test_a_sum_over_the_rows_needs_no_multiplier_for_each(name, as_parameter):
    w, v, W = cp.Variable(D), cp.Variable(N), cp.Variable((4, D))
    data = cp.Parameter(X.shape, value=X) if as_parameter else X
    loss = sum(TERMS[name](data, w, v, W, i) for i in range(N))
    ridge = cp.sum_squares(w) + cp.sum_squares(v) + cp.sum_squares(W)
    dual = has_no_gap(cp.Problem(cp.Minimize(loss + ridge)))
    assert len(dual.to_cvxpy().variables()) < N / 2


CONSTRAINTS = {
    "pairs": lambda w, v: [(X[i] - X[j]) @ w >= 1 - v[i] - v[j] for i, j in PAIRS],
    "two for each row": lambda w, v: [
        s * (X[i] @ w - 1) <= v[i] for i in range(N) for s in (1, -2)
    ],
    "cones": lambda w, v: [cp.SOC(v[i], w - X[i]) for i in range(N)],
    "vectors": lambda w, v: [w - X[i] <= v[i] for i in range(N)],
    "a chain": lambda w, v: [v[i] + 1 == v[i + 1] for i in range(N - 1)],
    "a stack": lambda w, v: [cp.hstack([X[i] @ w + v[i] for i in range(N)]) >= 1],
    "sparse": lambda w, v: [sparse.csr_array(X)[[i]] @ w >= 1 - v[i] for i in range(N)],
    "labels": lambda w, v: [(v[i] >= i).set_label(f"floor_{i}") for i in range(N)],
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_constraints_in_a_loop_share_a_multiplier(name):
    w, v = cp.Variable(D), cp.Variable(N)
    objective = cp.Minimize(cp.sum_squares(w) + cp.sum_squares(v))
    dual = has_no_gap(cp.Problem(objective, CONSTRAINTS[name](w, v)))
    assert len(dual.to_cvxpy().variables()) <= 2


def test_a_family_that_is_not_its_members_is_refused(monkeypatch):
    stacked = families.stacked
    monkeypatch.setattr(families, "stacked", lambda members: stacked(members[::-1]))
    with pytest.raises(InputError, match="as one vector they have other values"):
        dualize(soft_margin(X, y, 1, loop=True))


def test_the_entries_of_a_short_vector_are_scalars():
    x = cp.Variable(2, name="x")
    dual = has_no_gap(cp.Problem(cp.Minimize(2 * x[0] + 5 * x[1]), [x[0] + x[1] == 3, x >= 0]))
    assert all(words in str(dual) for words in ["3 α", "α ≤ 2", "α ≤ 5"])
    x = cp.Variable(3, nonneg=True)
    gain = np.array([1, 2, 4]) @ x - cp.square(x[-1])
    has_no_gap(cp.Problem(cp.Maximize(gain), [cp.sum(x) <= 4, x <= np.array([5, 1, 3])]))


def test_sets_are_defined_by_the_data_that_they_came_from():
    def ranked(X, y, C, pairs):
        w = cp.Variable(X.shape[1], name="w")
        wrong = sum(cp.pos(1 - (X[i] - X[j]) @ w) for i, j in pairs)
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * wrong), [X[y == 1] @ w <= 1])

    dual = dualize(Problem(X, y, model=Variant(ranked, pairs=PAIRS)))
    assert optimum(dual.to_cvxpy()) == pytest.approx(optimum(ranked(X, y, 1, PAIRS)), rel=1e-5)
    sets = {"".join(map(str, definition_of(S)[1:])) for S in dual.lagrangian.atoms(Selector)}
    assert sets == {
        " lists column 0 of pairs",
        " lists column 1 of pairs",
        " holds the rows with y=1",
    }


def test_a_number_beside_a_mean_is_still_warned_of():
    x, t = cp.Variable(23), cp.Parameter(23, name="t")
    dual = dualize(cp.Problem(cp.Minimize(cp.sum_squares(x - t) / 23 + cp.mean(x - t))))
    with pytest.warns(UserWarning, match="23 stays as it is"):
        dual.to_cvxpy(t=np.arange(60))


def test_a_scalar_may_be_given_an_axis():
    w = cp.Variable(3)
    has_no_gap(cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.sum(w)[None] >= 1]))


@pytest.mark.filterwarnings("ignore:Objective contains too many")
@pytest.mark.parametrize("rounds", [6, 10])
def test_products_that_double_in_each_round_are_refused(rounds):
    A, B, x = cp.Parameter((3, 3)), cp.Parameter((3, 3)), cp.Variable(3)
    for _ in range(rounds):
        x = x + 0.1 * (A @ x) + B @ x
    with pytest.raises(InputError, match="give each intermediate result a variable"):
        dualize(cp.Problem(cp.Minimize(cp.sum_squares(x))))


@pytest.mark.parametrize("name", [lambda i: f"xi_{i}", lambda i: None])
def test_a_list_of_scalar_variables_is_a_vector(name):
    w, b = cp.Variable(D), cp.Variable()
    xi = [cp.Variable(name=name(i), nonneg=True) for i in range(N)]
    margins = [y[i] * (X[i] @ w + b) >= 1 - xi[i] for i in range(N)]
    dual = has_no_gap(cp.Problem(cp.Minimize(cp.sum_squares(w) + 3 * sum(xi)), margins))
    assert "0 ≤ α ≤ 3" in str(dual)
    assert ("ξ" in str(dual)) == bool(name(0))


def priced(price):
    def primal(X, y, C):
        return soft_margin(X, y, price(C, len(y)), loop=True)

    return primal


@pytest.mark.parametrize(
    "price", [lambda C, n: C / n, lambda C, n: 0.3 / n * C, lambda C, n: C * n / 7 / n**2]
)
def test_the_count_of_the_rows_is_a_symbol(price):
    dual = dualize(Problem(X, y, C=5, model=Variant(priced(price))))
    expected = optimum(priced(price)(X[:7], y[:7], 5))
    assert optimum(dual.to_cvxpy(X=X[:7], y=y[:7])) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("price", [lambda C, n: C / N, lambda C, n: C / min(n, 20)])
def test_a_number_that_just_equals_the_count_stays(price):
    assert f"C/{N}" in str(dualize(Problem(X, y, model=Variant(priced(price)))))


def test_a_product_that_is_written_as_a_sum_is_a_product():
    w, v, A = cp.Variable(D, name="w"), cp.Variable(N, name="v"), cp.Parameter((N, D), name="A")

    def text(margins, combination):
        objective = cp.sum_squares(w) + cp.sum_squares(combination) + cp.sum(v)
        return str(dualize(cp.Problem(cp.Minimize(objective), margins)))

    margins = [sum(A[i, j] * w[j] for j in range(D)) >= 1 for i in range(N)]
    assert text(margins, sum(v[i] * A[i] for i in range(N))) == text([A @ w >= 1], v @ A)


def test_a_mask_that_picks_nothing_is_refused():
    v = cp.Variable(N)
    with pytest.raises(InputError, match="no entries"):
        dualize(cp.Problem(cp.Minimize(cp.sum_squares(v) + cp.sum(v[y > 1]))))


def test_three_entries_that_are_typed_out_stay_scalars():
    x = cp.Variable(4, name="x")
    constraints = [x[0] + x[1] + x[2] == 3, x[0] >= 0, x[1] >= 0, x[2] >= 0, x[3] >= 1]
    dual = has_no_gap(cp.Problem(cp.Minimize(x[0] + 2 * x[1] + x[2] ** 2 + x[3]), constraints))
    assert "x₀ + x₁ + x₂ = 3" in str(dual)
