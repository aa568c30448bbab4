"""The stages of SMO: sweeps of pair steps, and a polish when that is likely to pay."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from svmopt.base.arrays import EPSILON
from svmopt.solvers.run import Run
from svmopt.solvers.smo.decomposition import WHOLE, Decomposition
from svmopt.solvers.smo.polish import polish, polish_work
from svmopt.solvers.smo.state import State

_MOST_STAGES = 10_000  # a backstop; problems take from a few to a few hundred
_PREDICTED = 800  # free rows up to which a polish, with its many fixes, beats sweeps from a start
AIM = 0.5  # of the tolerance, so that a sweep seldom just misses it
_SMALL = 500  # free rows for which a polish costs no more than a sweep
_LARGE = 3000  # free rows beyond which conjugate gradients are faster than a factor
_TRIAL = 5e10  # multiplications, two seconds, in which a sweep may show that it does not crawl
_CHURN = 0.1  # the free set has settled once a sweep changes less than this share of it


def stages(state: State, run: Run, wanted: Callable[[], float], *, warm: bool) -> Iterator[None]:
    """Alternate sweeps of SMO with the polish, pausing wherever all residuals are up to date."""
    yield
    if warm and len(state.free) <= _PREDICTED:  # the old free set is the best guess at the new one
        polish(state, run)
        yield
    decomposition, settled, crawls = Decomposition(state, run), False, False
    polish_pays = True  # on a large free set, for all that is known
    for _ in range(_MOST_STAGES):
        before = state.free
        is_large = _is_large(state, crawls=crawls)
        if is_large and settled and (crawls or polish_pays):
            polish_pays = decomposition.polish(wanted(), patient=crawls)
            yield
            if polish_pays:
                continue
        most = _TRIAL if is_large else math.inf
        stuck, price = decomposition.sweep(wanted(), settled=settled, most=most)
        crawls |= stuck
        free = state.free
        # A small problem gets every digit of w; so does a squared loss, whose gap is second-order.
        if len(free) <= _SMALL and (state.signed.curved or len(state.beta) <= WHOLE):
            polish(state, run)
            yield
            continue
        yield
        settled = len(np.setxor1d(before, free, assume_unique=True)) <= _CHURN * len(free)
        chance = 1 if settled else _CHURN  # that a polish now is the last
        worthwhile = polish_work(state) < chance * price * -math.log(max(wanted(), EPSILON))
        if (worthwhile or stuck) and not _is_large(state, crawls=crawls):
            polish(state, run)
            yield


def _is_large(state: State, *, crawls: bool) -> bool:
    """Return whether the free set is one for conjugate gradients, and not for a factor.

    The ill-conditioning that makes sweeps crawl slows them too, so then any factor that fits wins.
    """
    return polish_work(state) == math.inf if crawls else len(state.free) > _LARGE
