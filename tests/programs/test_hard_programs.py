"""Programs that mislead solvers and checkers: wrong answers fail, and right ones pass."""

import operator
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from unittest.mock import patch

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification

from svmopt import RBF, InputError, Linear, NotConvexError, Problem, certify, prove, solve
from svmopt.programs import conic, reduction
from tests.programs.test_certify import A, B, solved


def at(objective, constraints, **values):
    program = cp.Problem(objective, constraints)
    for name, value in values.items():
        program.var_dict[name].save_value(np.array(value, float))
    return program


def scalars(names):
    return [cp.Variable(name=name) for name in names]


def test_an_unpickled_program_has_its_own_optimum(tmp_path):
    make = """
import pickle, sys, cvxpy as cp
others = [cp.Variable() for _ in range(8)]
x = cp.Variable(2, value=[0.5, 0.5])
program = cp.Problem(cp.Minimize(cp.sum(cp.pos(3 - x)) + cp.sum_squares(x)))
sys.stdout.buffer.write(pickle.dumps(program))
"""
    stored = subprocess.run([sys.executable, "-c", make], capture_output=True, check=True).stdout
    counter = cp.lin_ops.lin_utils.ID_COUNTER
    for count in range(1, 14):  # wherever a new process's counter stands
        with patch.object(counter, "count", count):
            assert prove(pickle.loads(stored)).objective[0] == Fraction(11, 2)
        with patch.object(counter, "count", count):
            assert certify(pickle.loads(stored)).ok


def test_variables_that_share_an_id_are_told_apart_by_name_or_refused():
    x = cp.Variable(name="x")
    y, twin = (cp.Variable(name=name, var_id=x.id) for name in "yx")
    assert prove(cp.Problem(cp.Minimize(x - y), [x >= 1, y <= 0])).objective[0] == 1
    with pytest.raises(InputError, match="share one id"):
        prove(cp.Problem(cp.Minimize(x - twin), [x >= 1, twin <= 0]))


@pytest.mark.parametrize("judge", [certify, prove])
@pytest.mark.parametrize("atom", [cp.sum_squares, cp.norm1, cp.norm, cp.log_sum_exp])
@pytest.mark.parametrize("part", ["objective", "'limit'"])
def test_a_reduction_that_differs_from_the_program_is_refused(judge, atom, part):
    x = cp.Variable(3)
    program = solved(
        cp.Minimize(atom(A @ x - B)), [(cp.sum(x) + 2 >= 0).set_label("limit"), x <= 9]
    )
    right = reduction.by_cvxpy(program)
    rows = right.constraints[0][1].rows if part != "objective" else ~right.stated
    b = right.conic.b.copy()
    b[rows] += 0.5
    wrong = replace(right, conic=right.conic._replace(b=b))
    with (
        patch.object(reduction, "by_cvxpy", lambda _: wrong),
        pytest.raises(InputError, match=part),
    ):
        judge(program)


def test_a_long_recursion_hides_no_optimum():
    x, u = cp.Variable(121, name="x"), cp.Variable(120, name="u")
    objective, steps = (
        cp.Minimize(cp.sum_squares(u - 1) + 1),
        [x[0] == 1, x[1:] == 1.2 * x[:-1] + u],
    )
    program = cp.Problem(objective, steps)
    assert program.solve("CLARABEL") > 16
    assert not certify(program).ok
    assert certify(program).dual <= 1
    u.value, x.value = np.ones(120), 6 * 1.2 ** np.arange(121) - 5
    for step in steps:
        step.save_dual_value(np.zeros(step.shape))
    assert certify(program).ok


def temperatures(decimals):
    rng = np.random.default_rng(0)
    celsius, w = rng.uniform(-10, 35, 40), cp.Variable(3, name="w")
    X = np.column_stack([np.ones(40), celsius, np.round(1.8 * celsius + 32, decimals)])
    t = 0.3 * celsius + rng.normal(size=40)
    two = solved(cp.Minimize(cp.norm_inf(X[:, :2] @ w[:2] - t)), [w[2] == 0])
    return cp.Problem(cp.Minimize(cp.norm_inf(X @ w - t))), two.value


