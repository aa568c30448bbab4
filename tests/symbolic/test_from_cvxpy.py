"""The dual of a CVXPY program has its optimum, and reads as a paper prints it."""

import re
import shutil
import subprocess
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from variants import NAMES, SIZES, problem_of

from svmopt import InputError, NotConvexError
from svmopt.symbolic import dualize
from tests.effort import effort
from tests.symbolic import compositions
from tests.symbolic.compositions import ALONG_AN_AXIS, ENTRYWISE, MAPS, WHOLE

OTHER_SIZES = {"n": 11, "d": 6, "k": 4, "p": 2, "r": 7}
GRAM, BOX = "½‖Xᵀ diag(y) α‖²", "0 ≤ α ≤ C; yᵀα = 0"
PUBLISHED = {
    "soft_margin": f"𝟏ᵀα − {GRAM}; {BOX}",
    "least_squares": f"𝟏ᵀα − {GRAM} − (1/(2C)) ‖α‖²; yᵀα = 0",
    "l1": f"𝟏ᵀα; ‖Xᵀ diag(y) α‖∞ ≤ 1; {BOX}",
    "elastic_net": f"𝟏ᵀα − ½‖(|Xᵀ diag(y) α| − 𝟏)₊‖²; {BOX}",
    "pinball": f"𝟏ᵀα − {GRAM}; −C/2 ≤ α ≤ C; yᵀα = 0",
    "huberised_hinge": f"𝟏ᵀα − {GRAM} − (1/(4C)) ‖α‖²; {BOX}",
    "logistic": f"−{GRAM} − Σ α log(α/C) − Σ (C 𝟏 − α) log((C 𝟏 − α)/C); {BOX}",
    "distance_weighted": f"2 𝟏ᵀ√α − ‖Xᵀ diag(y) α‖; {BOX}",
    "robust": "𝟏ᵀα − ½(‖Xᵀ diag(y) α‖ − 0.2 𝟏ᵀα)₊²; 0 ≤ α ≤ C; yᵀα = 0",
    "crammer_singer": "⟨α, 𝟏𝟏ᵀ − Y⟩ − ½‖Xᵀ(C Y − α)‖_F²; α ≥ 0; α 𝟏 = C",
    "weston_watkins": "⟨α, 𝟏𝟏ᵀ − Y⟩ − ½‖Xᵀ(diag(α 𝟏) Y − α)‖_F²; 0 ≤ α ≤ C",
    "privileged_information": f"𝟏ᵀα − {GRAM} − ½‖Zᵀ(α + μ − C 𝟏)‖²; α ≥ 0; μ ≥ 0; "
    "𝟏ᵀ(α + μ) = C·n; yᵀα = 0",
    "twin": "𝟏ᵀα − ½‖β‖² − ½‖Xᵀβ + Uᵀα‖²; 0 ≤ α ≤ C; 𝟏ᵀβ + 𝟏ᵀα = 0",
    "two_kernels": f"𝟏ᵀα − ½ max(‖Xᵀ diag(y) α‖², ‖Zᵀ diag(y) α‖²); {BOX}",
    "regression": "yᵀα − ½‖Xᵀα‖² − ε ‖α‖₁; −C ≤ α ≤ C; 𝟏ᵀα = 0",
    "fair": f"𝟏ᵀα − c·n |β| − ½‖Xᵀ(diag(y) α − s β)‖²; {BOX}",
}


def optimum(program):
    program.solve("CLARABEL", ignore_dpp=True)
    assert program.status == "optimal"
    return program.value


def assert_no_gap(program, sizes=None):
    dual = dualize(program, sizes=sizes)
    assert optimum(dual.to_cvxpy()) == pytest.approx(optimum(program), rel=1e-5, abs=1e-5), dual
    assert dual.latex().isascii()
    return dual


def stated(dual):
    """Return the dual's objective and constraints, in one line."""
    text = str(dual).split("\ndual: maximise")[1].split("\nin kernel form")[0].split("\nKKT")[0]
    return "; ".join(line.removeprefix("subject to").strip() for line in text.splitlines())


@pytest.mark.parametrize("name", NAMES)
def test_a_variants_dual_is_the_published_one_for_any_data_and_sizes(name):
    dual, other = dualize(problem_of(name), sizes=SIZES), problem_of(name, **OTHER_SIZES)
    assert stated(dual) == PUBLISHED[name]
    assert str(dual) == str(dualize(other, sizes=OTHER_SIZES))
    data = {"X": sparse.csr_matrix(other.X), "C": 1.9, **other.model.data}
    if other.model.targets == "classes":
        data["Y"] = np.eye(OTHER_SIZES["k"])[other.y]
    elif name != "twin":
        data["y"] = other.y
    primal = other.model.primal(other.X, other.y, 1.9, **other.model.data)
    assert optimum(dual.to_cvxpy(**data)) == pytest.approx(optimum(primal), rel=1e-6)


