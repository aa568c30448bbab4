"""The fits of all pairs of classes, of which the small ones are solved at once."""

import functools
import itertools
import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svmopt.base.arrays import SMALLEST, Index, Mask, Matrix, Rows, Vector, dense
from svmopt.base.errors import among
from svmopt.checks.certificate import Certificate
from svmopt.checks.judge import void
from svmopt.checks.stack import LINE, certificate_of, judge_stack
from svmopt.estimators.fitting import Fit, aim_for
from svmopt.gram import tiled_gram
from svmopt.gram.stacked import StackedGram
from svmopt.kernels import Kernel, Linear
from svmopt.models.model import Data, Model
from svmopt.solvers.run import Run
from svmopt.standard.form import Form
from svmopt.standard.reference import Reference
from svmopt.standard.stack import on_two_classes

_SMALL = 1280  # rows of a pair, up to which its whole matrix is cheap
_ROUNDED = 30  # times the gap aimed at: about half way to tol, in digits
_ENTRIES = 2**16  # rows in a stack, so that the checker's arrays stay in the cache
_PADDED, _ALIKE = 1.5, 150  # a class is padded until its rows, plus the second, grow by the first


@functools.lru_cache(1)
def all_pairs(classes: int) -> tuple[Index, ...]:
    """Return each pair's first class and its second, in scikit-learn's order."""
    return np.triu_indices(classes, 1)


class Certificates:
    """A certificate for each pair. One from a stack is a line of numbers until asked for."""

    labels: tuple[Any, ...] = ()  # of the classes, if there are more than two

    def __init__(self, count: int, tol: float) -> None:
        self.lines, self.tol, self.whole = np.zeros(count, LINE), tol, dict[int, Certificate]()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"lines": zlib.compress(self.lines.tobytes(), 1)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lines=np.frombuffer(zlib.decompress(state["lines"]), LINE))

    def listed(self) -> list[Certificate]:
        """Return them all."""
        whole = self.whole
        found = [
            whole[k] if k in whole else certificate_of(x, self.tol)
            for k, x in enumerate(self.lines)
        ]
        if not self.labels:
            return found
        pairs = itertools.combinations(self.labels, 2)
        return [replace(x, classes=pair) for x, pair in zip(found, pairs, strict=True)]


