"""A verified proof, and its file."""

import json
import math
import os
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.errors import InputError, NotOptimalError, row_number
from svmopt.base.notebooks import html_table
from svmopt.io.files import replacing
from svmopt.proofs import verifier

_TIGHT = Fraction(1, 10**20)  # the relative width at which bounds count as a finished proof
_CONIC_TIGHT = Fraction(1, 10**6)  # the same with curved cones: the default tolerance of certify
_CONIC_ZERO = Fraction(1, 10**9)  # of the largest cost: about 0, no width is relatively small
_DIGITS, _SHORT_BITS, _LISTED = 30, 80, 12  # how much is printed
_UNFINISHED = "NO proof of the optimum within the limits; these bounds are rigorous"
_NO_INTERIOR = (
    "The {} bound is infinite, as no feasible point of the {} was found. A proof needs an interior "
    "point, strictly inside the curved cones: there is none, or the search met its limits."
)
_UNIQUE = {
    True: "is unique",
    False: "is not unique; the support is of one optimum",
    None: "is not shown to be unique; the support is of one optimum",
}


class _Printable(Fraction):
    """A fraction that prints at any length. Python refuses an int of over 4,300 digits."""

    __slots__ = ()

    def __str__(self) -> str:
        return f"{Decimal(self.numerator)}/{Decimal(self.denominator)}".removesuffix("/1")

    def __repr__(self) -> str:
        return f"Fraction({Decimal(self.numerator)}, {Decimal(self.denominator)})"


