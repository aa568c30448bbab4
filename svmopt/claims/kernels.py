"""Test that a function is a kernel, and that a feature map reproduces it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from svmopt.base.arrays import Matrix, dense
from svmopt.base.errors import InputError
from svmopt.claims.search import Case, Inconclusive, cases, search, simpler_cases
from svmopt.claims.verdict import Verdict
from svmopt.kernels import kernel_matrix

_NOISE = 1e-9  # of √(k(x, x)·k(z, z)): far above rounding, and below any real fault
_SINGLE_NOISE = 1e-5  # the same for a kernel whose values are all float32 numbers
_SPACINGS = (1, 1, 1 / 2, 1 / 4, 1 / 16)  # on whole numbers alone, a narrow kernel looks valid
_POINTS = 200  # in a cloud: a kernel that is nearly valid fails only on many close points
_GRID = 500  # a cloud's coordinates are multiples of its scale over this, so they print in full
_WIDTHS = (1, 2, 3, 5, 10)
_SCALES = sorted(
    [*(m * 10.0**e for e in range(-4, 4) for m in (1, 3)), 1e4], key=lambda s: abs(np.log(s))
)
_ALONE = 15  # rows that are also evaluated one at a time
# Stretching the points by under 1% changes every rounding error, but hardly a real fault.
_STRETCHES = 1 + np.random.default_rng(0).uniform(-0.01, 0.01, 16)
_DRIFT = 0.5  # the share of its size by which a real fault may change under a stretch
_DOMAINS = {"real": "sets of points", "nonnegative": "sets of nonnegative points"}
_MOST_FEATURES = 8  # that a feature map may insist on


def check_kernel(
    k: Callable[[Matrix, Matrix], Any],
    feature_map: Callable[[Matrix], Any] | None = None,
    *,
    features: int | None = None,
    domain: str = "real",
) -> Verdict:
    """Search for points on which a function is not a valid kernel, or differs from a feature map.

    Parameters
    ----------
    k : callable
        ``k(X, Z)`` returns the matrix of values. It must be symmetric and positive semidefinite.
    feature_map : callable, optional
        Takes X and returns a row of features per point, whose inner products should equal k.
    features : int, optional
        The number of columns of X. By default 1 to 10; but if the functions fail on one column,
        the least number that they accept.
    domain : str
        Where the coordinates lie: ``"real"`` or ``"nonnegative"``.

    Returns
    -------
    Verdict
        A counterexample's ``.values`` hold the kernel's matrix and what contradicts it.
    """
    if not isinstance(domain, str) or domain not in _DOMAINS:
        raise InputError(f'domain must be "real" or "nonnegative", not {domain!r}')
    if features is not None and not (isinstance(features, int | np.integer) and features > 0):
        raise InputError(f"features must be a whole number of at least 1, not {features!r}")

    def matrices(X: Matrix) -> tuple[Matrix, Matrix | None]:
        K = kernel_matrix(k, X.copy(), X.copy())
        if feature_map is None:
            return K, None
        Phi = dense(feature_map(X.copy())).astype(float)
        if Phi.ndim != 2 or len(Phi) != len(X):
            raise InputError(
                f"the feature map must return a row per point, not the shape {Phi.shape}"
            )
        return K, Phi @ Phi.T

    def rivals(X: Matrix) -> tuple[Matrix, dict[str, Matrix]]:
        """Return K, and the matrices that should equal it."""
        if not np.isfinite(dense(k(X.copy(), X.copy()))).all():
            raise Inconclusive("the kernel is NaN or infinite on some points")
        K, products = matrices(X)
        alone = [kernel_matrix(k, x[None].copy(), X.copy()) for x in X[:_ALONE]]
        others = {"its transpose": K.T, "one row at a time": np.vstack([*alone, K[_ALONE:]])}
        return K, others if products is None else others | {"feature map": products}

    def lasts(X: Matrix, fault: Callable[..., float], size: float) -> bool:
        """Say whether a fault outlasts each stretch, which one made by rounding does not."""
        return all(abs(fault(*rivals(X * s)) - size) <= _DRIFT * abs(size) for s in _STRETCHES)

    def test(case: Case) -> dict[str, Any] | None:
        K, others = rivals(case.X)
        noise = _SINGLE_NOISE if (K.astype(np.float32) == K).all() else _NOISE
        for name, rival in others.items():
            errors = abs(_normalised(K - rival, K))
            at = np.unravel_index(errors.argmax(), K.shape)

            def error(K: Matrix, others: Any, name: str = name, at: Any = at) -> float:
                return float(_normalised(K - others[name], K)[at])

            if not errors[at] <= noise and (
                not np.isfinite(errors[at]) or lasts(case.X, error, error(K, others))
            ):
                return {"kernel": K, name: rival}
        if np.linalg.eigvalsh(_normalised(K, K))[0] < -noise:
            least, v = _least(K)
            if lasts(case.X, lambda K, _: v @ _normalised(K, K) @ v, least):
                return {"kernel": K, "least eigenvalue": np.linalg.eigvalsh(K)[0]}
        return None

    def simpler(case: Case) -> Iterator[Case]:
        """First drop the points that matter least to the least eigenvalue, many at a time."""
        X, n = case.X, len(case.X)
        order = np.argsort(abs(_least(matrices(X)[0])[1]))
        for dropped in (n >> halvings for halvings in range(1, n.bit_length())):
            yield case._replace(X=X[np.sort(order[dropped:])])
        for other in simpler_cases(case, [None], None, fixed=fixed):
            if domain == "real" or other.X.min() >= 0:
                yield other

    with np.errstate(all="ignore"):
        width = features or _least_width(matrices)
        fixed = features is not None or width > 1
        sets = _point_sets([width] if fixed else None, signed=domain == "real")
        return search(test, (Case(X, None, None) for X in sets), simpler, _DOMAINS[domain])


def _normalised(A: Matrix, K: Matrix) -> Matrix:
    """Return Aᵢⱼ/√(KᵢᵢKⱼⱼ), so that a long point does not excuse the others."""
    lengths = np.sqrt(np.where(K.diagonal() != 0, abs(K.diagonal()), abs(K).max() or 1))
    return A / lengths / lengths[:, None]


def _least(K: Matrix) -> tuple[float, Any]:
    """Return the least eigenvalue of the normalised matrix, and its eigenvector."""
    values, vectors = np.linalg.eigh(_normalised(K, K))
    return values[0], vectors[:, 0]


def _point_sets(widths: Sequence[int] | None, *, signed: bool) -> Iterator[Matrix]:
    """Yield a few small numbers, and then clouds of distinct points at every scale."""
    few = cases(features=widths) if widths else cases()
    for case, spacing in zip(few, itertools.cycle(_SPACINGS)):
        yield (case.X if signed else abs(case.X)) * spacing
    rng = np.random.default_rng(0)
    for scale, width in itertools.product(_SCALES, widths or _WIDTHS):
        whole = rng.integers(-_GRID * signed, _GRID + 1, (_POINTS, width))
        yield rng.permutation(np.unique(whole, axis=0)) * scale / _GRID


def _least_width(matrices: Callable[[Matrix], Any]) -> int:
    """Return the least number of columns that does not break the user's functions."""
    for width in range(1, _MOST_FEATURES):
        try:
            matrices(np.arange(1.0, 3 * width + 1).reshape(3, width))
        except InputError:
            return width
        except (IndexError, ValueError):
            continue
        return width
    return _MOST_FEATURES
