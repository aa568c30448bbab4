"""The estimators, against scikit-learn's and against their primals in CVXPY."""

import pickle
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmopt import InputError, NotConvergedWarning, estimators
from svmopt.base.arrays import dense
from svmopt.estimators import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, l1_min_c
from svmopt.testing.cases import case_problem
from tests.problems import blobs

IRIS = load_iris(return_X_y=True)
TUMOURS = scale(load_breast_cancer().data), load_breast_cancer().target
DIGITS = load_digits().data[:600] / 16, load_digits().target[:600]
DIABETES = scale(load_diabetes().data), scale(load_diabetes().target)
EQUIVALENCES = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
X, Y = blobs(40)
WEIGHTS, TARGETS = np.arange(40.0) % 4, X[:, 0] ** 2 + X[:, 1] + 100


def impossible(estimator):
    """The ν problem is feasible only if each class carries ν/2 of the weight."""
    if not isinstance(estimator, NuSVC):
        return {}
    return {
        "check_class_weight_classifiers": "one class gets 1e-7 of the weight, below ν/2",
        **dict.fromkeys(EQUIVALENCES, "one class has 0.18 of a pair's weight, below ν/2"),
    }


@pytest.mark.parametrize("check", EQUIVALENCES)
def test_nu_svc_passes_the_weight_checks_at_a_feasible_nu(check):
    getattr(estimator_checks, check)("NuSVC", NuSVC(nu=0.3))


@pytest.mark.filterwarnings("ignore::svmopt.NotConvergedWarning")  # some checks fit pure noise
@parametrize_with_checks(
    [SVC(), NuSVC(), LinearSVC(), SVR(), NuSVR(), LinearSVR(), OneClassSVM()],
    expected_failed_checks=impossible,
)
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "options", "data"),
    [
        ("SVC", {}, TUMOURS),
        ("SVC", {"decision_function_shape": "ovo", "class_weight": {3: 4}}, DIGITS),
        ("SVC", {"kernel": "poly", "coef0": 1, "break_ties": True}, DIGITS),
        ("SVC", {"kernel": "linear", "class_weight": "balanced"}, TUMOURS),
        ("NuSVC", {"nu": 0.2}, DIGITS),
        ("NuSVC", {"kernel": "linear", "nu": 0.2}, TUMOURS),
        ("SVR", {"C": 3}, DIABETES),
        ("SVR", {"kernel": "linear"}, DIABETES),
        ("NuSVR", {"nu": 0.3}, DIABETES),
        ("OneClassSVM", {"nu": 0.2}, TUMOURS),
        ("LinearSVC", {"fit_intercept": False, "class_weight": {1: 3}}, IRIS),
        ("LinearSVC", {"fit_intercept": False, "loss": "hinge", "C": 0.1}, TUMOURS),
        ("LinearSVC", {"fit_intercept": False, "penalty": "l1", "C": 0.02}, TUMOURS),
        ("LinearSVR", {"fit_intercept": False, "epsilon": 0.2, "C": 0.1}, DIABETES),
        ("LinearSVR", {"fit_intercept": False, "loss": "squared_epsilon_insensitive"}, DIABETES),
    ],
)
@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_the_same_problem_gives_scikit_learns_model(name, options, data, layout):
    points, y = layout(data[0]), data[1]
    ours = pickle.loads(pickle.dumps(getattr(estimators, name)(**options).fit(points, y)))
    peer = getattr(svm, name)(tol=1e-9, max_iter=10**7, **options).fit(points, y)
    assert max(certificate.relative_gap for certificate in ours.certificates_) <= 1e-9
    method = "decision_function" if hasattr(peer, "decision_function") else "predict"
    np.testing.assert_allclose(
        getattr(ours, method)(points), getattr(peer, method)(points), atol=5e-4
    )
    for attribute in ["coef_", "intercept_", "support_", "n_support_", "dual_coef_", "offset_"]:
        assert hasattr(ours, attribute) == hasattr(peer, attribute)
        if hasattr(peer, attribute):
            mine, theirs = getattr(ours, attribute), getattr(peer, attribute)
            assert sparse.issparse(mine) == sparse.issparse(theirs)
            np.testing.assert_allclose(dense(mine), dense(theirs), atol=5e-3, err_msg=attribute)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("intercept", [False, True])
