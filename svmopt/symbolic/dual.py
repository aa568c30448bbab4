"""`dualize`, and what it returns."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import cvxpy as cp
import sympy as sp

from svmopt.base.errors import InputError
from svmopt.problem import Problem
from svmopt.solution import Solution
from svmopt.symbolic import from_cvxpy, from_problem, from_sympy, layout, report
from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.engine import Derivation, Primal, derive
from svmopt.symbolic.naming import Names, multiplier_names
from svmopt.symbolic.numeric import bind, dual_program, on_parameters
from svmopt.symbolic.simplifying import use_optimality, use_stationarity
from svmopt.symbolic.symbols import Symbols


@dataclass(frozen=True, eq=False, repr=False)
class Dual:
    """What `dualize` derives. Printed, it gives every step and the KKT conditions.

    Attributes
    ----------
    lagrangian : sympy.MatrixExpr
        The objective, less each multiplier times its constraint. A maximised one is negated first.
    stationarity : mapping
        By variable, the Lagrangian's gradient, which must be 0.
    solution : mapping
        By variable, its value in terms of the multipliers, where stationarity fixes it.
    objective : sympy.MatrixExpr
        The dual's objective, to be maximised; or minimised, if the program is maximised.
    nonnegative, zero : tuple of sympy.MatrixExpr
        The dual's constraints.
    semidefinite : tuple of sympy.MatrixExpr
        Its constraints G ⪰ 0. A semidefinite constraint's multiplier is a symmetric matrix.
    """

    lagrangian: Expr
    stationarity: Mapping[Expr, Expr]
    solution: Mapping[Expr, Expr]
    objective: Expr
    nonnegative: tuple[Expr, ...]
    zero: tuple[Expr, ...]
    _sections: Callable[..., dict[str, list[layout.Line]]]
    _program: Callable[[Mapping[str, Any]], cp.Problem]
    semidefinite: tuple[Expr, ...] = ()

    def to_cvxpy(self, **data: Any) -> cp.Problem:
        """Return the dual on given data, as a program whose optimum is the primal's.

        Parameters
        ----------
        **data
            Numbers, arrays or sparse matrices, by name. Sizes follow from the shapes. A CVXPY
            parameter or array that is left out has its present value.

        Returns
        -------
        cvxpy.Problem
            Its ``var_dict`` holds the multipliers; for a program in SymPy, as columns.
        """
        return self._program(data)

    def text(self, style: str = "matrix", steps: bool = True) -> str:
        """Return the derivation as Unicode text, which is what ``print`` shows.

        Parameters
        ----------
        style : {"matrix", "sums"}
            With matrices, as 𝟏ᵀα; or with indices, as Σᵢ αᵢ.
        steps : bool
            If false, give just the dual, its constraints, and the variables that it fixes.

        Returns
        -------
        str
        """
        return layout.as_text(self._lines(style, steps))

    def latex(self, style: str = "matrix", steps: bool = True) -> str:
        """Return the derivation as LaTeX, in ``align*`` environments.

        Parameters
        ----------
        style : {"matrix", "sums"}
        steps : bool
            As for `text`.

        Returns
        -------
        str
            It needs the packages amsmath and amssymb.
        """
        return layout.as_latex(self._lines(style, steps))

    def _lines(self, style: str, steps: bool) -> dict[str, list[layout.Line]]:
        if style not in ("matrix", "sums"):
            raise InputError(f'style must be "matrix" or "sums", not {style!r}')
        return self._sections(style=style, with_steps=steps)

    def __repr__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return self.latex()


def dualize(
    objective: Any,
    variables: Sequence[Expr] | None = None,
    *,
    nonnegative: Mapping[str, Expr] | None = None,
    zero: Mapping[str, Expr] | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Dual:
    """Derive the dual of a convex program, in symbols.

    Parameters
    ----------
    objective : cvxpy.Problem, Problem, or sympy.MatrixExpr of shape (1, 1)
        A program, whose parameters stay symbols and need no values. A multiplier takes its
        constraint's label. Or a problem of any model, whose X, y, C and data keep their names;
        with a kernel, X stands for the features, printed φ(X). Or, in SymPy, a quadratic to
        minimise that couples no two variables.
    variables : list of sympy.MatrixSymbol
        For SymPy: the unknowns, as columns. A scalar such as b has the shape (1, 1).
    nonnegative, zero : mapping of str to sympy.MatrixExpr, optional
        For SymPy: the constraints g ≥ 0 and h = 0, each under its multiplier's name.
    sizes : mapping of str to int, optional
        Names for the lengths in a program or a problem, such as ``{"n": 23, "d": 4}``. A scalar
        parameter of such a name stands for that length, as in C/n; a plain number stays as it is.

    Returns
    -------
    Dual
        From the Lagrangian objective − Σ λᵀg − Σ νᵀh. Print it, or call ``.latex()``.

    Raises
    ------
    InputError
        If the program cannot be taken, naming the atom or the term that is in the way.
    """
    if isinstance(objective, Solution):
        raise InputError("a dual belongs to a problem, not to a Solution; pass solution.problem")
    if not isinstance(objective, cp.Problem | Problem):
        if variables is None or sizes is not None:
            raise InputError(
                "give a cvxpy.Problem or svmopt's Problem; or a SymPy objective and its variables, "
                "with no sizes"
            )
        return _of_sympy(objective, variables, nonnegative, zero)
    if (variables, nonnegative, zero) != (None, None, None):
        raise InputError("a problem holds its own variables and constraints; pass just sizes=")
    if isinstance(objective, Problem):
        found = from_problem.read(objective, sizes)
    else:
        symbols = Symbols(objective, {} if sizes is None else sizes)
        found = from_problem.Reading(from_cvxpy.read(objective, symbols), symbols)
    symbols, fixed_sizes = found.symbols, found.fixed_sizes
    dual = _derived(found.primal, symbols.names, (use_stationarity, use_optimality))
    program = partial(on_parameters, dual, symbols, fixed=found.fixed, fixed_sizes=fixed_sizes)
    L = report.lagrangian(dual)
    notes = {"fixed_sizes": fixed_sizes, "feature_maps": found.feature_maps}
    return _published(dual, L, symbols.names, program, lambda x: x.expr, symbols.unnamed, **notes)


def _of_sympy(objective: Expr, variables: Sequence[Expr], nonnegative: Any, zero: Any) -> Dual:
    primal, L, data = from_sympy.read(objective, variables, nonnegative, zero)
    names = Names(symbol.name for symbol in [*data, *primal.variables])
    dual = _derived(primal, names, (use_stationarity,))
    return _published(dual, L, names, partial(_on_data, dual, data), from_sympy.in_products)


def _derived(
    primal: Primal, names: Names, rules: Sequence[Callable[[Derivation], None]]
) -> Derivation:
    """Derive twice, since a multiplier's name depends on whether it stays."""

    def simplified(names: Any) -> Derivation:
        dual = derive(primal, iter(names))
        for rule in rules:
            rule(dual)
        return dual

    return simplified(multiplier_names(simplified(f"#{k}" for k in itertools.count()), names))


