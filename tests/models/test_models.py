"""Every model, and a family of random losses, against primals written here in CVXPY."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from svmopt import (
    RBF,
    InputError,
    Linear,
    Precomputed,
    Problem,
    Solution,
    certify,
    compare,
    formulate,
    solve,
)
from svmopt.models import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    Regression,
    Sphere,
)
from tests.models.losses import random_loss
from tests.problems import blobs

X, Y = blobs(24)
X = X + 2
T, WEIGHTS = np.sin(X[:, 0]) + X[:, 1] + 10, np.arange(24.0) % 4
W, KERNELS = WEIGHTS.sum(), [Linear(), RBF(0.5)]
LOSSES = {
    "pinball": lambda m: cp.maximum(1 - m, (m - 1) / 2),
    "Huberised hinge": lambda m: cp.huber(cp.pos(1 - m), 0.5),
    "least squares": lambda m: cp.square(1 - m),
    "reject option": lambda m: cp.maximum(0, 1 - m, 1 - 3 * m),
    "quantile": lambda e: cp.maximum(0.9 * e, -0.1 * e),
    "expectile": lambda e: 0.8 * cp.square(cp.pos(e)) + 0.2 * cp.square(cp.neg(e)),
    "Huber": lambda e: cp.huber(e, 0.3) - 5,
} | {f"random {seed}": random_loss(np.random.default_rng(seed)) for seed in range(8)}


def margin_loss(loss, **options):
    def objective(Phi, w, b, _):
        penalty = cp.norm1(w) if "penalty" in options else cp.sum_squares(w) / 2
        f = Phi @ w + b * options.get("intercept", True)
        return penalty + 2 * WEIGHTS @ LOSSES.get(loss, loss)(cp.multiply(Y, f))

    return objective


def residual_loss(loss, intercept=True):
    return lambda Phi, w, b, _: (
        cp.sum_squares(w) / 2 + 2 * WEIGHTS @ loss(T - Phi @ w - b * intercept)
    )


def nu_classification(Phi, w, b, rho):
    return (
        cp.sum_squares(w) / 2 - 0.6 * W * rho + WEIGHTS @ cp.pos(rho - cp.multiply(Y, Phi @ w + b))
    )


def nu_regression(nu):
    return lambda Phi, w, b, epsilon: (
        residual_loss(lambda e: cp.pos(cp.abs(e) - epsilon))(Phi, w, b, None) + nu * epsilon * 2 * W
    )


def one_class(Phi, w, _, rho):
    return cp.sum_squares(w) / 2 - 0.3 * W * rho + WEIGHTS @ cp.pos(rho - Phi @ w)


def sphere(Phi, c, s, _):
    """With R² = ‖c‖² + s, which Clarabel solves to more digits than the cones."""
    return (
        cp.sum_squares(c) + s + WEIGHTS @ cp.pos((Phi**2).sum(axis=1) - 2 * Phi @ c - s) / (0.3 * W)
    )


CASES = {
    "hinge": (Classification(), Y, margin_loss(lambda m: cp.pos(1 - m))),
    "squared hinge, no intercept": (
        Classification("squared_hinge", intercept=False),
        Y,
        margin_loss(lambda m: cp.pos(1 - m) ** 2, intercept=False),
    ),
    "tube": (Regression(0.2), T, residual_loss(lambda e: cp.pos(cp.abs(e) - 0.2))),
    "squared tube, no intercept": (
        Regression(0.2, "squared_epsilon_insensitive", intercept=False),
        T,
        residual_loss(lambda e: cp.pos(cp.abs(e) - 0.2) ** 2, intercept=False),
    ),
    "nu-classification": (NuClassification(0.6), Y, nu_classification),
    "nu-regression": (NuRegression(0.4), T, nu_regression(0.4)),
    "nu-regression, no tube": (NuRegression(1), T, nu_regression(1)),
    "one-class": (OneClass(0.3), None, one_class),
    "sphere": (Sphere(0.3), None, sphere),
}
for k, (name, loss) in enumerate(LOSSES.items()):
    if k < 4 or k > 6:
        CASES[f"margin: {name}"] = Classification(loss), Y, margin_loss(name)
    if k >= 4:
        CASES[f"residual: {name}"] = Regression(loss=loss), T, residual_loss(loss)
NAMED = [name for name in CASES if "random" not in name]


def posed(name, kernel=KERNELS[0], points=X, **changes):
    model, y, _ = CASES[name]
    C = 1 if isinstance(model, NuClassification | OneClass | Sphere) else 2
    options = {"C": C, "kernel": kernel, "sample_weight": WEIGHTS, "model": model}
    return Problem(points, y, **options | changes)


def optimum(objective, kernel):
    Phi = X if kernel == Linear() else np.linalg.cholesky(kernel(X, X))
    value = objective(Phi, cp.Variable(Phi.shape[1]), cp.Variable(), cp.Variable())
    program = cp.Problem(cp.Minimize(value))
    program.solve("CLARABEL")
    return program.value if program.status == cp.OPTIMAL else program.solve("SCS", eps=1e-10)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")  # SCS then takes over
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_every_method_finds_the_primals_optimum_and_spoiled_answers_fail(name, kernel):
    problem, best = (
        posed(name, kernel),
        pytest.approx(optimum(CASES[name][2], kernel), rel=1e-6, abs=1e-7),
    )
    result = compare(problem)
    assert result.ok, result
    assert {"dual", "smo"} | ({"soft-primal"} if kernel == Linear() else set()) <= set(
        result.solutions
    )
    solution, certificate = result.solutions["smo"], result.certificates["smo"]
    assert [certificate.dual, certificate.primal, solution.objective] == [best] * 3
    alpha, b, w = solution.alpha, solution.b, solution.w
    spoiled = [{"alpha": alpha + 0.1 * (WEIGHTS == 2), "b": b}, {"alpha": np.roll(alpha, 1) + 0.01}]
    spoiled += [{"alpha": alpha, "b": b, "w": w + 0.1}] if w is not None else []
    assert not any(certify(Solution(problem, **numbers)) for numbers in spoiled)


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_multipliers_alone_sparse_rows_warm_starts_and_pickles_give_the_same(name, kernel):
    problem = posed(name, kernel)
    solution = solve(problem)
    others = [
        Solution(problem, alpha=solution.alpha),
        Solution(problem, alpha=solution.alpha, b=solution.b),
        solve(posed(name, kernel, sparse.csr_array(X))),
        solve(posed(name, kernel, sample_weight=2 * WEIGHTS if problem.C == 1 else WEIGHTS)),
        solve(problem, start=solve(posed(name, kernel, **{"C": 0.5} if problem.C != 1 else {}))),
        pickle.loads(pickle.dumps(solution)),
    ]
    assert all(map(certify, others))
    del others[3]  # other weights, with the same shares
    assert [other.objective for other in others] == [pytest.approx(solution.objective)] * 5
    assert len(solve(problem, start=solution).history) == 1


@pytest.mark.parametrize("name", NAMED)
def test_the_programs_and_the_numbers_read_off_give_the_objective(name):
    problem = posed(name)
    solution, (model, _, objective) = solve(problem), CASES[name]
    expected = pytest.approx(solution.objective, rel=1e-6)
    assert [formulate(problem, way).solve("CLARABEL") for way in ("soft-primal", "dual")] == [
        expected
    ] * 2
    second = solution.epsilon if solution.rho is None else solution.rho
    b = solution.b - (solution.w @ solution.w if isinstance(model, Sphere) else 0)
    assert objective(X, solution.w, b, second).value == expected
    rest = {
        NuClassification: lambda: -0.6 * W * solution.rho,
        NuRegression: lambda: model.nu * solution.epsilon * 2 * W,
        OneClass: lambda: -0.3 * W * solution.rho,
    }.get(type(model), lambda: 0)()
    if isinstance(model, Sphere):
        assert solution.radius**2 + WEIGHTS @ solution.xi / (0.3 * W) == expected
    else:
        assert solution.w @ solution.w / 2 + rest + problem.C * WEIGHTS @ solution.xi == expected


@pytest.mark.parametrize("name", ["pinball", "Huberised hinge"])
def test_the_l1_penalty_takes_any_loss(name):
    problem = posed("hinge", model=Classification(LOSSES[name], "l1"))
    result, best = compare(problem), optimum(margin_loss(name, penalty="l1"), Linear())
    assert (result.ok, list(result.solutions)) == (True, ["soft-primal", "dual"])
    assert solve(problem).objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("model", [OneClass(0.25), Sphere(0.25)])
@pytest.mark.parametrize("kernel", [*KERNELS, RBF(1) + 0.5 * Linear()], ids=repr)
def test_nu_bounds_the_shares_of_outliers_and_of_support_vectors(model, kernel):
    solution = solve(Problem(X, kernel=kernel, model=model))
    assert np.sum(solution.predict(X) == -1) <= 6 <= len(solution.support)


@pytest.mark.parametrize("shift", [0, 1e7])
def test_a_sphere_around_a_right_triangle_has_the_hypotenuse_as_its_diameter(shift):
    corners = np.array([[0, 0], [6, 0], [0, 8], [1, 1]]) + shift
    solution = solve(Problem(corners, model=Sphere(0.1)), tol=1e-7)
    assert [*solution.w - shift, solution.radius] == pytest.approx([3, 4, 5], rel=1e-6)
    assert solution.decision_function([[shift + 3, shift]]) == pytest.approx([9], rel=1e-6)
    assert not certify(Solution(solution.problem, alpha=solution.alpha, radius=5.1)).ok


def test_a_sphere_on_a_precomputed_kernel_has_margins_but_cannot_predict():
    K = KERNELS[1](X, X)
    solution = solve(posed("sphere", Precomputed(), K))
    assert solution.margins == pytest.approx(solve(posed("sphere", KERNELS[1])).margins, abs=1e-6)
    with pytest.raises(InputError, match=r"k\(x, x\)"):
        solution.predict(K)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Problem(X, C=2, model=OneClass()), "has no C"),
        (lambda: Problem(X, Y, model=Sphere()), "takes no y"),
        (lambda: Problem(X), "needs y"),
        (lambda: Problem(X, np.where(Y > 0, np.nan, T), model=Regression()), "row 1 of y"),
        (lambda: Problem(X, T, model=Regression), "must be a value"),
        (lambda: Problem(X, Y, C=np.inf, model=Classification(cp.abs)), "no hard margin"),
        (lambda: Problem(X, Y, kernel=RBF(1), model=Classification(penalty="l1")), "linear"),
        (lambda: Regression(0.5, cp.abs), "epsilon belongs"),
        (lambda: Classification("log"), "'hinge' or"),
        (lambda: Classification(cp.logistic), r"certify\(program\)"),
        (lambda: Solution(posed("hinge"), alpha=0 * Y, rho=1), "does not solve for rho"),
        (lambda: Solution(posed("squared hinge, no intercept"), alpha=0 * Y, b=1), "no intercept"),
        (lambda: solve(posed("tube"), "textbook-smo"), "default model"),
    ],
)
def test_what_a_model_cannot_take_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()


PAIR, STEPS = [[-1.0], [1]], np.arange(5.0)[:, None]
FAR_KNOT = Regression(loss=lambda e: cp.abs(e) + cp.pos(-e - 1e9))


@pytest.mark.parametrize(
    ("problem", "numbers"),
    [
        (  # what a row's two multipliers have in common is 1e16 times their difference
            Problem(PAIR, [0, 0], C=1e12, kernel=RBF(1), model=NuRegression()),
            {"alpha": [1e-5, -1e-5], "b": 0, "epsilon": 0},
        ),
        (  # b + ε rounds to the right tube
            Problem([[0]] * 4, 1e15 + np.array([-0.5, -0.5, 0.5, 0.5]), model=NuRegression()),
            {"alpha": [-0.5, -0.5, 0.5, 0.5], "b": 1e15, "epsilon": 0.56},
        ),
        (  # in the rest a large loss hardly depends on w, and w points the wrong way
            Problem(PAIR, [0, 1], model=Classification(lambda m: cp.pos(1e9 - m))),
            {"alpha": [1, 1], "w": [-20], "b": 0},
        ),
        (Problem([[-1e-4], [1e-4]], [0, 1]), {"alpha": [1, 1], "w": [-2e-4], "b": 0}),
        (
            Problem([*PAIR, [0], [0]], [0, 1, 0, 1], sample_weight=[1, 1, 1e9, 1e9]),
            {"alpha": [0.5, 0.5, 1e9, 1e9], "w": [-5], "b": 0},
        ),
        (Problem(STEPS, [0, 1, 2, 3, 1e9], model=FAR_KNOT), {"w": [-4], "b": 20}),
    ],
)
def test_no_large_number_hides_a_wrong_answer(problem, numbers):
    numbers = numbers if "alpha" in numbers else numbers | {"alpha": solve(problem).alpha}
    assert not certify(Solution(problem, **numbers)).ok


@pytest.mark.parametrize("numbers", [{"b": 1, "radius": 1.000004}, {"radius": -1}, {"b": -1}])
def test_a_sphere_has_one_radius_and_it_is_not_negative(numbers):
    with pytest.raises(InputError, match=r"radius|negative"):
        Solution(Problem(PAIR, model=Sphere()), alpha=[0.5, 0.5], **numbers)


def test_the_best_intercepts_may_be_a_half_line():
    certificate = certify(solve(Problem([[1], [2]], model=OneClass(1))))
    assert certificate.b_interval == (-np.inf, -6)
