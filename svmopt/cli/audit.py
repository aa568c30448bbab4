"""``svmopt audit``."""

from pathlib import Path

import numpy as np

from svmopt.auditing.expansions import Expansion, Training, audit_expansion, parameters
from svmopt.auditing.matching import point_numbers
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows, as_tolerance, nonnegative, share
from svmopt.cli.output import Output, certificate_facts
from svmopt.io.data import read_data
from svmopt.io.dataset import complaint, number
from svmopt.io.model import VECTOR_DIGITS, read_model


def run_audit(
    output: Output,
    model_path: Path,
    data_path: Path,
    label: str | None,
    tol: float,
    C: float,
    nu: float,
    epsilon: float,
) -> None:
    """Certify a LIBSVM model file against its training data."""
    given = {
        "C": as_positive("C", C),
        "nu": share("nu", nu),
        "epsilon": nonnegative("epsilon", epsilon),
    }
    tol, model, data = as_tolerance(tol), read_model(model_path), read_data(data_path, label)
    output.number_rows(data.lines)
    y = np.array([number(label.replace(",", ".")) for label in data.labels], dtype=float)
    for i in np.flatnonzero(~np.isfinite(y) & (model.kind != "one_class")):
        why = complaint(data.labels[i], number(data.labels[i]))
        raise InputError(f"row {data.lines[i]}, {data.label_column}: {why}")

    X, used = as_rows(data.X), {name: given[name] for name in parameters(model.kind)}
    from_zero = data.from_zero or bool((model.vectors.indices == 0).any())
    numbers = point_numbers(X, model.vectors[:, 0 if from_zero else 1 :], VECTOR_DIGITS)
    settings = ", ".join(f"--{name} {value:g}" for name, value in used.items())
    output.say(
        f"Read {model_path}: {model.kind}, {model.kernel}, {model.counts.sum()} support vectors."
    )
    output.say(
        f"Read {data_path}: {X.shape[0]} rows, {X.shape[1]} features ({'; '.join(data.notes)})."
    )
    output.say(f"A model file does not hold its training options; judging it for {settings}.\n")

    result = audit_expansion(
        Expansion(*model[:6], C, nu, epsilon), Training(X, y, np.ones(len(y)), *numbers), tol
    )
    output.say(str(result))
    facts = zip(result.names, map(certificate_facts, result.certificates), strict=True)
    output.facts |= {"problem": used, "certificates": dict(facts)}
    output.ok = result.ok
