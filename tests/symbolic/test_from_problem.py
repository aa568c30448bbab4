"""The dual of a Problem keeps its data's names where it can, and its optimum in any case."""

import pickle

import cvxpy as cp
import numpy as np
import pytest

from svmopt import RBF, InputError, Problem, models, solve
from svmopt.models import Variant
from svmopt.symbolic import dualize
from tests.symbolic.test_from_cvxpy import optimum, stated
from tests.variants import listed

X, y, MORE = listed.data(listed.fair, 17)
KERNEL = RBF(listed.GAMMA)
SOFT = "𝟏ᵀα − ½‖Xᵀ diag(y) α‖²; 0 ≤ α ≤ C; yᵀα = 0"


def with_margins(margins):
    def primal(X, y, C):
        w, b = listed.plane(X)
        return listed.least(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - margins(X, y, w, b))))

    return primal


def checked(primal, C=2.0, **data):
    """Return the dual, if its optimum is that of the function's own program."""
    dual = dualize(Problem(X, y, C=C, model=Variant(primal, **data)))
    expected = optimum(primal(X.copy(), y.copy(), C, **data))
    assert optimum(dual.to_cvxpy()) == pytest.approx(expected, rel=1e-6)
    return dual


@pytest.mark.parametrize("variant", listed.QUADRATIC + listed.CONIC)
def test_with_a_kernel_the_dual_has_the_optimum_of_the_function_on_a_factor(variant):
    X, y, more = listed.data(variant, 20)
    model = Variant(variant, targets=listed.TARGETS.get(variant, "signs"), **more)
    dual = dualize(Problem(X, y, C=2, kernel=KERNEL, model=model))
    expected = optimum(variant(listed.factor(X)[0], y, 2, **more))
    assert optimum(dual.to_cvxpy()) == pytest.approx(expected, rel=1e-6)
    assert "where K = φ(X) φ(X)ᵀ" in str(dual)


@pytest.mark.parametrize(
    "margins",
    [
        lambda X, y, w, b: (y[:, None] * X) @ w + y * b,
        lambda X, y, w, b: w @ (y.T[:, None] * X).T + b * y,
        lambda X, y, w, b: cp.multiply(y, np.eye(len(X)) @ X @ w + b),
        lambda X, y, w, b: cp.multiply(y, X @ w + b * np.ones(len(-y))),
    ],
)
def test_numpys_idioms_keep_the_names(margins):
    assert stated(checked(with_margins(margins))) == SOFT


def test_centred_data_is_centred_anew_when_it_is_replaced():
    primal = with_margins(lambda X, y, w, b: cp.multiply(y, (X - np.mean(X, axis=0)) @ w))
    other, signs, _ = listed.data(listed.fair, 23, seed=1)
    on_other = checked(primal).to_cvxpy(X=other + 3, y=signs, C=0.5)
    assert optimum(on_other) == pytest.approx(optimum(primal(other + 3, signs, 0.5)), rel=1e-6)


def test_data_that_is_standardised_in_place_cannot_be_replaced():
    def margins(X, y, w, b):
        X /= 2 * X.std(axis=0)
        return cp.multiply(y, X @ w + b)

    with pytest.raises(InputError, match="numbers of X"):
        checked(with_margins(margins)).to_cvxpy(X=X[:9], y=y[:9])


def test_a_default_is_a_symbol_too():
    dual = pickle.loads(pickle.dumps(checked(listed.fair, **MORE)))
    expected = optimum(listed.fair(X, y, 2, MORE["s"], c=0.2))
    assert optimum(dual.to_cvxpy(c=0.2)) == pytest.approx(expected, rel=1e-6)


def test_an_argument_whose_numbers_are_used_keeps_its_name_but_cannot_be_replaced():
    dual = checked(with_margins(lambda X, y, w, b: cp.multiply(np.sign(y), X @ w + b)))
    assert stated(dual) == SOFT
    with pytest.raises(InputError, match="computed from the numbers of y"):
        dual.to_cvxpy(y=-y)


