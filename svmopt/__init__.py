"""Solve support vector machines, and certify that the answer is optimal."""

import importlib
from typing import TYPE_CHECKING, Any

from svmopt import old_pickles
from svmopt.base import forking as _forking
from svmopt.base.errors import (
    InputError,
    NotConvergedWarning,
    NotConvexError,
    NotOptimalError,
    NotSeparableError,
    SvmoptError,
)

if TYPE_CHECKING:
    from svmopt.auditing.report import Audit
    from svmopt.auditing.scikit import audit
    from svmopt.certifying import certify
    from svmopt.checks.certificate import Certificate
    from svmopt.kernels import RBF, Linear, Polynomial, Precomputed, Sigmoid
    from svmopt.problem import Problem
    from svmopt.proofs.proof import Proof, verify
    from svmopt.proofs.prover import prove
    from svmopt.solution import Solution
    from svmopt.solving.comparison import Comparison, compare
    from svmopt.solving.parametric.leave_out import leave_one_out
    from svmopt.solving.parametric.path import Path, solve_path
    from svmopt.solving.pipeline import formulate, solve

__version__ = "0.3.0"
__all__ = [
    "RBF",
    "Audit",
    "Certificate",
    "Comparison",
    "InputError",
    "Linear",
    "NotConvergedWarning",
    "NotConvexError",
    "NotOptimalError",
    "NotSeparableError",
    "Path",
    "Polynomial",
    "Precomputed",
    "Problem",
    "Proof",
    "Sigmoid",
    "Solution",
    "SvmoptError",
    "audit",
    "certify",
    "compare",
    "formulate",
    "leave_one_out",
    "prove",
    "solve",
    "solve_path",
    "verify",
]

# Names load on first use, so that `svmopt --help` does not wait for NumPy and scikit-learn.
_HOMES = {
    "auditing.report": ["Audit"],
    "auditing.scikit": ["audit"],
    "checks.certificate": ["Certificate"],
    "certifying": ["certify"],
    "solving.comparison": ["Comparison", "compare"],
    "kernels": ["RBF", "Linear", "Polynomial", "Precomputed", "Sigmoid"],
    "problem": ["Problem"],
    "proofs.proof": ["Proof", "verify"],
    "proofs.prover": ["prove"],
    "solution": ["Solution"],
    "solving.parametric.leave_out": ["leave_one_out"],
    "solving.parametric.path": ["Path", "solve_path"],
    "solving.pipeline": ["formulate", "solve"],
}
_SUBPACKAGES = ["claims", "estimators", "models", "plot", "symbolic", "testing"]

old_pickles.register()
_forking.guard_children()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return importlib.import_module(f"svmopt.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"svmopt.{home}"), name)
        raise AttributeError(f"module 'svmopt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
