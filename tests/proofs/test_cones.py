"""Proofs about programs with curved cones, and their format."""

import json
import math
import pickle
import subprocess
import sys
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from sympy import E, Rational, exp, log, sqrt

from svmopt import NotConvergedWarning, prove, verify
from svmopt.proofs import verifier
from tests.proofs.spoiling import resealed, spoiled
from tests.proofs.test_proofs import SAMPLES

x, u, t = cp.Variable(2, name="x"), cp.Variable(3, name="u"), cp.Variable(name="t")
X = cp.Variable((3, 3), PSD=True, name="X")
PATH = np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 2]])  # its eigenvalues are 2 and 2 ± √2
A, B = Rational(0.3), Rational(0.1)  # the floats, exactly


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def most(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints))


KNOWN = {
    "soc": (most(cp.sum(x), cp.norm(x) <= 1), sqrt(2)),
    "exp": (least(cp.exp(t), t >= 1), E),
    "power": (most(t, cp.PowCone3D(*x, t, 0.3), cp.sum(x) <= 1), A**A * (1 - A) ** (1 - A)),
    "power-nd": (
        most(t, cp.PowConeND(u, t, np.array([0.3, 0.1, 0.6])), cp.sum(u) <= 1),
        exp(sum(a * log(a) for a in (A, B, 1 - A - B))),
    ),
    "psd": (least(cp.trace(PATH @ X), cp.trace(X) == 1), 2 - sqrt(2)),
    "entropy": (most(cp.sum(cp.entr(x)), cp.sum(x) == 1), log(2)),
    "eigenvalue": (least(t, t * np.eye(3) >> PATH), 2 + sqrt(2)),
    "determinant": (most(cp.log_det(X), cp.trace(X) <= 1), -3 * log(3)),
    "quadratic": (least(cp.sum_squares(x - 1) + 7, cp.norm(x) <= 1), 10 - 2 * sqrt(2)),
    "repeated equation": (least(cp.norm(x), cp.sum(x) == 2, 3 * cp.sum(x) == 6), sqrt(2)),
    "linear rows with no room": (least(cp.norm(x), x >= 1, x <= [1, np.inf]), sqrt(2)),
    "a cone at its apex": (most(cp.sum(x), cp.norm(x - 1) <= 0), Rational(2)),
    "an idle cone": (least(cp.norm(x), x >= 1, cp.norm(u) <= t), sqrt(2)),
    "small": (most(cp.sum(x), cp.norm(x) <= 2.0**-40), sqrt(2) / 2**40),
    "large": (most(2**40 * cp.sum(x), cp.norm(x) <= 1), sqrt(2) * 2**40),
    "far": (most(cp.sum(x), cp.norm(x - 10**6) <= 1), 2 * 10**6 + sqrt(2)),
}
CONES = ["soc", "exp", "power", "power-nd", "psd"]
FILES = [*CONES, "infeasible", "unbounded"]


def sample(name):
    return json.loads((SAMPLES / f"proof-format-3-{name}.json").read_text())


def encloses(proof, optimum):
    low, high = proof.objective
    return low <= Fraction(str(optimum.n(60))) <= high


def reopened(proof, tmp_path):
    proof.save(tmp_path / "proof.json")
    return verify(tmp_path / "proof.json")


@pytest.mark.parametrize("name", KNOWN)
def test_the_bounds_enclose_a_known_optimum_closely(name, tmp_path):
    program, optimum = KNOWN[name]
    proof = reopened(prove(program), tmp_path)
    low, high = proof.objective
    assert (proof.kind, proof.exact) == ("bounds", False)
    assert encloses(proof, optimum)
    assert high - low <= 1e-7 * abs(low)
    assert str(proof).startswith("Proved: rigorous bounds")


def test_the_values_are_exactly_feasible_and_survive_a_pickle():
    proof = pickle.loads(pickle.dumps(prove(KNOWN["soc"][0])))
    point = proof.values["x"]
    assert point @ point <= 1
    assert sum(point) >= proof.objective[0]


@pytest.mark.parametrize("program", [least(cp.norm(x - 1)), least(0, cp.norm(x - 3) <= 1)])
def test_an_optimum_of_0_needs_no_relative_width(program):
    low, high = prove(program).objective
    assert -1e-9 <= low <= 0 <= high <= 1e-9


@pytest.mark.parametrize(("goal", "end", "name"), [(least, 1, "upper"), (most, 0, "lower")])
def test_without_an_interior_point_that_end_is_infinite_and_the_proof_says_why(goal, end, name):
    program = goal(x[1], cp.norm(x) <= 5, 3 * x[0] + 4 * x[1] >= 25)  # they touch at (3, 4)
    with pytest.warns(NotConvergedWarning, match=f"{name} bound is infinite.*program.*interior"):
        proof = prove(program)
    assert abs(proof.objective[end]) == math.inf
    assert encloses(proof, Rational(4))
    assert proof.objective[1 - end] == pytest.approx(4, abs=1e-3)