def test_a_column_that_differs_in_the_eighth_decimal_counts():
    program, without_it = temperatures(8)
    assert prove(program).objective[0] < 0.999 * without_it
    assert not certify(program).ok


def test_a_column_that_is_computed_from_others_passes_within_rounding():
    certificate = certify(temperatures(20)[0])
    assert certificate.ok
    assert "within rounding" in str(certificate).splitlines()[0]
    assert "within rounding" in certificate.assumption


def test_marginals_that_disagree_by_rounding_pass_within_rounding():
    T, rows, columns = cp.Variable((3, 2), nonneg=True), [0.1, 0.2, 0.7], [0.4, 0.6]
    assert sum(map(Fraction, rows)) != sum(map(Fraction, columns))
    cost = cp.Minimize(cp.sum(cp.multiply(A[:3, :2], T)))
    certificate = certify(solved(cost, [cp.sum(T, 1) == rows, cp.sum(T, 0) == columns]))
    assert certificate.ok
    assert "within rounding" in certificate.assumption


def test_both_grades_say_that_the_reduction_is_trusted():
    x = cp.Variable(3)
    for program in (temperatures(20)[0], solved(cp.Minimize(cp.norm(x - 1)), [x <= 0])):
        certificate = certify(program)
        assert "CVXPY's reduction" in str(certificate).splitlines()[0]
        assert "CVXPY's reduction" in certificate.assumption
    assert "as given" in str(certificate).splitlines()[0]


@pytest.mark.parametrize("small", [1e-7, 1e-9, 1e-13])
def test_nothing_passes_on_bounds_that_barely_cross_or_a_ray_that_barely_falls(small):
    x, y = scalars("xy")
    assert not certify(at(cp.Minimize(x), [x >= 1 + small, x <= 1], x=1)).ok
    assert not certify(at(cp.Minimize(1 + cp.abs(x - y) - small * x), [], x=0, y=0)).ok


@pytest.mark.parametrize("M", [1e3, 1e6, 1e12])
def test_a_large_coefficient_excuses_no_violation(M):
    x, y, z = scalars("xyz")
    rows = [x <= 1 + M * (1 - z), z == 1, y <= 2]
    assert "primal feasibility fails" in str(certify(at(cp.Maximize(y), rows, x=2, y=2, z=1)))
    assert certify(at(cp.Maximize(y), rows, x=1, y=2, z=1)).ok


def test_a_common_offset_excuses_no_violation():
    x, y, t = scalars("xyt")
    for apart in (x - y >= 1, cp.abs(x - y - 2) <= 1):
        program = at(cp.Minimize(t), [apart, t >= 1], x=1e9 + 0.5, y=1e9, t=1)
        assert "primal feasibility fails" in str(certify(program))


def test_a_large_entry_excuses_no_violation_of_another():
    x = cp.Variable(2, name="x")
    assert not certify(at(cp.Minimize(x[0]), [x[0] >= 1e6, x[1] <= 0], x=[1e6, 0.1])).ok


def test_a_bound_that_has_moved_is_broken_beside_a_large_variable():
    cap, big = cp.Parameter(nonneg=True, value=0.6), cp.Variable(name="big")
    x = cp.Variable(3, name="x", bounds=[0, cap])
    program = solved(cp.Minimize(cp.sum_squares(x - 1 / 3) + big), [big >= 1e6])
    x.value = np.full(3, 1 / 3)
    assert certify(program).ok
    cap.value = 0.1
    assert "x breaks its attributes" in str(certify(program))


def textbook_dual(X, y, kernel):
    """Return the dual program, at svmopt's own α and with no multipliers."""
    solution, alpha = solve(Problem(X, y, kernel=kernel)), cp.Variable(len(y), name="alpha")
    Q, alpha.value = kernel(X, X) * np.outer(y, y), solution.alpha
    objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(Q)) / 2
    return cp.Problem(cp.Maximize(objective), [y @ alpha == 0, alpha >= 0, alpha <= 1]), solution


