import numpy as np
import pytest
from sklearn.datasets import make_moons

from svmopt import RBF, InputError, Precomputed, Problem, solve_path
from svmopt.models import Classification, Regression

X, y = make_moons(40, noise=0.4, random_state=0)
NEW, LABELS = make_moons(60, noise=0.4, random_state=1)


def assert_exact(path, rows, labels):
    flips, errors = path.error(rows, labels)
    ends = np.r_[path.C[0], flips, path.C[1]]
    assert (np.diff(ends) > 0).all()
    assert len(errors) == len(flips) + 1
    for low, high, count in zip(ends, ends[1:], errors, strict=False):
        for part in (1e-4, 1 - 1e-4):
            assert (path.at(low + part * (high - low)).predict(rows) != labels).sum() == count
    return flips


def test_the_flip_of_three_points_follows_its_formula():
    # Until C = ½ both rows are at their bound, so w = 2C, and b is the middle of an interval from
    # max(−1, 1 − 3w) to 1 − 2w. That is 1 − 5C until C = ⅓, and −2C after.
    path = solve_path(Problem([[0], [2], [3]], [-1, 1, 1]), (0.01, 0.45))
    flips, errors = path.error([[0.5], [0.9], [5]], [-1, -1, 1])
    assert flips == pytest.approx([1 / 4, 1 / 3.2])
    assert errors.tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    "problem",
    [
        Problem(X, y),
        Problem(X, y, kernel=RBF(1)),
        Problem(X[:25], y[:25], kernel=RBF(0.2), sample_weight=np.arange(25) % 3),
        Problem(X, y, kernel=RBF(1), model=Classification(intercept=False)),
    ],
)
def test_the_counts_are_those_of_the_solutions_on_both_sides_of_each_flip(problem):
    assert len(assert_exact(solve_path(problem, (0.003, 30)), NEW, LABELS))


def test_without_rows_it_counts_the_training_rows_that_are_present():
    weights = np.arange(40) % 3
    path = solve_path(Problem(X, y, kernel=RBF(1), sample_weight=weights), (0.1, 100))
    for own, given in zip(path.error(), path.error(X[weights > 0], y[weights > 0]), strict=True):
        assert own == pytest.approx(given)


def test_a_kernel_matrix_and_text_labels_give_the_same_flips():
    names, kernel = np.array(["no", "yes"]), RBF(1)
    path = solve_path(Problem(kernel(X, X), names[y], kernel=Precomputed()), (0.1, 10))
    flips, errors = solve_path(Problem(X, y, kernel=kernel), (0.1, 10)).error(NEW, LABELS)
    found = path.error(kernel(NEW, X), names[LABELS])
    assert found[0] == pytest.approx(flips)
    assert found[1].tolist() == errors.tolist()


def test_a_path_of_one_C_has_one_count():
    flips, errors = (path := solve_path(Problem(X, y), (2, 2))).error(NEW, LABELS)
    assert (len(flips), errors.tolist()) == (0, [(path.at(2).predict(NEW) != LABELS).sum()])


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        (Regression(), (), "regression"),
        (Classification(), (NEW,), "both X and y"),
        (Classification(), (NEW, 2 * LABELS - 1), "y holds -1"),
        (Classification(), (NEW[:, :1], LABELS), "1 columns"),
    ],
)
def test_rows_that_do_not_fit_are_refused(model, arguments, words):
    with pytest.raises(InputError, match=words):
        solve_path(Problem(X, y, model=model), (1, 2)).error(*arguments)
