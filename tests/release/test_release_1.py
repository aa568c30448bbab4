"""What users stored with the first release opens whole."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from svmopt import audit, certify, solve
from tests.release.samples import FIRST, SAMPLES, any_scikit_learn

EXPECTED, stored = FIRST.read("expected"), FIRST.stored
X, KERNELS = np.array(EXPECTED["X"]), ["linear", "rbf", "poly"]

pytestmark = any_scikit_learn


@pytest.mark.parametrize("name", [name for name in EXPECTED if "SV" in name])
def test_a_stored_estimator_predicts_prints_is_audited_and_refits(name):
    model = stored(name)
    y = np.array(EXPECTED["y" if is_classifier(model) else "t"])
    for each in (model, clone(model).fit(X, y), stored(name).fit(X, y)):
        decide = getattr(each, "decision_function", each.predict)
        accuracy = 1e-12 if each is model else 1e-4
        assert decide(X) == pytest.approx(np.array(EXPECTED[name]["decide"]), abs=accuracy)
    assert model.predict(X) == pytest.approx(EXPECTED[name]["predict"], abs=1e-12)
    assert repr(model).startswith(name.split()[0])
    assert all("Certified optimal" in str(certificate) for certificate in model.certificates_)
    assert audit(model, X, y).ok


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_stored_solution_predicts_is_certified_and_is_a_warm_start(kernel):
    problem, solution = stored(f"Problem {kernel}"), stored(f"Solution {kernel}")
    expected = EXPECTED[kernel]
    assert [repr(problem), repr(solution)] == expected["printed"][:2]
    assert solution.predict(X).tolist() == expected["predict"]
    assert solution.decision_function(X) == pytest.approx(expected["decide"], abs=1e-12)
    assert solution.support.tolist() == expected["support"]
    assert solution.history[-1].dual == pytest.approx(expected["bounds"][0])
    warm = solve(problem, start=solution)
    assert len(warm.history) == 1
    for each in (solution, warm, solve(problem)):
        certificate = certify(each, 1e-9)
        assert certificate.ok
        assert [certificate.dual, certificate.primal] == pytest.approx(expected["bounds"][:2])


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_stored_certificate_says_what_it_said(kernel):
    certificate, expected = stored(f"Certificate {kernel}"), EXPECTED[kernel]
    assert [certificate.dual, certificate.primal, certificate.relative_gap] == expected["bounds"]
    assert repr(certificate) == expected["printed"][2]
    assert certificate.ok


def test_stored_verdicts_keep_their_failures():
    failed = stored("Certificate failed")
    assert (failed.ok, list(failed.failures)) == (False, EXPECTED["failures"])
    assert "3 of 3 problems" in str(stored("Audit"))
    assert "the methods agree" in str(stored("Comparison"))


def test_stored_certificates_of_a_stack_open():
    path = SAMPLES / "stacked-certificates.pickle"  # x = 0, 2, 4 in three classes, C = 10
    certificates = pickle.loads(path.read_bytes()).listed()
    assert all(certificates)
    assert [each.primal for each in certificates] == pytest.approx([1 / 2, 1 / 8, 1 / 2])
    assert [each.b_interval[0] for each in certificates] == pytest.approx([1, 1, 3])
