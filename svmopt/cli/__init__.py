"""The command line: its options and help. The work is imported only once a command runs."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from svmopt import __version__
from svmopt.cli.options import (
    KernelName,
    ModelName,
    ModelOptions,
    ProblemOptions,
    Targets,
    VariantOptions,
)
from svmopt.cli.output import command
from svmopt.io.choice import Choice

__all__: list[str] = []


class _AnyEncoding(TyperGroup):
    """Escape what the output's encoding lacks, so that α crashes neither a report nor the help."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)


app = typer.Typer(
    cls=_AnyEncoding,
    help="Solve support vector machines, and certify that the answer is optimal.\n\n"
    "Exit status: 0 certified, 1 not certified, 2 bad input, 3 not separable or infeasible.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Data = Annotated[
    Path,
    typer.Argument(
        help="A CSV, TSV, ARFF or LIBSVM file, which may be compressed.", readable=False
    ),
]
Cost = Annotated[
    float, typer.Option("--C", "-C", help="The cost of slack; inf is the hard margin.")
]
Kernel = Annotated[
    KernelName,
    typer.Option(case_sensitive=False, metavar="NAME", help=f"One of {', '.join(KernelName)}."),
]
Gamma = Annotated[
    float | None, typer.Option(help="For poly, rbf and sigmoid.", show_default="1/features")
]
Degree = Annotated[int | None, typer.Option(help="For poly.", show_default="3")]
Coef0 = Annotated[float | None, typer.Option(help="For poly and sigmoid.", show_default="0")]
Model = Annotated[
    ModelName,
    typer.Option(case_sensitive=False, metavar="NAME", help=f"One of {', '.join(ModelName)}."),
]
Nu = Annotated[
    float | None, typer.Option(help="For the nu models, one-class and sphere.", show_default="0.5")
]
Epsilon = Annotated[
    float | None, typer.Option(help="For regression: the tube's half-width.", show_default="0.1")
]
Loss = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="For classification, hinge or squared-hinge; for regression, epsilon-insensitive or "
        "squared-epsilon-insensitive.",
        show_default="not squared",
    ),
]
NoIntercept = Annotated[
    bool, typer.Option("--no-intercept", help="Fix b at 0, for classification or regression.")
]
Function = Annotated[
    str | None,
    typer.Option(
        "--variant",
        metavar="FILE.py:FUNCTION",
        help="Run this file, and take its function primal(X, y, C) as the model.",
    ),
]
Kind = Annotated[
    Targets | None,
    typer.Option(
        "--targets",
        case_sensitive=False,
        metavar="NAME",
        help=f"What the variant gets as y: one of {', '.join(Targets)}.",
        show_default="signs",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="A further argument of the variant: a number, a list, text, or column:COLUMN for a "
        "column of the data; may be repeated.",
    ),
]
Label = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The column of labels or targets: a name, or a number from 1.",
        show_default="the one named class, label or target, or else the last",
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMNS", help="Set these aside: names, numbers or ranges, as in id,4-6."
    ),
]
Features = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMNS",
        help="Use just these as features.",
        show_default="all but the label and identifiers",
    ),
]
Classes = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="Keep just the rows of these two classes.")
]
Standardize = Annotated[
    bool,
    typer.Option(
        "--standardize",
        help="Give each feature mean 0 and variance 1: divide by the standard deviation with n, "
        "not n - 1.",
    ),
]
Tol = Annotated[float, typer.Option(help="The largest relative gap and KKT residual to accept.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"svmopt {__version__}")
        raise typer.Exit


@app.callback()
def _before_commands(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


@app.command()
def demo() -> None:
    """Solve real data by every method, and certify each answer."""
    with command(as_json=False) as output:
        from svmopt.cli.demo import run_demo

        run_demo(output)


@app.command()
def check(
    data: Data,
    model: Model = ModelName.classification,
    C: Cost = 1.0,
    nu: Nu = None,
    epsilon: Epsilon = None,
    loss: Loss = None,
    no_intercept: NoIntercept = False,
    variant: Function = None,
    targets: Kind = None,
    settings: Settings = None,
    kernel: Kernel = KernelName.linear,
    gamma: Gamma = None,
    degree: Degree = None,
    coef0: Coef0 = None,
    label: Label = None,
    ignore: Ignore = None,
    features: Features = None,
    classes: Classes = None,
    standardize: Standardize = False,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="hard-primal, soft-primal, dual, smo, interior-point, textbook-smo or auto; "
            "for a variant, auto, smo or primal. May be repeated.",
            show_default="all that apply and are quick",
        ),
    ] = None,
    tol: Tol = 1e-6,
    solution: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            readable=False,
            help="Certify the numbers in this JSON file instead of solving.",
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the best solution as JSON.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw it, as PNG, PDF or SVG.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it as a LIBSVM model.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Solve a data file by every method that applies, and certify each answer."""
    with command(as_json, judges_a_file=solution is not None) as output:
        from svmopt.cli.check import Files, run_check

        chosen = ModelOptions(model, nu, epsilon, loss, not no_intercept)
        own = VariantOptions(variant, targets, settings or ())
        choice = Choice(label, ignore or (), features or (), classes or ())
        options = ProblemOptions(
            data, C, kernel, gamma, degree, coef0, choice, standardize, chosen, own
        )
        run_check(output, options, method or [], tol, Files(solution, save, plot, export))


@app.command()
def audit(
    model: Annotated[Path, typer.Argument(help="A model file from LIBSVM.", readable=False)],
    data: Data,
    C: Annotated[float, typer.Option("--C", "-C", help="The -c that it was trained with.")] = 1.0,
    nu: Annotated[float, typer.Option(help="Its -n, for the nu and one-class models.")] = 0.5,
    epsilon: Annotated[float, typer.Option(help="Its -p, for epsilon-regression.")] = 0.1,
    label: Label = None,
    ignore: Ignore = None,
    features: Features = None,
    classes: Classes = None,
    tol: Tol = 1e-6,
    as_json: Json = False,
) -> None:
    """Certify a LIBSVM model against the data that it was trained on."""
    with command(as_json, judges_a_file=True) as output:
        from svmopt.cli.audit import run_audit

        choice = Choice(label, ignore or (), features or (), classes or ())
        run_audit(output, model, data, choice, tol, C, nu, epsilon)


@app.command()
def prove(
    data: Data,
    model: Model = ModelName.classification,
    C: Cost = 1.0,
    nu: Nu = None,
    epsilon: Epsilon = None,
    loss: Loss = None,
    no_intercept: NoIntercept = False,
    variant: Function = None,
    targets: Kind = None,
    settings: Settings = None,
    kernel: Kernel = KernelName.linear,
    gamma: Gamma = None,
    degree: Degree = None,
    coef0: Coef0 = None,
    label: Label = None,
    ignore: Ignore = None,
    features: Features = None,
    classes: Classes = None,
    standardize: Standardize = False,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the proof file.")] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for the search.")] = 60,
    as_json: Json = False,
) -> None:
    """Prove a data file's optimum in exact arithmetic, or that it has no hard margin."""
    with command(as_json) as output:
        from svmopt.cli.proofs import run_prove

        chosen = ModelOptions(model, nu, epsilon, loss, not no_intercept)
        own = VariantOptions(variant, targets, settings or ())
        choice = Choice(label, ignore or (), features or (), classes or ())
        options = ProblemOptions(
            data, C, kernel, gamma, degree, coef0, choice, standardize, chosen, own
        )
        run_prove(output, options, save, time_limit)


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(help="A proof file.", readable=False)],
    as_json: Json = False,
) -> None:
    """Recompute every claim in a proof file."""
    with command(as_json) as output:
        from svmopt.cli.proofs import run_verify

        run_verify(output, file)
