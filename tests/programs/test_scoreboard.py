"""The scoreboard reads quadratic programs from .mat files, and counts what is certified."""

import cvxpy as cp
import pytest
import scipy.io
from bench import claims, maros_meszaros
from scipy.sparse import csc_matrix


@pytest.fixture
def path(tmp_path):
    """Minimise ½‖x‖² − 5x₂ + 7 with x₀ = 1, x₁ ≥ 2 and x₂ ≤ 3: 7 − 15 + 7 at x = (1, 2, 3)."""
    unit = csc_matrix(([1.0, 1.0, 1.0], ([0, 1, 2], [0, 1, 2])))
    stored = {"P": unit, "A": unit, "q": [0, 0, -5], "r": 7, "l": [1, 2, -1e20], "u": [1, 1e20, 3]}
    scipy.io.savemat(tmp_path / "small.mat", stored)
    return maros_meszaros.files(tmp_path)[0]


def test_a_right_answer_agrees_and_is_certified(path):
    assert claims.outcome(path, claims.solvers(20)["Clarabel at 1e-12"], -1) == [True] * 4


def test_a_loose_answer_is_called_optimal_and_nothing_more(path):
    loose = {"solver": cp.CLARABEL, "tol_gap_abs": 0.5, "tol_gap_rel": 0.5, "tol_feas": 0.5}
    assert claims.outcome(path, loose, -1) == [True, False, False, False]
