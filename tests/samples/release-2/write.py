"""How this folder's samples were written, with the code of commit 34cd2be. Never run it again.

In expected.json an object is a mapping from its attributes to their values. A key that ends in
"()" is a call on the sample's points, and "repr", "str" and "bool" are those functions of it.
"""

import dataclasses
import importlib
import inspect
import json
import math
import os
import pickle
import warnings
from collections.abc import Mapping
from enum import Enum
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import sympy as sp
import typer
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import laplacian_kernel
from typer.testing import CliRunner

import svmopt
from svmopt import RBF, Linear, Polynomial, Problem, certify, claims, estimators, prove, solve
from svmopt.cli import app
from svmopt.models import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    Regression,
    Sphere,
)
from svmopt.symbolic import dualize
from svmopt.testing import SolverReport, check_solver

os.chdir(Path(__file__).parent)
rng = np.random.default_rng(0)
y = np.arange(12) % 3
X = np.round(rng.normal(size=(12, 2)) + np.outer(y, [2, 1]), 2)
t = np.round(np.sin(X[:, 0]) + X[:, 1], 2)
labels, weights = np.where(y == 1, "yes", "no"), np.array([1, 2, 0.5, 1, 3, 1, 0, 1, 2, 1, 1, 2])
DATA = {"X": X, "K": RBF(0.5)(X, X), "far": np.round(X * 100 + 1000), "y": y, "t": t}
DATA |= {"labels": labels, "weights": weights}
POINTS = DATA | {"sparse": sparse.csr_matrix(X), "frame": pd.DataFrame(X, columns=["u", "v"])}
CALLS = ["predict", "decision_function", "predict_proba", "predict_log_proba", "score_samples"]
expected = {}


