"""Everyday work beside scikit-learn, both at their defaults: small fits, many classes, start-up."""

import importlib
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from bench.problems import generated, generated_sparse, libsvm
from bench.running import Settings, isolated, peak_megabytes, row, table
from svmopt.base.errors import NotConvergedWarning

_LIBRARIES = "svmopt.estimators", "sklearn.svm"
_LEAST_TIME, _ENOUGH = 0.1, 2  # seconds: a quick job is repeated for the one, none past the other
_GRID = {"C": [1, 10, 100], "gamma": [0.003, 0.03]}
_FIT_IRIS = (
    "from sklearn.datasets import load_iris; from {} import SVC; "
    "SVC().fit(*load_iris(return_X_y=True))"
)


def _bundled(name: str, _: Settings) -> Any:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return scale(X), scale(y) if name == "diabetes" else y


def _letter(settings: Settings) -> Any:
    if not settings.data:
        return datasets.make_classification(
            3000, 16, n_informative=12, n_classes=26, random_state=0
        )
    X, y = libsvm(settings.data / "letter.scale")
    return X[:3000].toarray(), y[:3000]


def _a9a(settings: Settings) -> Any:
    return libsvm(settings.data / "a9a") if settings.data else generated_sparse(32_000, 123, 14)


def _blobs(rows: int, classes: int, _: Settings | None = None) -> Any:
    return datasets.make_blobs(rows, 20, centers=classes, cluster_std=4, random_state=0)


def _texts(count: int, _: Settings) -> Any:
    """Return TF-IDF of texts of 80 words from a Zipf law over 20,000, with noisy labels."""
    X, y = generated_sparse(count, 20_000, 80)
    X = sparse.csr_matrix(TfidfTransformer().fit_transform(X * 80**0.5))
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def _some(data: Callable[[Settings], Any], rows: int, settings: Settings) -> Any:
    X, y = data(settings)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    return X[chosen], y[chosen]


