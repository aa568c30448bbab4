"""``svmopt check``."""

import time
from pathlib import Path
from typing import Any

from svmopt.base.errors import InputError
from svmopt.base.inputs import as_tolerance
from svmopt.certifying import certify
from svmopt.checks.certificate import Certificate, shortfall
from svmopt.cli.options import ProblemOptions
from svmopt.cli.output import Output, certificate_facts
from svmopt.cli.posing import Posed, check_outputs, pose
from svmopt.io.files import replacing
from svmopt.io.solutions import levels_of, read_numbers, write_solution
from svmopt.models import NuRegression, Regression
from svmopt.solution import Solution
from svmopt.solving.comparison import Comparison, compare_showing
from svmopt.solving.methods import method_for
from svmopt.solving.supplied import supplied_solution

_PICTURES = (".png", ".pdf", ".svg")


def run_check(
    output: Output,
    options: ProblemOptions,
    methods: list[str],
    tol: float,
    supplied: Path | None,
    save: Path | None,
    plot: Path | None,
) -> None:
    """Solve or read a solution, certify it, and write what was asked for."""
    as_tolerance(tol)
    check_outputs([save, plot], [options.data, supplied])
    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot needs a file name ending in one of {', '.join(_PICTURES)}")
    posed = pose(output, options)
    methods = [name.lower() for name in methods]
    for name in methods:
        method_for(posed.problem, name)

    given = _supplied(output, posed, supplied, tol) if supplied else None
    result = compare_showing(
        posed.problem, methods or ([] if given else None), tol, progress=output.is_watched
    )
    if given:
        result = _with_supplied(result, given, tol)
    output.say(str(result.certificates["supplied"] if given and not methods else result))
    output.facts["methods"] = {name: _facts(result, name) for name in result.solutions}
    output.facts["skipped"] = dict(result.skipped)

    if result.solutions:
        best = min(result.solutions, key=lambda name: _rank(result, name))
        state = "" if result.certificates[best].ok else ", which is NOT certified"
        for name, value in levels_of(result.solutions[best]).items():
            output.say(f"{name} = {value:.9g} in the {best} solution{state}.")
        if save:
            write_solution(save, result.solutions[best], posed.settings)
            output.say(f"Saved the {best} solution to {save}{state}.")
        if plot:
            _draw(plot, posed, result.solutions[best], result.certificates[best])
            output.say(f"Drew the {best} solution in {plot}{state}.")
    output.ok = result.ok and not set(methods) & set(result.skipped)


def _supplied(output: Output, posed: Posed, path: Path, tol: float) -> Solution:
    numbers, notes = read_numbers(path, posed.problem, posed.settings)
    try:
        solution, own = supplied_solution(posed.problem, numbers, tol, progress=output.is_watched)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    notes += [own] if own else []
    output.facts |= {"notes": notes, "lower_bound_from": "svmopt" if own else "supplied"}
    for note in notes:
        output.say(f"Note: {note}.")
    return solution


def _with_supplied(result: Comparison, solution: Solution, tol: float) -> Comparison:
    began = time.perf_counter()
    return Comparison(
        {**result.solutions, "supplied": solution},
        {**result.certificates, "supplied": certify(solution, tol)},
        result.skipped,
        {**result.seconds, "supplied": time.perf_counter() - began},
    )


def _rank(result: Comparison, name: str) -> tuple[bool, bool, float]:
    """Prefer a certified SMO solution, whose α has exact zeros, and then the least gap."""
    certificate = result.certificates[name]
    return not certificate.ok, not (certificate.ok and name == "smo"), shortfall(certificate)


def _facts(result: Comparison, name: str) -> dict[str, Any]:
    solution = result.solutions[name]
    return certificate_facts(result.certificates[name]) | {
        "status": solution.status,
        "b": solution.b,
        **levels_of(solution),
        "support_vectors": len(solution.support),
        "seconds": result.seconds[name],
    }


def _draw(path: Path, posed: Posed, solution: Solution, certificate: Certificate) -> None:
    from matplotlib.figure import Figure

    from svmopt import plot

    figure = Figure(figsize=(7.5, 5), layout="constrained")
    ax = figure.subplots()
    problem = posed.problem
    if isinstance(problem.model, Regression | NuRegression):
        plot.tube(solution, ax=ax, feature_names=posed.feature_names)
    elif problem.X.shape[1] == 2:
        plot.boundary(solution, ax=ax, class_names=posed.classes, feature_names=posed.feature_names)
    else:
        plot.kkt(solution, ax=ax, class_names=posed.classes)
    verdict = "certified" if certificate.ok else "NOT certified"
    terms = [f"C = {problem.C:g}"] * problem.model._has_C
    terms += [f"ν = {problem.model.nu:g}"] if hasattr(problem.model, "nu") else []
    ax.set_title(f"{', '.join(terms)}, relative gap {certificate.relative_gap:.0e}: {verdict}")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
