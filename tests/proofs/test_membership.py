"""The verifier's test of each cone and its dual, on and just beside the boundary."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from sympy import E, Rational, exp

from svmopt.proofs import verifier

TINY = Fraction(1, 10**60)
HALF, THIRD, FLOAT = Fraction(1, 2), Fraction(1, 3), Fraction(0.3)


def above(number):
    """Return a fraction that exceeds an irrational number by about 1e-70."""
    return Fraction(str(number.n(90))) + Fraction(1, 10**70)


def inside(kind, powers, v, dual):
    return verifier.inside(kind, powers, list(map(Fraction, v)), dual)


@pytest.mark.parametrize(
    ("kind", "powers", "dual", "point", "entry", "outwards"),
    [
        ("zero", [], False, [0, 0], 1, 1),
        ("nonneg", [], False, [1, 0], 1, -1),
        ("nonneg", [], True, [1, 0], 1, -1),
        ("soc", [], False, [5, 3, -4], 2, -1),
        ("soc", [], True, [5, 3, -4], 0, -1),
        ("soc", [], False, [0, 0], 0, -1),
        ("psd", [], False, [1, 2, 4], 1, 1),
        ("psd", [], True, [1, 4, 4], 1, 1),
        ("psd", [], False, [1, 2, 4, 3, 6, 9], 3, -1),  # (1, 2, 3) times itself
        ("psd", [], True, [1, 4, 4, 6, 12, 9], 5, -1),
        ("psd", [], False, [0, 0, 1], 1, 1),
        ("psd", [], False, [1, 0, 0], 2, -1),
        ("exp", [], False, [1, 1, above(E)], 2, -1),
        ("exp", [], False, [-6, 2, above(2 * exp(-3))], 0, 1),
        ("exp", [], False, [0, 3, 3], 0, 1),
        ("exp", [], False, [0, 0, 1], 0, 1),
        ("exp", [], False, [-1, 0, 1], 1, -1),
        ("exp", [], False, [-1, 0, 0], 1, 1),
        ("exp", [], False, [-1, 0, 0], 2, -1),
        ("exp", [], True, [-2, 4, above(2 * exp(-3))], 2, -1),  # −u·exp(v/u) ≤ e·w
        ("exp", [], True, [-1, -1, 1], 1, -1),
        ("exp", [], True, [0, 1, 1], 0, 1),
        ("exp", [], True, [0, 0, 1], 1, -1),
        ("power", [HALF], False, [4, 1, -2], 2, -1),
        ("power", [THIRD], False, [8, 1, 2], 0, -1),
        ("power", [THIRD], True, [8 * THIRD, 2 * THIRD, 2], 1, -1),
        ("power", [THIRD, THIRD], False, [1, 2, 4, 2], 3, 1),
        ("power", [THIRD, THIRD], True, [1, 2, 4, 6], 3, 1),
        ("power", [FLOAT], False, [2, 1, -above(-(2 ** Rational(FLOAT)))], 2, 1),
        ("power", [FLOAT], True, [FLOAT, 1 - FLOAT, 1], 1, -1),
        ("power", [FLOAT], False, [0, 1, 0], 2, 1),
        ("power", [FLOAT], True, [0, 1, 0], 0, -1),
    ],
)
def test_a_point_of_the_boundary_is_inside_and_its_neighbour_is_not(
    kind, powers, dual, point, entry, outwards
):
    assert inside(kind, powers, point, dual)
    moved = [x + outwards * TINY * (k == entry) for k, x in enumerate(point)]
    assert not inside(kind, powers, moved, dual)


@pytest.mark.parametrize(
    ("kind", "powers"), [("soc", []), ("psd", []), ("exp", []), ("power", [FLOAT])]
)
def test_no_point_of_a_cone_has_a_negative_product_with_one_of_its_dual(kind, powers):
    grid = [v for v in itertools.product(range(-4, 5), repeat=3) if any(v)]
    S, Z = ([v for v in grid if inside(kind, powers, v, dual)] for dual in (False, True))
    assert (np.array(S) @ np.array(Z).T).min() == 0


def test_signs_that_squares_and_ratios_hide_are_tested():
    assert not inside("soc", [], [-5, 3], False)
    assert not inside("exp", [], [1, -1, -1], False)
    assert not inside("power", [HALF], [-4, -4, 1], False)
    assert not inside("power", [Fraction(2)], [4, 1, 1], False)


def test_what_balls_cannot_decide_is_not_inside():
    assert not inside("exp", [], [1, 1, Fraction(str(E.n(300))) + Fraction(1, 10**290)], False)


def test_a_matrix_is_held_to_its_limit_of_work():
    identity = [Fraction(int(i == j)) for i in range(20) for j in range(i + 1)]
    with pytest.raises(verifier.TooLarge):
        verifier.inside("psd", [], identity, False, limit=1000)
