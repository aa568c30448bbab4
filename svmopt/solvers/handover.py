"""SMO while it makes headway, and then the interior point, if the features can be written out.

SMO's pace depends on the scales of the columns and on C; the interior point's hardly does.
"""

from dataclasses import replace

import numpy as np

from svmopt.checks.certificate import cause
from svmopt.checks.failures import Failure
from svmopt.checks.judge import failed
from svmopt.gram import gram_of
from svmopt.gram.monomials import monomial_count, monomials
from svmopt.gram.tiled import TiledGram
from svmopt.kernels import Linear, Polynomial
from svmopt.solvers.interior.driver import interior_point
from svmopt.solvers.run import Answer, Run, Start, better, checked
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import CRAWL, smo
from svmopt.standard.form import Form

_LEAST_PATIENCE = 10  # stages; most problems end within so many
_ITERATIONS = 30  # that the interior point usually takes
_STAGE_WORK = 400  # multiplications that take as long as a hard stage does for each pair of rows
_MOST_ENTRIES = 20_000_000  # of the monomials of all rows: 160 MB


def smo_or_interior(form: Form, run: Run, start: Start | None) -> Answer:
    """Let SMO go without headway for as long as the interior point would take in all."""
    n, d = form.gram.n, _width(form)
    price = np.inf if d is None else _ITERATIONS * d * d * (n + d / 3)
    stages = price / (_STAGE_WORK * n * min(n, WHOLE))
    if stages > CRAWL:
        return smo(form, run, start)
    answer = smo(form, run, start, patience=max(_LEAST_PATIENCE, int(stages)))
    if is_final(answer) or run.expired():
        return answer
    if not form.gram.linear:
        return _on_monomials(form, run, answer)
    return finished(form, run, better(interior_point(form, run), answer))


def is_final(answer: Answer) -> bool:
    """Say whether the answer is certified, or rounding is all that is wrong with it."""
    rounding = None if answer.certificate is None else cause(answer.certificate, "rounding")
    return answer.ok or (rounding is not None and answer.shortfall <= 2 * rounding.size < 1)


def finished(form: Form, run: Run, answer: Answer) -> Answer:
    """Hand an answer on to SMO, unless nothing can be gained."""
    if is_final(answer) or run.expired() or not form.gram.in_memory:
        return answer
    near = Start(answer.point.alpha) if answer.shortfall < 1 else None
    return better(smo(form, run, near), answer)


def _polynomial(form: Form) -> Polynomial | None:
    """Return the kernel, if its monomials may stand in for it.

    They are rounded, so they can be no witness that a hard margin does not exist.
    """
    kernel = form.gram.kernel if isinstance(form.gram, TiledGram) else None
    return kernel if isinstance(kernel, Polynomial) and form.gram.valid and not form.hard else None


def _width(form: Form) -> int | None:
    """Return the number of features, if they can be written out."""
    n, d = form.gram.X.shape
    if kernel := _polynomial(form):
        return count if n * (count := monomial_count(kernel, d)) <= _MOST_ENTRIES else None
    return d if form.gram.linear else None


def _on_monomials(form: Form, run: Run, old: Answer) -> Answer:
    """Find α with the monomials. It is judged by the kernel, through which it will predict."""
    kernel = _polynomial(form)
    assert kernel
    Phi = monomials(kernel, form.gram.X)
    explicit = replace(form, gram=gram_of(Linear(), Phi, form.rows, centred=form.shiftable))
    found = finished(explicit, run, interior_point(explicit, run))
    answer = better(checked(form, form.completed(found.point.alpha, None), run.tol), old)
    if found.shortfall < 1 and not is_final(answer) and not run.expired():
        answer = better(smo(form, run, Start(found.point.alpha), patience=_LEAST_PATIENCE), answer)
    if (
        found.shortfall < answer.shortfall
        and not is_final(answer)
        and answer.certificate is not None
    ):
        why = Failure("cancellation", Phi.shape[1])
        return answer._replace(certificate=failed(answer.certificate, why))
    return answer
