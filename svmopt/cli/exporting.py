"""``svmopt check --export``: a solution as a LIBSVM model, if that format can hold it."""

import math
from pathlib import Path

import numpy as np
from scipy import sparse

from svmopt.auditing.expansions import KINDS, parameters
from svmopt.base.arrays import Rows
from svmopt.base.errors import InputError, NotOptimalError
from svmopt.certifying import certify
from svmopt.checks.certificate import Certificate
from svmopt.cli.output import Output
from svmopt.cli.posing import Posed
from svmopt.io.classes import value_of
from svmopt.io.files import quoted
from svmopt.io.model import ModelFile, write_model
from svmopt.kernels import Precomputed
from svmopt.problem import data_of
from svmopt.solution import Solution

_KIND_OF = {name: kind for kind, name in KINDS.items()}
_LOSSES = (None, "hinge", "epsilon_insensitive")
_LARGEST_LABEL = 2**31 - 1  # LIBSVM keeps a label as a C int
_REFUSAL = "--export writes a LIBSVM model, which cannot hold "


def refuse_unheld(posed: Posed) -> None:
    """Raise, before any work, if the format has no place for some part of the problem."""
    model, other = posed.settings["model"], "; --save writes any solution"
    if model["name"] not in _KIND_OF:
        raise InputError(f"{_REFUSAL}a {model['name']}{other}")
    if model.get("loss") not in _LOSSES:
        raise InputError(f"{_REFUSAL}a squared loss{other}")
    if not model.get("intercept", True):
        raise InputError(f"{_REFUSAL}a problem with no intercept{other}")
    if posed.settings["standardize"]:
        raise InputError(f"{_REFUSAL}the scaling of --standardize; scale the file itself")
    for label in posed.classes:
        if (x := value_of(label)) is None or not x.is_integer():
            raise InputError(f"{_REFUSAL}the label {quoted(label)}; write labels as whole numbers")
        if abs(x) > _LARGEST_LABEL:
            raise InputError(
                f"{_REFUSAL}the label {quoted(label)}, as it is too large; "
                f"use labels between -{_LARGEST_LABEL} and {_LARGEST_LABEL}"
            )


def export(
    output: Output, path: Path, posed: Posed, solution: Solution, certificate: Certificate
) -> None:
    """Write the model, and say how to use it."""
    problem, kind = posed.problem, _KIND_OF[posed.settings["model"]["name"]]
    found = {name: getattr(solution, name) for name in filter(None, [problem.model._finds])}
    bare = Solution(problem, alpha=solution.alpha, b=solution.b, **found)
    if solution.w is not None and not _stands_for(bare, solution, certificate):
        part = "w, and here the sum over support vectors is another function"
        raise _refusal(certificate, part, "scale the file's columns, or use --save")
    unit = solution.rho if kind == "nu_svc" else 1.0  # LIBSVM makes the margin 1
    if not unit or unit < 0:
        raise _refusal(certificate, f"a margin of rho = {unit:g}", "raise --nu")

    sides = [problem.y > 0, problem.y < 0] if posed.classes else [True]
    groups = [np.flatnonzero(side & (solution.alpha != 0)) for side in sides]
    rows, coef = np.concatenate(groups), data_of(problem).signs * solution.alpha / unit
    model = ModelFile(
        kind,
        problem.kernel,
        [value_of(label) or 0.0 for label in reversed(posed.classes)],
        np.array([len(group) for group in groups]),
        coef[None, rows],
        np.array([solution.b / unit]),
        _numbered(posed)[rows],
    )
    write_model(path, model)
    own = posed.settings["model"] | {"C": problem.C}
    flags = " ".join(f"--{name} {_shortest(own[name])}" for name in parameters(kind))
    notes = [f"A model file holds no training options, so svmopt audit needs {flags}."]
    if posed.data.feature_numbers is None:
        notes.append("Its features are the table's, numbered from 1.")
    elif any(name[0].isdigit() for name in posed.data.other_columns):
        notes.append("Give svm-predict rows without the features that were set aside.")
    output.say("\n".join(notes))
    output.facts["export_notes"] = notes


def _refusal(certificate: Certificate, part: str, advice: str) -> InputError | NotOptimalError:
    """Return the error for a part that cannot be written. The advice is for a right answer."""
    if certificate.ok:
        return InputError(f"{_REFUSAL}{part}; {advice}")
    return NotOptimalError(f"the solution is NOT certified, and is not exported: {_REFUSAL}{part}")


def _stands_for(bare: Solution, solution: Solution, certificate: Certificate) -> bool:
    """Say whether a solution's α alone gives the same function, or another certified one."""
    tol = certificate.tol
    if certificate.ok:
        return certify(bare, tol).ok
    scores, bare_scores = (x.decision_function(x.problem.X) - x.b for x in (solution, bare))
    return bool(abs(scores - bare_scores).max() <= tol * abs(scores).max())


def _shortest(value: float) -> str:
    return f"{value:g}" if math.isinf(value) or float(f"{value:g}") == value else repr(value)


def _numbered(posed: Posed) -> Rows:
    """Return the rows with feature k in column k; of a kernel matrix, their serial numbers."""
    X, numbers = sparse.csr_array(posed.problem.X), posed.data.feature_numbers
    numbers = np.arange(1, X.shape[1] + 1) if numbers is None else numbers
    if isinstance(posed.problem.kernel, Precomputed):
        return sparse.csr_array(numbers[:, None].astype(float))
    return sparse.csr_array((X.data, numbers[X.indices], X.indptr), (X.shape[0], numbers[-1] + 1))
