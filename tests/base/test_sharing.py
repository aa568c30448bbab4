"""Other threads, forks, Ctrl-C and Numba's cache."""

import importlib
import itertools
import math
import multiprocessing
import os
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from numba import njit
from numba.core.compiler_lock import global_compiler_lock
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import svmopt
from svmopt import RBF, Problem, SvmoptError, certify, solve
from svmopt.base import interrupting, threads
from svmopt.base.compiling import SHARED_SOURCES
from svmopt.base.interrupting import interruptibly
from svmopt.base.lazy import cached_property
from svmopt.base.threads import blas_for, checkpoint, in_parts, side_by_side, thread_count
from svmopt.checks import convexity
from svmopt.estimators import SVC
from svmopt.formulations import calling
from svmopt.gram import weighted
from svmopt.models import Classification
from svmopt.proofs.verifier import precision
from svmopt.solvers.run import Run
from tests.platforms import needs_fork, needs_signals
from tests.problems import blobs

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
LONG = 60  # seconds, which pass only if something hangs
X, Y = blobs(50)


@contextmanager
def meanwhile(job):
    """Keep another thread inside `job`, at the point where it calls its argument."""
    inside, leave = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(job, lambda *_: (inside.set(), leave.wait(LONG)))
        try:
            assert inside.wait(LONG)
            yield leave
            assert leave.is_set() or not other.done()
        finally:
            leave.set()
        other.result()


def many_classes(stay):
    side_by_side(stay, range(66))


