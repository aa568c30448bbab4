"""The cost of certifying a CVXPY program, in units of a Clarabel solve of it."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cvxpy as cp

from bench.claims import TIGHT, status_of
from bench.maros_meszaros import atol_of, files, load
from bench.running import Settings, isolated, row, table, timed
from svmopt import certify

sys.path.append(str(Path(__file__).parents[2] / "derivations"))
from variants import NAMES, program_of

Family = dict[str, tuple[Callable[[], cp.Problem], float]]  # how to state each program; its atol


def _ratio(settings: Settings, state: Callable[[], cp.Problem], atol: float) -> tuple[float, bool]:
    """Return certify's time over the solve's, and the verdict. New programs have nothing cached."""
    ratios = []
    for _ in range(settings.repeats):
        program = state()
        solving, _ = timed(partial(status_of, program, {"solver": cp.CLARABEL, **TIGHT}), 1)
        judging, certificate = timed(partial(certify, program, atol=atol), 1)
        ratios.append(judging.seconds / solving.seconds)
    return statistics.median(ratios), certificate.ok


def _summary(settings: Settings, family: Family) -> tuple[str, ...]:
    _ratio(settings, partial(program_of, NAMES[0]), 0)  # warms up
    found = {name: _ratio(settings, *each) for name, each in family.items()}
    ratios = {name: ratio for name, (ratio, _) in found.items()}
    worst = max(ratios, key=ratios.__getitem__)
    return (
        f"{statistics.median(ratios.values()):.1f}×",
        f"{ratios[worst]:.1f}× ({worst})",
        ", ".join(name for name, (_, ok) in found.items() if not ok) or "none",
    )


def programs(settings: Settings, rows: int = 500) -> None:
    """Print the median and the worst ratio of each family."""
    table("Certifying over solving", "programs", "median", "worst", "not certified")
    families: dict[str, Family] = {
        f"variants, {rows} rows": {name: (partial(program_of, name, n=rows), 0) for name in NAMES}
    }
    if settings.data and (paths := files(settings.data)):
        families["Maros–Mészáros"] = {p.stem: (partial(load, p), atol_of(p)) for p in paths}
    for title, family in families.items():
        row(f"{len(family)} {title}", *isolated(_summary, settings, family) or [None] * 3)
