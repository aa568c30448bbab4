"""Spell names, numbers, powers and subscripts, for both styles of printing."""

import re

import sympy as sp
from sympy.printing.pretty.pretty_symbology import greek_unicode, sub

from svmopt.symbolic.algebra import Expr

_DIGITS = 6  # of a number that is no short fraction
_PLAIN_NAME = re.compile(r"[A-Za-z]+\d*(_[A-Za-z0-9]+)?(\^\*)?")
_BLOCK = re.compile(r"(\w+)\((\w+), (\w+)\)")  # of a Gram matrix, as K(X, U)
_MAPPED = re.compile(r"(\w+)\((\w+)\)")  # the features of some points, as phi(X)
_IN_LATEX = {letter: name for name, letter in greek_unicode.items()} | {"λ": "lambda"}
_SUBSCRIPTS = {k: x for k, x in sub.items() if len(k) == 1} | {"j": "ⱼ", "−": "₋", ",": ","}


def bracketed(text: str, latex: bool) -> str:
    """Return something in round brackets."""
    return rf"\left({text}\right)" if latex else f"({text})"


def subscript(mark: str) -> str:
    """Return text that is lowered if Unicode can, and else follows an underscore."""
    if all(c in _SUBSCRIPTS for c in mark):
        return "".join(_SUBSCRIPTS[c] for c in mark)
    return f"_{mark}" if mark.isalnum() else f"_{{{mark}}}"


def subscripted(name: str, mark: str, latex: bool) -> str:
    """Return a name with a subscript, which in text is lowered already."""
    if latex:
        has_own = re.search("[_^]", name) and not name.endswith(r"\right)")
        return (f"{{{name}}}" if has_own else name) + f"_{{{mark}}}"
    has_own = "_" in name or name[-1] in _SUBSCRIPTS.values()
    return (f"({name})" if has_own and not name.startswith("(") else name) + mark


def raised(base: str, p: Expr, latex: bool) -> str:
    """Return a power of something that is written already, and needs no brackets."""
    if latex:
        return f"{base}^{{{p}}}"
    if p == sp.S.Half:
        return "√" + base
    return base + {-2: "⁻²", -1: "⁻¹", 2: "²", 3: "³", 4: "⁴"}.get(p, f"^({p})")


def is_subtracted(coefficient: Expr) -> bool:
    """Say whether a coefficient is written with a minus sign before it, as 1 − θ is not."""
    return all(term.could_extract_minus_sign() for term in sp.Add.make_args(coefficient))


def scaled(coefficient: Expr, product: str, latex: bool) -> str:
    """Return a multiple of a product that is written already, and may be empty."""
    negative = is_subtracted(coefficient)
    size = -coefficient if negative else coefficient
    text = scalar_text(size, latex)
    if isinstance(size, sp.Add) or (product and not latex and "/" in text):
        text = bracketed(text, latex)
    elif latex and text[-1].isdigit() and product.startswith(r"\mathbf"):
        text += r" \cdot"
    factors = [text] * (size != 1 or not product) + [product] * bool(product)
    return ("-" if latex else "−") * negative + joined(factors, latex)


def joined(factors: list[str], latex: bool) -> str:
    """Return factors side by side, with no space after a transpose."""
    product = " ".join(factors)
    if latex:
        return product
    return re.sub(r"(?<=[ᵀ½]) (?![a-z]{3}|[Σ+−∘])|(?<=𝟏) (?=𝟏ᵀ)", "", product)


def norm_mark(p: Expr, of_matrix: bool, latex: bool) -> str:
    """Return a norm's subscript. Of a matrix, p-norms are of its entries."""
    marks = {2: "F" * of_matrix, -1: "*", -sp.oo: "op", sp.oo: "max" if of_matrix else "∞"}
    mark = marks.get(p, str(p) + ",1" * (of_matrix and p == 1))
    if latex:
        return mark and r"_{\mathrm{" + mark.replace("∞", r"\infty") + "}}"
    return {"": "", "1": "₁", "∞": "∞", "*": "*"}.get(
        mark, f"_{mark}" if mark.isalnum() else f"_{{{mark}}}"
    )


def name_text(name: str, latex: bool) -> str:
    """Spell a name such as alpha_i as αᵢ. Any other text stays text."""
    name = "".join(c if c.isprintable() else " " for c in name)
    if block := _BLOCK.fullmatch(name):
        return "{}({}, {})".format(*(name_text(part, latex) for part in block.groups()))
    if mapped := _MAPPED.fullmatch(name):
        return "{}({})".format(*(name_text(part, latex) for part in mapped.groups()))
    stem, mark, index = name.partition("_")
    if not latex:
        greek = "λ" if stem == "lambda" else greek_unicode.get(stem, stem)
        return greek + (sub.get(index) or mark + index)
    name = _IN_LATEX.get(stem, stem) + mark + index
    code = sp.latex(sp.Symbol(name))
    if _PLAIN_NAME.fullmatch(name) and re.match(r"\\[A-Za-z]+($|[_^])|.($|[_^])", code):
        return code
    safe = (c if c.isascii() and (c.isalnum() or c in " .,") else _escaped(c) for c in name)
    return r"\text{" + "".join(safe) + "}"


def _escaped(character: str) -> str:
    if character in "_&%$#{}":
        return "\\" + character
    return character if character in "-+=()[]:;'/*" else f"[U+{ord(character):04X}]"


def scalar_text(expr: Expr, latex: bool) -> str:
    """Write a coefficient, with a number as a decimal unless it is a short fraction."""
    long = [
        x for x in expr.atoms(sp.Rational) if x.q > 4 and (x.q > 1024 or 10**_DIGITS % x.q == 0)
    ]
    expr = expr.xreplace({x: sp.Float(x, _DIGITS) for x in long if x.q not in (8, 16)})
    names = {symbol: name_text(symbol.name, latex) for symbol in expr.free_symbols}
    if latex:
        return str(sp.latex(expr, symbol_names=names)).replace(r"\frac", r"\tfrac")
    if expr == sp.S.Half:
        return "½"
    renamed = expr.xreplace({x: sp.Symbol(name, **x.assumptions0) for x, name in names.items()})
    text = re.sub(r"\*\*2(?![\d.])", "²", sp.sstr(renamed, full_prec=False))
    for code, sign in [("**", "^"), ("*", "·"), ("-", "−"), ("sqrt", "√"), ("Max", "max")]:
        text = text.replace(code, sign)
    return re.sub(r"(?<=\d)·(?=[^\W\d])", "", text)
