"""scikit-learn's own checks and tests, and its tools for composing estimators."""

import inspect
import itertools

import numpy as np
import pytest
import sklearn
from fixtures.samples import KINDS, customers, make, numbers, two_classes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble.tests import test_weight_boosting as upstream
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import stumpwise

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DRAWN_ROWS = {
    f"check_sample_weight_equivalence_on_{form}_data": "repeated rows give another random draw"
    for form in ("dense", "sparse")
}
EXPECTED_FAILURES = {
    "r2": DRAWN_ROWS,
    "resample": DRAWN_ROWS,
    "undersample": DRAWN_ROWS | {"check_class_weight_classifiers": "it balances the classes"},
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_estimator_checks(kind):
    model = make(kind, n_estimators=30)
    allowed = EXPECTED_FAILURES.get(kind)
    results = check_estimator(model, expected_failed_checks=allowed, on_fail=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    check_dataframe_column_names_consistency(type(model).__name__, model)


UPSTREAM_DIFFERENCES = {
    "test_estimator": "a first learner at chance gives the prior and a warning, not an error",
    "test_sample_weights_infinite": "the weights stay finite, so there is nothing to warn about",
    "test_adaboost_decision_function": "scores are not divided by the total vote",
    "test_adaboostregressor_sample_weight": "it depends on scikit-learn's random stream",
}


def upstream_cases():
    """Yield each of the installed tests with each set of its arguments."""
    for name, test in inspect.getmembers(upstream, inspect.isfunction):
        if not name.startswith("test_"):
            continue
        axes = []
        for mark in getattr(test, "pytestmark", []):
            if mark.name == "parametrize":
                names = mark.args[0].replace(" ", "").split(",")
                rows = [row if len(names) > 1 else [row] for row in mark.args[1]]
                axes.append([dict(zip(names, row, strict=True)) for row in rows])
        if "global_random_seed" in inspect.signature(test).parameters:
            axes.append([{"global_random_seed": 42}])
        reason = UPSTREAM_DIFFERENCES.get(name)
        marks = [pytest.mark.xfail(reason=reason)] if reason else []
        for parts in itertools.product(*axes):
            arguments = {key: value for part in parts for key, value in part.items()}
            yield pytest.param(test, arguments, id=name, marks=marks)


@pytest.mark.parametrize(("test", "arguments"), list(upstream_cases()))
def test_scikit_learns_own_adaboost_tests(test, arguments, monkeypatch):
    for name in ("AdaBoostClassifier", "AdaBoostRegressor"):
        monkeypatch.setattr(upstream, name, getattr(stumpwise, name))
    if "model" in arguments:
        arguments = arguments | {"model": getattr(stumpwise, type(arguments["model"]).__name__)()}
    test(**arguments)


def test_a_parallel_grid_search_over_the_trees_depth():
    X, _ = numbers()
    y = X[:, 0] * X[:, 1] > 0
    pipeline = make_pipeline(StandardScaler(), make("samme", estimator=DecisionTreeClassifier()))
    grid = {"adaboostclassifier__estimator__max_depth": [1, 3]}
    serial, parallel = (GridSearchCV(pipeline, grid, cv=2, n_jobs=n).fit(X, y) for n in (1, 2))
    scores = parallel.cv_results_["mean_test_score"]
    assert_array_equal(scores, serial.cv_results_["mean_test_score"])
    assert scores[1] > 0.8 > 0.7 > scores[0]
    assert parallel.best_estimator_[-1][0].get_depth() == 3


def test_tools_take_a_raw_frame():
    frame, signal = customers()
    frame["noise"] = np.arange(len(frame)) % 7
    y, model = np.where(signal > 0, "yes", "no"), make("samme", n_estimators=40)
    assert cross_val_score(model, frame, y, cv=3, scoring="roc_auc").min() > 0.85
    assert CalibratedClassifierCV(model, cv=3).fit(frame, y).score(frame, y) > 0.8
    drops = permutation_importance(model.fit(frame, y), frame, y, n_repeats=2, random_state=0)
    assert drops.importances_mean[[0, 2, 3]].min() > 0.03 > drops.importances_mean[-1]
    curve = partial_dependence(model, frame.fillna({"income": 0}), ["income"], grid_resolution=3)
    assert (np.diff(curve["average"]) > 0).all()


def test_sample_weight_is_routed():
    X, y = two_classes()
    weights = 1.0 + 5 * (X[:, 3] > 0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make("samme").set_fit_request(sample_weight=True)
        pipeline = make_pipeline(model.set_score_request(sample_weight=True))
        routed = cross_validate(pipeline, X, y, cv=KFold(2), params={"sample_weight": weights})
    by_hand = [
        make("samme").fit(X[fit], y[fit], weights[fit]).score(X[test], y[test], weights[test])
        for fit, test in KFold(2).split(X)
    ]
    assert_allclose(routed["test_score"], by_hand)


def test_validation_rows_pass_through_a_pipeline():
    (X, y), (X_val, y_val) = two_classes(), two_classes(seed=1)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make("samme").set_fit_request(X_val=True, y_val=True)
        pipeline = make_pipeline(StandardScaler(), model, transform_input=["X_val"])
        pipeline.fit(X + 100, y, X_val=X_val + 100, y_val=y_val)
    direct = make("samme").fit(X, y, X_val=X_val, y_val=y_val)
    assert_allclose(model.history_["validation_loss"], direct.history_["validation_loss"])


def test_score_goes_by_a_subclasss_own_predict():
    class Doubter(stumpwise.AdaBoostClassifier):
        def predict(self, X):
            return np.full(len(X), "no")

    X, y = [[0], [1], [2], [3]], ["no", "yes", "yes", "yes"]
    assert Doubter().fit(X, y).score(X, y) == 0.25


@pytest.mark.parametrize("kind", KINDS)
def test_each_stage_of_a_long_table_is_that_of_its_short_parts(kind):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(1100, 4)), rng.random(1100)
    model = make(kind).set_params(n_estimators=30, max_depth=2)
    is_wide = getattr(sklearn.utils.get_tags(model).classifier_tags, "multi_class", True)
    y = np.digitize(X[:, 0] + rng.normal(size=1100), [-1, 1] if is_wide else [0])
    model.fit(X, y)
    staged = getattr(model, "staged_decision_function", model.staged_predict)
    parts = zip(*(staged(part) for part in np.split(X, 4)), strict=True)
    assert_array_equal(list(staged(X)), [np.concatenate(own) for own in parts])
    metric = r2_score if staged == model.staged_predict else accuracy_score
    expected = [metric(y, own, sample_weight=weights) for own in model.staged_predict(X)]
    assert_allclose(list(model.staged_score(X, y, weights)), expected)