def blas_limits():
    return [info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"]


def small_fits():
    fit = SVC().fit(X, np.arange(50) % 3)
    return len(fit.classes_), certify(solve(Problem(X, Y, kernel=RBF(1)))).ok


def in_a_fork(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function).get(LONG)


@needs_fork
def test_a_fit_in_another_thread_blocks_neither_a_solve_nor_a_fork():
    before, count = blas_limits(), thread_count()
    with meanwhile(many_classes):
        assert thread_count() == count
        assert small_fits() == in_a_fork(small_fits) == (3, True)
        assert in_a_fork(blas_limits) == before
    assert blas_limits() == before


def test_the_blas_that_scs_brings_does_not_lower_the_count():
    importlib.import_module("scs")
    threads._blas.cache_clear()
    with threadpool_limits(2):
        assert thread_count() == 2


def test_the_last_job_to_end_restores_the_limit():
    with threadpool_limits(2):
        first, second = blas_for(0), blas_for(0)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert set(blas_limits()) == {1}
        second.__exit__(None, None, None)
        assert thread_count() == 2


def test_one_cached_property_does_not_wait_for_another():
    class Slow:
        def __init__(self, compute):
            self.compute = compute

        @cached_property
        def value(self):
            return self.compute()

    with meanwhile(lambda stay: Slow(stay).value):
        counter = Slow(itertools.count().__next__)
        assert counter.value == counter.value == 0


def compiled_afresh():
    return njit(lambda: 7)()


@needs_fork
def test_a_child_forked_during_a_compilation_runs_what_is_loaded_and_refuses_the_rest():
    small_fits()
    with meanwhile(lambda stay: global_compiler_lock(stay)()):
        assert in_a_fork(small_fits) == (3, True)
        with pytest.raises(SvmoptError, match=r'compiling.*"spawn"'):
            in_a_fork(compiled_afresh)
    assert in_a_fork(compiled_afresh) == 7


def value_in(module):
    return importlib.import_module(f"svmopt.{module}").value


@needs_fork
def test_a_child_forked_during_an_import_runs_what_is_loaded_and_refuses_the_rest(
    tmp_path, monkeypatch
):
    (tmp_path / "half_made.py").write_text("import sys\nsys.stay()\nvalue = 7\n")
    (tmp_path / "not_begun.py").write_text("value = 8\n")
    monkeypatch.setattr(svmopt, "__path__", [*svmopt.__path__, str(tmp_path)])
    small_fits()

    def importing(stay):
        monkeypatch.setattr(sys, "stay", stay, raising=False)
        value_in("half_made")

    with meanwhile(importing):
        assert in_a_fork(small_fits) == (3, True)
        for module in ("half_made", "not_begun"):
            with pytest.raises(SvmoptError, match=r'importing.*"spawn"'):
                in_a_fork(partial(value_in, module))
    assert in_a_fork(partial(value_in, "not_begun")) == 8
    del sys.modules["svmopt.half_made"], svmopt.half_made


def in_balls(step=int):
    with precision(100):
        return step()


@needs_fork
def test_a_proof_in_another_thread_blocks_neither_a_fork_nor_the_child():
    with meanwhile(in_balls):
        assert in_a_fork(in_balls) == 0


@needs_signals
@pytest.mark.parametrize(
    "step",
    [
        checkpoint,
        lambda: in_parts(lambda _: None, 1000, 1e7),
        lambda: convexity.is_definite(np.eye(3)),
        lambda: weighted.weighted_gram(X, np.ones(50)),
        lambda: weighted.weighted_gram(sparse.csr_array(X), np.ones(50)),
        lambda: Run(1e-9).expired(),
    ],
)
def test_no_worker_outlives_ctrl_c(step):
    working, timed_out, end = set(), [], time.monotonic() + LONG

    def task(k):
        working.add(k)
        try:
            if k == 0:
                time.sleep(0.05)  # so that all tasks have been handed out
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while time.monotonic() < end:
                step()
            timed_out.append(k)
        finally:
            working.remove(k)

    with pytest.raises(KeyboardInterrupt):
        side_by_side(task, range(5))
    assert not working
    assert not timed_out


@needs_signals
@pytest.mark.parametrize("solver", ["SCS", "OSQP"])
def test_ctrl_c_is_not_swallowed_by_a_solver(solver, monkeypatch):
    """Python ignores these signals until one has been taken by the solver's own handler."""
    endless = {"eps_abs": 1e-300, "eps_rel": 1e-300, "max_iter" + "s" * (solver == "SCS"): 10**9}
    monkeypatch.setitem(calling._OPTIONS, solver, endless)
    done, hand_back = threading.Event(), signal.raise_signal

    def press():
        while not done.wait(0.02):
            os.kill(os.getpid(), signal.SIGINT)

    def handed_back(number):
        done.set(), presser.join()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        hand_back(number)

    monkeypatch.setattr(signal, "raise_signal", handed_back)
    before, presser = signal.signal(signal.SIGINT, signal.SIG_IGN), threading.Thread(target=press)
    presser.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            solve(Problem(*blobs(300)), "soft-primal", solver=solver, time_limit=LONG)
    finally:
        done.set(), presser.join()
        signal.signal(signal.SIGINT, before)


@needs_signals
def test_ctrl_c_kills_the_child(tmp_path):
    def stuck(_):
        (tmp_path / "pid").write_text(str(os.getpid()))
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(LONG)

    with pytest.raises(KeyboardInterrupt):
        interruptibly(stuck, math.inf)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("function", "seconds", "error"),
    [
        (lambda _: time.sleep(LONG), -1.8, TimeoutError),
        (lambda _: 1 / 0, LONG, ZeroDivisionError),
        (lambda _: os._exit(3), LONG, SvmoptError),
    ],
)
def test_what_goes_wrong_in_the_child_is_raised(function, seconds, error):
    with pytest.raises(error):
        interruptibly(function, math.inf, seconds)


def test_no_thread_of_the_child_waits_on_standard_input():
    """On Windows that would hang NumPy's import. The pipe from the parent has no end to read."""
    assert interruptibly(lambda _: os.read(0, 1), math.inf, LONG) == b""


ORPHANING = """
import math, os, sys, time
from svmopt.base.interrupting import interruptibly
alive = sys.argv[1]
interruptibly(lambda _: (open(alive, "w"), time.sleep(600)), math.inf)
"""


@needs_signals
def test_the_child_ends_when_its_parent_is_killed(tmp_path):
    os.mkfifo(alive := tmp_path / "alive")
    with subprocess.Popen([sys.executable, "-c", ORPHANING, alive]) as parent, alive.open() as pipe:
        parent.kill()
        assert select.select([pipe], [], [], LONG)[0]  # the pipe ends when its writer does


