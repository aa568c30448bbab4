"""What a program written for scikit-learn relies on."""

import pickle

import dropin
import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from svmopt import InputError, NotConvergedWarning, audit, estimators
from svmopt.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, calibration, l1_min_c

X, Y = load_iris(return_X_y=True)
WORDS = ["a" * k + "b" * (k % 3) for k in range(1, 13)]
COUNTS = np.array([[word.count(letter) for letter in "ab"] for word in WORDS])


def letters_in_common(A, B):
    return [[sum(a.count(c) * b.count(c) for c in "ab") for b in B] for a in A]


def probable(kind=SVC, **options):
    return kind(probability=True, random_state=0, **options)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("first", [0, 50], ids=["three classes", "two"])
def test_probabilities_are_scikit_learns_calibration_on_the_same_folds(kind, first):
    points, y = X[first:], Y[first:]
    weights = 1.0 + np.arange(len(y)) % 2
    folds = [(np.flatnonzero(~k), np.flatnonzero(k)) for k in calibration.folds(y - y[0], 0)]
    peer = getattr(svm, kind.__name__)(gamma=0.5, tol=1e-9)
    peer = CalibratedClassifierCV(peer, cv=folds, ensemble=False).fit(points, y, weights)
    with sklearn.config_context(enable_metadata_routing=True):
        ours = probable(kind, gamma=0.5, decision_function_shape="ovo").fit(points, y, weights)
    ours = pickle.loads(pickle.dumps(ours))
    assert ours.predict_proba(X) == pytest.approx(peer.predict_proba(X), abs=1e-4)
    assert np.exp(ours.predict_log_proba(X)) == pytest.approx(ours.predict_proba(X))
    assert (ours.intercept_ == kind(gamma=0.5).fit(points, y, weights).intercept_).all()
    assert all(ours.certificates_)


def test_probabilities_are_the_same_however_the_problem_is_given():
    expected = probable(kernel="linear").fit(X, Y).predict_proba(X)
    extra = np.vstack([X, X[:9]]), np.append(Y, [7] * 9), np.arange(159) < 150
    for model, data, new in [
        (probable(kernel="linear"), (sparse.csr_array(X), Y), X),
        (probable(kernel="precomputed"), (X @ X.T, Y), X @ X.T),
        (probable(kernel="linear", C=150), (X, Y, np.full(150, 1 / 150)), X),
        (probable(kernel="linear"), extra, X),
    ]:
        assert model.fit(*data).predict_proba(new) == pytest.approx(expected, abs=1e-5)
    other = SVC(kernel="linear", probability=True, random_state=1).fit(X, Y)
    assert other.predict_proba(X) != pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (probable(C=10), [0, 1]),
        (probable(C=10), [0, 0, 0, 1, 2, 2]),
        (probable(NuSVC, nu=0.66), [0, 0, 0, 0, 1, 1]),  # too large once a 1 is left out
    ],
)
def test_a_few_rows_give_probabilities(model, y):
    points = 5.0 * np.array(y)[:, None] + np.arange(len(y))[:, None] / 10
    probabilities = model.fit(points, y).predict_proba(points)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == y


def test_a_calibration_that_is_not_certified_warns(monkeypatch):
    def folds_after_the_deadline(*arguments, folds=calibration.folds):
        model._deadline = 0
        return folds(*arguments)

    model = probable()
    monkeypatch.setattr(calibration, "folds", folds_after_the_deadline)
    with pytest.warns(NotConvergedWarning, match="the calibration of class 0.*time_limit"):
        model.fit(X, Y)


def test_predict_proba_follows_the_parameter_and_the_last_fit():
    assert [hasattr(m, "predict_proba") for m in (SVC(), probable())] == [False, True]
    model = probable().fit(X, Y).set_params(probability=False)
    assert not hasattr(model, "predict_log_proba")
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        model.fit(X, Y).set_params(probability=True).predict_proba(X)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_value_of_0_predicts_as_in_scikit_learn(name, break_ties, classes):
    points, y, new = [[-1], [1], [3]][:classes], [3, 4, 5][:classes], [[0], [2]]
    ours, peer = (
        getattr(library, name)(kernel="linear", break_ties=break_ties).fit(points, y)
        for library in (estimators, svm)
    )
    assert ours.predict(new).tolist() == peer.predict(new).tolist()
    assert ours.decision_function(new) == pytest.approx(peer.decision_function(new))


def test_tied_votes_and_a_linear_model_at_0_give_the_first_class():
    model = SVC(kernel="linear").fit([[-1], [1], [3]], [3, 4, 5])
    model.intercept_ = np.array([1.0, -3, 1])  # at x = 0, each class wins once
    assert model.predict([[0]]) == [3]
    assert model.set_params(break_ties=True).predict([[0]]) == [5]
    for kind in (LinearSVC, svm.LinearSVC):
        assert kind(fit_intercept=False).fit([[-1], [1]], [3, 4]).predict([[0]]) == [3]


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_a_kernel_may_take_strings(name):
    kind, y, words = getattr(estimators, name), np.sign(COUNTS[:, 1]), list(WORDS)
    method = "decision_function" if hasattr(kind, "decision_function") else "predict"
    model = kind(kernel=letters_in_common).fit(words, y)
    words.reverse()
    expected = getattr(kind(kernel="linear").fit(COUNTS, y), method)([[2, 2], [5, 1]])
    assert getattr(model, method)(["abab", "aaaaab"]) == pytest.approx(expected, abs=1e-6)
    assert all(model.certificates_)
    assert audit(model, WORDS, y)
    assert not audit(model, [word + "bbb" for word in WORDS], y)


