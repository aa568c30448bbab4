"""Check a proof file. This module stands alone: ``python verifier.py proof.json``.

It needs only the standard library, and python-flint for the Gaussian kernel. With βᵢ = αᵢyᵢ, the
score of row i is fᵢ = Σⱼ βⱼKᵢⱼ, and the b that puts it on its margin is its *kink* yᵢ − fᵢ.
"""

import hashlib
import json
import math
import re
import sys
from fractions import Fraction
from operator import mul
from typing import Any

FORMAT = 1
MAX_BYTES, MAX_ROWS, MAX_ENTRIES = 2**27, 5_000, 2_000_000
MAX_BITS = 300_000  # of a fraction, or of a common denominator
MAX_KERNEL_BITS = 20_000
MAX_WORK = 2e10  # products of 30-bit digits, which take about a minute
GAUSSIAN_BITS = 320
_PRIME = 2**61 - 1
_FRACTION = re.compile(r"(-?(?:0x[0-9a-f]+|[0-9]{1,4000}))(?:/(0x[0-9a-f]+|[0-9]{1,4000}))?")


class Rejected(Exception):
    """The file is not a valid proof."""


def need(condition: Any, reason: str) -> None:
    """Reject the proof unless the condition holds."""
    if not condition:
        raise Rejected(reason)


def fraction(text: Any) -> Fraction:
    """Read "p/q", in decimal or hexadecimal. There are no exponents, which could exhaust memory."""
    match = isinstance(text, str) and len(text) < MAX_BITS / 2 and _FRACTION.fullmatch(text)
    if not match:
        raise Rejected(f"{ascii(text)[:40]} is not a fraction such as 10/49, or is too long")
    return Fraction(int(match[1], 0), int(match[2] or "1", 0))


def fractions(texts: Any, length: int) -> list[Fraction]:
    """Read a list of fractions."""
    need(isinstance(texts, list) and len(texts) == length, f"a list should have {length} entries")
    return [fraction(text) for text in texts]


def exactly(value: Any) -> Fraction:
    """Return the exact value of a float64."""
    need(type(value) in (int, float) and float(value) == value, "the problem holds a non-number")
    return Fraction(value)


