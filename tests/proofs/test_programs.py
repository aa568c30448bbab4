import json
import math
import subprocess
import sys
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

from svmopt import (
    RBF,
    InputError,
    NotConvergedWarning,
    NotConvexError,
    Problem,
    certify,
    models,
    prove,
    solve,
    verify,
)
from svmopt.programs.conic import Result
from svmopt.proofs import quadratic, verifier
from tests.exact import exact, minimum
from tests.problems import blobs
from tests.proofs.spoiling import resealed, spoiled
from tests.proofs.test_proofs import SAMPLES

KINDS = ["exact", "bounds", "infeasible", "unbounded"]


def sample(kind):
    return json.loads((SAMPLES / f"proof-format-2-{kind}.json").read_text())


@pytest.mark.parametrize("cold", [False, True])
def test_degenerate_programs_agree_with_a_tableau_from_any_guess(cold, monkeypatch):
    rng, kinds = np.random.default_rng(int(cold)), set()

    def noise(data, *_):
        return Result("", *(rng.integers(-1, 2, len(v)) * 1.0 for v in (data.c, data.b)), data.b)

    if cold:
        monkeypatch.setattr(quadratic, "solved", noise)
    for _ in range(50):
        n, m = rng.integers(1, 5, 2)
        F, A = rng.integers(-1, 2, (rng.integers(3), n)), rng.integers(-2, 3, (m, n))
        A = np.vstack([A, A[0] + A[-1]]) * rng.choice([1, 0.1])
        b = A @ rng.integers(0, 2, n) + rng.choice([0, 0, 0, -1, 1], m + 1)
        P, c, k = F.T @ F, rng.integers(-2, 2, n), rng.integers(m + 1)
        x = cp.Variable(n, name="x", nonneg=True)
        rows = [A[k:] @ x >= b[k:], *([A[:k] @ x == b[:k]] if k else [])]
        proof = prove(cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(P)) / 2 + c @ x), rows))
        P, c, A, b = map(exact, (P, c, np.vstack([A, -A[:k]]), np.append(b, -b[:k])))
        best, feasible = minimum(P, c, A, b), minimum(0 * P, 0 * c, A, b) is not None
        kinds.add(proof.kind)
        if best is None:
            assert proof.kind == ("unbounded" if feasible else "infeasible")
        else:
            assert proof.objective == (Fraction(str(best)),) * 2
    assert kinds == {"exact", "infeasible", "unbounded"}


def test_a_maximum_comes_with_values_by_name_and_shape(tmp_path):
    M, s, t = cp.Variable((2, 3), name="M"), cp.Variable(name="a\x1b"), cp.Variable(name="a\x1b")
    target = np.arange(6).reshape(2, 3)
    objective = cp.Maximize(7 - cp.sum_squares(3 * M - target) + s - t)
    prove(cp.Problem(objective, [3 * s <= 1, t >= 2])).save(tmp_path / "p.json")
    proof = verify(tmp_path / "p.json")
    assert proof.objective == (Fraction(16, 3),) * 2
    assert (3 * proof.values["M"]).tolist() == target.tolist()
    assert (proof.values["a\x1b"], proof.values["a\x1b#2"]) == (Fraction(1, 3), 2)
    assert "maximum" in str(proof)
    assert "\x1b" not in str(proof)
    assert M.value is None


def test_a_program_needs_no_constraints():
    x = cp.Variable(2)
    bowl = cp.quad_form(x, np.ones((2, 2)))
    assert prove(cp.Problem(cp.Minimize(bowl + cp.sum(x)))).objective[0] == Fraction(-1, 4)
    assert prove(cp.Problem(cp.Minimize(bowl + x[0]))).witness == (-1, 1)
    assert prove(cp.Problem(cp.Minimize(0 * x[0]))).objective == (0, 0)


def test_rounded_data_can_be_exactly_infeasible():
    x = cp.Variable(2)
    proof = prove(cp.Problem(cp.Minimize(x[0]), [x == [0.1, 0.2], cp.sum(x) == 0.3]))
    assert (proof.kind, proof.objective, proof.values) == ("infeasible", None, None)
    assert "Rounded data" in str(proof)


def test_a_ray_without_a_feasible_point_is_not_unboundedness():
    x = cp.Variable(2)
    assert prove(cp.Problem(cp.Minimize(x[0]), [x[1] >= 1, x[1] <= 0])).kind == "infeasible"


def test_other_kernels_sizes_and_false_convexity_are_refused():
    x = cp.Variable(2)
    with pytest.raises(InputError, match="20,000"):
        prove(cp.Problem(cp.Minimize(cp.sum(cp.Variable(20_001)))))
    with pytest.raises(InputError, match="linear kernel"):
        prove(Problem(*blobs(6), kernel=RBF(1), model=models.Regression()))
    for P in [[1, 1], [1, 1 - 2**-53]], [[1, 0], [0, -1e-300]]:
        with pytest.raises(NotConvexError):
            prove(cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(np.array(P))))))


@pytest.mark.parametrize("sign", [1, -1])
def test_out_of_time_the_bounds_hold_in_the_users_sense(sign):
    x, goal = cp.Variable(2), cp.Minimize if sign > 0 else cp.Maximize
    program = cp.Problem(goal(sign * (cp.sum_squares(x) - 4 * x[0])), [x <= 1])
    with pytest.warns(NotConvergedWarning):
        proof = prove(program, time_limit=1e-9)
    assert (proof.kind, proof.exact) == ("bounds", False)
    assert -math.inf < proof.objective[0] <= -3 * sign <= proof.objective[1] < math.inf


