"""The models that a `Problem` can have. Each is a value, passed as ``model=``."""

from svmopt.models.classification import Classification
from svmopt.models.model import Model
from svmopt.models.nu_classification import NuClassification
from svmopt.models.nu_regression import NuRegression
from svmopt.models.one_class import OneClass
from svmopt.models.regression import Regression
from svmopt.models.sphere import Sphere
from svmopt.models.variant import Variant

__all__ = [
    "Classification",
    "NuClassification",
    "NuRegression",
    "OneClass",
    "Regression",
    "Sphere",
    "Variant",
]

MODELS: dict[str, type[Model]] = {
    "classification": Classification,
    "regression": Regression,
    "nu-classification": NuClassification,
    "nu-regression": NuRegression,
    "one-class": OneClass,
    "sphere": Sphere,
}
