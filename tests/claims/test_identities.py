import random

import pytest
import sympy as sp

from svmopt import InputError
from svmopt.claims import check_identity
from svmopt.claims.entries import proves

n, d = sp.symbols("n d", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True)
t, s, C = sp.Symbol("t"), sp.Symbol("s"), sp.Symbol("C", positive=True)
X, w = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("w", d, 1)
K, A = sp.MatrixSymbol("K", n, n), sp.MatrixSymbol("A", n, n)
y, a = sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("alpha", n, 1)
Y, one, unit = sp.DiagMatrix(y), sp.OneMatrix(n, 1), sp.Identity(n)
x, z, G = sp.IndexedBase("x"), sp.IndexedBase("z"), sp.IndexedBase("G")
rows, columns, ridge = (i, 0, n - 1), (j, 0, n - 1), K + C * unit
GIVEN = {"signs": [y, z, s], "symmetric": [K, G]}


def hinges(k):
    return sp.Sum(sp.Max(0, 1 - y[k, 0] * (X * w)[k, 0]), (k, 0, n - 1))


TRUE = [
    (Y * one, y),
    (sp.MatMul(K, sp.Inverse(K)), unit),
    (sp.MatMul(sp.Inverse(A), A * a + y), a + A.I * y),
    (K * ridge.I + C * ridge.I, unit),
    (sp.MatMul(sp.Inverse(X * X.T + unit), X * X.T + unit), unit),
    (K * (K / 2 + K.T / 2).I * K.T, K),
    (Y * Y, unit),
    (y.T * y, n),
    (sp.HadamardProduct(y, a), Y * a),
    (a.T * A * y, y.T * A.T * a),
    (sp.Trace(X * X.T), sp.Trace(X.T * X)),
    (a.T * Y * K * Y * a, sp.Sum(a[i, 0] * a[j, 0] * y[i, 0] * y[j, 0] * K[j, i], rows, columns)),
    (sp.Sum(x[i], (i, 1, n)) ** 2, sp.Sum(x[i] * x[j], (i, 1, n), (j, 1, n))),
    (sp.Sum(x[i] / z[i] * G[i, j], rows, columns), sp.Sum(x[j] * z[j] * G[i, j], rows, columns)),
    (sp.Sum(i, (i, 1, n)), n * (n + 1) / 2),
    (hinges(i), hinges(j)),
    (sp.sqrt(4 * w.T * w), 2 * sp.sqrt(w.T * w)),
    (t - 1 + sp.Max(1 - t, 0), sp.Max(t - 1, 0)),
    ((s * t - 1) ** 2, (t - s) ** 2),
    (0.1 * t, t / 10),
    (sp.Derivative(a.T * A * a, a), (A + A.T) * a),
    (
        sp.Matrix([[t, 1]]) * sp.MatrixSymbol("v", 2, 1),
        sp.Matrix([[t, 1]]) * sp.MatrixSymbol("v", 2, 1).as_explicit(),
    ),
]
FALSE = [
    (A * K, K * A),
    (A, A.T),
    (a.T * a, n),
    (sp.DiagMatrix(a) * sp.DiagMatrix(a), unit),
    (A * K * A.I, K),
    (A.T * A.I, unit),
    (sp.HadamardProduct(A, A.I), unit),
    (sp.Trace(A) * A.I, unit),
    (K * ridge.I, unit),
    ((A + K).I, A.I + K.I),
    (sp.Trace(X * X.T) * n, sp.Trace(X.T * X) * d),
    (a * a.T * a * y.T, a * y.T * a * a.T),
    (sp.Sum(x[i], rows) ** 2, sp.Sum(x[i] ** 2, rows)),
    (sp.Sum(x[i], rows), sp.Sum(x[i], (i, 1, n))),
    (sp.Sum(x[i] * x[j], (j, 0, i), rows), sp.Sum(x[i] * x[j], columns, rows)),
    (sp.Sum(abs(x[i]), rows), abs(sp.Sum(x[i], rows))),
    (
        sp.Sum(sp.exp(x[i] - x[j]) * x[i], rows, columns),
        sp.Sum(sp.exp(x[i] - x[j]) * x[j], rows, columns),
    ),
    (sp.Sum(z[i] * z[j], rows, columns), n),
    (sp.sqrt(t**2), t),
    (sp.log(t**2), 2 * sp.log(t)),
    (sp.Min(t, 100), t),
    (t * (1 + sp.Rational(1, 10**40)), t),
]


