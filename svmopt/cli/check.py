"""``svmopt check``."""

import time
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from svmopt.base.errors import InputError
from svmopt.base.inputs import as_tolerance
from svmopt.certifying import certify
from svmopt.checks.certificate import shortfall
from svmopt.cli.exporting import export, refuse_unheld
from svmopt.cli.options import ProblemOptions
from svmopt.cli.output import Output, certificate_facts
from svmopt.cli.posing import Posed, check_outputs, inputs_of, pose
from svmopt.io.files import quoted
from svmopt.io.solutions import levels_of, read_numbers, write_solution
from svmopt.solving.comparison import HEADER, Comparison, Result, cells_of, line_of, results
from svmopt.solving.methods import method_for
from svmopt.solving.slow import unasked
from svmopt.solving.supplied import supplied_solution

_PICTURES = (".png", ".pdf", ".svg")


class Files(NamedTuple):
    """The solution to read, and the files to write."""

    solution: Path | None
    save: Path | None
    plot: Path | None
    export: Path | None


def run_check(
    output: Output, options: ProblemOptions, methods: list[str], tol: float, files: Files
) -> None:
    """Solve or read a solution, certify it, and write what was asked for."""
    as_tolerance(tol)
    check_outputs([files.save, files.plot, files.export], [*inputs_of(options), files.solution])
    if files.plot and files.plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot needs a file name ending in one of {', '.join(_PICTURES)}")
    posed = pose(output, options)
    if files.export:
        refuse_unheld(posed)
    methods = [name.lower() for name in methods]
    for name in methods:
        method_for(posed.problem, name)

    found: dict[str, Result | str] = {}
    if files.solution:
        found["supplied"] = supplied = _supplied(output, posed, files.solution, tol)
    if files.solution and not methods:
        output.say(str(supplied.certificate))
        comparison = Comparison._of(found)
    else:
        comparison = _compared(output, posed, methods, tol, found)
    output.facts["methods"] = {
        name: _facts(each) for name, each in found.items() if isinstance(each, Result)
    }
    output.facts["skipped"] = dict(comparison.skipped)
    if comparison.solutions:
        _keep_best(output, posed, comparison, files)
    output.ok = comparison.ok and not set(methods) & set(comparison.skipped)


def _compared(
    output: Output, posed: Posed, methods: list[str], tol: float, found: dict[str, Result | str]
) -> Comparison:
    """Add each method's result to those `found`, and print its line as soon as it ends."""
    methods, slow = (methods, {}) if methods else unasked(posed.problem)
    output.say(line_of(HEADER))
    solved = results(posed.problem, methods, tol, progress=output.is_watched)
    for name, result in chain((found | slow).items(), solved):
        found[name] = result
        if isinstance(result, Result):
            output.say(line_of(cells_of(name, result)))
    comparison = Comparison._of(found)
    output.say("\n".join(comparison._notes()))
    return comparison


def _supplied(output: Output, posed: Posed, path: Path, tol: float) -> Result:
    numbers, notes, unread = read_numbers(path, posed.problem, posed.settings)
    try:
        solution, own = supplied_solution(posed.problem, numbers, tol, progress=output.is_watched)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    variables = {name.casefold() for name in solution.values}
    for key in (key for key in unread if key.casefold() in variables):
        raise InputError(f'{path}: {quoted(key)} is a variable, so it belongs under "values"')
    notes += [own] if own else []
    if left_out := [x for x in solution.values if x not in {"w", "b", *numbers.get("values", ())}]:
        notes.append(f"{path} has no values for {', '.join(left_out)}, so the best are used")
    is_own = own or solution.values  # a variant's file holds no multipliers
    output.facts |= {"notes": notes, "lower_bound_from": "svmopt" if is_own else "supplied"}
    for note in notes:
        output.say(f"Note: {note}.")
    began = time.perf_counter()
    return Result(solution, certify(solution, tol), time.perf_counter() - began)


def _keep_best(output: Output, posed: Posed, comparison: Comparison, files: Files) -> None:
    """Say what the best solution has besides w and b, and write it."""
    name = min(comparison.solutions, key=lambda name: _rank(comparison, name))
    solution, certificate = comparison.solutions[name], comparison.certificates[name]
    state = "" if certificate.ok else ", which is NOT certified"
    for level, value in levels_of(solution).items():
        output.say(f"{level} = {value:.9g} in the {name} solution{state}.")
    if files.save:
        write_solution(files.save, solution, posed.settings)
        output.say(f"Saved the {name} solution to {files.save}{state}.")
    if files.plot:
        from svmopt.cli.drawing import draw  # Matplotlib is loaded on first use

        draw(files.plot, posed, solution, certificate)
        output.say(f"Drew the {name} solution in {files.plot}{state}.")
    if files.export:
        export(output, files.export, posed, solution, certificate)
        output.say(f"Exported the {name} solution to {files.export}{state}.")


def _rank(comparison: Comparison, name: str) -> tuple[bool, bool, float]:
    """Prefer a certified solution whose α has exact zeros, as SMO's, and then the least gap."""
    certificate = comparison.certificates[name]
    is_sparse = certificate.ok and name in ("smo", "auto")
    return not certificate.ok, not is_sparse, shortfall(certificate)


def _facts(result: Result) -> dict[str, Any]:
    solution = result.solution
    return certificate_facts(result.certificate) | {
        "status": solution.status,
        "b": np.asarray(solution.b).tolist(),
        **levels_of(solution),
        "support_vectors": len(solution.support),
        "seconds": result.seconds,
    }
