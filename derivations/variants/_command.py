"""The command line of the catalogue."""

import argparse

from variants import NAMES
from variants._check import Result, Trained, check
from variants._page import page


def main(arguments: list[str]) -> int:
    """Check the variants that are named, or all, and return the exit status."""
    parser = argparse.ArgumentParser(
        "python derivations/variants",
        description="Derive each variant's dual, compare the optima, certify, prove, and train "
        "it with a Gaussian kernel. The exit status is 1 if a check fails.",
    )
    known = ", ".join(NAMES)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"show every step for: {known}")
    parser.add_argument("--page", action="store_true", help="print docs/variants.md")
    options = parser.parse_args(arguments)
    for name in options.names:
        if name not in NAMES:
            parser.error(f"there is no variant {name!r}; choose from {known}")
    results = {name: check(name) for name in options.names or NAMES}
    if options.page:
        print(page(results), end="")
    else:
        for result in map(results.get, options.names):
            print(result.derivation, result.certificate, result.proof, sep="\n\n", end="\n\n")
            gaussian = getattr(result.gaussian, "certificate", result.gaussian)
            print("With a Gaussian kernel:", gaussian, sep="\n", end="\n\n")
        print(f"{'variant':22}{'primal':>12}{'dual':>12}{'Gaussian':>12}{'definition':>12}")
        print(*map(_row, results.values()), sep="\n")
    return int(not all(all(result.verdicts.values()) for result in results.values()))


def _row(result: Result) -> str:
    optima = [result.primal, result.dual]
    if isinstance(result.gaussian, Trained):
        optima += [result.gaussian.certificate.primal, result.gaussian.definition]
    cells = "".join(f"{x:12.7f}" for x in optima)
    return f"{result.name:22}{cells:48}  {result.summary}"
