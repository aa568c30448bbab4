"""Run svmopt and its peers, at their default settings, over hard and public problems."""

import argparse
import importlib.util
import math
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
from bench import claims, maros_meszaros
from sklearn.svm import SVC

from svmopt import Linear, NotConvexError, NotSeparableError, Problem, Solution, solve
from svmopt.kernels import KERNELS, name_of
from svmopt.problem import costs
from svmopt.testing import check_solver


def _completed(
    problem: Problem, rows: np.ndarray, alpha: np.ndarray, b: float, w: np.ndarray | None = None
) -> Solution:
    return Solution(problem, alpha=np.bincount(rows, alpha, len(problem.y)), b=b, w=w)


def scikit_learn(problem: Problem) -> Solution:
    """Fit SVC on the rows of positive weight."""
    rows = np.flatnonzero(problem.sample_weight)
    model = SVC(C=problem.C, kernel=name_of(problem.kernel), **vars(problem.kernel))
    model.fit(problem.X[rows], problem.y[rows], problem.sample_weight[rows])
    return _completed(problem, rows[model.support_], abs(model.dual_coef_[0]), model.intercept_[0])


def libsvm(problem: Problem) -> Solution:
    """Call LIBSVM's own Python interface. The cases' weights are all 0 or 1."""
    from libsvm.svmutil import svm_train

    rows, kind = (
        np.flatnonzero(problem.sample_weight),
        list(KERNELS).index(str(name_of(problem.kernel))),  # the table is in the order of -t
    )
    flags = {"gamma": "-g", "degree": "-d", "coef0": "-r"}
    options = " ".join(f"{flags[name]} {value}" for name, value in vars(problem.kernel).items())
    model = svm_train(problem.y[rows], problem.X[rows], f"-q -t {kind} -c {problem.C} {options}")
    support = rows[np.array(model.get_sv_indices()) - 1]
    return _completed(
        problem, support, abs(np.ravel(model.get_sv_coef())), -model.rho[0] * model.get_labels()[0]
    )


def plain_cvxpy(solver: str, problem: Problem) -> Solution:
    """State the primal for the linear kernel and the dual for the others, with no conditioning."""
    rows = np.flatnonzero(problem.sample_weight)
    X, y, C, hard = problem.X[rows], problem.y[rows], costs(problem)[rows], math.isinf(problem.C)
    if problem.kernel == Linear():
        w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
        margin = cp.multiply(y, X @ w + b) >= 1 - (0 if hard else xi)
        program = cp.Problem(
            cp.Minimize(cp.sum_squares(w) / 2 + (0 if hard else C @ xi)), [margin, xi >= 0]
        )
    else:
        assert callable(problem.kernel)
        alpha, Q = cp.Variable(len(y)), problem.kernel(X, X) * np.outer(y, y)
        if np.linalg.eigvalsh(Q)[0] < -1e-10 * abs(Q).max():
            raise NotConvexError
        balance = y @ alpha == 0
        objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(Q)) / 2
        program = cp.Problem(cp.Maximize(objective), [balance, alpha >= 0, alpha <= C])
    program.solve(solver=solver)
    if program.status.startswith("infeasible") and hard:
        raise NotSeparableError(program.status, None, math.nan)
    if program.status != cp.OPTIMAL:
        raise cp.SolverError(program.status)
    if problem.kernel == Linear():
        return _completed(problem, rows, margin.dual_value, b.value, w.value)
    return _completed(problem, rows, alpha.value, balance.dual_value)


def hard_cases(limit: float) -> None:
    """Print what each solver claimed beside what was verified."""
    solvers = {"svmopt": solve, "scikit-learn": scikit_learn, "LIBSVM": libsvm}
    solvers |= {name: partial(plain_cvxpy, name.upper()) for name in ("Clarabel", "OSQP", "SCS")}
    if not importlib.util.find_spec("libsvm"):
        print("LIBSVM is left out: install libsvm-official to include it.\n")
        del solvers["LIBSVM"]
    reports = [check_solver(fit, time_limit=limit).outcomes for fit in solvers.values()]
    table = [["case", *solvers], ["---"] * (len(solvers) + 1)]
    for case in reports[0]:
        table.append([case])
        for ok, claimed, verified, _ in (report[case] for report in reports):
            text = claimed if claimed == verified else f"{claimed}; {verified}"
            table[-1].append(text if ok else f"**{text}**")
    table.append(["cases passed", *(str(sum(x.ok for x in report.values())) for report in reports)])
    print("\n".join("| " + " | ".join(row) + " |" for row in table))


def main() -> None:
    """Read the options and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time-limit", type=float, default=20, metavar="S", help="for each solve")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="adds the Maros–Mészáros problems: the .mat files in DIR/maros-meszaros, or in DIR",
    )
    parser.add_argument("--only", choices=["cases", "public"], help="print one of the two tables")
    options = parser.parse_args()
    paths = maros_meszaros.files(options.data) if options.data else []
    if not paths and (options.data or options.only == "public"):
        parser.error("give --data a folder that holds *.mat or maros-meszaros/*.mat")
    if options.only != "public":
        hard_cases(options.time_limit)
    if paths and options.only != "cases":
        claims.scoreboard(paths, options.time_limit)


if __name__ == "__main__":
    main()
