"""The solvers for many rows, against CVXPY and SMO."""

import math
import tracemalloc

import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from svmopt import RBF, InputError, NotSeparableError, Problem, audit, certify, models, solve
from svmopt.estimators import SVC, LinearSVC, LinearSVR
from svmopt.gram import blocks
from svmopt.problem import standard_form
from svmopt.solvers.coordinate import coordinate_ascent
from svmopt.solvers.interior.driver import interior_point
from svmopt.solvers.run import Run
from svmopt.solvers.smo.driver import smo
from svmopt.testing.cases import CASES, case_problem
from tests.problems import blobs, methods_for

X, Y = blobs(90)
COSTS, TARGETS = 2 * (np.arange(90.0) % 4), X[:, 0] ** 2 + X[:, 1]


@np.errstate(all="ignore")
def alone(solver, form, *arguments):
    """Run a solver with no SMO to finish after it."""
    answer = solver(form, Run(1e-9), *arguments)
    assert answer.ok, answer.certificate
    return answer


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "w" in case["expect"]])
def test_the_interior_point_needs_no_help_on_the_hard_cases(name):
    problem = case_problem(name)
    assert "interior-point" in methods_for(problem)
    alone(interior_point, standard_form(problem))


@pytest.mark.parametrize("C", [1e-4, 1, 1e4])
def test_on_raw_data_it_ends_with_exact_zeros_where_smo_has_them(C):
    problem = Problem(*load_breast_cancer(return_X_y=True), C=C)
    alpha = alone(interior_point, standard_form(problem)).point.alpha
    assert np.flatnonzero(alpha).tolist() == solve(problem, "smo").support.tolist()


RNG = np.random.default_rng(0)
TALL, NOISE, ONES = RNG.normal(size=(4000, 6)), RNG.normal(size=4000), np.ones(4000)
SIGNS, RATINGS = np.sign(TALL[:, 0] + NOISE), np.clip(np.round(3 + TALL[:, 0] + NOISE), 1, 5)


def form_of(points, y, model, weights=None, C=1):
    return standard_form(Problem(points, y, C=C, sample_weight=weights, model=model))


AWKWARD = {
    "a column in large units": lambda: (np.c_[TALL, 1e6 * NOISE[::-1]], SIGNS, ONES),
    "one wild cell": lambda: (np.where(TALL[5, 3] == TALL, 99999999, TALL), SIGNS, ONES),
    "a huge C": lambda: (TALL, SIGNS, 1e9 * ONES),
    "clean labels": lambda: (TALL, np.sign(TALL[:, 0]), 100 * ONES),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_interior_point_needs_no_help_on_awkward_data(name):
    points, y, cost = AWKWARD[name]()
    alone(interior_point, form_of(points, y, models.Classification(), cost))


@pytest.mark.parametrize(
    ("shift", "y", "model"),
    [
        (0, RATINGS, models.Regression(0)),
        (0, RATINGS, models.Regression(0, "squared_epsilon_insensitive")),
        (0, 1e4 * (TALL[:, 0] + NOISE), models.Regression(0, "squared_epsilon_insensitive")),
        (0, RATINGS, models.NuRegression(0.3)),
        (0, SIGNS, models.NuClassification(0.8)),
        (3, None, models.OneClass(0.2)),
        (3, None, models.Sphere(0.2)),
    ],
)
def test_margins_that_aim_at_0_still_end_with_exact_zeros_and_smos_optimum(shift, y, model):
    form = form_of(TALL + shift, y, model)
    answer, peer = alone(interior_point, form), alone(smo, form)
    assert answer.certificate.primal == pytest.approx(peer.certificate.primal, rel=2e-9)
    assert np.mean(answer.point.alpha == 0) > 0.1


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, da.from_array])
def test_a_tube_that_holds_many_rows_gives_w_0(layout):
    model = LinearSVR(epsilon=20).fit(layout(TALL), 2 * TALL[:, 0] + 100)
    assert model.certificates_[0].primal == 0
    assert not model.coef_.any()


