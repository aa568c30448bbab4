"""Find the score that a primal gives a row of its data, such as xᵀw + b.

A program does not state its score. It is read off the places where Xw occurs, and where these
leave a doubt there is none.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr, Word, flip
from svmopt.symbolic.engine import Primal
from svmopt.symbolic.formulas import SCALAR, Formula, arguments, of, ones, word_of, zeros
from svmopt.symbolic.selectors import is_selector

# The multiple of each (basis, variable) in a score. An intercept has no basis.
Score = dict[tuple[Expr | None, Expr], Expr]

_PENALTIES = ("sum_squares", "quad_form", "norm")  # of Xw alone, these say nothing of the score
_RISING = ("pos", "maximum", "max", "logistic", "exp", "log_sum_exp", "sum_largest")
_EVEN = ("sum_squares", "abs", "huber", "norm", "square", "=")


class _Place(NamedTuple):
    """One occurrence of Xw, and what it says of the score."""

    score: Score  # in which Xw has the multiple 1
    is_whole: bool  # whether the point occurs in no further term, such as a sphere's ‖x‖²
    is_penalty: bool
    scale: Expr | None  # the size of the multiple of Xw in the score
    sign: int  # of that multiple, or 0 if this place does not tell


def score_terms(
    primal: Primal, bases: Mapping[Expr, Expr], weights: Sequence[Expr]
) -> tuple[dict[Expr, list[Formula]], Formula]:
    """Return the b of Σ X(w + v + …) + 𝟏b, after the terms w, v, … for each Xᵀ.

    These stand beside the first of the `weights` that meets a row. As for a `Variant`, the name w
    comes first. `bases` maps each Xᵀ to the first in its space.
    """
    for w in sorted(weights, key=lambda w: w.name != "w"):
        if not (places := list(_places(primal, bases, w))):
            continue
        places = [place for place in places if not place.is_penalty] or places
        if not all(place.is_whole for place in places):
            break
        score = _agreed([place.score for place in places])
        if score is None or (multiple := _multiple(places, score)) is None:
            break
        intercepts = (x for x in primal.variables if x.name == "b" and x.shape == SCALAR)
        if any((None, b) not in score for b in intercepts):
            break  # rather no score than one without its intercept
        terms: dict[Expr | None, list[Formula]] = {}
        for (F, v), c in score.items():
            terms.setdefault(F, []).append(of(v) * (c * multiple))
        offsets = terms.pop(None, [])
        columns = next(iter(terms.values()))[0].shape[1]
        return terms, sum(offsets, zeros((sp.S.One, columns)))
    return {}, zeros(SCALAR)


def _agreed(scores: list[Score]) -> Score | None:
    """Return the terms that all places have, and b, unless another may belong to the score.

    Terms of which each place has its own do not: they are a task's weights, or a tube's sides. Nor
    does a second offset, which is a bound on the score.
    """
    kept: Score = {}
    for score in scores:
        for key, c in score.items():
            is_b = str(key[1]) in ("b", "b.T")
            if is_b and kept.get(key, c) != c:
                return None
            if is_b or all(other.get(key) == c for other in scores):
                kept[key] = c
    rests = [score.keys() - kept.keys() for score in scores]
    has_weights = {any(F is not None for F, _ in rest) for rest in rests}
    has_offsets = {any(F is None for F, _ in rest) for rest in rests}
    has_intercept = any(F is None for F, _ in kept)
    if len(has_weights) > 1 or (len(has_offsets) > 1 and not has_intercept):
        return None
    return kept


def _multiple(places: list[_Place], score: Score) -> Expr | None:
    """Return the multiple of Xw in the score, as the 2 of 2Xw + b, unless that is in doubt."""
    scales = {place.scale for place in places if place.scale is not None}
    is_even = all(abs(c) == 1 for c in score.values())
    if 1 in scales or (is_even and not scales):
        scales = {sp.S.One}
    signs = {place.sign for place in places}
    if len(scales) != 1 or signs == {-1, 0}:
        return None
    return scales.pop() * (-1 if signs == {-1} else 1)


def _formulas(primal: Primal) -> Iterator[tuple[str, Formula]]:
    """Yield each formula, after the relation to 0 that it has or the function that it is in."""
    stated = [("", primal.objective)]
    stated += [("=" if c.is_equality else "≥", c.g) for c in primal.constraints]
    yield from stated
    for f in sorted({f for _, each in stated for f in each.expr.atoms(Call)}, key=str):
        name = "square" if (f.name, f.options) == ("power", (2,)) else f.name
        yield from ((name, x) for x in arguments(f))


def _places(primal: Primal, bases: Mapping[Expr, Expr], w: Expr) -> Iterator[_Place]:
    """Yield what is added to Xw in each place, where the same factor multiplies the sum."""
    unknowns = [v for x in primal.variables for v in dict.fromkeys([x, *flip((x,))])]
    points = {x for F in bases for x in F.atoms(sp.MatrixSymbol)}
    for use, formula in _formulas(primal):
        data = formula - formula.part(primal.variables)
        for word, c in formula.terms.items():
            if len(word) < 2 or word[-1] not in (w, *flip((w,))):
                continue
            if (F := flip(word[-2:-1])[0]) not in bases:
                continue
            front = word_of(word[:-2], formula.shape[0])
            sides = [(G, front @ of(G).T) for G in bases if G.cols == F.cols]
            sides += [(None, column) for column in _columns(word[:-2], F.cols)]
            point = {F: bases[F], bases[F]: F}  # the new point x stands for the rows of F
            score: Score = {(bases[F], word[-1]): sp.S.One}
            for G, side in sides:
                for v in (v for v in unknowns if v.shape == (side.shape[1], formula.shape[1])):
                    for other, k in (side @ of(v)).terms.items():
                        if v != word[-1] and other in formula.terms:
                            score[point.get(G, G), v] = sp.cancel(formula.terms[other] / (c * k))
            is_penalty = use in _PENALTIES and formula.part([w]) == formula
            scale, sign = _scale_and_sign(use, word[:-2], c, score, data)
            yield _Place(score, not data.has(points), is_penalty, scale, sign)


def _scale_and_sign(
    use: str, front: Word, c: Expr, score: Score, data: Formula
) -> tuple[Expr | None, int]:
    """Read the multiple of Xw in f from a term c·front·Xw, as one of y − f or of 1 − y ∘ f."""
    for word, k in data.terms.items():
        if word and word[:-1] == front and str(word[-1]) == "y":
            return abs(c / k), _sign(-c / k)
    written = [*(c * k for k in score.values()), *data.terms.values()]
    scale = abs(c) if any(abs(k) == 1 for k in written) else None  # else all are multiples
    if not any(isinstance(x, sp.DiagMatrix) and str(x.args[0]) == "y" for x in front):
        return scale, 0
    if use in _EVEN:
        return scale, 0 if data.scalar is None else _sign(-c * data.scalar)
    return scale, _sign(c) if use == "≥" else _sign(-c) if use in _RISING else 0


def _sign(c: Expr) -> int:
    return 1 if c.is_positive else -1 if c.is_negative else 0


def _columns(front: Word, n: Expr) -> Iterator[Formula]:
    """Yield the spellings of a word times 𝟏, where a selection of ones is ones again."""
    yield word_of(front, n) @ ones((n, 1))
    if front and is_selector(front[-1]):
        yield from _columns(front[:-1], front[-1].rows)
