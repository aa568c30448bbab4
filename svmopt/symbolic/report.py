"""Arrange a derivation in titled sections."""

from collections.abc import Iterable, Mapping, Sequence

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.engine import Derivation, Linearisation
from svmopt.symbolic.feature_maps import FeatureMap, definition, letters_of, mapped_line
from svmopt.symbolic.formulas import SCALAR, Formula, arguments, inner, of, zeros
from svmopt.symbolic.kernel_form import KernelForm, kernel_form
from svmopt.symbolic.layout import Line, Spelled, formulas_in
from svmopt.symbolic.printing import written
from svmopt.symbolic.selectors import Selector, definition_of, set_of
from svmopt.symbolic.sums_report import in_sums

_PLACED: Line = ["↑", " puts entries at these indices, among zeros"]
_COMPUTED = " (the numbers were computed from it)"


def shown_stationarity(dual: Derivation) -> dict[Expr, Formula]:
    """Return each variable's slope, with the gradient of a quadratic in place of its multiplier."""
    slopes = dict(dual.stationarity)
    for step in filter(lambda step: _is_hidden(step, dual), dual.steps):
        assert step.conjugate.linear
        u, gradient = step.multipliers[0], step.conjugate.linear[0]
        slopes = {x: slope.given(u, gradient) for x, slope in slopes.items()}
    return slopes


def _is_hidden(step: Linearisation, dual: Derivation) -> bool:
    inside = arguments(step.atom)[0]
    eliminated = step.multipliers[0] in dual.eliminated and inside.has(dual.solution)
    is_weight = any(other.weight.has(step.multipliers) for other in dual.steps)
    return bool(step.conjugate.linear) and eliminated and not is_weight


def lagrangian(dual: Derivation) -> Expr:
    """Return the objective, less each multiplier times its constraint."""
    pairs = zip(dual.multipliers, dual.primal.constraints, strict=False)
    return sum((-inner(of(m), c.g, whole=True) for m, c in pairs), dual.primal.objective).expr


def sections(
    dual: Derivation,
    L: Expr,
    kernels: list[str],
    unnamed: Sequence[Expr],
    style: str = "matrix",
    with_steps: bool = True,
    *,
    with_decision: bool = False,  # a dual that an older release stored is printed without f(x)
    fixed_sizes: Mapping[Expr, int] = {},
    feature_maps: Sequence[FeatureMap] = (),
) -> dict[str, list[Line]]:
    """Return the lines under each title. `kernels` are free names for Gram matrices."""
    form = kernel_form(dual, kernels, with_decision=with_decision)
    titled = _every_step(dual, L, form, unnamed)
    titled = titled if with_steps else _result(titled, dual, form)
    before_kkt = {title: lines for title, lines in titled.items() if not title.startswith("KKT")}
    valid = [[size, "=", sp.S(count), _COMPUTED] for size, count in fixed_sizes.items()]
    notes = {"valid just for": valid, "features": list(map(definition, feature_maps))}
    titled = before_kkt | notes | {"sets": _sets(titled)} | titled
    letters = letters_of(feature_maps, form)
    if style == "sums":
        return in_sums(titled, dual, letters)
    titled = {title: [mapped_line(x, letters) for x in lines] for title, lines in titled.items()}
    if any("↑" in written(x) for x in formulas_in(titled)):
        titled["sets"].append(_PLACED)
    return titled


def _sets(titled: dict[str, list[Line]]) -> list[Line]:
    named = {S for x in formulas_in(titled) for S in x.atoms(Selector)}
    used = {size for x in formulas_in(titled) for size in _in_coefficients(x)}
    lines = []
    for S in sorted(named, key=lambda S: S.name):
        lines.append(definition_of(S))
        if S.rows in used:  # as after a mean over the set
            lines.append([S.rows, " is the size of ", set_of(S)])
    return lines


def _in_coefficients(formula: Expr) -> set[Expr]:
    """Return the scalar symbols that multiply a formula's terms, or the whole of it."""
    scalars = [x for product in formula.atoms(sp.MatMul) for x in product.args] + [formula]
    return {symbol for x in scalars if not x.is_Matrix for symbol in x.free_symbols}


def _result(
    titled: dict[str, list[Line]], dual: Derivation, form: KernelForm | None
) -> dict[str, list[Line]]:
    """Keep the dual, the variables that it fixes, and what is needed to read them."""
    objective = next(title for title in titled if title.startswith("dual: "))
    is_plain = all(_has_own_bound(m, dual) for m in dual.remaining)
    in_kernels = titled["in kernel form"]
    if form and form.coefficients:
        unknowns = [m for m in dual.remaining if m not in form.expansions] + form.coefficients
        in_kernels = [in_kernels[0], [" over ", _spaces(unknowns, dual)], *in_kernels[1:]]
    return {
        objective: titled[objective],
        "over": [] if is_plain else [[_spaces(dual.remaining, dual)]],
        "subject to": titled["subject to"],
        "which gives": _solution(dual),
        "in kernel form": in_kernels,
        "assuming": titled["assuming"],
        "unnamed data": titled["unnamed data"],
    }


