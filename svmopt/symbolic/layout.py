"""Lay titled lines out, as text or as LaTeX."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from svmopt.symbolic.algebra import Expr
from svmopt.symbolic.printing import written

_TITLE_WIDTH = 25
_PAGE_ROWS = 24  # more may not fit a page, so that the dual starts an environment of its own
_LATEX_WIDTH = 50  # characters of text that fit beside a title on an article's page
_BREAKS = re.compile(
    r"(?<=\S) (?=[-+])|(?<=,) (?=\\sum|\\left)|(?<=\)) (?=\\left\()| (?=\\,|\\frac)"
)
_STRETCHED = re.compile(r"\\(left|right)(?![a-z])")
_SIGNS = {
    "≥": r"\ge",
    "≤": r"\le",
    "∘": r"\circ",
    "≻": r"\succ",
    "⪰": r"\succeq",
    "↑": r"\uparrow",
    "≠": r"\ne",
    "×": r"\times",
}


@dataclass(frozen=True)
class Spelled:
    """A formula that is already written: each term with its sign, as text and as LaTeX."""

    terms: tuple[tuple[str, str], ...]


Line = list[Expr | Spelled | str]  # formulas, signs and words


def formulas_in(titled: Mapping[str, list[Line]]) -> list[Expr]:
    """Return the formulas of every line."""
    parts = (part for lines in titled.values() for line in lines for part in line)
    return [part for part in parts if isinstance(part, sp.Basic)]


def as_text(titled: dict[str, list[Line]]) -> str:
    """Return the sections for a terminal."""
    return "\n".join(
        f"{title * (k == 0):{_TITLE_WIDTH}}" + " ".join(_text(part) for part in line)
        for title, lines in titled.items()
        for k, line in enumerate(lines)
    )


def _text(part: Expr | Spelled | str) -> str:
    if isinstance(part, Spelled):
        return " ".join(text for text, _ in part.terms)
    if isinstance(part, str):
        return {" for ": "  for"}.get(part, part.strip())
    return written(part, bare=True)


def as_latex(titled: dict[str, list[Line]]) -> str:
    """Return the sections in two ``align*`` environments, so that a page can end before KKT."""
    blocks: list[list[str]] = [[], [r"&\text{KKT conditions}"]]
    for title, lines in titled.items():
        short = title.removeprefix("KKT: ")
        for k, row in enumerate(row for line in lines for row in _broken(line)):
            blocks[short != title].append(rf"&\text{{{short.strip() * (k == 0)}}} && {row}")
    blocks = blocks if len(blocks[1]) > 1 else blocks[:1]
    starts = [k for k, row in enumerate(blocks[0]) if row.startswith(r"&\text{dual: ")]
    if len(blocks[0]) > _PAGE_ROWS and any(starts):
        blocks[:1] = blocks[0][: starts[0]], blocks[0][starts[0] :]
    return "\n".join(
        "\\begin{align*}\n" + " \\\\\n".join(rows) + "\n\\end{align*}" for rows in blocks
    )


def _terms(part: Expr | Spelled | str) -> list[tuple[str, str]]:
    """Return the pieces between which a line may break, as text and as LaTeX."""
    if isinstance(part, Spelled):
        return list(part.terms)
    if isinstance(part, str):
        code = rf"\text{{{part}}}" if part.startswith(" ") else _SIGNS.get(part, part)
        return [(_text(part), code)]
    terms = part.args if isinstance(part, sp.MatAdd) else [part]
    terms = sorted(terms, key=lambda term: _text(term).startswith("−"))
    codes = [written(term, latex=True, bare=True) for term in terms]
    codes[1:] = [code if code.startswith("-") else f"+ {code}" for code in codes[1:]]
    return list(zip(map(_text, terms), codes, strict=True))


def _pieces(code: str, length: int) -> list[tuple[str, int]]:
    """Cut a term that is wider than a row inside its brackets. Give each piece with its length."""
    cuts = [
        found.start()
        for found in _BREAKS.finditer(code)
        if code.count("{", 0, found.start()) == code.count("}", 0, found.start())
    ]
    if length <= _LATEX_WIDTH or not cuts:
        return [(code, length)]
    pieces = [code[i:j] for i, j in itertools.pairwise([0, *cuts, len(code)])]
    return [  # \left and \right must be in one row
        (_STRETCHED.sub(lambda x: r"\big" + x[1][0], piece), length * len(piece) // len(code))
        for piece in pieces
    ]


def _broken(line: Line) -> list[str]:
    rows, width = [""], 0
    for at, part in enumerate(line):
        is_relation = part in ("≥", "=")
        pieces = [piece for text, code in _terms(part) for piece in _pieces(code, len(text))]
        for k, (code, length) in enumerate(pieces):
            ahead = sum(len(_text(x)) for x in line[at:]) if is_relation else length
            if width + ahead > _LATEX_WIDTH and (k or (is_relation and width > _LATEX_WIDTH / 3)):
                is_factor = k and code.strip()[0] not in "+-" and not rows[-1].endswith(",")
                rows, width = [*rows, r"\quad {}" + r" \times" * bool(is_factor)], 0
            rows[-1], width = f"{rows[-1]} {code}", width + length + 2
    return [row.strip() for row in rows]
