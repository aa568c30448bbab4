"""A CVXPY expression in one variable as a plain tree: read, rebuilt and written out."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np

from svmopt.base.arrays import dense
from svmopt.base.errors import InputError

Term: TypeAlias = Any  # "x", a float, or a tuple of an operation's name and its operands

MAX_DEPTH = 100  # well within Python's limit on recursion, also for CVXPY and for pickle
MAX_NODES = 1000  # room for a sum of the most pieces allowed; more would be slow in fractions
LENGTHS = (7, 2)  # a loss is read on two vectors, which shows if it depends on their length
NOT_QUADRATIC = "is not piecewise linear-quadratic in one row's x"

# By the name of CVXPY's class, some of which differ between its versions.
OPERATIONS = {
    "AddExpression": "add",
    "NegExpression": "negate",
    "multiply": "multiply",
    "DivExpression": "divide",
    "abs": "abs",
    "maximum": "maximum",
    "minimum": "minimum",
    "huber": "huber",
    "HuberAtom": "huber",
    "Power": "power",
    "PowerApprox": "power",
    "Promote": "broadcast",
    "broadcast_to": "broadcast",
}


def refusal(reason: str, term: object = None) -> InputError:
    """Return the error for a loss that cannot be used."""
    where = "" if term is None else f"; the term in the way is {term}"
    return InputError(
        f"the loss {reason}{where}. Write a convex function of x, bounded below, from constants, "
        "sums, multiples and CVXPY's pos, neg, abs, maximum, square and huber; or state the "
        "model as a CVXPY program and use certify(program)"
    )


def read(function: Callable[[Any], Any]) -> Term:
    """Return the tree of what `function` makes of a CVXPY vector."""
    import cvxpy as cp

    trees = set()
    for length in LENGTHS:
        x = cp.Variable(length, name="x")
        try:
            expression = function(x)
        except Exception as error:
            said = " ".join(str(error).split()).rstrip(".")
            raise refusal(f"failed on a CVXPY vector ({type(error).__name__}: {said})") from error
        if not isinstance(expression, cp.Expression):
            raise refusal(f"returned a {type(expression).__name__}, not a CVXPY expression")
        _check_size(expression)
        trees.add(_tree(expression, x))
    if len(trees) > 1:
        raise refusal("changes with the number of rows, or from one call to the next")
    return trees.pop()


def _check_size(expression: Any) -> None:
    level, nodes = [expression], 1
    for _ in range(MAX_DEPTH):
        level = [argument for node in level for argument in node.args]
        nodes += len(level)
        if nodes > MAX_NODES:
            raise refusal(f"has more than {MAX_NODES} terms")
    if level:
        raise refusal(f"is nested more than {MAX_DEPTH} deep")


def _constant(node: Any, x: Any) -> float:
    if any(parameter.value is None for parameter in node.parameters()):
        raise refusal("has a parameter with no value", node)
    with np.errstate(all="ignore"):
        values = dense(node.value)
    if np.iscomplexobj(values) or not np.isfinite(values).all():
        raise refusal("has a constant that is not a finite real number", node)
    if node.shape not in ((), (1,), x.shape) or (values != values.flat[0]).any():
        raise refusal("has an array of constants, and must be the same for every row", node)
    return float(values.flat[0])


def _tree(node: Any, x: Any) -> Term:
    if node is x:
        return "x"
    if not node.variables():
        return _constant(node, x)
    if not node.args:
        raise refusal("has a variable other than its argument", node)
    operands = [_tree(argument, x) for argument in node.args]
    operation = OPERATIONS.get(type(node).__name__)
    call = f"{type(node).__name__.removesuffix('Approx')}({', '.join(map(formula, operands))})"
    if node.shape != x.shape:
        raise refusal("must return one value for each row, with no sum or inner product", call)
    if operation is None:
        raise refusal(NOT_QUADRATIC, call)
    if operation == "broadcast":
        return operands[0]
    if operation == "power":
        powers = {0.0: 1.0, 1.0: operands[0], 2.0: ("square", operands[0])}
        if (exponent := _constant(node.p, x)) not in powers:
            raise refusal(NOT_QUADRATIC, f"power({formula(operands[0])}, {exponent:g})")
        return powers[exponent]
    if operation == "huber":
        operands.append(_constant(node.M, x))
    if operation == "divide" and not isinstance(operands[1], float):
        raise refusal(NOT_QUADRATIC, node)
    if operation == "divide" and operands[1] == 0:
        raise refusal("divides by zero", node)
    return (operation, *operands)


def build(term: Term, x: Any) -> Any:
    """Return the CVXPY expression of a tree, at the expression x."""
    import cvxpy as cp

    match term:
        case "x":
            return x
        case ("add", *operands):
            return reduce(add, (build(operand, x) for operand in operands))
        case ("negate", operand):
            return -build(operand, x)
        case ("divide", operand, divisor):
            return build(operand, x) / divisor
        case (atom, *operands):
            return getattr(cp, atom)(*(build(operand, x) for operand in operands))
    return cp.Constant(term)


def formula(term: Term) -> str:
    """Return a tree as a short formula in x."""
    match term:
        case "x":
            return "x"
        case ("add", *operands):
            return " + ".join(map(formula, operands)).replace("+ -", "- ")
        case ("negate", ("minimum", operand, 0.0)):
            return f"neg({formula(operand)})"
        case ("negate", operand):
            return f"-{_factor(operand)}"
        case ("multiply", left, right):
            return f"{_factor(left)} * {_factor(right)}"
        case ("divide", left, right):
            return f"{_factor(left)} / {_factor(right)}"
        case ("maximum", operand, 0.0):
            return f"pos({formula(operand)})"
        case (atom, *operands):
            return f"{atom}({', '.join(map(formula, operands))})"
    return repr(term).removesuffix(".0")


def _factor(term: Term) -> str:
    is_sum = isinstance(term, tuple) and term[0] == "add"
    return f"({formula(term)})" if is_sum else formula(term)