@pytest.mark.parametrize("gamma", [0.001, 0.1, 4, 40])
def test_a_kernel_dual_is_certified_with_no_second_solve(gamma):
    X, y = make_classification(300, 13, random_state=0)
    program, solution = textbook_dual(X, 2.0 * y - 1, RBF(gamma))
    with patch.object(conic, "_clarabel", side_effect=AssertionError):
        certificate = certify(program)
    assert certificate.ok, certificate
    assert certificate.primal == pytest.approx(solution.objective, rel=1e-8)
    program.var_dict["alpha"].value = 0.99 * solution.alpha
    assert not certify(program).ok


def test_the_linear_dual_on_raw_columns_is_certified():
    X, y = load_breast_cancer(return_X_y=True)
    certificate = certify(textbook_dual(X[:100], 2.0 * y[:100] - 1, Linear())[0])
    assert certificate.ok, certificate
    assert certificate.primal == pytest.approx(4.6118025, rel=1e-6)


def test_a_quadratic_form_past_the_limit_is_refused():
    x = cp.Variable(5001)
    Q = cp.Parameter((5001, 5001), PSD=True)
    Q.save_value(np.broadcast_to(1.0, (5001, 5001)))
    with pytest.raises(InputError, match="the limit is 25,000,000"):
        certify(cp.Problem(cp.Minimize(cp.quad_form(x, Q))))


@pytest.mark.parametrize("power", [2.0, 4.0, np.float32(2)])
def test_a_float_exponent_has_the_domain_of_the_whole_number(power):
    w = cp.Variable(3)
    assert certify(solved(cp.Minimize(cp.sum(w**power) + cp.sum(w)))).ok


@pytest.mark.parametrize(
    "attributes", [{"PSD": True, "nonneg": True}, {"NSD": True, "bounds": [-1, 1]}]
)
def test_a_variable_may_have_two_attributes(attributes):
    Z = cp.Variable((3, 3), **attributes)
    assert certify(solved(cp.Minimize(cp.sum_squares(Z - A[:3])))).ok


def test_a_symmetric_variable_must_be_symmetric():
    Z = cp.Variable((2, 2), name="Z", symmetric=True)
    program = at(cp.Minimize(cp.trace(Z)), [cp.diag(Z) >= 1], Z=[[1, 1], [-1, 1]])
    assert "Z breaks its attributes" in str(certify(program))


@pytest.mark.parametrize(
    "half_square",
    [
        lambda w: 0.5 * cp.norm(w) ** 2,
        lambda w: cp.square(cp.norm(w, 2)) / 2,
        lambda w: 2 * (cp.norm(w) / 2) ** 2.0,
        lambda w: cp.sum_squares(0.5 * cp.norm(cp.vstack([w, w]), axis=1)),
        lambda w: cp.norm(cp.vstack([w, w]), "fro") ** 2 / 4,
    ],
)
def test_a_squared_norm_is_proved_as_the_quadratic_that_it_is(half_square):
    w, b = cp.Variable(2), cp.Variable()
    proof = prove(cp.Problem(cp.Minimize(half_square(w)), [b <= -1, 2 * w[0] + b >= 1]))
    assert proof.objective == (Fraction(1, 2),) * 2


def test_a_weight_of_exactly_0_divides_a_0():
    w, u, d = cp.Variable(name="w"), cp.Variable(name="u"), cp.Variable(2, name="d")
    objective = cp.Minimize(cp.quad_over_lin(w, d[0]) + cp.quad_over_lin(u, d[1]))
    assert certify(at(objective, [cp.sum(d) == 1, w + u / 2 >= 1], w=1, u=0, d=[1, 0])).ok


def test_rounding_in_the_users_own_objective_cannot_pass_for_optimality():
    x, y, t = scalars("xyt")
    hidden = cp.pos(cp.sum(cp.hstack([x, t, -y])) - 1)  # 3 here, but 0 in float64
    assert not certify(at(cp.Minimize(1 + hidden), [], x=2.0**60, y=2.0**60, t=4)).ok


def test_an_optimum_of_0_is_named_whatever_the_cone():
    x = cp.Variable(8)
    program = solved(cp.Maximize(cp.sum(cp.log(x))), [cp.sum(x) == 8])
    assert "to be 0" in certify(program).failures[0]
    assert "atol" in certify(program).failures[0]
    assert certify(program, atol=1e-8).ok


