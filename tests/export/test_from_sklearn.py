"""A converted scikit-learn model gives the original's answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import stumpwise


def classes_table(n_classes):
    return make_classification(200, 6, n_informative=4, n_classes=n_classes, random_state=0)


def near_thresholds(original, X):
    """Rows that reach each split, with values where rounding to float32 decides the side."""
    rows = [X]
    for learner in original.estimators_:
        arrays, paths = learner.tree_, learner.decision_path(X).toarray()
        for node in np.flatnonzero(arrays.feature >= 0):
            threshold = arrays.threshold[node]
            single = np.float32(threshold)
            grid = np.nextafter(single, np.float32([-np.inf, single, np.inf])).astype(float)
            centres = np.array([threshold, *grid, *(grid[1:] + grid[:-1]) / 2])
            values = np.nextafter(centres, [[-np.inf], [np.inf]]).ravel()
            block = np.tile(X[paths[:, node].argmax()], (3 * len(centres), 1))
            block[:, arrays.feature[node]] = [*centres, *values]
            rows.append(block)
    return np.vstack(rows)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "tree",
    [
        None,
        DecisionTreeClassifier(max_depth=3, criterion="log_loss", max_features="sqrt"),
        DecisionTreeClassifier(max_leaf_nodes=5, class_weight="balanced", min_samples_leaf=0.05),
        ExtraTreeClassifier(max_depth=3),
        DecisionTreeClassifier(),
    ],
)
def test_classifier_agrees_next_to_thresholds(tree, n_classes):
    X, y = classes_table(n_classes)
    X *= [1, 1e-3, 1e6, 1, 1e30, 1]
    X[:, 3] = X[:, 3].round()
    original = ensemble.AdaBoostClassifier(tree, n_estimators=12, learning_rate=0.7, random_state=0)
    ours = stumpwise.from_sklearn(original.fit(X, y))
    rows = near_thresholds(original, X)
    assert_array_equal(ours.predict(rows), original.predict(rows))
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(ours, method)(rows), getattr(original, method)(rows), atol=1e-12)
    staged = [list(model.staged_decision_function(X)) for model in (ours, original)]
    assert_allclose(*staged, atol=1e-12)
    assert_allclose(ours.feature_importances_, original.feature_importances_, atol=1e-12)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_regressor_agrees_next_to_thresholds(loss, criterion):
    X, y = make_friedman1(150, 5, noise=1, random_state=0)
    tree = DecisionTreeRegressor(max_depth=3, criterion=criterion)
    original = ensemble.AdaBoostRegressor(tree, n_estimators=10, loss=loss, random_state=0)
    ours = stumpwise.from_sklearn(original.fit(X, y))
    rows = near_thresholds(original, X)
    assert_array_equal(ours.predict(rows), original.predict(rows))
    assert_array_equal(list(ours.staged_predict(X)), list(original.staged_predict(X)))
    assert ours.loss == loss


def test_regressor_whose_only_tree_has_no_weight():
    X, y = np.zeros((40, 1)), np.tile([0.0, 1.0], 20)
    original = ensemble.AdaBoostRegressor(random_state=0).fit(X, y)
    assert original.estimator_weights_[0] == 0
    assert_array_equal(stumpwise.from_sklearn(original).predict(X), original.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"], object),
        np.array([False, True]),
        np.array([3, 9], np.uint8),
        np.array([-1.0, 1.0], np.float32),
        np.array([7, 7]),
    ],
)
def test_labels_and_names_survive_saving(labels, tmp_path):
    X, y = classes_table(2)
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(a=pd.Categorical(X[:, 0].round()))
    original = ensemble.AdaBoostClassifier(n_estimators=20, random_state=0).fit(frame, labels[y])
    ours = stumpwise.from_sklearn(original)
    ours.save(tmp_path / "model.json")
    for model in (ours, stumpwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(ours))):
        assert_array_equal(model.predict(frame), original.predict(frame), strict=True)
        assert_allclose(model.predict_proba(frame), original.predict_proba(frame), atol=1e-12)
        assert_array_equal(model.feature_names_in_, original.feature_names_in_)


def test_sparse_rows_and_sample_weights():
    X, y = classes_table(3)
    X, weights = scipy.sparse.csr_matrix(X * (X > 0)), 1 + np.arange(len(y)) % 3
    original = ensemble.AdaBoostClassifier(n_estimators=10, random_state=0).fit(X, y, weights)
    assert_allclose(stumpwise.from_sklearn(original).predict_proba(X), original.predict_proba(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_history_and_parameters_are_those_of_our_own_fit(n_classes):
    X, y = classes_table(n_classes)
    settings = {"n_estimators": 8, "learning_rate": 0.5, "random_state": 3}
    converted = stumpwise.from_sklearn(ensemble.AdaBoostClassifier(**settings).fit(X, y))
    own = stumpwise.AdaBoostClassifier(**settings, max_depth=1, calibration="sklearn").fit(X, y)
    assert converted.get_params() == own.get_params()
    assert converted.stop_reason_ == own.stop_reason_
    assert converted.history_.keys() == own.history_.keys()
    for name, column in own.history_.items():
        assert_allclose(converted.history_[name], column, atol=1e-6)
    assert_allclose(converted.row_weights(X, y), own.row_weights(X, y))


def test_other_models_are_refused_with_a_remedy():
    X, y = classes_table(2)
    boosted = ensemble.AdaBoostClassifier(n_estimators=2)
    with pytest.raises(NotFittedError):
        stumpwise.from_sklearn(boosted)
    for other in (None, ensemble.RandomForestClassifier(), make_pipeline(boosted.fit(X, y))):
        with pytest.raises(TypeError, match=r"takes scikit-learn's AdaBoost.*pipeline\[-1\]"):
            stumpwise.from_sklearn(other)
    with pytest.raises(TypeError, match="estimator is GaussianNB"):
        stumpwise.from_sklearn(boosted.set_params(estimator=GaussianNB()).fit(X, y))
    mixed = ensemble.AdaBoostRegressor(DecisionTreeClassifier(max_depth=2), n_estimators=2)
    with pytest.raises(TypeError, match="tree of its own kind"):
        stumpwise.from_sklearn(mixed.fit(X, y.astype(float)))
