"""Draw the classical SVM figures. Every solution is certified before it is drawn."""

import argparse
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.model_selection import GridSearchCV

from svmopt import (
    RBF,
    NotConvergedWarning,
    NotSeparableError,
    Problem,
    Solution,
    certify,
    plot,
    solve,
    solve_path,
)
from svmopt.checks.kkt import residuals
from svmopt.estimators import SVC, VariantClassifier
from svmopt.models import OneClass, Regression, Sphere
from svmopt.plot.frame import finish
from svmopt.plot.style import BLUE, GREEN, ORANGE, PURPLE, RED, SKY

SIX = [[-1, -2], [-2, -1], [-3, -2], [1, 3], [2, 1], [3, 2]], [-1, -1, -1, 1, 1, 1]
TIGHT = make_blobs(60, centers=2, random_state=0, cluster_std=0.4)
WIDE = make_blobs(60, centers=2, random_state=0, cluster_std=0.9)
CIRCLES = make_circles(100, factor=0.1, noise=0.1, random_state=2019)
MOONS = make_moons(200, noise=0.2, random_state=0)
# Two separating lines x₂ = slope·x₁ + height, each with its label and style.
LINES = [(1, 0.8, "$x_2 = x_1 + 0.8$", GREEN, "-"), (-0.3, 3, "$x_2 = -0.3x_1 + 3$", PURPLE, "-.")]

Numbers = dict[str, Any]  # what a figure shows, for the tests to hold


def optimum(
    data: tuple[Any, Any], method: str = "auto", **options: Any
) -> tuple[Solution, Numbers]:
    """Return a certified solution, and its numbers."""
    solution = solve(Problem(*data, **options), method)
    certificate = certify(solution, 1e-9)
    certificate.require()
    numbers = {"w": solution.w, "b": solution.b, "support": solution.support}
    return solution, numbers | {"objective": certificate.primal, "interval": certificate.b_interval}


def line(ax: Any, w: Any, b: float, **style: Any) -> None:
    """Draw w·x + b = 0."""
    foot = -b * np.asarray(w) / np.dot(w, w)
    ax.axline(foot, foot + np.array([-w[1], w[0]]), **style)


def six_points(ax: Any) -> Numbers:
    """The SVM beside logistic regression."""
    solution, numbers = optimum(SIX)
    style = {"color": GREEN, "ls": "-."}
    ax.plot([], [], label="logistic", **style)  # first, so that the legend has room for it
    plot.boundary(solution, ax)
    rival = LogisticRegression().fit(*SIX)
    line(ax, rival.coef_[0], rival.intercept_[0], **style)
    return numbers


def tight_blobs(ax: Any) -> Numbers:
    """Two tight blobs."""
    plot.points(Problem(*TIGHT), ax)
    return {}


def two_lines(ax: Any, count: int = 2) -> Numbers:
    """Two lines that both separate them."""
    tight_blobs(ax)
    for slope, height, label, color, style in LINES[:count]:
        line(ax, [slope, -1], height, color=color, ls=style, label=label)
    finish(ax, True, TIGHT[0])
    return {}


def new_point(ax: Any) -> Numbers:
    """The two lines disagree on a new point."""
    two_lines(ax)
    ax.scatter(3, 2.8, marker="X", s=50, color="black", label="new point")
    finish(ax, True, np.array([[3, 2.8]]))
    return {"sides": [np.sign(slope * 3 + height - 2.8) for slope, height, *_ in LINES]}


def two_bands(ax: Any, count: int = 2) -> Numbers:
    """Their margins: the second is the wider."""
    two_lines(ax, count)
    x, distances = np.array([-10, 10]), []
    for (slope, height, _, color, _), name in zip(LINES[:count], ["first", "second"], strict=False):
        rise = abs(TIGHT[0] @ [slope, -1] + height).min()
        distances.append(rise / math.hypot(slope, 1))
        low, high = slope * x + height - rise, slope * x + height + rise
        label = f"{name}, ±{distances[-1]:.4f}"
        ax.fill_between(x, low, high, color=color, alpha=0.2, lw=0, label=label)
    finish(ax, True, TIGHT[0])
    return {"distances": distances}


def first_band(ax: Any) -> Numbers:
    """The first line and its band."""
    return two_bands(ax, 1)


def drawn(ax: Any, data: tuple[Any, Any], **options: Any) -> Numbers:
    """Solve and draw the boundary."""
    solution, numbers = optimum(data, **options)
    plot.boundary(solution, ax)
    return numbers


def widest_band(ax: Any) -> Numbers:
    """The widest band rests on three rows."""
    return drawn(ax, TIGHT, C=math.inf)


