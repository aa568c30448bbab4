"""Write expressions as a mathematician would, in text or in LaTeX."""

import functools
import re
from typing import Any

import sympy as sp
from sympy.printing.pretty.pretty_symbology import greek_unicode, sub

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.formulas import of

_DIGITS = 6  # of a number that is no short fraction
_PLAIN_NAME = re.compile(r"[A-Za-z]+\d*(_[A-Za-z0-9]+)?(\^\*)?")
_IN_LATEX = {letter: name for name, letter in greek_unicode.items()} | {"λ": "lambda"}
_OPEN = ("power", "inner", "rel_entr", "quad_form", "quad_over_lin", "form_over_lin", "sum_squares")


@functools.lru_cache(4096, typed=True)
def written(expr: Expr, *, latex: bool = False, bare: bool = False) -> str:
    """Return an expression as Unicode text or LaTeX, with added terms before subtracted ones.

    An entrywise product that stands `bare` needs no brackets.
    """

    def text(part: Expr) -> str:
        return written(part, latex=latex)

    if not getattr(expr, "is_Matrix", False):
        return _scalar(sp.sympify(expr, strict=True), latex)
    if isinstance(expr, Call):
        if plainer := _plainer(expr, latex):
            return plainer
        whole = _call(expr, latex)
        edge = (len(r"\left("), -len(r"\right)")) if latex else (1, -1)
        return whole[slice(*edge)] if bare and expr.name == "multiply" else whole
    if isinstance(expr, sp.MatAdd):
        terms = sorted(map(text, expr.args), key=lambda term: term[0] in "-−")
        return " + ".join(terms).replace("+ -", "- ").replace("+ −", "− ")
    if isinstance(expr, sp.MatMul):
        return _product(*_flattened(expr), latex)
    if isinstance(expr, sp.Transpose):
        return _base(expr.arg, latex) + (r"^\top" if latex else "ᵀ")
    if isinstance(expr, sp.MatPow):
        return _power(expr.base, expr.exp, latex)
    if isinstance(expr, sp.DiagMatrix):
        return (r"\operatorname{diag}" if latex else "diag") + _bracketed(text(expr.args[0]), latex)
    if isinstance(expr, sp.OneMatrix):
        one, across = (r"\mathbf{1}", r"\mathbf{1}^\top") if latex else ("𝟏", "𝟏ᵀ")
        return one * (expr.rows != 1) + across * (expr.cols != 1) or "1"
    if isinstance(expr, sp.Identity):
        return "1" if expr.rows == 1 else "I"
    return "0" if isinstance(expr, sp.ZeroMatrix) else _name(expr.name, latex)


def _bracketed(text: str, latex: bool) -> str:
    return rf"\left({text}\right)" if latex else f"({text})"


def _base(part: Expr, latex: bool) -> str:
    """Return something that a superscript can follow."""
    text = written(part, latex=latex)
    closed = isinstance(part, Call) and part.name not in (*_OPEN, "norm")
    plain = isinstance(part, sp.MatrixSymbol | sp.Symbol | sp.DiagMatrix) or closed
    plain = plain or (isinstance(part, sp.Integer | sp.OneMatrix) and text[0] not in "-−")
    return text if plain and (closed or "^" not in text) else _bracketed(text, latex)


def _power(base: Expr, p: Expr, latex: bool) -> str:
    if p == sp.S.Half:
        return rf"\sqrt{{{written(base, latex=True)}}}" if latex else "√" + _base(base, latex)
    if latex:
        return f"{_base(base, latex)}^{{{p}}}"
    return _base(base, latex) + {-2: "⁻²", -1: "⁻¹", 2: "²", 3: "³", 4: "⁴"}.get(p, f"^({p})")


def _product(coefficient: Expr, matrices: list[Expr], latex: bool) -> str:
    if not matrices:
        return _scalar(coefficient, latex)
    negative = coefficient.could_extract_minus_sign()
    size = -coefficient if negative else coefficient
    if (v := _squared_column(*matrices)) is not None:
        matrices = [Call("sum_squares", (1, 1), (), v)]
    elif len(matrices) == 2 and isinstance(matrices[0], sp.OneMatrix) and _is_abs(matrices[1]):
        matrices = [Call("norm", (1, 1), (1,), *matrices[1].operands)]
    alone = len(matrices) == 1 and size == 1 and not negative
    parts = [
        _bracketed(text, latex) if isinstance(part, sp.MatAdd) and not alone else text
        for part in matrices
        for text in [written(part, latex=latex)]
    ]
    if size != 1:
        text = _scalar(size, latex)
        loose = isinstance(size, sp.Add) or (not latex and "/" in text)
        touching = latex and text[-1].isdigit() and parts[0].startswith(r"\mathbf")
        parts.insert(0, _bracketed(text, latex) if loose else text + r" \cdot" * bool(touching))
    product = " ".join(parts)
    product = (
        product if latex else re.sub(r"(?<=[ᵀ½]) (?![a-z]{3}|[Σ+−∘])|(?<=𝟏) (?=𝟏ᵀ)", "", product)
    )
    return ("-" if latex else "−") * negative + product


def _is_abs(part: Expr) -> bool:
    return isinstance(part, Call) and part.name == "abs" and part.cols == 1 != part.rows


