"""The parts that the estimators' docstrings share."""

import inspect
from collections.abc import Callable
from typing import TypeVar

_Owner = TypeVar("_Owner")

# Each of these continues a class's list of parameters. The last three also end the docstring.
TUBE = """\
epsilon : float
    The tube's half-width."""

ONE_AGAINST_ONE = """\
class_weight : dict or "balanced", optional
    A factor on the weights of each class's rows.
decision_function_shape, break_ties
    As in scikit-learn.
n_jobs : int, optional
    Processes among which the pairs of classes are shared.
probability : bool
    Offer `predict_proba`, which takes five more fits.
random_state : int or RandomState, optional
    Decides which rows those fits leave out."""

_SOLVER = """\
tol : float
    The relative duality gap at which the fit must be certified.
max_iter : int
    A limit on the solver's stages, or −1.
verbose : bool or int
    Show the closing gap.
time_limit : float, optional
    Seconds for the whole fit, after which it keeps what it has, and warns.
warm_start : bool
    Start from this object's last fit, if that was on the same labels."""

_ATTRIBUTES = """\
Attributes
----------
certificates_ : list of Certificate
    One for each problem solved. They fail once the coefficients are changed."""

KERNEL = f"""\
kernel : {{"rbf", "linear", "poly", "sigmoid", "precomputed"}} or callable
    A callable ``k(X, Z)`` may also take strings or other objects.
degree, gamma, coef0
    As in scikit-learn. ``gamma="scale"`` counts a row of weight k as k copies.
cache_size : float
    The most that is kept of kernel rows, in MB.
{_SOLVER}
shrinking
    Accepted, with no effect.

{_ATTRIBUTES}
support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
    As in scikit-learn; ``support_`` always counts the caller's rows."""

LINEAR = f"""\
fit_intercept : bool
    Whether there is an intercept. Unlike scikit-learn's, it is not penalised.
{_SOLVER}
intercept_scaling, dual, random_state
    Accepted, with no effect.

{_ATTRIBUTES}
coef_, intercept_, n_iter_
    As in scikit-learn."""

VARIANT = """\
primal : callable
    ``primal(X, y, C, ...)`` returns the CVXPY program, with variables named ``"w"`` and ``"b"``.
kernels : mapping of str to kernel or str, optional
    The function's further arguments that are points, as for `Variant`.
C : float
    The function's C.
kernel : {"rbf", "linear", "poly", "precomputed"} or callable
    A callable ``k(X, Z)`` may also take strings or other objects.
gamma, degree, coef0
    As in scikit-learn. ``gamma="scale"`` counts a row of weight k as k copies.
tol : float
    The relative duality gap at which the fit must be certified.
**parameters
    The function's further arguments, except those with an entry for each row, which go to `fit`.

Attributes
----------
certificates_ : list of Certificate
    The one certificate.
solution_ : Solution
    With the problem, and every variable's value. It can be plotted and certified again.
support_, support_vectors_, dual_coef_, intercept_, coef_, fit_status_
    As in scikit-learn, with a row of coefficients for each column of w. They are read-only."""

# Each of these follows a method's summary, after a blank line.
FIT = """
Parameters
----------
X, y, sample_weight
    As in scikit-learn. A row of weight 0 is absent.

Returns
-------
self"""

ONE_PER_ROW = """
Parameters
----------
X : array, DataFrame or sparse matrix

Returns
-------
ndarray of shape (n,)"""


def continued(*parts: str) -> Callable[[_Owner], _Owner]:
    """Return a decorator that appends parts to a docstring.

    Python dedents docstrings only from 3.13 on, so the docstring is first put at the left margin,
    where the parts are.
    """

    def decorate(owner: _Owner) -> _Owner:
        if owner.__doc__:  # python -OO leaves none
            owner.__doc__ = "\n".join([inspect.cleandoc(owner.__doc__), *parts])
        return owner

    return decorate