@pytest.mark.parametrize(
    "changed",
    [
        lambda X: 2 * X if isinstance(X, np.ndarray) else X,
        lambda X: X.reshape(X.shape[::-1], order="C").T if hasattr(X, "dtype") else X,
    ],
)
def test_a_function_that_treats_a_symbol_differently_gets_the_numbers(changed):
    dual = checked(with_margins(lambda X, y, w, b: cp.multiply(y, changed(X) @ w + b)))
    assert "unnamed data" in str(dual)


def test_numbers_stay_where_a_symbol_would_not_be_convex_or_is_an_exponent():
    def primal(X, y, C, share=0.25, p=1.5):
        w, b = listed.plane(X)
        losses = cp.pos(1 - cp.multiply(y, X @ w + b)) ** p
        return listed.least((1 - share) * cp.sum_squares(w) + C * cp.sum(losses))

    dual = checked(primal)
    assert "C" in stated(dual)
    for name in ("share", "p"):
        with pytest.raises(InputError, match=f"numbers of {name}"):
            dual.to_cvxpy(**{name: 0.5})


@pytest.mark.parametrize(
    "model",
    [
        models.Classification("squared_hinge"),
        models.Regression(0.1),
        models.NuClassification(0.3),
        models.NuRegression(0.3),
        models.OneClass(0.3),
        models.Sphere(0.3),
    ],
)
def test_a_built_in_models_dual_has_its_optimum(model):
    targets, weights = None if model._encloses else y, np.arange(len(y)) % 3
    problem = Problem(X, targets, kernel=KERNEL, sample_weight=weights, model=model)
    assert optimum(dualize(problem).to_cvxpy()) == pytest.approx(solve(problem).objective, rel=1e-6)


def test_the_textbook_problems_have_the_textbook_duals():
    assert stated(dualize(Problem(X, y, C=3))) == SOFT
    assert stated(dualize(Problem(X, y, C=np.inf))) == SOFT.replace("0 ≤ α ≤ C", "α ≥ 0")


def test_a_solution_and_a_variant_with_no_kernel_form_are_refused():
    def primal(X, y, C):
        w, b = listed.plane(X)
        return listed.least(cp.norm1(w) + C * listed.hinge(y, X @ w + b))

    with pytest.raises(InputError, match=r"solution\.problem"):
        dualize(solve(Problem(X, y)))
    with pytest.raises(InputError, match="norm1"):
        dualize(Problem(X, y, kernel=KERNEL, model=Variant(primal)))


def with_loss(loss):
    def primal(X, y, C):
        w, b = listed.plane(X)
        losses = cp.pos(1 - cp.multiply(y, X @ w + b))
        return listed.least(cp.sum_squares(w) / 2 + C * loss(losses, len(y)))

    return primal


