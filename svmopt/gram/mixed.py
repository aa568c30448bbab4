"""The Gram matrix of vectors that are combinations of rows, as a variant's multipliers have.

A space has n rows and J outputs. Its *atom* j·n + i is φᵢ in output j, and two atoms have the inner
product B[j, j′]·K[i, i′]. Each vector is a combination of atoms, with explicit features beside it.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svmopt.base.arrays import SINGLE_EPSILON, Index, Matrix, Rows, Vector, dense, squared_norms
from svmopt.base.compiling import cached_njit
from svmopt.base.threads import blas_for
from svmopt.gram.interface import Gram

_FULL = 0.02  # the share of vectors that must have an explicit feature for it to be held dense
_ADD_WORK = 40  # multiplications that take as long as adding one term's value to a block


class _Slot(NamedTuple):
    """The k-th term of each combination. Its weight is 0 where there are fewer."""

    row: Index
    output: Index
    weight: Vector


class Mixture:
    """The vectors M @ atoms of one space, where each line of M has few entries."""

    def __init__(self, gram: Gram, B: Matrix, M: Rows) -> None:
        self.gram, self.B, self._slots = gram, B, []
        counts = np.diff(M.indptr)
        for k in range(counts.max(initial=0)):
            entry = np.where(counts > k, M.indptr[:-1] + k, 0)
            output, row = np.divmod(M.indices[entry].astype(np.intp), gram.n)
            self._slots.append(_Slot(row, output, M.data[entry] * (counts > k)))
        self.terms = M.nnz / max(M.shape[0], 1)  # in an average combination
        lengths = np.sqrt(abs(np.outer(B.diagonal(), gram.diagonal)))
        self.lengths = abs(M) @ lengths.ravel()  # at least the vectors' own

    def _present(self, vectors: Index) -> Iterator[tuple[Index, _Slot]]:
        """Yield the places of the vectors that have each term, and that term."""
        for slot in self._slots:
            if len(places := np.flatnonzero(slot.weight[vectors])):
                own = vectors[places]
                yield places, _Slot(slot.row[own], slot.output[own], slot.weight[own])

    def add_block(self, rows: Index, columns: Index, out: Rows) -> None:
        """Add the inner products of some vectors with others to `out`, in its precision."""
        terms = itertools.product(self._present(rows), self._present(columns))
        for (down, left), (across, right) in terms:
            if out.dtype == np.float32:
                K: Rows = np.empty((len(down), len(across)), np.float32)
                self.gram.fill_roughly(left.row, right.row, K)
            else:
                K = self.gram.block(left.row, right.row)
            weights = np.ascontiguousarray(self.B[:, right.output] * right.weight)
            _add_scaled(K, down, left.output, left.weight, across, weights, out)

    def coefficients(self, vectors: Index, coef: Vector) -> Matrix:
        """Return Σ coef[k]·vectors[k] as a coefficient for each output and row."""
        total = np.zeros(len(self.B) * self.gram.n)
        for places, (row, output, weight) in self._present(vectors):
            total += np.bincount(output * self.gram.n + row, weight * coef[places], len(total))
        return total.reshape(len(self.B), -1)

    def inner(self, vectors: Index, coefficients: Matrix, *, rough: bool = False) -> Vector:
        """Return the inner product of each of some vectors with one given by its coefficients."""
        terms, needed = list(self._present(vectors)), np.zeros(coefficients.shape, bool)
        for _, (row, output, _weight) in terms:
            needed[output, row] = True
        scores, product = self.scores(coefficients, needed, rough=rough), np.zeros(len(vectors))
        for places, (row, output, weight) in terms:
            product[places] += weight * scores[output, row]
        return product

    def scores(self, coefficients: Matrix, needed: Matrix, *, rough: bool = False) -> Matrix:
        """Return a vector's inner products with the atoms that are needed."""
        product = self.gram.rough_product if rough else self.gram.product
        scores = np.zeros(needed.shape)
        for j, alpha in enumerate(self.B.dot(coefficients)):
            rows, used = np.flatnonzero(needed[j]), np.flatnonzero(alpha)
            if len(rows) and len(used):
                scores[j, rows] = product(rows, used, alpha[used])
        return scores