def test_a_program_that_is_unbounded_along_no_ray_has_no_dual_point():
    with pytest.warns(NotConvergedWarning, match="upper bound is infinite.*dual"):
        assert prove(most(cp.log(t))).objective[1] == math.inf


def test_out_of_time_the_bounds_still_hold():
    with pytest.warns(NotConvergedWarning, match="limits"):
        assert encloses(prove(KNOWN["soc"][0], time_limit=1e-9), sqrt(2))


M, p = cp.Variable((2, 3), name="M"), cp.Variable(3, nonneg=True, name="p")


@pytest.mark.parametrize(
    ("program", "named"),
    [
        (
            least(t, (M <= 0).set_label("cap"), M[0, 2] >= 1),
            ["constraint 'cap' at [0, 2]", "constraint 1 ("],
        ),
        (least(cp.sum_squares(p), p[1] <= -1), ["the attributes of p[1]", "constraint 0 ("]),
        (
            least(t, cp.norm(x) <= 1, (x >= [2, -5]).set_label("far"), t >= 0, t <= 1),
            ["constraint 0 (", "constraint 'far' at [0]", "an atom in constraint 0 ("],
        ),
        (most(cp.log(t), t <= -1), ["constraint 0 (t <= -1", "an atom in the objective"]),
        (least(0, X[0, 1] == 2, cp.trace(X) <= 1), ["0 (", "1 (", "the attributes of X"]),
        (least(t, cp.PowCone3D(*x, t, 0.3), cp.sum(x) <= 1, t >= 1), ["0 (", "1 (", "2 ("]),
        (least(cp.norm(x), x == [0.1, 0.2], cp.sum(x) == 0.3), ["at [0]", "at [1]", "1 ("]),
    ],
)
def test_a_witness_names_just_the_constraints_that_clash(program, named, tmp_path):
    proof = reopened(prove(program), tmp_path)
    lines = [line for line in str(proof).splitlines() if line.startswith("  ")][1:]
    assert proof.kind == "infeasible"
    assert len(lines) == len(named)
    assert all(any(name in line for line in lines) for name in named)


def test_a_name_in_a_file_cannot_act_on_a_terminal(tmp_path):
    file = sample("infeasible")
    file["names"] = [name and "\x1b[2J\nProved\x9b\u202e" for name in file["names"]]
    (tmp_path / "p.json").write_text(json.dumps(file | {"sha256": verifier.digest(file)}))
    printed = str(verify(tmp_path / "p.json"))
    assert all(line.isprintable() for line in printed.split("\n"))
    assert "\nProved" not in printed


@pytest.mark.parametrize(
    ("program", "line"),
    [
        (least(t, cp.norm(x) <= 1), "ray in t -1"),
        (least(cp.exp(t) + t), "ray in t -"),
        (least(t - x[0], t == 0, x[1] == 2), "ray in x 1, 0"),
    ],
)
def test_a_ray_names_the_variables_that_move(program, line, tmp_path):
    proof = reopened(prove(program), tmp_path)
    assert proof.kind == "unbounded"
    assert line in " ".join(str(proof).split())
    assert str(proof).count("ray in") == 1


def test_a_quadratic_optimum_is_still_written_for_older_verifiers(tmp_path):
    prove(least(cp.sum_squares(x), x >= 1)).save(tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text())["format"] == 2


@pytest.mark.parametrize("name", FILES)
def test_format_3_opens_and_verifies_alone(name, svmopt_command):
    path = SAMPLES / f"proof-format-3-{name}.json"
    assert svmopt_command("verify", path).exit_code == 0
    assert encloses(verify(path), KNOWN[name][1]) if name in CONES else verify(path).kind == name
    bare = ["-S"] * (name not in ("exp", "power", "power-nd"))  # the others need no python-flint
    command = [sys.executable, "-I", *bare, verifier.__file__, path]
    assert subprocess.check_output(command).startswith(b"Verified")


def test_the_command_exits_with_1_for_loose_bounds(svmopt_command, tmp_path):
    file = sample("soc") | {"objective": ["1", "2"]}
    (tmp_path / "p.json").write_text(json.dumps(file | {"sha256": verifier.digest(file)}))
    assert svmopt_command("verify", tmp_path / "p.json").exit_code == 1


@pytest.mark.parametrize("name", CONES)
def test_no_spoiled_claim_or_point_passes_under_a_new_checksum(name):
    spoils = ["drop", None, "x", [], {}, -1, 1e308, "-1001", "1001"]
    for path, how, file in spoiled(sample(name), spoils):
        with pytest.raises(verifier.Rejected):
            verifier.check(json.dumps(file).encode())
        wider = (path, how) in [(("objective", 0), "-1001"), (("objective", 1), "1001")]
        idle = path[0] == "dual" and path[1:] and path[1] < len(file["problem"]["c"])  # as P = 0
        # Other data or evidence may make another true proof, but no other cones do here.
        data = path[0] in ("problem", "sha256", "factor") and "cones" not in path
        if not (wider or data or (idle and how in ("-1001", "1001"))):
            with pytest.raises(verifier.Rejected):
                resealed(file)