def _has_own_bound(m: Expr, dual: Derivation) -> bool:
    """Say whether a line such as α ≥ 0 shows that a multiplier is one of the dual's variables."""
    bounds = [*dual.nonnegative, *dual.semidefinite]
    return any(g.part(dual.multipliers).factor == m for g in bounds)


def _spaces(unknowns: Sequence[Expr], dual: Derivation) -> Spelled:
    """Return a list such as α ∈ ℝⁿ, β ∈ ℝ."""
    terms = []
    for m in unknowns:
        sizes = [k for k in m.shape if k != 1]
        power = "×".join(map(written, sizes))
        power = {"": "", "n": "ⁿ"}.get(power, f"^{power}" if len(power) == 1 else f"^({power})")
        exponent = r" \times ".join(written(k, latex=True) for k in sizes)
        text = f"{written(m)} ∈ ℝ{power}"
        code = written(m, latex=True) + r" \in \mathbb{R}" + f"^{{{exponent}}}" * bool(sizes)
        if m in dual.symmetric:
            text, code = f"{text} symmetric", code + r" \text{ symmetric}"
        comma = "," * (m != unknowns[-1])
        terms.append((text + comma, code + comma))
    return Spelled(tuple(terms))


def _solution(dual: Derivation) -> list[Line]:
    """Return the variables that the dual fixes, with a remark if one is in terms of its norm."""
    lines: list[Line] = []
    for x, value in dual.solution.items():
        lines.append([x, "=", value.expr])
        norms = {f for f in value.expr.atoms(Call) if f.name == "norm" and f.has(x)}
        for norm in sorted(norms, key=str):
            lines.append([" which fixes just the direction of ", norm.operands[0]])
    return lines


def _every_step(
    dual: Derivation, L: Expr, form: KernelForm | None, unnamed: Sequence[Expr]
) -> dict[str, list[Line]]:
    primal, unknowns = dual.primal, dual.multipliers
    pairs = list(zip(unknowns, primal.constraints, strict=False))
    steps = [step for step in dual.steps if not _is_hidden(step, dual)]
    slopes = [[g.expr, "=", "0"] for g in shown_stationarity(dual).values() if g]
    verb, sign = ("maximise", 1) if primal.sign > 0 else ("minimise", -1)
    limits = _limits(dual.nonnegative, list(dual.zero.values()), unknowns)
    signed = [(m, c) for m, c in pairs if not (c.is_equality or c.is_semidefinite)]
    cones = [(of(m), c.g) for m, c in pairs if c.is_semidefinite]
    inequalities = [c.g for _, c in signed]
    equalities = [c.g for _, c in pairs if c.is_equality]
    feasible = _limits(inequalities, equalities, primal.variables) + _cones(g for _, g in cones)
    domains = list(map(_domain, steps))
    return {
        f"primal: {'minimise' if sign > 0 else 'maximise'}": [[(primal.objective * sign).expr]],
        "subject to ": feasible,
        "unnamed data": [[x, " is ", x.rows, "×", x.cols] if x.is_Matrix else [x] for x in unnamed],
        "Lagrangian": [[L]],
        "assuming": list(filter(None, map(_assumption, dual.steps)))
        + [[x, ">", "0"] for x in sorted(dual.divisors & primal.nonnegative, key=str)],
        "by conjugates": [
            line
            for step, domain in zip(steps, domains, strict=True)
            for line in [_sides(step, "≥"), *([" for ", *limit] for limit in domain)]
        ],
        "stationarity": slopes,
        "which gives": _values(dual, steps),
        f"dual: {verb}": [[(dual.objective * sign).expr]],
        "subject to": limits + _cones(dual.semidefinite),
        "in kernel form": _in_kernels(dual, form) if form else [],
        "KKT: primal feasibility": feasible,
        "KKT: dual feasibility": [[m, "≥", "0"] for m, _ in signed]
        + _cones(Z for Z, _ in cones)
        + [limit for domain in domains for limit in domain],
        "KKT: complementarity": [
            [Call("multiply", m.shape, (), m, c.g.expr), "=", "0"] for m, c in signed
        ]
        + [[inner(Z, g, whole=True).expr, "=", "0"] for Z, g in cones]
        + [_tight(step) for step in steps],
        "KKT: stationarity": slopes,
    }