def test_empty_rows_with_both_labels_are_a_witness_however_many_rows_there_are():
    points = sparse.csr_array(np.tile(X * (abs(X) > 1), (600, 1)))
    with pytest.raises(NotSeparableError):
        solve(Problem(points, np.tile(np.where(X[:, 0] > 0, 1, -1), 600), C=math.inf), "smo")


def test_it_finds_a_witness_of_its_own():
    with pytest.raises(NotSeparableError) as caught:
        alone(interior_point, standard_form(Problem(X, Y, C=math.inf)))
    assert (caught.value.witness * Y) @ X == pytest.approx(0, abs=1e-11)


@pytest.mark.parametrize("route", ["dense", "sparse", "coordinate"])
@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_each_loss_reaches_cvxpys_optimum(route, regression, squared, intercept, monkeypatch):
    monkeypatch.setattr(blocks, "_ROWS", 20)  # several blocks
    monkeypatch.setattr(blocks, "_ROWS_PER_FEATURE", 1)
    points = X + 2 if route == "dense" else sparse.csr_array(X + 2)
    w, prefix = cp.Variable(3), "squared_" * squared
    f = (X + 2) @ w + intercept * cp.Variable()
    if regression:
        model = models.Regression(0.2, prefix + "epsilon_insensitive", intercept)
        form, loss = form_of(points, TARGETS, model, COSTS), cp.abs(TARGETS - f) - 0.2
    else:
        model = models.Classification(prefix + "hinge", intercept=intercept)
        form, loss = form_of(points, Y, model, COSTS), 1 - cp.multiply(Y, f)
    objective = cp.sum_squares(w) / 2 + COSTS @ cp.pos(loss) ** (1 + squared)
    optimum = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
    if route == "coordinate":
        found = coordinate_ascent(form, Run(1e-9), 1e-9).certificate
        assert found.dual <= optimum * (1 + 1e-7) <= found.primal * (1 + 2e-7)
        assert found.relative_gap < 1e-2
    else:
        assert alone(interior_point, form).certificate.primal == pytest.approx(optimum, rel=1e-7)


def peak_bytes(work):
    work()  # compile first
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("model", [LinearSVC(loss="hinge"), LinearSVC(), LinearSVR(epsilon=0.1)])
def test_text_like_data_stays_sparse(model):
    rng = np.random.default_rng(0)
    words = sparse.random_array((8000, 50_000), density=2e-4, format="csr", rng=rng)
    y = np.sign(words @ rng.normal(size=50_000) + 0.1)
    fitted, peak = peak_bytes(lambda: model.fit(words, y))
    assert fitted.certificates_[0].ok
    assert peak < 50e6  # a dense X would take 3,200 MB, and a Gram matrix 512 MB


def test_a_memory_map_is_not_copied(tmp_path):
    points, y = blobs(30_000, 150)
    np.save(tmp_path / "X.npy", points / 10)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    certificate, peak = peak_bytes(lambda: certify(solve(Problem(mapped, y)), 1e-9))
    assert certificate.ok
    assert peak < mapped.nbytes / 2


def test_the_interior_point_says_what_it_cannot_take():
    with pytest.raises(InputError, match=r"linear kernel.*smo"):
        solve(Problem(X, Y, kernel=RBF(1)), "interior-point")
    with pytest.raises(InputError, match="4,000 features"):
        solve(Problem(sparse.eye_array(2, 4001), [0, 1]), "interior-point")


def test_a_nystroem_certificate_is_for_the_approximate_problem():
    points, y = make_circles(400, noise=0.15, factor=0.5, random_state=0)
    (exact,) = SVC(gamma=2).fit(points, y).certificates_
    optima = []
    for components in (10, 400):
        features = Nystroem(gamma=2, n_components=components, random_state=0)
        model = make_pipeline(features, LinearSVC(loss="hinge")).fit(points, y)
        assert audit(model, points, y).ok
        optima.append(model[-1].certificates_[0].dual)
    assert optima[0] > 1.01 * exact.primal  # certified, yet not the kernel problem's optimum
    assert optima[1] == pytest.approx(exact.primal, rel=1e-6)
