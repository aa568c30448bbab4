"""Which solver runs on a problem, and why: the table behind `method="auto"`.

`SOLVERS` is read from the top. A row runs if its conditions hold, and the next row is read if it
hands over. An answer that is still not certified then meets each row of `RETRIES`. The best answer
so far is always kept, and the names of the rows that ran are the solution's `.route`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from svmopt.base.lazy import cached_property
from svmopt.checks.certificate import cause
from svmopt.gram import LinearGram
from svmopt.problem import Problem, is_expandable, reference_of, standard_form
from svmopt.solvers import aims, features
from svmopt.solvers.coordinate import coordinate_ascent
from svmopt.solvers.final import is_final, is_settled
from svmopt.solvers.interior.driver import interior_point
from svmopt.solvers.primal.augmented_lagrangian import augmented_lagrangian
from svmopt.solvers.primal.newton import is_smooth, newton
from svmopt.solvers.run import MAX_INTERIOR_FEATURES, Answer, Run, Start, better, checked, estimate
from svmopt.solvers.smo.decomposition import WHOLE
from svmopt.solvers.smo.driver import CRAWL, smo
from svmopt.solvers.smo.stack import solve_whole
from svmopt.solving.limits import MAX_CVXPY_ENTRIES, cvxpy_entries
from svmopt.standard.form import Form, Point
from svmopt.standard.penalties import L1

_ROWS_PER_FEATURE = 2  # with fewer, the rows' own matrix is the smaller one
_NARROW = 1000  # features, up to which a Newton step is cheap, and few multipliers are free
_FEW = 200  # sparse rows, up to which their matrix costs less than the epochs of coordinate ascent
_MOST_HANDED_OVER = 100_000  # rows; SMO's share of the work grows faster than they do
_NEAR, _ROUNDS = 0.02, 3  # a gap from which SMO is quick, and the rounds allowed to reach it
_ON_EDGE = 1e-6  # a KKT residual at which a point with no upper bound is still a good start
_FEW_STAGES = 100  # a lower limit asks to stop part way, which one compiled call cannot do
_LEAST_STAGES = 2  # within which an easy problem ends


@dataclass
class Job:
    """A form on its way through some rows, with the best answer so far."""

    problem: Problem
    form: Form
    run: Run
    start: Start | None
    rows: tuple["Row", ...]
    best: Answer | None = None
    taken: list["Row"] = field(default_factory=list)

    @property
    def linear(self) -> LinearGram:
        """The explicit features, for a row whose conditions ensure them."""
        assert self.form.gram.linear
        return self.form.gram.linear

    @property
    def answer(self) -> Answer:
        """The best answer, for a row that follows another."""
        assert self.best
        return self.best

    @cached_property
    def at_zero(self) -> Point | None:
        """W = 0 with its best b, if that has no loss. No relative gap would close on it."""
        form = self.form
        if form.p.max() < 0 or form.delta.any():
            return None
        y, breakpoints = form.y[form.present], -(form.y * form.p)[form.present]
        if breakpoints[y > 0].max(initial=-np.inf) > breakpoints[y < 0].min(initial=np.inf):
            return None  # every b leaves some row short of its margin
        zeros = np.zeros_like(form.u)
        point, found = estimate(form, zeros, form.weights(zeros), zeros, self.run)
        return None if found.primal else point

    @cached_property
    def explicit(self) -> "Job | None":
        """The same job on a kernel's explicit features, solved; None if they are too many."""
        form: Form | None
        run = self.run
        if features.few_monomials(self.form) and is_expandable(self.problem):
            form = standard_form(self.problem, expanded=True)  # the very form that certifies a w
            form = replace(form, u=self.form.u)  # leave-one-out takes a row away
            run = replace(run, reference=reference_of(self.problem, form))
        elif (form := features.explicit_form(self.form)) is None:
            return None
        job = Job(self.problem, form, run, None, INTERIOR_POINT)
        found = job.follow((_INTERIOR,))
        if not is_final(found) and not features.is_swamped(self.form, found):
            job.follow((_SMO,))
        return job

    def follow(self, rows: tuple["Row", ...]) -> Answer:
        """Run each row that applies, until one does not hand over or the time is up."""
        for row in rows:
            if self.best and (self.best.ok or self.run.expired()):
                break
            place = len(self.run.route)
            if all(condition.holds(self) for condition in row.conditions):
                self.run.route.insert(place, row.name)  # before any rows that it has run itself
                answer = row.solve(self)
                self.best = better(answer, self.best)
                self.taken.append(row)
                if not row.hands_over.holds(answer):
                    break
        return self.answer


