"""A few rows that stand for all, in a problem with many.

Few rows are near the margin (Portnoy and Koenker, 1997). At a guess of (w, b), each of the others
has its multiplier at a bound, and its loss is linear until it crosses the margin. So keep row i
with a probability πᵢ that falls with its distance from the margin, and let

    Σ lossᵢ  ≈  Σ linearᵢ  +  Σ_kept (lossᵢ − linearᵢ)/πᵢ.

The first sum is a constant in the dual. The second has the curvature of all rows, on average, so a
poor guess leads to a better one. If no row with πᵢ < 1 has crossed the margin at the sample's
optimum, the two sides are equal there, and it is the optimum of the whole problem.
"""

from typing import NamedTuple

import numpy as np

from svmopt.base.arrays import SMALLEST, Index, Vector, lower_median
from svmopt.base.lazy import cached_property
from svmopt.gram import LinearGram
from svmopt.standard.form import Form

_MOST_SHARE = 0.05  # of the rows, so that two samples which lead nowhere cost little
_MOST_ENTRIES = 2**26  # 512 MB, as a sample is copied into this process
_ROWS_PER_FEATURE = 100  # with fewer, a sample's margin is too far from the true one
_ON_MARGIN = 1e-7  # of its size: a row this near is on it, to a sample's accuracy
_LEAST_ROWS = 2500  # on fewer, an iteration's time is mostly Python's


class Held(NamedTuple):
    """What the linear parts of the losses add to the sums over a sample's rows."""

    sums: Vector  # Σ αᵢyᵢ(φᵢ, group indicator)
    linear: float = 0.0  # pᵀα + ½ Σ rᵢαᵢ²
    total: float = 0.0  # Σ αᵢ


class Sample(NamedTuple):
    """A form on some rows, and how it stands for the whole."""

    form: Form
    held: Held
    kept: Index | slice  # its multipliers, among those of the whole
    weight: Vector | float  # 1/πᵢ for each of them
    guess: Vector | None  # the bound at which each multiplier of the whole is expected

    def is_feasible(self) -> bool:
        """Say whether the multipliers can meet their equalities, well inside their bounds."""
        form, (lower, upper) = self.form, self.form.signed_bounds()
        wanted = form.delta - self.held.sums[len(self.held.sums) - len(form.delta) :]
        groups = zip(form.members, wanted, strict=True)
        return all(lower[i].sum() < delta < upper[i].sum() for i, delta in groups)

    def multipliers(self, whole: Form, own: Vector) -> Vector:
        """Return α for the whole form, from the sample's."""
        alpha = np.zeros_like(whole.u) if self.guess is None else self.guess.copy()
        alpha[self.kept] = np.where(own == self.form.u, whole.u[self.kept], own / self.weight)
        return alpha

    def misplaced(self, whole: Form, own: Vector, residuals: Vector) -> float:
        """Estimate how many multipliers with πᵢ < 1 have left their guess; 0 only if none has.

        A row that was left out shows it by its residual, and a kept one by its `own` multiplier.
        """
        if self.guess is None:
            return np.inf
        moved = np.where(self.guess > 0, _within(whole, residuals) > 0, residuals < 0)
        moved[self.kept] = False
        expected = np.where(self.guess[self.kept] > 0, self.form.u, 0)
        stood_for = np.sum((self.weight - 1) * (own != expected))
        return max(float(np.count_nonzero(moved & whole.present)), float(stood_for))


def whole(form: Form, gram: LinearGram) -> Sample:
    """Return the sample that keeps every row."""
    return Sample(form, Held(np.zeros(gram.d + len(form.delta))), slice(None), 1.0, None)


def sample_size(form: Form) -> int:
    """Return how many rows a sample should have, or 0 if sampling would not pay.

    A sample of m rows finds the margin to within √(d/m), and about n√(d/m) rows lie that near it.
    The two counts are equal at m = ∛(n²d).
    """
    assert form.gram.linear
    n, d = len(form.rows), form.gram.linear.d
    size = int(min((n * n * d) ** (1 / 3), _MOST_SHARE * n, _MOST_ENTRIES / d))
    return size if size >= max(_LEAST_ROWS, _ROWS_PER_FEATURE * d) else 0


