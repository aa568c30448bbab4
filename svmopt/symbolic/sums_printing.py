"""Spell index notation, in text or in LaTeX."""

import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import sympy as sp

from svmopt.symbolic import selectors
from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.atoms import ATOMS
from svmopt.symbolic.feature_maps import mapped
from svmopt.symbolic.printing import written
from svmopt.symbolic.spelling import (
    bracketed,
    is_subtracted,
    norm_mark,
    raised,
    scaled,
    subscript,
    subscripted,
)
from svmopt.symbolic.sums import (
    WHOLE,
    Apply,
    Entry,
    Factor,
    Index,
    Picked,
    Place,
    Same,
    Sum,
    Term,
    holds,
    parts,
)
from svmopt.symbolic.sums_entries import Entries

_LETTERS = "ijrsptlhmaeuv"  # Unicode has each of them as a subscript
_ENCLOSED = ("group", "abs", "pos", "norm", "exp", "log", "sign")  # a power can follow these


@dataclass
class Notation:
    """What one page's sums have in common."""

    taken: Collection[str]  # names of symbols
    unknowns: Collection[Expr]  # these lead a product
    kernels: Mapping[Expr, tuple[Expr, Expr]]  # for K = ABᵀ, A and B
    sets: Mapping[Expr, Expr]  # by size, the set that an index of that size runs over
    rows: Expr  # the size that i and j are kept for
    maps: Mapping[str, Expr] = field(default_factory=dict)  # the φ of points, by their name
    letters: dict[Expr, list[str]] = field(default_factory=dict)  # by size
    vectors: dict[tuple[Expr, int], Expr] = field(default_factory=dict)  # by matrix and axis

    def letter(self, size: Expr, in_use: Collection[str]) -> str:
        """Return a letter that stands for indices of just this size."""
        own = self.letters.setdefault(size, [])
        if set(own) <= set(in_use):
            others = {*self.taken, *itertools.chain(*self.letters.values())}
            others |= {self.function(K).name for K in self.kernels}
            others |= set() if self.rows in (size, None) else {"i", "j"}
            primed = (x + "'" * k for k in itertools.count() for x in _LETTERS)
            own.append(next(x for x in primed if x not in others))
        return next(x for x in own if x not in in_use)

    def function(self, kernel: Expr) -> Expr:
        """Return the function whose values a Gram matrix holds: k for K(X, U), if k is free."""
        name = kernel.name.partition("(")[0]
        return sp.Symbol(name if name.lower() in self.taken else name.lower())

    def vector(self, matrix: Expr, axis: int) -> Expr:
        """Return the name of a matrix's rows, or of its columns: x for X, if x is free."""
        small = matrix.name[0].lower() + matrix.name[1:]
        sides = {x for pair in self.kernels.values() for A in pair for x in A.free_symbols}
        new_points = {x.name for x in sides if x.is_Matrix and x.cols == 1}  # x is like each xᵢ
        name = matrix.name if small in {*self.taken} - new_points else small
        return self.vectors.setdefault((matrix, axis), sp.Symbol(name))


