"""Write a kernel's features out, so that the interior point can take over where SMO crawls.

SMO's pace depends on the scales of the columns and on C; the interior point's hardly does.
"""

from dataclasses import replace

from svmopt.base.arrays import EPSILON, Matrix
from svmopt.checks.failures import Failure
from svmopt.checks.judge import failed
from svmopt.gram import gram_of
from svmopt.gram.factor import low_rank_features
from svmopt.gram.monomials import monomial_count, monomials
from svmopt.gram.tiled import TiledGram
from svmopt.kernels import Linear, Polynomial
from svmopt.solvers.final import is_final
from svmopt.solvers.run import Answer, Run, Start, better, checked
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import CRAWL, smo
from svmopt.standard.form import Form

MOST_RANK = 500  # up to which a factor that is sought in vain costs little beside a crawl
PATIENCE = 10  # stages of SMO; most problems end within so many
_CALL_WORK = 2e7  # multiplications that take as long as the Python of a stage or an iteration
_ITERATIONS = 30  # that the interior point usually takes
_STAGE_WORK = 400  # multiplications that take as long as a hard stage does for each pair of rows
_MOST_ENTRIES = 20_000_000  # of the features of all rows: 160 MB
_FAR = 0.5  # a gap at which a point says next to nothing


def interior_price(n: int, d: int) -> float:
    """Return the stages of SMO that take as long as the interior point."""
    iteration, stage = d * d * (n + d / 3), _STAGE_WORK * n * min(n, WHOLE)
    return _ITERATIONS * (iteration + _CALL_WORK) / (stage + _CALL_WORK)


def few_monomials(form: Form) -> Polynomial | None:
    """Return the kernel, if it is a polynomial on whose monomials the interior point is quick."""
    kernel = form.gram.kernel if isinstance(form.gram, TiledGram) else None
    if not isinstance(kernel, Polynomial) or not form.gram.valid:
        return None
    n, d = form.gram.n, monomial_count(kernel, form.gram.X.shape[1])
    return kernel if n * d <= _MOST_ENTRIES and interior_price(n, d) <= CRAWL else None


def explicit_form(form: Form) -> Form | None:
    """Return the form on a polynomial's monomials or a factor of low rank, if there is one."""
    Phi: Matrix | None
    if kernel := few_monomials(form):
        Phi = monomials(kernel, form.gram.X)
    else:
        Phi = low_rank_features(form.gram, form.rows, min(MOST_RANK, _MOST_ENTRIES // form.gram.n))
    if Phi is None:
        return None
    return replace(form, gram=gram_of(Linear(), Phi, form.rows, centred=form.shiftable))


def is_swamped(form: Form, found: Answer) -> bool:
    """Say whether a polynomial's values are so large that rounding defeats every solver."""
    huge = EPSILON * form.gram.diagonal[form.rows].mean() * form.u.max() > 1
    return bool(few_monomials(form) and huge and not found.shortfall < _FAR)


def through_the_kernel(form: Form, run: Run, old: Answer, found: Answer) -> Answer:
    """Judge multipliers that were found on explicit features by the kernel, as they predict."""
    if is_swamped(form, found) and not run.expired():
        return _explained(old, Failure("swamped"))
    answer = better(checked(form, form.completed(found.point.alpha, None), run), old)
    if found.shortfall < 1 and not is_final(answer) and not run.expired():
        answer = better(smo(form, run, Start(found.point.alpha), patience=PATIENCE), answer)
    if few_monomials(form) and found.shortfall < answer.shortfall and not is_final(answer):
        assert found.point.w is not None
        return _explained(answer, Failure("cancellation", len(found.point.w)))
    return answer


def _explained(answer: Answer, why: Failure) -> Answer:
    if answer.certificate is None:
        return answer
    return answer._replace(certificate=failed(answer.certificate, why))