def write_json(name, content):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    Path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def facts(value):
    """Return all that is public in a value, for JSON."""
    if sparse.issparse(value):
        value = value.toarray()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Fraction | sp.Basic):
        return {"str": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {"items": [[facts(key), facts(x)] for key, x in value.items()]}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return list(map(facts, value))
    if inspect.isfunction(value):
        return {"__name__": value.__name__}
    if type(value).__name__ in ("Loss", "Combination"):  # their fields are not public
        return {"repr": repr(value)}
    names = [name for name in dir(value) if name[0] != "_" and hasattr(value, name)]
    found = {name: facts(x) for name in names if not inspect.isroutine(x := getattr(value, name))}
    if hasattr(value, "__bool__"):
        found["bool"] = bool(value)
    if isinstance(value, Exception):
        return found | {"str": str(value)}
    unstable = isinstance(value, BaseEstimator | SolverReport)  # wrapped, or counting all cases
    unstable |= " at 0x" in repr(value)
    public = type(value).__name__ not in ("KKT", "Step", "Outcome")
    return found | ({"repr": repr(value)} if public and not unstable else {})


def store(name, value, points="X", **notes):
    """Pickle a value; and again after it has been used, if that changes the pickle."""
    fresh, stem = pickle.dumps(value, protocol=4), name.replace(" ", "-")
    Path(f"{stem}.pickle").write_bytes(fresh)
    found = facts(value)
    for call in (call for call in CALLS if hasattr(value, call)):
        found[f"{call}()"] = facts(getattr(value, call)(POINTS[points]))
    expected[name] = {"points": points, **notes, "facts": found}
    if (used := pickle.dumps(value, protocol=4)) != fresh:
        Path(f"{stem}-used.pickle").write_bytes(used)
    return value


def huberised(m):
    return cp.huber(cp.pos(1 - m), 0.5)


def pinball(r):
    return cp.maximum(0.8 * r, -0.2 * r)


gaussian = {"kernel": RBF(0.5)}
PROBLEMS = {
    "Classification": ("X", labels, Classification(), {"C": 2}),
    "hard margin": ("X", labels, Classification(), {"C": math.inf, **gaussian}),
    "l1": ("X", y == 2, Classification(penalty="l1"), {}),
    "squared hinge": ("X", labels, Classification("squared_hinge"), gaussian),
    "no intercept": ("X", labels, Classification(intercept=False), {}),
    "weighted": ("X", labels, Classification(), {"sample_weight": weights, **gaussian}),
    "sparse": ("sparse", y == 2, Classification(), {}),
    "frame": ("frame", y == 2, Classification(), {}),
    "own margin loss": ("X", labels, Classification(huberised), gaussian),
    "combined kernel": (
        "X",
        labels,
        Classification(),
        {"kernel": RBF(1) * (Polynomial(2, 0.5, 1) + 1) + 0.5 * Linear()},
    ),
    "own kernel": ("X", labels, Classification(), {"kernel": laplacian_kernel}),
    "precomputed": ("K", labels, Classification(), {"kernel": svmopt.Precomputed()}),
    "monomials": ("far", labels, Classification(), {"kernel": Polynomial(2, 1, 1)}),
    "Regression": ("X", t, Regression(0.2), gaussian),
    "hard tube": ("X", t, Regression(0.2), {"C": math.inf, **gaussian}),
    "squared tube": ("sparse", t, Regression(0.2, "squared_epsilon_insensitive", False), {}),
    "own residual loss": ("X", t, Regression(loss=pinball), {"sample_weight": weights}),
    "NuClassification": ("X", labels, NuClassification(0.4), gaussian),
    "NuRegression": ("X", t, NuRegression(0.4), {"C": 2}),
    "OneClass": ("X", None, OneClass(0.3), gaussian),
    "Sphere": ("X", None, Sphere(0.3), {"sample_weight": weights}),
}
problems, solutions = {}, {}
for name, (points, targets, model, options) in PROBLEMS.items():
    problems[name] = Problem(POINTS[points], targets, model=model, **options)
    solution = solutions[name] = store(f"Solution {name}", solve(problems[name]), points)
    assert certify(solution).ok
    if name == type(model).__name__:  # each other problem is stored within its solution
        store(f"Problem {name}", problems[name], optimum=solution.objective)
        store(f"Certificate {name}", certify(solution))
assert solutions["monomials"].w is not None
base = problems["Classification"]
store("Solution textbook", solve(problems["weighted"], "textbook-smo"))
store("Solution supplied", svmopt.Solution(base, alpha=solutions["Classification"].alpha))
store("Certificate failed", certify(svmopt.Solution(base, alpha=np.ones(12), b=9)))
store("Sigmoid", svmopt.Sigmoid(0.5, -1))
store("Comparison", svmopt.compare(problems["Regression"]))
store("LeaveOneOut", svmopt.leave_one_out(problems["weighted"]))
for name in ("Classification", "Regression", "own residual loss"):
    path = svmopt.solve_path(problems[name], (0.05, 20))
    between = [(C, path.at(C)) for C in (0.05, 0.3, 1.7, 20)]
    at = [[C, facts(each.alpha), each.b, each.objective] for C, each in between]
    store(f"Path {name}", path, at=at)
try:
    solve(Problem(X, labels, C=math.inf))
except svmopt.NotSeparableError as error:
    store("NotSeparableError", error)

ESTIMATORS = {
    "SVC": ("X", "labels", {}),
    "SVC stacked": ("X", "y", {"C": 3, "class_weight": {0: 2}, "decision_function_shape": "ovo"}),
    "SVC hard": ("X", "y", {"C": math.inf}),
    "SVC probabilities": ("X", "y", {"probability": True, "random_state": 0}),
    "SVC two probabilities": ("X", "labels", {"probability": True, "random_state": 0}),
    "SVC sparse": ("sparse", "y", {"kernel": "linear"}),
    "SVC frame": ("frame", "y", {"warm_start": True, "time_limit": 600}),
    "SVC precomputed": ("K", "y", {"kernel": "precomputed"}),
    "SVC combined": ("X", "y", {"kernel": RBF(1) + 0.5 * Linear()}),
    "SVC monomials": ("far", "labels", {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}),
    "NuSVC": ("X", "y", {"nu": 0.4, "probability": True, "random_state": 0}),
    "LinearSVC": ("X", "y", {}),
    "LinearSVC l1": ("sparse", "y", {"penalty": "l1"}),
    "LinearSVC hinge": ("X", "labels", {"loss": "hinge", "fit_intercept": False}),
    "SVR": ("X", "t", {"kernel": "poly", "degree": 2}),
    "SVR hard": ("X", "t", {"C": math.inf}),
    "NuSVR": ("X", "t", {"kernel": "linear"}),
    "LinearSVR": ("X", "t", {"epsilon": 0.1}),
    "OneClassSVM": ("X", "y", {"nu": 0.3}),
}
fitted = {}
for name, (points, targets, options) in ESTIMATORS.items():
    model = getattr(estimators, name.split()[0])(**options)
    model.fit(POINTS[points], DATA[targets], sample_weight=weights)
    fitted[name] = store(name, model, points, targets=targets)
    assert svmopt.audit(model, POINTS[points], DATA[targets], sample_weight=weights).ok
assert not fitted["SVC stacked"]._certificates.whole
assert fitted["SVC hard"]._certificates.whole
assert fitted["SVC monomials"]._w is not None
store("Audit", svmopt.audit(fitted["SVC stacked"], X, y, sample_weight=weights))
store("Audit failed", svmopt.audit(fitted["SVR"], X, t + 1))
with warnings.catch_warnings(action="ignore"):
    store("Unfinished SVC", estimators.SVC(time_limit=1e-9).fit(X, y))

signs = np.where(y == 2, 1.0, -1.0)
A, s, C = cp.Parameter((12, 2), "X"), cp.Parameter(12, "y"), cp.Parameter((), "C", nonneg=True)
A.value, s.value, C.value = X, signs, 2
w, b, xi = cp.Variable(2, "w"), cp.Variable((), "b"), cp.Variable(12, "xi")
margin = (cp.multiply(s, A @ w + b) >= 1 - xi).set_label("alpha")
program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), [margin, xi >= 0])
program.solve("CLARABEL", ignore_dpp=True, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
assert store("Certificate program", certify(program)).ok
w.value = w.value + 0.5
assert not store("Certificate program failed", certify(program)).ok

small = {"X": X[:6], "y": labels[:6]}
PROOFS = {
    "exact": Problem(**small),
    "bounds": Problem(**small, **gaussian),
    "witness": Problem(X, labels, C=math.inf),
    "program": cp.Problem(
        cp.Maximize(b - cp.sum_squares(w)), [b <= np.array([1, 3]) @ w, w <= 0.75]
    ),
    "infeasible": cp.Problem(cp.Minimize(b), [b >= 1, b <= 0]),
    "unbounded": cp.Problem(cp.Minimize(b), [b <= 0]),
}
for name, problem in PROOFS.items():
    store(f"Proof {name}", prove(problem)).save(f"Proof-{name}.json")

n, d = sp.symbols("n d", positive=True)
M, u = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("y", n, 1)
v, c = sp.MatrixSymbol("w", d, 1), sp.MatrixSymbol("b", 1, 1)
loss = cp.sum(cp.pos(1 - cp.multiply(s, A @ w + b)))
hard = {"alpha": sp.DiagMatrix(u) * M * v + u * c - sp.OneMatrix(n, 1)}
DUALS = {
    "cvxpy": (dualize(program, sizes={"n": 12, "d": 2}), {}),
    "atoms": (dualize(cp.Problem(cp.Minimize(cp.norm1(w) + C * loss))), {"C": 3}),
    "sympy": (
        dualize(v.T * v / 2, [v, c], nonnegative=hard),
        {"X": [[0, 0], [2, 0]], "y": [-1, 1]},
    ),
}
for name, (dual, data) in DUALS.items():
    optimum = dual.to_cvxpy(**data).solve(solver="CLARABEL")
    store(f"Dual {name}", dual, data=data, optimum=optimum, latex=dual.latex())

store("Verdict refuted", claims.check_claim(lambda s: (s.alpha.sum(), s.w @ s.w)))
store("Verdict passed", claims.check_kernel(Linear(), features=1))
store("Verdict proved", claims.check_identity((n + d) ** 2, n**2 + 2 * n * d + d**2))
store("Verdict identity", claims.check_identity((n + d) ** 2, n**2 + d**2))
first = list(importlib.import_module("svmopt.testing.cases").CASES)[:2]
store("SolverReport", check_solver(lambda p: {"alpha": np.zeros(len(p.y))}, cases=first))
write_json("expected.json", expected)
write_json("data.json", {name: facts(value) for name, value in DATA.items()})

pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "t": t, "kind": labels}).to_csv("rows.csv", index=False)
FILES = {
    "classification": "--loss squared-hinge --C 2 --ignore t",
    "regression": "--epsilon 0.2 --kernel rbf --gamma 0.5 --label t --ignore kind",
    "nu-classification": "--nu 0.4 --kernel rbf --features u,v --standardize",
    "nu-regression": "--nu 0.4 -C 2 --label t --ignore kind",
    "one-class": "--nu 0.3 --kernel rbf --label kind",
    "sphere": "--nu 0.3 --kernel poly --degree 2 --coef0 1 --label kind",
}
files = {}
for name, options in FILES.items():
    file, flags = f"solution-{name}.json", ["--model", name, *options.split()]
    check = ["check", "rows.csv", *flags]
    assert CliRunner().invoke(app, [*check, "--method", "smo", "--save", file]).exit_code == 0
    report = json.loads(CliRunner().invoke(app, [*check, "--solution", file, "--json"]).stdout)
    supplied = report["methods"]["supplied"]  # of what rounding or wording decides, just the key
    supplied |= {"seconds": {}, "w_error": {}}
    supplied["kkt"]["worst_rows"] = {key: {} for key in supplied["kkt"]["worst_rows"]}
    report["data"]["notes"] = {}
    files[file] = {"flags": flags, "report": report}