class Condition(NamedTuple):
    """A test of a job or of an answer, with its words for the manual."""

    words: str
    holds: Callable[..., object]


class Row(NamedTuple):
    """A solver, when it runs, and when the next row is read."""

    name: str
    conditions: tuple[Condition, ...]
    solve: Callable[[Job], Answer]
    hands_over: Condition


# ── The conditions ──

_LINEAR = Condition("linear kernel", lambda job: job.form.gram.linear)
_KERNEL = Condition(
    "a Gaussian or polynomial kernel, or a combination",
    lambda job: not job.form.gram.linear and job.form.gram.valid,
)
_SOFT = Condition("finite C", lambda job: not job.form.hard)
_L1 = Condition("L1 penalty", lambda job: job.form.penalty == L1)
_L2 = Condition("L2 penalty", lambda job: not _L1.holds(job))
_IN_MEMORY = Condition("X in memory", lambda job: job.form.gram.in_memory)
_ON_DASK = Condition("X on Dask", lambda job: not job.form.gram.in_memory)
_SPARSE = Condition("sparse X", lambda job: job.form.gram.in_memory and job.linear.is_sparse)
_SMOOTH = Condition("a smooth loss, as the squared hinge", lambda job: is_smooth(job.form))
_COLD = Condition("no `start=`", lambda job: job.start is None)
_UNHURRIED = Condition(
    f"time left, and no `max_iter` under {_FEW_STAGES}",
    lambda job: job.run.most_steps >= _FEW_STAGES and not job.run.expired(),
)
_VALID = Condition("a kernel that is known to be valid", lambda job: job.form.gram.valid)
_HINGES = Condition(
    "hinges and an intercept", lambda job: not job.form.curved and len(job.form.delta)
)
_FEW_ROWS = Condition(
    f"up to {WHOLE:,} rows and {2 * WHOLE:,} multipliers",
    lambda job: job.form.gram.n <= WHOLE and len(job.form.y) <= 2 * WHOLE,
)
_MANY_ROWS = Condition(f"over {WHOLE:,} rows", lambda job: job.form.gram.n > WHOLE)
_SOME_ROWS = Condition(f"{_FEW + 1} to {WHOLE:,} rows", lambda job: _FEW < job.linear.n <= WHOLE)
_MIDDLING = Condition(
    f"{WHOLE + 1:,} to {_MOST_HANDED_OVER:,} rows",
    lambda job: WHOLE < job.linear.n <= _MOST_HANDED_OVER,
)
_WIDE = Condition(f"over {_NARROW:,} features", lambda job: job.linear.d > _NARROW)
_NOT_WIDE = Condition(f"up to {_NARROW:,} features", lambda job: job.linear.d <= _NARROW)
_TALL = Condition(
    f"up to {MAX_INTERIOR_FEATURES:,} features, and {_ROWS_PER_FEATURE} times as many rows",
    lambda job: job.linear.d <= min(MAX_INTERIOR_FEATURES, job.linear.n / _ROWS_PER_FEATURE),
)
_CHEAP_STEP = Condition(
    f"under L2, up to {_NARROW:,} features and {_ROWS_PER_FEATURE} times as many rows",
    lambda job: (
        _L1.holds(job) or job.linear.d <= min(_NARROW, len(job.form.rows) / _ROWS_PER_FEATURE)
    ),
)
_KINKED = Condition("a loss with kinks, as the hinge", lambda job: not is_smooth(job.form))
_FITS_CVXPY = Condition(
    f"up to {MAX_CVXPY_ENTRIES:,} entries of X",
    lambda job: cvxpy_entries(job.problem) <= MAX_CVXPY_ENTRIES,
)
_NOT_NEAR = Condition(
    f"coordinate ascent has not reached a gap of {_NEAR}",
    lambda job: _UNTRIED.holds(job) or job.answer.shortfall > _NEAR,
)
_CHEAP_INTERIOR = Condition(
    f"the interior point would cost up to {CRAWL} stages of SMO",
    lambda job: features.interior_price(job.linear.n, job.linear.d) <= CRAWL,
)
_UNTRIED: Condition = Condition(
    "neither coordinate ascent nor the interior point has run",
    lambda job: all(row in (_NEWTON, _WHOLE_SMO) for row in job.taken),
)
_AFTER_SMO = Condition(
    "the previous row has run",
    lambda job: bool(job.taken) and job.taken[-1] in (_BRIEF_SMO, _IMPATIENT_SMO),
)
_CLIPPED = Condition("outlying targets were moved nearer", lambda job: job.run.aim is not None)
_LOSSLESS = Condition("w = 0 has no loss, as in a wide tube", lambda job: job.at_zero)
_FEW_FEATURES = Condition(
    f"few monomials, or a numerical rank under {features.MOST_RANK}", lambda job: job.explicit
)
_SHORT = Condition(
    "rounding leaves margins short, under a large C or in a hard tube",
    lambda job: aims.safer(job.form, job.run, job.answer) is not None,
)
_MAY_KEEP_W = Condition(
    "a polynomial with few monomials, whose values do not swamp float64; finite C; no sphere",
    lambda job: (
        np.fmin(job.answer.shortfall, np.inf) > job.run.expand_above  # NaN misses it too
        and features.few_monomials(job.form)
        and is_expandable(job.problem)
        and job.answer.certificate is not None
        and not cause(job.answer.certificate, "swamped")
    ),
)

