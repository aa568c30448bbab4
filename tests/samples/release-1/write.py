"""How this folder's samples were written, with the code of commit 3d66676. Never run it again."""

import dataclasses
import importlib
import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import typer
from scipy import sparse

import svmopt
from svmopt import RBF, Polynomial, Problem, audit, certify, estimators, solve
from svmopt.cli import app

HERE = Path(__file__).parent
rng = np.random.default_rng(0)
y = np.arange(24) % 3
X = np.round(rng.normal(size=(24, 2)) + np.outer(y, [2, 1]), 2)
t = np.round(np.sin(X[:, 0]) + X[:, 1], 2)
targets = dict.fromkeys(["SVC", "NuSVC", "LinearSVC"], y) | {"OneClassSVM": None}
targets |= dict.fromkeys(["SVR", "NuSVR", "LinearSVR"], t)
models = {name: getattr(estimators, name)() for name in targets}
models |= {"SVC linear": estimators.SVC(kernel="linear"), "SVC sparse": estimators.SVC()}

stored, expected = {}, {"X": X.tolist(), "y": y.tolist(), "t": t.tolist()}
for name, model in models.items():
    points = sparse.csr_matrix(X) if "sparse" in name else X
    stored[name] = model.fit(points, targets[name.split()[0]])
    decide = getattr(model, "decision_function", model.predict)
    expected[name] = {"predict": model.predict(X).tolist(), "decide": decide(X).tolist()}
for name, kernel in {"linear": svmopt.Linear(), "rbf": RBF(0.5), "poly": Polynomial(2)}.items():
    problem = Problem(X, np.where(y == 2, "yes", "no"), C=2, kernel=kernel, sample_weight=y + 1)
    solution = solve(problem)
    certificate = certify(solution)
    stored |= {f"Problem {name}": problem, f"Solution {name}": solution}
    stored[f"Certificate {name}"] = certificate
    expected[name] = {
        "predict": solution.predict(X).tolist(),
        "decide": solution.decision_function(X).tolist(),
        "support": solution.support.tolist(),
        "bounds": [certificate.dual, certificate.primal, certificate.relative_gap],
        "printed": [repr(problem), repr(solution), repr(certificate)],
    }
stored["Certificate failed"] = certify(svmopt.Solution(problem, alpha=solution.alpha, b=9))
expected["failures"] = stored["Certificate failed"].failures
stored["Audit"] = audit(stored["SVC"], X, y)
stored["Comparison"] = svmopt.compare(stored["Problem rbf"])
for name, value in stored.items():
    (HERE / f"{name.replace(' ', '-')}.pickle").write_bytes(pickle.dumps(value, protocol=4))
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, repr(p.default)] for p in found if p.name[0] != "_"]


names = {}
for module in ["", ".estimators", ".claims", ".symbolic", ".plot", ".testing"]:
    module = importlib.import_module("svmopt" + module)
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}:{name}"
        plain_error = inspect.isclass(value) and issubclass(value, Exception)
        names[path] = parameters(value) if not plain_error or "Separable" in name else None
        if not inspect.isclass(value):
            continue
        members = {
            key for base in value.__mro__ if "svmopt" in base.__module__ for key in vars(base)
        }
        if dataclasses.is_dataclass(value):
            members |= {field.name for field in dataclasses.fields(value)}
        for key in sorted(key for key in members if key[0] != "_" and "request" not in key):
            member = getattr(value, key, None)
            names[f"{path}.{key}"] = parameters(member) if inspect.isfunction(member) else None
flags = {
    name: [option for p in command.params for option in p.opts]
    for name, command in typer.main.get_command(app).commands.items()
}
lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in names.items()]
(HERE / "names.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
(HERE / "flags.json").write_text(json.dumps(flags) + "\n")
