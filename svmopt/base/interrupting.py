"""Run code that hears neither Ctrl-C nor the clock, in a process that can be killed."""

import math
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import cloudpickle

from svmopt.base.errors import SvmoptError
from svmopt.base.threads import PATIENCE, checkpoint, thread_share

T = TypeVar("T")

MOST_WORK_IN_PROCESS = 2e10  # multiplications: about a second, which Ctrl-C may have to wait
_GRACE = 2.0  # seconds past the limit, in which a solver can hand back its last iterate
_THREAD_LIMITS = [
    *(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "RAYON")),
    "VECLIB_MAXIMUM_THREADS",
]
# The child reads its job before any slow import. Its input then stays open as long as the parent
# lives, so the end of it tells an orphan to go. That end is awaited on another handle, since on
# Windows NumPy's import hangs while a thread waits on standard input (numpy/numpy#24290).
_CHILD = """
import os, pickle, sys, threading
job, replies = pickle.load(sys.stdin.buffer), open(os.dup(1), "wb")
lifeline = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
threading.Thread(target=lambda: (os.read(lifeline, 1), os._exit(1)), daemon=True).start()
try:
    function, threads = pickle.loads(job)
    reply = function(threads), None
except Exception as error:
    reply = None, error
pickle.dump(reply, replies)
replies.close()
os._exit(0)
"""


def interruptibly(function: Callable[[int], T], work: float, seconds: float = math.inf) -> T:
    """Return ``function(threads)``, where `threads` is how many it may use.

    Little `work`, counted in multiplications, is done here and on one thread, so no library starts
    a pool that a fork would break. More is done in a child process, which ends on Ctrl-C or,
    with a TimeoutError, soon after `seconds`.
    """
    checkpoint()
    if work <= MOST_WORK_IN_PROCESS:
        return function(1)
    threads, deadline = thread_share(), time.monotonic() + seconds + _GRACE
    job = cloudpickle.dumps((function, threads))
    settings = dict.fromkeys(_THREAD_LIMITS, str(threads))
    settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    reading, writing = os.pipe()
    with open(writing, "wb") as jobs:
        with open(reading, "rb") as stdin:
            child = subprocess.Popen(
                [sys.executable, "-P", "-c", _CHILD],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | settings,
                start_new_session=True,  # a terminal's Ctrl-C is for this process to act on
            )
        try:
            with suppress(BrokenPipeError):  # the child has died, which is reported below
                pickle.dump(job, jobs)
                jobs.flush()
            reply, remarks = _output(child, deadline)
        except BaseException:
            child.kill()
            child.communicate()
            raise
    if child.returncode:
        raise SvmoptError(
            f"the solver's process ended with code {child.returncode}, perhaps for lack of memory; "
            f"try another method or fewer rows\n{remarks.decode(errors='replace')}".strip()
        )
    result, error = pickle.loads(reply)
    if error is not None:
        raise error
    return result


def _output(child: subprocess.Popen[bytes], deadline: float) -> tuple[bytes, bytes]:
    while time.monotonic() < deadline:
        checkpoint()
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=PATIENCE)
    raise TimeoutError
