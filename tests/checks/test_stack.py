"""A stack of problems gets the verdicts and the bounds that each problem gets alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmopt import RBF, Polynomial, Problem, certify, solve
from svmopt.checks.judge import judge
from svmopt.checks.stack import certificate_of, judge_stack
from svmopt.gram import tiled_gram
from svmopt.gram.stacked import StackedGram
from svmopt.problem import standard_form
from svmopt.solvers.run import Run
from svmopt.solvers.smo.stack import solve_stack
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference

COUNT, ROWS = 8, 14
REFERENCE = Reference(least=0.0)


def stack(seed, kernel):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (40, 3)) / 2  # with ties and repeated rows
    table = np.array([rng.permutation(40)[:ROWS] for _ in range(COUNT)])
    y, u = rng.choice([-1.0, 1], (ROWS, COUNT)), 10 ** rng.uniform(-1, 1, (ROWS, COUNT))
    y[:2], u[2:] = [[-1], [1]], u[2:] * (rng.random((ROWS - 2, COUNT)) < 0.8)
    gram, p = StackedGram(tiled_gram(kernel, X), table), np.full((ROWS, 1), -1.0)
    form = Form(gram, y, p, u, 0 * p, np.zeros(ROWS, np.intp), np.zeros((1, COUNT)))
    alone = [
        Problem(X[t], y[:, k], kernel=kernel, sample_weight=u[:, k]) for k, t in enumerate(table)
    ]
    return form, table, alone


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([RBF(0.7), Polynomial(1), Polynomial(2, 0.5, 1)]))
def test_spoiled_points_fail_alone_and_leave_the_others_certified(seed, kernel):
    form, table, alone = stack(seed, kernel)
    point, rounds = solve_stack(form, form.gram, Run(1e-9))
    alpha, b = point.alpha.copy(), point.b.copy()
    alpha[:, 0] *= 0.99
    alpha[0, 1] += 0.05
    alpha[1, 2], alpha[0, 3], alpha[:, 4] = np.nan, -0.1, 0
    b[0, 5] += 5
    ok, lines = judge_stack(form, REFERENCE, Point(alpha, b, None), 1e-6, table)
    assert rounds.all()
    assert ok.tolist() == [False] * 6 + [True] * 2
    for k in [0, 1, 3, 4, 5, 6, 7]:
        own = Point(alpha[:, k].copy(), b[:, k], None)
        single = judge(standard_form(alone[k]), REFERENCE, own, 1e-6, strict=True)[0]
        stacked, best = certificate_of(lines[k], 1e-6), certify(solve(alone[k]))
        assert single.ok == ok[k]
        assert (stacked.primal, stacked.dual) == pytest.approx((single.primal, single.dual))
        assert stacked.b_interval == pytest.approx(single.b_interval, abs=1e-9)
        assert stacked.relative_gap == pytest.approx(single.relative_gap, 1e-5, 1e-11)
        assert stacked.dual <= best.primal
        assert best.dual <= stacked.primal