def test_a_program_has_the_same_optimum_in_a_child(monkeypatch):
    monkeypatch.setattr(interrupting, "MOST_WORK_IN_PROCESS", 0)
    assert certify(solve(Problem(X, Y), "soft-primal"), 1e-9).ok


@pytest.mark.parametrize("limit", [1, 2])
def test_the_child_has_the_thread_limit(limit):
    with threadpool_limits(limit):
        told = interruptibly(lambda n: (print(n), n, os.environ["RAYON_NUM_THREADS"]), math.inf)
    assert told == (None, limit, str(limit))


def test_clarabel_is_given_the_thread_limit():
    formulation = Classification()._primal(X, Y, np.ones(50))
    calling._solve(lambda: formulation, cp.CLARABEL, math.inf, 3)
    assert formulation.program._solver_cache[cp.CLARABEL].get_settings().max_threads == 3


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "OSQP"])
@pytest.mark.parametrize("wild", [math.inf, math.nan])
def test_a_program_that_overflowed_has_no_answer(solver, wild):
    build = partial(Classification()._primal, X * wild, Y, np.ones(50))
    assert calling.solved(build, solver, Run(1e-9), 0) is None


@pytest.mark.parametrize(("omp", "veclib", "count"), [("", "", 8), ("3,1", "", 3), ("4", "2", 2)])
def test_an_invisible_blas_leaves_the_processors(monkeypatch, omp, veclib, count):
    monkeypatch.setattr(threads, "_blas", list)
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", omp)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", veclib)
    assert thread_count() == count


@pytest.mark.parametrize("least", [1e-9, -1e-9, math.nan])
@threadpool_limits.wrap(1)  # BLAS threads crawl on a busy machine
def test_cholesky_by_strips_finds_the_sign_of_the_least_eigenvalue(least):
    Q = np.linalg.qr(np.random.default_rng(0).normal(size=(600, 600))).Q
    assert convexity.is_definite(Q * np.append(np.ones(599), least) @ Q.T) == (least > 0)


def test_a_sparse_gram_is_the_same_in_pieces(monkeypatch):
    monkeypatch.setattr(weighted, "_WORK_PER_CALL", 7)
    A, weights = X * (X > 0), np.arange(50.0)
    assert weighted.weighted_gram(sparse.csr_array(A), weights) == pytest.approx(A.T * weights @ A)


@pytest.mark.parametrize(
    ("rows", "y"), [([[1.0], [1]], [0, 1]), ([[1.0, 0], [1, 0], [0, 1], [0, 2]], [0, 1, 2, 2])]
)
def test_equal_sparse_rows_fit_as_dense_ones(rows, y):
    fits = [SVC(kernel="linear").fit(make(rows), y) for make in (sparse.csr_matrix, np.array)]
    assert fits[0].decision_function(rows) == pytest.approx(fits[1].decision_function(rows))


THREE_IMPORTS = """
import importlib, pathlib, sys, numba
for width in (1, 2, 3):
    pathlib.Path("svmopt/gram/lanes.py").write_text(f"WIDEST = {width}")
    if width == 3:
        numba.config.CACHE_LOCATOR_CLASSES = "IPythonCacheLocator"
    importlib.invalidate_caches()
    import user
    for name in [name for name in sys.modules if name.split(".")[0] in ("svmopt", "user")]:
        del sys.modules[name]
"""


def test_the_cache_follows_shared_sources_and_needs_no_folder(tmp_path):
    (tmp_path / "svmopt/base").mkdir(parents=True)
    for name in ("base/compiling.py", "base/errors.py", "base/forking.py"):
        shutil.copy(Path(svmopt.__file__).parent / name, tmp_path / "svmopt/base")
    for name in ("__init__.py", *SHARED_SOURCES):
        (tmp_path / "svmopt" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "svmopt" / name).touch()
    (tmp_path / "user.py").write_text(
        "from svmopt.base.compiling import cached_njit\n"
        "from svmopt.gram.lanes import WIDEST\n"
        "@cached_njit()\n"
        "def width(): return WIDEST\n"
        "print(width(), width.stats.cache_path is not None)\n"
    )
    command = [sys.executable, "-B", "-c", THREE_IMPORTS]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.splitlines() == ["1 True", "2 True", "3 False"]
