"""Contributions against the definition of Shapley values, for every additive estimator."""

from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

import stumpwise as sw

MODELS = {
    "samme": (sw.AdaBoostClassifier, {}),
    "sklearn scale": (sw.AdaBoostClassifier, {"calibration": "sklearn"}),
    "real": (sw.AdaBoostClassifier, {"algorithm": "SAMME.R"}),
    "gentle": (sw.AdaBoostClassifier, {"algorithm": "gentle"}),
    "mh": (sw.AdaBoostClassifier, {"algorithm": "MH"}),
    "resample": (sw.AdaBoostClassifier, {"sampling": "resample"}),
    "logit": (sw.LogitBoostClassifier, {}),
    "robust": (sw.RobustBoostClassifier, {"error_goal": 0.1}),
    "gradient": (sw.GradientBoostingClassifier, {"subsample": 0.7}),
    "regressor": (sw.GradientBoostingRegressor, {}),
}
CASES = [
    (name, n_classes)
    for name in MODELS
    for n_classes in ((2,) if name in ("robust", "regressor") else (2, 3))
]


def make_rows(seed, n_classes, n_rows=150):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).round(1)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 2
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, signal.argsort().argsort() * n_classes // n_rows


def fit(name, X, y, depth, weights=None):
    kind, params = MODELS[name]
    return kind(n_estimators=6, max_depth=depth, random_state=0, **params).fit(X, y, weights)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def brute_force(worth, n_features):
    values = []
    for feature in range(n_features):
        others = [other for other in range(n_features) if other != feature]
        values.append(
            sum(
                (worth([*known, feature]) - worth(list(known))) / comb(len(others), size)
                for size in range(n_features)
                for known in combinations(others, size)
            )
            / n_features
        )
    return np.stack([*values, worth([])], axis=1)


@pytest.mark.parametrize("depth", [1, 3, None])
@pytest.mark.parametrize(("name", "n_classes"), CASES)
def test_rows_sum_to_the_scores(name, n_classes, depth):
    X, y = make_rows(0, n_classes)
    model = fit(name, X, y, depth)
    fresh = np.vstack([make_rows(1, n_classes, 70)[0], [np.inf, -np.inf, np.nan, 0]])
    values = model.contributions(fresh)
    assert values.shape == ((71, 5) if n_classes == 2 else (71, 5, 3))
    assert_allclose(values.sum(axis=1), scores(model, fresh), atol=1e-10)
    if n_classes > 2:
        assert_allclose(values.sum(axis=2), 0, atol=1e-10)


@pytest.mark.parametrize(("name", "n_classes"), CASES)
def test_stumps_equal_the_shapley_values_of_the_weighted_training_rows(name, n_classes):
    X, y = make_rows(2, n_classes, 60)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = fit(name, X, y, 1, weights)

    def worth(known):
        mixed = np.tile(X, (5, 1, 1))
        mixed[:, :, known] = X[:5, None, known]
        return np.array([np.average(scores(model, rows), 0, weights) for rows in mixed])

    assert_allclose(model.contributions(X[:5]), brute_force(worth, 4), atol=1e-9)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 1000), depth=st.integers(2, 7))
def test_trees_equal_brute_force_with_the_starting_weights_as_covers(seed, depth):
    X, y = make_rows(seed, 7, 80)
    weights = np.random.default_rng(seed).uniform(0.1, 3, len(y))
    model = sw.GradientBoostingRegressor(n_estimators=3, max_depth=depth, min_samples_leaf=1)
    rows = X[:10]
    model.fit(X, y, weights)

    def expected(tree, node, known, reaching):
        if tree.children_left[node] < 0:
            return np.full(len(rows), tree.value[node, 0, 0])
        values = X[:, tree.feature[node]]
        left = np.where(
            np.isnan(values), tree.missing_go_to_left[node] == 1, values <= tree.threshold[node]
        )
        share = left[:10] if tree.feature[node] in known else reaching @ left / reaching.sum()
        return share * expected(tree, tree.children_left[node], known, reaching * left) + (
            1 - share
        ) * expected(tree, tree.children_right[node], known, reaching * ~left)

    def worth(known):
        votes = [expected(view.tree_, 0, known, weights) for view in model.estimators_]
        return model.estimator_weights_ @ votes

    wanted = brute_force(worth, 4)
    assert_allclose(model.contributions(rows)[:, :-1], wanted[:, :-1], atol=1e-9)


@pytest.mark.parametrize("depth", [1, 4])
def test_layout_threads_and_batch_size_change_no_bit(depth):
    X, y = make_rows(3, 3, 3000)
    X = np.nan_to_num(X).clip(0)
    model = sw.AdaBoostClassifier(n_estimators=60, max_depth=depth, n_jobs=1).fit(X, y)
    wanted = model.contributions(X)
    model.set_params(n_jobs=2)
    for layout in (np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array):
        assert_array_equal(model.contributions(layout(X)), wanted)
    assert_array_equal(model.contributions(X[77:78]), wanted[77:78])


def test_a_model_without_splits_is_all_bias():
    model = sw.GradientBoostingRegressor().fit(np.ones((4, 2)), [1, 2, 3, 6])
    assert_allclose(model.contributions([[0, 5]]), [[0, 0, 3]], atol=1e-12)


def test_refusals_name_their_cause():
    X, y = make_rows(0, 2)
    X = np.nan_to_num(X)
    with pytest.raises(NotFittedError):
        sw.AdaBoostClassifier().contributions(X)
    with pytest.raises(ValueError, match="weighted median"):
        sw.AdaBoostRegressor(n_estimators=2).fit(X, y + X[:, 0]).contributions(X)
    with pytest.raises(ValueError, match="estimator=None"):
        sw.AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(X, y).contributions(X)
    with pytest.raises(ValueError, match="3 features"):
        fit("samme", X, y, 1).contributions(X[:, :3])
