"""The path over C, against fresh solves, LIBSVM and a path known by hand."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.svm import SVC

from svmopt import (
    RBF,
    InputError,
    NotConvergedWarning,
    NotConvexError,
    Precomputed,
    Problem,
    certify,
    solve,
    solve_path,
)
from svmopt.checks.judge import examine
from svmopt.checks.stacked import examine_stack
from svmopt.models import Classification, NuClassification, NuRegression, Regression
from svmopt.solvers.parametric.homotopy import Homotopy
from svmopt.solvers.run import Run
from svmopt.solving.parametric.forms import Forms
from svmopt.solving.parametric.knots import Tracer, are_joined
from svmopt.standard.form import Point
from tests.solving.tied import CLASSIFIERS, REGRESSIONS, changed, tied_problem

X, Y = make_moons(60, noise=0.3, random_state=0)
MOONS = Problem(X, Y, kernel=RBF(1))


@pytest.fixture(scope="module")
def path():
    return solve_path(MOONS, C=(0.01, 100))


def test_two_points_have_one_breakpoint():
    path = solve_path(Problem([[-1], [1]], [0, 1]), C=(0.1, 10))  # α = min(C, ½), w = 2α
    assert path.breakpoints == pytest.approx([0.5])
    assert [path.at(C).w[0] for C in (0.1, 0.3, 0.5, 10)] == pytest.approx([0.2, 0.6, 1, 1])
    assert path.at(0.3).b == pytest.approx(0)  # the middle of [−0.4, 0.4]
    assert repr(path) == "Path(converged, 1 breakpoints, C from 0.1 to 10)"


@pytest.mark.parametrize("C", [0.01, 0.07, 1.3, 42, 100])
def test_the_path_predicts_as_libsvm(path, C):
    peer = SVC(C=C, gamma=1, tol=1e-10).fit(X, Y)
    assert path.at(C).decision_function(X) == pytest.approx(peer.decision_function(X), abs=1e-4)
    assert path.at(C).problem.C == C


def test_the_margin_changes_at_each_breakpoint_and_nowhere_else(path):
    def places(C):
        alpha = solve(changed(MOONS, C=C), tol=1e-12).alpha
        return tuple(1 * (alpha > 0) + (alpha == C))

    stretches = [
        {places(low + part * (high - low)) for part in (0.01, 0.99)}
        for low, high in pairwise([0.01, *path.breakpoints, 100])
    ]
    assert all(len(stretch) == 1 for stretch in stretches)
    assert all(one != other for one, other in pairwise(stretches))


@pytest.mark.parametrize("seed", range(60))
def test_a_path_full_of_ties_is_certified_and_straight_between_breakpoints(seed):
    problem = tied_problem(seed, CLASSIFIERS + REGRESSIONS)
    path, rng = solve_path(problem, C=(0.003, 30)), np.random.default_rng(seed)
    assert (np.diff(path.breakpoints) > 0).all()
    for C in [*10 ** rng.uniform(-2.5, 1.4, 3), *path.breakpoints[::5]]:
        assert certify(path.at(C)).ok
    ends = [0.003, *path.breakpoints, 30]
    low, high = ends[(k := rng.integers(len(ends) - 1)) : k + 2]
    one, two, three = (path.at(low + part * (high - low)).alpha for part in (0.1, 0.5, 0.9))
    assert two == pytest.approx((one + three) / 2, abs=1e-9 * high)


def test_unscaled_columns_have_a_path():
    path = solve_path(Problem(*load_breast_cancer(return_X_y=True)), C=(1, 10))
    assert all(certify(path.at(C)) for C in np.geomspace(1, 10, 7))


@pytest.mark.parametrize("fault", ["stuck", "wrong", "straight on"])
@pytest.mark.parametrize("problem", [MOONS, Problem(X, Y)], ids=["stack", "alone"])
def test_spoiled_steps_are_replaced_by_solves(monkeypatch, problem, fault):
    follow = Homotopy.follow

    def spoiled(self, *arguments):
        for count, t in enumerate(follow(self, *arguments)):
            if count >= 3 and fault == "stuck":
                return
            self.b += 0.01 * (count == 3 and fault == "wrong")
            if count != 3 or fault != "straight on":  # else a breakpoint is cut off
                yield t

    monkeypatch.setattr(Homotopy, "follow", spoiled)
    path = solve_path(problem, C=(0.3, 3))
    assert all(certify(path.at(C)) for C in np.geomspace(0.3, 3, 60))


def test_two_optima_with_a_breakpoint_between_are_not_joined(path):
    tracer, k = Tracer(Forms(MOONS), 1e-7, Run(1e-11)), len(path.breakpoints) // 2
    one, two, three = (tracer._solved(C, None)[0] for C in path.breakpoints[[k, k + 1, k + 5]])
    assert three.ok
    assert are_joined(one, two)
    assert not are_joined(one, three)


@pytest.mark.parametrize("model", [CLASSIFIERS[0], *CLASSIFIERS[3:]], ids=repr)
def test_a_stack_of_costs_is_judged_as_each_alone(model):
    forms, C = Forms(changed(MOONS, model=model)), np.array([0.1, 3.0])
    stack, b = forms.stacked(C), np.array([[0.2], [-0.1]])
    alpha = stack.u * np.random.default_rng(0).random(stack.u.shape)
    together = examine_stack(stack, forms.least, alpha, b)
    for k in range(2):
        form, point = forms(C[k]), Point(alpha[k], b[k], None)
        alone = examine(form, forms.reference(form), point, strict=True).found
        assert together.primal[k] == alone.primal
        assert together.dual[k] == alone.dual


def test_a_path_keeps_what_changes_and_pickles():
    points, labels = make_moons(500, noise=0.4, random_state=0)
    path = solve_path(Problem(points, labels), C=(0.01, 1))
    stored = pickle.dumps(path)
    assert len(stored) < 8 * 500 * len(path.breakpoints) / 10
    assert (pickle.loads(stored).at(0.5).alpha == path.at(0.5).alpha).all()


def test_rounding_ends_a_path_with_the_reason():
    with pytest.warns(NotConvergedWarning, match="the path ends at C = .*rounding"):
        path = solve_path(Problem(X[:20, :1].round(), Y[:20], kernel=RBF(1)), C=(1, 1e15))
    assert path.status == "stalled"
    assert certify(path.at(path.C[1])).ok
    with pytest.raises(InputError, match="covers C from 1"):
        path.at(1e15)


def test_the_time_limit_leaves_the_path_so_far(monkeypatch, capsys):
    calls = iter(range(10**6))
    monkeypatch.setattr(Run, "remaining", lambda _: 40 - next(calls))
    with pytest.warns(NotConvergedWarning, match="time_limit"):
        path = solve_path(MOONS, C=(0.01, 100), time_limit=1, progress=True)
    assert path.status == "time_limit"
    assert 0.01 < path.C[1] < 100
    assert certify(path.at(path.C[1])).ok
    assert "breakpoints" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("problem", "C", "words"),
    [
        (MOONS, 1, "a pair"),
        (MOONS, (2, 1), "in that order"),
        (MOONS, (0, 1), "C must be"),
        (MOONS, (1, np.inf), "C must be"),
        (Problem(X, Y, model=Classification("squared_hinge")), (1, 2), "piecewise linear"),
        (Problem(X, Y, model=Classification(penalty="l1")), (1, 2), 'penalty="l2"'),
        (Problem(X, Y, model=NuClassification(0.5)), (1, 2), "has no C"),
        (Problem(X, Y, model=NuRegression(0.5)), (1, 2), "Classification or Regression"),
        (Problem(np.ones((20_002, 1)), [0, 1] * 10_001), (1, 2), "up to 20,000 rows"),
    ],
)
def test_what_has_no_path_is_refused(problem, C, words):
    with pytest.raises(InputError, match=words):
        solve_path(problem, C)


def test_an_invalid_kernel_is_refused():
    with pytest.raises(NotConvexError):
        solve_path(Problem([[1, 2], [2, 1]], [0, 1], kernel=Precomputed()), C=(1, 2))


@pytest.mark.parametrize("seed", [369, 397, 533])
def test_targets_that_are_fitted_exactly_have_a_path_to_a_large_cost(seed):
    path = solve_path(tied_problem(seed, CLASSIFIERS + REGRESSIONS, most=60), C=(1e-3, 1e3))
    assert all(certify(path.at(C)) for C in (70, 300, 1000))


def test_a_long_last_stretch_keeps_its_digits():
    path = solve_path(Problem([[-1], [2]], [0, 1]), C=(0.1, 1e12))  # α = min(C, 2/9)
    for C in (1e9, 7e11):
        assert path.at(C).alpha == pytest.approx([2 / 9] * 2, rel=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_an_alpha_that_passes_through_zero_on_its_margin_makes_no_breakpoint(seed):
    targets = np.random.default_rng(seed).normal(size=15)
    problem = Problem(X[:15], targets, kernel=RBF(3), model=Regression(epsilon=0))
    path = solve_path(problem, C=(0.01, 1000))
    ends = np.array([0.01, *path.breakpoints, 1000])
    middles = map(path.at, (ends[1:] + ends[:-1]) / 2)
    fitted = [abs(each.decision_function(X[:15]) - targets) < 1e-9 for each in middles]
    assert all((one != other).any() for one, other in pairwise(fitted))


def test_no_solve_starts_once_the_time_is_over(monkeypatch):
    solved, solve_at = [], Tracer._solved

    def counted(self, C, near):
        found = solve_at(self, C, near)
        solved.append(C)
        return found

    monkeypatch.setattr(Tracer, "_solved", counted)
    monkeypatch.setattr(Run, "remaining", lambda _: -1 if solved else 100)
    with pytest.warns(NotConvergedWarning, match="time_limit"):
        solve_path(MOONS, C=(0.01, 100))
    assert solved == [0.01]
