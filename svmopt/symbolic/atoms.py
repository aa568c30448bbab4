"""The table of functions: how each is written, how CVXPY states it, and its conjugate.

In the text, {0} is an argument, {a0} the same in brackets if it needs them, and {p} an option. A
function with no conjugate is linear, or occurs in duals alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import cvxpy as cp

from svmopt.symbolic import conjugates, stating
from svmopt.symbolic.conjugates import Conjugate
from svmopt.symbolic.formulas import Formula, Shape
from svmopt.symbolic.reshaping import reshaped


class Atom(NamedTuple):
    """One function."""

    text: str
    latex: str
    state: Callable[..., Any]  # takes a `stating.Context`, the arguments, and the options
    conjugate: Callable[..., Conjugate] | None = None
    in_cvxpy: tuple[str, ...] = ()  # the classes that are this atom as they stand
    reduces: bool = False  # whether it maps many entries to one, along CVXPY's `axis`
    joint: bool = False  # whether it is convex in two arguments, with a multiplier for each
    adjoint: Callable[[Formula, Shape], Formula] | None = None  # of a linear map from that shape


def _named(name: str, conjugate: Any, *, reduces: bool = False) -> Atom:
    """Return an atom that is written, and stated, by its name in CVXPY."""
    function, shown = getattr(cp, name), name.replace("_", r"\_")

    def state(context: stating.Context, x: Any) -> Any:
        return function(x, **(context.axis if reduces else {}))

    latex = r"\operatorname{{" + shown + r"}}\left({0}\right)"
    return Atom(f"{name}({{0}})", latex, state, conjugate, (name,), reduces)


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *args: function(*args)


ATOMS = {
    "pos": Atom("({0})₊", r"\left({0}\right)_+", _plain(cp.pos), conjugates.pos),
    "abs": Atom("|{0}|", r"\left|{0}\right|", _plain(cp.abs), conjugates.absolute, ("abs",)),
    "maximum": Atom(
        "max({all})", r"\max\left({all}\right)", _plain(cp.maximum), conjugates.maximum
    ),
    "max": _named("max", conjugates.largest, reduces=True),
    "sum_largest": Atom(
        "sum_largest({0}, {p})",
        r"\operatorname{{sum\_largest}}\left({0}, {p}\right)",
        stating.sum_largest,
        conjugates.largest,
    ),
    "norm": Atom("‖{0}‖{norm}", r"\left\|{0}\right\|{norm}", stating.norm, conjugates.norm),
    "sum_squares": Atom(
        "‖{0}‖{norm}²",
        r"\left\|{0}\right\|{norm}^2",
        stating.sum_squares,
        conjugates.sum_squares,
    ),
    "quad_form": Atom("{form}", "{form}", stating.quad_form, conjugates.quad_form),
    "definite_form": Atom("{form}", "{form}", stating.quad_form, conjugates.definite_form),
    "power": Atom("{power}", "{power}", _plain(cp.power), conjugates.power),
    "huber": Atom(
        "huber({0}, {p})",
        r"\operatorname{{huber}}\left({0}, {p}\right)",
        _plain(cp.huber),
        conjugates.huber,
    ),
    "exp": _named("exp", conjugates.exp),
    "log": _named("log", conjugates.log),
    "entr": _named("entr", conjugates.entr),
    "logistic": Atom(
        "log(1 + exp({0}))",
        r"\log\left(1 + \exp\left({0}\right)\right)",
        _plain(cp.logistic),
        conjugates.logistic,
        ("logistic",),
    ),
    "log_sum_exp": _named("log_sum_exp", conjugates.log_sum_exp, reduces=True),
    "multiply": Atom("({a0} ∘ {a1})", r"\left({a0} \circ {a1}\right)", _plain(cp.multiply)),
    "inner": Atom("{inner}", "{inner}", stating.inner),
    "pick": Atom("I[{slice}]", r"I_{{{slice}}}", stating.pick),
    "sign": _named("sign", None),
    "quotient": Atom("{a0}/{a1}", r"\frac{{{0}}}{{{1}}}", _plain(lambda x, s: x / cp.sum(s))),
    "diagonal": Atom("diag({all})", r"\operatorname{{diag}}\left({all}\right)", _plain(cp.diag)),
    "quad_over_lin": Atom(
        "‖{0}‖{norm}²/{a1}",
        r"\frac{{\left\|{0}\right\|{norm}^2}}{{{1}}}",
        stating.quad_over_lin,
        conjugates.quad_over_lin,
        joint=True,
    ),
    "form_over_lin": Atom("{form}/{a2}", r"\frac{{{form}}}{{{2}}}", stating.quad_form),
    "inverse_form": Atom(
        "{a0}ᵀ{a1}⁻¹{a0}", r"{{{a0}}}^\top {{{a1}}}^{{-1}} {a0}", stating.inverse_form
    ),
    "perspective": Atom(
        "({a1} ∘ ({a0}/{a1})^{p})",
        r"\left({a1} \circ \left(\frac{{{0}}}{{{1}}}\right)^{{{p}}}\right)",
        stating.perspective,
    ),
    "exp_perspective": Atom(
        "({a1} ∘ exp({a0}/{a1}))",
        r"\left({a1} \circ \exp\frac{{{0}}}{{{1}}}\right)",
        stating.exp_perspective,
    ),
    "rel_entr": Atom(
        "Σ {a0} log({a0}/{a1})",
        r"\sum {a0} \log\frac{{{0}}}{{{1}}}",
        stating.rel_entr,
    ),
    "relative_entropy": Atom(
        "({a0} ∘ log({a0}/{a1}))",
        r"\left({a0} \circ \log\frac{{{0}}}{{{1}}}\right)",
        _plain(cp.rel_entr),
        conjugates.relative_entropy,
        ("rel_entr",),
        joint=True,
    ),
    "kl_div": Atom(
        "kl_div({all})",
        r"\operatorname{{kl\_div}}\left({all}\right)",
        _plain(cp.kl_div),
        conjugates.kl_div,
        ("kl_div",),
        joint=True,
    ),
    "log_det": Atom(
        "log det({all})", r"\log\det\left({all}\right)", stating.log_det, conjugates.log_det
    ),
    "log_det_perspective": Atom(
        "{a1} log det({a0}/{a1})",
        r"{a1} \log\det\frac{{{0}}}{{{1}}}",
        stating.log_det_perspective,
    ),
    "matrix_frac": Atom(
        "tr({a0}ᵀ{a1}⁻¹{a0})",
        r"\operatorname{{tr}}\left({{{a0}}}^\top {{{a1}}}^{{-1}} {a0}\right)",
        _plain(cp.matrix_frac),
        conjugates.matrix_frac,
        joint=True,
    ),
    "vector_frac": Atom(
        "{a0}ᵀ{a1}⁻¹{a0}",
        r"{{{a0}}}^\top {{{a1}}}^{{-1}} {a0}",
        _plain(cp.matrix_frac),
        conjugates.matrix_frac,
        joint=True,
    ),
    "outer": Atom("{a0}{a0}ᵀ", r"{a0} {{{a0}}}^\top", stating.outer_over_lin),
    "outer_over_lin": Atom(
        "{a0}{a0}ᵀ/{a1}", r"\frac{{{a0} {{{a0}}}^\top}}{{{1}}}", stating.outer_over_lin
    ),
    "vec": Atom(
        "vec({all})", r"\operatorname{{vec}}\left({all}\right)", stating.reshape, adjoint=reshaped
    ),
    "mat": Atom(
        "mat({all})", r"\operatorname{{mat}}\left({all}\right)", stating.reshape, adjoint=reshaped
    ),
}
