"""A variant's function and its arguments, through searches, pipelines and pickles."""

import copy
import importlib
import pickle
import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import clone, config_context, svm
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmopt import InputError, certify
from svmopt.estimators import VariantClassifier
from tests.estimators.variants import costly, weighted, with_universum
from tests.problems import blobs
from tests.variants.listed import fair, soft_margin

X, Y = blobs(40)
COST = 0.1 + np.arange(40.0) % 3
OWN = {"primal", "targets", "kernels", "C", "kernel", "gamma", "degree", "coef0", "tol"}


def further(model):
    return {name: x for name, x in model.get_params().items() if name not in OWN}


def held_out(model, **params):
    return cross_val_predict(model, X, Y, cv=2, method="decision_function", params=params)


def test_the_functions_defaults_are_parameters():
    model = VariantClassifier(with_universum, Cu=2)
    assert further(model) == further(clone(model)) == {"Cu": 2, "epsilon": 0.1}
    assert repr(VariantClassifier(fair, c=2)) == "VariantClassifier(c=2, primal=fair)"
    assert "Cu" in model._repr_html_()
    model.epsilon = 0.3
    assert further(model.set_params(U=7)) == {"Cu": 2, "epsilon": 0.3, "U": 7}
    assert (model.Cu, model.epsilon) == (2, 0.3)
    with pytest.raises(InputError, match=r"Invalid parameter 'cu'.*'Cu'"):
        model.set_params(cu=1)
    assert further(VariantClassifier(partial(fair, c=5))) == {"c": 5}


def test_another_function_brings_its_own_defaults_and_keeps_what_was_set():
    def other(X, y, C, Cu=7, epsilon=8, lambda_=9): ...

    model = clone(VariantClassifier(with_universum, Cu=0.5))
    assert further(model.set_params(primal=other)) == {"Cu": 0.5, "epsilon": 8, "lambda_": 9}
    assert further(model.set_params(c=3, primal=fair)) == {"c": 3}


def test_a_parameter_that_is_an_estimator_has_its_own_parameters():
    def taught(X, y, C, teacher=None): ...

    model = VariantClassifier(taught, teacher=svm.SVC()).set_params(teacher__C=3)
    assert clone(model).get_params()["teacher__C"] == 3


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        (VariantClassifier(lambda X, y, C, gamma=1: 0), {}, "parameter gamma clashes"),
        (VariantClassifier(lambda X, y, C, score: 0), {"score": Y}, "parameter score clashes"),
        (VariantClassifier(lambda X, y, C, a__b=1: 0), {}, "parameter a__b clashes"),
        (VariantClassifier(soft_margin), {"C": 2}, "C cannot be passed on"),
        (VariantClassifier(fair), {}, "fair needs s; pass it to fit"),
        (VariantClassifier(fair, s=np.arange(50)), {}, "If s has an entry for each row, pass it"),
        (VariantClassifier(fair, cc=1), {"s": Y}, "unexpected keyword argument 'cc'"),
        (VariantClassifier(fair, c=1), {"s": Y, "c": 2}, "c was given both"),
        (VariantClassifier(weighted, sample_weight=COST), {}, "pass it to fit"),
    ],
)
def test_an_argument_that_clashes_or_is_out_of_place_is_refused(model, data, words):
    with pytest.raises(InputError, match=words):
        clone(model).fit(X, Y, **data)


@pytest.mark.parametrize("kind", [np.array, list, lambda x: pd.Series(x, np.arange(40)[::-1])])
def test_data_for_each_row_is_split_into_folds(kind):
    expected = held_out(svm.SVC(C=3, tol=1e-9), sample_weight=COST)
    found = held_out(VariantClassifier(costly, scale=3), cost=kind(COST))
    assert found == pytest.approx(expected, abs=1e-4)


