"""The one-class SVM: a plane between the rows and the origin of the feature space."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmopt.base.arrays import Rows, Vector, differs, exact_sum, lower_median
from svmopt.base.errors import InputError
from svmopt.base.inputs import no_targets, share
from svmopt.gram import Gram
from svmopt.models.model import Data, Formulation, Model, Numbers, hinge_form
from svmopt.standard.form import Form, Point
from svmopt.standard.reference import Reference

_COMPARED = 255  # rows that settle a median well enough


@dataclass(frozen=True)
class OneClass(Model):
    """Minimise ½‖w‖² − νWρ + Σ weightᵢ(ρ − w·φᵢ)₊, where W is the total weight. Then b = −ρ.

    Parameters
    ----------
    nu : float
        At least the share of outliers, and at most the share of support vectors.
    """

    nu: float = 0.5

    _has_C, _finds, _encloses = False, "rho", True

    def __post_init__(self) -> None:
        vars(self)["nu"] = share("nu", self.nu)

    def _targets(self, y: Any, weights: Vector) -> tuple[Vector, None]:
        return no_targets(y, len(weights)), None

    def _form(self, data: Data) -> Form:
        gram, total = data.gram(centred=False), self.nu * exact_sum(data.cost)
        return hinge_form(gram, data.y, np.zeros_like(data.y), data.cost, [total])

    def _reference(self, form: Form, data: Data) -> Reference:
        if not form.gram.in_memory:
            return Reference()
        # The optimum is −½ Σ αᵢαⱼKᵢⱼ with Σ αᵢ = νW, so what all Kᵢⱼ have in common is a constant.
        total = float(form.delta[0])
        return Reference(size=total * total * _variation(form.gram, form.rows) / 2)

    def _point(self, form: Form, data: Data, numbers: Numbers) -> Point:
        if numbers.rho is not None and numbers.b not in (None, -numbers.rho):
            raise InputError("a one-class model's b is −rho; give just one of them")
        b = numbers.b if numbers.rho is None else -numbers.rho
        return Model._point(self, form, data, numbers._replace(b=b))

    def _numbers(self, form: Form, data: Data, point: Point) -> Numbers:
        return Numbers(point.alpha, point.w, point.b[0], rho=-point.b[0])

    def _slacks(self, margins: Vector, numbers: Numbers) -> Vector:
        return np.maximum(-margins, 0)

    def _primal(self, X: Rows, y: Vector, cost: Vector) -> Formulation:
        import cvxpy as cp

        w, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(len(y), name="xi")
        rho = cp.Variable(name="rho")
        margin = X @ w >= rho - xi
        objective = cp.sum_squares(w) / 2 - self.nu * cost.sum() * rho + cost @ xi
        program = cp.Problem(cp.Minimize(objective), [margin, xi >= 0])
        return Formulation(program, lambda: (margin.dual_value, w.value))


def _variation(gram: Gram, rows: Any) -> float:
    """Return a typical |Kᵢᵢ − Kᵢⱼ| for distinct points, or infinity if there are none."""
    found = []
    for i in rows[[0, len(rows) // 2, -1]]:  # one of them may be an outlier
        others = rows[differs(gram.X, i)[rows]]
        if not len(others):
            return np.inf
        K = gram.block(np.array([i]), np.append(i, others[:: len(others) // _COMPARED + 1]))[0]
        found.append(lower_median(abs(K[0] - K[1:])))
    return lower_median(np.array(found))
