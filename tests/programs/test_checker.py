"""The parts that a pass rests on: extended sums, the cones' tests, and the two grades."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from svmopt.programs.checker import AS_GIVEN, WITHIN_ROUNDING, checked_dual, checked_primal
from svmopt.programs.cones import Cone
from svmopt.programs.conic import Conic
from svmopt.programs.extended import ARITHMETIC, Extended, affine, extended
from svmopt.programs.geometry import Product
from svmopt.programs.membership import in_cones, semidefinite_within
from svmopt.proofs import verifier
from tests.programs.planted import fractions, times

CONES = [Cone("soc", 3), Cone("psd", 3), Cone("exp", 3), Cone("power", 3, (0.3, 0.7))]
EACH_CONE = pytest.mark.parametrize("cone", CONES, ids=lambda cone: cone.kind)


@given(st.integers(0, 2**32))
def test_a_product_agrees_with_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    M = rng.normal(size=(3, 40)) * 10.0 ** rng.integers(-20, 20, (3, 40))
    v = extended(rng.normal(size=40)).plus(1e-17 * rng.normal(size=40))
    found, terms = affine(sparse.csr_array(M), v, extended(offset := -M @ v.high))
    exact = times(fractions(M), fractions(v.high) + fractions(v.low)) + fractions(offset)
    assert (abs(fractions(found.high) + fractions(found.low) - exact) <= ARITHMETIC * terms).all()


@EACH_CONE
def test_points_moved_inward_land_in_cones_that_are_dual_to_each_other(cone):
    points = np.random.default_rng(1).normal(size=900)
    s, z = (Product([cone] * 300, dual=dual).inward(points, 1e-13) for dual in (False, True))
    assert (s.reshape(-1, 3) @ z.reshape(-1, 3).T).min() >= 0
    assert in_cones([cone] * 300, extended(s), dual=False)
    assert in_cones([cone] * 300, extended(z), dual=True)
    assert 0.02 < np.mean(z == points) < 0.9


@EACH_CONE
@pytest.mark.parametrize("dual", [False, True])
def test_the_quick_test_agrees_with_the_exact_one_at_the_edge(cone, dual):
    rng, found = np.random.default_rng(2), []
    points = rng.normal(size=(200, 3)) * 10.0 ** rng.integers(-2, 3, (200, 3))
    edge = Product([cone] * 200, dual=dual).inward(points.ravel()).reshape(-1, 3)
    for v in edge * (1 + rng.normal(size=(200, 3)) * 10.0 ** rng.integers(-16, -13, (200, 1))):
        found.append(
            verifier.inside(
                cone.kind, [Fraction(0.3)] * bool(cone.powers), list(map(Fraction, v)), dual
            )
        )
        assert in_cones([cone], extended(v), dual=dual) == found[-1]
    assert 0 < sum(found) < 200


def test_the_low_digits_decide_on_the_edge():
    for low, inside in ((1e-25, False), (-1e-25, True)):
        v = Extended(np.array([5.0, 3, 4]), np.array([0, low, 0]))
        assert in_cones([Cone("soc", 3)], v, dual=False) == inside


def one_row(a, b, c):
    return Conic(
        sparse.csr_array((1, 1)),
        np.array([c]),
        sparse.csr_array([[a]]),
        np.array([b]),
        [Cone("zero")],
    )


@pytest.mark.parametrize(
    ("error", "grade"),
    [(0, AS_GIVEN), (1e-26, WITHIN_ROUNDING), (1e-15, WITHIN_ROUNDING), (3e-15, np.inf)],
)
def test_a_points_grade_follows_its_backward_error(error, grade):
    point, zero = extended([1.0]).plus(np.array([error])), extended([0.0])
    assert checked_primal(one_row(3.0, 3.0, 0.0), point, zero).epsilon == grade
    assert checked_dual(one_row(3.0, 0.0, -3.0), zero, point).epsilon == grade


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_a_product_that_underflows_or_overflows_has_no_grade(size):
    assert (
        checked_primal(one_row(size, 0.0, 0.0), extended([size]), extended([0.0])).epsilon == np.inf
    )


def test_a_matrix_is_semidefinite_exactly_within_rounding_or_not():
    F = np.random.default_rng(0).normal(size=(60, 3))
    whole, pair = np.round(3 * F[:9]), [[1, 1], [1, 1 - 1e-13]]
    cases = [
        (F @ F.T + np.eye(60), 0),
        (whole @ whole.T, 0),
        (F @ F.T, 1e-15),
        (F @ F.T - 1e-11 * np.eye(60), np.inf),
        (sparse.block_diag([sparse.eye_array(5000), pair]), np.inf),  # other rows excuse nothing
        ([[0, 1e-200], [1e-200, 1]], np.inf),
    ]
    for M, needed in cases:
        assert semidefinite_within(sparse.csr_array(M), 1e-15) == needed