class Pairs:
    """The fits. As in scikit-learn, `coef` has a line for each class but the row's own."""

    def __init__(self, codes: Index, tol: float, features: int | None) -> None:
        self.codes, self.sizes = codes, np.bincount(codes + 1)[1:]  # an absent row has the code −1
        self.first, self.second = all_pairs(len(self.sizes))
        count = len(self.first)
        self.coef, self.b = np.zeros((len(self.sizes) - 1, len(codes))), np.zeros(count)
        self.w = None if features is None else np.zeros((count, features))
        self.stages, self.certificates = np.zeros(count, np.int32), Certificates(count, tol)

    def signs(self, k: Index | int, rows: Index) -> Vector:
        """Return scikit-learn's labels: +1 is the second of two classes, or else the first."""
        positive = (self.second if len(self.sizes) == 2 else self.first)[k]
        return np.where(self.codes[rows] == positive, 1.0, -1.0)

    def _put(self, k: Index | int, rows: Index, coef: Vector) -> None:
        first, second = self.first[k], self.second[k]
        self.coef[np.where(self.codes[rows] == first, second - 1, first), rows] = coef

    def keep(self, k: int, fit: Fit) -> None:
        """Record one pair's fit."""
        self._put(k, fit.rows, fit.coef)
        self.b[k], self.stages[k], self.certificates.whole[k] = fit.b, fit.stages, fit.certificate
        if fit.w is not None:
            if self.w is None:  # the first pair that needs a polynomial's monomials
                self.w = np.full((len(self.b), len(fit.w)), np.nan)
            self.w[k] = fit.w

    def uncertified(self) -> list[int]:
        """Return the pairs whose certificate fails."""
        return [k for k, certificate in self.certificates.whole.items() if not certificate.ok]

    def give_up(self) -> None:
        """Leave the pairs that have no fit yet with f = 0, and a certificate that says why."""
        late = void(self.certificates.tol, "the time_limit was over before this problem was solved")
        left = np.flatnonzero(self.stages == 0)
        self.b[left] = 0
        self.certificates.whole |= dict.fromkeys(left.tolist(), late)

    @np.errstate(all="ignore")  # whatever overflows is for the checker to refuse
    def solve_small(self, X: Rows, cost: Vector, kernel: Kernel, run: Run, model: Model) -> None:
        """Fit small pairs in stacks, and record those that are certified."""
        from svmopt.solvers.smo.stack import solve_stack

        sides = np.array([self.first, self.second])
        if (self.sizes[sides].sum(axis=0) > _SMALL).all():
            return
        order = np.argsort(self.codes, kind="stable")[np.count_nonzero(self.codes < 0) :]
        with among(order):
            whole = tiled_gram(kernel, X[order])
        if not whole or whole.diagonal.max() < SMALLEST**0.5:  # an explicit w would not underflow
            return
        # A stack is solved as far as float64 goes, so it is by rounding that it misses the aim.
        enough = min(_ROUNDED * aim_for(run.tol), run.tol)
        first = -1.0 if len(self.sizes) == 2 else 1.0  # as in `signs`
        pair, reference = _on_two_rows(model, first)  # type: ignore[arg-type]
        for pairs in _stacks(self.sizes[sides]):
            if run.expired():
                return
            places, present, side = self._places(sides[:, pairs])
            gram, rows = StackedGram(whole, places), order[places]
            stack = on_two_classes(pair, gram, side, np.ascontiguousarray(cost[rows] * present))
            alpha, b, rounds = solve_stack(stack, run)
            ok, lines = judge_stack(stack, reference.least, alpha, b, enough, rows)
            # As in scikit-learn, ν's margin ρ becomes 1. A class y has the intercept b − yρ.
            rho = pair.y[0] * (b[:, 1] - b[:, 0]) / 2 if model._finds else np.ones(len(b))
            ok &= (rounds > 0) & (rho > 0)
            self.certificates.lines[pairs] = lines
            self.stages[pairs], self.b[pairs] = rounds * ok, b.mean(axis=1) / rho
            self._keep_many(
                pairs, rows, np.where(ok[:, None], stack.y * alpha / rho[:, None], 0), X
            )

    def _keep_many(self, pairs: Index, rows: Index, coef: Matrix, X: Rows) -> None:
        own, i = np.nonzero(coef)
        self._put(pairs[own], rows[own, i], coef[own, i])
        if self.w is not None:
            lines = sparse.csr_array((coef[own, i], (own, rows[own, i])), (len(pairs), X.shape[0]))
            self.w[pairs] = dense(lines @ X)

    def _places(self, sides: Index) -> tuple[Index, Mask, Index]:
        """Return each pair's rows, counted by class; which are no padding; and each one's side."""
        widths, starts = self.sizes[sides].max(axis=1), np.cumsum(self.sizes) - self.sizes
        side = np.repeat([0, 1], widths)
        i, classes = np.arange(len(side)) - side * widths[0], sides[side].T
        sizes = self.sizes[classes]
        return np.ascontiguousarray(starts[classes] + np.minimum(i, sizes - 1)), i < sizes, side


@functools.lru_cache  # a model is a frozen value
def _on_two_rows(model: Model, first: float) -> tuple[Form, Reference]:
    """Return the model's form on a row of each class, of which the first has this label."""
    y = np.array([first, -first])
    data = Data(y[:, None], y, np.ones(2), Linear(), y)
    form = model._form(data)
    return form, model._reference(form, data)


def _stacks(sizes: Index) -> Iterator[Index]:
    """Yield the small pairs, in groups of about the same two sizes."""
    small = np.flatnonzero(sizes.sum(axis=0) <= _SMALL)
    first, second = np.log1p(sizes[:, small] / _ALIKE) // math.log(_PADDED)
    kinds = first * _SMALL + second
    for kind in set(kinds.tolist()):
        pairs = small[kinds == kind]
        count = _ENTRIES // sizes[:, pairs].max(axis=1).sum()
        yield from (pairs[k : k + count] for k in range(0, len(pairs), count))