def test_each_linear_classifier_has_the_optimum_of_its_objective(penalty, power, intercept):
    points, w, b = X * [1, 30, 0.1] + 5, cp.Variable(3), cp.Variable()
    loss = 2 * WEIGHTS @ cp.pos(1 - cp.multiply(Y, points @ w + intercept * b)) ** power
    objective = loss + (cp.norm1(w) if penalty == "l1" else cp.sum_squares(w) / 2)
    optimum = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
    model = LinearSVC(penalty, ["hinge", "squared_hinge"][power - 1], C=2, fit_intercept=intercept)
    (certificate,) = model.fit(points, Y, WEIGHTS).certificates_
    w.value, b.value = model.coef_[0], np.ravel(model.intercept_)[0]
    assert [certificate.dual, certificate.primal, objective.value] == pytest.approx(
        [optimum] * 3, rel=1e-7
    )
    assert (certificate.b_interval is None, certificate.w_error is None) == (
        not intercept,
        penalty == "l1",
    )


@pytest.mark.parametrize("intercept", [False, True])
def test_l1_min_c_is_where_the_first_weight_appears(intercept):
    least = l1_min_c(*IRIS, fit_intercept=intercept)
    fits = [LinearSVC("l1", C=k * least, fit_intercept=intercept).fit(*IRIS) for k in (0.99, 1.01)]
    assert [np.count_nonzero(fit.coef_) for fit in fits] == [0, 1]


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_precomputed_and_callable_kernels_give_the_same_model(name):
    kind, (points, y), new = getattr(estimators, name), IRIS, IRIS[0][::7] + 0.1
    method = "decision_function" if hasattr(kind, "decision_function") else "predict"
    expected = getattr(kind(gamma="auto").fit(points, y), method)(new)
    by_matrix = kind(kernel="precomputed").fit(rbf_kernel(points), y)
    assert getattr(by_matrix, method)(rbf_kernel(new, points)) == pytest.approx(expected, abs=1e-5)
    assert getattr(kind(kernel=rbf_kernel).fit(points, y), method)(new) == pytest.approx(
        expected, abs=1e-5
    )


def test_they_work_in_a_pipeline_a_parallel_search_and_a_calibration():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.01, 1]}, n_jobs=2, cv=3
    )
    frame, y = load_iris(return_X_y=True, as_frame=True)
    assert search.fit(frame, y).best_params_ == {"svc__C": 1}
    probabilities = (
        CalibratedClassifierCV(NuSVC(), ensemble=False).fit(*IRIS).predict_proba(IRIS[0])
    )
    assert np.mean(probabilities.argmax(axis=1) == y) > 0.9
    for kind in (SVC, LinearSVC):
        assert kind(n_jobs=2).fit(*IRIS).intercept_ == pytest.approx(kind().fit(*IRIS).intercept_)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_gamma_scale_counts_a_weight_as_copies(layout):
    assert SVC().fit(layout([[1e9], [1e9 + 4]]), [0, 1], [1, 7])._gamma == pytest.approx(4 / 7)


def test_support_gives_the_callers_rows():
    problem = case_problem("zero-weight")
    assert SVC(kernel="linear").fit(
        problem.X, problem.y, problem.sample_weight
    ).support_.tolist() == [1, 3]


def test_the_intercept_is_not_penalised():
    model = LinearSVC(loss="hinge").fit(case_problem("base").X + 10, case_problem("base").y)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([4 / 7, 2 / 7, -67 / 7])


