"""Random convex programs, composed from every atom and affine map that `dualize` takes."""

import cvxpy as cp
import numpy as np

SIZES = {"n": 5, "d": 3, "k": 2}
# Each takes an expression; the composition is kept if CVXPY's rules find it convex or concave.
ENTRYWISE = {
    "pos": cp.pos,
    "neg": cp.neg,
    "abs": cp.abs,
    "maximum": lambda x: cp.maximum(x, -x / 2, 0.3),
    "pinball": lambda x: cp.maximum(x, 1 - x / 4),
    "minimum": lambda x: cp.minimum(x, 0.5),
    "square": cp.square,
    "power 4": lambda x: cp.power(x / 2, 4),
    "power 3": lambda x: cp.power(x + 1, 3),
    "power 1.5": lambda x: cp.power(x + 1, 1.5),
    "power 0.25": lambda x: cp.power(x + 3, 0.25),
    "power -2": lambda x: cp.power(x + 3, -2),
    "huber": lambda x: cp.huber(x, 0.4),
    "inv_pos": lambda x: cp.inv_pos(x + 3),
    "sqrt": lambda x: cp.sqrt(x + 3),
    "exp": lambda x: cp.exp(x / 4),
    "log": lambda x: cp.log(x + 3),
    "log1p": lambda x: cp.log1p(x + 2),
    "entr": lambda x: cp.entr(x + 2),
    "logistic": cp.logistic,
}
ALONG_AN_AXIS = {
    "sum": cp.sum,
    "mean": cp.mean,
    "max": cp.max,
    "min": cp.min,
    "norm 1": lambda x, **axis: cp.norm1(x, **axis),
    "norm 2": lambda x, **axis: cp.pnorm(x, 2, **axis),
    "norm inf": lambda x, **axis: cp.norm_inf(x, **axis),
    "log_sum_exp": cp.log_sum_exp,
}
WHOLE = {
    "sum_largest": lambda x: cp.sum_largest(x, 2),
    "sum_smallest": lambda x: cp.sum_smallest(x, 1.5),
    "norm 3": lambda x: cp.pnorm(x, 3),
    "sum_squares": cp.sum_squares,
    "quad_form": lambda x: cp.quad_form(cp.sum(x, axis=1) if x.ndim == 2 else x, _singular(x)),
    "Frobenius": lambda x: cp.norm(x, "fro"),
    "nuclear": lambda x: cp.normNuc(x) if x.ndim == 2 else cp.norm1(x),
    "spectral": lambda x: cp.sigma_max(x) if x.ndim == 2 else cp.norm2(x),
}
MAPS = {
    "left": lambda x, normal: normal((SIZES["n"], x.shape[0])) @ x,
    "right": lambda x, normal: x @ normal((x.shape[-1], SIZES["k"])),
    "multiply": lambda x, normal: cp.multiply(normal(x.shape), x),
    "weights": lambda x, normal: cp.multiply(x, abs(normal(x.shape[-1:]))),
    "divide": lambda x, normal: x / (1 + abs(normal(x.shape))),
    "shift": lambda x, normal: x + normal(x.shape) / 4,
    "negate": lambda x, normal: -x,
    "transpose": lambda x, normal: x.T,
    "centre": lambda x, normal: x - cp.sum(x, axis=0, keepdims=True) / 7,
    "slice": lambda x, normal: x[1:] if x.shape[0] > 2 else x[::-1],
    "step": lambda x, normal: x[..., ::2] if x.shape[-1] > 2 else x,
    "list": lambda x, normal: x[[1, 0, 1]],
    "hstack": lambda x, normal: cp.hstack([x, 2 * x]),
    "vstack": lambda x, normal: cp.vstack([x, x + 1]),
}


def _singular(x):
    root = np.cos(np.arange(x.shape[0] * 2)).reshape(-1, 2)[:, : x.shape[0] - 1]
    return cp.psd_wrap(root @ root.T)


def variables():
    d, k = SIZES["d"], SIZES["k"]
    return [
        cp.Variable(d, name="w"),
        cp.Variable((d, k), name="W", bounds=[-1, 2]),
        cp.Variable(d, name="z", nonneg=True),
        cp.Variable(name="b"),
    ]


def _term(rng, unknowns):
    """Return a scalar that is convex, with up to four layers."""

    def pick(options):
        return options[rng.integers(len(options))]

    def normal(shape):
        return rng.standard_normal(shape) / 2

    x = pick(unknowns[:3]) + unknowns[3] * int(rng.integers(2))
    for _ in range(rng.integers(1, 5)):
        if rng.random() < 0.5:
            new = pick(list(MAPS.values()))(x, normal)
        elif x.ndim == 2 and rng.random() < 0.3:
            new = pick(list(ALONG_AN_AXIS.values()))(x, axis=int(rng.integers(2)))
        else:
            new = pick(list(ENTRYWISE.values()))(x)
        x = new if new.is_dcp() else x
    last = pick(list((ALONG_AN_AXIS | WHOLE).values()))
    x = last(x) if last(x).is_dcp() else cp.sum(x)
    x = outer if rng.random() < 0.3 and (outer := pick(list(ENTRYWISE.values()))(x)).is_dcp() else x
    return x if x.is_convex() else -x


def random_program(seed):
    """Return a program with a strictly feasible point, and a bounded set of optima."""
    rng, unknowns = np.random.default_rng(seed), variables()
    for x in unknowns:
        x.value = np.full(x.shape, 0.1)

    def term():
        with np.errstate(all="ignore"):
            x = _term(rng, unknowns)
            inside = all((c.expr.value < -0.1).all() for c in x.domain if not c.expr.is_constant())
            return x if inside and abs(x.value) < 100 else term()

    ridge = sum(cp.sum_squares(x - rng.standard_normal(x.shape)) for x in unknowns)
    objective = ridge / 2 + term() + term() * 0.7
    constraints = [(x := term()) <= x.value + 0.2 for _ in range(rng.integers(3))]
    if rng.random() < 0.3:
        constraints.append(cp.sum(unknowns[0]) == 3 * unknowns[3])
    goal = cp.Minimize(objective) if rng.random() < 0.7 else cp.Maximize(-objective)
    return cp.Problem(goal, constraints)