def test_a_violated_semidefinite_constraint_names_its_eigenvalue():
    Z = cp.Variable((2, 2), name="Z", symmetric=True)
    program = at(cp.Minimize(cp.trace(Z)), [Z >> 0, Z[0, 1] == -1.01], Z=[[1, -1.01], [-1.01, 1]])
    assert "with the eigenvalue -0.01" in str(certify(program))


def test_threads_leave_the_warning_filters_alone():
    def judged(seed):
        x = cp.Variable(2, name="x")
        return certify(at(cp.Minimize(cp.norm(x) + seed), [x >= 1], x=[1, 1])).ok

    judged(0)  # importing a library may add its own
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(judged, range(16)))
    assert warnings.filters == before


def test_a_quadratic_constraint_keeps_its_small_pivots():
    x, t = cp.Variable(2, name="x"), cp.Variable(name="t")
    low, high = prove(
        cp.Problem(cp.Maximize(x[1]), [cp.quad_form(x, np.diag([1e10, 1])) <= 1])
    ).objective
    assert 1 - 1e-6 <= low <= 1 <= high <= 1 + 1e-6
    rows = [cp.quad_form(x, np.array([[1, 1], [1, 1 + 2.0**-36]])) <= t, x[1] <= 2.0**21]
    program = at(cp.Minimize(t - x[1] / 2**18), rows, x=[-(2.0**21), 2.0**21], t=0)
    assert not certify(program).ok
    with pytest.raises(NotConvexError):
        prove(cp.Problem(cp.Minimize(t), [cp.quad_form(x, np.diag([1, -1e-11])) <= t]))


@pytest.mark.parametrize(
    ("rows", "point"),
    [
        (lambda x, t: [cp.norm(x - 1e7) <= t], [1e7 + 1, 1e7 + 1]),
        (lambda x, t: [1e8 * x[0] <= t, x[1] >= 1, x[0] <= x[1]], [3e-7, 1]),
        (lambda x, t: [cp.exp(1e8 * x[0]) <= t, x[1] >= 1, x[0] <= x[1]], [2e-7, 1]),
        (lambda x, t: [x[0] - x[1] >= t, x[1] >= 1e7], [1e7 - 3, 1e7]),
        (lambda x, t: [cp.sqrt(x[0] - x[1]) >= 0, x[1] >= 1e7], [1e7 - 3, 1e7]),
        (lambda x, t: [1e6 * x[0] == 1e6 * x[1], x <= 1], [8e-7, 2e-7]),
    ],
)
def test_a_row_without_a_constant_is_held_to_its_violation(rows, point):
    x, t = cp.Variable(2, name="x"), cp.Variable(name="t")
    assert "primal feasibility fails" in str(
        certify(at(cp.Minimize(t), [t >= 1, *rows(x, t)], x=point, t=1))
    )


def test_a_constant_has_no_domain():
    x, a = cp.Variable(name="x"), cp.Parameter(value=-2.0)
    assert certify(at(cp.Minimize(cp.square(x - 1) - a**3), [], x=1)).ok
    assert not certify(at(cp.Minimize(cp.square(x - 1) - a**3), [], x=1 + 8**0.5)).ok


@pytest.mark.parametrize("weights", [[1, 1e-4], [1, 0, np.pi], None])
def test_a_geometric_mean_keeps_the_weights_of_its_value(weights):
    x = cp.Variable(len(weights or range(9)), name="x")
    assert certify(at(cp.Maximize(cp.geo_mean(x, weights)), [x <= 1], x=np.ones(x.size))).ok


@pytest.mark.parametrize("steps", [50, 95, 130, 300])
@pytest.mark.parametrize("relation", [operator.eq, operator.ge])
def test_a_recursion_that_magnifies_the_least_error_passes_nothing_wrong_as_given(steps, relation):
    v = cp.Variable(steps + 1, name="v")  # each vₜ is at least v₀ = 1, so the minimum is 3
    rows = [v[0] == 1, relation(v[1:], 2 * v[:-1] - v[0]), v[steps] >= 0]
    drifting = 1 - 2.0 ** np.arange(-steps, 1)
    drifting[0] = 1
    certificate = certify(at(cp.Minimize(v[steps] + 2), rows, v=drifting))
    assert "within rounding" in certificate.assumption or (
        not certificate.ok and certificate.dual <= 3 <= certificate.primal
    )