def wide_blobs(ax: Any) -> Numbers:
    """Two wide blobs, only just separable."""
    plot.points(Problem(*WIDE), ax)
    return optimum(WIDE, C=math.inf)[1]


def soft_margin(ax: Any) -> Numbers:
    """A soft margin, C = 1."""
    return drawn(ax, WIDE, C=1)


def softer_margin(ax: Any) -> Numbers:
    """A softer margin, C = 0.2."""
    return drawn(ax, WIDE, C=0.2)


def circles_linear(ax: Any) -> Numbers:
    """No line separates circles, C = 1."""
    return drawn(ax, CIRCLES, C=1)


def circles_lifted(ax: Any) -> Numbers:
    """Lifted to three dimensions, a plane does."""
    X, y = CIRCLES
    solution, numbers = optimum((np.column_stack([X, np.exp(-(X**2).sum(axis=1))]), y), C=math.inf)
    plot.lift(solution, ax).set(zlabel=r"$r = \exp(-\|x\|^2)$")
    return numbers


def circles_gaussian(ax: Any) -> Numbers:
    """A Gaussian kernel, C = 1, γ = 1.968."""
    return drawn(ax, CIRCLES, C=1, kernel=RBF(1.9680108670213698))


def many_lines(ax: Any) -> Numbers:
    """Many separating lines, and the one widest."""
    ax.plot([], [], color=GREEN, lw=0.7, label="perceptrons")
    numbers, (X, y), scores = widest_band(ax), TIGHT, []
    for seed in range(12):
        run = Perceptron(random_state=seed, tol=None, max_iter=200).fit(X, y)
        scores.append(run.score(X, y))
        line(ax, run.coef_[0], run.intercept_[0], color=GREEN, lw=0.7)
    return numbers | {"accuracy": min(scores)}


def margin_scaling(ax: Any) -> Numbers:
    """Scaling (w, b) moves only the functional margin."""
    solution, _ = optimum(TIGHT, C=math.inf)
    assert solution.w is not None
    scales, (X, y) = np.linspace(0.25, 3, 12), (TIGHT[0], solution.problem.y)
    functional = np.array([min(y * (X @ (c * solution.w) + c * solution.b)) for c in scales])
    geometric = functional / (scales * np.linalg.norm(solution.w))
    ax.plot(scales, functional, "o-", ms=4, color=RED, label="functional, min y·f(x)")
    ax.plot(scales, geometric, "s--", ms=4, color=BLUE, label="geometric, that over ‖w‖")
    ax.set(xlabel="factor c in (cw, cb)", ylabel="margin", ylim=(0, None))
    finish(ax, True)
    return {"functional over c": functional / scales, "spread": np.ptp(geometric)}


def slack(ax: Any) -> Numbers:
    """Slack, and the three kinds of point, C = 0.2."""
    solution, numbers = optimum(WIDE, C=0.2)
    plot.slack(solution, ax)
    return numbers


def losses(ax: Any) -> Numbers:
    """Five losses."""
    m = np.linspace(-2, 3, 501)
    ax.set_ylim(-0.15, 4)
    plot.loss("hinge", ax)
    plot.loss("squared_hinge", ax)
    ax.plot(m, np.log2(1 + np.exp(-m)), "-.", color=GREEN, label="logistic, in bits")
    ax.plot(m, np.maximum(-m, 0), lw=0.8, color=PURPLE, label="perceptron")
    ax.plot([-2, 0, 0, 3], [1, 1, 0, 0], ":", color="black", label="0–1")
    finish(ax, True)
    return {}


def convergence(ax: Any) -> Numbers:
    """SMO closes the gap: wide blobs, C = 1."""
    solution, numbers = optimum(WIDE, "textbook-smo", C=1)
    plot.convergence(solution, ax)
    return numbers


