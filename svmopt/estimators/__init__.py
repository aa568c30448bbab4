"""The SVM family as scikit-learn estimators. Every fit is certified, or warns."""

from svmopt.estimators.classifiers import SVC, NuSVC
from svmopt.estimators.linear import LinearSVC, LinearSVR, l1_min_c
from svmopt.estimators.outliers import OneClassSVM
from svmopt.estimators.regressors import SVR, NuSVR
from svmopt.estimators.variants import VariantClassifier, VariantRegressor

__all__ = [
    "SVC",
    "SVR",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "VariantClassifier",
    "VariantRegressor",
    "l1_min_c",
]
