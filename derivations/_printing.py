"""Write expressions as a mathematician would, in text or in LaTeX."""

import re

import sympy as sp
from _notation import Expr
from sympy.printing.pretty.pretty_symbology import greek_unicode, sub

from svmopt.claims import check_identity
from svmopt.symbolic.printing import flattened


def written(expr: Expr, *, latex: bool = False) -> str:
    """Return an expression as Unicode text or LaTeX, with added terms before subtracted ones."""

    def factor(part: Expr, loose: tuple[type, ...] = (sp.MatAdd, sp.Add)) -> str:
        text = written(part, latex=latex)
        if not isinstance(part, loose):
            return text
        return rf"\left({text}\right)" if latex else f"({text})"

    def base(part: Expr) -> str:
        plain = isinstance(part, sp.MatrixSymbol | sp.DiagMatrix) and "^" not in written(
            part, latex=latex
        )
        return factor(part, () if plain else (sp.Basic,))

    if not getattr(expr, "is_Matrix", False):
        return sp.latex(expr) if latex else _scalar(sp.sympify(expr, strict=True))
    if isinstance(expr, sp.MatAdd):
        terms = sorted(
            (written(term, latex=latex) for term in expr.args), key=lambda t: t[0] in "-−"
        )
        return " + ".join(terms).replace("+ -", "- ").replace("+ −", "− ")
    if isinstance(expr, sp.MatMul):
        coefficient, matrices = flattened(expr)
        negative = coefficient.could_extract_minus_sign()
        size = -coefficient if negative else coefficient
        loose = (sp.Add,) if latex or sp.denom(size) == 1 or size == sp.S.Half else (sp.Expr,)
        parts = [factor(part) for part in matrices]
        if _is_squared_length(matrices):
            inside = written(matrices[1], latex=latex) if len(parts) == 2 else " ".join(parts[1:])
            parts = [rf"\left\|{inside}\right\|^2" if latex else f"‖{inside}‖²"]
        parts = [factor(size, loose)] * (size != 1) + parts
        return ("-" if latex else "−") * negative + (" ".join(parts) or "1")
    if isinstance(expr, sp.Transpose):
        return base(expr.arg) + (r"^\top" if latex else "ᵀ")
    if isinstance(expr, sp.MatPow):
        power = f"^{{{expr.exp}}}" if latex else {-1: "⁻¹", 2: "²"}.get(expr.exp, f"^{expr.exp}")
        return base(expr.base) + power
    if isinstance(expr, sp.DiagMatrix):
        return (r"\mathrm{diag}" if latex else "diag") + factor(expr.args[0], (sp.Basic,))
    if isinstance(expr, sp.OneMatrix):
        one, across = (r"\mathbf{1}", r"\mathbf{1}^\top") if latex else ("𝟏", "𝟏ᵀ")
        return one * (expr.rows != 1) + across * (expr.cols != 1) or "1"
    if isinstance(expr, sp.Identity):
        return "1" if expr.rows == 1 else "I"
    if isinstance(expr, sp.ZeroMatrix):
        return "0"
    return sp.latex(sp.Symbol(expr.name)) if latex else _name(expr.name)


def _is_squared_length(factors: list[Expr]) -> bool:
    """Say whether the factors are vᵀ and then v, for a column v that is a sum or a product."""
    if len(factors) < 2 or (len(factors) == 2 and not isinstance(factors[1], sp.MatAdd)):
        return False
    row, column = factors[0], sp.MatMul(*factors[1:])
    return row.rows == column.cols == 1 and check_identity(row, sp.Transpose(column)).proved


def _name(name: str) -> str:
    """Spell a name such as alpha_i as αᵢ."""
    stem, mark, index = name.partition("_")
    return greek_unicode.get(stem, stem) + (sub.get(index) or mark + index)


def _scalar(expr: Expr) -> str:
    if expr == sp.S.Half:
        return "½"
    names = {symbol: sp.Symbol(_name(symbol.name)) for symbol in expr.free_symbols}
    text = re.sub(r"\*\*2(?![\d.])", "²", sp.sstr(expr.xreplace(names)))
    for code, sign in [
        ("**", "^"),
        ("*", "·"),
        ("-", "−"),
        ("sqrt", "√"),
        ("Max", "max"),
    ]:
        text = text.replace(code, sign)
    return text
