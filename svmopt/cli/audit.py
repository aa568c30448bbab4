"""``svmopt audit``."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import sparse

from svmopt.auditing.expansions import Expansion, Training, audit_expansion, parameters
from svmopt.auditing.matching import point_numbers
from svmopt.base.arrays import Index, Vector
from svmopt.base.errors import InputError
from svmopt.base.inputs import as_positive, as_rows, as_tolerance, nonnegative, share
from svmopt.cli.output import Output, certificate_facts
from svmopt.cli.reading import report_data
from svmopt.io.choice import Choice
from svmopt.io.data import read_data
from svmopt.io.dataset import Dataset, complaint, number
from svmopt.io.model import VECTOR_DIGITS, ModelFile, read_model
from svmopt.io.targets import targets_of
from svmopt.kernels import Precomputed

_SAME_COST = 1e-7  # older versions of LIBSVM's tools pass C through float32


def run_audit(
    output: Output,
    model_path: Path,
    data_path: Path,
    choice: Choice,
    tol: float,
    C: float,
    nu: float,
    epsilon: float,
) -> None:
    """Certify a LIBSVM model file against its training data."""
    given = {
        "C": as_positive("C", C, infinite=True),
        "nu": share("nu", nu),
        "epsilon": nonnegative("epsilon", epsilon),
    }
    tol, model = as_tolerance(tol), read_model(model_path)
    if choice.classes and not model.classes:
        raise InputError(f"--classes has no meaning for a model of the type {model.kind}")
    if choice.classes and len(model.classes) > 2:
        raise InputError(f"the model has {len(model.classes)} classes; leave out --classes")
    data = _read(data_path, choice, model)
    output.say(
        f"Read {model_path}: {model.kind}, {model.kernel}, {model.counts.sum()} support vectors."
    )
    report_data(output, data_path, data)
    if model.kind == "one_class" and data.label_column:
        output.say(f"The model takes no labels, so {data.label_column} is set aside.")
    X, y, numbers = as_rows(data.X), _labels(model, data), _matched(model, data)
    used = {name: given[name] for name in parameters(model.kind)}
    settings = ", ".join(f"--{name} {value:g}" for name, value in used.items())
    output.say(f"A model file does not hold its training options; judging it for {settings}.\n")

    result = audit_expansion(
        Expansion(*model[:6], C, nu, epsilon), Training(X, y, np.ones(len(y)), *numbers), tol
    )
    output.say(str(result))
    facts = zip(result.names, map(certificate_facts, result.certificates), strict=True)
    output.facts |= {"problem": used, "certificates": dict(facts)}
    output.ok = result.ok
    if "C" in used and (hint := _other_cost(model, C)):
        output.hint = f"{hint}. {output.hint}".removesuffix(". ")


def _other_cost(model: ModelFile, C: float) -> str:
    """Return a hint if the multipliers point to another C. Those at their bound are equal."""
    alpha = abs(model.dual_coef)
    if not alpha.size or abs((largest := alpha.max()) / C - 1) < _SAME_COST:
        return ""
    is_bound = np.count_nonzero(alpha == largest) > 1
    way = f"add --C {largest:.12g}" if is_bound else f"give --C the -c, at least {largest:.6g},"
    way += " if that is its -c" if is_bound else " that it was trained with"
    if largest > C:
        return f"The model's largest α, {largest:.6g}, exceeds C = {C:g}; {way}"
    return f"The model's α stop at {largest:.6g}, below C = {C:g}; {way}" if is_bound else ""


def _read(path: Path, choice: Choice, model: ModelFile) -> Dataset:
    """Read the data as the model needs it. For one class, a table may have labels or none."""
    choice = choice._replace(precomputed=isinstance(model.kernel, Precomputed))
    if model.kind != "one_class":
        choice = choice._replace(many_classes=len(model.classes) > 2)
        return read_data(path, choice._replace(role="classes" if model.classes else "targets"))
    choice = choice._replace(role="nothing")
    with suppress(InputError):
        data = read_data(path, choice)
        used = model.vectors.shape[1] - (0 not in sparse.csr_array(model.vectors).indices)
        if data.label_column or choice.features or choice.precomputed or data.X.shape[1] <= used:
            return data
    return read_data(path, choice._replace(labelled=True))


def _labels(model: ModelFile, data: Dataset) -> Vector:
    """Return the labels as the numbers that LIBSVM needs."""
    if not model.classes:
        return np.ones(len(data.lines)) if model.kind == "one_class" else targets_of(data)
    y = np.array([number(label.replace(",", ".")) for label in data.labels], dtype=float)
    for i in np.flatnonzero(~np.isfinite(y)):
        why = complaint(data.labels[i], number(data.labels[i]))
        raise InputError(
            f"row {data.lines[i]}, {data.label_column}: {why}. A model file has numbers for "
            "labels; if they are in another column, name it with --label"
        )
    for i in np.flatnonzero(~np.isin(y, model.classes)) if len(model.classes) == 2 else []:
        classes = ",".join(f"{label:.17g}" for label in model.classes)
        raise InputError(
            f"row {data.lines[i]} has the label {y[i]:g}, which the model lacks; keep its own "
            f"rows with --classes {classes}, or name another column with --label"
        )
    return y


def _matched(model: ModelFile, data: Dataset) -> tuple[Index, Index]:
    """Return a number for each row and each support vector, equal where they are one point."""
    X, numbers = data.X, data.feature_numbers
    if numbers is not None and isinstance(model.kernel, Precomputed):  # known by serial number
        return point_numbers(numbers[:, None], model.vectors, None)
    # A LIBSVM file's features keep their numbers. Other columns were numbered for training.
    numberings = [] if numbers is None else [numbers]
    if numbers is None or numbers[-1] > np.count_nonzero(numbers):  # some were set aside
        numberings += [np.arange(X.shape[1]) + start for start in (1, 0)]
    rows, errors = sparse.csr_array(X), []
    for numbering in numberings:
        numbered = sparse.csr_array(
            (rows.data, numbering[rows.indices], rows.indptr), (X.shape[0], numbering[-1] + 1)
        )
        try:
            return point_numbers(numbered, model.vectors, VECTOR_DIGITS)
        except InputError as error:
            errors.append(error)
    raise InputError(f"{errors[0]}. If it was trained on fewer columns, use --ignore or --features")