@dataclass(frozen=True, repr=False)
class Proof:
    """What has been proved about the float64 numbers given. Print it for the statement.

    What does not apply, or was not proved, is None.

    Attributes
    ----------
    exact : bool
        Whether the optimum, or the witness, is known exactly.
    objective : tuple of two Fraction
        Bounds on the optimum, equal when exact. One that is not known is ``±math.inf``. For a
        maximised program they bound the maximum. A program with curved cones has just bounds, each
        of which needs an interior point.
    alpha, w, b_interval : tuple of Fraction
        One optimal α; w for the linear kernel, or a program's vector named w;
        the ends of the optimal b.
    alpha_unique : bool
        Whether no other α is optimal.
    support : tuple of int
        The rows with α > 0: in `alpha`, or for the Gaussian kernel at every optimum.
    undecided : tuple of int
        The rows shown neither to be support vectors nor not to be.
    witness : tuple of Fraction
        If no hard margin exists, weights that give both classes the same mean. For a reduced
        program, weights on its rows that give a contradiction, or a ray in its variables. The
        printed proof states these by your own constraints and variables.
    kind : str
        ``"exact"``, ``"bounds"`` or ``"witness"`` (not separable); for a program, also
        ``"infeasible"`` or ``"unbounded"``.
    values : dict
        A program's variables by name, each a Fraction or an array of them in its shape: an optimum
        if `kind` is ``"exact"``, and otherwise a feasible point. A repeated name gets ``#2``.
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
    values: dict[str, Any] | None = field(default=None, compare=False)

    @property
    def kind(self) -> str:
        """What sort of thing has been proved."""
        return str(self._content["kind"])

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
        title, facts, notes = self._statement()
        return "\n".join([title, *(f"  {name:<16} {fact}" for name, fact in facts), *notes])

    def _repr_html_(self) -> str:
        return html_table(*self._statement())

    def _statement(self) -> "_Statement":
        if self._content["format"] != 1:
            return _program_statement(self)
        facts = {"problem": _described(self._content["problem"])}
        if self.objective is None:
            title = "Proved: the classes are not separable"
            weights = enumerate(self.witness or ())
            facts["witness"] = _listed(
                [f"row {row_number(i)}: {_shown(x)}" for i, x in weights if x]
            )
        elif self.exact:
            title = "Proved: the exact optimum"
            facts |= {"objective": _shown(self.objective[0])}
            facts |= {"w": _listed(list(map(_shown, self.w)))} if self.w else {}
            facts["b"] = " to ".join(map(_shown, dict.fromkeys(self.b_interval or ())))
            facts["alpha"] = _UNIQUE[self.alpha_unique]
        else:
            title = "Proved: rigorous bounds" if is_finished(self) else _UNFINISHED
            facts["at least"] = str(rounded(self.objective[0], _DIGITS, ROUND_FLOOR))
            facts["at most"] = str(rounded(self.objective[1], _DIGITS, ROUND_CEILING))
        if self.support is not None:
            facts["support vectors"] = _rows(self.support) or "none proved"
        if self.undecided is not None and not self.exact:
            facts["undecided"] = _rows(self.undecided) or "none"
            facts["other rows"] = "have α = 0 at every optimum"
        rows = "are the data file's line numbers" if row_number(0) else "count from 0"
        return _stated(
            title, [*facts.items()], f"This is about the float64 numbers given; rows {rows}."
        )


class _Statement(NamedTuple):
    title: str
    facts: list[tuple[str, str]]
    notes: list[str]


def _stated(title: str, facts: list[tuple[str, str]], *notes: str) -> _Statement:
    if any("…" in name + fact or "≈" in fact for name, fact in facts):
        notes = ("The saved proof holds in full what is shortened here by ≈ or ….", *notes)
    return _Statement(title, facts, list(notes))


def _program_statement(proof: Proof) -> _Statement:
    problem, notes = proof._content["problem"], []
    goal = "minimum" if problem["sign"] > 0 else "maximum"
    facts = [
        ("reduced program", f"variables: {len(problem['c'])}, constraints: {len(problem['b'])}")
    ]
    low, high = proof.objective or (None, None)
    if proof.kind == "exact":
        title = f"Proved: the exact {goal}"
        facts.append(("objective", _shown(low)))
    elif proof.kind == "bounds":
        title = f"Proved: rigorous bounds on the {goal}" if is_finished(proof) else _UNFINISHED
        facts.append(("at least", str(rounded(low, _DIGITS, ROUND_FLOOR))))
        facts.append(("at most", str(rounded(high, _DIGITS, ROUND_CEILING))))
        sides = ["dual", "program"] if problem["sign"] > 0 else ["program", "dual"]
        for end, bound, side in zip(["lower", "upper"], [low, high], sides, strict=True):
            if bound in (-math.inf, math.inf) and _is_curved(problem):
                notes.append(_NO_INTERIOR.format(end, side))
    else:
        title = f"Proved: the program is {proof.kind}"
        facts += _witness(proof)
        notes.append(f"Rounded data can be exactly {proof.kind} though solvers find an optimum.")
    if proof.values and proof.kind != "exact":
        notes.insert(0, "The values are of a feasible point.")
    facts += [(name, _entries(value)) for name, value in (proof.values or {}).items()]
    facts = [(_printable(name), _printable(fact)) for name, fact in facts]
    return _stated(title, facts, *notes, "This is about the reduced program's float64 numbers.")


def _witness(proof: Proof) -> list[tuple[str, str]]:
    """List a witness in the user's terms or, for format 2, by the reduced program's numbers."""
    unbounded = proof.kind == "unbounded"
    if proof._content["format"] == 3:
        return _ray(proof) if unbounded else _contradiction(proof)
    label, entry = ("ray", "x") if unbounded else ("witness", "row")
    used = [f"{entry} {i}: {_shown(x)}" for i, x in enumerate(proof.witness or ()) if x]
    return [(label, _listed(used))]


def _ray(proof: Proof) -> list[tuple[str, str]]:
    """List the named variables that move along the ray."""
    try:
        steps = _values(proof._content["problem"], proof.witness or ())
    except verifier.TooLarge:
        return [("ray", "too long to print")]
    return [(f"ray in {name}", _entries(step)) for name, step in steps.items() if np.any(step)]


def _contradiction(proof: Proof) -> list[tuple[str, str]]:
    """List what a witness combines, each with the weights of its rows."""
    weights: dict[str, list[Fraction]] = {}
    for name, weight in zip(proof._content["names"], proof.witness or (), strict=True):
        if weight:
            weights.setdefault(name, []).append(weight)
    lines = [f"{name}: {_entries(each)}" for name, each in weights.items()]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"… and {len(lines) - _LISTED} more"]
    return [("" if k else "witness", line) for k, line in enumerate(lines)]


def _entries(values: Any) -> str:
    return _listed(list(map(_shown, np.ravel(values)[: _LISTED + 1])))


def _printable(text: str) -> str:
    """Escape control characters, so that a name from a file cannot act on a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _is_curved(problem: dict[str, Any]) -> bool:
    return any(cone["kind"] not in verifier.LINEAR for cone in problem.get("cones", []))