def _published(
    dual: Derivation,
    L: Expr,
    names: Names,
    program: Any,
    expr: Any,
    unnamed: Sequence[Expr] = (),
    **notes: Any,
) -> Dual:
    kernels = [names.take("K", "L", "G") for _ in range(len(L.atoms(sp.MatrixSymbol)) + 1)]
    signs_first = sorted(dual.nonnegative, key=lambda g: g.factor not in dual.multipliers)
    balances = (
        -h if all(c.could_extract_minus_sign() for c in h.terms.values()) else h
        for h in dual.zero.values()
    )
    return Dual(
        lagrangian=L,
        stationarity={x: expr(g) for x, g in report.shown_stationarity(dual).items()},
        solution={x: expr(value) for x, value in dual.solution.items()},
        objective=expr(dual.objective * dual.primal.sign),
        nonnegative=tuple(map(expr, signs_first)),
        zero=tuple(map(expr, balances)),
        _sections=partial(report.sections, dual, L, kernels, unnamed, with_decision=True, **notes),
        _program=program,
        semidefinite=tuple(map(expr, dual.semidefinite)),
    )


def _on_data(dual: Derivation, symbols: set[Expr], data: Mapping[str, Any]) -> cp.Problem:
    return dual_program(dual, bind(symbols, data), columns=True)
