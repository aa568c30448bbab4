from xml.etree import ElementTree

import cvxpy as cp
import pytest

from svmopt import Problem, Solution, certify, compare, prove, solve, solve_path
from svmopt.claims import check_claim
from svmopt.estimators import SVC
from svmopt.models import Variant
from svmopt.testing import check_solver

HOSTILE = "<b>$x$ & y</b>"
PROBLEM = Problem([[0, 0], [1, -2], [-2, 1], [3, 1], [4, 4], [6, 1]], [-1, -1, -1, 1, 1, 1])


def ridge(X, y, C, note):
    w = cp.Variable(X.shape[1], name="w")
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * cp.sum_squares(X @ w - y)))


def named_program():
    x = cp.Variable(name=HOSTILE)
    return cp.Problem(cp.Minimize(x), [x >= 2])


def raises(problem):
    raise ValueError(HOSTILE)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: solve(PROBLEM), "3 of 6 rows"),
        (lambda: solve(Problem(PROBLEM.X, PROBLEM.y, model=Variant(ridge, note=HOSTILE))), HOSTILE),
        (lambda: certify(Solution(PROBLEM, alpha=[0] * 6)), "NOT certified"),
        (lambda: SVC().fit(PROBLEM.X, [HOSTILE, "a", "b"] * 2).certificates_[0], HOSTILE),
        (lambda: compare(PROBLEM, ["smo"]), "0.2040816327"),
        (lambda: prove(PROBLEM), "10/49"),
        (lambda: prove(named_program()), HOSTILE),
        (lambda: solve_path(PROBLEM, (0.01, 2)), "from 0.01 to 2"),
        (lambda: check_claim(lambda s: s.b > 99), "Refuted"),
        (lambda: check_solver(raises, cases=["base"]), HOSTILE),
    ],
)
def test_a_result_is_a_table_in_which_text_stays_text(make, words):
    page = ElementTree.fromstring(make()._repr_html_())
    assert {each.tag for each in page.iter()} - {"td"} == {
        "div",
        "p",
        "strong",
        "table",
        "tr",
        "th",
    }
    assert words in "".join(page.itertext())
    assert "mathjax_ignore" in page.get("class")
