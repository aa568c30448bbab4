"""Dask arrays, on a real cluster of worker processes and without one."""

import math
import os
import pickle
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

from svmopt import (
    RBF,
    InputError,
    NotSeparableError,
    Problem,
    Solution,
    audit,
    certify,
    compare,
    prove,
    solve,
)
from svmopt.estimators import SVC, LinearSVC, LinearSVR
from svmopt.solvers.run import Run
from svmopt.solving.pipeline import attempt
from tests.platforms import needs_signals
from tests.problems import blobs

X, Y = blobs(600, 4)
WEIGHTS = (np.arange(600.0) % 3) * (np.arange(600) >= 250)  # the first chunk is absent


def spread(values):
    return da.from_array(values, chunks=(250, 3)[: values.ndim])


def jittered(chunk, rng=np.random.default_rng(0)):  # noqa: B008
    return chunk + 1e-9 * rng.normal(size=chunk.shape)


def test_a_filter_may_leave_chunks_empty():
    kept = spread(np.arange(600) >= 260)
    solution = solve(Problem(spread(X)[kept], spread(Y)[kept]))
    assert solution.w == pytest.approx(solve(Problem(X[260:], Y[260:])).w, abs=1e-4)


@pytest.mark.parametrize("shift", [0, 1e6])
def test_chunks_give_the_answer_of_one_array(shift):
    whole = solve(Problem(X + shift, Y, sample_weight=WEIGHTS), tol=1e-8)
    problem = Problem(spread(X + shift), spread(Y), sample_weight=spread(WEIGHTS))
    solution = solve(problem, tol=1e-8)
    assert type(solution.alpha) is np.ndarray
    assert certify(solution).primal == pytest.approx(certify(whole).primal, rel=1e-8)
    assert solution.support.tolist() == whole.support.tolist()
    assert solution.predict(problem.X).tolist() == whole.predict(X + shift).tolist()
    assert certify(Solution(problem, alpha=whole.alpha), 1e-5).ok
    assert not certify(Solution(problem, alpha=whole.alpha, b=whole.b + 0.1)).ok


def test_the_hard_margin_is_found_or_refuted():
    comparison = compare(Problem(spread(X), X[:, 0] > 0, C=math.inf))
    assert (comparison.ok, list(comparison.solutions)) == (True, ["interior-point"])
    with pytest.raises(NotSeparableError):
        solve(Problem(spread(X), Y, C=math.inf))


@pytest.mark.parametrize(
    ("model", "y"), [(LinearSVC(), np.arange(600) % 3 + Y), (LinearSVR(epsilon=0.1), X[:, 0] + Y)]
)
def test_the_linear_estimators_take_chunks(model, y):
    expected = model.fit(X, y, WEIGHTS).predict(X)
    model.fit(spread(X), spread(y), spread(WEIGHTS))
    assert model.predict(spread(X)) == pytest.approx(expected, abs=1e-4)
    assert all(model.certificates_)


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda: Problem(spread(np.where(X[400, 2] == X, np.nan, X)), Y), "row 400, column 2"),
        (lambda: Problem(spread(X), Y[1:]), "599 values"),
        (lambda: Problem(spread(X), Y, kernel=RBF(1)), "Nystroem"),
        (lambda: solve(Problem(spread(X), Y), "smo"), "interior-point"),
        (lambda: SVC().fit(spread(X), Y), "LinearSVC"),
        (lambda: LinearSVC().fit(spread(X), Y[1:]), "599 values"),
        (lambda: prove(Problem(spread(X), Y)), "in memory"),
        (lambda: audit(LinearSVC().fit(X, Y), spread(X), Y), "in memory"),
        (lambda: Problem(spread(X).map_blocks(np.float32, dtype=float), Y), "chunk 0.*float32"),
        (lambda: Problem(spread(X).map_blocks(lambda x: x[1:]), Y), r"shape \(249, 4\)"),
        (lambda: solve(Problem(spread(X).map_blocks(jittered), Y)), "differently"),
    ],
)
def test_what_chunks_cannot_do_is_explained(work, words):
    with pytest.raises(InputError, match=words):
        work()


def test_a_solution_outlives_its_cluster_and_says_what_it_can_no_longer_do():
    with Client(
        processes=False, n_workers=1, protocol="inproc://", dashboard_address="127.0.0.1:0"
    ):
        solution = solve(Problem(spread(X), Y))
    expected = solve(Problem(X, Y))
    assert f"{len(expected.support)} support vectors" in repr(solution)
    assert solution.predict(X).tolist() == expected.predict(X).tolist()
    with pytest.raises(InputError, match="closed"):
        certify(solution)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def made_on_workers():
    points = da.random.default_rng(0).normal(size=(40_000, 50), chunks=(10_000, 50))
    noise = da.random.default_rng(1).normal(size=40_000, chunks=10_000)
    return points, points[:, 0] + noise > 0


def test_an_iteration_brings_back_small_matrices_alone(client, monkeypatch):
    sizes, gather = [0], client.gather

    def counted(*args, **options):
        sizes[-1] += len(pickle.dumps(result := gather(*args, **options)))
        return result

    points, y = made_on_workers()
    problem, run = Problem(points, y), Run(1e-9, report=lambda _: sizes.append(0))
    monkeypatch.setattr(client, "gather", counted)
    assert attempt(problem, "auto", run)[0].status == "converged"
    assert 4 * 8 * 50**2 < min(sizes[1:-1]) <= max(sizes[1:-1]) < 4 * 8 * 60**2
    assert sum(sizes) < points.nbytes / 4


@needs_signals
def test_a_worker_may_be_lost_in_mid_solve(client):
    def kill(_):
        if len(run.history) == 5:
            holder = max((held := client.has_what()), key=lambda worker: len(held[worker]))
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
            lost.append(holder)

    (points, y), run, lost = made_on_workers(), Run(1e-9, report=kill), []
    solution, _ = attempt(Problem(points, y), "auto", run)
    assert lost[0] not in client.has_what()
    expected = certify(solve(Problem(points.compute(), y))).primal
    assert certify(solution, 1e-9).ok
    assert certify(solution).primal == pytest.approx(expected, rel=1e-9)
