"""Duals of published variants read as their papers print them, and have the primal's optimum."""

import cvxpy as cp
import numpy as np
import pytest

from svmopt.symbolic import dualize
from tests.symbolic import papers

SOFT = "Σᵢ αᵢ − ½ Σᵢⱼ αᵢαⱼyᵢyⱼ k(xᵢ, xⱼ)"
PRINTED = {
    "row_by_row": [SOFT, "0 ≤ αᵢ ≤ C", "Σᵢ αᵢyᵢ = 0", "w = Σᵢ αᵢyᵢxᵢ"],
    "two_entries": ["3 α", "α ≤ 2", "α ≤ 5"],
    "sphere": ["Σᵢ αᵢ k(xᵢ, xᵢ) − Σᵢⱼ αᵢαⱼ k(xᵢ, xⱼ)", "Σᵢ αᵢ = 1", "a = Σᵢ αᵢxᵢ"],
    "margin_distribution": ["− (n·(1 − θ)²/(4λ)) (‖ζ‖² + (1/μ) ‖β‖²)"],
    "universum": ["K(X, X)", "K(X, U)", "K(U, U)"],
    "twin": ["K(X, X)", "K(X, U)", "K(U, U)"],
    "fair": ["(αᵢyᵢ − β sᵢ) (αⱼyⱼ − β sⱼ) k(xᵢ, xⱼ)"],
    "robust": ["½(√(Σᵢⱼ αᵢαⱼyᵢyⱼ k(xᵢ, xⱼ)) − c Σᵢ αᵢ)₊²"],
    "multi_task": [SOFT.replace("k(", "K("), "YᵢᵣYⱼᵣ K(xᵢ, xⱼ)"],  # k counts the tasks
    "ordinal": ["Σ_{i∈S} βᵢ", "αₜ₋₁"],
    "ranking": ["w = Σᵢ αᵢ (x_{S(i)} − x_{T(i)})"],
    "distance_weighted": ["w = (Xᵀ diag(y) α)/‖Xᵀ diag(y) α‖"],
    "two_kernels": ["w = (‖w‖/‖Σᵢ αᵢyᵢxᵢ‖) Σᵢ αᵢyᵢxᵢ"],
    "crammer_singer": ["Σᵢᵣ αᵢᵣ (1 − Yᵢᵣ)", "Σᵣ αᵢᵣ = C  for all i"],
    "multiple_kernels": ["𝟏ᵀα − ½ max(αᵀ diag(y) K diag(y) α, αᵀ diag(y) L diag(y) α)"],
    "metric_learning": ["log det(I − Xᵀ diag(y ∘ α) X)"],
    "kernel_learning": ["I − Xᵀ diag(y ∘ α) X ⪰ 0"],
    "matrix_machine": ["‖mat(Xᵀ diag(y) α)‖_op ≤ μ"],
    "divergences": ["exp("],
    "matrix_fraction": ["β I − ½(Xᵀ diag(y) α)(Xᵀ diag(y) α)ᵀ ⪰ 0"],
}


@pytest.mark.parametrize("primal", papers.ALL)
def test_a_published_dual_is_printed_as_published_and_has_the_optimum(primal):
    program = primal()
    dual = dualize(program, sizes=papers.SIZES)
    text = "\n".join(dual.text(style=style, steps=False) for style in ("matrix", "sums"))
    assert [part for part in PRINTED[primal.__name__] if part not in text] == []
    assert "I[" not in text
    optima = [each.solve("CLARABEL", ignore_dpp=True) for each in (program, dual.to_cvxpy())]
    assert optima[1] == pytest.approx(optima[0], rel=1e-6)


def test_a_program_written_row_by_row_has_the_text_of_its_vector_form():
    rows, vectors = (
        dualize(f(), sizes=papers.SIZES) for f in (papers.row_by_row, papers.vector_form)
    )
    assert rows.text() == vectors.text()


def test_a_diagonal_of_variables_gives_the_relaxation_of_a_cut():
    x, A = cp.Variable(3, name="x"), np.array([[2.0, 1, -1], [1, 3, 0.5], [-1, 0.5, 4]])
    program = cp.Problem(cp.Maximize(cp.sum(x)), [A - cp.diag(x) >> 0])
    by_the_dual = dualize(program).to_cvxpy().solve("CLARABEL")
    assert by_the_dual == pytest.approx(program.solve("CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("style", ["matrix", "sums"])
def test_the_size_of_a_set_is_defined_where_a_mean_brings_it_in(style):
    (X, C), (w, b) = papers.given("X C"), papers.plane()
    loss = cp.pos(1 + X[[0, 2, 3, 5, 8, 9, 11, 12]] @ w + b)
    programs = (papers.least(cp.sum_squares(w) + b**2 + C * f(loss)) for f in (cp.mean, cp.sum))
    mean, total = (dualize(each, sizes=papers.SIZES).text(style=style) for each in programs)
    assert "m is the size of S" in mean
    assert "size" not in total
