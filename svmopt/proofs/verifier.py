"""Check a proof file. This module stands alone: ``python verifier.py proof.json``.

It needs the standard library, and python-flint's balls for the Gaussian kernel and for exponential
and power cones. With βᵢ = αᵢyᵢ, the score of row i is fᵢ = Σⱼ βⱼKᵢⱼ, and the b that puts it on its
margin is its *kink* yᵢ − fᵢ. That is format 1. Format 2 is about a quadratic program, and format 3
about a program with any cones: see `Program`.
"""

import argparse
import hashlib
import json
import math
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from operator import mul, sub
from typing import Any

ABOUT = (
    "An SVM proof about the float64 numbers under 'problem', each taken as the exact value it is."
)
ABOUT_PROGRAM = (
    "A proof about the float64 numbers under 'problem', each taken as the exact value it is: "
    "minimise x'Px/2 + c'x + constant with b - Ax = 0 on the first 'equalities' rows and >= 0 on "
    "the rest. The objective reported is sign times that."
)
ABOUT_CONES = (
    "A proof about the float64 numbers under 'problem', each taken as the exact value it is: "
    "minimise x'Px/2 + c'x + constant with b - Ax in the 'cones', which take its rows in order. "
    "The objective reported is sign times that. Names are for the reader, and are not proved."
)
MAX_UNKNOWNS = 20_000  # a program's variables and constraints
MAX_BYTES, MAX_ROWS, MAX_ENTRIES = 2**27, 5_000, 2_000_000
MAX_BITS = 300_000  # of a fraction, or of a common denominator
MAX_KERNEL_BITS = 20_000
MAX_WORK = 2e10  # products of 30-bit digits, which take about a minute
GAUSSIAN_BITS = 320
CONE_BITS = 320  # of a logarithm's ball: it decides any point that floating point could aim at
ROUNDED_BITS = 128  # of a matrix's largest entry, which show any eigenvalue that a solver could
EXACT_POWER_BITS = 10_000  # a product of whole powers no longer than this takes under 1 ms
PRIME = 1414213562373095051  # with no pattern in binary, so that data seldom meets it
LINEAR = ("zero", "nonneg")  # the cones that are not curved
_FRACTION = re.compile(r"(-?(?:0x[0-9a-f]+|[0-9]{1,4000}))(?:/(0x[0-9a-f]+|[0-9]{1,4000}))?")
_PARAMETERS = {"linear": "", "precomputed": "", "rbf": "gamma", "poly": "gamma degree coef0"}
_TURN = threading.Lock()  # python-flint has one precision for all threads


def _free_turn() -> None:
    """Start a forked child with a free turn, as the thread that had it is not there to end it."""
    global _TURN
    _TURN = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_turn)


class Rejected(Exception):
    """The file is not a valid proof."""


class TooLarge(Rejected):
    """Checking the file would take too much time or memory."""


def need(condition: Any, reason: str) -> None:
    """Reject the proof unless the condition holds."""
    if not condition:
        raise Rejected(reason)