@cached_njit(nogil=True, _nrt=False)
def _add_scaled(
    K: Rows, down: Index, output: Index, left: Vector, across: Index, right: Matrix, out: Rows
) -> None:
    """Add left[i]·K[i, j]·right[output[i], j] to out[down[i], across[j]]."""
    for i in range(len(down)):
        line, values, weights = out[down[i]], K[i], right[output[i]]
        if len(across) == len(line):  # the usual case, which runs on vector instructions
            for j in range(len(line)):
                line[j] += left[i] * values[j] * weights[j]
        else:
            for j in range(len(across)):
                line[across[j]] += left[i] * values[j] * weights[j]


class MixedGram:
    """The sum of the mixtures' Gram matrices, of FFᵀ, and of a product left @ rightᵀ."""

    linear = None

    def __init__(self, mixtures: Sequence[Mixture], F: Rows, left: Matrix, right: Matrix) -> None:
        self.mixtures, self.n, F = mixtures, F.shape[0], sparse.csc_array(F)
        full = np.diff(F.indptr) > _FULL * self.n
        self._F, held = F[:, ~full].tocsr(), F[:, full].toarray()
        self._left, self._right = np.hstack([left, held]), np.hstack([right, held])
        explicit = squared_norms(self._F) + np.einsum("ij,ij->i", self._left, self._right)
        self.diagonal = sum(each.lengths**2 for each in mixtures) + abs(explicit)  # or above it
        self.roughness = float(
            sum(
                each.gram.roughness * each.lengths.max() ** 2 / (each.gram.diagonal.max() or 1)
                for each in mixtures
                if each.terms
            )
            + SINGLE_EPSILON * abs(explicit).max()
        )

    def with_features(self, F: Rows) -> "MixedGram":
        """Return the Gram matrix of the same vectors with more explicit features."""
        return MixedGram(self.mixtures, sparse.hstack([self._F, F]), self._left, self._right)

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows, columns]."""
        K = np.empty((len(rows), len(columns)))
        self.fill_roughly(rows, columns, K)
        return K

    def fill_roughly(self, rows: Index, columns: Index, out: Rows) -> None:
        """Write K[rows, columns] into an array, in its precision."""
        left, right = self._left[rows].astype(out.dtype), self._right[columns].astype(out.dtype)
        with blas_for(out.size * left.shape[1]):
            np.dot(left, right.T, out=out)
        if self._F.nnz:
            shared = sparse.coo_array(self._F[rows] @ self._F[columns].T)
            out[shared.coords] += shared.data
        for each in self.mixtures:
            each.add_block(rows, columns, out)

    def product(self, rows: Index, columns: Index, coef: Vector, *, rough: bool = False) -> Vector:
        """Return K[rows, columns] @ coef."""
        product = np.einsum("ij,j->i", self._left, coef.dot(self._right[columns]))[rows]
        if self._F.nnz:
            product += (self._F @ (coef @ self._F[columns]))[rows]
        for each in self.mixtures:
            product += each.inner(rows, each.coefficients(columns, coef), rough=rough)
        return product

    def rough_product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return the same product, in float32 where that is faster."""
        return self.product(rows, columns, coef, rough=True)

    @property
    def mixing_work(self) -> float:
        """The multiplications by which a value in a block costs more than one in a product."""
        return sum(
            each.terms**2 * (_ADD_WORK + each.gram.product_work(1, 1)) for each in self.mixtures
        )

    def product_work(self, rows: int, columns: int) -> float:
        """Return the multiplications that take as long as a product of this shape."""
        return sum(
            each.gram.product_work(
                min(math.ceil(rows * each.terms), each.gram.n * len(each.B)),
                min(math.ceil(columns * each.terms), each.gram.n),
            )
            for each in self.mixtures
        )


def long_terms(mixture: Mixture, uses: Rows, long: Rows) -> tuple[Matrix, Matrix]:
    """Return the `left` and `right` that add ``uses @ long @ atoms`` to a mixture's vectors.

    Each long combination costs one kernel product here, and none afterwards.
    """
    every, shape = np.arange(uses.shape[0]), (len(mixture.B), mixture.gram.n)
    cross, corner = np.zeros(uses.shape), np.zeros((long.shape[0],) * 2)
    for k in range(long.shape[0]):
        scores = mixture.scores(dense(long[[k]]).reshape(shape), np.ones(shape, bool))
        corner[k] = long @ scores.ravel()
        for places, (row, output, weight) in mixture._present(every):
            cross[places, k] += weight * scores[output, row]
    half = cross + uses @ corner / 2
    return np.hstack([half, dense(uses)]), np.hstack([dense(uses), half])