def smo_step(ax: Any) -> Numbers:
    """One step of SMO from α = (2, 1, 1), for x = 0, 1, 3 with y = −1, 1, 1 and C = 3."""
    x, y, alpha, move = np.array([[0, 1, 3], [-1, 1, 1], [2, 1, 1], [0, 1, -1]], float)
    t = (alpha * y) @ x * (x[2] - x[1]) / (x[1] - x[2]) ** 2
    unclipped, clipped = alpha + t * move, alpha + min(t, alpha[2]) * move
    certify(Solution(Problem(x[:, None], y, C=3), alpha=clipped)).require()
    a2, a3 = np.meshgrid(np.linspace(-0.7, 3.8, 200), np.linspace(-1.6, 3.4, 200))
    dual = alpha[0] + a2 + a3 - (a2 * x[1] + a3 * x[2]) ** 2 / 2
    levels = ax.contour(
        a2, a3, dual, [-40, -20, -4, 2], colors="0.6", linewidths=0.6, linestyles="-"
    )
    names = {level: f"D = {level:g}".replace("-", "−") for level in levels.levels}
    places = [(2.2, 2.5), (1.6, 1.85), (2.1, 0.65), (1.2, -0.9)]
    ax.clabel(levels, fmt=names, manual=places, fontsize=7, colors="0.3")
    ax.fill([0, 3, 3, 0], [0, 0, 3, 3], fc=(SKY, 0.25), ec=BLUE, label="0 ≤ α ≤ C")
    ax.axline(alpha[1:], slope=-1, color="black", lw=1, label=r"$\Sigma\,\alpha_i y_i = 0$")
    for point, marker, color, label in [
        (alpha, "o", BLUE, "start"),
        (unclipped, "X", RED, "best on the line"),
        (clipped, "D", GREEN, "clipped to the box"),
    ]:
        ax.scatter(*point[1:], marker=marker, s=35, color=color, label=label, zorder=3)
    ax.set(xlabel=r"$\alpha_2$", ylabel=r"$\alpha_3$", xlim=(-0.7, 3.8), ylim=(-1.6, 3.4))
    finish(ax, True, np.array([alpha[1:]]))
    return {"unclipped": unclipped, "clipped": clipped}


def accuracy_over_C(ax: Any) -> Numbers:
    """Each method's accuracy on the wide blobs; 0 is drawn at 1e-17."""
    costs, worst = np.logspace(-3, 6, 10), 0.0
    styles = {"soft-primal": (BLUE, "o"), "dual": (ORANGE, "^"), "smo": (GREEN, "s")}
    for method, (color, marker) in styles.items():
        with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):
            certificates = [certify(solve(Problem(*WIDE, C=C), method)) for C in costs]
        for certificate in certificates:
            certificate.require()
        gaps = [certificate.relative_gap for certificate in certificates]
        kkt = [max(1e-17, *residuals(certificate.kkt).values()) for certificate in certificates]
        ax.loglog(costs, gaps, "-", color=color, marker=marker, ms=4, label=method)
        ax.loglog(costs, kkt, ":", color=color, marker=marker, ms=4, mfc="none")
        worst = max(worst, *gaps, *kkt)
    ax.axhline(1e-6, color="black", lw=0.8, ls="--", label="tolerance")
    ax.set(xlabel="C", ylabel="gap (solid), KKT (dotted)")
    finish(ax, True, np.array([[1, 1e-6]]))
    return {"worst": worst}


def crossing_hulls(ax: Any) -> Numbers:
    """Hulls that cross: the witness lies in both."""
    X, y = make_blobs(24, centers=[[0, 0], [2.2, 1]], random_state=3)
    problem = Problem(X, y, C=math.inf)
    try:
        solve(problem)
    except NotSeparableError as error:
        means = [error.witness[y == label] @ X[y == label] for label in (0, 1)]
    plot.points(problem, ax)
    for label, color in enumerate([BLUE, ORANGE]):
        ax.fill(*X[y == label][ConvexHull(X[y == label]).vertices].T, fc=(color, 0.15), ec=color)
    ax.scatter(*means[0], marker="*", s=90, color="black", label="witness", zorder=4)
    finish(ax, True, X)
    return {"apart": np.linalg.norm(means[0] - means[1])}


def three_classes(ax: Any) -> Numbers:
    """A fitted SVC with three classes."""
    X, y = make_blobs(75, centers=[[0, 0], [4, 0.5], [2, 3]], random_state=1)
    model = SVC(gamma=0.3).fit(X, y)
    for certificate in model.certificates_:
        certificate.require()
    plot.boundary(model, ax, X=X, y=y)
    return {}


def one_class(ax: Any) -> Numbers:
    """A one-class SVM, ν = 0.15."""
    return drawn(ax, (TIGHT[0], None), kernel=RBF(0.5), model=OneClass(0.15))


def sphere(ax: Any) -> Numbers:
    """The least sphere, ν = 0.1."""
    return drawn(ax, (WIDE[0], None), model=Sphere(0.1))


def tube(ax: Any) -> Numbers:
    """Regression in a tube, ε = 0.2."""
    x = np.linspace(-3, 3, 50)
    targets = np.sinc(x) + np.random.default_rng(0).normal(0, 0.15, len(x))
    solution, numbers = optimum((x[:, None], targets), kernel=RBF(1), model=Regression(0.2))
    plot.tube(solution, ax)
    return numbers


def path_multipliers(ax: Any) -> Numbers:
    """Each of 200 multipliers at every C, on two moons."""
    plot.path(solve_path(Problem(*MOONS, kernel=RBF(1)), (0.01, 100)), ax)
    return {}