def afford(amount: float, limit: float = MAX_WORK) -> None:
    """Refuse a step, before it is taken, that would pass a limit."""
    if amount > limit:
        raise TooLarge("the problem or its numbers are too large to check")


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Take one step in balls of so many bits. Other threads wait, so keep it short."""
    from flint import ctx

    with _TURN, ctx.workprec(bits):
        yield


def digits(*numbers: int) -> float:
    """Return the length of the longest, in the 30-bit digits that Python multiplies."""
    return 1 + max(map(int.bit_length, numbers)) / 30


def fields(holder: Any, names: str) -> None:
    """Insist on just these fields, as any other would be a claim that goes unchecked."""
    for name in sorted(set(holder) ^ set(names.split())):
        need(
            False, f"the field {name[:40]!a} " + ("is unknown" if name in holder else "is missing")
        )


def fraction(text: Any) -> Fraction:
    """Read "p/q", in decimal or hexadecimal. There are no exponents, which could exhaust memory."""
    afford(len(str(text)), MAX_BITS / 2)
    match = isinstance(text, str) and _FRACTION.fullmatch(text)
    if not match or not int(match[2] or "1", 0):
        raise Rejected(f"{ascii(text)[:40]} is not a fraction such as 10/49")
    return Fraction(int(match[1], 0), int(match[2] or "1", 0))


def fractions(proof: dict[str, Any], key: str, length: int) -> list[Fraction]:
    """Read a field that lists fractions."""
    need(type(proof[key]) is list and len(proof[key]) == length, f"{key} needs {length} entries")
    afford(sum((len(str(text)) / 8) ** 2 for text in proof[key]))
    return [fraction(text) for text in proof[key]]


def exactly(value: Any) -> Fraction:
    """Return the exact value of a float64."""
    need(type(value) in (int, float) and math.isfinite(value), "the problem holds a non-number")
    return Fraction(float(value))


def over_one(values: list[Fraction]) -> tuple[list[int], int]:
    """Return whole numerators, and their common denominator."""
    common, longest = 1, digits(0, *(value.numerator for value in values))
    for denominator in {value.denominator for value in values}:
        common = math.lcm(common, denominator)
        afford(common.bit_length(), MAX_BITS)
        afford(len(values) * (digits(common) + longest), MAX_BYTES)
        afford(len(values) * digits(common) * longest)
    return [value.numerator * (common // value.denominator) for value in values], common


class Statement:
    """The problem. Kᵢⱼ is within `error` of entry(i, j)/unit; only the Gaussian has an error."""

    def __init__(self, problem: dict[str, Any]) -> None:
        fields(problem, "X y weights C kernel")
        X, kernel = problem["X"], problem["kernel"]
        need(type(X) is list and {type(row) for row in X} == {list}, "X must be a list of rows")
        need(kernel["name"] in _PARAMETERS, "the kernel is unknown")
        fields(kernel, "name " + _PARAMETERS[kernel["name"]])
        self.n, self.d, self.name = len(X), len(X[0]), kernel["name"]
        afford(max(self.n / MAX_ROWS, self.n * self.d / MAX_ENTRIES), 1)
        need(all(len(row) == self.d for row in X), "the rows of X differ in length")
        flat, self.scale = over_one([exactly(x) for row in X for x in row])
        self.X = [flat[i * self.d : (i + 1) * self.d] for i in range(self.n)]
        self.y = [int(exactly(label)) if label in (-1, 1) else 0 for label in problem["y"]]
        weights, self.hard = [exactly(k) for k in problem["weights"]], problem["C"] == "inf"
        need(len(self.y) == len(weights) == self.n and all(self.y), "y must be ±1 for each row")
        need(min(weights) >= 0 and (self.hard or exactly(problem["C"]) > 0), "a cost is negative")
        self.C = [k and (math.inf if self.hard else k * exactly(problem["C"])) for k in weights]
        self.rows = [i for i in range(self.n) if weights[i]]  # the others are absent
        need({self.y[i] for i in self.rows} == {-1, 1}, "a class is missing")

        self.bits = 2 * max(map(abs, flat)).bit_length() + 32
        self.cost = self.d * (15 + digits(*flat) ** 2)  # the work of one entry
        self.unit, self.error, self.valid = self.scale**2, Fraction(0), True
        if self.name == "poly":
            gamma, coef0 = exactly(kernel["gamma"]), exactly(kernel["coef0"])
            self.degree = kernel["degree"]
            (self.slope, self.shift), base = over_one([gamma / self.scale**2, coef0])
            need(type(self.degree) is int and self.degree >= 1, "the degree must be at least 1")
            self.bits += max(abs(self.slope), abs(self.shift), base).bit_length()
            self.bits *= self.degree
            afford(self.bits, MAX_KERNEL_BITS)
            self.cost += (self.bits / 30) ** 2
            self.unit, self.valid = base**self.degree, gamma >= 0 and coef0 >= 0
        elif self.name == "rbf":
            self.rate, self.unit = exactly(kernel["gamma"]) / self.scale**2, 2**GAUSSIAN_BITS
            self.error, self.cost = Fraction(2, self.unit), self.cost + 2000
            need(self.rate > 0, "gamma must be positive")
        elif self.name == "precomputed":
            need(self.d == self.n, "the kernel matrix is not square")
            self.unit, self.valid, self.cost = self.scale, False, 15

    def entry(self, i: int, j: int) -> int:
        """Return Kᵢⱼ·unit."""
        if self.name == "precomputed":
            return self.X[i][j]
        if self.name == "rbf":
            from flint import arb

            squared = sum((x - z) ** 2 for x, z in zip(self.X[i], self.X[j], strict=True))
            with precision(GAUSSIAN_BITS + 64):
                exponent = arb(squared * self.rate.numerator) / self.rate.denominator
                ball = (-exponent).exp() * self.unit
                need(ball.rad() < 1, "a kernel value could not be enclosed")
                return int(ball.mid().floor().unique_fmpz())
        dot = sum(map(mul, self.X[i], self.X[j]))
        return dot if self.name == "linear" else (self.slope * dot + self.shift) ** self.degree

    def weights(self, beta: list[Fraction]) -> list[Fraction]:
        """Return Σ βᵢxᵢ."""
        whole, common = over_one(beta)
        size = digits(common, *whole) + self.bits / 30
        afford(self.n * self.d * size * self.bits / 30 + 5 * (self.n + self.d) * size**2)
        sums = (sum(map(mul, whole, column)) for column in zip(*self.X, strict=True))
        return [Fraction(total, common * self.scale) for total in sums]

    def scores(self, beta: list[Fraction]) -> list[Fraction]:
        """Return Σⱼ βⱼKᵢⱼ for each row, to within error·Σ|βⱼ|."""
        if self.name == "linear":
            w, common = over_one(self.weights(beta))
            return [Fraction(sum(map(mul, w, x)), common * self.scale) for x in self.X]
        used = [j for j in range(self.n) if beta[j]]
        whole, common = over_one([beta[j] for j in used])
        size = digits(common, *whole) + self.bits / 30
        afford(self.n * (len(used) * (self.cost + size * self.bits / 30) + 5 * size**2))
        sums = (sum(map(mul, whole, (self.entry(i, j) for j in used))) for i in range(self.n))
        return [Fraction(total, common * self.unit) for total in sums]

    def signed(self, alpha: list[Fraction]) -> list[Fraction]:
        """Return β, for an α that is feasible."""
        for i, a in enumerate(alpha):
            need(0 <= a <= self.C[i], f"α on row {i} is outside its bounds")
        beta = list(map(mul, alpha, self.y))
        need(sum(over_one(beta)[0]) == 0, "Σ αᵢyᵢ is not 0")
        return beta


def check_semidefinite(s: Statement, factor: Any) -> None:
    """Show that the kernel's matrix is positive semidefinite."""
    n = len(s.rows)
    afford(n * n * s.cost)
    afford(n * n * (10 + s.bits / 30), MAX_BYTES / 4)
    check_matrix([[s.entry(i, j) for j in s.rows] for i in s.rows], s.unit, factor, "kernel matrix")