def is_narrow(lower: Any, upper: Any, width: Fraction) -> bool:
    """Say whether two bounds, which may be infinite, are within a relative width."""
    finite = math.inf not in (-lower, upper)
    return finite and upper - lower <= width * min(abs(lower), abs(upper))


def is_finished(proof: Proof) -> bool:
    """Say whether a proof is exact or, where none can be, has bounds that are narrow enough."""
    problem, (lower, upper) = proof._content["problem"], proof.objective or (0, 0)
    if proof.exact:
        return True
    if proof._content["format"] == 1:
        return problem["kernel"]["name"] == "rbf" and is_narrow(lower, upper, _TIGHT)
    costs = [*problem["c"], *(a for row in problem["P"] for _, a in row)]
    zero = _CONIC_ZERO * Fraction(max(map(abs, costs), default=0))
    vanishes = -zero <= lower <= 0 <= upper <= zero
    return _is_curved(problem) and (vanishes or is_narrow(lower, upper, _CONIC_TIGHT))


def rounded(value: Any, digits: int, rounding: str = ROUND_HALF_EVEN) -> Decimal:
    """Round a fraction, or infinity, to so many digits."""
    if abs(value) == math.inf:
        return Decimal(value)
    return Context(digits, rounding).divide(Decimal(value.numerator), Decimal(value.denominator))


def _described(problem: dict[str, Any]) -> str:
    parameters = [f", {key} = {x}" for key, x in problem["kernel"].items() if key != "name"]
    rows = f"{len(problem['y'])} {'weighted ' * (set(problem['weights']) != {1})}rows"
    return f"{rows}, C = {problem['C']}, kernel {problem['kernel']['name']!r}" + "".join(parameters)


def _shown(value: Any) -> str:
    short = value.numerator.bit_length() + value.denominator.bit_length() <= _SHORT_BITS
    return str(value) if short else f"≈ {rounded(value, 16)}"


def _listed(texts: list[str]) -> str:
    return ", ".join(texts[:_LISTED]) + ", …" * (len(texts) > _LISTED)


def _rows(rows: tuple[int, ...]) -> str:
    return f"{len(rows)}: rows {_listed([str(row_number(i)) for i in rows])}" if rows else ""


def sealed(file: dict[str, Any]) -> Proof:
    """Add the checksum to a file, and return its claims if the verifier accepts them."""
    return proof_in(verifier.check(json.dumps(file | {"sha256": verifier.digest(file)}).encode()))


def recording(proof: Proof, set_aside: dict[str, Any]) -> Proof:
    """Return the proof with a record of what its data file had besides, if anything."""
    file = proof._content | ({"set_aside": set_aside} if set_aside else {})
    return replace(proof, _content=file | {"sha256": verifier.digest(file)})


def set_aside_in(proof: Proof) -> dict[str, Any]:
    """Return what `recording` put in a proof."""
    return dict(proof._content.get("set_aside", {}))


def _values(problem: dict[str, Any], x: tuple[Fraction, ...]) -> dict[str, Any]:
    program = verifier.Program(problem)
    entries = map(_Printable, program.entries_of(list(x)))
    return {
        name: np.fromiter(entries, object, len(S)).reshape(shape, order="F")[()]
        for name, (shape, S) in program.variables.items()
    }


def proof_in(file: dict[str, Any]) -> Proof:
    """Return the claims of a file that the verifier has accepted."""

    def numbers(key: str) -> Any:
        return file.get(key) and tuple(
            float(x) if x in ("inf", "-inf") else _Printable(verifier.fraction(x))
            for x in file[key]
        )

    def rows(key: str) -> Any:
        return None if file[key] is None else tuple(map(int, file[key]))

    if file["format"] != 1:
        values = _values(file["problem"], numbers("x")) if file.get("x") else None
        w = values.get("w") if values and file["kind"] == "exact" else None
        return Proof(
            file["kind"] != "bounds",
            file,
            numbers("objective"),
            w=tuple(w) if isinstance(w, np.ndarray) and w.ndim == 1 else None,
            witness=numbers("witness"),
            values=values,
        )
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
            return proof_in(verifier.check(file.read(verifier.MAX_BYTES + 1)))
    except verifier.Rejected as reason:
        raise NotOptimalError(f"the proof is rejected: {reason}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
