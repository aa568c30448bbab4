"""What a sum, a product or a power of kernels costs beside one Gaussian, and the sigmoid."""

import warnings
from typing import Any

from sklearn import svm

from bench.problems import generated
from bench.running import Settings, isolated, row, table, timed
from svmopt import RBF, Linear, Sigmoid, audit
from svmopt.base.errors import NotConvergedWarning
from svmopt.estimators import SVC

_ROWS, _FEATURES = 5_000, 20
_WARM_UP = 2_500  # rows
# Each kernel, and the same in scikit-learn's parameters where it has them.
_KERNELS: dict[str, tuple[Any, dict[str, Any] | None]] = {
    "one Gaussian": (RBF(0.05), {"gamma": 0.05}),
    "a sum of two Gaussians": (RBF(0.02) / 2 + RBF(0.1) / 2, None),
    "a Gaussian times a linear kernel": (RBF(0.05) * (Linear() / 40 + 0.5), None),
    "the square of the sum": ((RBF(0.02) / 2 + RBF(0.1) / 2) ** 2, None),
    "sigmoid": (Sigmoid(0.01, -1), {"kernel": "sigmoid", "gamma": 0.01, "coef0": -1}),
}


def _seconds(settings: Settings, model: Any, X: Any, y: Any) -> tuple[float, float]:
    """Return the time of a fit, and that of predicting the same rows."""
    model.set_params(cache_size=settings.cache_size).fit(X[:_WARM_UP], y[:_WARM_UP]).predict(X[:99])
    fit, _ = timed(lambda: model.fit(X, y), settings.repeats)
    return fit.seconds, timed(lambda: model.predict(X), settings.repeats)[0].seconds


def _rows(settings: Settings) -> list[list[str]]:
    warnings.filterwarnings("ignore", category=NotConvergedWarning)  # the table says so
    X, y = generated(_ROWS, _FEATURES, 10)
    rows, fits = [], []
    for name, (kernel, theirs) in _KERNELS.items():
        ours = SVC(kernel=kernel)
        fit, predict = _seconds(settings, ours, X, y)
        fits.append(fit)
        peer = _seconds(settings, svm.SVC(**theirs), X, y) if theirs else None
        rows.append(
            [
                name,
                f"{fit:.2g}",
                f"{fit / fits[0]:.2f}",
                f"{predict:.2g}",
                *([f"{seconds:.2g}" for seconds in peer] if peer else ["–", "–"]),
                "yes" if audit(ours, X, y).ok else "no",
            ]
        )
    return rows


def kernels(settings: Settings) -> None:
    """Print the times of `SVC` with each kernel, all from one warm process."""
    table(
        f"Kernels, {_ROWS:,} × {_FEATURES}",
        "kernel",
        "fit, s",
        "times one Gaussian",
        "predict, s",
        "scikit-learn's fit, s",
        "its predict, s",
        "certified",
    )
    for cells in isolated(_rows, settings) or [[None]]:
        row(*cells)
