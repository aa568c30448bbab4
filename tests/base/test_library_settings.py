"""The settings that a user may have given to Numba and scikit-learn."""

import os
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from numba import njit
from scipy import sparse
from sklearn import svm

from svmopt import estimators
from svmopt.gram.lanes import WIDEST, load, store
from tests.problems import blobs


def printed(code, **settings):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | settings, text=True).splitlines()


WIDTH_ON_TWO_HOSTS = """
import importlib, numpy
from numba.core import codegen
from svmopt.gram import lanes
for features in ("+avx2,+avx512f", "+avx2,-avx512f"):
    codegen.get_host_cpu_features = lambda: features
    print(importlib.reload(lanes).lanes_for(numpy.zeros(1)))
"""


def test_hosts_that_share_a_generic_cache_have_one_vector_width():
    with_avx512, without = printed(WIDTH_ON_TWO_HOSTS, NUMBA_CPU_NAME="generic")
    assert with_avx512 == without


UNCOMPILED = """
from svmopt import RBF, Problem, SvmoptError, certify, solve
X, y = [[0.0, 1], [1, 0], [2, 2], [3, 1]], [-1, -1, 1, 1]
for method in ("auto", "smo", "interior-point"):
    print(certify(solve(Problem(X, y), method)).ok)
try:
    solve(Problem(X, y, kernel=RBF(1)))
except SvmoptError as error:
    print(error)
"""


def test_without_the_compiler_a_linear_problem_is_solved_and_a_gaussian_one_says_why_not():
    *linear, gaussian = printed(UNCOMPILED, NUMBA_DISABLE_JIT="1")
    assert linear == ["True"] * 3
    assert gaussian.startswith("NUMBA_DISABLE_JIT is set")


def test_the_casts_to_an_opaque_pointer_are_folded_away():
    copy = njit(lambda x: store(x, WIDEST, load(x, 1)))
    copy(x := np.arange(2.0 * WIDEST))
    assert list(x[WIDEST : WIDEST + 3]) == [1, 2, 3]
    compiled, *_ = copy.inspect_llvm(copy.signatures[0]).partition("\n}")
    assert "inttoptr" not in compiled


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="needs scikit-learn 1.9")
@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
def test_sparse_attributes_have_the_class_that_scikit_learn_is_set_to(interface):
    X, y = blobs(20)

    def classes(library):
        kernel = library.SVC(kernel="linear").fit(sparse.csr_array(X), y)
        linear = library.LinearSVC().fit(X, y).sparsify()
        assert kernel.predict(X).shape == linear.predict(X).shape == y.shape
        return [type(kernel.dual_coef_), type(kernel.support_vectors_), type(linear.coef_)]

    with sklearn.config_context(sparse_interface=interface):
        assert classes(estimators) == classes(svm)
