"""Write φ(X) for the points of a problem whose kernel is not the linear one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.kernel_form import KernelForm
from svmopt.symbolic.layout import Line


class FeatureMap(NamedTuple):
    """A kernel's φ, and the arguments whose rows it maps."""

    letter: Expr
    kernel: str
    arguments: tuple[str, ...]


def letters_of(maps: Sequence[FeatureMap], form: KernelForm | None) -> dict[str, Expr]:
    """Return the φ of each matrix of points by its name, and of each new point that meets one."""
    letters = {name: each.letter for each in maps for name in each.arguments}
    for A, B in form.grams.values() if form else ():
        if A.shape[0] == 1 and (letter := letters.get(str(B.expr))):
            letters[str(A.T.expr)] = letter
    return letters


def definition(feature_map: FeatureMap) -> Line:
    """Return the line that says what φ is."""
    return [feature_map.letter, " is the feature map of the kernel ", sp.Symbol(feature_map.kernel)]


def mapped(expr: Expr, letters: Mapping[str, Expr]) -> Expr:
    """Return an expression with φ(X) in place of each X, for printing."""
    points = (x for x in expr.atoms(sp.MatrixSymbol) if x.name in letters)
    return expr.xreplace(
        {x: sp.MatrixSymbol(f"{letters[x.name]}({x.name})", *x.shape) for x in points}
    )


def mapped_line(line: Line, letters: Mapping[str, Expr]) -> Line:
    """Return a line with φ(X) in place of each X."""
    return [mapped(x, letters) if isinstance(x, sp.Basic) else x for x in line]
