import ast
import copy
import functools
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import flint
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from svmopt import (
    RBF,
    InputError,
    Linear,
    NotConvergedWarning,
    NotConvexError,
    NotOptimalError,
    Polynomial,
    Precomputed,
    Problem,
    certify,
    prove,
    solve,
    verify,
)
from svmopt.proofs import prover, verifier
from svmopt.solving.pipeline import attempt
from svmopt.testing.cases import CASES, case_problem
from tests.effort import effort
from tests.problems import blobs, exact_gram, exactly, small_problems
from tests.proofs.spoiling import places

SAMPLES = Path(__file__).parents[1] / "samples"
RATIONAL = [Linear(), Linear(), Polynomial(2, 0.5, 1.0)]
FILES = {
    kind: json.loads((SAMPLES / f"proof-format-1-{kind}.json").read_text())
    for kind in ["exact", "bounds", "witness"]
}


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if "objective" in case["expect"]]
)
def test_every_convex_case_is_proved_and_verified(name, tmp_path):
    expect, problem = CASES[name]["expect"], case_problem(name)
    prove(problem).save(tmp_path / "proof.json")
    proof, right = verify(tmp_path / "proof.json"), Fraction(expect["objective"])
    lower, upper = proof.objective
    if isinstance(problem.kernel, RBF):
        assert (proof.exact, proof.alpha, proof.undecided) == (False, None, ())
        assert 0 < upper - lower < 1e-20 * lower
        assert proof.support == tuple(solve(problem).support)
    if isinstance(problem.kernel, RBF) or name in ("small-units", "no-free-support-vector"):
        assert abs(lower / right - 1) < 1e-12
        return
    assert proof.exact
    assert lower == upper == right
    assert proof.alpha_unique == (name != "many-optimal-multipliers")
    for key, found in [("w", proof.w), ("b", proof.b_interval), ("support", proof.support)]:
        assert key not in expect or list(found) == list(map(Fraction, expect[key]))


@settings(max_examples=effort(100, long=200))
@given(small_problems(RATIONAL, costs=(0.25, 1.0, 64.0, math.inf)), st.booleans())
def test_problems_full_of_ties_are_proved_from_any_start(problem, cold):
    with pytest.MonkeyPatch.context() as patch:
        if cold:
            patch.setattr(prover, "_guess", lambda *_: (prover.exact(0 * problem.y), 0))
        proof = prove(problem)
    K, y = exact_gram(problem), exactly(problem.y)
    beta = y * np.array(proof.witness or proof.alpha)
    assert proof.exact
    if proof.witness:
        assert (beta @ K @ beta, sum(beta), sum(abs(beta))) == (0, 0, 2)
        return
    for b in proof.b_interval:  # the primal, at either end, meets the dual
        slack = np.maximum(1 - y * (K @ beta + b), 0) @ exactly(problem.sample_weight)
        primal = beta @ K @ beta / 2 + (slack and Fraction(problem.C) * slack)
        assert primal == proof.objective[0] == sum(proof.alpha) - beta @ K @ beta / 2

    # A linear program measures the optimal set of α in a random direction.
    alpha, best = cp.Variable(len(y)), np.array(proof.alpha, float)
    same = [
        (K * y).astype(float) @ (alpha - best) == 0,
        problem.y @ alpha == 0,
        cp.sum(alpha) == best.sum(),
    ]
    box = [alpha >= 0, alpha <= min(problem.C, 1e4) * problem.sample_weight]
    direction = np.random.default_rng(0).normal(size=len(y)) @ alpha
    width = sum(
        cp.Problem(cp.Maximize(sign * direction), same + box).solve("HIGHS") for sign in (1, -1)
    )
    assert proof.alpha_unique == (width < 1e-8)


@settings(max_examples=60)
@given(small_problems([RBF(0.25)], costs=(0.25, 4.0, math.inf)))
def test_gaussian_verdicts_agree_with_an_interior_point(problem):
    proof = prove(problem)
    if proof.witness:
        i, j = np.flatnonzero(proof.witness)
        assert np.array_equal(problem.X[i], problem.X[j])
        return
    solution = solve(problem, "dual", tol=1e-7)  # it has α > 0 wherever any optimum does
    assert (
        certify(solution).dual
        <= proof.objective[0]
        <= proof.objective[1]
        <= certify(solution).primal
    )
    assert set(proof.support) <= set(solution.support) <= {*proof.support, *proof.undecided}


@pytest.mark.parametrize("kernel", [Linear(), RBF(1 / 30)])
def test_breast_cancer_is_proved_inside_its_certificate(kernel):
    X, y = load_breast_cancer(return_X_y=True)
    rows = slice(effort(250, long=len(y)))
    solution = solve(Problem(scale(X)[rows], y[rows], kernel=kernel))
    proof, certificate = prove(solution), certify(solution)
    assert certificate.dual < proof.objective[0] <= proof.objective[1] < certificate.primal
    assert (proof.support, proof.undecided) == (tuple(solution.support), ())


