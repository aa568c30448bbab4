"""Cone programs with a planted optimum, disguised in exact arithmetic.

Complementary points s and z of the cones, and any x, are optimal once b = Ax + s and
c = −Px − Aᵀz. Each disguise keeps the optimum known, or is known to leave none.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import cvxpy as cp
import numpy as np

TWO = Fraction(2)


def fractions(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, object))


def times(M, v):
    return np.array([sum(a * b for a, b in zip(row, v, strict=True) if a) for row in M], object)


def whole(rng, low, high, shape):
    return fractions(rng.integers(low, high + 1, shape).astype(object))


def complementary(rng, kind):
    """Return s in a cone and z in its dual, with zᵀs = 0. A matrix is listed by its triangle."""
    k, m = (int(each) for each in rng.integers(1, 4, 2))
    if kind == "zero":
        return [0], [int(rng.integers(-3, 4))]
    s, z, inner, dual_inner = {
        "nonneg": ([0], [0], [1], [1]),
        "soc": ([5, 3, 4], [5, -3, -4], [3, 1, -2], [2, 1, 1]),
        "psd": ([1, 2, 4], [4, -4, 1], [2, 1, 3], [2, 2, 1]),
        "exp": ([0, 1, 1], [-1, -1, 1], [-1, 2, 3], [-1, 1, 2]),
        "power": ([1, 1, 1], [0.25, 0.75, -1], [2, 3, -1], [1, 2, 1]),
    }[kind]
    s, z = [(s, z), (s, z), (inner, 0 * np.array(z)), (0 * np.array(s), dual_inner)][
        rng.choice([0, 2, 2, 3, 3] if kind == "nonneg" else [0, 0, 1, 1, 2, 2, 3])
    ]
    return [k * Fraction(float(each)) for each in s], [m * Fraction(float(each)) for each in z]


@dataclass
class Planted:
    """Minimise ½‖Fx + g‖² + cᵀx + constant, with b − Ax in the cones."""

    F: np.ndarray
    g: np.ndarray
    c: np.ndarray
    constant: Fraction
    A: np.ndarray
    b: np.ndarray
    cones: list
    x: np.ndarray
    z: np.ndarray
    has_optimum: bool = True
    disguises: list = field(default_factory=list)

    def objective(self, x):
        residual = times(self.F, x) + self.g
        return sum(residual * residual) / 2 + self.c @ x + self.constant

    def substitute(self, T, x):
        """Put T·(new x) for x, where `x` is the new optimum."""
        self.F, self.c, self.A, self.x = self.F @ T, self.c @ T, self.A @ T, x

    def add_column(self, value):
        self.F, self.A = (np.hstack([M, np.zeros((len(M), 1), object)]) for M in (self.F, self.A))
        self.c, self.x = np.append(self.c, 0), np.append(self.x, Fraction(value))
        return len(self.x) - 1

    def add_row(self, kind, entries, b, z=0):
        row = np.zeros(len(self.x), object)
        for j, a in entries.items():
            row[j] = Fraction(a)
        self.A, self.b = np.vstack([self.A, row]), np.append(self.b, Fraction(b))
        self.z, self.cones = np.append(self.z, Fraction(z)), [*self.cones, (kind, 1)]

    def is_in_floats(self, *arrays):
        arrays = arrays or (self.F, self.g, self.c, [self.constant], self.A, self.b)
        return all(float(a) == a for array in arrays for a in np.ravel(array))


def plain(rng):
    n = int(rng.integers(2, 6))
    kinds = ["nonneg"] * int(rng.integers(1, 7)) + ["zero"] * int(rng.integers(0, 2))
    kinds += list(rng.choice(["soc", "psd", "exp", "power"], rng.choice([0, 0, 1, 1, 2])))
    pairs = [complementary(rng, kind) for kind in kinds]
    s, z = (fractions(np.concatenate(side)) for side in zip(*pairs, strict=True))
    A, x = whole(rng, -3, 3, (len(s), n)), whole(rng, -3, 3, n)
    F = whole(rng, -2, 2, (rng.choice([0, 1, n, n]), n))
    g, cones = (
        fractions(np.zeros(len(F), int).astype(object)),
        [(k, len(p[0])) for k, p in zip(kinds, pairs, strict=True)],
    )
    c = -(F @ x) @ F - z @ A
    planted = Planted(F, g, c, Fraction(0), A, A @ x + s, cones, x, z)
    planted.constant = Fraction(planted.objective(x) == 0)
    return planted


def change_of_variables(p, rng):
    for _ in range(rng.integers(1, 4)):
        (i, j), k = rng.choice(len(p.x), 2, replace=False), 2 ** int(rng.integers(1, 17))
        T, x = np.eye(len(p.x), dtype=int).astype(object), p.x.copy()
        T[i, j], x[i] = k, x[i] - k * x[j]
        p.substitute(T, x)


def repeated_column(p, rng):
    (i, j), small = rng.choice(len(p.x), 2, replace=False), TWO ** -int(rng.integers(1, 50))
    T, x = np.eye(len(p.x), dtype=int).astype(object), p.x.copy()
    T[i, j], T[j, j], x[j] = 1, small, x[j] / small
    x[i] -= x[j]
    p.substitute(T, x)


def recursion(p, rng):
    """Add v ← ρv + xⱼ, which grows and costs nothing; or v ← 2v − xⱼ, which then stands for xⱼ."""
    j, copies, rate = rng.integers(len(p.x)), rng.random() < 0.5, rng.choice([1.25, 1.5, 2])
    rate, added, steps = (
        (2, -1, rng.integers(5, 130)) if copies else (rate, 1, rng.integers(5, 130))
    )
    rate, old_rows, last = Fraction(rate), len(p.b), j
    slope = p.z @ p.A[:, j] if copies else 0
    for step in range(steps):
        new = p.add_column(rate * p.x[last] + added * p.x[j])
        entries = {new: 1, j: -added}
        entries[last] = entries.get(last, 0) - rate
        p.add_row("zero", entries, 0, -slope * rate ** int(steps - 1 - step))
        last = new
    if copies:
        p.A[:old_rows, [j, last]] = p.A[:old_rows, [last, j]]


def offset(p, rng):
    shift = 2 ** int(rng.integers(1, 45)) * whole(rng, 0, 1, len(p.x))
    p.b, p.g, p.x = p.b + p.A @ shift, p.g - p.F @ shift, p.x + shift
    p.constant -= p.c @ shift


def big_m(p, rng):
    M, i, on = 2 ** int(rng.integers(5, 45)), rng.integers(len(p.b)), p.add_column(1)
    p.A[i, on], p.b[i] = Fraction(M), p.b[i] + M
    p.add_row("zero", {on: 1}, 1, -M * p.z[i])


def tiny_entries(p, rng):
    """Add a variable that is 0 at the optimum, with tiny entries on the rows that have no price."""
    j = p.add_column(0)
    for i in np.flatnonzero(p.z == 0):
        p.A[i, j] = TWO ** -int(rng.integers(30, 500))
    p.c[j] = Fraction(1)
    p.add_row("nonneg", {j: -1}, 0, 1)


def units(p, rng):
    columns = [
        TWO ** int(k) for k in rng.integers(-30, 30, len(p.x)) * (rng.random(len(p.x)) < 0.5)
    ]
    p.substitute(np.diag(columns), p.x / columns)
    each = [TWO ** int(rng.integers(-30, 30) * rng.integers(2)) for _ in p.cones]
    rows = np.repeat(each, [size for _, size in p.cones])
    p.A, p.b, p.z = rows[:, None] * p.A, rows * p.b, p.z / rows


def no_optimum(p, rng):
    """Add two bounds that barely cross, or a ray that barely falls."""
    small, j = TWO ** -int(rng.integers(10, 46)), p.add_column(1)
    if rng.random() < 0.5:
        p.add_row("nonneg", {j: 1}, 1)
        p.add_row("nonneg", {j: -1}, -1 - small)
    else:
        k = p.add_column(1)
        p.c[j], p.c[k] = -1 - small, Fraction(1)
        p.add_row("nonneg", {j: 1, k: -1}, 0, 1)
    p.has_optimum = False


DISGUISES = [change_of_variables, repeated_column, recursion, offset, big_m, tiny_entries, units]


def disguised(rng):
    """Return a program whose data float64 holds exactly."""
    while True:
        p = plain(rng)
        chosen = list(rng.choice(DISGUISES, rng.choice([0, 1, 1, 1, 2]), replace=False))
        chosen.sort(key=lambda disguise: disguise is recursion)  # last, as it adds many columns
        for disguise in [no_optimum] * (rng.random() < 0.05) + chosen:
            disguise(p, rng)
            p.disguises.append(disguise.__name__)
        if p.is_in_floats():
            return p


def stated(p, rng):
    """Return the CVXPY program, its variable, and for each constraint its planted multiplier."""
    F, g, c, A, b, z = (array.astype(float) for array in (p.F, p.g, p.c, p.A, p.b, p.z))
    x, kinds = cp.Variable(len(c), name="x"), np.repeat(*zip(*p.cones, strict=True))
    objective = c @ x + float(p.constant)
    if (
        len(F)
        and not g.any()
        and rng.random() < 0.5
        and p.is_in_floats(P := np.array([times(p.F.T, f) for f in p.F.T]))
    ):
        objective += cp.quad_form(x, cp.psd_wrap(P.astype(float))) / 2
    elif len(F):
        objective += cp.sum_squares(F @ x + g) / 2
    pairs = []
    if (rows := kinds == "nonneg").any():
        pairs.append((A[rows] @ x <= b[rows], z[rows]))
    if (rows := kinds == "zero").any():
        pairs.append((A[rows] @ x == b[rows], z[rows]))
    ends = np.cumsum([size for _, size in p.cones])
    for (kind, size), end in zip(p.cones, ends, strict=True):
        if size > 1:
            rows = slice(end - size, end)
            pairs.append(_curved(kind, b[rows] - A[rows] @ x, z[rows], rng))
    constraints, multipliers = zip(*pairs, strict=True)
    return cp.Problem(cp.Minimize(objective), list(constraints)), x, multipliers


def _curved(kind, s, z, rng):
    if kind == "soc":
        return (cp.norm(s[1:]) <= s[0], z[0]) if rng.random() < 0.5 else (cp.SOC(s[0], s[1:]), z)
    if kind == "psd":
        return cp.bmat([[s[0], s[1]], [s[1], s[2]]]) >> 0, z[[[0, 1], [1, 2]]] / [[1, 2], [2, 1]]
    return (cp.ExpCone(*s) if kind == "exp" else cp.PowCone3D(*s, 0.25)), z


def violations(p, x):
    """Return, for each cone, a lower bound on how far its slack is outside, with its rows."""
    s, start = p.b - times(p.A, x), 0
    for kind, size in p.cones:
        rows = slice(start, start := start + size)
        v = s[rows].astype(float)
        outside = {
            "zero": lambda v: abs(v[0]),
            "nonneg": lambda v: -v[0],
            "soc": lambda v: (math.hypot(*v[1:]) - v[0]) / 3,
            "psd": lambda v: -np.linalg.eigvalsh(v[[[0, 1], [1, 2]]])[0] / 2,
            "exp": lambda v: max(-v[1], -v[2], (v[0] + v[1] - v[2]) / 3),  # tangent planes
            "power": lambda v: max(-v[0], -v[1], (abs(v[2]) - v[0] / 4 - 3 * v[1] / 4) / 2),
        }[kind](v)
        yield outside, rows
