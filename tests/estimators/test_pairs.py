"""Many classes, time limits and warm starts."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_blobs

from svmopt import audit
from svmopt.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM
from svmopt.estimators.fitting import NotCertifiedWarning

X, Y = make_blobs([3, 40, 9, 10, 70, 2], 3, cluster_std=4, random_state=0)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("kind", [SVC, partial(NuSVC, nu=0.6, class_weight="balanced")])
def test_stacked_pairs_are_those_fitted_one_by_one(kind, kernel, layout):
    weights = np.random.default_rng(0).integers(0, 3, len(Y)) + (np.bincount(Y)[Y] < 5)
    stacked = kind(kernel=kernel).fit(layout(X), Y, weights)
    single = kind(kernel=kernel, max_iter=10**6).fit(layout(X), Y, weights)
    assert (len(stacked._certificates.whole), len(single._certificates.whole)) == (0, 15)
    assert stacked.decision_function(X) == pytest.approx(single.decision_function(X), abs=1e-6)
    assert audit(stacked, layout(X), Y, sample_weight=weights).ok
    loaded = pickle.loads(pickle.dumps(stacked))
    assert list(map(repr, loaded.certificates_)) == list(map(repr, stacked.certificates_))
    for ours, theirs in zip(loaded.certificates_, single.certificates_, strict=True):
        assert ours.ok
        assert ours.primal == pytest.approx(theirs.primal, rel=1e-8)


def test_a_pair_that_the_stack_cannot_certify_is_solved_alone():
    far = SVC(kernel="linear").fit(X + 1e7 * (Y >= 4)[:, None], Y)
    assert 0 < len(far._certificates.whole) < 15
    assert all(far.certificates_)


def test_many_classes_take_little_memory():
    X, y = make_blobs(1000, 20, centers=100, cluster_std=4, random_state=0)
    ours, theirs = SVC().fit(X, y), svm.SVC().fit(X, y)
    assert len(pickle.dumps(ours)) <= 1.3 * len(pickle.dumps(theirs))
    tracemalloc.start()
    labels = ours.predict(np.tile(X, (3, 1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # all decision values at once are 119 MB
    assert (labels == np.tile(theirs.predict(X), 3)).mean() > 0.99


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM, LinearSVC, LinearSVR])
def test_a_fit_that_runs_out_of_time_names_the_limit(kind):
    with pytest.warns(NotCertifiedWarning, match="time_limit"):
        assert not all(kind(time_limit=1e-9).fit(X, Y).certificates_)
    assert all(kind(time_limit=100).fit(X, Y).certificates_)


def test_no_pair_is_begun_once_the_time_is_over(monkeypatch):
    monkeypatch.setattr(SVC, "_fit_pair", lambda *_: pytest.fail("a pair was begun"))
    with pytest.warns(NotCertifiedWarning, match="14 more fail.*time_limit") as caught:
        model = SVC(time_limit=1e-9).fit(X, Y)
    assert caught[0].filename == __file__
    assert not any(model.certificates_)
    assert len(model.predict(X)) == len(X)


@pytest.mark.parametrize("kind", [partial(NuSVC, max_iter=99), SVR, OneClassSVM])
def test_a_warm_start_needs_no_more_stages_and_survives_other_data(kind):
    y = np.arange(len(X)) % 2
    model = kind(warm_start=True).fit(X, y)
    assert np.max(model.fit(X, y).n_iter_) == 1
    cold = kind().fit(X[::-1], y)
    assert model.fit(X[::-1], y).intercept_ == pytest.approx(cold.intercept_, abs=1e-5)
    assert len(model.fit(X, 1 - y).fit(X, y)._starts) == 1  # of the last fit alone
    assert all(pickle.loads(pickle.dumps(model)).fit(X[:50], y[:50]).certificates_)
