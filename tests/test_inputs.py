import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from svmopt import RBF, InputError, Polynomial, Precomputed, Problem, Solution, solve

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