def test_a_kernel_on_objects_gives_probabilities_and_is_forgotten_by_the_next_fit():
    y, sets = COUNTS[:, 1] > 0, [set(word) for word in WORDS]
    model = probable(kernel=lambda A, B: [[len(a & b) for b in B] for a in A]).fit(sets, y)
    assert model.predict_proba([{"a"}, {"a", "b"}]).argmax(axis=1).tolist() == [0, 1]
    assert model.set_params(kernel="linear").fit(COUNTS, y).score(COUNTS, y) == 1


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"intercept_scaling": 50}])
def test_l1_min_c_for_the_log_loss_is_scikit_learns(options):
    least = l1_min_c(X, Y, loss="log", **options)
    assert least == pytest.approx(svm.l1_min_c(X, Y, loss="log", **options))


def test_sparsify_keeps_the_predictions_and_the_certificates():
    model = LinearSVC("l1", C=0.02).fit(X, Y)
    values, coef = model.decision_function(X), model.coef_
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < coef.size
    for points in (X, sparse.csr_array(X)):
        assert model.decision_function(points) == pytest.approx(values)
    assert all(model.certificates_)
    assert audit(model, X, Y)
    assert (model.densify().coef_ == coef).all()


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_a_kernel_models_coef_is_read_only(layout):
    model = SVC(kernel="linear").fit(layout(X), Y)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0, 0] = 1
    with pytest.raises(AttributeError):
        model.coef_ = np.zeros((3, 4))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (LinearSVC(), "coef_"),
        (LinearSVR(), "coef_"),
        (LinearSVR(), "intercept_"),
        (SVC(), "dual_coef_"),
        (SVC(kernel="linear"), "intercept_"),
        (SVR(), "dual_coef_"),
    ],
)
def test_changed_coefficients_are_used_and_lose_their_certificates(model, name):
    predictions = model.fit(X, Y).predict(X)
    assert all(model.certificates_)
    getattr(model, name)[...] *= -1
    assert (model.predict(X) != predictions).any()
    for altered in (model, pickle.loads(pickle.dumps(model))):
        assert not any(altered.certificates_)
    assert "changed after the fit" in str(model.certificates_[0])
    assert not audit(model, X, Y)
    assert all(model.fit(X, Y).certificates_)


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_a_linear_model_can_be_set_by_hand_and_then_has_no_certificate(kind):
    fitted, model = kind().fit(X, Y), kind()
    for name in {"coef_", "intercept_", "classes_"} & vars(fitted).keys():
        setattr(model, name, getattr(fitted, name))
    model = pickle.loads(pickle.dumps(model))
    assert (model.predict(X) == fitted.predict(X)).all()
    with pytest.raises(NotFittedError, match="no certificate"):
        all(model.certificates_)
    assert audit(model, X, Y)
    model.coef_ = 1.1 * model.coef_
    assert not audit(model, X, Y)
    with pytest.raises(InputError):
        model.set_params(loss="log").fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_pickle_from_before_the_checksum_loses_its_certificates_too():
    model = LinearSVC().fit(X, Y)
    del model._vouched
    model = pickle.loads(pickle.dumps(model))
    assert all(model.certificates_)
    model.coef_ = 2 * model.coef_
    assert not any(model.certificates_)


def test_an_audit_passes_no_model_that_predicts_by_other_numbers():
    linear = LinearSVC(fit_intercept=False).fit(X, Y)
    linear.intercept_ = 3.0
    with pytest.raises(InputError, match="no intercept"):
        audit(linear, X, Y)
    linear.coef_ = linear.coef_[:1]
    with pytest.raises(InputError, match=r"shape \(3, 4\)"):
        audit(linear, X, Y)
    peer = svm.SVC(tol=1e-9).fit(X, Y)
    assert audit(peer, X, Y, tol=1e-4)
    peer._intercept_ += 1
    with pytest.raises(InputError, match="predicts by _intercept_"):
        audit(peer, X, Y, tol=1e-4)


def test_the_script_fails_on_too_few_passes_or_an_unknown_failure(capsys):
    swap = dropin.Swap()
    swap.passed = set(map(str, range(dropin.LEAST)))
    swap.failures = {"test_svm.py::test_timeout[1]": "DID NOT WARN"}
    assert dropin.verdict(swap) == 0
    swap.failures["test_svm.py::test_timeout[2]"] = "ZeroDivisionError"
    assert dropin.verdict(swap) == 1
    assert "untraced: test_svm.py::test_timeout[2]" in capsys.readouterr().out
    swap.failures.clear()
    swap.passed.pop()
    assert dropin.verdict(swap) == 1


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="no such setting")
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("interface", "expected"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC"])
def test_sparse_attributes_have_the_interface_that_was_set(name, interface, expected, layout):
    points, y, model = layout(X[::5]), Y[::5], getattr(estimators, name)()
    with sklearn.config_context(sparse_interface=interface):
        if name == "LinearSVC":
            attributes = [model.fit(points, y).sparsify().coef_]
        else:
            model.set_params(kernel="linear").fit(points, y)
            attributes = [model.support_vectors_, model.dual_coef_]
    assert {type(attribute) for attribute in [*attributes, model.coef_]} == {expected}
    assert all(certificate.ok for certificate in model.certificates_)
    assert model.predict(points).shape == y.shape


def test_sparse_attributes_are_matrices_where_scikit_learn_has_no_such_setting(monkeypatch):
    monkeypatch.setattr("svmopt.estimators.arguments.get_config", dict)
    assert type(SVC().fit(sparse.csr_array(X[::5]), Y[::5]).dual_coef_) is sparse.csr_matrix
