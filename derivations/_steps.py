"""The three kinds of step, and how a derivation is run and printed.

A *proved* step is an identity or a sign that `check_identity` proves for all sizes; the formula
shown is the one that was tested. A *checked* step holds on stated instances. A *cited* step names a
theorem.
"""

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from _notation import Expr

from svmopt.claims import check_identity
from svmopt.symbolic.printing import written

_LINE = 180  # characters of LaTeX, past which a formula is too wide for a page
_SYMBOLS = {
    "α": r"\alpha", "β": r"\beta", "δ": r"\delta", "γ": r"\gamma", "ε": r"\varepsilon",
    "η": r"\eta", "μ": r"\mu", "ν": r"\nu",
    "ξ": r"\xi", "ζ": r"\zeta", "ρ": r"\rho", "σ": r"\sigma", "φ": r"\phi", "Σ": r"\sum",
    "ᵢ": "{}_i", "ⱼ": "{}_j", "₊": "{}_+", "²": "{}^2", "ᵀ": r"{}^\top", "½": r"\frac12",
    "‖": r"\|", "|": "|", "·": r"\cdot", "−": "-", "≤": r"\le", "≥": r"\ge", "<": "<", ">": ">",
    "≠": r"\ne", "±": r"\pm", "√": r"\surd", "∞": r"\infty", "×": r"\times", "*": "{}^*",
}  # fmt: skip
_LATEX = str.maketrans(
    {sign: rf"\ensuremath{{{code}}}" for sign, code in _SYMBOLS.items()} | {"–": "--"}
)


class MarkedStep(NamedTuple):
    """A sentence, its mark, what supports it, and a test; a cited step has no test."""

    mark: str
    text: str
    support: str = ""
    formula: tuple[Expr, str, Expr] | None = None
    holds: Callable[[], bool] | None = None


def proved(text: str, left: Expr, right: Expr) -> MarkedStep:
    """Claim that two expressions are equal for all sizes and values."""
    return MarkedStep(
        "proved", text, formula=(left, "=", right), holds=lambda: check_identity(left, right).proved
    )


def proved_nonnegative(text: str, left: Expr, right: Expr) -> MarkedStep:
    """Claim that one expression equals another, which the signs of its symbols keep at least 0."""
    return MarkedStep(
        "proved",
        text,
        formula=(left, "≥", right),
        holds=lambda: check_identity(left, right).proved and bool(right.is_nonnegative),
    )


def checked(text: str, on: str, outcomes: Callable[[], Iterable[Any]]) -> MarkedStep:
    """Claim that a statement holds on the instances described by `on`; there must be some."""

    def holds() -> bool:
        results = list(outcomes())
        return bool(results) and all(results)

    return MarkedStep("checked", text, f"On {on}.", holds=holds)


def cited(text: str, theorem: str) -> MarkedStep:
    """Rest a statement on a known theorem."""
    return MarkedStep("cited", text, f"By {theorem}.")


def formula(step: MarkedStep, *, latex: bool = False) -> str:
    """Return a proved step's formula."""
    assert step.formula is not None
    left, relation, right = step.formula
    # A derived side that reads as the stated one is shown once.
    sides = dict.fromkeys([written(left, latex=latex), written(right, latex=latex)])
    sign = (r" \ge 0" if latex else " ≥ 0") * (relation == "≥")
    if latex and sum(map(len, sides)) > _LINE:
        return r"\begin{aligned} &" + r" \\ &= ".join(sides) + sign + r" \end{aligned}"
    return " = ".join(sides) + sign


def _as_text(number: int, mark: str, step: MarkedStep) -> str:
    indent = " " * 14
    head = f"{number:2}. [{mark}]".ljust(len(indent))
    words = f"{step.text} {step.support}"
    lines = textwrap.wrap(words, 100, initial_indent=head, subsequent_indent=indent)
    return "\n".join([*lines, f"{indent}    {formula(step)}"] if step.formula else lines)


def _as_latex(mark: str, step: MarkedStep) -> str:
    item = rf"\item \textbf{{{mark}.}} " + f"{step.text} {step.support}".translate(_LATEX)
    return f"{item}\n\\[ {formula(step, latex=True)} \\]" if step.formula else item


def main(title: str, steps: list[MarkedStep]) -> None:
    """Test and print each step, and exit with status 1 if one fails."""
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument("--latex", action="store_true", help="print LaTeX for a paper")
    latex = parser.parse_args().latex
    print(
        f"\\paragraph{{{title.translate(_LATEX)}}}\n\\begin{{enumerate}}" if latex else f"{title}\n"
    )
    failed = False
    for number, step in enumerate(steps, 1):
        mark = step.mark if step.holds is None or step.holds() else "FAILED"
        failed |= mark == "FAILED"
        print(_as_latex(mark, step) if latex else _as_text(number, mark, step))
    if latex:
        print("\\end{enumerate}")
    sys.exit(int(failed))