def path_objective(ax: Any) -> Numbers:
    """The optimal value at every C."""
    path = solve_path(Problem(*WIDE, kernel=RBF(1)), (0.01, 1000))
    plot.path(path, ax, show="objective", legend=False)
    return {}


def path_error(ax: Any) -> Numbers:
    """The exact error at every C, on the moons and on 1,000 held-out rows."""
    path = solve_path(Problem(*MOONS, kernel=RBF(4)), (0.01, 1000))
    X, y = make_moons(1000, noise=0.2, random_state=1)
    plot.path(path, ax, show="error")
    plot.path(path, ax, show="error", X=X, y=y)
    return {}


def quantiles(ax: Any) -> Numbers:
    """Three quantiles of one sample."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, (150, 1))
    targets = np.sin(x[:, 0]) + (0.1 + 0.1 * x[:, 0]) * rng.normal(size=len(x))
    plot.points(Problem(x, targets, model=Regression()), ax)
    for tau in (0.9, 0.5, 0.1):
        model = Regression(loss=lambda e, tau=tau: cp.maximum(tau * e, (tau - 1) * e))
        solution, _ = optimum((x, targets), C=10, kernel=RBF(0.2), model=model)
        plot.tube(solution, ax, label=rf"$\tau = {tau}$", markers=False, mathtext=True)
    return {}


def two_kernels(ax: Any) -> Numbers:
    """Two Gaussian kernels on one Axes."""
    plot.points(Problem(*MOONS), ax)
    for gamma, color in [(0.3, "black"), (5, RED)]:
        solution, _ = optimum(MOONS, C=10, kernel=RBF(gamma))
        plot.boundary(solution, ax, label=f"γ = {gamma}", color=color, markers=False)
    return {}


def gap(ax: Any) -> Numbers:
    """The gap of SMO, on a log scale."""
    solution, numbers = optimum(WIDE, "textbook-smo", C=1)
    plot.convergence(solution, ax, gap=True, legend=False)
    return numbers


def kkt(ax: Any) -> Numbers:
    """Every row meets the KKT conditions."""
    solution, numbers = optimum(WIDE, C=1, kernel=RBF(1))
    plot.kkt(solution, ax)
    return numbers


def huberised(ax: Any) -> Numbers:
    """A Huberised hinge, cross-validated."""

    def primal(X: Any, y: Any, C: float, M: float = 0.5) -> cp.Problem:
        w, b = cp.Variable(X.shape[1], "w"), cp.Variable((), "b")
        loss = cp.sum(cp.huber(cp.pos(1 - cp.multiply(y, X @ w + b)), M))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss))

    search = GridSearchCV(VariantClassifier(primal), {"C": [1, 10], "M": [0.1, 0.5]})
    best = search.fit(*MOONS).best_estimator_
    best.certificates_[0].require()
    plot.boundary(best, ax)
    return {}


FIGURES: list[Callable[[Any], Numbers]] = [
    six_points, tight_blobs, two_lines, new_point, two_bands, first_band, widest_band, wide_blobs,
    soft_margin, softer_margin, circles_linear, circles_lifted, circles_gaussian, many_lines,
    margin_scaling, slack, losses, convergence, smo_step, accuracy_over_C, crossing_hulls,
    three_classes, one_class, sphere, tube, path_multipliers, path_objective, path_error, gap, kkt,
    quantiles, two_kernels, huberised,
]  # fmt: skip


def draw(folder: Path, formats: list[str], dpi: int) -> dict[str, Numbers]:
    """Save every figure a column wide, and return their numbers. A docstring is a caption."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = {}
    for make in FIGURES:
        figure = Figure(figsize=(3.3, 3.1), layout="constrained")
        ax = figure.add_subplot(projection="3d" if make is circles_lifted else None)
        numbers[make.__name__] = make(ax)
        labels = [
            getattr(ax, name).label for name in ("xaxis", "yaxis", "zaxis") if hasattr(ax, name)
        ]
        shown = [*labels, *filter(None, [ax.get_legend()]), *figure.axes]
        for suffix in formats:
            path = folder / f"{make.__name__}.{suffix}"
            figure.savefig(
                path, dpi=dpi, bbox_inches="tight", pad_inches=0.03, bbox_extra_artists=shown
            )
    return numbers


def main() -> None:
    """Read the options and draw."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--format",
        nargs="+",
        action="extend",
        default=[],
        type=str.lower,
        choices=["png", "pdf", "svg"],
        help="as well as PNG",
    )
    parser.add_argument("--dpi", type=int, default=200)
    options = parser.parse_args()
    try:
        drawn = draw(options.out, sorted({"png", *options.format}), options.dpi)
    except OSError as error:
        parser.error(str(error))
    print(f"Drew {len(drawn)} figures in {options.out}")


if __name__ == "__main__":
    main()
