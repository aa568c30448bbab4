"""Write expressions as a mathematician would, in text or in LaTeX."""

import functools
from typing import Any

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.formulas import of
from svmopt.symbolic.selectors import is_selector, set_of
from svmopt.symbolic.spelling import (
    bracketed,
    joined,
    name_text,
    norm_mark,
    raised,
    scalar_text,
    scaled,
    subscript,
    subscripted,
)
from svmopt.symbolic.subscripts import attached, is_placing, spread

_MATRIX_FUNCTIONS = ("exp", "log", "sign")  # which have another meaning for a square matrix
_OPEN = (
    "relative_entropy",
    "matrix_frac",
    "outer_over_lin",
    "power",
    "quotient",
    "inner",
    "rel_entr",
    "quad_form",
    "quad_over_lin",
    "form_over_lin",
    "sum_squares",
)


@functools.lru_cache(4096, typed=True)
def written(expr: Expr, *, latex: bool = False, bare: bool = False) -> str:
    """Return an expression as Unicode text or LaTeX, with added terms before subtracted ones.

    An entrywise product that stands `bare` needs no brackets.
    """

    def text(part: Expr) -> str:
        return written(part, latex=latex)

    if not getattr(expr, "is_Matrix", False):
        return scalar_text(sp.sympify(expr, strict=True), latex)
    if is_selector(expr) or is_placing(expr):
        return _product(sp.S.One, [expr], latex)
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
        coefficient, matrices = _flattened(expr)
        if products := spread(matrices):
            return text(sp.MatAdd(*(sp.MatMul(coefficient, *term) for term in products)))
        return _product(coefficient, matrices, latex)
    if isinstance(expr, sp.Transpose):
        return _base(expr.arg, latex) + (r"^\top" if latex else "ᵀ")
    if isinstance(expr, sp.MatPow):
        return _power(expr.base, expr.exp, latex)
    if isinstance(expr, sp.DiagMatrix):
        return _diagonal(expr.args[0], latex)
    if isinstance(expr, sp.OneMatrix):
        one, across = (r"\mathbf{1}", r"\mathbf{1}^\top") if latex else ("𝟏", "𝟏ᵀ")
        return one * (expr.rows != 1) + across * (expr.cols != 1) or "1"
    if isinstance(expr, sp.Identity):
        return "1" if expr.rows == 1 else "I"
    return "0" if isinstance(expr, sp.ZeroMatrix) else name_text(expr.name, latex)


def _diagonal(v: Expr, latex: bool) -> str:
    """Write diag(v), with y ∘ α for a v that is diag(y) α."""
    if isinstance(v, sp.MatMul) and len(v.args) == 2 and isinstance(v.args[0], sp.DiagMatrix):
        v = Call("multiply", v.shape, (), v.args[0].args[0], v.args[1])
    name = r"\operatorname{diag}" if latex else "diag"
    return name + bracketed(written(v, latex=latex, bare=True), latex)


def _base(part: Expr, latex: bool) -> str:
    """Return something that a superscript can follow."""
    text = written(part, latex=latex)
    closed = isinstance(part, Call) and part.name not in (*_OPEN, "norm")
    closed = closed and not (part.name == "multiply" and _plainer(part, latex))
    plain = isinstance(part, sp.MatrixSymbol | sp.Symbol | sp.DiagMatrix | sp.Identity) or closed
    plain = plain or (isinstance(part, sp.Integer | sp.OneMatrix) and text[0] not in "-−")
    return text if plain and (closed or "^" not in text) else bracketed(text, latex)


def _power(base: Expr, p: Expr, latex: bool) -> str:
    if latex and p == sp.S.Half:
        return rf"\sqrt{{{written(base, latex=True)}}}"
    return raised(_base(base, latex), p, latex)


