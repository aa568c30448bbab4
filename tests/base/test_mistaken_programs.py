"""A cvxpy.Problem, given where svmopt's own objects belong, is named as such."""

import cvxpy as cp
import pytest

import svmopt
from svmopt import InputError, Problem, Solution, plot
from svmopt.testing import check_solver

X, y = [[0, 0], [2, 0]], [-1, 1]
CALLS = {
    **{name: getattr(plot, name) for name in plot.__all__},
    "solve": svmopt.solve,
    "start": lambda program: svmopt.solve(Problem(X, y), "smo", start=program),
    "compare": svmopt.compare,
    "formulate": lambda program: svmopt.formulate(program, "dual"),
    "solve_path": lambda program: svmopt.solve_path(program, C=(1, 2)),
    "leave_one_out": svmopt.leave_one_out,
    "Problem": Problem,
    "Solution": lambda program: Solution(program, alpha=[0, 0]),
    "audit": lambda program: svmopt.audit(program, X, y),
    "check_solver": check_solver,
}


@pytest.mark.parametrize("name", CALLS)
def test_a_cvxpy_problem_is_named_with_what_to_call(name):
    with pytest.raises(InputError, match=r"not a cvxpy\.Problem.*solve\(\).*certify\(program\)"):
        CALLS[name](cp.Problem(cp.Minimize(cp.abs(cp.Variable()))))
