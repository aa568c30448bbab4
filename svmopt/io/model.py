"""LIBSVM's model files: a header of keywords, then after "SV" a line per support vector."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.base.errors import InputError
from svmopt.io.dataset import number
from svmopt.io.files import quoted, read_text, replacing
from svmopt.io.libsvm import parse_pairs
from svmopt.kernels import KERNELS, Kernel, kernel_named, name_of, parameters_of

VECTOR_DIGITS = 8  # that LIBSVM writes of a support vector's values
_KINDS = ["c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"]
_KERNEL_NAMES = {"polynomial" if k == "poly" else k: k for k in KERNELS}  # by LIBSVM's spelling


class ModelFile(NamedTuple):
    """A model as LIBSVM saves it, which is without C, ν, ε or row numbers."""

    kind: str
    kernel: Kernel
    classes: list[float]  # in the file's order; of each pair, the first is +1
    counts: Index
    dual_coef: Matrix
    intercepts: Vector  # the file's rho is −b
    vectors: Rows  # column k holds feature k; if precomputed, feature 0 is the row's serial number


def read_model(path: Path) -> ModelFile:
    """Read a model file."""
    try:
        return _parse(read_text(path))
    except InputError as error:
        raise InputError(f"{path} cannot be read as a LIBSVM model: {error}") from None


def write_model(path: Path, model: ModelFile) -> None:
    """Write a model file, with all the digits of each number."""
    spelling = next(word for word, name in _KERNEL_NAMES.items() if name == name_of(model.kernel))
    header = {key: [getattr(model.kernel, key)] for key in parameters_of(_KERNEL_NAMES[spelling])}
    header |= {"nr_class": [len(model.dual_coef) + 1], "total_sv": [model.counts.sum()]}
    header["rho"] = list(-model.intercepts)
    if model.classes:
        header |= {"label": model.classes, "nr_sv": list(model.counts)}
    vectors = sparse.csr_array(model.vectors).sorted_indices()
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="\n") as file:
        print("svm_type", model.kind, file=file)
        print("kernel_type", spelling, file=file)
        for key, values in header.items():
            print(key, *(f"{x:.17g}" for x in values), file=file)
        print("SV", file=file)
        for coef, ends in zip(model.dual_coef.T, itertools.pairwise(vectors.indptr), strict=True):
            pairs = zip(vectors.indices[slice(*ends)], vectors.data[slice(*ends)], strict=True)
            print(*(f"{x:.17g}" for x in coef), *(f"{k}:{x:.17g}" for k, x in pairs), file=file)


def _parse(text: str) -> ModelFile:
    lines = iter(
        [(k, words) for k, line in enumerate(text.split("\n"), 1) if (words := line.split())]
    )
    above = itertools.takewhile(lambda line: line[1][0].lower() != "sv", lines)
    header = {words[0].lower(): words[1:] for _, words in above}

    def word(key: str, *options: str) -> str:
        if (value := " ".join(header.get(key, [])).lower()) not in options:
            raise InputError(
                f"{key} is {quoted(value) if value else 'missing'}; supported are "
                f"{', '.join(options)}"
            )
        return value

    def numbers(key: str, count: float = 1) -> Vector:
        return _numbers(header.get(key, []), count, f"its {key} line")

    kind = word("svm_type", *_KINDS)
    name = _KERNEL_NAMES[word("kernel_type", *_KERNEL_NAMES)]
    chosen = kernel_named(name, **{key: numbers(key).item() for key in parameters_of(name)})
    k, rows = int(numbers("nr_class")[0]), list(lines)
    intercepts = -numbers("rho", k * (k - 1) / 2)
    if k < 2 or (k > 2 and not kind.endswith("svc")):
        raise InputError(f"nr_class is {k}, which does not fit {kind}")
    classes, counts = (
        (numbers("label", k), numbers("nr_sv", k))
        if kind.endswith("svc")
        else (np.empty(0), numbers("total_sv"))
    )
    if (
        not numbers("total_sv")[0] == counts.sum() == len(rows)
        or (counts < 0).any()
        or (counts % 1).any()
    ):
        raise InputError(
            f"it has {len(rows)} support vectors, not as total_sv and nr_sv say; is it cut off?"
        )
    dual_coef = np.array([_numbers(words[: k - 1], k - 1, f"row {line}") for line, words in rows])
    vectors, faults = parse_pairs((line, words[k - 1 :]) for line, words in rows)
    for why in faults.values():
        raise InputError(why)
    return ModelFile(
        kind,
        chosen,
        classes.tolist(),
        counts.astype(np.intp),
        dual_coef.reshape(-1, k - 1).T,
        intercepts,
        vectors,
    )


def _numbers(words: list[str], count: float, place: str) -> Vector:
    values = np.array([number(word) for word in words], dtype=float)
    if len(values) != count or not np.isfinite(values).all():
        raise InputError(f"{place} needs {count:g} finite number{'s' * (count != 1)}")
    return values