def test_nu_is_explained_when_too_small_or_too_large():
    line, y = np.arange(8.0)[:, None], np.arange(8) % 2
    for nu in (0.1, 0.5, 6 / 7):
        with pytest.raises(InputError, match="too small"):
            NuSVC(kernel="linear", nu=nu).fit(line, y)
    model = NuSVC(kernel="linear", nu=0.9).fit(line, y)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([2 / 7, -1])
    with pytest.raises(InputError, match=r"too large.*at most 0\.25"):
        NuSVC(nu=0.3).fit(line, line[:, 0] > 6)


@pytest.mark.parametrize(
    "model", [SVR(epsilon=0.5), SVR(kernel="linear", epsilon=7), LinearSVR(epsilon=0.5), NuSVR()]
)
def test_a_tube_that_holds_every_point_needs_no_support_vector(model):
    y = np.full(40, 0.5) if isinstance(model, NuSVR) else 1.0 * (Y > 0)
    (certificate,) = model.fit(X, y).certificates_
    assert certificate.ok
    assert certificate.primal == 0
    assert model.predict(X) == pytest.approx(0.5)
    assert not len(getattr(model, "support_", []))


@pytest.mark.filterwarnings("ignore::svmopt.NotConvergedWarning")
@pytest.mark.parametrize(
    ("targets", "epsilon"), [([0.1, 1.1], 0.5), ([1, 1.1, 1.2], 0.1), ([0.1, 0.7, 0.3], 0.3)]
)
def test_targets_that_just_fill_the_tube_keep_true_bounds(targets, epsilon):
    (certificate,) = SVR(epsilon=epsilon).fit(np.zeros((len(targets), 1)), targets).certificates_
    optimum = max(Fraction(max(targets)) - Fraction(min(targets)) - 2 * Fraction(epsilon), 0)
    assert certificate.dual <= optimum <= certificate.primal
    assert certificate.ok or "rounding" in str(certificate)


def test_the_largest_nu_and_the_advised_nu_are_feasible():
    y = np.arange(6) < 2
    with pytest.raises(InputError, match=r"at most 0\.666666$"):
        NuSVC(nu=0.7).fit(X[:6], y)
    assert NuSVC(nu=2 / 3).fit(X[:6], y, np.full(6, 0.1)).certificates_[0].ok


def test_a_degenerate_one_class_model_decides_nothing():
    with pytest.warns(NotConvergedWarning, match="degenerate"):
        model = OneClassSVM(kernel="poly", degree=1).fit(X)
    assert not model.decision_function(X).any()
    assert not len(model.support_)
    assert (model.predict(X) == -1).all()  # as in LIBSVM, 0 is no inlier


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (OneClassSVM(kernel="linear"), "degenerate"),
        (SVC(kernel="sigmoid"), "not convex"),
        (SVC(max_iter=0), "stopped at max_iter=0.*gap"),
    ],
)
def test_a_fit_that_is_not_certified_warns(model, words):
    with pytest.warns(NotConvergedWarning, match=words) as caught:
        model.fit(X, Y)
    assert issubclass(caught[0].category, ConvergenceWarning)
    assert not model.certificates_[0].ok


@pytest.mark.parametrize(
    "model",
    [
        SVC(C=0),
        SVC(kernel="cubic"),
        SVC(gamma=-1),
        SVC(class_weight={1: 0}),
        SVC(tol=2),
        NuSVR(nu=2),
        SVR(epsilon=-1),
        NuSVR(C=np.inf),
        LinearSVC(loss="log"),
        LinearSVC(multi_class="ovo"),
    ],
)
def test_bad_parameters_are_refused(model):
    with pytest.raises(InputError):
        model.fit(X, Y)


@pytest.mark.parametrize("labels", [(0.0, 0.5), (1e300, 2e300)])
def test_floats_that_scikit_learn_calls_continuous_are_no_classes(labels):
    X = np.arange(20.0)[:, None]
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="continuous"):
        SVC().fit(X, np.resize(labels, 20))


def test_a_fit_on_an_array_forgets_the_columns_of_an_earlier_fit():
    X, y = np.arange(60.0).reshape(20, 3), np.arange(20) % 2
    model = SVC().fit(pd.DataFrame(X, columns=list("abc")), y).fit(X[:, :2], y)
    assert model.n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")
