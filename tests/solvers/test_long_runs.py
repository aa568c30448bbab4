"""Warm starts, limits, threads and the cache change the route, never the answer."""

import itertools
import math
import multiprocessing
import signal
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from svmopt import RBF, NotConvergedWarning, Polynomial, Problem, certify, solve
from svmopt.base.threads import thread_count
from svmopt.gram import gram_of
from svmopt.testing.cases import case_problem
from tests.platforms import needs_fork, needs_signals
from tests.problems import blobs

X, Y = blobs(3000, 12)
PROBLEM = Problem(X, Y, C=10, kernel=RBF(0.3))


@pytest.fixture(scope="module")
def best():
    return solve(PROBLEM)


@pytest.mark.parametrize("cache_size", [1e-6, 1])
def test_any_cache_size_reaches_the_same_optimum(best, cache_size):
    assert certify(solve(PROBLEM, cache_size=cache_size)).primal == pytest.approx(
        certify(best).primal, rel=2e-9
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"C": 0.1},
        {"C": 15},
        {"C": math.inf},
        {"kernel": RBF(0.1)},
        {"X": X[::-1]},
        {"y": -Y},
        {"sample_weight": np.arange(3000) % 3},
    ],
)
def test_a_start_from_another_problem_is_only_a_start(best, changes):
    problem = Problem(**{"X": X, "y": Y, "C": 10, "kernel": RBF(0.3)} | changes)
    assert certify(solve(problem, start=best), 1e-9).ok


def test_a_start_at_the_optimum_needs_no_work(best):
    assert len(solve(PROBLEM, start=best).history) == 1


def test_a_start_whose_data_has_since_changed_still_converges():
    points, y = blobs(200)
    first = solve(Problem(points, y, kernel=RBF(1)))
    points *= 2
    assert certify(solve(first.problem, start=first), 1e-9).ok


@pytest.mark.parametrize("ticks", [1, 8, 25])
def test_a_time_limit_returns_a_feasible_point_with_true_bounds(best, monkeypatch, ticks):
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    with pytest.warns(NotConvergedWarning, match="time"):
        solution = solve(PROBLEM, time_limit=ticks)
    certificate = certify(solution)
    assert solution.status == "time_limit"
    assert certificate.kkt.dual_feasibility < 1e-12
    assert certificate.dual <= certify(best).dual <= certificate.primal
    assert (certificate.dual > 0) == (ticks > 1)


def test_the_same_input_gives_the_same_bits(best):
    assert np.array_equal(solve(PROBLEM).alpha, best.alpha)


def test_the_thread_count_follows_threadpoolctl_and_is_left_as_it_was():
    before = thread_count()
    with threadpool_limits(1):
        assert thread_count() == 1
    solve(case_problem("singular-gram"))
    assert thread_count() == before


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_can_use_threads_again(best):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        values = pool.apply_async(best.decision_function, (X,)).get(60)
    assert np.array_equal(values, best.decision_function(X))


def test_progress_shows_the_gap_on_request(capsys):
    solve(case_problem("base"))
    assert capsys.readouterr() == ("", "")
    solve(case_problem("base"), progress=True)
    assert "gap" in capsys.readouterr().err


@pytest.mark.parametrize("kernel", [RBF(0.3), Polynomial(3, 0.1, 1)])
@pytest.mark.parametrize("points", [X + 0.0, X * (abs(X) > 1.5)])
def test_float32_products_err_by_about_the_estimate(kernel, points):
    rows, coef = np.arange(3000), 1e40 * X[:, 0]
    gram = gram_of(kernel, points, rows)
    error = abs(gram.rough_product(rows, rows, coef) - gram.product(rows, rows, coef)).max()
    assert 0.01 < error / (gram.roughness * np.linalg.norm(coef)) < 10


@needs_signals
def test_ctrl_c_during_a_kernel_pass_is_a_keyboard_interrupt(best):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            any(not certify(best) for _ in itertools.count())
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


def test_a_linear_solve_that_is_cut_short_has_the_w_of_its_multipliers(monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)
    with pytest.warns(NotConvergedWarning):
        solution = solve(Problem(X, Y), "smo", time_limit=6)
    assert solution.w.any()
    assert solution.w == pytest.approx((solution.alpha * Y) @ X)