@pytest.mark.parametrize(
    "loss",
    [
        lambda h, n: cp.sum(h / (n - 1)),
        lambda h, n: np.log(n) * cp.sum(h),
        lambda h, n: n // 8 * cp.sum(h),
        lambda h, n: cp.sum(h) + n // 20 * cp.max(h),
        lambda h, n: cp.sum(h) / min(n, 20),
        lambda h, n: cp.sum(h) / n + cp.max(h) / (n + 1),
        lambda h, n: cp.sum_largest(h, n // 2),
        lambda h, n: cp.sum(h[: n // 2]),
        lambda h, n: cp.sum(cp.huber(h, 1 / n)),
        lambda h, n: cp.sum(cp.pos(h - cp.Variable(bounds=[0, 1 / n]))),
        lambda h, n: cp.sum(h) if n < 20 else cp.max(h),
    ],
)
def test_a_dual_with_numbers_from_n_says_so_and_refuses_another_n(loss):
    primal, (other, signs, _) = with_loss(loss), listed.data(listed.fair, 23, seed=1)
    dual = checked(primal)
    assert "valid just for           n = 17" in dual.text("sums", steps=False)
    assert r"\text{valid just for} && n = 17" in dual.latex()
    with pytest.raises(InputError, match="computed from n = 17; for n = 23"):
        dual.to_cvxpy(X=other, y=signs)
    expected = optimum(primal(other[:17], signs[:17], 2))
    assert optimum(dual.to_cvxpy(X=other[:17], y=signs[:17])) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "loss",
    [
        lambda h, n: 3 * cp.sum(h) / n**2,
        lambda h, n: cp.mean(h[1:]),
        lambda h, n: cp.sum_largest(h, 4),
        lambda h, n: sum(h[i] for i in range(n)),
    ],
)
def test_a_dual_that_is_symbolic_in_n_has_the_optimum_at_another_n(loss):
    primal, (other, signs, _) = with_loss(loss), listed.data(listed.fair, 23, seed=1)
    dual, expected = checked(primal), optimum(primal(other, signs, 2))
    assert "valid just for" not in str(dual)
    assert optimum(dual.to_cvxpy(X=other, y=signs)) == pytest.approx(expected, rel=1e-6)


def test_a_number_from_the_width_fixes_just_the_width():
    primal = with_margins(lambda X, y, w, b: cp.multiply(y, X @ w + b) / np.sqrt(X.shape[1]))
    dual, expected = checked(primal), optimum(primal(X[:11], y[:11], 2))
    assert optimum(dual.to_cvxpy(X=X[:11], y=y[:11])) == pytest.approx(expected, rel=1e-6)
    with pytest.raises(InputError, match="computed from d = "):
        dual.to_cvxpy(X=np.c_[X, X])


def test_with_a_kernel_the_points_are_written_as_their_features():
    dual = dualize(Problem(X, y, kernel=KERNEL))
    for line in [
        "w = Σᵢ αᵢyᵢ φ(xᵢ)",
        "f(x) = Σᵢ αᵢyᵢ k(x, xᵢ) + b",
        "where k(xᵢ, xⱼ) = φ(xᵢ)ᵀφ(xⱼ)",
        "φ is the feature map of the kernel RBF",
        " xᵢ is row i of X",
    ]:
        assert line in dual.text("sums")
    assert "where K(x, X) = φ(x)ᵀφ(X)ᵀ" in dual.text()
    assert r"\phi(x_{i})^\top \phi(x_{j})" in dual.latex("sums")
    assert "φ" not in str(dualize(Problem(X, y)))


@pytest.mark.parametrize(
    ("model", "line"),
    [
        (models.NuClassification, "Σᵢ αᵢ = n·ν"),
        (models.NuRegression, "Σᵢ (αᵢ + βᵢ) = C·n·ν"),
        (models.OneClass, "Σᵢ αᵢ = n·ν"),
        (models.Sphere, "0 ≤ αᵢ ≤ 1/(n·ν)"),
    ],
)
def test_a_nu_models_dual_holds_for_any_nu_and_n(model, line):
    other, signs, _ = listed.data(listed.fair, 23, seed=1)
    other = other + 3  # away from the origin, from which one class is separated
    is_labelled = model in (models.NuClassification, models.NuRegression)
    dual = dualize(Problem(X, y if is_labelled else None, model=model(0.3)))
    assert line in dual.text("sums", steps=False)
    expected = solve(Problem(other, signs if is_labelled else None, model=model(0.6))).objective
    on_other = dual.to_cvxpy(X=other, nu=0.6, **{"y": signs} if is_labelled else {})
    assert optimum(on_other) == pytest.approx(expected, rel=1e-6, abs=1e-8)


def test_the_sphere_has_its_kernel_form_and_no_affine_score():
    text = dualize(Problem(X, None, kernel=KERNEL, model=models.Sphere())).text("sums")
    assert "Σᵢ αᵢ k(xᵢ, xᵢ) − Σᵢⱼ αᵢαⱼ k(xᵢ, xⱼ)" in text
    assert "f(x" not in text