@pytest.mark.parametrize("sides", TRUE, ids=str)
def test_a_true_identity_is_proved(sides):
    verdict = check_identity(*sides, **GIVEN)
    assert (verdict.ok, verdict.proved) == (True, True)
    assert str(verdict).startswith("Proved")


@pytest.mark.parametrize("sides", FALSE, ids=str)
def test_a_false_identity_is_refuted_and_the_rules_alone_do_not_prove_it(sides):
    verdict = check_identity(*sides, **GIVEN)
    assert (verdict.ok, verdict.proved) == (False, False)
    assert verdict.counterexample.values["left"] != verdict.counterexample.values["right"]
    assert not proves(*sides, **GIVEN)


def test_what_the_rules_prove_of_random_products_holds_on_numbers():
    rng, proved = random.Random(0), 0
    factors = [A, A.T, A.I, K, K.I, Y, ridge.I, ridge]
    values = {A: [[2, 1], [5, 7]], K: [[3, 1], [1, 6]], Y: [[1, 0], [0, -1]], unit: sp.eye(2)}
    values = {key: sp.ImmutableMatrix(value) for key, value in values.items()} | {C: sp.S(3)}
    numbers = {factor: factor.xreplace(values).doit() for factor in factors}
    for _ in range(40):
        left = rng.choices(factors, k=3)
        right = rng.sample(left, rng.choice([1, 3]))
        if proves(sp.MatMul(*left), sp.MatMul(*right), **GIVEN):
            proved += 1
            assert sp.prod(map(numbers.get, left)) == sp.prod(map(numbers.get, right))
    assert proved > 3


def test_signs_and_symmetry_are_not_assumed():
    assert check_identity(Y * Y, unit).counterexample
    assert check_identity(K, K.T).counterexample


def test_a_chain_names_its_false_step_and_the_numbers():
    values = check_identity((t + 1) ** 2, t * (t + 2) + 1, t**2 + 1).counterexample.values
    assert values["step"] == 2
    assert (values["left"], values["right"]) == ((values["t"] + 1) ** 2, values["t"] ** 2 + 1)


def test_a_step_that_is_false_beyond_the_search_passes_without_proof():
    verdict = check_identity((t + 1) ** 2 - t**2, 2 * t + 1, sp.Min(2 * t + 1, 10**9))
    assert (verdict.ok, verdict.proved) == (True, False)
    assert "step 1: proved\n  step 2: passed without proof" in str(verdict)


def test_sides_that_are_never_defined_are_not_proved():
    never = sp.Sum(a[i, 0], (i, 1, n))
    verdict = check_identity(never, never)
    assert (verdict.ok, verdict.proved) == (False, False)
    assert "start at 0" in str(verdict)


@pytest.mark.parametrize(
    ("sides", "options"),
    [
        ([t], {}),
        (["t", t], {}),
        ([sp.Eq(t, 1), t], {}),
        ([X, X.T], {}),
        ([a, 0], {}),
        ([sp.DiagMatrix(A), A], {}),
        ([sp.Symbol("q", commutative=False), t], {}),
        ([X, X], {"symmetric": [X]}),
        ([y, y], {"signs": ["y"]}),
    ],
)
def test_what_is_no_identity_is_refused(sides, options):
    with pytest.raises(InputError):
        check_identity(*sides, **options)