def test_data_goes_through_a_pipeline_with_and_without_routing():
    def scaled(model):
        return make_pipeline(StandardScaler(), model)

    expected = held_out(scaled(svm.SVC(gamma=1, tol=1e-9)), svc__sample_weight=COST)
    model = VariantClassifier(costly, gamma=1)
    found = [held_out(scaled(model), variantclassifier__cost=COST)]
    with pytest.raises(RuntimeError, match="only available when metadata routing is enabled"):
        model.set_fit_request(cost=True)
    with config_context(enable_metadata_routing=True):
        found += [held_out(scaled(model), cost=COST)]
        found += [held_out(scaled(OneVsRestClassifier(model)), cost=COST)]
        found += [held_out(scaled(model.set_fit_request(cost="price")), price=COST)]
        model = VariantClassifier(weighted, gamma=1).set_fit_request(sample_weight="price")
        found += [held_out(scaled(model), price=COST)]
        with pytest.raises(TypeError, match="Unexpected args"):
            model.set_fit_request(cost=True)
    assert np.array(found) == pytest.approx(np.tile(expected, (5, 1)), abs=1e-4)


def test_a_grid_compares_functions_that_have_different_parameters():
    grid = [{"primal": [soft_margin]}, {"primal": [weighted], "margin": [100]}]
    options = {"cv": 2, "scoring": lambda model, X, y: abs(model.decision_function(X)).mean()}
    ours = GridSearchCV(VariantClassifier(weighted, margin=3), grid, **options).fit(X, Y)
    peer = GridSearchCV(svm.SVC(tol=1e-9), {"C": [1, 0.01]}, **options).fit(X, Y)
    expected = peer.cv_results_["mean_test_score"] * [1, 100]  # margin m at C is m·f at C/m
    assert ours.cv_results_["mean_test_score"] == pytest.approx(expected, rel=1e-4)


def test_a_search_in_two_processes_takes_a_scripts_function_and_a_lambda():
    def scores(model, grid, jobs, **data):
        def scoring(model, X, y, sample_weight=None):
            return model.decision_function(X) @ y

        search = GridSearchCV(model, grid, cv=2, scoring=scoring, n_jobs=jobs).fit(X, Y, **data)
        return search.cv_results_["mean_test_score"]

    script = {"__name__": "__main__", "costly": costly}
    exec("def twice(X, y, C, cost, scale=1): return costly(X, y, 2 * C, cost, scale)", script)
    functions = [lambda X, y, C, cost, scale=1: costly(X, y, C, cost, scale), script["twice"]]
    ours = scores(VariantClassifier(costly), {"primal": functions, "scale": [1, 3]}, 2, cost=COST)
    peer = scores(svm.SVC(tol=1e-9), {"C": [1, 3, 2, 6]}, 1, sample_weight=COST)
    assert ours == pytest.approx(peer, rel=1e-4)


def test_a_pickle_predicts_where_the_function_cannot_be_imported(tmp_path, monkeypatch):
    source = "from tests.estimators.variants import weighted\n"
    source += "def mine(X, y, C, sample_weight, m=1): return weighted(X, y, C, sample_weight, m)"
    (tmp_path / "my_variants.py").write_text(source)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        model = VariantClassifier(importlib.import_module("my_variants").mine, m=2).fit(X, Y)
        saved = pickle.dumps(model)
        assert pickle.loads(saved).get_params() == model.get_params()
    del sys.modules["my_variants"]
    loaded = pickle.loads(pickle.dumps(pickle.loads(saved)))
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))
    assert np.array_equal(loaded.dual_coef_, model.dual_coef_)
    assert loaded.certificates_[0].ok
    assert "m=2" in repr(loaded)
    with pytest.raises(InputError, match="mine cannot be loaded"):
        clone(loaded).fit(X, Y)


def test_a_lambda_survives_a_pickle_also_as_a_parameter():
    model = VariantClassifier(lambda X, y, C, c: fair(X, y, C, COST, c()), c=lambda: 0.1).fit(X, Y)
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.c() == 0.1
    assert certify(loaded.solution_)
    assert loaded.fit(X, Y).solution_.objective == pytest.approx(model.solution_.objective)


def test_a_closure_that_cannot_be_pickled_is_left_out_of_a_pickle_but_not_of_a_copy():
    lock = threading.Lock()

    def locked(X, y, C):
        with lock:
            return soft_margin(X, y, C)

    model = VariantClassifier(locked).fit(X, Y)
    loaded = pickle.loads(pickle.dumps(model))
    assert np.array_equal(loaded.decision_function(X), model.decision_function(X))
    with pytest.raises(InputError, match="locked could not be pickled"):
        loaded.fit(X, Y)
    assert {way(model).primal for way in (clone, copy.copy, copy.deepcopy)} == {locked}
