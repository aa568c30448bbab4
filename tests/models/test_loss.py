import pickle
from functools import reduce
from itertools import pairwise
from math import inf, sqrt

import cvxpy as cp
import numpy as np
import pytest

from svmopt.base.errors import InputError
from svmopt.models.loss import hinge, loss_of, tube
from tests.models.losses import random_loss

GRID = np.linspace(-6, 6, 241)
ROOT = sqrt(2)


def checked(function):
    loss = pickle.loads(pickle.dumps(loss_of(function)))
    x = cp.Variable(len(GRID), value=GRID)
    assert loss.stated(x).is_convex()
    for values in (loss(GRID), loss.stated(x).value):
        np.testing.assert_allclose(values, function(x).value, rtol=1e-12, atol=1e-12)
    for a, b in pairwise(loss.pieces):
        assert a.side < b.side or a.side * (a.knot - b.knot) >= a.u * a.r - 1e-12
    return loss


@pytest.mark.parametrize(
    ("function", "pieces"),
    [
        (lambda x: cp.maximum(1 - x, (x - 1) / 2), [(-1, 1, 0.5, 0), (1, 1, 1, 0)]),
        (lambda x: cp.huber(cp.pos(1 - x), 0.5), [(1, 1, 1, 0.5)]),
        (lambda x: (1 - x) ** 2, [(-1, 1, inf, 0.5), (1, 1, inf, 0.5)]),
        (lambda x: cp.maximum(0, 1 - x, 1 - 3 * x), [(1, 1, 1, 0), (1, 0, 2, 0)]),
        (lambda x: cp.scalene(x, 0.9, 0.1), [(-1, 0, 0.9, 0), (1, 0, 0.1, 0)]),
        (lambda x: cp.pos(x) ** 2 + cp.neg(x) ** 2 / 4, [(-1, 0, inf, 0.5), (1, 0, inf, 2)]),
        (lambda x: cp.huber(x, cp.Parameter(pos=True, value=2)), [(-1, 0, 4, 0.5), (1, 0, 4, 0.5)]),
        (lambda x: cp.abs(x) - cp.neg(x) ** 1 - 3, [(-1, 0, 1, 0)]),
        (lambda x: cp.multiply(x + 1, cp.pos(x)), [(-1, 0, 1, 0), (-1, 0, inf, 0.5)]),
        (lambda x: cp.huber(x) - cp.huber(cp.neg(x)), [(-1, 0, 2, 0.5)]),
        (lambda x: cp.maximum(x**2, 2 * x - 1), [(-1, 0, inf, 0.5), (1, 0, inf, 0.5)]),
    ],
)
def test_pieces(function, pieces):
    loss = checked(function)
    assert list(loss.pieces) == pieces
    assert loss.exact


def test_an_irrational_knot_reached_twice_is_one_knot():
    loss = checked(lambda x: cp.pos(3 * x**2 - 6) - cp.pos(x**2 - 2) * 2)
    shapes = [(2 * ROOT, 0), (inf, 0.5)]
    assert list(loss.pieces) == [(s, -s * ROOT, u, r) for s in (-1, 1) for u, r in shapes]
    assert not loss.exact


def test_random_losses_agree_with_cvxpy():
    for seed in range(60):
        function = random_loss(np.random.default_rng(seed))
        assert function(cp.Variable(2)).is_convex()
        checked(function)


@pytest.mark.parametrize("power", [1, 2])
def test_named_losses_are_their_formulas(power):
    assert {hinge(power == 2)} == {checked(lambda x: cp.pos(1 - x) ** power)}
    for epsilon in (0, 0.1):
        written = checked(lambda x, e=epsilon: cp.pos(cp.abs(x) + -e) ** power)
        assert tube(epsilon, power == 2) == written


def test_repr():
    assert repr(hinge(True)) == "square(pos(1 - x))"
    assert repr(loss_of(lambda m: cp.maximum(1 - m, (m - 1) / 2))) == "maximum(1 - x, (x - 1) / 2)"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: cp.pos(x) + cp.minimum(cp.abs(x), 1), r"not convex.* is minimum\(abs"),
        (lambda x: cp.abs(x**2 - 2), "not convex"),
        (lambda x: cp.pos(x) / 2 - x, "not bounded below.* is -x"),
        (lambda x: cp.pos(1 + cp.exp(x)), r"linear-quadratic.* is exp\(x\)\."),
        (lambda x: cp.logistic(-x), r"is logistic\(-x\)"),
        (lambda x: x**3, "linear-quadratic"),
        (lambda x: cp.square(cp.square(x)), "linear-quadratic"),
        (lambda x: 1 / x, "linear-quadratic"),
        (lambda x: cp.norm1(x) + x, r"is norm1\(x\)"),
        (lambda x: cp.abs(x - np.arange(x.size)), "array of constants"),
        (lambda x: cp.abs(x) / x.size, "number of rows"),
        (lambda x: cp.abs(x - cp.Variable(name="t")), r"other than.* is t\."),
        (lambda x: cp.abs(x - cp.Parameter()), "no value"),
        (lambda x: x - x, "is constant"),
        (lambda x: cp.abs(x - inf), "finite"),
        (lambda x: cp.abs(x) / 0, "zero"),
        (lambda x: cp.abs(1e200 * x) * 1e200, "range of float64"),
        (lambda x: np.maximum(x, 0), "NumPy"),
        (lambda x: 1.0, "returned a float"),
        (lambda x: sum(cp.pos(x - k) for k in range(65)), "65 pieces"),
        (lambda x: reduce(lambda z, _: cp.abs(z), range(200), x), "deep"),
        (lambda x: reduce(lambda z, _: cp.maximum(z, z), range(11), x), "1000 terms"),
        (lambda x: reduce(lambda z, k: cp.abs(z - 2.0**-k), range(20), x), "64 pieces"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(InputError, match=rf"{message}.*certify\(program\)"):
        loss_of(function)