@pytest.mark.parametrize(
    "model",
    [
        models.Classification(loss="squared_hinge"),
        models.Classification(penalty="l1"),
        models.Classification(intercept=False),
        models.Regression(),
        models.Regression(loss="squared_epsilon_insensitive"),
        models.NuClassification(0.5),
        models.NuRegression(0.5),
        models.OneClass(0.5),
        models.Sphere(0.5),
    ],
    ids=repr,
)
def test_every_linear_model_is_proved_inside_its_certificate(model):
    X, y = blobs(16)
    unlabelled = isinstance(model, models.OneClass | models.Sphere)
    problem = Problem(X + 3, None if unlabelled else y, model=model)
    proof, solution = prove(problem), solve(problem, tol=1e-10)
    certificate = certify(solution)
    assert certificate.dual - 1e-12 <= proof.objective[0] <= certificate.primal + 1e-12
    assert np.array(proof.w, float) == pytest.approx(solution.w, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_format_2_opens_and_verifies_alone(kind, svmopt_command):
    path = SAMPLES / f"proof-format-2-{kind}.json"
    report = json.loads(svmopt_command("verify", path, "--json").stdout)
    assert (report["kind"], report["ok"]) == (kind, kind != "bounds")
    assert report["objective"] == sample(kind).get("objective")
    assert b"Verified" in subprocess.check_output(
        [sys.executable, "-I", "-S", verifier.__file__, path]
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_spoiled_file_is_rejected_and_no_claim_rests_on_the_checksum(kind):
    spoils = ["drop", None, "x", [], {}, -1, 1e308, "-1001", "1001"]
    for path, how, file in spoiled(sample(kind), spoils):
        with pytest.raises(verifier.Rejected):
            verifier.check(json.dumps(file).encode())
        # Other data, other evidence or a wider bound may make another true proof.
        may_hold = {"problem", "sha256", "factor"} | ({"x"} if kind == "unbounded" else set())
        wider = kind == "bounds" and (path, how) in [
            (("objective", 0), "-1001"),
            (("objective", 1), "1001"),
        ]
        if path[0] not in may_hold and not wider:
            with pytest.raises(verifier.Rejected):
                resealed(file)


def forged(kind, changes, **claims):
    """Claim something of min x₀² + x₁ with x₁ ≥ 0 and x₀ ≤ 1, or of a change to it."""
    problem = {"sign": 1, "constant": 0, "c": [0, 1], "P": [[[0, 2]], []], "equalities": 0}
    problem |= {"b": [0, 1], "A": [[[1, -1]], [[0, 1]]], "variables": {}} | changes
    file = {"format": 2, "about": verifier.ABOUT_PROGRAM, "factor": None, "problem": problem}
    return file | {"kind": kind} | {key: text and text.split() for key, text in claims.items()}


TRUE = {"x": "0 0", "z": "1 0", "objective": "0 0"}


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (forged("exact", {"P": [[[0, -2]], []]}, **TRUE), "negative diagonal"),
        (forged("exact", {"P": [[[0, 1], [1, 2]], [[0, 2], [1, 1]]]}, **TRUE), "semidefinite"),
        (forged("exact", {"P": [[[0, 1], [1, 2]], []]}, **TRUE), "symmetric"),
        (forged("exact", {"P": [[[0, -2], [0, 2]], []]}, **TRUE), "twice"),
        (forged("exact", {"P": [[[-1, 2]], []]}, **TRUE), "out of range"),
        (forged("exact", {"equalities": 2}, **TRUE), "not feasible"),
        (forged("exact", {"note": 1}, **TRUE), "unknown"),
        (forged("exact", {"c": [0] * 20_001}, **TRUE), "too large"),
        (forged("exact", {}, **TRUE, witness="1"), "unknown"),
        (forged("exact", {}, x="0 1", z="1 0", objective="1 1"), "complementary"),
        (forged("exact", {}, x="1 0", z="1 -2", objective="1 1"), "negative"),
        (forged("bounds", {}, x=None, dual=None, objective="0 inf"), "lower bound"),
        (forged("bounds", {"sign": -1}, x="0 1", dual=None, objective="-inf 1"), "upper bound"),
        (forged("infeasible", {"A": [[], []]}, witness="0 -1"), "negative"),
        (forged("infeasible", {}, witness="0 0"), "no contradiction"),
        (forged("unbounded", {}, x="0 0", witness="0 -1"), "leaves"),
        (forged("unbounded", {"c": [1, 1]}, x="0 0", witness="-1 0"), "for ever"),
        (forged("unbounded", {"c": [0, -1]}, x="2 0", witness="0 1"), "not feasible"),
    ],
)
def test_each_condition_of_a_proof_is_needed(file, words):
    assert resealed(forged("exact", {}, **TRUE))
    with pytest.raises(verifier.Rejected, match=words):
        resealed(file)


def test_the_command_takes_the_model_flags(svmopt_command, tmp_path):
    data, saved = tmp_path / "line.csv", tmp_path / "p.json"
    data.write_text("x,t\n0,0\n3,2\n")
    flags = ["--model", "regression", "--epsilon", "0.5", "--json", "--save", saved]
    report = json.loads(svmopt_command("prove", data, *flags).stdout)
    assert (report["objective"], report["w"]) == (["1/18"] * 2, ["1/3"])
    assert report["values"]["b"] == "1/2"
    assert svmopt_command("verify", saved).exit_code == 0