def test_a_margin_too_thin_for_floating_point_is_proved_to_exist():
    proof = prove(Problem([[0, 0], [2, 2], [1, 1 + 2**-52]], [0, 0, 1], C=math.inf))
    assert proof.objective[0] == 4 * 2**104


def test_a_precomputed_matrix_must_be_exactly_semidefinite():
    (X, y), base = blobs(30), case_problem("base")
    assert prove(Problem(base.X @ base.X.T, base.y, kernel=Precomputed())).objective[0] == Fraction(
        10, 49
    )
    assert prove(Problem(RBF(1)(X, X), y, kernel=Precomputed())).exact
    with pytest.raises(NotConvexError, match="low-rank"):
        prove(Problem(X @ X.T, y, kernel=Precomputed()))


def test_out_of_time_it_says_so_and_gives_true_bounds():
    with pytest.warns(NotConvergedWarning, match="NO proof"):
        proof = prove(case_problem("base"), time_limit=1e-9)
    assert (proof.exact, proof.alpha, proof.support) == (False, None, None)
    assert proof.objective[0] < Fraction(10, 49) < proof.objective[1]


@pytest.mark.parametrize(
    "problem",
    [
        case_problem("indefinite-kernel"),
        Problem(*blobs(5001)),
        Problem(*blobs(3000), kernel=RBF(1)),
        Problem(*blobs(4), kernel=Polynomial(200)),
    ],
)
def test_what_cannot_be_proved_is_refused(problem):
    with pytest.raises(InputError):
        prove(problem)


@settings(max_examples=effort(750, long=1500))
@given(
    st.sampled_from(list(FILES)),
    st.data(),
    st.sampled_from(["nudge", "drop", None, "x", [], -1, 1e308, "1e999999999"]),
)
def test_a_spoiled_proof_is_rejected_and_no_claim_rests_on_the_checksum(kind, data, how):
    file = copy.deepcopy(FILES[kind])
    *path, last = data.draw(st.sampled_from(list(places(file))))
    holder = file
    for key in path:
        holder = holder[key]
    old = holder[last]
    if how == "drop":
        del holder[last]
    elif how == "nudge" and isinstance(old, str) and old[-1].isdigit() and last != "sha256":
        inwards = -1 if (path, last) == (["objective"], 1) else 1
        holder[last] = str(Fraction(old) + inwards * Fraction(1, 10**30))
    else:
        holder[last] = (
            (not old if isinstance(old, bool) else old + 1)
            if how == "nudge" and isinstance(old, int | float)
            else how
        )
    if file == FILES[kind]:
        return
    with pytest.raises(verifier.Rejected):
        verifier.check(json.dumps(file).encode())
    # Other data, or other evidence, may make another true proof. A changed claim cannot.
    if [*path, last][0] not in ("problem", "sha256", "uniqueness", "b"):
        with pytest.raises(verifier.Rejected):
            verifier.check(json.dumps(file | {"sha256": verifier.digest(file)}).encode())


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("path", [[], ["problem"], ["problem", "kernel"]])
def test_a_field_that_would_go_unchecked_is_rejected(kind, path):
    file = copy.deepcopy(FILES[kind])
    functools.reduce(dict.get, path, file)["degree"] = 3
    with pytest.raises(verifier.Rejected, match="'degree' is unknown"):
        verifier.check(json.dumps(file | {"sha256": verifier.digest(file)}).encode())


def test_a_file_that_another_program_has_rewritten_still_verifies():
    text = json.dumps(FILES["exact"], indent=2, sort_keys=True).replace(".0", "")
    assert verifier.check(text.encode()) == FILES["exact"]


