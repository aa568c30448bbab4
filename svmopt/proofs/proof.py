"""A verified proof, and its file."""

import json
import math
import os
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from svmopt.errors import InputError, NotOptimalError
from svmopt.io.files import replacing
from svmopt.proofs import verifier

__all__ = ["Proof", "verify"]

_TIGHT = Fraction(1, 10**20)  # the relative width at which bounds count as a finished proof
_DIGITS, _SHORT_BITS, _LISTED = 30, 128, 12  # how much is printed


@dataclass(frozen=True, repr=False)
class Proof:
    """What has been proved about the float64 numbers given. Print it for the statement.

    What does not apply, or was not proved, is None.

    Attributes
    ----------
    exact : bool
        Whether the optimum, or the witness, is known exactly.
    objective : tuple of two Fraction
        Bounds on the optimum, equal when exact. The upper one is ``math.inf`` if none is known.
    alpha, w, b_interval : tuple of Fraction
        One optimal α; w for the linear kernel; the ends of the optimal b.
    alpha_unique : bool
        Whether no other α is optimal.
    support : tuple of int
        The rows with α > 0: in `alpha`, or for the Gaussian kernel at every optimum.
    undecided : tuple of int
        The rows shown neither to be support vectors nor not to be.
    witness : tuple of Fraction
        If no hard margin exists, weights that give both classes the same mean.
    """

    exact: bool
    _content: dict[str, Any]
    objective: tuple[Fraction, Any] | None = None
    alpha: tuple[Fraction, ...] | None = None
    w: tuple[Fraction, ...] | None = None
    b_interval: tuple[Fraction, ...] | None = None
    alpha_unique: bool | None = None
    support: tuple[int, ...] | None = None
    undecided: tuple[int, ...] | None = None
    witness: tuple[Fraction, ...] | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the self-contained proof file.

        Parameters
        ----------
        path : path
            It is written whole or not at all.
        """
        fields = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in self._content.items())
        with replacing(Path(path)) as scratch:
            scratch.write_text("{\n" + ",\n".join(fields) + "\n}\n", encoding="utf-8")

    def __repr__(self) -> str:
        problem = self._content["problem"]
        kernel = ", ".join(
            f"{key} = {problem['kernel'][key]!a}"
            for key in ("name", "gamma", "degree", "coef0")
            if key in problem["kernel"]
        )
        facts = {
            "problem": f"{len(problem['y'])} rows, C = {problem['C']}, kernel "
            + kernel.removeprefix("name = ")
        }
        if self.objective is None:
            title = "Proved: the classes are not separable"
            facts["witness"] = _listed(
                [f"row {i}: {_shown(x)}" for i, x in enumerate(self.witness or ()) if x]
            )
        elif self.exact:
            title = "Proved: the exact optimum"
            facts |= {"objective": _shown(self.objective[0])}
            facts |= {"w": _listed(list(map(_shown, self.w)))} if self.w else {}
            facts["b"] = " to ".join(dict.fromkeys(map(_shown, self.b_interval or ())))
            facts["alpha"] = (
                "is unique" if self.alpha_unique else "is not unique; the support is of one optimum"
            )
        else:
            title = (
                "Proved: rigorous bounds"
                if is_finished(self)
                else "NO proof of the optimum within the limits; these bounds are rigorous"
            )
            facts["at least"] = str(rounded(self.objective[0], _DIGITS, up=False))
            facts["at most"] = str(rounded(self.objective[1], _DIGITS, up=True))
        for name, rows in [
            ("support vectors", self.support),
            ("undecided", None if self.exact else self.undecided),
        ]:
            if rows is not None:
                facts[name] = (
                    f"{len(rows)}: rows {_listed(list(map(str, rows)))}" if rows else "none"
                )
        lines = [f"  {name:<17}{fact}" for name, fact in facts.items()]
        return "\n".join(
            [title, *lines, "This is about the float64 numbers given; rows count from 0."]
        )


def is_finished(proof: Proof) -> bool:
    """Say whether a proof is exact, or has bounds within 1e-20 of each other."""
    lower, upper = proof.objective or (0, 0)
    return proof.exact or (upper != math.inf and upper - lower < _TIGHT * lower)


def rounded(value: Any, digits: int, *, up: bool) -> Decimal:
    """Round a fraction, or infinity, to so many digits in a given direction."""
    if value == math.inf:
        return Decimal(value)
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator))


def _shown(value: Fraction) -> str:
    if value.numerator.bit_length() + value.denominator.bit_length() <= _SHORT_BITS:
        return str(value)
    return f"≈ {rounded(value, 16, up=value < 0)} (a long fraction)"


def _listed(texts: list[str]) -> str:
    long = [text.removesuffix(" (a long fraction)") for text in texts[:_LISTED]]
    return ", ".join(long) + ", …" * (len(texts) > _LISTED)


def verified(content: bytes) -> Proof:
    """Return the proof in a file's contents, holding nothing that the verifier has not checked."""
    try:
        file = verifier.check(content)
    except verifier.Rejected as reason:
        raise NotOptimalError(f"the proof is rejected: {reason}") from None

    def numbers(key: str) -> Any:
        return file[key] and tuple(
            math.inf if x == "inf" else verifier.fraction(x) for x in file[key]
        )

    def rows(key: str) -> Any:
        return None if file[key] is None else tuple(map(int, file[key]))

    if file["kind"] == "witness":
        return Proof(True, file, witness=numbers("witness"))
    if file["kind"] == "bounds":
        return Proof(
            False, file, numbers("objective"), support=rows("support"), undecided=rows("undecided")
        )
    exact = map(numbers, ["objective", "alpha", "w", "b_interval"])
    return Proof(True, file, *exact, file["alpha_unique"], rows("support"), ())  # type: ignore[call-arg]


def verify(path: str | os.PathLike[str]) -> Proof:
    """Recompute every claim in a proof file.

    Parameters
    ----------
    path : path
        A file from `Proof.save`.

    Returns
    -------
    Proof

    Raises
    ------
    NotOptimalError
        If the file is not a valid proof, with the reason.
    InputError
        If it cannot be read at all.
    """
    try:
        with open(path, "rb") as file:
            return verified(file.read(verifier.MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
