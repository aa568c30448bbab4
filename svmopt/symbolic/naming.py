"""Give each symbol a name of its own."""

import itertools
from collections.abc import Iterable

from sympy.printing.pretty.pretty_symbology import greek_unicode

from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.engine import Derivation

_SPELLED = {letter: name for name, letter in greek_unicode.items()} | {"λ": "lambda"}
_KEPT = "alpha beta gamma delta eta theta kappa tau".split()  # noqa: SIM905
_SLACKS = "mu nu lambda zeta".split()  # noqa: SIM905
_MATRICES = ("Z", "Lambda", "Gamma", "Omega")  # for a symmetric multiplier


class Names:
    """The names in use. A Greek letter and its spelling are one name."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {_SPELLED.get(name, name) for name in taken}

    def copy(self) -> "Names":
        """Return the same names, to add to apart."""
        return Names(self._taken)

    def take(self, *wishes: str) -> str:
        """Return the first wish that is free, or else the first with a number."""
        numbered = (f"{wishes[0]}_{k}" for k in itertools.count(2))
        free = (
            x for x in itertools.chain(wishes, numbered) if _SPELLED.get(x, x) not in self._taken
        )
        self._taken.add(_SPELLED.get(name := next(free), name))
        return name


def multiplier_names(trial: Derivation, names: Names) -> list[str]:
    """Name each multiplier: by its label; α, β, … if it stays; μ, ν or u, v if it goes."""
    labels = [c.name and names.take(c.name) for c in trial.primal.constraints]
    chosen = dict(zip(trial.multipliers, labels, strict=False))

    def rank(m: Expr) -> tuple[bool, bool]:
        return m.shape == (1, 1), not any(g.has([m]) for g in trial.nonnegative)

    for m in (m for m in trial.multipliers if m in trial.symmetric and m.rows != 1):
        chosen[m] = chosen.get(m) or names.take(*_MATRICES)
    for m in sorted(trial.remaining, key=rank):
        chosen[m] = chosen.get(m) or names.take(*_KEPT)
    hidden = {step.multipliers[0] for step in trial.steps if step.conjugate.linear}
    for m in sorted(trial.multipliers, key=hidden.__contains__):
        chosen[m] = chosen.get(m) or names.take(*(_SLACKS if m in chosen else "uvqrs"))
    return [str(chosen[m]) for m in trial.multipliers]
