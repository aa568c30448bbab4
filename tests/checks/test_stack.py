"""A stack of problems gets the verdicts and the bounds that each problem gets alone."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmopt import RBF, Polynomial, Problem, certify, solve
from svmopt.checks.judge import examine, judge
from svmopt.checks.stack import certificate_of, judge_stack
from svmopt.checks.stacked import examine_stack
from svmopt.gram import tiled_gram
from svmopt.gram.stacked import StackedGram
from svmopt.models import Classification, NuClassification
from svmopt.problem import reference_of, standard_form
from svmopt.solvers.run import Run
from svmopt.solvers.smo.stack import solve_stack
from svmopt.standard.form import Point
from svmopt.standard.stack import on_two_classes

SIDE = np.repeat([0, 1], [6, 8])
Y = 2.0 * SIDE - 1
MODELS = [Classification(), NuClassification(0.01)]


def stacked(seed, kernel, model, count, scale=1.0):
    """Return a stack, its rows, and each of its problems."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (40, 3)) / 2  # with ties and repeated rows
    table = np.array([rng.permutation(40)[: len(Y)] for _ in range(count)])
    cost = scale * 10 ** rng.uniform(-1, 1, table.shape)
    cost[:, 1:-1] *= rng.random((count, len(Y) - 2)) < 0.8
    pair = standard_form(Problem([[0], [1]], [-1, 1], model=model))
    stack = on_two_classes(pair, StackedGram(tiled_gram(kernel, X), table), SIDE, cost)
    alone = [
        Problem(X[rows], Y, kernel=kernel, sample_weight=weights, model=model)
        for rows, weights in zip(table, cost, strict=True)
    ]
    return stack, table, alone


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_each_line_of_a_stack_is_the_models_own_form(model):
    stack, _, alone = stacked(0, RBF(0.7), model, 3)
    for k, form in enumerate(map(standard_form, alone)):
        ours = stack.y, stack.p, stack.group, stack.u[k], stack.delta[k]
        assert all(map(np.array_equal, ours, (form.y, form.p, form.group, form.u, form.delta)))


@pytest.mark.parametrize("scale", [1e-160, 1e-9, 1, 1e9])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_stack_of_one_has_every_allowance_to_the_last_bit(model, scale):
    for seed in range(8):
        stack, _, [problem] = stacked(seed, RBF(0.7), model, 1, scale)
        stack.u[stack.u == 0] = scale  # an absent row would change the order of the sums
        form, rng = standard_form(problem), np.random.default_rng(seed)
        form = replace(form, u=stack.u[0])
        alpha, b, _ = solve_stack(stack, Run(1e-9))
        alpha *= 1 + [0, 1e-15, 1e-9, 1][seed % 4] * rng.normal(size=alpha.shape)
        reference = reference_of(problem, form)
        with np.errstate(all="ignore"):
            ours = examine_stack(stack, reference.least, alpha, b)
            _, _, found, residuals = examine(
                form, reference, Point(alpha[0], b[0], None), strict=True
            )
        assert [*ours.primal, *ours.dual, *ours.scale] == [found.primal, found.dual, found.scale]
        assert ours.residuals[0].tolist() == [each.size for each in residuals]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([RBF(0.7), Polynomial(1), Polynomial(2, 0.5, 1)]))
def test_spoiled_points_fail_alone_and_leave_the_others_certified(seed, kernel):
    stack, table, alone = stacked(seed, kernel, Classification(), 8)
    alpha, b, rounds = solve_stack(stack, Run(1e-9))
    alpha[0] *= 0.99
    alpha[1, 0] += 0.05
    alpha[2, 1], alpha[3, 0], alpha[4] = math.nan, -0.1, 0
    b[5] += 5
    ok, lines = judge_stack(stack, 0.0, alpha, b, 1e-6, table)
    assert rounds.all()
    assert ok.tolist() == [False] * 6 + [True] * 2
    for k in [0, 1, 3, 4, 5, 6, 7]:
        form, own = standard_form(alone[k]), Point(alpha[k], b[k], None)
        single = judge(form, reference_of(alone[k], form), own, 1e-6, strict=True)[0]
        ours, best = certificate_of(lines[k], 1e-6), certify(solve(alone[k]))
        assert single.ok == ok[k]
        assert (ours.primal, ours.dual) == pytest.approx((single.primal, single.dual))
        assert ours.b_interval == pytest.approx(single.b_interval, abs=1e-9)
        assert ours.relative_gap == pytest.approx(single.relative_gap, 1e-5, 1e-11)
        assert ours.dual <= best.primal
        assert best.dual <= ours.primal