def test_the_kernel_form_is_given_just_where_the_rows_enter_by_their_products():
    assert "𝟏ᵀα − ½αᵀ diag(y) K diag(y) α" in str(dualize(problem_of("soft_margin")))
    assert "kernel" not in str(dualize(problem_of("l1")))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    x = cp.Variable(3, name="%\\_é")
    programs = [*map(problem_of, NAMES), cp.Problem(cp.Minimize(cp.norm(x - 1)))]
    pages = "\n\\newpage\n".join(dualize(each, sizes=SIZES).latex() for each in programs)
    head = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "duals.tex").write_text(head + pages + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "duals.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "too high" not in done.stdout  # and a term too long to break stays within the margin:
    assert all(float(pt) < 28 for pt in re.findall(r"([\d.]+)pt too wide", done.stdout))


def near(convex_or_concave, W):
    """Return a program with the term in its objective, and in a constraint that binds."""
    term = convex_or_concave if convex_or_concave.is_convex() else -convex_or_concave
    W.value = np.linspace(-0.4, 0.6, W.size).reshape(W.shape)
    weights = np.linspace(0.5, 1, term.size).reshape(term.shape)
    objective = cp.sum_squares(W - 2 * np.cos(9 * W.value)) + cp.sum(cp.multiply(weights, term))
    return cp.Problem(cp.Minimize(objective), [term <= term.value + 0.1])


@pytest.mark.parametrize("name", ENTRYWISE | WHOLE)
def test_each_atom(name):
    W = cp.Variable((3, 2))
    assert_no_gap(near((ENTRYWISE | WHOLE)[name](W), W))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("name", ALONG_AN_AXIS)
def test_each_atom_along_an_axis(name, axis):
    W = cp.Variable((3, 3))  # square, so that a wrong axis still fits
    assert_no_gap(near(ALONG_AN_AXIS[name](W, axis=axis), W))


@pytest.mark.parametrize("name", MAPS)
def test_each_affine_map(name):
    W = cp.Variable((3, 3))
    assert_no_gap(near(cp.abs(MAPS[name](W, np.random.default_rng(0).standard_normal)), W))


@settings(max_examples=effort(10, long=20), deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_a_random_composition_has_no_gap(seed):
    assert_no_gap(compositions.random_program(seed), compositions.SIZES)


def test_a_singular_kernel_needs_no_inverse_and_an_indefinite_one_is_refused():
    X, y = np.arange(10.0).reshape(5, 2) / 4, np.array([1, -1, 1, -1, -1])
    K, beta = cp.Parameter((5, 5), "K", X @ X.T, PSD=True), cp.Variable(5, name="beta")
    hinge = cp.sum(cp.pos(1 - cp.multiply(cp.Parameter(5, "y", y), K @ beta)))
    dual = assert_no_gap(cp.Problem(cp.Minimize(cp.quad_form(beta, K) / 2 + hinge)))
    assert stated(dual) == "𝟏ᵀα − ½αᵀ diag(y) K diag(y) α; 0 ≤ α ≤ 1"
    with pytest.raises(NotConvexError):
        dual.to_cvxpy(K=X @ X.T - np.eye(5))


def test_many_rows_need_no_square_matrix():
    n = 20_000  # n × n floats are 3.2 GB
    X, y = sparse.random(n, 30, 0.1, rng=0), np.resize([1.0, -1.0], n)
    dual = dualize(problem_of("soft_margin"), sizes=SIZES)
    tracemalloc.start()
    dual.to_cvxpy(X=X, y=y).get_problem_data("CLARABEL")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_parameters_need_no_values_and_bad_data_is_refused():
    X, w = cp.Parameter((5, 2), name="X"), cp.Variable(2, name="w")
    C = cp.Parameter(name="C", nonneg=True)
    dual = dualize(cp.Problem(cp.Minimize(cp.norm(X @ w - 1) + C * cp.norm1(w))))
    for data, words in [
        ({"X": np.ones((5, 2))}, "give a value for C"),
        ({"X": np.ones((5, 2)), "c": 1}, "no parameter 'c'"),
        ({"X": np.ones((5, 2)), "C": -1}, "sign"),
        ({"X": "text", "C": 1}, "numbers"),
    ]:
        with pytest.raises(InputError, match=words):
            dual.to_cvxpy(**data)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda W: (cp.lambda_max(W + W.T), []), "lambda_max"),
        (lambda W: (-cp.geo_mean(W[0]), []), "(?i)geo_?mean"),
        (lambda W: (cp.trace(W), [cp.ExpCone(W[0], W[1], W[1])]), "ExpCone"),
        (lambda W: (-cp.norm1(W), []), "convex"),
        (lambda W: (cp.sum(W) + cp.Variable(integer=True), []), "integer"),
    ],
)
def test_what_cannot_be_taken_is_refused_by_name(make, words):
    objective, constraints = make(cp.Variable((2, 2)))
    with pytest.raises((InputError, NotConvexError), match=words):
        dualize(cp.Problem(cp.Minimize(objective), constraints))


