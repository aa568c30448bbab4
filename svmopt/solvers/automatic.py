"""Choose a solver by the data's shape, and let SMO finish what another leaves."""

from scipy import sparse

from svmopt.form import Form
from svmopt.gram import LinearGram
from svmopt.inputs import is_dask
from svmopt.methods import MAX_INTERIOR_FEATURES
from svmopt.run import Answer, Run, Start, better
from svmopt.solvers.coordinate import coordinate_ascent
from svmopt.solvers.decomposition import WHOLE
from svmopt.solvers.interior import interior_point
from svmopt.solvers.smo import smo

_SPARSE_FEATURES = 1000  # past this, factoring the system costs more than many sparse passes
_ROWS_PER_FEATURE = 2  # with fewer, the rows' own matrix is the smaller one


def solve_own(form: Form, run: Run, method: str, start: Start | None, *, convex: bool) -> Answer:
    """Run "auto", "smo" or "interior-point"."""
    solver = interior_point if method == "interior-point" else None
    gram = form.gram
    if method == "auto" and isinstance(gram, LinearGram):
        wide = sparse.issparse(gram.X) and gram.d > _SPARSE_FEATURES
        tall = gram.d <= min(MAX_INTERIOR_FEATURES, gram.n / _ROWS_PER_FEATURE)
        if gram.n > WHOLE or is_dask(gram.X):
            solver = (
                coordinate_ascent if wide else interior_point if tall or is_dask(gram.X) else None
            )
    if solver is None:
        return smo(form, run, start, convex=convex)
    assert isinstance(gram, LinearGram)
    answer = solver(form, run)
    rounding = answer.certificate is not None and answer.certificate._rounding > run.tol
    if answer.ok or run.expired() or is_dask(gram.X) or (rounding and answer.shortfall < 1e-3):
        return answer
    return better(smo(form, run, Start(answer.point.alpha)), answer)
