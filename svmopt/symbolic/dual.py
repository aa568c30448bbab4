"""A derived dual, and how it is shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy as sp

from svmopt.symbolic.algebra import Expr, expand
from svmopt.symbolic.printing import written

if TYPE_CHECKING:
    import cvxpy


@dataclass(frozen=True, eq=False, repr=False)
class Dual:
    """What `dualize` derives. Printed, it gives every step and the KKT conditions.

    Attributes
    ----------
    lagrangian : sympy.MatrixExpr
        The objective, less each multiplier times its constraint.
    stationarity : mapping
        By variable, the Lagrangian's gradient, which must be 0.
    solution : mapping
        By variable, its value in terms of the multipliers, where stationarity fixes it.
    objective : sympy.MatrixExpr
        The dual's objective, to be maximised.
    nonnegative, zero : tuple of sympy.MatrixExpr
        The dual's constraints.
    """

    lagrangian: Expr
    stationarity: Mapping[Expr, Expr]
    solution: Mapping[Expr, Expr]
    objective: Expr
    nonnegative: tuple[Expr, ...]
    zero: tuple[Expr, ...]
    _inequalities: Mapping[Expr, Expr]  # the primal's constraints, by multiplier
    _equalities: Mapping[Expr, Expr]
    _constant: Expr  # the objective is this, less ½xᵀHx at each variable's solution
    _curvatures: Mapping[Expr, Expr]  # H, by variable

    def to_cvxpy(self, **data: Any) -> "cvxpy.Problem":
        """Return the dual on given data, as a program to solve.

        Parameters
        ----------
        **data
            A number or array for each symbol, by name. Sizes follow from the shapes.

        Returns
        -------
        cvxpy.Problem
            Its ``var_dict`` holds the multipliers, as columns.
        """
        from svmopt.symbolic.numeric import dual_program

        return dual_program(self, data)

    def latex(self) -> str:
        """Return the derivation as LaTeX, in an ``align*`` environment."""
        lines = [
            rf"&\text{{{title * (k == 0)}}} && {line}"
            for title, section in self._sections(latex=True).items()
            for k, line in enumerate(section)
        ]
        return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"

    def _sections(self, *, latex: bool) -> dict[str, list[str]]:
        ge, times, definite = (r"\ge", r"\circ", r"\succ") if latex else ("≥", "∘", "≻")

        def show(expr: Expr) -> str:
            return written(expr, latex=latex)

        def constraints(nonnegative: Any, zero: Any) -> list[str]:
            return [f"{show(g)} {ge} 0" for g in nonnegative] + [f"{show(h)} = 0" for h in zero]

        unsure = [H for H in self._curvatures.values() if not _plainly_positive(H)]
        sections = {
            "Lagrangian": [show(self.lagrangian)],
            "assuming": [f"{show(H)} {definite} 0" for H in unsure],
            "which gives": [f"{show(x)} = {show(value)}" for x, value in self.solution.items()],
            "dual: maximise": [show(self.objective)],
            "subject to": constraints(self.nonnegative, self.zero),
            "KKT: primal feasibility": constraints(
                self._inequalities.values(), self._equalities.values()
            ),
            "KKT: dual feasibility": constraints(self._inequalities, []),
            "KKT: complementarity": [
                f"{show(m)} {times} ({show(g)}) = 0" for m, g in self._inequalities.items()
            ],
        }
        gradients = constraints([], self.stationarity.values())
        first = {"Lagrangian": sections["Lagrangian"], "stationarity": gradients}
        return first | sections | {"KKT: stationarity": gradients}

    def __repr__(self) -> str:
        return "\n".join(
            f"{title * (k == 0):25}{line}"
            for title, section in self._sections(latex=False).items()
            for k, line in enumerate(section)
        )

    def _repr_latex_(self) -> str:
        return self.latex()


def _plainly_positive(H: Expr) -> bool:
    """Say whether H is a positive multiple of the identity."""
    terms = expand(H)
    return list(terms) == [()] and bool(sp.S(terms[()]).is_positive)
