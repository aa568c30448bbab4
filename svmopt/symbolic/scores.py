"""Find the score that a primal gives a row of its data, such as xᵀw + b."""

from collections.abc import Iterator, Mapping, Sequence

import sympy as sp

from svmopt.symbolic.algebra import Call, Expr, Word, flip
from svmopt.symbolic.engine import Primal
from svmopt.symbolic.formulas import SCALAR, Formula, arguments, of, ones, word_of, zeros
from svmopt.symbolic.selectors import is_selector

# The multiple of each (basis, variable) in a score. An intercept has no basis.
Score = dict[tuple[Expr | None, Expr], Expr]


def score_terms(
    primal: Primal, bases: Mapping[Expr, Expr], weights: Sequence[Expr]
) -> tuple[list[tuple[Expr, Formula]], Formula]:
    """Return the pairs (Xᵀ, w) and the b of Σ Xw + 𝟏b.

    These are the terms that stand beside the first of the `weights` wherever it meets a row. As
    for a `Variant`, the name w comes first, and b need not be in every place. `bases` maps each
    Xᵀ to the first in its space.
    """
    for w in sorted(weights, key=lambda w: w.name != "w"):
        if scores := list(_scores(primal, bases, w)):
            kept = {
                key: c
                for score in reversed(scores)
                for key, c in score.items()
                if all(other.get(key) == c for other in scores) or str(key[1]) in ("b", "b.T")
            }
            if any(
                x.name == "b" and x.shape == SCALAR and (None, x) not in kept
                for x in primal.variables
            ):
                break  # rather no score than one without its intercept
            pairs = [(F, of(v) * c) for (F, v), c in kept.items() if F is not None]
            offsets = (of(v) * c for (F, v), c in kept.items() if F is None)
            return pairs, sum(offsets, zeros((sp.S.One, pairs[0][1].shape[1])))
    return [], zeros(SCALAR)


def _scores(primal: Primal, bases: Mapping[Expr, Expr], w: Expr) -> Iterator[Score]:
    """Yield what is added to Xw in each place, where the same factor multiplies the sum."""
    stated = [primal.objective, *(constraint.g for constraint in primal.constraints)]
    calls = sorted({f for each in stated for f in each.expr.atoms(Call)}, key=str)
    unknowns = [v for x in primal.variables for v in dict.fromkeys([x, *flip((x,))])]
    for formula in stated + [x for f in calls for x in arguments(f)]:
        for word, c in formula.terms.items():
            if len(word) < 2 or word[-1] not in (w, *flip((w,))):
                continue
            if (F := flip(word[-2:-1])[0]) not in bases:
                continue
            front = word_of(word[:-2], formula.shape[0])
            sides = [(G, front @ of(G).T) for G in bases if G.cols == F.cols]
            sides += [(None, column) for column in _columns(word[:-2], F.cols)]
            score: Score = {(bases[F], word[-1]): sp.S.One}
            for G, side in sides:
                for v in (v for v in unknowns if v.shape == (side.shape[1], formula.shape[1])):
                    for other, k in (side @ of(v)).terms.items():
                        if v != word[-1] and other in formula.terms:
                            score[bases.get(G), v] = sp.cancel(formula.terms[other] / (c * k))
            yield score


def _columns(front: Word, n: Expr) -> Iterator[Formula]:
    """Yield the spellings of a word times 𝟏, where a selection of ones is ones again."""
    yield word_of(front, n) @ ones((n, 1))
    if front and is_selector(front[-1]):
        yield from _columns(front[:-1], front[-1].rows)