def _product(coefficient: Expr, matrices: list[Expr], latex: bool) -> str:
    if matrices and (v := _squared_column(*matrices)) is not None:
        matrices = [Call("sum_squares", (1, 1), (), v)]
    elif len(matrices) == 2 and isinstance(matrices[0], sp.OneMatrix) and _is_abs(matrices[1]):
        matrices = [Call("norm", (1, 1), (1,), *matrices[1].operands)]
    matrices = [x for x in attached(_shortened(matrices)) if x != sp.OneMatrix(1, 1)]
    if not matrices:
        return scalar_text(coefficient, latex)
    alone = len(matrices) == 1 and coefficient == 1
    parts = [
        bracketed(text, latex) if isinstance(part, sp.MatAdd) and not alone else text
        for part in matrices
        for text in [written(part, latex=latex)]
    ]
    return scaled(coefficient, joined(parts, latex), latex)


def _shortened(matrices: list[Expr]) -> list[Expr]:
    """Write 𝟏ᵀ(A ∘ Z)𝟏 as ⟨A, Z⟩, (I ∘ Z)𝟏 as diag(Z), and diag(𝟏 α) as α I; drop a spare I."""
    for k, factor in enumerate(matrices):
        before, after = matrices[:k], matrices[k + 1 :]
        if isinstance(factor, sp.Identity) and any(x.shape != (1, 1) for x in before + after):
            return _shortened(before + after)
        match factor:
            case sp.DiagMatrix(args=(sp.MatMul(args=(sp.OneMatrix(cols=1), scalar)),)):
                return [scalar, *_shortened([*before, sp.Identity(factor.rows), *after])]
        is_product = (
            isinstance(factor, Call) and factor.name == "multiply" and 1 not in factor.shape
        )
        if not is_product or after[:1] != [sp.OneMatrix(factor.cols, 1)]:
            continue
        if before[-1:] == [sp.OneMatrix(1, factor.rows)]:
            return _shortened(
                [*before[:-1], Call("inner", (1, 1), (), *factor.operands), *after[1:]]
            )
        if isinstance(factor.operands[0], sp.Identity):
            entries = Call("diagonal", (factor.rows, 1), (), factor.operands[1])
            return _shortened([*before, entries, *after[1:]])
    return matrices


def _is_length(part: Expr) -> bool:
    """Say whether something is a norm or a root, which needs no brackets in a quotient."""
    if not isinstance(part, Call):
        return False
    return part.name == "norm" or (part.name, part.options) == ("power", (sp.S.Half,))


def _is_abs(part: Expr) -> bool:
    return isinstance(part, Call) and part.name == "abs" and part.cols == 1 != part.rows


def _call(atom: Call, latex: bool) -> str:
    """Fill in a function's template."""
    fields: dict[str, Any] = {}
    operands = [x if of(x).scalar is None else of(x).scalar for x in atom.operands]
    operands[:1] = atom.operands[:1]  # a norm of 𝟏 is not that of 1
    texts = [written(x, latex=latex) for x in operands]
    fields |= {f"a{k}": _base(x, latex) for k, x in enumerate(operands)}
    fields |= {"all": ", ".join(texts), "p": ", ".join(scalar_text(p, latex) for p in atom.options)}
    x, *others = atom.operands or [None]
    if x is not None and atom.shape not in [x.shape, (1, 1)]:  # for each row i, or each column j
        marks = (r"_{i \cdot}", r"_{\cdot j}") if latex else ("ᵢ.", ".ⱼ")
        texts[0] = (f"{{{fields['a0']}}}" if latex else fields["a0"]) + marks[atom.rows == 1]
    if atom.name in ("norm", "sum_squares", "quad_over_lin"):
        whole = 1 not in x.shape and atom.shape == (1, 1)
        fields["norm"] = norm_mark((*atom.options, 2)[0], whole, latex)
    elif atom.name == "quotient":
        fields |= {f"a{k}": texts[k] for k, part in enumerate(operands) if _is_length(part)}
    elif atom.name == "power":
        fields["power"] = _power(x, atom.options[0], latex)
    elif atom.name == "inner" and x.cols != 1:
        fields["inner"] = (
            rf"\left\langle {fields['all']}\right\rangle" if latex else f"⟨{fields['all']}⟩"
        )
    elif atom.name in ("inner", "quad_form", "definite_form", "form_over_lin"):
        factors = [of(x).T.expr if len(of(x).terms) == 1 else sp.Transpose(x), others[0]]
        form = _product(*_flattened(sp.MatMul(*factors, *[x] * (atom.name != "inner"))), latex)
        trace = (r"\operatorname{tr}" if latex else "tr") + bracketed(form, latex)
        fields["inner"] = fields["form"] = form if x.cols == 1 else trace
    entry = ATOMS[atom.name]
    return (entry.latex if latex else entry.text).format(*texts, **fields)