_NEVER = Condition("never", lambda _: False)
_UNCERTIFIED = Condition("if not certified", lambda answer: not answer.ok)
_IMPROVABLE = Condition("if more than rounding is left", lambda answer: not is_final(answer))
_UNSETTLED = Condition(
    "if more than rounding is left, or over 1e-6", lambda answer: not is_settled(answer)
)


# ── The solvers, as rows call them ──


def _in_cvxpy(job: Job) -> Answer:
    from svmopt.formulations.running import run_formulation  # CVXPY is loaded on first use

    return run_formulation(job.problem, job.form, job.run, dual=False)


def _brief_smo(job: Job) -> Answer:
    """Give SMO as long as the interior point would take, which at worst doubles the time."""
    stages = max(_LEAST_STAGES, features.interior_price(job.linear.n, job.linear.d))
    most = min(job.run.most_steps, len(job.run.history) + stages)
    return smo(job.form, replace(job.run, most_steps=most), job.start)


def _interior(job: Job) -> Answer:
    return interior_point(job.form, job.run)


def _smo(job: Job) -> Answer:
    """Go on from the best answer, if there is one that is worth it."""
    if _UNTRIED.holds(job):
        return smo(job.form, job.run, job.start)
    form, answer = job.form, job.answer
    near = (
        answer.shortfall < 1 or (form.hard and answer.residual < _ON_EDGE) or not form.gram.linear
    )
    return smo(form, job.run, Start(answer.point.alpha) if near else None)


def _zero(job: Job) -> Answer:
    assert job.at_zero
    job.run.record(0, 0)
    return checked(job.form, job.at_zero, job.run)


def _through_features(job: Job) -> Answer:
    assert job.explicit
    return features.through_the_kernel(job.form, job.run, job.answer, job.explicit.answer)


def _again(job: Job, aim: aims.Aim, start: Start | None) -> Answer:
    return Job(job.problem, job.form, replace(job.run, aim=aim), start, job.rows).follow(job.rows)


def _at_true_targets(job: Job) -> Answer:
    return _again(job, None, None)


def _at_safer_margins(job: Job) -> Answer:
    return _again(job, aims.safer(job.form, job.run, job.answer), Start(job.answer.point.alpha))


def _keeping_w(job: Job) -> Answer:
    """Answer with a w on the monomials. It keeps the digits that cancel in Σ αᵢyᵢk(xᵢ, x)."""
    assert job.explicit
    found = job.explicit.follow(MARGIN_RETRIES)
    return found if found.shortfall < job.answer.shortfall else job.answer


# ── The table ──