def _public(name: str, features: int, settings: Settings) -> Any:
    """Return a file of the LIBSVM collection, or else generated rows as wide; standardised."""
    if not settings.data:
        return generated(1000, features, features // 2)
    X, y = libsvm(settings.data / name)
    return scale(X.toarray()), y


def _made(name: str, rows: int, _: Settings, **options: Any) -> Any:
    X, y = getattr(datasets, f"make_{name}")(rows, random_state=0, **options)
    return scale(X), scale(y) if y.dtype == float else y


def _fit(model: Any, X: Any, y: Any) -> Callable[[], Any]:
    return partial(model.fit, X, y)


def _search(model: Any, X: Any, y: Any) -> Callable[[], Any]:
    return partial(GridSearchCV(model, _GRID, cv=3, error_score="raise").fit, X, y)


def _predict_one(model: Any, X: Any, y: Any) -> Callable[[], Any]:
    return partial(model.fit(X, y).predict, X[:1])


class Work(NamedTuple):
    """An estimator with its data, and what is done with them."""

    title: str
    estimator: str
    options: dict[str, Any]
    data: Callable[[Settings], Any]
    job: Callable[[Any, Any, Any], Callable[[], Any]] = _fit


_IRIS, _WINE, _CANCER, _DIGITS, _DIABETES = (
    partial(_bundled, name) for name in ("iris", "wine", "breast_cancer", "digits", "diabetes")
)
_HEART, _GUIDE = partial(_public, "heart_scale", 13), partial(_public, "svmguide1", 4)
_PHISHING = partial(_public, "phishing", 68)
EVERYDAY = [
    Work("iris", "SVC", {}, _IRIS),
    Work("breast cancer", "SVC", {}, _CANCER),
    Work("digits", "SVC", {}, _DIGITS),
    Work("digits", "SVC", {"kernel": "linear"}, _DIGITS),
    Work("3,000 rows of 26 classes", "SVC", {"C": 10}, _letter),
    Work("1,000 rows of 100 classes", "SVC", {}, partial(_blobs, 1000, 100)),
    Work("a grid search on digits", "SVC", {}, _DIGITS, _search),
    Work("digits", "LinearSVC", {}, _DIGITS),
    Work("32,000 sparse rows", "LinearSVC", {}, _a9a),
    Work("5,000 texts", "LinearSVC", {"penalty": "l1"}, partial(_texts, 5000)),
    Work("predicting one row of digits", "SVC", {}, _DIGITS, _predict_one),
]
FURTHER = [
    Work("diabetes", "SVR", {}, _DIABETES),
    Work("diabetes", "NuSVR", {}, _DIABETES),
    Work("iris", "NuSVC", {}, _IRIS),
    Work("digits", "NuSVC", {}, _DIGITS),
    Work("digits", "SVC", {"kernel": "poly"}, _DIGITS),
    Work("500 texts", "SVC", {}, partial(_texts, 500)),
]
SMALL = [
    Work("wine", "SVC", {}, _WINE),
    Work("300 rows of two moons", "SVC", {}, partial(_made, "moons", 300, noise=0.3)),
    Work("500 rows of digits", "SVC", {}, partial(_some, _DIGITS, 500)),
    Work("1,000 rows of svmguide1", "SVC", {}, partial(_some, _GUIDE, 1000)),
    Work("heart_scale", "NuSVC", {}, _HEART),
    Work("700 rows of phishing", "NuSVC", {}, partial(_some, _PHISHING, 700)),
    Work("200 rows of Friedman 1", "SVR", {}, partial(_made, "friedman1", 200, noise=1)),
    Work(
        "800 rows of a plane", "SVR", {}, partial(_made, "regression", 800, n_features=20, noise=20)
    ),
    Work("100 rows of Friedman 2", "NuSVR", {}, partial(_made, "friedman2", 100, noise=50)),
    Work("600 rows of Friedman 1", "NuSVR", {}, partial(_made, "friedman1", 600, noise=1)),
    Work("250 rows of two moons", "OneClassSVM", {}, partial(_made, "moons", 250, noise=0.1)),
    Work("900 rows of svmguide1", "OneClassSVM", {}, partial(_some, _GUIDE, 900)),
    Work("heart_scale", "LinearSVC", {}, _HEART),
    Work("600 rows of digits", "LinearSVC", {}, partial(_some, _DIGITS, 600)),
    Work("400 rows of Friedman 1", "LinearSVR", {}, partial(_made, "friedman1", 400, noise=1)),
    Work(
        "a grid search on 400 rows of phishing", "SVC", {}, partial(_some, _PHISHING, 400), _search
    ),
]
TINY = [Work("iris", "LinearSVC", {}, _IRIS), Work("wine", "LinearSVC", {}, _WINE)]
_TABLES = {
    "Everyday work": EVERYDAY,
    "Other models and inputs": FURTHER,
    "Every estimator on 100 to 1,000 rows": SMALL,
    "Tiny linear fits": TINY,
}


def _best(job: Callable[[], Any], repeats: int) -> float:
    """Return the least time of several runs, of which the first also warms up."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < (_ENOUGH if len(times) <= repeats else _LEAST_TIME)):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def _race(settings: Settings, work: Work) -> tuple[float, float, bool]:
    """Return both times, and whether all our fits are certified: any that is not would warn."""
    data = work.data(settings)
    with warnings.catch_warnings(record=True, action="always") as caught:
        kinds = [getattr(importlib.import_module(name), work.estimator) for name in _LIBRARIES]
        jobs = [work.job(kind(**work.options), *data) for kind in kinds]
        # They take turns, so that a slow spell of the machine does not fall on one alone.
        turns = [[_best(job, settings.repeats) for job in jobs] for _ in range(settings.repeats)]
    ours, peer = np.min(turns, axis=0)
    return ours, peer, not any(issubclass(each.category, NotConvergedWarning) for each in caught)


def _races(settings: Settings, title: str, works: list[Work]) -> bool:
    table(title, "work", "svmopt, s", "scikit-learn, s", "times as long", "certified")
    ratios, verdicts = [], []
    for work in works:
        ours, peer, ok = _race(settings, work)
        ratios.append(ours / peer)
        verdicts.append(ok)
        options = ", ".join(f"{key}={value!r}" for key, value in work.options.items())
        name = f"`{work.estimator}({options})`, {work.title}"
        row(name, f"{ours:.2g}", f"{peer:.2g}", f"{ours / peer:.2f}", "yes" if ok else "NO")
    mean = statistics.geometric_mean(ratios)
    row("geometric mean", "", "", f"{mean:.2f}", "all" if all(verdicts) else "NOT all")
    return True


def everyday(settings: Settings) -> None:
    """Print the best time of each library, taken in turn in one warm process."""
    for title, works in _TABLES.items():
        if not isolated(_races, settings, title, works):
            row("the rest", *[None] * 4)


def _fit_memory(_: Settings, library: str, classes: int) -> float:
    importlib.import_module(library).SVC().fit(*_blobs(5 * classes, classes))
    return peak_megabytes()


def _model_memory(_: Settings, library: str, classes: int, rows: int) -> tuple[float, float]:
    """Return the most MB that predicting allocates through Python, and the pickle's MB."""
    X, y = _blobs(10 * classes, classes)
    model = importlib.import_module(library).SVC().fit(X, y)
    model.predict(X)  # compiles
    X = np.resize(X, (rows, X.shape[1]))
    tracemalloc.start()  # the process's peak is likely to be the fit's
    model.predict(X)
    return tracemalloc.get_traced_memory()[1] / 2**20, len(pickle.dumps(model)) / 2**20


def classes(settings: Settings, many: int = 1000, some: int = 100, rows: int = 10_000) -> None:
    """Print the memory that many classes take, each library in processes of its own."""
    table("Many classes", "memory", "svmopt, MB", "scikit-learn, MB", "times as much")
    fits = [isolated(_fit_memory, settings, library, many) for library in _LIBRARIES]
    predictions, pickles = zip(
        *(isolated(_model_memory, settings, name, some, rows) or [None] * 2 for name in _LIBRARIES),
        strict=True,
    )
    _compared(f"the process that fits {many:,} classes of 5 rows", *fits)
    # LIBSVM's own allocations are not traced, so there is nothing to set beside ours.
    ours = predictions[0] and f"{predictions[0]:.3g}"
    row(f"predicting {rows:,} rows with {some} classes, beyond the model", ours, "–", "–")
    _compared(f"a pickle of {some} classes", *pickles)


def _compared(title: str, ours: float | None, peer: float | None) -> None:
    ratio = f"{ours / peer:.2f}" if ours and peer else "–"
    row(title, ours and f"{ours:.4g}", peer and f"{peer:.4g}", ratio)


def _process(settings: Settings, library: str, cache: str) -> float:
    """Return the seconds of a whole process that fits iris."""
    variables = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": str(settings.threads)}
    command, began = [sys.executable, "-c", _FIT_IRIS.format(library)], time.perf_counter()
    subprocess.run(command, env=variables, check=True, timeout=settings.time_limit)
    return time.perf_counter() - began


def startup(settings: Settings) -> None:
    """Print the time of a whole process that fits iris, before and after it has compiled."""
    table("Start-up", "run", "svmopt, s", "scikit-learn, s", "times as long")
    with tempfile.TemporaryDirectory() as cache:
        first = _process(settings, _LIBRARIES[0], cache)
        later = [
            [_process(settings, library, cache) for library in _LIBRARIES]
            for _ in range(settings.repeats)
        ]
    ours, peer = np.min(later, axis=0)
    _compared("the first, with nothing compiled", first, peer)
    _compared("afterwards", ours, peer)
