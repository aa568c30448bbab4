"""``svmopt check --plot``: the picture that suits a solution."""

from pathlib import Path

from matplotlib.figure import Figure

from svmopt import plot
from svmopt.checks.certificate import Certificate
from svmopt.cli.posing import Posed
from svmopt.io.files import replacing
from svmopt.plot.diagnostics import decision_values
from svmopt.plot.scenes import rows_of
from svmopt.plot.style import literal
from svmopt.problem import is_variant
from svmopt.solution import Solution


def draw(path: Path, posed: Posed, solution: Solution, certificate: Certificate) -> None:
    """Save the picture, with the verdict as its title."""
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    ax, problem = figure.subplots(), posed.problem
    classes, features = posed.classes or None, posed.data.feature_names
    if rows_of(problem).regression:
        ax.set_ylabel(literal(posed.data.label_name))
        plot.tube(solution, ax=ax, feature_names=features)
    elif problem.X.shape[1] == 2:
        plot.boundary(solution, ax=ax, class_names=classes, feature_names=features)
    elif is_variant(problem):
        decision_values(solution, ax, classes)
    else:
        plot.kkt(solution, ax=ax, class_names=classes)
    verdict = "certified" if certificate.ok else "NOT certified"
    terms = [f"C = {problem.C:g}"] * problem.model._has_C
    terms += [f"ν = {problem.model.nu:g}"] if hasattr(problem.model, "nu") else []
    ax.set_title(f"{', '.join(terms)}, relative gap {certificate.relative_gap:.0e}: {verdict}")
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