write_json("files.json", files)
proving = "prove rows.csv --ignore t --save Proof-set-aside.json"
assert CliRunner().invoke(app, proving.split()).exit_code == 0


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, repr(p.default)] for p in found if p.name[0] != "_"]


SPECIAL = "__bool__ __call__ __add__ __radd__ __mul__ __rmul__ __truediv__ _repr_html_ _repr_latex_"
names = {}
for module in ["", ".models", ".estimators", ".claims", ".symbolic", ".plot", ".testing"]:
    module = importlib.import_module("svmopt" + module)
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}:{name}"
        error = inspect.isclass(value) and issubclass(value, Exception)
        names[path] = parameters(value) if not error or "Separable" in name else None
        if error or not inspect.isclass(value):
            continue
        own = {key for base in value.__mro__ if "svmopt" in base.__module__ for key in vars(base)}
        members = set(dir(value))
        if dataclasses.is_dataclass(value):
            members |= {field.name for field in dataclasses.fields(value)}
        for key in sorted(k for k in members if k[0] != "_" or k in own & set(SPECIAL.split())):
            member = getattr(value, key, None)  # scikit-learn's methods vary with its version
            ours = key in own and "request" not in key and (key[0] != "_" or key == "__call__")
            names[f"{path}.{key}"] = (
                parameters(member) if ours and inspect.isfunction(member) else None
            )
write_json("names.json", names)
flags = {
    name: {
        option: {
            "default": p.default,
            "switch": getattr(p, "is_flag", False),
            "multiple": p.multiple,
            "choices": list(type(p.default)) if isinstance(p.default, Enum) else [],
        }
        for p in command.params
        for option in p.opts
    }
    for name, command in typer.main.get_command(app).commands.items()
}
write_json("flags.json", flags)