_ZERO = Row("w = 0", (_LOSSLESS,), _zero, _IMPROVABLE)
_NEWTON: Row = Row(
    "Newton",
    (_LINEAR, _IN_MEMORY, _SOFT, _SMOOTH, _CHEAP_STEP),
    lambda job: newton(job.form, job.run, job.start),
    _UNSETTLED,
)
_WHOLE_SMO: Row = Row(
    "SMO, on the whole matrix",
    (_FEW_ROWS, _VALID, _SOFT, _HINGES, _COLD, _UNHURRIED, _UNTRIED),
    lambda job: solve_whole(job.form, job.run),
    _UNCERTIFIED,
)
_BRIEF_SMO: Row = Row("SMO, briefly", (_LINEAR, _UNTRIED, _CHEAP_INTERIOR), _brief_smo, _IMPROVABLE)
_IMPATIENT_SMO: Row = Row(
    "SMO, until it crawls",
    (_KERNEL, _SOFT),  # rounded features could be no witness that a hard margin does not exist
    lambda job: smo(job.form, job.run, job.start, patience=features.PATIENCE),
    _IMPROVABLE,
)
_SMO = Row("SMO", (_IN_MEMORY,), _smo, _NEVER)

SOLVERS = (
    _NEWTON,
    Row(
        "augmented Lagrangian",
        (_L1, _SOFT, _KINKED),
        lambda job: augmented_lagrangian(job.form, job.run),
        _UNSETTLED,
    ),
    Row("CVXPY", (_L1, _FITS_CVXPY), _in_cvxpy, _NEVER),
    Row("no other solver", (_L1,), lambda job: job.answer, _NEVER),
    _ZERO,
    Row("interior point", (_ON_DASK,), _interior, _NEVER),
    Row(
        "coordinate ascent",
        (_LINEAR, _SPARSE, _WIDE, _MANY_ROWS),
        lambda job: coordinate_ascent(job.form, job.run, job.run.tol),
        _IMPROVABLE,
    ),
    Row(
        "coordinate ascent, briefly",
        (_LINEAR, _SPARSE, _WIDE, _SOME_ROWS, _SOFT, _COLD),
        lambda job: coordinate_ascent(job.form, job.run, job.run.tol, _ROUNDS),
        _IMPROVABLE,
    ),
    Row(
        "coordinate ascent, roughly",
        (_LINEAR, _SPARSE, _NOT_WIDE, _MIDDLING),
        lambda job: coordinate_ascent(job.form, job.run, max(_NEAR, job.run.tol), _ROUNDS),
        _IMPROVABLE,
    ),
    Row("interior point", (_LINEAR, _MANY_ROWS, _TALL, _NOT_NEAR), _interior, _IMPROVABLE),
    _WHOLE_SMO,
    _BRIEF_SMO,
    Row("interior point", (_AFTER_SMO,), _interior, _IMPROVABLE),
    _IMPATIENT_SMO,
    Row("explicit features", (_KERNEL, _AFTER_SMO, _FEW_FEATURES), _through_features, _NEVER),
    _SMO,
)

MARGIN_RETRIES = (
    Row("again at the true targets", (_L2, _CLIPPED), _at_true_targets, _UNCERTIFIED),
    Row("again at safer margins", (_L2, _SHORT), _at_safer_margins, _UNCERTIFIED),
)
RETRIES = (*MARGIN_RETRIES, Row("w on the monomials", (_MAY_KEEP_W,), _keeping_w, _NEVER))

# The methods that name a solver are shorter tables.
_INTERIOR = Row("interior point", (), _interior, _IMPROVABLE)
INTERIOR_POINT = (_ZERO, _INTERIOR, _SMO)
TABLES = {
    "auto": (SOLVERS, RETRIES),
    "smo": ((_ZERO, _SMO), MARGIN_RETRIES),
    "interior-point": (INTERIOR_POINT, MARGIN_RETRIES),
}


def by_table(problem: Problem, form: Form, run: Run, start: Start | None, *, method: str) -> Answer:
    """Follow a method's table, and then its retries."""
    rows, retries = TABLES[method]
    job = Job(
        problem, form, replace(run, aim=aims.without_outliers(form, run.reference.far)), start, rows
    )
    job.follow(rows)
    return job.follow(retries)


def in_words(rows: tuple[Row, ...]) -> str:
    """Return each row's solver, when it runs, and when it hands over."""
    return "".join(
        f"{row.name}\n    when: {'; '.join(each.words for each in row.conditions)}\n"
        f"    hands over: {row.hands_over.words}\n"
        for row in rows
    )


if __name__ == "__main__":
    print(f"{in_words(SOLVERS)}\nIf the answer is still not certified:\n\n{in_words(RETRIES)}")
