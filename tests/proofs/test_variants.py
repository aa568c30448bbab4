"""A variant with the linear kernel is proved through its function's own program."""

import json
from fractions import Fraction

import numpy as np
import pytest

from svmopt import RBF, InputError, Problem, Solution, prove, solve, verify
from svmopt.models import Variant
from svmopt.proofs import verifier
from tests.proofs.spoiling import resealed
from tests.variants import listed


def problem_of(variant, **options):
    X, y, more = listed.data(variant, 20)
    model = Variant(variant, targets=listed.TARGETS.get(variant, "signs"), **more)
    return Problem(X[:, :3], y, C=2, model=model, **options)


def test_the_optimum_of_two_rows_is_the_exact_fraction_whatever_the_start():
    # The covariance is w, so w ≤ ¼ binds, and the two hinges sum to 2 − 2w.
    model = Variant(listed.fair, s=np.array([-1.0, 1.0]), c=0.25)
    problem = Problem([[-1], [1]], [-1, 1], model=model)
    for start in (problem, solve(problem), Solution(problem, w=[5], b=3)):
        assert prove(start).objective == (Fraction(1, 32) + Fraction(3, 2),) * 2


@pytest.mark.parametrize("variant", listed.QUADRATIC + listed.CONIC)
def test_the_proof_holds_the_optimum_and_fails_if_it_claims_another(variant, tmp_path):
    problem, path = problem_of(variant), tmp_path / "proof.json"
    proof = prove(problem)
    assert proof.kind == ("exact" if variant in listed.QUADRATIC else "bounds")
    expected, _ = listed.reference(variant, problem.X, problem.y, 2, problem.model.data, False)
    assert [*map(float, proof.objective)] == pytest.approx([expected] * 2, rel=1e-6)
    proof.save(path)
    assert verify(path).objective == proof.objective
    file = json.loads(path.read_text())
    shifted = [[str(Fraction(x) + step) for x in file["objective"]] for step in (-1, 1)]
    spoils = [{"objective": ends} for ends in shifted]
    spoils += [{"x": ["1000"] * len(file["x"])}, {"problem": file["problem"] | {"constant": -1e3}}]
    assert resealed(file)
    for spoil in spoils:
        with pytest.raises(verifier.Rejected):
            resealed(file | spoil)


def test_a_kernel_is_refused():
    with pytest.raises(InputError, match="linear kernel"):
        prove(problem_of(listed.fair, kernel=RBF(1)))
