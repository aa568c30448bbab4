"""Run your own solver over small problems that break SVM software."""

from svmopt.testing.solver import SolverReport, check_solver

__all__ = ["SolverReport", "check_solver"]
