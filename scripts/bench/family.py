"""The estimators beside scikit-learn's: many classes, and regression."""

import importlib

from sklearn.datasets import make_classification, make_friedman1
from sklearn.preprocessing import scale

from bench.problems import libsvm
from bench.running import Result, Settings, isolated, row, speedup, table, timed
from svmopt import audit
from svmopt.base.arrays import dense


def _fit(settings: Settings, module: str, name: str) -> Result:
    library, options = importlib.import_module(module), {"C": 10, "cache_size": settings.cache_size}
    if name == "regression, 10,000 × 10":
        (X, y), model = make_friedman1(10_000, noise=1, random_state=0), library.SVR(**options)
        X = scale(X)
    elif settings.data:
        (X, y), model = libsvm(settings.data / "letter.scale"), library.SVC(gamma=2, **options)
    else:
        X, y = make_classification(15_000, 16, n_informative=12, n_classes=26, random_state=0)
        model = library.SVC(**options)
    X = dense(X)
    model.fit(X[::3], y[::3])
    result, _ = timed(lambda: model.fit(X, y), settings.repeats)
    return result._replace(gap=max(each.relative_gap for each in audit(model, X, y).certificates))


def estimators(settings: Settings) -> None:
    """Print the time of `fit`, and the worst gap among its problems."""
    table("Estimators", "problem", "svmopt", "scikit-learn", "speed-up")
    for name in [
        ("letter" if settings.data else "generated") + ", 26 classes",
        "regression, 10,000 × 10",
    ]:
        ours, peer = (
            isolated(_fit, settings, module, name)
            for module in ("svmopt.estimators", "sklearn.svm")
        )
        row(name, ours, peer, speedup(peer, ours))
