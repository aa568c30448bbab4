"""Turn a matrix expression into the sum that is one of its entries."""

from collections.abc import Collection
from dataclasses import dataclass

import sympy as sp

from svmopt.symbolic import selectors
from svmopt.symbolic.algebra import Call, Expr
from svmopt.symbolic.sums import (
    Apply,
    Entry,
    Index,
    Picked,
    Place,
    Position,
    Same,
    Sum,
    Term,
    as_vector,
    changed,
    fixed,
    holds,
    lone,
    product,
)

_ENTRYWISE = "pos abs maximum power huber exp log entr logistic sign kl_div".split()  # noqa: SIM905


def index_of(size: Expr) -> Index | None:
    """Return a new index for an axis, unless its size is 1."""
    return None if size == 1 else Index(size)


def _applied(name: str, *operands: Sum, options: tuple[Expr, ...] = ()) -> Sum:
    return lone(Apply(name, operands, options))


def _power(base: Sum, p: Expr) -> Sum:
    return _applied("power", base, options=(sp.S(p),))


@dataclass(frozen=True)
class Entries:
    """Index forms, in which an axis of one of the sizes `features` stays whole where it can."""

    features: Collection[Expr] = ()

    def entry(self, expr: Expr, i: Place, j: Place) -> Sum:
        """Return the entry in row i and column j. A scalar, a row or a column is repeated."""
        return tuple(changed(self._entry(expr, i, j), _with_positions))

    def _entry(self, expr: Expr, i: Place = None, j: Place = None) -> Sum:
        if not expr.is_Matrix:
            return (Term(expr),) if expr != 0 else ()
        i, j = None if expr.rows == 1 else i, None if expr.cols == 1 else j
        if selectors.is_selector(expr):
            return lone(Same((Picked(expr, i), j)))
        match expr:
            case sp.MatAdd():
                return tuple(term for x in expr.args for term in self._entry(x, i, j))
            case sp.MatMul():
                return self._chain(expr.args, i, j)
            case sp.Transpose():
                return self._entry(expr.arg, j, i)
            case sp.DiagMatrix():
                return product(
                    self._entry(sp.Identity(expr.rows), i, j), self._entry(expr.args[0], i, i)
                )
            case sp.Identity() if expr.rows != 1:
                return lone(Same((i, j)))
            case sp.Identity() | sp.OneMatrix():
                return (Term(),)
            case sp.ZeroMatrix():
                return ()
            case Call() if (found := self._call(expr, i, j)) is not None:
                return found
        return lone(Entry(expr, (i, j)))

    def vector(self, total: Sum, index: Place) -> Sum | None:
        """Return a sum as a vector along an index, if that runs over features and can go."""
        is_feature = isinstance(index, Index) and index.size in self.features
        return as_vector(total, index) if is_feature else None

    def _chain(self, args: tuple[Expr, ...], i: Place, j: Place) -> Sum:
        matrices = [x for x in args if x.is_Matrix]
        links = [index_of(x.cols) for x in matrices[:-1]]
        places = [i, *links, j]
        factors = [self._entry(x, *places[k : k + 2]) for k, x in enumerate(matrices)]
        scalar = sp.Mul(*(x for x in args if not x.is_Matrix))
        return self._tidy(product(*factors, over=links, coefficient=scalar))

    def _tidy(self, total: Sum) -> Sum:
        return tuple(map(self._with_dots, total))

    def _with_dots(self, term: Term) -> Term:
        """Write a sum over the features of two vectors as their inner product."""
        for index in term.over:
            pair = [self.vector(lone(f), index) for f in term.factors if holds(f, index)]
            others = tuple(f for f in term.factors if not holds(f, index))
            if len(pair) == 2 and pair[0] and pair[1]:
                over = tuple(i for i in term.over if i is not index)
                term = Term(term.coefficient, over, (*others, Apply("dot", (pair[0], pair[1]))))
        return term

    def _call(self, atom: Call, i: Place, j: Place) -> Sum | None:
        """Return a function's entry, or None if it has no index form."""

        def at(k: int) -> Sum:
            return self._entry(atom.operands[k], i, j)

        if atom.name in _ENTRYWISE:
            return _applied(atom.name, *map(at, range(len(atom.operands))), options=atom.options)
        match atom.name:
            case "multiply":
                return product(at(0), at(1))
            case "quotient" if atom.shape != (1, 1):
                return product(_applied("over", (Term(),), at(1)), at(0))
            case "quotient":
                return _applied("over", at(0), at(1))
            case "diagonal":
                return self._entry(atom.operands[0], i or j, i or j)
            case "relative_entropy":
                return product(at(0), _applied("log", _applied("over", at(0), at(1))))
            case "perspective":
                return product(at(1), _power(_applied("over", at(0), at(1)), *atom.options))
            case "exp_perspective":
                return product(at(1), _applied("exp", _applied("over", at(0), at(1))))
        return self._reduction(atom, i, j) if atom.operands else None

    def _reduction(self, atom: Call, i: Place, j: Place) -> Sum | None:
        x, *others = atom.operands
        if atom.rows not in (1, x.rows) or atom.cols not in (1, x.cols):
            return None
        row = index_of(x.rows) if atom.rows == 1 else i
        column = index_of(x.cols) if atom.cols == 1 else j
        over = tuple(k for k in (row, column) if isinstance(k, Index) and k not in (i, j))

        def at(operand: Expr) -> Sum:
            return self._entry(operand, row, column)

        match atom.name:
            case "inner":
                return self._tidy(product(at(x), at(others[0]), over=over))
            case "sum_squares":
                return self._squares(at(x), over)
            case "quad_over_lin" if atom.shape == others[0].shape == (1, 1):
                return _applied("over", self._squares(at(x), over), self._entry(others[0]))
            case "quad_form" | "definite_form":
                form = self._entry(sp.MatMul(sp.Transpose(x), others[0], x), column, column)
                return product(form, over=[column])
            case "form_over_lin":
                form = Call("quad_form", atom.shape, (), x, others[0])
                return _applied("over", self._entry(form), self._entry(others[1]))
            case "rel_entr" if atom.shape == (1, 1):
                logarithm = _applied("log", _applied("over", at(x), at(others[0])))
                return product(at(x), logarithm, over=over)
            case "max":
                return _largest(at(x), over)
            case "log_sum_exp":
                return _applied("log", product(_applied("exp", at(x)), over=over))
            case "norm" if atom.options[0] > 0:
                return self._norm(at(x), over, atom.options[0])
        return None

    def _squares(self, entry: Sum, over: tuple[Index, ...]) -> Sum:
        for index in over:
            if vector := self.vector(entry, index):
                square = _power(_applied("norm", vector, options=(sp.S(2),)), 2)
                return product(square, over=[i for i in over if i is not index])
        return product(_power(entry, 2), over=over)

    def _norm(self, entry: Sum, over: tuple[Index, ...], p: Expr) -> Sum:
        if len(over) == 1 and (vector := self.vector(entry, over[0])):
            return _applied("norm", vector, options=(p,))
        size = _applied("abs", entry)
        if p == sp.oo or not over:
            return _largest(size, over)
        if p == 1:
            return product(size, over=over)
        powers = self._squares(entry, over) if p == 2 else product(_power(size, p), over=over)
        return _power(powers, 1 / p)


def _largest(entry: Sum, over: tuple[Index, ...]) -> Sum:
    return lone(Apply("max", (entry,), over=over)) if over else entry


def _with_positions(term: object) -> Term | None:
    """Write Σᵣ [r + 1 = j] μᵣ as μⱼ₋₁, where a slice takes each row at most once."""
    if not isinstance(term, Term):
        return None
    for same in (f for f in term.factors if isinstance(f, Same)):
        for picked, row in (same.places, same.places[::-1]):
            if not isinstance(picked, Picked) or (index := picked.place) not in term.over:
                continue
            vanishes = any(isinstance(f, Entry) and index in f.places for f in term.factors)
            if vanishes and is_run(picked.selector) and not holds(row, index):
                return _with_positions(fixed(term, same, index, Position(picked.selector, row)))
    return Term(term.coefficient, term.over, changed(term.factors, _with_positions))


def is_run(selector: Expr) -> bool:
    """Say whether a selector takes consecutive rows."""
    chosen = selectors.set_of(selector)
    return isinstance(chosen, sp.Tuple) and chosen[2] == 1
