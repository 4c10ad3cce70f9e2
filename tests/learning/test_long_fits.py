"""Warm starts and early stopping."""

import numpy as np
import pytest
from boosters import assert_same_scores, booster_and_table, every_booster, noisy_table, scores
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss, mean_squared_error

import stumpwise
from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    LogitBoostClassifier,
    RobustBoostClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore:Discrete stumps")


def assert_warm_start_equals_one_fit(model, X, y, path, weights=None):
    at_once = clone(model).set_params(n_estimators=80).fit(X, y, weights)
    model.set_params(n_estimators=30).fit(X, y, weights).save(path)
    for earlier in (model, stumpwise.load(path)):
        earlier.set_params(n_estimators=80, warm_start=True).fit(X, y, weights)
        assert (earlier.n_iter_, earlier.stop_reason_) == (at_once.n_iter_, at_once.stop_reason_)
        assert_same_scores(scores(earlier, X), scores(at_once, X))
        assert_allclose(earlier.estimator_errors_, at_once.estimator_errors_, rtol=1e-8)
    return at_once


@every_booster
def test_30_rounds_and_50_more_equal_80(name, tmp_path):
    model, X, y = booster_and_table(name)
    X[::9, 0] = np.nan
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    assert assert_warm_start_equals_one_fit(model, X, y, tmp_path / "m.json", weights).n_iter_ > 30


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (AdaBoostClassifier(max_depth=None), 2),
        (AdaBoostClassifier(max_depth=None, algorithm="gentle"), 2),
        (AdaBoostClassifier(subsample=0.02), 3),
        (AdaBoostClassifier(learning_rate=3), 2),
        (AdaBoostClassifier(n_iter_no_change=3), 2),
        (AdaBoostRegressor(max_depth=1), 0),
        (RobustBoostClassifier(), 2),
        (RobustBoostClassifier(error_goal=0.5), 2),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:Boosting stopped")
def test_the_same_where_rounds_are_dropped_or_the_fit_ends_early(model, n_classes, tmp_path):
    model, (X, y) = clone(model).set_params(random_state=0), noisy_table(n_classes)
    assert_warm_start_equals_one_fit(model, X, y, tmp_path / "m.json")


def test_the_same_where_the_first_regression_tree_is_no_better_than_chance(tmp_path):
    X, y = noisy_table(0)
    model = AdaBoostRegressor(max_depth=1, random_state=0)
    at_once = assert_warm_start_equals_one_fit(model, X[:, 3:], np.sign(y), tmp_path / "m.json")
    assert (at_once.n_iter_, at_once.stop_reason_) == (1, "chance")


def test_a_warm_start_keeps_the_earlier_rounds_and_their_seed():
    X, y = noisy_table(2)
    model = AdaBoostClassifier(n_estimators=10, sampling="resample", random_state=5)
    expected = clone(model).set_params(n_estimators=20).fit(X, y).estimator_weights_
    model.fit(X, y).set_params(n_estimators=20, warm_start=True, random_state=None).fit(X, y)
    assert_allclose(model.estimator_weights_, expected)


def halves(X, y):
    return (X[:150], y[:150]), {"X_val": X[150:], "y_val": y[150:]}


@every_booster
def test_early_stopping_keeps_the_best_round_of_a_plain_fit(name):
    model, X, y = booster_and_table(name, n_estimators=300)
    training, validation = halves(X, y)
    stopped = clone(model).set_params(n_iter_no_change=3).fit(*training, **validation)
    assert stopped.stop_reason_ == "early_stopping"
    assert np.argmin(stopped.history_["validation_loss"]) == stopped.n_iter_ - 1
    model.fit(*training)
    staged = getattr(model, "staged_decision_function", model.staged_predict)
    assert_same_scores(scores(stopped, X), list(staged(X))[stopped.n_iter_ - 1])


@pytest.mark.parametrize("name", ["log_loss", "softmax", "logit", "squared_error", "R2"])
def test_the_round_kept_has_the_least_weighted_validation_loss(name):
    model, X, y = booster_and_table(name, n_estimators=80)
    training, validation = halves(X, y)
    weights = np.random.default_rng(1).integers(0, 4, 150)
    is_regression = name in ("squared_error", "R2")
    model.fit(*training)
    staged = model.staged_predict if is_regression else model.staged_predict_proba
    loss = mean_squared_error if is_regression else log_loss
    losses = [loss(y[150:], stage, sample_weight=weights) for stage in staged(X[150:])]
    model.set_params(n_iter_no_change=80).fit(*training, **validation, sample_weight_val=weights)
    assert_allclose(model.history_["validation_loss"], losses[: np.argmin(losses) + 1])


def test_patience_and_tolerance_decide_how_long_to_wait():
    training, validation = halves(*noisy_table(2, n_rows=2000))

    def n_rounds(**rule):
        model = AdaBoostClassifier(n_estimators=200, learning_rate=0.1, **rule)
        return model.fit(*training, **validation).n_iter_

    assert n_rounds(n_iter_no_change=20, tol=0.5) <= 21 < n_rounds(n_iter_no_change=20)
    assert n_rounds(n_iter_no_change=1) < n_rounds(n_iter_no_change=20)


def test_the_held_out_share_is_stratified_and_not_trained_on():
    X, y = noisy_table(2, n_rows=200)[0], np.arange(200) < 20
    model = AdaBoostClassifier(early_stopping=True, validation_fraction=0.25, n_estimators=1)
    for seed in range(5):
        tree = model.set_params(random_state=seed).fit(X, y)[0].tree_
        assert tree.n_node_samples[0] == 150
        assert_allclose(tree.value[0, 0], [0.9, 0.1])


def test_early_stopping_catches_r2_getting_worse():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4))
    y = 2 * X[:, 0] + rng.lognormal(size=len(X))
    model = AdaBoostRegressor(n_estimators=100, loss="exponential", random_state=0)
    training, test = (X[:3000], y[:3000]), (X[3000:], y[3000:])
    path = list(model.fit(*training).staged_score(*test))
    assert path[-1] < max(path) - 0.2
    model.set_params(early_stopping=True).fit(*training)
    assert model.stop_reason_ == "early_stopping"
    assert model.score(*test) > max(path) - 0.05


@pytest.mark.parametrize("name", ["resample", "undersample", "few-features", "stochastic", "R2"])
def test_the_seed_fixes_the_draws(name):
    model, X, y = booster_and_table(name, n_rows=301)
    seeds = (np.random.RandomState(1), np.random.RandomState(1), np.random.RandomState(2))
    first, again, other = (scores(model.set_params(random_state=s).fit(X, y), X) for s in seeds)
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_rows_fitted_to_certainty_stop_pulling_on_logitboost():
    """A gradient held at the hessian's floor would move scores by a whole step in every round."""
    X, y = load_wine(return_X_y=True)
    model = LogitBoostClassifier(n_estimators=300, max_depth=3).fit(X, y)
    *_, before, last = model.staged_decision_function(X)
    assert np.abs(last - before).max() < 0.05
    assert np.abs(last).max() < 40
