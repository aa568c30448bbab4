"""Linear problems beside LIBLINEAR, with the hinge loss and C = 1, and on Dask workers."""

import importlib.util
import warnings
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from bench.problems import generated, generated_sparse, libsvm, overlapping
from bench.running import Result, Settings, isolated, peak_megabytes, row, speedup, table, timed
from svmopt import Problem, audit, certify, solve

_SPARSE_GAP = 1e-6
_TOLS = [1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6]  # LIBLINEAR's own, which is no gap
_CHUNK, _CHUNKS, _WORKERS = 100_000, 50, 2
_WARM_UP = 7000  # rows
_PEER_ROWS = 100_000  # on a million, LIBLINEAR takes minutes
_TALL: dict[str, Any] = {"overlapping": overlapping, "flipped labels": generated}


def _ours(settings: Settings, X: Any, y: Any, tol: float) -> tuple[Result, Any]:
    result, solution = timed(lambda: solve(Problem(X, y), tol=tol), settings.repeats)
    certificate = certify(solution, tol)
    return result._replace(gap=certificate.relative_gap), (certificate, len(solution.history))


def _liblinear(settings: Settings, X: Any, y: Any, **options: Any) -> Result:
    model = LinearSVC(loss="hinge", random_state=0, **options)
    with warnings.catch_warnings(action="ignore"):  # its gap says more than its warning
        result, _ = timed(lambda: model.fit(X, y), settings.repeats)
    return result._replace(gap=audit(model, X, y).certificates[0].relative_gap)


def _tall(settings: Settings, name: str, n: int, ours: bool) -> Any:
    solve(Problem(*overlapping(_WARM_UP)))
    X, y = _TALL[name](n)
    if not ours:
        return _liblinear(replace(settings, repeats=1), X, y)
    result, (_, steps) = _ours(settings, X, y, 1e-9)
    return result, steps


def tall(settings: Settings) -> None:
    """Print the time to a gap of 1e-9."""
    table("Dense rows", "classes", "rows × 50", "svmopt", "samples", "LIBLINEAR", "speed-up")
    for name, n in product(_TALL, (_PEER_ROWS, 1_000_000)):
        ours, steps = isolated(_tall, settings, name, n, True) or (None, None)
        if n > _PEER_ROWS:
            row(name, f"{n:,}", ours, steps, "–", "–")
        else:
            peer = isolated(_tall, settings, name, n, False)
            row(name, f"{n:,}", ours, steps, peer, speedup(peer, ours))


def _sparse_data(settings: Settings, name: str) -> Any:
    if settings.data and name in ("a9a", "w8a"):
        return libsvm(settings.data / name)
    return generated_sparse(*((100_000, 100_000, 50) if name == "text-like" else (40_000, 300, 12)))


def _sparse_ours(settings: Settings, name: str) -> Result:
    X, y = _sparse_data(settings, name)
    solve(Problem(X, y), tol=_SPARSE_GAP)
    return _ours(settings, X, y, _SPARSE_GAP)[0]


def _sparse_peer(settings: Settings, name: str, tol: float) -> Result:
    return _liblinear(settings, *_sparse_data(settings, name), tol=tol, max_iter=100_000)


def sparse(settings: Settings) -> None:
    """Print the time that each needs for a gap of 1e-6 on its own problem."""
    table("Sparse rows", "problem", "svmopt", "LIBLINEAR", "speed-up")
    for name in [*(["a9a", "w8a"] if settings.data else ["generated"]), "text-like"]:
        ours = isolated(_sparse_ours, settings, name)
        for tol in _TOLS:  # only the loosest that reaches the gap is timed
            peer = isolated(_sparse_peer, settings, name, tol)
            if peer is None or peer.gap <= _SPARSE_GAP:
                break
        row(name, ours, peer, speedup(peer, ours))


def _one_process(settings: Settings) -> Any:
    solve(Problem(*overlapping(_WARM_UP)))
    X, y = np.empty((_CHUNKS, _CHUNK, 50)), np.empty((_CHUNKS, _CHUNK), bool)
    for k in range(_CHUNKS):
        X[k], y[k] = overlapping(_CHUNK, k)
    return *_ours(settings, X.reshape(-1, 50), y.ravel(), 1e-9), "–"


def _on_workers(settings: Settings) -> Any:
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    threads = max(settings.threads // _WORKERS, 1)
    options = {
        "threads_per_worker": threads,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=_WORKERS, **options) as cluster, Client(cluster) as client:
        chunks = [dask.delayed(overlapping, nout=2)(_CHUNK, k) for k in range(_CHUNKS)]
        X = da.concatenate([da.from_delayed(X, (_CHUNK, 50), np.float64) for X, _ in chunks])
        y = da.concatenate([da.from_delayed(y, (_CHUNK,), bool) for _, y in chunks])
        wait(data := dask.persist(X, y))
        X, y = data
        solve(Problem(X[::1000], y[::1000]))
        found = _ours(settings, X, y, 1e-9)
        return *found, f"{max(client.run(peak_megabytes).values()):.0f} MB"


def cluster(settings: Settings) -> None:
    """Print one process beside Dask workers that share the same threads."""
    if not importlib.util.find_spec("distributed"):
        print("\nDask is not installed, so the cluster is left out.")
        return
    table("Cluster", "where", "the calling process", "largest worker", "samples", "objective")
    settings = replace(settings, time_limit=3 * settings.time_limit)
    for name, job in [("one process", _one_process), (f"{_WORKERS} workers", _on_workers)]:
        if found := isolated(job, settings):
            result, (certificate, steps), workers = found
            row(name, result, workers, steps, f"{certificate.primal:.13g}")
        else:
            row(name, None, "–", "–", "–")