def _plainer(atom: Call, latex: bool) -> str | None:
    """Write a scalar's square as x², its product as xy, and Y ∘ (v𝟏ᵀ) as diag(v) Y."""
    if atom.name == "sum_squares" and atom.operands[0].shape == (1, 1):
        return _power(atom.operands[0], sp.S(2), latex)
    if (
        atom.name == "inner"
        and isinstance(atom.operands[0], sp.Identity)
        and atom.operands[0].rows != 1
    ):
        trace = r"\operatorname{tr}" if latex else "tr"
        return trace + bracketed(written(atom.operands[1], latex=latex), latex)
    if atom.name == "outer_over_lin" and of(atom.operands[1]).scalar == 1:
        return _product(sp.S.One, [atom.operands[0], sp.Transpose(atom.operands[0])], latex)
    if atom.name in ("selected", "columns", "placed"):
        return _selection(atom, latex)
    if atom.name != "multiply":
        return _entry_by_entry(atom, latex) if atom.rows == atom.cols != 1 else None
    left, right = atom.operands
    if atom.shape == (1, 1):
        return _product(*_flattened(sp.MatMul(left, right)), latex)
    if isinstance(right, sp.MatMul) and right.args[-1] == sp.OneMatrix(1, atom.cols):
        scales = sp.DiagMatrix(sp.MatMul(*right.args[:-1]))
        return _product(*_flattened(sp.MatMul(scales, left)), latex)
    return None


def _selection(atom: Call, latex: bool) -> str:
    """Write S X as X_S, X Sᵀ as X_·,S and Sᵀα as α_↑S. Slices are as in Python."""
    M, S = atom.operands
    mark = _set(S, latex)
    if atom.name == "placed" and sp.Identity(1) == M:
        M = sp.OneMatrix(1, 1)
    if atom.name == "placed":
        mark = (r"\uparrow " if latex else "↑") + mark
    elif atom.name == "columns" and isinstance(M, Call) and M.name == "selected":
        M, mark = M.operands[0], f"{_set(M.operands[1], latex)},{mark}"
    elif atom.name == "columns":
        mark = (r"\cdot," if latex else "·,") + mark
    name = written(M, latex=latex)
    if not isinstance(M, sp.MatrixSymbol | sp.OneMatrix | sp.Identity):
        name = bracketed(name, latex)
    return subscripted(name, mark if latex else subscript(mark), latex)


def _set(selector: Expr, latex: bool) -> str:
    chosen = set_of(selector)
    if not isinstance(chosen, sp.Tuple):
        return scalar_text(chosen, latex).replace(" ", " " * latex)
    start, stop, step = (scalar_text(p, latex).replace(" ", " " * latex) for p in chosen)
    return f"{start}:{'' if chosen[1] == -1 else stop}" + f":{step}" * (step != "1")


def _entry_by_entry(atom: Call, latex: bool) -> str | None:
    """Mark with ∘ the functions of a square matrix that would read as matrix functions."""

    def marked(base: str, p: Expr) -> str:
        return rf"{base}^{{\circ {p}}}" if latex else f"{base}^(∘{p})".replace("-", "−")

    def function(name: str, inside: str) -> str:
        start = rf"\operatorname{{{name}}}_{{\circ}}" if latex else name + "∘"
        return start + bracketed(inside, latex)

    if atom.name == "power":
        return marked(_base(atom.operands[0], latex), *atom.options)
    if atom.name in _MATRIX_FUNCTIONS:
        return function(atom.name, written(atom.operands[0], latex=latex))
    if atom.name not in ("perspective", "exp_perspective"):
        return None
    u, W = (_base(x, latex) for x in atom.operands)
    over, times = (r" \oslash ", r" \circ ") if latex else (" ⊘ ", " ∘ ")
    if atom.name == "perspective":
        return bracketed(W + times + marked(bracketed(u + over + W, latex), *atom.options), latex)
    return bracketed(W + times + function("exp", u + over + W), latex)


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
