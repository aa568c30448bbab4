"""Test your own statements about SVMs, by searching small problems for a counterexample."""

from svmopt.claims.duals import check_dual
from svmopt.claims.identities import check_identity
from svmopt.claims.kernels import check_kernel
from svmopt.claims.optima import check_claim
from svmopt.claims.verdict import Verdict

__all__ = ["Verdict", "check_claim", "check_dual", "check_identity", "check_kernel"]
