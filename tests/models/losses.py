"""A seeded family of losses in CVXPY's atoms."""

import cvxpy as cp


def random_loss(rng):
    """Return a loss that is convex, DCP, bounded below and not constant."""

    def number(low, high):
        return round(float(rng.uniform(low, high)), 2)

    def pick(*options):
        return options[rng.integers(len(options))]

    def linear():
        slope, knot = pick(-1, 1) * number(0.5, 2), number(-1.5, 1.5)
        left, right = number(0.2, 1), number(0.2, 1)
        atom = pick(
            cp.pos,
            cp.neg,
            cp.abs,
            lambda z: cp.scalene(z, left, right),
            lambda z: cp.pos(cp.abs(z) - left),
            lambda z: cp.maximum(z, (1 + right) * z - left, 0),
        )
        return lambda x: atom(slope * (x - knot))

    def compose(depth):
        k = number(0.3, 2)
        if depth == 0:
            f = linear()
            return pick(f, lambda x: cp.square(f(x)), lambda x: cp.huber(f(x), k))
        f, g = compose(depth - 1), compose(rng.integers(depth))
        return pick(
            lambda x: f(x) + k * g(x),
            lambda x: cp.maximum(f(x), g(x) / k),
            lambda x: cp.maximum(f(x) - k, g(x)),
            lambda x: cp.pos(f(x) - k) + k,
        )

    return compose(rng.integers(3))
