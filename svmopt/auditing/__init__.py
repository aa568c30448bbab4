"""Judge a model that another library fitted, against the problem that this library posed."""

from svmopt.auditing.report import Audit
from svmopt.auditing.scikit import audit

__all__ = ["Audit", "audit"]
