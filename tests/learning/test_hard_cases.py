"""Tables on which boosting can overflow, stall or say nothing."""

import warnings

import numpy as np
import pytest
from boosters import (
    BOOSTERS,
    assert_same_scores,
    booster_and_table,
    every_booster,
    noisy_table,
    scores,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from stumpwise import AdaBoostClassifier

every_algorithm = pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "gentle", "MH"])
quietly = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5


@quietly
@pytest.mark.parametrize("name", [name for name in BOOSTERS if name != "robust"])
def test_learning_rate_3_stays_finite_for_1000_rounds(name):
    model, X, y = booster_and_table(name, n_estimators=1000, n_rows=150)
    model.set_params(learning_rate=3).fit(X, y)
    assert np.isfinite(scores(model, X)).all()
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.feature_importances_).all()
    if is_classifier(model):
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.stop_reason_ != "perfect_fit"


def test_underflow_does_not_pass_for_a_perfect_stump():
    with pytest.warns(ConvergenceWarning, match="Lower learning_rate"):
        model = AdaBoostClassifier(n_estimators=1000, learning_rate=3).fit(*noisy_table(2))
    assert model.stop_reason_ == "underflow"
    assert all(model.estimator_errors_ > 0)


@every_algorithm
@pytest.mark.parametrize("table", [XOR, (np.ones((20, 2)), XOR[1])], ids=["xor", "constant"])
def test_a_first_stump_at_chance_predicts_the_prior_and_names_the_remedy(algorithm, table):
    with pytest.warns(ConvergenceWarning, match="max_depth"):
        model = AdaBoostClassifier(algorithm=algorithm).fit(*table)
    assert (model.n_iter_, model.stop_reason_) == (0, "chance")
    assert_allclose(model.predict_proba(table[0]), 0.5)
    assert_array_equal(model.predict(table[0]), 0)


@every_algorithm
def test_the_remedy_solves_xor(algorithm):
    assert AdaBoostClassifier(algorithm=algorithm, max_depth=2).fit(*XOR).score(*XOR) == 1


@quietly
@pytest.mark.parametrize("name", ["SAMME", "real", "gentle", "logit", "log_loss", "exponential"])
def test_constant_features_give_the_class_shares(name):
    model = booster_and_table(name)[0].fit(np.ones((400, 2)), [0] * 100 + [1] * 300)
    assert_allclose(model.predict_proba([[1, 1], [5, -5]]), [[0.25, 0.75]] * 2, atol=0.01)
    assert_array_equal(model.feature_importances_, 0)


def test_a_perfect_stump_ends_the_fit_with_the_vote_of_half_a_mistake():
    X, y = np.arange(10)[:, None], [0] * 4 + [1] * 6
    model = AdaBoostClassifier().fit(X, y)
    assert model.stop_reason_ == "perfect_fit"
    assert_allclose(model.estimator_weights_, [np.log(19)])
    assert_array_equal(model.predict(X), y)


def test_a_late_perfect_stump_gets_just_enough_vote_to_fit_every_row():
    # Only the last column is perfect. The rest are noisy, and all wrong on one very light row.
    y, weights = np.arange(100) % 2, [1e-30] + [1] * 99
    is_wrong = np.random.default_rng(0).random((100, 30)) < 0.1
    is_wrong[0], is_wrong[:, -1] = True, False
    X = y[:, None] ^ is_wrong
    model = AdaBoostClassifier(n_estimators=300, max_features=1, random_state=0).fit(X, y, weights)
    *_, before, after = model.staged_decision_function(X[:1])
    assert model.stop_reason_ == "perfect_fit"
    assert before[0] > np.log(199)
    assert -1e-3 < after[0] < 0
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("n_rows", [1, 10])
@every_booster
def test_one_class_or_value(name, n_rows):
    model, X, _ = booster_and_table(name)
    model.fit(X[:n_rows], [7] * n_rows)
    assert_array_equal(model.predict(X), 7)
    if is_classifier(model):
        assert model.stop_reason_ == "one_class"
        assert_array_equal(model.predict_proba(X), np.ones((len(X), 1)))


@pytest.mark.parametrize("name", ["SAMME", "SAMME-trees", "MH", "softmax", "huber", "robust"])
def test_infinities_are_ordinary_extreme_values(name):
    model, X, y = booster_and_table(name)
    finite, infinite = (np.where(np.abs(X) > 1, np.sign(X) * far, X) for far in (9, np.inf))
    expected = scores(model.fit(finite, y), finite)
    assert_same_scores(scores(model.fit(infinite, y), infinite), expected)


@pytest.mark.parametrize("pair", [(-np.inf, 0), (0, np.inf), (-np.inf, np.inf)])
def test_the_threshold_beside_an_infinity_is_finite(pair):
    X = np.array(pair)[:, None]
    model = AdaBoostClassifier().fit(X, [0, 1])
    assert np.isfinite(model.history_["threshold"]).all()
    assert_array_equal(model.predict(X), [0, 1])


def test_stumps_that_underfit_many_classes_warn_once_of_a_setting_that_helps():
    X = np.random.default_rng(0).normal(size=(600, 12))
    y = X.argmax(axis=1)
    with pytest.warns(ConvergenceWarning, match="algorithm='gentle'") as caught:
        discrete = AdaBoostClassifier().fit(X, y)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        gentle = AdaBoostClassifier(algorithm="gentle").fit(X, y)
    assert gentle.score(X, y) > discrete.score(X, y) + 0.2


@pytest.mark.filterwarnings("error")
def test_no_such_warning_for_a_good_fit_or_for_two_classes():
    X, y = noisy_table(2)
    assert AdaBoostClassifier().fit(X, np.digitize(X[:, 0], [-1, 1])).n_iter_ == 50
    assert AdaBoostClassifier(n_estimators=20).fit(X[:, 3:], y).score(X[:, 3:], y) < 0.8
