"""The symbols that the derivations share, for any n rows and d features."""

from typing import Any, TypeAlias

import sympy as sp

Expr: TypeAlias = Any  # SymPy has no type annotations

n, d = sp.symbols("n d", integer=True, positive=True)
C, nu = sp.symbols("C nu", positive=True)
rho, unit = sp.MatrixSymbol("rho", 1, 1), sp.Identity(1)
X, w, b = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("w", d, 1), sp.MatrixSymbol("b", 1, 1)
y, alpha, mu, xi = (sp.MatrixSymbol(name, n, 1) for name in ["y", "alpha", "mu", "xi"])
Y, one = sp.DiagMatrix(y), sp.OneMatrix(n, 1)

margins = Y * X * w + y * b  # mᵢ = yᵢ(w·xᵢ + b)
v = X.T * Y * alpha  # Σ αᵢyᵢxᵢ


def squared(vector: Expr) -> Expr:
    """Return ‖vector‖², without multiplying it out."""
    return sp.MatMul(sp.Transpose(vector), vector)
