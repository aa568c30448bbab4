"""What was released keeps working: its names, parameters and flags, and what users stored."""

import dataclasses
import inspect
import json
import pickle
import pkgutil
from pathlib import Path

import numpy as np
import pytest
import typer
from sklearn.base import clone, is_classifier

from svmopt import audit, certify, solve
from svmopt.cli import app

SAMPLES = Path(__file__).with_name("samples") / "release-1"
EXPECTED, NAMES, FLAGS = (
    json.loads((SAMPLES / f"{name}.json").read_text()) for name in ("expected", "names", "flags")
)
X, KERNELS = np.array(EXPECTED["X"]), ["linear", "rbf", "poly"]

# The samples name the scikit-learn that wrote them, and any other one warns of that.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def stored(name):
    """Load a sample, and pass it through today's pickles too."""
    value = pickle.loads((SAMPLES / f"{name.replace(' ', '-')}.pickle").read_bytes())
    return pickle.loads(pickle.dumps(value))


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


@pytest.mark.parametrize("path", NAMES)
def test_a_released_name_takes_its_released_parameters(path):
    module, _, name = path.partition(":")
    owner, _, member = name.partition(".")
    assert owner in pkgutil.resolve_name(module).__all__
    value = pkgutil.resolve_name(f"{module}:{owner}")
    if member and not hasattr(value, member):
        assert member in [field.name for field in dataclasses.fields(value)]
    if NAMES[path] is None:
        return
    now = inspect.signature(pkgutil.resolve_name(path))
    positional = [name for name, kind, _ in NAMES[path] if kind == "POSITIONAL_OR_KEYWORD"]
    private = [name for name in now.parameters if name[0] == "_"]
    assert [name for name in now.parameters if name not in private][: len(positional)] == positional
    required = []
    for name, kind, default in NAMES[path]:
        assert now.parameters[name].kind.name in (kind, "POSITIONAL_OR_KEYWORD")
        if default != repr(inspect.Parameter.empty):
            assert repr(now.parameters[name].default) == default
        elif not kind.startswith("VAR"):
            required.append(name)
    now.bind(**dict.fromkeys(required + private))  # nothing new is required


@pytest.mark.parametrize("name", FLAGS)
def test_a_released_command_takes_its_released_flags(name):
    parameters = typer.main.get_command(app).commands[name].params
    assert set(FLAGS[name]) <= {option for each in parameters for option in each.opts}
    arguments = [option for option in FLAGS[name] if option[0] != "-"]
    assert [each.name for each in parameters if each.required] == arguments


def test_stored_certificates_of_a_stack_open():
    path = SAMPLES.with_name("stacked-certificates.pickle")  # x = 0, 2, 4 in three classes, C = 10
    certificates = pickle.loads(path.read_bytes()).listed()
    assert all(certificates)
    assert [each.primal for each in certificates] == pytest.approx([1 / 2, 1 / 8, 1 / 2])
    assert [each.b_interval[0] for each in certificates] == pytest.approx([1, 1, 3])