def _call(atom: Call, latex: bool) -> str:
    """Fill in a function's template."""
    fields: dict[str, Any] = {}
    operands = [x if of(x).scalar is None else of(x).scalar for x in atom.operands]
    operands[:1] = atom.operands[:1]  # a norm of 𝟏 is not that of 1
    texts = [written(x, latex=latex) for x in operands]
    fields |= {f"a{k}": _base(x, latex) for k, x in enumerate(operands)}
    fields |= {"all": ", ".join(texts), "p": ", ".join(_scalar(p, latex) for p in atom.options)}
    x, *others = atom.operands or [None]
    if x is not None and atom.shape not in [x.shape, (1, 1)]:  # for each row i, or each column j
        marks = (r"_{i \cdot}", r"_{\cdot j}") if latex else ("ᵢ.", ".ⱼ")
        texts[0] = (f"{{{fields['a0']}}}" if latex else fields["a0"]) + marks[atom.rows == 1]
    if atom.name in ("norm", "sum_squares", "quad_over_lin"):
        whole = 1 not in x.shape and atom.shape == (1, 1)
        fields["norm"] = _norm_mark((*atom.options, 2)[0], whole, latex)
    elif atom.name == "power":
        fields["power"] = _power(x, atom.options[0], latex)
    elif atom.name == "pick":
        start, stop, step = (_scalar(p, latex) for p in atom.options)
        fields["slice"] = (
            start if atom.rows == 1 else f"{start}:{stop}" + f":{step}" * (step != "1")
        )
    elif atom.name == "inner" and x.cols != 1:
        fields["inner"] = (
            rf"\left\langle {fields['all']}\right\rangle" if latex else f"⟨{fields['all']}⟩"
        )
    elif atom.name in ("inner", "quad_form", "definite_form", "form_over_lin"):
        factors = [of(x).T.expr if len(of(x).terms) == 1 else sp.Transpose(x), others[0]]
        form = _product(*_flattened(sp.MatMul(*factors, *[x] * (atom.name != "inner"))), latex)
        trace = (r"\operatorname{tr}" if latex else "tr") + _bracketed(form, latex)
        fields["inner"] = fields["form"] = form if x.cols == 1 else trace
    entry = ATOMS[atom.name]
    return (entry.latex if latex else entry.text).format(*texts, **fields)


def _plainer(atom: Call, latex: bool) -> str | None:
    """Write a scalar's square as x², its product as xy, and Y ∘ (v𝟏ᵀ) as diag(v) Y."""
    if atom.name == "sum_squares" and atom.operands[0].shape == (1, 1):
        return _power(atom.operands[0], sp.S(2), latex)
    if atom.name != "multiply":
        return None
    left, right = atom.operands
    if atom.shape == (1, 1):
        return _product(*_flattened(sp.MatMul(left, right)), latex)
    if isinstance(right, sp.MatMul) and right.args[-1] == sp.OneMatrix(1, atom.cols):
        return _product(sp.S.One, [sp.DiagMatrix(sp.MatMul(*right.args[:-1])), left], latex)
    return None


def _norm_mark(p: Expr, of_matrix: bool, latex: bool) -> str:
    """Return a norm's subscript. Of a matrix, p-norms are of its entries."""
    marks = {2: "F" * of_matrix, -1: "*", -sp.oo: "op", sp.oo: "max" if of_matrix else "∞"}
    mark = marks.get(p, str(p) + ",1" * (of_matrix and p == 1))
    if latex:
        return mark and r"_{\mathrm{" + mark.replace("∞", r"\infty") + "}}"
    return {"": "", "1": "₁", "∞": "∞", "*": "*"}.get(mark, f"_{mark}")


def _flattened(product: Expr) -> tuple[Expr, list[Expr]]:
    """Return a product's scalar and its matrices, without nesting or factors of 1."""
    coefficient = sp.S.One
    matrices: list[Expr] = []
    for part in product.args:
        if isinstance(part, sp.MatMul):
            inner, parts = _flattened(part)
            coefficient, matrices = coefficient * inner, matrices + parts
        elif not part.is_Matrix:
            coefficient *= part
        elif part not in (sp.Identity(1), sp.OneMatrix(1, 1)):
            matrices.append(part)
    return coefficient, matrices


def _squared_column(row: Expr, *rest: Expr) -> Expr | None:
    """Return v if the factors are vᵀ and then v, for a column v that is a sum or a product."""
    if row.rows != 1 or not rest or rest[-1].cols != 1:
        return None
    if len(rest) == 1:
        return rest[0] if isinstance(rest[0], sp.MatAdd) and of(row) == of(rest[0]).T else None
    of_product = isinstance(row, sp.Transpose) and isinstance(row.arg, sp.MatMul)
    return row.arg if of_product and _flattened(row.arg) == (1, list(rest)) else None


def _name(name: str, latex: bool) -> str:
    """Spell a name such as alpha_i as αᵢ. Any other text stays text."""
    name = "".join(c if c.isprintable() else " " for c in name)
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


def _scalar(expr: Expr, latex: bool) -> str:
    """Write a coefficient, with a number as a decimal unless it is a short fraction."""
    long = [
        x for x in expr.atoms(sp.Rational) if x.q > 4 and (x.q > 1024 or 10**_DIGITS % x.q == 0)
    ]
    expr = expr.xreplace({x: sp.Float(x, _DIGITS) for x in long if x.q not in (8, 16)})
    names = {symbol: _name(symbol.name, latex) for symbol in expr.free_symbols}
    if latex:
        return str(sp.latex(expr, symbol_names=names)).replace(r"\frac", r"\tfrac")
    if expr == sp.S.Half:
        return "½"
    renamed = expr.xreplace({x: sp.Symbol(name, **x.assumptions0) for x, name in names.items()})
    text = re.sub(r"\*\*2(?![\d.])", "²", sp.sstr(renamed, full_prec=False))
    for code, sign in [("**", "^"), ("*", "·"), ("-", "−"), ("sqrt", "√"), ("Max", "max")]:
        text = text.replace(code, sign)
    return re.sub(r"(?<=\d)·(?=[^\W\d])", "", text)