class Sampler:
    """Draws samples of `size` rows from a form, with `p` in place of its own."""

    def __init__(self, form: Form, p: Vector, size: int) -> None:
        assert form.gram.linear
        self._form, self._gram, self._p, self._size = form, form.gram.linear, p, size
        self._rng = np.random.default_rng(0)
        cost = form.u if np.isfinite(form.u).all() else form.present.astype(np.float64)
        self._cost = self._by_row(cost).max(axis=0) / cost.max()

    def first(self) -> Sample | None:
        """Draw rows by how hard they can pull on w, and as many of a rare class as of the other."""
        squares = self._gram.diagonal
        typical = lower_median(squares[self._form.rows]) or 1.0  # stands for the pull on b
        pull = self._cost * np.sqrt(squares + typical)
        label = (self._by_row(self._form.y)[0] > 0).astype(np.intp)
        return self._draw(pull / np.bincount(label, pull)[label], None)

    def near_margin(self, residuals: Vector, margin: float) -> Sample | None:
        """Draw rows by leverage over squared distance from a margin of the given size.

        That is Chebyshev's bound on the chance of crossing it. None if the margin is too crowded.
        """
        form, within = self._form, _within(self._form, residuals)
        distance = np.where(form.present, np.maximum(residuals, -within), np.inf)
        nearest = self._by_row(distance).min(axis=0)
        on_margin = nearest <= _ON_MARGIN * margin
        if np.count_nonzero(on_margin) >= self._size:
            return None
        importance = np.where(on_margin, np.inf, self._cost * self._leverage / nearest**2)
        return self._draw(importance, np.where(within < 0, form.u, 0))

    @cached_property
    def _leverage(self) -> Vector:
        """‖(φᵢ, 1)‖² on standardised columns. It is large for a row with a rare feature."""
        rows = self._form.rows
        few = self._gram.gathered(rows[:: len(rows) // self._size])
        mean_squares = few.column_squares(np.full(few.n, 1 / few.n))
        return 1 + self._gram.row_squares(1 / np.maximum(mean_squares, SMALLEST))

    def residuals(self, z: Vector) -> Vector:
        """Return yᵢ(w·φᵢ + b) + pᵢ for every multiplier, at z = (w, b)."""
        form, d = self._form, self._gram.d
        return form.margins(self._gram.scores(z[:d])[form.row], z[d:]) + self._p

    def _by_row(self, values: Vector) -> Vector:
        return values.reshape(-1, self._gram.n)

    def _draw(self, importance: Vector, guess: Vector | None) -> Sample | None:
        """Keep rows with πᵢ = min(1, importanceᵢ/τ); None if too many rows insist on being kept.

        This is priority sampling (Duffield, Lund and Thorup, 2007).
        """
        form, n = self._form, self._gram.n
        priority = np.where(self._cost > 0, importance, 0) / self._rng.random(n)
        tau = np.partition(priority, -self._size)[-self._size]
        rows = np.flatnonzero(priority > tau)
        if not len(rows):
            return None
        kept = np.concatenate([rows + start for start in range(0, len(form.y), n)])
        weight = np.maximum(tau / importance[kept % n], 1)
        y, p, u, ridge, group = (x[kept] for x in (form.y, self._p, form.u, form.ridge, form.group))
        own = Form(self._gram.gathered(rows), y, p, u * weight, ridge / weight, group, form.delta)
        return Sample(own, self._held(guess, kept, weight), kept, weight, guess)

    def _held(self, guess: Vector | None, kept: Index, weight: Vector) -> Held:
        """Sum the linear parts of all rows, less those that the kept rows bring along."""
        form = self._form
        if guess is None:
            return whole(form, self._gram).held
        alpha = guess.copy()
        alpha[kept] *= 1 - weight
        signed = form.y * alpha
        by_group = [signed[members].sum() for members in form.members]
        sums = np.append(self._gram.combine(*form.expansion(alpha)), by_group)
        return Held(sums, np.sum(alpha * (self._p + form.ridge * guess / 2)), alpha.sum())


def _within(form: Form, residuals: Vector) -> Vector:
    """Return how far each residual can fall before its multiplier is at the upper bound."""
    if not form.curved and not form.hard:
        return residuals
    return residuals + np.where(np.isinf(form.u), np.inf, form.ridge * form.u)
