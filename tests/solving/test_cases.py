"""Small problems that break SVM software, by every method, and moved, scaled and shuffled."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from svmopt import RBF, NotConvergedWarning, NotConvexError, NotSeparableError, certify, solve
from svmopt.testing.cases import CASES, case_problem
from tests.problems import methods_for, solve_quietly

SOLVABLE = [name for name, case in CASES.items() if "b" in case["expect"]]


def grid(names):
    return [(name, method) for name in names for method in methods_for(case_problem(name))]


def numbers(texts):
    return np.array([float(Fraction(text)) for text in texts])


@pytest.mark.parametrize(("name", "method"), grid(SOLVABLE))
@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_every_method_finds_the_known_optimum(name, method, layout):
    expect = CASES[name]["expect"]
    solution = solve(case_problem(name, X=layout(np.array(CASES[name]["X"], float))), method)
    certificate = certify(solution, tol=1e-9)
    assert certificate.ok
    assert solution.status == "converged"
    assert certificate.dual <= Fraction(expect["objective"]) <= certificate.primal
    assert certificate.b_interval == pytest.approx(numbers(expect["b"]), rel=1e-5, abs=1e-5)
    if "w" in expect:
        assert np.linalg.norm(solution.w - numbers(expect["w"])) <= certificate.w_error
    if "support" in expect:
        assert solution.support.tolist() == expect["support"]


@pytest.mark.parametrize(("name", "method"), grid(SOLVABLE))
@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (-1e3, 2.0**-200), (0, 1e-7), (10, 1e40)])
def test_shift_scale_and_row_order_change_nothing_else(name, method, shift, scale):
    plain = case_problem(name)
    order = np.random.default_rng(1).permutation(len(plain.y))
    X = (plain.X[order] + shift * np.ptp(plain.X)) * scale
    changes, factor = {"C": plain.C / scale**2}, scale**-2
    if isinstance(plain.kernel, RBF):
        changes, factor = {"kernel": RBF(plain.kernel.gamma / scale**2)}, 1
    problem = case_problem(
        name, X=X, y=plain.y[order], sample_weight=plain.sample_weight[order], **changes
    )
    certificate = certify(solve_quietly(problem, method))
    assert certificate.ok
    expected = factor * float(Fraction(CASES[name]["expect"]["objective"]))
    assert certificate.primal == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(("name", "method"), grid(["base"]))
@pytest.mark.parametrize("C", [1e6, 1e12, 1e100])
def test_a_huge_C_gives_the_hard_margin(name, method, C):
    certificate = certify(solve(case_problem(name, C=C), method))
    assert certificate.primal == pytest.approx(10 / 49, rel=1e-9)


@pytest.mark.parametrize(("name", "method"), grid(["base"]))
def test_a_shift_past_float64_fails_and_names_rounding(name, method):
    certificate = certify(solve_quietly(case_problem(name, X=case_problem(name).X + 1e13), method))
    assert not certificate.ok
    assert "rounding" in str(certificate)
    assert certificate.dual <= Fraction(10, 49) <= certificate.primal


@pytest.mark.parametrize(("name", "method"), grid(["crossing-hard"]))
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e6, 1e-9), (0, [1e9, 1e-9])])
def test_crossing_hulls_raise_with_the_crossing_point(name, method, shift, scale):
    with pytest.raises(NotSeparableError, match="to this precision") as caught:
        solve(case_problem(name, X=(case_problem(name).X + shift) * scale), method)
    assert caught.value.witness == pytest.approx(numbers(CASES[name]["expect"]["witness"]))


@pytest.mark.parametrize(("name", "method"), grid(["huge-polynomial"]))
@pytest.mark.parametrize("C", [1, math.inf])
def test_a_huge_polynomial_is_right_or_blames_rounding(name, method, C):
    certificate = certify(solve_quietly(case_problem(name, C=C), method))
    assert certificate.dual <= Fraction(CASES[name]["expect"]["objective"]) <= certificate.primal
    assert certificate.ok or "rounding" in str(certificate)


def test_an_indefinite_kernel_is_never_certified():
    problem = case_problem("indefinite-kernel")
    with pytest.raises(NotConvexError, match=r"-0\.71"):
        solve(problem, "dual")
    with pytest.warns(NotConvergedWarning, match="not convex"):
        certificate = certify(solve(problem, "smo"))
    assert not certificate.ok
    assert certificate.kkt.complementarity < 1e-9
    assert (certificate.dual, certificate.primal) == (-math.inf, math.inf)
    assert "not positive semidefinite" in str(certificate)