@pytest.mark.parametrize(
    ("n", "d", "kernel", "alpha"),
    [
        (1400, 1, {"name": "poly", "gamma": 1, "degree": 200, "coef0": -1}, "0"),
        (2, 20_000, {"name": "linear"}, hex(2**290_000)),
        (3000, 1, {"name": "poly", "gamma": 1, "degree": 200, "coef0": 1}, "1"),
    ],
    ids=["semidefinite", "wide", "powers"],
)
def test_a_small_file_that_asks_for_much_work_is_refused(n, d, kernel, alpha):
    X, y = [[i % 1000 + 1] * d for i in range(n)], [-1, 1] * (n // 2)
    problem = {"X": X, "y": y, "weights": [1] * n, "C": "inf", "kernel": kernel}
    file = FILES["bounds"] | {"problem": problem, "alpha": [alpha] * n}
    file |= {"factor": None} if kernel.get("coef0") == -1 else {}
    with pytest.raises(verifier.TooLarge):
        verifier.check(json.dumps(file).encode())


@pytest.mark.parametrize("x", [2.0**61, 2.0**-61])
def test_powers_of_two_do_not_meet_the_prime(x):
    proof = prove(Problem([[1], [x]], [0, 1], C=math.inf))
    assert proof.objective[0] == 2 / (Fraction(x) - 1) ** 2


def test_thousands_of_tied_rows_keep_the_exact_optimum():
    proof = prove(Problem([[-1], [1]] * 800, [0, 1] * 800))
    assert (proof.objective, proof.alpha_unique) == ((Fraction(1, 2),) * 2, False)


def test_pivots_finish_what_smo_cannot():
    X = np.array([[1], [-2], [-1], [0], [2]]) * 2.0**35
    problem = Problem(X, [1, -1, 1, -1, 1], sample_weight=[1, 1, 2, 1, 1], C=0.25)
    assert prove(problem, time_limit=20).exact


def test_a_false_claim_of_uniqueness_is_rejected():
    file = prove(case_problem("many-optimal-multipliers"))._content | {"alpha_unique": True}
    for alpha, support in [(["1/4"] * 4, [0, 1, 2, 3]), (["1/2", "0", "1/2", "0"], [0, 2])]:
        forged = file | {"alpha": alpha, "support": support, "uniqueness": ["0"] * 4}
        with pytest.raises(verifier.Rejected, match="not shown"):
            verifier.check(json.dumps(forged).encode())


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:-20], "cut off"),
        (lambda text: text.replace('"w"', '"v"'), "'v' is unknown"),
        (
            lambda text: text.replace(
                '"linear"', '"poly", "gamma": 1, "coef0": 1, "degree": 10000000000'
            ),
            "too large",
        ),
        (lambda text: text.replace("10/49", "0x" + "f" * 10**6), "too large"),
        (lambda text: text.replace("{", '{"objective": ["7", "7"], ', 1), "twice"),
        (lambda text: text.replace("8/49", "8/0"), "not a fraction"),
        (lambda text: text.replace('"8/49", ', ""), "alpha needs 6"),
        (lambda text: "[" * 10**6, "malformed"),
    ],
)
def test_a_damaged_file_is_rejected_with_the_reason(spoil, words, tmp_path):
    (tmp_path / "p.json").write_text(spoil(json.dumps(FILES["exact"])))
    with pytest.raises(NotOptimalError, match=words):
        verify(tmp_path / "p.json")


def test_the_verifier_stands_alone():
    nodes = ast.walk(ast.parse(Path(verifier.__file__).read_text(encoding="utf-8")))
    assert not any(
        "svmopt" in ast.unparse(x) for x in nodes if isinstance(x, ast.Import | ast.ImportFrom)
    )
    command = [sys.executable, "-I", "-S", verifier.__file__, SAMPLES / "proof-format-1-exact.json"]
    assert subprocess.check_output(command, text=True) == "Verified: 10/49 <= optimum <= 10/49\n"


@pytest.mark.parametrize("kind", FILES)
def test_proof_format_1_opens(svmopt_command, kind):
    assert svmopt_command("verify", SAMPLES / f"proof-format-1-{kind}.json").exit_code == 0


def test_the_commands_prove_save_and_verify(svmopt_command):
    result = svmopt_command("prove", SAMPLES / "base.csv", "--save", "p.json")
    assert (result.exit_code, "10/49" in result.stdout) == (0, True)
    Path("x.csv").write_text("0,0,a\n4,2,a\n1,3,b\n3,-1,b\n")
    assert svmopt_command("prove", "x.csv", "--C", "inf", "--save", "w.json").exit_code == 3
    assert json.loads(svmopt_command("verify", "w.json", "--json").stdout)["witness"] == ["1/2"] * 4
    assert [svmopt_command("verify", name).exit_code for name in ("p.json", "x.csv", "absent")] == [
        0,
        1,
        2,
    ]


def test_a_slow_compilation_does_not_hide_a_refusal(monkeypatch):
    clock = [0.0]

    def compiling(*args):
        clock[0] = 1000.0  # the first solve takes this long, and later ones no time
        return attempt(*args)

    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    monkeypatch.setattr(prover, "attempt", compiling)
    with pytest.raises(InputError, match="support vectors"):
        prove(Problem(*blobs(3000), kernel=RBF(1)))


def test_threads_prove_at_once_as_they_do_alone():
    problems = [Problem(*blobs(n), kernel=RBF(1)) for n in (20, 24, 28)]
    alone, bits = [prove(problem).objective for problem in problems], flint.ctx.prec
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            assert [proof.objective for proof in pool.map(prove, problems)] == alone
    finally:
        sys.setswitchinterval(interval)
    assert flint.ctx.prec == bits


def test_huge_fractions_print(svmopt_command):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14, 14)) * 10.0 ** rng.integers(-200, 1, (14, 14)) + np.eye(14)
    proof = prove(Problem(X, np.arange(14) % 2, C=100))
    value = proof.objective[0]
    assert value.denominator > 10**4300
    assert [int(Decimal(part)) for part in str(value).split("/")] == [*value.as_integer_ratio()]
    assert repr(proof.alpha).startswith("(Fraction(")
    assert "≈" in repr(proof) == str(proof)
    proof.save("proof.json")
    assert svmopt_command("verify", "proof.json").exit_code == 0
    assert json.loads(svmopt_command("verify", "proof.json", "--json").stdout)["exact"]
    command = [sys.executable, "-I", "-S", verifier.__file__, "proof.json"]
    assert subprocess.check_output(command, text=True).startswith("Verified: 0x")
