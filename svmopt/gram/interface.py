"""What solvers, checks and predictions may ask of a Gram matrix, however it is computed."""

from typing import Protocol

from svmopt.base.arrays import Index, Matrix, Rows, Vector
from svmopt.gram.linear import LinearGram


class Curvature(Protocol):
    """What SMO asks of the matrix Kᵢⱼ = φᵢ·φⱼ of n vectors."""

    n: int

    @property
    def linear(self) -> LinearGram | None:
        """The features themselves, where there is an explicit w."""

    @property
    def diagonal(self) -> Vector:
        """Kᵢᵢ for each row."""

    @property
    def roughness(self) -> float:
        """About how wrong a value is in float32; infinite if float32 must not be used."""

    def block(self, rows: Index, columns: Index) -> Matrix:
        """Return K[rows, columns]."""

    def fill_roughly(self, rows: Index, columns: Index, out: Rows) -> None:
        """Write K[rows, columns] into a float32 array."""

    def product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return K[rows, columns] @ coef."""

    def rough_product(self, rows: Index, columns: Index, coef: Vector) -> Vector:
        """Return the same product, in float32 where that is faster."""

    def product_work(self, rows: int, columns: int) -> float:
        """Return the multiplications that take as long as a product of this shape."""


class Gram(Curvature, Protocol):
    """Kᵢⱼ = φᵢ·φⱼ for the n rows of X."""

    X: Rows
    valid: bool  # positive semidefinite by a theorem, so it needs no test
    independent: bool  # distinct points are sure to have linearly independent φ
    in_memory: bool

    @property
    def diagonal_error(self) -> Vector:
        """The diagonal's allowance for rounding and underflow."""

    def levelled(self, rows: Index) -> "Gram | None":
        """Return a Gram on columns that each reach 1, if that leaves the same sets separable."""

    def product_and_error(self, rows: Index, columns: Index, coef: Vector) -> Matrix:
        """Return K[rows, columns] @ coef, and below it its rounding allowance."""

    def values(self, X: Rows, rows: Index) -> Matrix:
        """Return k(row i, x), with a line for each i in rows and a column for each x in X."""

    def predict(self, X: Rows, columns: Index, coef: Vector) -> Vector:
        """Return Σⱼ coef[j]·k(x, row columns[j]) for each row x of X."""