@dataclass(frozen=True)
class Writer:
    """Writes sums, within the scope of some indices."""

    notation: Notation
    latex: bool
    scope: Mapping[Index, str] = field(default_factory=dict)
    sorts_points: bool = False  # so that k(a, b) and k(b, a) are seen to be alike
    in_features: bool = True  # whether a point is written φ(x), if it has a feature map

    def within(self, indices: Collection[Index]) -> "Writer":
        """Return a writer that has letters for further indices."""
        scope = dict(self.scope)
        for index in indices:
            scope[index] = self.notation.letter(index.size, scope.values())
        return replace(self, scope=scope)

    def terms(self, total: Sum) -> list[str]:
        """Return each term with its sign, after adding up those that are alike."""
        alike: dict[str, Term] = {}
        for term in total:
            key = replace(self, sorts_points=True)._product(term)
            first = alike.get(key, replace(term, coefficient=sp.S.Zero))
            alike[key] = replace(first, coefficient=first.coefficient + term.coefficient)
        ordered = sorted((x for x in alike.values() if x.coefficient != 0), key=_term_order)
        texts = [scaled(x.coefficient, self._product(x), self.latex) for x in ordered] or ["0"]
        return texts[:1] + [f"{x[0]} {x[1:]}" if x[0] in "-−" else f"+ {x}" for x in texts[1:]]

    def __call__(self, total: Sum) -> str:
        """Return a sum."""
        return " ".join(self.terms(total))

    def ranges(self, indices: Collection[Index]) -> list[str]:
        """Return each index's letter, with the set that it runs over if that has a name."""
        member = r" \in " if self.latex else "∈"
        ordered = sorted(indices, key=lambda index: _LETTERS.index(self.scope[index][0]))
        sets = [self.notation.sets.get(index.size) for index in ordered]
        return [
            self.scope[index] + ("" if S is None else member + self._name(selectors.set_of(S)))
            for index, S in zip(ordered, sets, strict=True)
        ]

    def _name(self, expr: Expr) -> str:
        return written(expr, latex=self.latex)

    def _operator(self, text: str, code: str, indices: Collection[Index]) -> str:
        ranges = self.ranges(indices)
        if self.latex:
            return f"{code}_{{{','.join(ranges)}}}"
        return text + _marks(ranges, latex=False)

    def _product(self, term: Term) -> str:
        """Return a term but for its coefficient, with constant factors before the sum's sign."""
        inside = self.within(term.over)
        summed = [f for f in term.factors if any(holds(f, i) for i in term.over)]
        before = self._joined([f for f in term.factors if f not in summed], alone=not summed)
        if not summed:
            return before
        total = inside._operator("Σ", r"\sum", term.over) + " " + inside._joined(summed, alone=True)
        return before + (r" \, " if self.latex else " ") * bool(before) + total

    def _joined(self, factors: list[Factor], *, alone: bool) -> str:
        body = last = ""
        for factor in sorted(factors, key=self._order):
            text = self._factor(factor)
            if (len(factors) > 1 or not alone) and _is_open_ended(factor, self.latex):
                text = bracketed(text, self.latex)
            body, last = body + (" " if last and not self._touch(last, text) else "") + text, text
        return body

    def _order(self, factor: Factor) -> tuple[int, str, list[int]]:
        indices = [x for x in parts(factor) if isinstance(x, Index) and x in self.scope]
        name = str(factor.matrix) if isinstance(factor, Entry) else ""
        return self._rank(factor), name, [_LETTERS.index(self.scope[i][0]) for i in indices]

    def _touch(self, left: str, right: str) -> bool:
        """Say whether two factors need no space between them, as in αᵢyᵢ."""
        is_short = not re.search(r"[ _(]", left + right) and not re.match("[A-Za-z]{2}", right)
        return not self.latex and is_short and left[-1] in subscript(_LETTERS)

    def _rank(self, factor: Factor) -> int:
        """Order a product: conditions, multipliers, labels, brackets, functions, then matrices."""
        if isinstance(factor, Same):
            return 0
        if isinstance(factor, Apply):
            return {"group": 3, "dot": 6}.get(factor.name, 4)
        if factor.matrix in self.notation.unknowns and WHOLE not in factor.places:
            return 1
        if WHOLE in factor.places or factor.matrix in self.notation.kernels:
            return 6
        return 2 if None in factor.places else 5

    def _factor(self, factor: Factor) -> str:
        if isinstance(factor, Same):
            return "[" + " = ".join(map(self._place, factor.places)) + "]"
        return self._entry(factor) if isinstance(factor, Entry) else self._applied(factor)

    def _place(self, place: Place) -> str:
        if place is None or isinstance(place, Index):
            return "0" if place is None else self.scope[place]
        inside, chosen = self._place(place.place), selectors.set_of(place.selector)
        if not isinstance(place.selector, Call):
            is_range = self.notation.sets.get(place.selector.rows) == place.selector
            return inside if is_range else self._name(chosen) + f"({inside})" * bool(place.place)
        if not isinstance(chosen, sp.Tuple):
            return self._name(chosen)
        start, _, step = chosen
        if step != 1:
            inside = scaled(step, inside if len(inside) == 1 else f"({inside})", self.latex)
        offset = self._name(start if isinstance(place, Picked) else -start)
        shifted = inside if start == 0 else inside + "+" * (offset[0] not in "-−") + offset
        return shifted.replace(" ", "") if not self.latex else shifted

    def _entry(self, entry: Entry) -> str:
        matrix, places = entry.matrix, entry.places
        if matrix in self.notation.kernels:
            sides = zip(self.notation.kernels[matrix], places, strict=True)
            plain = replace(self, in_features=False)
            points = [plain(Entries().entry(A, place, WHOLE)) for A, place in sides]
            inside = ", ".join(sorted(points) if self.sorts_points else points)
            return f"{self._name(self.notation.function(matrix))}({inside})"
        marks = [self._place(x) for x in places if x is not None and x is not WHOLE]
        maps = self.notation.maps if self.in_features else {}
        if WHOLE in places and marks:
            vector = self._name(self.notation.vector(matrix, 1 - places.index(WHOLE)))
            vector = subscripted(vector, _marks(marks, self.latex), self.latex)
            return f"{self._name(maps[matrix.name])}({vector})" if matrix.name in maps else vector
        name = self._name(mapped(matrix, maps))
        if not isinstance(matrix, sp.MatrixSymbol | sp.Symbol) and marks:
            name = bracketed(name, self.latex)
        return subscripted(name, _marks(marks, self.latex), self.latex) if marks else name

    def _base(self, total: Sum) -> str:
        """Return something that a superscript can follow."""
        match total:
            case (Term(1, (), (Entry(sp.MatrixSymbol()),)),) if "^" not in self(total):
                return self(total)
            case (Term(1, (), (Apply() as factor,)),) if factor.name in _ENCLOSED:
                return self(total)
            case (Term(sp.Symbol() | sp.Integer() as c, (), ()),) if not c.is_negative:
                return self(total)
        return bracketed(self(total), self.latex)

    def _applied(self, function: Apply) -> str:
        latex, (first, *others) = self.latex, function.operands
        match function.name:
            case "group":
                return bracketed(self(first), latex)
            case "power" if latex and function.options[0] == sp.S.Half:
                return rf"\sqrt{{{self(first)}}}"
            case "power":
                return raised(self._base(first), function.options[0], latex)
            case "dot":
                return self._base(first) + (r"^\top " if latex else "ᵀ") + self._base(others[0])
            case "over" if latex:
                return rf"\frac{{{self(first)}}}{{{self(others[0])}}}"
            case "over":
                return "/".join(
                    self(x) if _is_root(x) else self._base(x) for x in function.operands
                )
            case "max":
                inside = self.within(function.over)
                return inside._operator("max", r"\max", function.over) + " " + inside._base(first)
        texts, atom = [self(x) for x in function.operands], ATOMS[function.name]
        fields = {"all": ", ".join(texts), "p": ", ".join(map(self._name, function.options))}
        if function.name == "norm":
            fields["norm"] = norm_mark(function.options[0], False, latex)
        return (atom.latex if latex else atom.text).format(*texts, **fields)


def _term_order(term: Term) -> tuple[bool, bool]:
    """Put added terms first, and of those the single sums."""
    subtracted = is_subtracted(term.coefficient)
    return subtracted, not subtracted and len(term.over) > 1


def _is_open_ended(factor: Factor, latex: bool) -> bool:
    """Say whether a factor would seem to take in the next one."""
    if isinstance(factor, Entry):
        return factor.places == (None, None) and not isinstance(factor.matrix, sp.MatrixSymbol)
    return isinstance(factor, Apply) and (
        factor.name == "max" or (factor.name == "over" and not latex)
    )


def _is_root(total: Sum) -> bool:
    match total:
        case (Term(1, (), (Apply("power", _, (sp.S.Half,)),)),):
            return True
    return False


def _marks(marks: list[str], latex: bool) -> str:
    """Join indices for a subscript, with commas unless each is one letter."""
    joined = ("" if all(len(x) == 1 for x in marks) else ",").join(marks)
    return joined if latex else subscript(joined)