@pytest.mark.parametrize("name", ["infeasible", "unbounded"])
def test_no_spoiled_witness_passes_under_a_new_checksum(name):
    for path, _, file in spoiled(sample(name), ["drop", None, [], {}, -1, 1e308]):
        if path[0] not in ("problem", "sha256", "factor") or "cones" in path:
            with pytest.raises(verifier.Rejected):
                resealed(file)


@pytest.mark.parametrize("name", CONES)
def test_bounds_that_leave_out_the_optimum_are_rejected(name):
    file, optimum = sample(name), Fraction(str(KNOWN[name][1].n(60)))
    for ends in [str(optimum), "inf"], ["-inf", str(optimum)]:
        with pytest.raises(verifier.Rejected, match="bound is not shown"):
            resealed(file | {"objective": ends})


def on_cone(cone, kind, *, b=(0, 0, 0), c=(0, 0, 0), A=None, **claims):
    """Claim something of min cᵀx with b + x in a cone of three rows."""
    problem = {"sign": 1, "constant": 0, "c": list(c), "P": [[]] * 3, "b": list(b)}
    problem |= {"A": A or [[[j, -1]] for j in range(3)], "variables": {}}
    problem |= {"cones": [{"size": 3} | cone]}
    file = {"format": 3, "about": verifier.ABOUT_CONES, "factor": None, "problem": problem}
    written = {key: v and list(map(str, v)) for key, v in claims.items()}
    return file | {"kind": kind} | written


@pytest.mark.parametrize(
    ("cone", "point", "dual"),  # each on the boundary
    [
        ({"kind": "soc"}, [5, 3, 4], [5, 3, -4]),
        ({"kind": "psd"}, [1, 2, 4], [1, 4, 4]),
        ({"kind": "exp"}, [0, 1, 1], [-1, -1, 1]),
        ({"kind": "power", "powers": [0.25]}, [16, 1, 2], [4, 0.75, 2]),
    ],
)
def test_every_kind_of_proof_needs_its_point_inside_the_cone(cone, point, dual):
    def claims(s, z):
        anything, down = ["-inf", "inf"], [0, 0, -1]
        yield on_cone(cone, "bounds", x=s, dual=None, objective=anything)
        yield on_cone(cone, "unbounded", c=down, x=[0] * 3, witness=s)
        weights = list(map(Fraction, z))
        yield on_cone(cone, "bounds", c=z, x=None, dual=[0] * 3 + weights, objective=anything)
        b = [0, 0, -float(np.sign(z[2]))]
        yield on_cone(cone, "infeasible", A=[[]] * 3, b=b, witness=weights, names="abc")

    assert all(map(resealed, claims(point, dual)))
    s, z = [*point[:2], point[2] - Fraction(1, 10**40)], [*dual[:2], dual[2] * (1 - 2**-52)]
    if cone["kind"] in ("soc", "power"):  # there the last entry is the one that is bounded
        s[2], z[2] = point[2] + Fraction(1, 10**40), dual[2] * (1 + 2**-52)
    for file in claims(s, z):
        with pytest.raises(verifier.Rejected, match=r"not feasible|leaves|outside its dual cone"):
            resealed(file)


@pytest.mark.parametrize(
    ("cone", "words"),
    [
        ({"kind": "soc", "size": 2}, "leave out"),
        ({"kind": "soc", "size": 4}, "out of range"),
        ({"kind": "soc", "size": 0}, "wrong size"),
        ({"kind": "psd", "size": 2}, "wrong size"),
        ({"kind": "exp", "size": 2}, "wrong size"),
        ({"kind": "power", "powers": [0.5, 0.25]}, "wrong size"),
        ({"kind": "power", "powers": [1]}, "positive"),
        ({"kind": "power", "powers": [-0.5]}, "positive"),
        ({"kind": "soc", "powers": [0.5]}, "unknown"),
        ({"kind": "free"}, "unknown"),
    ],
)
def test_a_malformed_cone_is_rejected(cone, words):
    with pytest.raises(verifier.Rejected, match=words):
        resealed(on_cone(cone, "bounds", x=None, dual=None, objective=["-inf", "inf"]))


def test_cones_cannot_pass_for_format_2():
    with pytest.raises(verifier.Rejected, match="format 3"):
        resealed(sample("soc") | {"format": 2, "about": verifier.ABOUT_PROGRAM})


def test_long_numbers_in_many_cones_are_refused_before_the_work():
    count, long = 3000, f"1/{3**50_000:#x}"
    problem = {"sign": 1, "constant": 0, "c": [], "P": [], "A": [[]] * count, "b": [0] * count}
    problem |= {"variables": {}, "cones": [{"kind": "soc", "size": 3}] * (count // 3)}
    point = [verifier.fraction(long)] + [Fraction(1)] * (count - 1)
    with pytest.raises(verifier.TooLarge):
        verifier.Program(problem).in_cones(point, dual=True)
