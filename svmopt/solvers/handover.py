"""SMO while it makes headway, and then the interior point, if the features can be written out.

SMO's pace depends on the scales of the columns and on C; the interior point's hardly does.
"""

from dataclasses import replace

from svmopt.base.arrays import EPSILON
from svmopt.checks.failures import Failure
from svmopt.checks.judge import failed
from svmopt.gram import gram_of
from svmopt.gram.factor import low_rank_features
from svmopt.gram.monomials import monomial_count, monomials
from svmopt.gram.tiled import TiledGram
from svmopt.kernels import Linear, Polynomial
from svmopt.solvers.final import is_final
from svmopt.solvers.interior.driver import interior_point
from svmopt.solvers.run import Answer, Run, Start, better, checked
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import CRAWL, smo
from svmopt.standard.form import Form
from svmopt.standard.losses import HardTube

_LEAST_PATIENCE = 10  # stages; most problems end within so many
_LEAST_STAGES = 2  # within which an easy problem ends
_CALL_WORK = 2e7  # multiplications that take as long as the Python of a stage or an iteration
_ITERATIONS = 30  # that the interior point usually takes
_STAGE_WORK = 400  # multiplications that take as long as a hard stage does for each pair of rows
_MOST_ENTRIES = 20_000_000  # of the features of all rows: 160 MB
_FAR = 0.5  # a gap at which a point says next to nothing
_ON_EDGE = 1e-6  # a KKT residual at which a point outside a hard tube is still a good start
_MOST_RANK = 500  # up to which a factor that is sought in vain costs little beside a crawl


def smo_or_interior(form: Form, run: Run, start: Start | None) -> Answer:
    """Let SMO run for as long as the interior point would take, which at worst doubles the time."""
    gram = form.gram
    if gram.linear and (price := _price(gram.n, gram.linear.d)) <= CRAWL:
        answer = _smo_for(max(_LEAST_STAGES, price), form, run, start)
        if is_final(answer) or run.expired():
            return answer
        return finished(form, run, better(interior_point(form, run), answer))
    # Rounded features can be no witness that a hard margin does not exist.
    if gram.linear or form.hard or not gram.valid:
        return smo(form, run, start)
    answer = smo(form, run, start, patience=_LEAST_PATIENCE)
    return answer if is_final(answer) or run.expired() else _on_features(form, run, answer)


def _smo_for(stages: float, form: Form, run: Run, start: Start | None) -> Answer:
    most = min(run.most_steps, len(run.history) + stages)
    return smo(form, replace(run, most_steps=most), start)  # the two runs share their history


def finished(form: Form, run: Run, answer: Answer) -> Answer:
    """Hand an answer on to SMO, unless nothing can be gained."""
    if is_final(answer) or run.expired() or not form.gram.in_memory:
        return answer
    near = answer.shortfall < 1 or (isinstance(form.loss, HardTube) and answer.residual < _ON_EDGE)
    return better(smo(form, run, Start(answer.point.alpha) if near else None), answer)


def _price(n: int, d: int) -> float:
    """Return the stages of SMO that take as long as the interior point."""
    iteration, stage = d * d * (n + d / 3), _STAGE_WORK * n * min(n, WHOLE)
    return _ITERATIONS * (iteration + _CALL_WORK) / (stage + _CALL_WORK)


def few_monomials(form: Form) -> Polynomial | None:
    """Return the kernel, if it is a polynomial on whose monomials the interior point is quick."""
    kernel = form.gram.kernel if isinstance(form.gram, TiledGram) else None
    if not isinstance(kernel, Polynomial) or not form.gram.valid:
        return None
    n, d = form.gram.n, monomial_count(kernel, form.gram.X.shape[1])
    return kernel if n * d <= _MOST_ENTRIES and _price(n, d) <= CRAWL else None


def _on_features(form: Form, run: Run, old: Answer) -> Answer:
    """Find α on explicit features. It is judged by the kernel, through which it will predict."""
    kernel, most = few_monomials(form), min(_MOST_RANK, _MOST_ENTRIES // form.gram.n)
    Phi = (
        monomials(kernel, form.gram.X) if kernel else low_rank_features(form.gram, form.rows, most)
    )
    if Phi is None:
        return better(smo(form, run, Start(old.point.alpha)), old)
    explicit = replace(form, gram=gram_of(Linear(), Phi, form.rows, centred=form.shiftable))
    found = interior_point(explicit, run)
    swamped = kernel and EPSILON * form.gram.diagonal[form.rows].mean() * form.u.max() > 1
    if swamped and not found.shortfall < _FAR and old.certificate is not None and not run.expired():
        return old._replace(certificate=failed(old.certificate, "swamped"))  # SMO fares no better
    found = finished(explicit, run, found)
    answer = better(checked(form, form.completed(found.point.alpha, None), run), old)
    if found.shortfall < 1 and not is_final(answer) and not run.expired():
        answer = better(smo(form, run, Start(found.point.alpha), patience=_LEAST_PATIENCE), answer)
    cancels = kernel and found.shortfall < answer.shortfall and not is_final(answer)
    if cancels and answer.certificate is not None:
        why = Failure("cancellation", Phi.shape[1])
        return answer._replace(certificate=failed(answer.certificate, why))
    return answer