def over_one(values: list[Fraction]) -> tuple[list[int], int]:
    """Return whole numerators, and their common denominator."""
    common = 1
    for denominator in {value.denominator for value in values}:
        common = math.lcm(common, denominator)
        need(
            common.bit_length() < min(MAX_BITS, 16 * MAX_BYTES / len(values)),
            "the numbers are too large",
        )
    return [value.numerator * (common // value.denominator) for value in values], common


class Statement:
    """The problem. Kᵢⱼ is within `error` of entry(i, j)/unit; only the Gaussian has an error."""

    def __init__(self, problem: dict[str, Any]) -> None:
        X, kernel = problem["X"], problem["kernel"]
        self.n, self.d, self.name = len(X), len(X[0]), kernel["name"]
        need(self.n <= MAX_ROWS and self.n * self.d <= MAX_ENTRIES, "the problem is too large")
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
        self.unit, self.error, self.valid = self.scale**2, Fraction(0), True
        if self.name == "poly":
            gamma, coef0, self.degree = (
                exactly(kernel["gamma"]),
                exactly(kernel["coef0"]),
                kernel["degree"],
            )
            (self.slope, self.shift), base = over_one([gamma / self.scale**2, coef0])
            need(type(self.degree) is int and self.degree >= 1, "the degree must be at least 1")
            self.bits = self.degree * (
                self.bits + max(abs(self.slope), abs(self.shift), base).bit_length()
            )
            need(self.bits <= MAX_KERNEL_BITS, "the kernel's values are too large")
            self.unit, self.valid = base**self.degree, gamma >= 0 and coef0 >= 0
        elif self.name == "rbf":
            self.rate, self.unit = exactly(kernel["gamma"]) / self.scale**2, 2**GAUSSIAN_BITS
            self.error = Fraction(2, self.unit)
            need(self.rate > 0, "gamma must be positive")
        elif self.name == "precomputed":
            need(self.d == self.n, "the kernel matrix is not square")
            self.unit, self.valid = self.scale, False
        else:
            need(self.name == "linear", "the kernel is unknown")

    def entry(self, i: int, j: int) -> int:
        """Return Kᵢⱼ·unit."""
        if self.name == "precomputed":
            return self.X[i][j]
        if self.name == "rbf":
            from flint import arb, ctx

            squared = sum((x - z) ** 2 for x, z in zip(self.X[i], self.X[j], strict=True))
            with ctx.workprec(GAUSSIAN_BITS + 64):
                ball = (
                    -arb(squared * self.rate.numerator) / self.rate.denominator
                ).exp() * self.unit
                need(ball.rad() < 1, "a kernel value could not be enclosed")
                return int(ball.mid().floor().unique_fmpz())
        dot = sum(map(mul, self.X[i], self.X[j]))
        return dot if self.name == "linear" else (self.slope * dot + self.shift) ** self.degree

    def weights(self, beta: list[Fraction]) -> list[Fraction]:
        """Return Σ βᵢxᵢ."""
        whole, common = over_one(beta)
        return [
            Fraction(sum(map(mul, whole, x)), common * self.scale)
            for x in zip(*self.X, strict=True)
        ]

    def scores(self, beta: list[Fraction]) -> list[Fraction]:
        """Return Σⱼ βⱼKᵢⱼ for each row, to within error·Σ|βⱼ|."""
        if self.name == "linear":
            w, common = over_one(self.weights(beta))
            return [Fraction(sum(map(mul, w, x)), common * self.scale) for x in self.X]
        used = [j for j in range(self.n) if beta[j]]
        whole, common = over_one([beta[j] for j in used])
        digits = (1 + self.bits / 30) * (
            common.bit_length() / 30 + (self.name != "precomputed") * 5 * self.d
        )
        need(self.n * len(used) * digits <= MAX_WORK, "the proof is too large to check")
        sums = (
            sum(c * self.entry(i, j) for c, j in zip(whole, used, strict=True))
            for i in range(self.n)
        )
        return [Fraction(total, common * self.unit) for total in sums]

    def signed(self, alpha: list[Fraction]) -> list[Fraction]:
        """Return β, for an α that is feasible."""
        for i, a in enumerate(alpha):
            need(0 <= a <= self.C[i], f"α on row {i} is outside its bounds")
        beta = list(map(mul, alpha, self.y))
        need(sum(over_one(beta)[0]) == 0, "Σ αᵢyᵢ is not 0")
        return beta


def check_semidefinite(s: Statement, factor: Any) -> None:
    """Show that K = LLᵀ + a diagonally dominant matrix or, given no L, eliminate exactly."""
    n = len(s.rows)
    need(n * n <= MAX_ENTRIES, "the kernel matrix is too large to prove positive semidefinite")
    K = [[s.entry(i, j) for j in s.rows] for i in s.rows]
    need(
        [list(column) for column in zip(*K, strict=True)] == K, "the kernel matrix is not symmetric"
    )
    if factor is not None:
        need([len(row) for row in factor] == list(range(1, n + 1)), "the factor is not triangular")
        flat, common = over_one([exactly(x) for row in factor for x in row])
        need(n**3 * (2 + common.bit_length() / 30) ** 2 <= 6 * MAX_WORK, "the factor is too large")
        L = [flat[i * (i + 1) // 2 :][: i + 1] for i in range(n)]
        for i in range(n):
            rest = [K[i][j] * common**2 - sum(map(mul, L[i], L[j])) * s.unit for j in range(n)]
            need(
                2 * rest[i] >= sum(map(abs, rest)), "the factor does not show K to be semidefinite"
            )
        return
    previous, work = 1, 0.0
    while K:  # Bareiss's elimination: each pivot is a principal minor
        top, *K = K
        need(top[0] > 0 or not any(top), "the kernel matrix is not positive semidefinite")
        work += len(K) ** 2 * (3 + top[0].bit_length() / 30) ** 2 * 3
        need(work <= MAX_WORK, "the kernel matrix is too large to prove positive semidefinite")
        if top[0]:
            K = [
                [(top[0] * x - row[0] * t) // previous for x, t in zip(row, top, strict=True)]
                for row in K
            ]
        K, previous = [row[1:] for row in K], top[0] or previous


def optimal(
    s: Statement, alpha: list[Fraction]
) -> tuple[list[Fraction], list[Fraction], list[Fraction]]:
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
    alpha = fractions(proof["alpha"], s.n)
    beta, kinks, (low, high) = optimal(s, alpha)
    value = (
        sum(alpha) + sum(b * k for b, k in zip(beta, kinks, strict=True) if b)
    ) / 2  # Σα − ½‖w‖²
    need(fractions(proof["objective"], 2) == [value, value], "the objective is wrong")
    need(fractions(proof["b_interval"], 2) == [low, high], "the interval of b is wrong")
    need(proof["support"] == [i for i in s.rows if alpha[i]], "the support is wrong")
    need(
        fractions(proof["w"], s.d) == s.weights(beta) if s.name == "linear" else proof["w"] is None,
        "w is wrong",
    )
    evidence = fractions(proof["uniqueness"], s.n)
    if proof["alpha_unique"] is False:
        need(evidence != alpha and optimal(s, evidence), "the second optimum is the first again")
        return
    # Another optimum is β + δ, with Kδ = 0, Σδ = 0, and δ = 0 off the margin. The evidence c gives
    # z = (K + 11ᵀ)c with z·δ = 0, and signs that leave δ to the free rows, which are independent.
    need(proof["alpha_unique"] is True, "alpha_unique must be true or false")
    need(all(s.C[i] for i in range(s.n) if evidence[i]), "the evidence uses an absent row")
    total, free = sum(evidence), [i for i in s.rows if 0 < alpha[i] < s.C[i]]
    z = [score + total for score in s.scores(evidence)]
    for i in (i for i in s.rows if low == high == kinks[i]):
        inwards = s.y[i] * ((alpha[i] == 0) - (alpha[i] == s.C[i]))
        need(z[i] * inwards > 0 if inwards else z[i] == 0, f"row {i} is not shown to be fixed")
    need(len(free) ** 3 * 10 <= MAX_WORK, "the proof is too large to check")
    M = [[(s.entry(i, j) + s.unit) % _PRIME for j in free] for i in free]
    while M:  # a determinant that is not 0 modulo a prime is not 0
        M.sort(key=lambda row: row[0] == 0)
        top, *M = M
        need(top[0], "the free rows are not shown to be independent")
        M = [
            [(top[0] * x - row[0] * t) % _PRIME for x, t in zip(row, top, strict=True)][1:]
            for row in M
        ]


def check_bounds(s: Statement, proof: dict[str, Any]) -> None:
    """Check an interval for the optimum, and for the Gaussian kernel the rows' verdicts."""
    dual, primal, verdicts = bounds(s, fractions(proof["alpha"], s.n), fraction(proof["b"]))
    lower, upper = proof["objective"]
    need(fraction(lower) <= dual, "the lower bound is above the dual's value")
    need(upper == "inf" or fraction(upper) >= primal, "the upper bound is below the primal's value")
    need((proof["support"], proof["undecided"]) == verdicts, "the rows' verdicts are wrong")


def bounds(s: Statement, alpha: list[Fraction], b: Fraction) -> tuple[Any, Any, tuple[Any, Any]]:
    """Return D(α) and P(w, b), between which the optimum lies, and the rows' verdicts."""
    beta, slip = s.signed(alpha), s.error * sum(alpha)
    f = s.scores(beta)
    half = (sum(map(mul, beta, f)) + slip * sum(alpha)) / 2  # at least ½‖w‖²
    margins = {i: s.y[i] * (f[i] + b) - slip for i in s.rows}  # at most the true ones
    dual, least = sum(alpha) - half, min(margins.values())
    if s.hard:
        primal: Any = half / least**2 if least > 0 else math.inf
    else:
        primal = half + sum(s.C[i] * (1 - m) for i, m in margins.items() if m < 1)
    decidable = s.name == "rbf" and primal < math.inf
    return (
        dual,
        primal,
        gaussian_rows(s, alpha, f, slip, primal - dual) if decidable else (None, None),
    )


def gaussian_rows(
    s: Statement, alpha: list[Fraction], f: list[Fraction], slip: Fraction, gap: Fraction
) -> tuple[list[int], list[int]]:
    """Return the rows with α > 0 at every optimum, and those not shown to have α = 0 there."""
    from flint import arb, arb_mat, ctx

    # ‖w − w*‖² ≤ 2·gap and ‖φᵢ‖ = 1, so this bounds the distance of each optimal score from f.
    drift = Fraction(math.isqrt(math.ceil(2 * gap * s.unit**2)) + 1, s.unit) + slip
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
        with ctx.workprec(2 * GAUSSIAN_BITS):
            K = arb_mat([[arb(s.entry(p[0], q[0]), 2) / s.unit for q in points] for p in points])
            inverse = K.inv(nonstop=True)
            for k, (i, *others) in enumerate(points):
                ratio = alpha[i] ** 2 / (2 * gap)
                if not others and inverse[k, k] * ratio.denominator < ratio.numerator:
                    support.add(i)
    return sorted(support), sorted(set(s.rows) - support - beyond)


def check_witness(s: Statement, proof: dict[str, Any]) -> None:
    """Check that a point lies in both classes' hulls, so that no hard margin exists."""
    need(s.hard, "a witness belongs to a hard margin")
    weights = fractions(proof["witness"], s.n)
    beta, totals = s.signed(weights), dict.fromkeys(map(tuple, s.X), Fraction(0))
    need(sum(weights) == 2, "the weights do not sum to 1 in each class")
    for x, value in zip(s.X, beta, strict=True):
        totals[tuple(x)] += value
    # A Gaussian kernel's distinct points are independent, so only copies can cancel.
    squared = any(totals.values()) if s.error else sum(map(mul, beta, s.scores(beta)))
    need(not squared, "the two weighted means differ")


def digest(proof: dict[str, Any]) -> str:
    """Return the SHA-256 of everything else in the file, which ties the claims to one problem."""
    rest = {key: value for key, value in proof.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def check(content: bytes) -> dict[str, Any]:
    """Return a proof file's contents if every claim in it holds; otherwise raise Rejected."""
    need(len(content) <= MAX_BYTES, f"the file is larger than {MAX_BYTES >> 20} MB")
    kinds = {"exact": check_exact, "bounds": check_bounds, "witness": check_witness}
    try:
        proof = json.loads(content)
        need(proof["format"] == FORMAT, f"this verifier reads format {FORMAT} alone")
        need(proof["kind"] in kinds, "the kind of proof is unknown")
        statement = Statement(proof["problem"])
        if not statement.valid:
            check_semidefinite(statement, proof["factor"])
        kinds[proof["kind"]](statement, proof)
        need(proof["sha256"] == digest(proof), "the checksum differs: the file has been changed")
    except json.JSONDecodeError as error:
        raise Rejected(f"the file is cut off or is not JSON: {error}") from None
    except KeyError as error:
        raise Rejected(f"the field {error} is missing") from None
    except (TypeError, ValueError, IndexError, ArithmeticError, RecursionError) as error:
        raise Rejected(f"the file is malformed: {error}") from None
    return proof


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        try:
            print("Verified:", check(file.read(MAX_BYTES + 1))["kind"])
        except Rejected as reason:
            sys.exit(f"Rejected: {reason}")
