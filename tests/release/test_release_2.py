"""What users stored with the second release opens whole, and still works."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import svmopt
from svmopt import NotOptimalError, audit, certify, solve, verify
from tests.release.samples import SECOND, any_scikit_learn

EXPECTED, FILES, stored = SECOND.read("expected"), SECOND.read("files"), SECOND.stored
DATA = {name: np.array(values) for name, values in SECOND.read("data").items()}
DATA["sparse"] = sparse.csr_matrix(DATA["X"])
DATA["frame"] = pd.DataFrame(DATA["X"], columns=["u", "v"])
# A sample that was pickled again after use holds its cached values too.
EXPECTED |= {f"{k} used": x for k, x in EXPECTED.items() if SECOND.file(f"{k} used").exists()}
FUNCTIONS = {"repr": repr, "str": str, "bool": bool, "items": lambda x: list(x.items())}

pytestmark = any_scikit_learn


def each(kind):
    return pytest.mark.parametrize("name", [name for name in EXPECTED if name.split()[0] == kind])


def assert_has(value, facts, points=None, accuracy=1e-9, place="it"):
    """Compare a value with what write.py recorded of it."""
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(facts, dict):
        for key, fact in facts.items():
            if isinstance(value, dict) and key != "items":
                found = value[key]
            elif key in FUNCTIONS:
                found = FUNCTIONS[key](value)
            elif key.endswith("()"):
                found = getattr(value, key[:-2])(points)
            else:
                found = getattr(value, key)
            assert_has(found, fact, points, accuracy, f"{place}.{key}")
    elif isinstance(facts, list):
        assert len(value) == len(facts), place
        for i, (found, fact) in enumerate(zip(value, facts, strict=True)):
            assert_has(found, fact, points, accuracy, f"{place}[{i}]")
    elif isinstance(facts, float):
        assert value == pytest.approx(facts, rel=accuracy, abs=accuracy, nan_ok=True), place
    else:
        assert value == facts, place


def test_every_pickle_has_its_expected_values():
    assert set(SECOND.folder.glob("*.pickle")) == set(map(SECOND.file, EXPECTED))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_value_has_all_that_it_had(name):
    for value in (SECOND.load(name), stored(name)):
        assert_has(value, EXPECTED[name]["facts"], DATA[EXPECTED[name]["points"]])


@each("Problem")
def test_a_stored_problem_is_solved_to_its_optimum(name):
    solution = solve(stored(name))
    assert certify(solution).ok
    assert solution.objective == pytest.approx(EXPECTED[name]["optimum"])


@each("Solution")
def test_a_stored_solution_is_certified_and_its_problem_is_solved_again(name):
    solution, optimum = stored(name), EXPECTED[name]["facts"]["objective"]
    start = {} if name.startswith("Solution l1") else {"start": solution}  # L1 has no warm start
    for answer in (solution, solve(solution.problem), solve(solution.problem, **start)):
        certificate = certify(answer)
        assert certificate.ok
        assert [certificate.dual, certificate.primal] == pytest.approx([optimum, optimum])


def test_a_stored_solution_knows_the_names_of_its_columns():
    with pytest.raises(svmopt.InputError, match="columns"):
        stored("Solution frame").predict(DATA["frame"][["v", "u"]])


@each("Certificate")
def test_a_stored_certificate_can_be_required(name):
    if "failed" not in name:
        stored(name).require()
        return
    with pytest.raises(NotOptimalError) as error:
        stored(name).require()
    assert all(why in str(error.value) for why in EXPECTED[name]["facts"]["failures"])


@each("Path")
def test_a_stored_path_gives_certified_solutions_between_its_breakpoints(name):
    path = stored(name)
    for C, alpha, b, objective in EXPECTED[name]["at"]:
        solution = path.at(C)
        assert_has(solution, {"alpha": alpha, "b": b, "objective": objective, "problem": {"C": C}})
        assert certify(solution).ok


@pytest.mark.parametrize("name", [name for name in EXPECTED if "targets" in EXPECTED[name]])
def test_a_stored_estimator_is_audited_and_refits(name):
    expected, weights = EXPECTED[name], DATA["weights"]
    X, y, facts = DATA[expected["points"]], DATA[expected["targets"]], expected["facts"]
    assert repr(stored(name)).startswith(name.split()[0])
    assert audit(stored(name), X, y, sample_weight=weights).ok
    decide = "decision_function()" if "decision_function()" in facts else "predict()"
    for model in (stored(name), clone(stored(name))):
        model.fit(X, y, sample_weight=weights)
        assert all(model.certificates_)
        assert_has(model, {decide: facts[decide]}, X, accuracy=1e-3)
        assert [key for key in facts if not hasattr(model, key.removesuffix("()"))] == []


@pytest.mark.parametrize("name", ["SVC stacked", "SVR", "LinearSVC"])
def test_a_stored_estimator_loses_its_certificates_when_it_is_changed(name):
    model = stored(name)
    model.intercept_ = model.intercept_ + 1
    assert not any(model.certificates_)


@each("Proof")
def test_a_stored_proof_saves_the_file_that_it_saved_and_that_is_verified(name, tmp_path):
    file = SECOND.file(name).with_suffix(".json")
    stored(name).save(tmp_path / "proof.json")
    assert json.loads((tmp_path / "proof.json").read_text()) == json.loads(file.read_text())
    assert_has(verify(file), EXPECTED[name]["facts"])


@pytest.mark.parametrize("name", sorted(file.name for file in SECOND.folder.glob("Proof-*.json")))
def test_a_copy_of_the_verifier_accepts_a_stored_proof_file(name, tmp_path):
    verifier = tmp_path / "verifier.py"
    verifier.write_bytes((Path(svmopt.__file__).parent / "proofs" / "verifier.py").read_bytes())
    bare = [] if "bounds" in name else ["-S"]  # the Gaussian kernel needs python-flint
    command = [sys.executable, "-I", *bare, verifier, SECOND.folder / name]
    assert subprocess.check_output(command, text=True).startswith("Verified: ")


@each("Dual")
def test_a_stored_dual_is_typeset_and_has_its_optimum(name):
    dual, expected = stored(name), EXPECTED[name]
    assert dual.latex() == expected["latex"]
    program = dual.to_cvxpy(**expected["data"])
    assert program.solve(solver="CLARABEL") == pytest.approx(expected["optimum"])


@pytest.mark.parametrize("name", FILES)
def test_a_stored_solution_file_is_certified_with_its_released_report(name, svmopt_command):
    check = ["check", SECOND.folder / "rows.csv", *FILES[name]["flags"]]
    result = svmopt_command(*check, "--solution", SECOND.folder / name, "--json")
    assert result.exit_code == 0
    assert_has(json.loads(result.stdout), FILES[name]["report"], accuracy=1e-6)