def _in_kernels(dual: Derivation, form: KernelForm) -> list[Line]:
    """Return the kernel form: its objective, the constraints that change, w and f(x)."""
    unknowns = dual.multipliers + form.coefficients
    limits = _limits(dual.nonnegative, list(dual.zero.values()), unknowns)
    new = (A.T.expr.name for A, _ in form.grams.values() if A.shape[0] == 1)
    points = ", ".join(dict.fromkeys(new))
    changed = {x: value for x, value in form.expansions.items() if value.has(form.coefficients)}
    return [
        [(form.objective * dual.primal.sign).expr],
        *(line for line in _limits(form.nonnegative, form.zero, unknowns) if line not in limits),
        *([x, "=", value.expr] for x, value in changed.items()),
        *([[f"f({points})", "=", form.decision.expr]] if form.decision else []),
        *([" where ", K, "=", (A @ B.T).expr] for K, (A, B) in form.grams.items()),
    ]


def _domain(step: Linearisation) -> list[Line]:
    own = [g for g in step.conjugate.nonnegative if g.has(step.multipliers)]
    return _limits(own, step.conjugate.zero, step.multipliers) + _cones(step.conjugate.semidefinite)


def _cones(semidefinite: Iterable[Formula]) -> list[Line]:
    return [[G.expr, "⪰", "0"] for G in semidefinite]


def _assumption(step: Linearisation) -> Line:
    signs = {"quad_form": "⪰", "definite_form": "≻"}
    if step.atom.name in signs:
        return [step.atom.operands[1], signs[step.atom.name], "0"]
    c = step.weight.scalar if step.conjugate.linear else None
    return [c, ">", "0"] if c is not None and not c.is_positive else []


def _sides(step: Linearisation, relation: str) -> Line:
    """Return Fenchel's inequality for an atom."""
    pairs = list(zip(step.conjugate.u, arguments(step.atom), strict=False))
    linear = sum((inner(u, x, whole=True) for u, x in pairs), zeros(SCALAR))
    whole = sum((inner(u, x) for u, x in pairs), zeros(SCALAR))
    if len(pairs) == 2 and not (whole - inner(of(step.multipliers[0]), pairs[0][1])):
        linear = inner(of(step.multipliers[0]), pairs[0][1], whole=True)
    weighted = inner(step.weight, of(step.atom), whole=True)
    return [weighted.expr, relation, (linear + step.conjugate.value).expr]


def _tight(step: Linearisation) -> Line:
    if step.conjugate.linear:
        return [step.multipliers[0], "=", step.conjugate.linear[0].expr]
    return _sides(step, "=")


def _values(dual: Derivation, steps: list[Linearisation]) -> list[Line]:
    """Return the primal variables, and the multipliers that are gone, in terms of the rest."""
    hidden = {step.multipliers[0] for step in dual.steps if step not in steps}
    gone = [[m, "=", value.expr] for m, value in dual.eliminated.items() if m not in hidden]
    lines: list[Line] = _solution(dual) + gone
    for x in dual.primal.variables:
        if x in dual.zero:
            lines.append([x, " is the multiplier of ", *_equation(dual.zero[x], dual.multipliers)])
        elif x not in dual.solution:
            lines.append([x, " follows from complementarity"])
    return lines


def _constant(formula: Formula) -> Expr:
    return formula.expr if formula.scalar is None else formula.scalar


def _equation(h: Formula, unknowns: list[Expr], relation: str = "=") -> Line:
    """Put the unknowns on the left, and with a plus sign if they all have a minus."""
    left = h.part(unknowns)
    if all(c.could_extract_minus_sign() for c in left.terms.values()):
        h, left, relation = -h, -left, relation.replace("≥", "≤")
    return [left.expr, relation, _constant(left - h)]


def _limits(
    nonnegative: Sequence[Formula], zero: Sequence[Formula], unknowns: list[Expr]
) -> list[Line]:
    """Return constraints, with the two bounds of one unknown as a chain."""
    lines: list[Line] = []
    for g in nonnegative:
        if not g.has(unknowns):
            lines.append([_constant(g), "≥", "0"])
            continue
        convex = Formula(
            {w: c for w, c in g.part(unknowns).terms.items() if _is_curved(w)}, g.shape
        )
        if convex and (-convex).is_nonnegative(()):
            line = [(-convex).expr, "≤", _constant(g - convex)]
        else:
            line = _equation(g, unknowns, "≥")
        if (
            isinstance(size := line[0], Call)
            and size.name == "abs"
            and not g.part(unknowns) - convex
        ):
            line = [_constant(convex - g), "≤", size.operands[0], "≤", line[2]]
        partner = (
            x for x in lines if len(x) == len(line) == 3 and x[0] == line[0] and x[1] != line[1]
        )
        if other := next(partner, None):
            floor, cap = (other, line) if line[1] == "≤" else (line, other)
            other[:] = [floor[2], "≤", *cap]
        else:
            lines.append(line)
    return lines + [_equation(h, unknowns) for h in zero]


def _is_curved(word: tuple[Expr, ...]) -> bool:
    return any(isinstance(f, Call) and f.name not in ("multiply", "pick") for f in word)
