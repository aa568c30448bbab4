"""Time one job in a process of its own."""

import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

_ENOUGH = 15  # seconds of runs after which a job is not repeated


@dataclass(frozen=True)
class Settings:
    """What every contestant gets alike."""

    data: Path | None
    threads: int
    cache_size: float
    repeats: int
    time_limit: float


class Result(NamedTuple):
    """A median time, the process's peak memory in MB, and the answer's true relative gap."""

    seconds: float
    megabytes: float
    gap: float | None = None

    def __str__(self) -> str:
        gap = "" if self.gap is None else f", gap {self.gap:.0e}"
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB{gap}"


def timed(work: Callable[[], Any], repeats: int) -> tuple[Result, Any]:
    """Return the median of several runs, and the last one's value."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < _ENOUGH:
        value, began = None, time.perf_counter()
        value = work()
        times.append(time.perf_counter() - began)
    return Result(statistics.median(times), peak_megabytes()), value


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    import resource  # Windows has none, and the tests import this file

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def isolated(job: Callable[..., Any], settings: Settings, *arguments: Any) -> Any:
    """Return ``job(settings, *arguments)`` from a new process, or None if it runs out of time."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(sender, job, settings, arguments))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(settings.time_limit) else None
    finally:
        process.kill()
        process.join()


def _child(sender: Any, job: Callable[..., Any], settings: Settings, arguments: tuple) -> None:
    with threadpool_limits(settings.threads):
        sender.send(job(settings, *arguments))


def table(title: str, *header: str) -> None:
    """Start a Markdown table."""
    print(f"\n## {title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    shown = ("out of time" if cell is None else str(cell) for cell in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def speedup(peer: Result | None, ours: Result | None) -> str:
    """Return how many times faster we are."""
    return f"{float(format(peer.seconds / ours.seconds, '.2g')):g}×" if peer and ours else "–"
