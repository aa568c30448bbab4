import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from svmopt import RBF, InputError, Polynomial, Precomputed, Problem, Solution, audit, solve
from svmopt.estimators import SVC, SVR

X, Y = np.array([[0.0, 1], [1, 0], [3, 4], [4, 3]]), [0, 0, 1, 1]


def with_cell(value):
    rows = X.tolist()
    rows[2][1] = value
    return rows


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"X": with_cell(math.nan)}, "row 2, column 1.*NaN"),
        ({"X": with_cell(None)}, "row 2, column 1"),
        ({"X": with_cell(1e200)}, "row 2, column 1.*limit"),
        ({"X": sparse.csc_array(with_cell(-math.inf))}, "row 2, column 1.*infinite"),
        ({"X": pd.DataFrame(with_cell("old"), columns=["a", "age"])}, "row 2, column 'age'.*old"),
        ({"X": np.ma.masked_equal(X, 4)}, "row 2, column 1.*missing"),
        ({"X": [[0, 1], [1], [3, 4], [4, 3]]}, "row 1 of X has 1"),
        ({"X": [0, 1, 2, 3]}, "reshape"),
        ({"X": X + 1j}, "not a number"),
        ({"X": sparse.csr_array((4, 2_000_000_000))}, "limit"),
        ({"y": [0, 1, 2, 1]}, "3 classes"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"y": [0, 1, 1]}, "3 values.*4"),
        ({"y": ["a", math.nan, "b", "b"]}, "row 1 of y"),
        ({"y": ["a", 1, "a", 1]}, "no order"),
        ({"C": 0}, "C must be"),
        ({"C": math.nan}, "C must be"),
        ({"C": 1e305}, "hard margin"),
        ({"sample_weight": [1, -1, 1, 1]}, "row 1.*negative"),
        ({"sample_weight": [1, 1, 0, 0]}, "one class.*positive weight"),
        ({"kernel": "rbf"}, "RBF"),
        ({"kernel": Precomputed()}, "square"),
        ({"kernel": lambda X, Z: 1.0}, "shape"),
        ({"kernel": lambda X, Z: X @ Z.T * math.nan}, "NaN"),
        ({"kernel": Polynomial(500)}, "overflows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, words):
    with pytest.raises(InputError, match=words):
        solve(Problem(**{"X": X, "y": Y} | changes))


@pytest.mark.parametrize("make", [lambda: RBF(0), lambda: RBF("scale"), lambda: Polynomial(2.5)])
def test_bad_kernel_parameters_are_refused(make):
    with pytest.raises(InputError):
        make()


@pytest.mark.parametrize(
    "numbers", [{"alpha": [0, 0]}, {"alpha": [0] * 4, "w": [1]}, {"alpha": "a"}]
)
def test_a_wrong_sized_solution_is_refused(numbers):
    with pytest.raises(InputError):
        Solution(Problem(X, Y), **numbers)


def test_a_problem_views_X_and_cannot_be_changed():
    problem = Problem(X, np.array(Y)[:, None])
    assert np.shares_memory(problem.X, X)
    assert X.flags.writeable
    assert problem.y.tolist() == [-1, -1, 1, 1]
    with pytest.raises(AttributeError):
        problem.C = 2
    with pytest.raises(ValueError, match="read-only"):
        problem.X[0, 0] = 2


def test_prediction_refuses_other_columns():
    frame = pd.DataFrame(X, columns=["a", "b"])
    solution = solve(Problem(frame, Y))
    for other in (frame[["b", "a"]], X[:, :1]):
        with pytest.raises(InputError, match="columns"):
            solution.predict(other)


def dates(kind, *, missing):
    values = np.array([[0, 1], [1, 0], [3, 4], [4, 3]]).astype(kind)
    if missing:
        values[2, 1] = "NaT"
    return values


@pytest.mark.parametrize("kind", ["datetime64[s]", "timedelta64[s]"])
@pytest.mark.parametrize(
    "wrap", [np.asarray, list, pd.DataFrame, lambda X: pd.DataFrame({0: [0.5] * 4, 1: X[:, 1]})]
)
def test_a_missing_date_is_named(kind, wrap):
    bad, model = wrap(dates(kind, missing=True)), SVC().fit(X, Y)
    for call in [
        lambda: Problem(bad, Y),
        lambda: solve(Problem(X, Y)).predict(bad),
        lambda: SVC().fit(bad, Y),
        lambda: model.predict(bad),
        lambda: audit(model, bad, Y),
    ]:
        with pytest.raises(InputError, match=r"row 2, column 1.*NaT"):
            call()


@pytest.mark.parametrize("kind", ["datetime64[s]", "timedelta64[s]"])
def test_a_missing_date_is_no_target_or_weight_and_other_dates_are_numbers(kind):
    bad = pd.Series(dates(kind, missing=True)[:, 1])
    for call in [
        lambda: SVR().fit(X, bad),
        lambda: SVR().fit(X, Y, bad),
        lambda: Problem(X, Y, sample_weight=bad),
        lambda: audit(SVR().fit(X, Y), X, bad),
    ]:
        with pytest.raises(InputError, match=r"row 2 of .*NaT"):
            call()
    assert np.array_equal(Problem(pd.DataFrame(dates(kind, missing=False)), Y).X, X)


@pytest.mark.parametrize("dtype", [np.int8, bool, np.float32, np.float64])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_repeated_sparse_entries_add_as_in_toarray_and_the_callers_arrays_stay(dtype, layout):
    rng = np.random.default_rng(0)
    data, indices = rng.uniform(1, 100, 120).astype(dtype), rng.integers(4, size=120)
    given = sparse.csr_matrix((data, indices, np.arange(5) * 30), shape=(4, 4))
    given = {"csr": given, "csc": given.T, "coo": given.tocoo()}[layout]
    right, before = given.toarray().astype(float), pickle.dumps(given)
    assert np.array_equal(Problem(given, Y).X.toarray(), right)
    model = SVC(gamma=1e-4).fit(given, Y)
    assert np.array_equal(model.support_vectors_.toarray(), right[model.support_])
    assert model.decision_function(given) == pytest.approx(model.decision_function(right))
    assert audit(model, given, Y).ok
    assert pickle.dumps(given) == before
