"""Formulas are written as a mathematician would."""

import pytest
import sympy as sp

from svmopt.symbolic.printing import written

n, d = sp.symbols("n d", integer=True, positive=True)
X, w, v = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("w", d, 1), sp.MatrixSymbol("v", d, 1)


@pytest.mark.parametrize(
    ("left", "right", "text"),
    [
        (X * w, X * w, "‖X w‖²"),
        (v + w, v + w, "‖v + w‖²"),
        (w, w, "wᵀw"),
        (X * v, X * w, "(X v)ᵀX w"),
        (2 * X * w, X * w, "(2 X w)ᵀX w"),
        (X.T * X, X.T * X, "(XᵀX)ᵀXᵀX"),
    ],
)
def test_just_a_compound_column_times_itself_is_written_as_a_squared_norm(left, right, text):
    assert written(sp.MatMul(sp.Transpose(left), right)) == text