def check_matrix(K: list[list[int]], unit: int, factor: Any, name: str) -> None:
    """Show that K/unit = LLᵀ + a diagonally dominant matrix or, given no L, eliminate exactly."""
    n = len(K)
    need(list(map(list, zip(*K, strict=True))) == K, f"the {name} is not symmetric")
    if factor is not None:
        need([len(row) for row in factor] == list(range(1, n + 1)), "the factor is not triangular")
        flat, common = over_one([exactly(x) for row in factor for x in row])
        afford(n**3 * (1 + digits(common, *flat)) ** 2 / 6)
        L = [flat[i * (i + 1) // 2 :][: i + 1] for i in range(n)]
        for i in range(n):
            rest = [K[i][j] * common**2 - sum(map(mul, L[i], L[j])) * unit for j in range(n)]
            need(2 * rest[i] >= sum(map(abs, rest)), "K − LLᵀ is not diagonally dominant")
    else:
        need(semidefinite(K), f"the {name} is not positive semidefinite")


def semidefinite(K: list[list[int]], limit: float = MAX_WORK) -> bool:
    """Say whether a symmetric matrix is positive semidefinite."""
    previous, work = 1, 0.0
    while K:  # Bareiss's elimination: each pivot is a principal minor
        top, *K = K
        if top[0] <= 0 and any(top):
            return False
        afford(work := work + 3 * len(K) ** 2 * (2 + digits(*top)) ** 2, limit)
        if top[0]:
            K = [
                [(top[0] * x - row[0] * t) // previous for x, t in zip(row, top, strict=True)]
                for row in K
            ]
        K, previous = [row[1:] for row in K], top[0] or previous
    return True


def optimal(s: Statement, alpha: list[Fraction]) -> tuple[list[Fraction], ...]:
    """Check the KKT conditions exactly; return β, the kinks, and the interval of b."""
    beta = s.signed(alpha)
    kinks = [y - f for y, f in zip(s.y, s.scores(beta), strict=True)]
    # A row with α < C needs a margin of at least 1, and one with α > 0 a margin of at most 1.
    low = max(kinks[i] for i in s.rows if (alpha[i] < s.C[i] if s.y[i] > 0 else alpha[i] > 0))
    high = min(kinks[i] for i in s.rows if (alpha[i] > 0 if s.y[i] > 0 else alpha[i] < s.C[i]))
    need(low <= high, "no b meets the KKT conditions, so α is not optimal")
    return beta, kinks, [low, high]


def check_exact(s: Statement, proof: dict[str, Any]) -> None:
    """Check an exact optimum."""
    need(not s.error, "a Gaussian kernel has no exact proof")
    alpha = fractions(proof, "alpha", s.n)
    beta, kinks, (low, high) = optimal(s, alpha)
    value = (sum(alpha) + sum(map(mul, beta, kinks))) / 2  # Σα − ½‖w‖²
    need(fractions(proof, "objective", 2) == [value, value], "the objective is wrong")
    need(fractions(proof, "b_interval", 2) == [low, high], "the interval of b is wrong")
    need(proof["support"] == [i for i in s.rows if alpha[i]], "the support is wrong")
    linear = s.name == "linear"
    need(
        fractions(proof, "w", s.d) == s.weights(beta) if linear else proof["w"] is None,
        "w is wrong",
    )
    if proof["alpha_unique"] is None and proof["uniqueness"] is None:
        return
    evidence = fractions(proof, "uniqueness", s.n)
    if proof["alpha_unique"] is False:
        need(evidence != alpha and optimal(s, evidence), "the second optimum is the first again")
        return
    # Another optimum is β + δ, with Kδ = 0, Σδ = 0, and δ = 0 off the margin. The evidence c gives
    # z = (K + 11ᵀ)c with z·δ = 0, and signs that leave δ to the free rows, which are independent.
    need(proof["alpha_unique"] is True, "alpha_unique must be true or false")
    need(all(s.C[i] for i in range(s.n) if evidence[i]), "the evidence uses an absent row")
    z, total = s.scores(evidence), sum(evidence)
    z, free = [score + total for score in z], [i for i in s.rows if 0 < alpha[i] < s.C[i]]
    for i in (i for i in s.rows if low == high == kinks[i]):
        inwards = s.y[i] * ((alpha[i] == 0) - (alpha[i] == s.C[i]))
        need(z[i] * inwards > 0 if inwards else z[i] == 0, f"row {i} is not shown to be fixed")
    afford(len(free) ** 2 * (10 * len(free) + s.cost))
    M = [[(s.entry(i, j) + s.unit) % PRIME for j in free] for i in free]
    while M:  # a determinant that is not 0 modulo a prime is not 0
        M.sort(key=lambda row: row[0] == 0)
        top, *M = M
        need(top[0], "the free rows are not shown to be independent")
        M = [
            [(top[0] * x - row[0] * t) % PRIME for x, t in zip(row, top, strict=True)][1:]
            for row in M
        ]


def check_bounds(s: Statement, proof: dict[str, Any]) -> None:
    """Check an interval for the optimum, and for the Gaussian kernel the rows' verdicts."""
    dual, primal, verdicts = bounds(s, fractions(proof, "alpha", s.n), fraction(proof["b"]))
    need(type(proof["objective"]) is list, "objective needs 2 entries")
    lower, upper = proof["objective"]
    need(fraction(lower) <= dual, "the lower bound is above the dual's value")
    need(upper == "inf" or fraction(upper) >= primal, "the upper bound is below the primal's value")
    need((proof["support"], proof["undecided"]) == verdicts, "the rows' verdicts are wrong")


def bounds(s: Statement, alpha: list[Fraction], b: Fraction) -> tuple[Any, Any, tuple[Any, Any]]:
    """Return D(α) and P(w, b), between which the optimum lies, and the rows' verdicts."""
    beta = s.signed(alpha)
    f, error = s.scores(beta), s.error * sum(alpha)
    afford(5 * s.n * digits(b.numerator, b.denominator) ** 2)
    half = (sum(map(mul, beta, f)) + error * sum(alpha)) / 2  # at least ½‖w‖²
    margins = {i: s.y[i] * (f[i] + b) - error for i in s.rows}  # at most the true ones
    dual, least = sum(alpha) - half, min(margins.values())
    if s.hard:
        primal: Any = half / least**2 if least > 0 else math.inf
    else:
        primal = half + sum(s.C[i] * (1 - m) for i, m in margins.items() if m < 1)
    decidable = s.name == "rbf" and primal < math.inf
    verdicts = gaussian_rows(s, alpha, f, error, primal - dual) if decidable else (None, None)
    return max(dual, Fraction(0)), primal, verdicts


def gaussian_rows(
    s: Statement, alpha: list[Fraction], f: list[Fraction], error: Fraction, gap: Fraction
) -> tuple[list[int], list[int]]:
    """Return the rows with α > 0 at every optimum, and those not shown to have α = 0 there."""
    from flint import arb, arb_mat

    # ‖w − w*‖² ≤ 2·gap and ‖φᵢ‖ = 1, so this bounds the distance of each optimal score from f.
    drift = Fraction(math.isqrt(math.ceil(2 * gap * s.unit**2)) + 1, s.unit) + error
    # At an optimal (w, b), no term αᵢ(mᵢ − 1)₊ or (Cᵢ − αᵢ)(1 − mᵢ)₊ exceeds the gap. That pins b.
    ends: dict[int, list[Any]] = {1: [-math.inf], -1: [-math.inf]}  # lower bounds on b and on −b
    for i in s.rows:
        y, room = s.y[i], 0 if s.hard else alpha[i] < s.C[i] and gap / (s.C[i] - alpha[i])
        if alpha[i] < s.C[i]:
            ends[y].append(1 - room - y * f[i] - drift)
        if alpha[i] > 0:
            ends[-y].append(y * f[i] - drift - 1 - gap / alpha[i])
    least = {y: max(values) for y, values in ends.items()}
    beyond = {i for i in s.rows if s.y[i] * f[i] - drift + least[s.y[i]] > 1}
    inside = {i for i in s.rows if s.y[i] * f[i] + drift - least[-s.y[i]] < 1}
    # On the other rows (β − β*)ᵀK(β − β*) ≤ 2·gap, so (βᵢ − βᵢ*)² ≤ 2·gap·(K⁻¹)ᵢᵢ for a lone point.
    copies: dict[tuple[int, ...], list[int]] = {}
    for i in s.rows:
        if not (i in beyond and alpha[i] == 0) and not (i in inside and alpha[i] == s.C[i]):
            copies.setdefault(tuple(s.X[i]), []).append(i)
    support, points = set(inside), list(copies.values())
    if 0 < len(points) ** 3 * 50 <= MAX_WORK:
        entries = [[s.entry(p[0], q[0]) for q in points] for p in points]
        with precision(2 * GAUSSIAN_BITS):
            K = arb_mat([[arb(entry, 2) / s.unit for entry in row] for row in entries])
            inverse = K.inv(nonstop=True)
            for k, (i, *others) in enumerate(points):
                ratio = alpha[i] ** 2 / (2 * gap)
                if not others and inverse[k, k] * ratio.denominator < ratio.numerator:
                    support.add(i)
    return sorted(support), sorted(set(s.rows) - support - beyond)


def check_witness(s: Statement, proof: dict[str, Any]) -> None:
    """Check that a point lies in both classes' hulls, so that no hard margin exists."""
    need(s.hard, "a witness belongs to a hard margin")
    weights = fractions(proof, "witness", s.n)
    beta, totals = s.signed(weights), dict.fromkeys(map(tuple, s.X), Fraction(0))
    need(sum(weights) == 2, "the weights do not sum to 1 in each class")
    for x, value in zip(s.X, beta, strict=True):
        totals[tuple(x)] += value
    # A Gaussian kernel's distinct points are independent, so only copies can cancel.
    squared = any(totals.values()) if s.error else sum(map(mul, beta, s.scores(beta)))
    need(not squared, "the two weighted means differ")


def inside(
    kind: str, powers: Sequence[Fraction], v: list[Fraction], dual: bool, limit: float = MAX_WORK
) -> bool:
    """Say whether v is shown to lie in a closed cone, or in its dual for the plain product zᵀs.

    False may also mean that v is too near the boundary for balls to decide. `powers` are a power
    cone's exponents but the last, which is 1 minus their sum. `limit` is on a matrix's work.
    """
    if kind == "zero":
        return dual or not any(v)
    if kind == "nonneg":
        return all(x >= 0 for x in v)
    if kind == "soc":  # ‖(v₁, v₂, …)‖ ≤ v₀
        return v[0] >= 0 and inner(v[1:], v[1:]) <= v[0] ** 2
    if kind == "psd":
        return in_semidefinite(v, dual, limit)
    if kind == "exp":  # the dual cone is the same in (v₀ − v₁, −v₀, v₂)
        return in_exponential(v[0] - v[1], -v[0], v[2]) if dual else in_exponential(*v)
    need(kind == "power", "a cone is unknown")
    a = [*powers, 1 - sum(powers, Fraction(0))]
    if min(a) <= 0:
        return False
    # The dual cone is the same in xⱼ/aⱼ.
    return in_power(a, [x / k if dual else x for x, k in zip(v[:-1], a, strict=True)], v[-1])


def in_semidefinite(v: list[Fraction], dual: bool, limit: float) -> bool:
    """Test the matrix whose lower triangle, by rows, is v. A dual v has twice its other entries."""
    n, whole = math.isqrt(2 * len(v)), over_one(v)[0]
    L = [whole[i * (i + 1) // 2 :][: i + 1] for i in range(n)]
    M = [[L[max(i, j)][min(i, j)] * (1 + (dual and i == j)) for j in range(n)] for i in range(n)]
    # Rounding moves no eigenvalue by as much as n, so a definite matrix needs no long numbers.
    cut = max(map(int.bit_length, whole)) - ROUNDED_BITS
    if cut > 0:
        below = [[(x >> cut) - n * (i == j) for j, x in enumerate(M[i])] for i in range(n)]
        if semidefinite(below, limit):
            return True
    return semidefinite(M, limit)


def in_exponential(x: Fraction, y: Fraction, z: Fraction) -> bool:
    """Test y·exp(x/y) ≤ z with y > 0, or its limit: x ≤ 0 = y ≤ z."""
    if y <= 0 or z <= 0:
        return x <= 0 and y == 0 and z >= 0
    return logarithms_reach([Fraction(1)], [z / y], x / y)


def in_power(a: list[Fraction], x: list[Fraction], z: Fraction) -> bool:
    """Test Π xⱼ^aⱼ ≥ |z| with x ≥ 0, for positive exponents that sum to 1."""
    if min(x) <= 0 or z == 0:
        return min(x) >= 0 and z == 0
    ratios, (whole, common) = [each / abs(z) for each in x], over_one(a)
    longest = max(max(r.numerator, r.denominator) for r in ratios).bit_length()
    if common * longest <= EXACT_POWER_BITS:  # which decides the boundary too
        return math.prod(map(pow, ratios, whole)) >= 1
    return logarithms_reach(a, ratios, Fraction(0))


def logarithms_reach(a: list[Fraction], x: list[Fraction], least: Fraction) -> bool:
    """Say whether balls show that Σ aⱼ log xⱼ ≥ least, for x > 0."""
    from flint import arb

    def ball(value: Fraction) -> Any:
        return arb(value.numerator) / value.denominator

    with precision(CONE_BITS):  # a comparison of balls is true only if it is of all their points
        total = sum(ball(k) * ball(each).log() for k, each in zip(a, x, strict=True))
        return bool(total >= ball(least))


class Program:
    """Minimise ½xᵀPx + cᵀx + constant, with b − Ax in the cones, which `inside` defines.

    In format 2, the first rows are 0 and the rest are at least 0.
    """

    def __init__(self, problem: dict[str, Any]) -> None:
        layout = "cones" if "cones" in problem else "equalities"
        fields(problem, f"sign constant c P {layout} b A variables")
        need(type(problem["c"]) is type(problem["b"]) is list, "c and b must be lists")
        self.n, self.m, self.entries = len(problem["c"]), len(problem["b"]), 0
        afford(self.n + self.m, MAX_UNKNOWNS)
        self.c, self.b = (list(map(exactly, problem[key])) for key in "cb")
        self.sign, self.constant = int(exactly(problem["sign"])), exactly(problem["constant"])
        need(problem["sign"] in (-1, 1), "the sign must be ±1")
        self.cones: list[tuple[str, list[Fraction], range]]  # the kind, powers and rows of each
        if layout == "cones":
            self.cones = self.read_cones(problem["cones"])
        else:
            k = self.index(problem["equalities"], self.m + 1)
            self.cones = [("zero", [], range(k)), ("nonneg", [], range(k, self.m))]
        self.P, self.A = self.matrix(problem["P"], self.n), self.matrix(problem["A"], self.m)
        self.At: list[dict[int, Fraction]] = [{} for _ in self.c]
        for i, row in enumerate(self.A):
            for j, a in row.items():
                self.At[j][i] = a
        self.coupled = sorted(
            {k for i, r in enumerate(self.P) for j in r if j != i for k in (i, j)}
        )
        self.variables = {}  # the entries of each, by columns, are Sx
        need(type(problem["variables"]) is dict, "the variables must be listed by name")
        for name, each in problem["variables"].items():
            fields(each, "shape S")
            need(type(each["shape"]) is list and len(each["shape"]) <= 32, "a shape is malformed")
            shape = [self.index(k, MAX_ENTRIES) for k in each["shape"]]
            need(all(shape), "a variable is empty")
            self.variables[name] = shape, self.matrix(each["S"], math.prod(shape))

    @staticmethod
    def index(value: Any, end: int) -> int:
        """Read a whole number from 0 to end − 1."""
        need(exactly(value).denominator == 1 and 0 <= value < end, "an index is out of range")
        return int(value)

    def read_cones(self, listed: Any) -> list[tuple[str, list[Fraction], range]]:
        """Read cones that share out all the rows."""
        need(type(listed) is list, "the cones must be a list")
        cones, end = [], 0
        for cone in listed:
            kind = cone["kind"]
            need(kind in ("zero", "nonneg", "soc", "psd", "exp", "power"), "a cone is unknown")
            fields(cone, "kind size" + " powers" * (kind == "power"))
            size, powers = self.index(cone["size"], self.m - end + 1), cone.get("powers", [])
            need(type(powers) is list, "a cone's exponents must be a list")
            n = math.isqrt(2 * size)
            sizes = {"exp": 3, "psd": n * (n + 1) // 2, "power": len(powers) + 2}
            need(0 < size == sizes.get(kind, size), "a cone has the wrong size")
            powers = list(map(exactly, powers))
            need(min([*powers, 1 - sum(powers)]) > 0, "a cone's exponents must be positive")
            cones.append((kind, powers, range(end, end := end + size)))
        need(end == self.m, "the cones leave out some rows")
        return cones

    def matrix(self, rows: Any, count: int) -> list[dict[int, Fraction]]:
        """Read rows of [column, value] pairs."""
        need(
            type(rows) is list and list(map(type, rows)).count(list) == len(rows) == count,
            "a matrix has the wrong rows",
        )
        self.entries += count + sum(map(len, rows))
        afford(self.entries, MAX_ENTRIES + 5 * MAX_UNKNOWNS)
        M = [{self.index(j, self.n): exactly(a) for j, a in row} for row in rows]
        need(list(map(len, M)) == list(map(len, rows)), "an entry is given twice")
        return M

    def times(self, M: list[dict[int, Fraction]], v: list[Fraction]) -> list[Fraction]:
        """Return Mv."""
        (whole, common), (flat, scale) = over_one(v), over_one([a for r in M for a in r.values()])
        size, entry = digits(common, *whole) + digits(scale, *flat), iter(flat)
        afford(self.entries * size * digits(scale, *flat) + len(M) * size**2)
        return [Fraction(sum(next(entry) * whole[j] for j in row), common * scale) for row in M]

    def check_convex(self, factor: Any) -> None:
        """Show that P is positive semidefinite. Just its coupled rows need a factorisation."""
        need(all(row.get(i, 0) >= 0 for i, row in enumerate(self.P)), "P has a negative diagonal")
        afford((k := len(self.coupled)) ** 2, MAX_ENTRIES)
        zero = Fraction(0)
        flat, unit = over_one([self.P[i].get(j, zero) for i in self.coupled for j in self.coupled])
        check_matrix([flat[i * k : (i + 1) * k] for i in range(k)], unit, factor, "matrix P")

    def in_cones(self, v: list[Fraction], *, dual: bool) -> bool:
        """Say whether v is shown to lie in all the cones, or in their duals."""
        curved = [v[i] for kind, _, rows in self.cones if kind not in LINEAR for i in rows]
        whole, common = over_one(curved)
        afford(10 * len(curved) * digits(common, *whole) ** 2)
        shares = sum(len(rows) for kind, _, rows in self.cones if kind == "psd") or 1
        return all(
            inside(kind, powers, [v[i] for i in rows], dual, MAX_WORK * len(rows) / shares)
            for kind, powers, rows in self.cones
        )

    def meets(self, x: list[Fraction], b: list[Any]) -> bool:
        """Say whether b − Ax is shown to lie in the cones."""
        return self.in_cones(list(map(sub, b, self.times(self.A, x))), dual=False)

    def primal(self, x: list[Fraction]) -> Fraction:
        """Return the objective at a feasible x, which is at least the minimum."""
        need(self.meets(x, self.b), "x is not feasible")
        return inner(x, self.times(self.P, x)) / 2 + inner(self.c, x) + self.constant

    def dual(self, x: list[Fraction], z: list[Fraction]) -> Fraction:
        """Return the Lagrangian's least value, taken at x, which is at most the minimum."""
        need(self.in_cones(z, dual=True), "a multiplier is negative, or outside its dual cone")
        Px, Atz = self.times(self.P, x), self.times(self.At, z)
        need(all(p + c == -a for p, c, a in zip(Px, self.c, Atz, strict=True)), "Px + c + Aᵀz ≠ 0")
        return self.constant - inner(x, Px) / 2 - inner(self.b, z)

    def check_contradiction(self, z: list[Fraction]) -> None:
        """Show that no x is feasible: it would give 0 ≤ zᵀ(b − Ax) = bᵀz."""
        need(self.in_cones(z, dual=True), "a weight is negative, or outside its dual cone")
        cancels = not any(self.times(self.At, z))
        need(cancels and inner(self.b, z) < 0, "the witness shows no contradiction")

    def check_ray(self, ray: list[Fraction]) -> None:
        """Show that from any feasible point the objective falls for ever along the ray."""
        need(self.meets(ray, [0] * self.m), "the ray leaves the feasible set")
        straight = not any(self.times(self.P, ray))
        need(straight and inner(self.c, ray) < 0, "the ray does not fall for ever")

    def entries_of(self, x: list[Fraction]) -> list[Fraction]:
        """Return the entries of all the named variables."""
        return self.times([row for _, S in self.variables.values() for row in S], x)


def inner(u: list[Fraction], v: list[Fraction]) -> Fraction:
    """Return uᵀv."""
    (left, p), (right, q) = over_one(u), over_one(v)
    afford(len(u) * digits(p, *left) * digits(q, *right))
    return Fraction(sum(map(mul, left, right)), p * q)


def check_program(s: Program, proof: dict[str, Any]) -> None:
    """Check a program's optimum or bounds by weak duality, or a witness that it has none."""
    kind, low, high = proof["kind"], -math.inf, math.inf
    s.check_convex(proof["factor"])
    if kind == "infeasible":
        s.check_contradiction(z := fractions(proof, "witness", s.m))
        if "names" in proof:
            expected = [str if weight else type(None) for weight in z]
            named = type(proof["names"]) is list and list(map(type, proof["names"])) == expected
            need(named, "each row with a weight needs a name, and no other row")
        return
    if kind != "bounds" or proof["x"] is not None:
        high = s.primal(x := fractions(proof, "x", s.n))  # type: ignore[assignment]
        s.entries_of(x)  # affordable to a reader
    if kind == "unbounded":
        s.check_ray(fractions(proof, "witness", s.n))
    elif kind == "exact":
        need(s.dual(x, fractions(proof, "z", s.m)) == high, "x and z are not complementary")
        need(fractions(proof, "objective", 2) == [s.sign * high] * 2, "the objective is wrong")
    else:
        if proof["dual"] is not None:
            u = fractions(proof, "dual", s.n + s.m)
            low = s.dual(u[: s.n], u[s.n :])  # type: ignore[assignment]
        need(type(proof["objective"]) is list, "objective needs 2 entries")
        (lower, upper), (low, high) = proof["objective"], sorted([s.sign * low, s.sign * high])
        need(lower == "-inf" or fraction(lower) <= low, "the lower bound is not shown")
        need(upper == "inf" or fraction(upper) >= high, "the upper bound is not shown")


def digest(proof: dict[str, Any]) -> str:
    """Return the SHA-256 of everything else in the file, which ties the claims to one problem."""
    rest = {key: value for key, value in proof.items() if key != "sha256"}
    rest = json.loads(json.dumps(rest), parse_int=float)  # 1 and 1.0 are one number
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Read a JSON object. Of a repeated field, a reader might see one value and we another."""
    need(len(dict(pairs)) == len(pairs), "a field is given twice")
    return dict(pairs)


KINDS = {
    "exact": (check_exact, "objective alpha w b_interval support alpha_unique uniqueness"),
    "bounds": (check_bounds, "objective alpha b support undecided"),
    "witness": (check_witness, "witness"),
}
PROGRAM_KINDS = {
    "exact": "objective x z",
    "bounds": "objective x dual",
    "infeasible": "witness",
    "unbounded": "x witness",
}


def check_svm(s: Statement, proof: dict[str, Any]) -> None:
    """Check the claims of format 1."""
    if not s.valid:
        check_semidefinite(s, proof["factor"])
    KINDS[proof["kind"]][0](s, proof)


def check_record(record: Any) -> None:
    """Check the shape of a note on what the data file had besides. No claim rests on it."""
    fields(record, "columns classes rows")
    lists = [record["columns"], record["classes"]]
    named = all(type(names) is list and set(map(type, names)) <= {str} for names in lists)
    need(named and type(record["rows"]) in (int, float), "set_aside must hold names and a count")


def check(content: bytes) -> dict[str, Any]:
    """Return a proof file's contents if every claim in it holds; otherwise raise Rejected."""
    afford(len(content), MAX_BYTES)
    try:
        proof = json.loads(content, object_pairs_hook=once_each)
        need(type(proof) is dict, "the file is not a JSON object")
        need(proof["format"] in (1, 2, 3), "this verifier reads format 1, 2 and 3 alone")
        svm, kind = proof["format"] == 1, proof["kind"]
        need(kind in (KINDS if svm else PROGRAM_KINDS), "the kind of proof is unknown")
        s: Any = (Statement if svm else Program)(proof["problem"])
        claims = KINDS[kind][1] if svm else PROGRAM_KINDS[kind]
        conic = proof["format"] == 3
        need(conic == ("cones" in proof["problem"]), "cones belong to format 3, which needs them")
        claims += " names" * (conic and kind == "infeasible")
        if "set_aside" in proof:
            check_record(proof["set_aside"])
            claims += " set_aside"
        fields(
            proof,
            f"format about kind problem sha256 {claims}" + " factor" * (not (svm and s.valid)),
        )
        about = ABOUT if svm else ABOUT_CONES if conic else ABOUT_PROGRAM
        need(proof["about"] == about, "the sentence under 'about' has been changed")
        (check_svm if svm else check_program)(s, proof)
        need(proof["sha256"] == digest(proof), "the checksum differs: the file has been changed")
    except json.JSONDecodeError as error:
        raise Rejected(f"the file is cut off or is not JSON: {error}") from None
    except KeyError as error:
        raise Rejected(f"the field {error} is missing") from None
    except (TypeError, ValueError, IndexError, ArithmeticError, RecursionError) as error:
        raise Rejected(f"the file is malformed: {error}") from None
    return proof


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Check a proof file.")
    parser.add_argument("path")
    try:
        with open(parser.parse_args().path, "rb") as file:
            accepted = check(file.read(MAX_BYTES + 1))
    except (Rejected, OSError, ImportError) as reason:
        sys.exit(f"Not verified: {reason}")
    ends, verdict = accepted.get("objective"), accepted["kind"].replace("witness", "not separable")
    print("Verified:", "{} <= optimum <= {}".format(*ends) if ends else verdict)