def pulled(term, n):
    z, a = cp.Variable(n, "z"), cp.Parameter(n, "a", np.arange(1.0, n + 1))
    size = cp.Parameter((), "n", n, pos=True)
    return cp.Problem(cp.Minimize(cp.sum_squares(z - a) + term(z, size)))


@pytest.mark.parametrize(
    "term",
    [
        lambda z, n: cp.sum_squares(z[:-1]),
        lambda z, n: cp.norm1(z[-2:]) + 20 * cp.abs(z[5]) + cp.abs(z[-1]),
        lambda z, n: cp.norm1(z[1:] - z[:-1]),
        lambda z, n: cp.mean(cp.abs(z)),
        lambda z, n: cp.sum_squares(z) / (2 * n) + cp.sum(z) / cp.Parameter((), "C", 3, pos=True),
        lambda z, n: cp.sum_largest(z, 2),
        lambda z, n: cp.sum(cp.power(z / 8 - 1, 10, approx=False)),
    ],
)
def test_the_dual_serves_for_another_size(term):
    dual, other = dualize(pulled(term, 6), sizes={"n": 6}), pulled(term, 9)
    on_other = dual.to_cvxpy(a=other.param_dict["a"].value)
    assert optimum(on_other) == pytest.approx(optimum(other), rel=1e-5)


def test_a_size_that_the_derivation_did_not_allow_for_is_named():
    for term, n in [(lambda z, n: cp.norm1(z[:6]), 9), (lambda z, n: cp.sum_largest(z, 4), 3)]:
        with pytest.raises(InputError, match="do not fit"):
            dualize(pulled(term, 6)).to_cvxpy(a=np.ones(n))
    with pytest.warns(UserWarning, match="number 12 stays"):
        dualize(pulled(lambda z, n: cp.sum_squares(z) / 12, 6)).to_cvxpy(a=np.ones(9))


def test_an_unbounded_program_has_an_infeasible_dual():
    x, c = cp.Variable(2, "x"), cp.Parameter(2, "c", np.array([1.0, -2]))
    dual = dualize(cp.Problem(cp.Minimize(c @ x), [x >= 0]))
    assert stated(dual) == "0; c ≥ 0"
    for each in (dual, dualize(cp.Problem(cp.Minimize(c @ x + cp.norm1(x))))):
        (program := each.to_cvxpy()).solve()
        assert program.status == "infeasible"


def test_a_weight_of_0_is_refused_where_it_changes_the_dual():
    x, L = cp.Variable(2, "x"), cp.Parameter((), "L", 0, nonneg=True)
    dual = dualize(cp.Problem(cp.Minimize(cp.norm1(L * x - 1))))
    assert "L > 0" in str(dual)
    with pytest.raises(InputError, match="divides by L"):
        dual.to_cvxpy()
    with pytest.raises(InputError, match="domain"):
        dualize(cp.Problem(cp.Minimize(cp.sum_squares(x + 1) - 0 * cp.sum(cp.log(x)))))


def test_the_printed_conditions_are_whole_and_keep_their_signs():
    X, tau = cp.Parameter((5, 2), "X"), cp.Parameter((), "tau")
    w, b = cp.Variable(2, "w"), cp.Variable((), "b")
    objective = cp.norm(w) ** 2 / 2 + 3 * cp.sum_squares(cp.pos(1 - X @ w - b)) + (1 - tau) * b
    text = str(dualize(cp.Problem(cp.Minimize(objective))))
    assert all(line in text for line in ["w = Xᵀα", "1 − τ − 𝟏ᵀα = 0", "= 6 (𝟏 − X w − 𝟏 b)₊"]), (
        text
    )


@pytest.mark.parametrize("size", [1, 3])
def test_the_dual_of_an_unbounded_program_is_infeasible(size):
    objective = 0.78 * cp.sum(cp.Variable(size)) + cp.square(cp.Variable()) / 2
    assert dualize(cp.Problem(cp.Minimize(objective))).to_cvxpy().solve() == -np.inf


@pytest.mark.parametrize("seed", [8, 9, 10])
def test_the_hard_margin_with_a_matrix_of_low_rank_solves(seed):
    X = np.random.default_rng(seed).normal(size=(150, 4)) / 10
    y, alpha, w = np.sign(X[:, 0]), cp.Variable(150), cp.Variable(4)
    value = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(X @ X.T * np.outer(y, y))) / 2
    dual = dualize(cp.Problem(cp.Maximize(value), [alpha >= 0, y @ alpha == 0]))
    margins = cp.multiply(y, X @ w + cp.Variable())
    primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [margins >= 1])
    assert optimum(dual.to_cvxpy()) == pytest.approx(optimum(primal), rel=1e-5)
