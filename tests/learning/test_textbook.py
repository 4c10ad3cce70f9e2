"""The identities that theory gives AdaBoost."""

import numpy as np
import pandas as pd
import pytest
from boosters import noisy_table
from drawn_tables import CRITERIA, RATES, problems, share_of_examples
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin

from stumpwise import AdaBoostClassifier

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def exponential_weights(scores, y):
    logs = -np.where(y == 1, scores, -scores) / 2
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


@pytest.mark.parametrize("is_text", [False, True])
def test_eight_rows_of_which_the_best_stump_misses_one(is_text):
    X = pd.DataFrame({"a": [1, 0, 1, 0, 1, 0, 1, 0], "b": [1, 1, 1, 0, 0, 0, 0, 0]})
    y = [1, 1, 1, 1, 0, 0, 0, 0]
    X = X.map(["No", "Yes"].__getitem__) if is_text else X
    model = AdaBoostClassifier(n_estimators=1).fit(X, y)
    assert_allclose(model.estimator_errors_, [1 / 8])
    assert_allclose(model.history_["alpha"], [0.97296], atol=5e-6)
    assert_allclose(model.estimator_weights_, [np.log(7)])
    assert_allclose(model.row_weights(X, y), [1 / 14] * 3 + [1 / 2] + [1 / 14] * 4)


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "gentle", "MH"])
@share_of_examples(0.3)
@given(problems(classes=(2,)), RATES, CRITERIA)
def test_training_error_is_under_the_product_of_the_normalisers(algorithm, problem, rate, name):
    model = AdaBoostClassifier(algorithm=algorithm, learning_rate=rate, criterion=name)
    problem.fit(model.set_params(n_estimators=15))
    stages = model.staged_decision_function(problem.table(problem.X))
    for scores, bound in zip(stages, model.history_["bound"], strict=True):
        margins = np.where(problem.y, scores, -scores) / 2
        loss = np.average(np.exp(-margins), weights=problem.weights)
        assert loss == pytest.approx(bound, rel=1e-9)
        assert np.average(margins <= 0, weights=problem.weights) <= bound * (1 + 1e-9)


def test_the_bound_follows_from_the_edges():
    history = AdaBoostClassifier(n_estimators=200).fit(*noisy_table(2)).history_
    assert_allclose(history["bound"], np.cumprod(np.sqrt(1 - 4 * history["edge"] ** 2)))
    assert all(history["bound"] <= np.exp(-2 * np.cumsum(history["edge"] ** 2)))


@share_of_examples(0.6)
@given(problems(rows=(10, 30)), CRITERIA)
def test_the_last_stump_is_at_chance_under_the_new_weights(problem, criterion):
    model = problem.fit(AdaBoostClassifier(n_estimators=8, criterion=criterion))
    X = problem.table(problem.X)
    for index in np.flatnonzero(model.estimator_errors_):
        weights = model.row_weights(X, problem.y, problem.weights, n_rounds=int(index) + 1)
        error = weights[model[index].predict(X) != problem.y].sum()
        assert error == pytest.approx(1 - 1 / problem.n_classes, abs=1e-10)


def gini_gains(column, y, weights):
    """The thresholds of a column with no repeated value, and their gains."""
    order = np.argsort(column)
    by_class = (weights * (y == [[0], [1]]))[:, order]
    left, right = by_class.cumsum(axis=1)[:, :-1], by_class[:, ::-1].cumsum(axis=1)[:, -2::-1]
    purity = sum((side**2).sum(axis=0) / side.sum(axis=0) for side in (left, right))
    return (column[order][:-1] + column[order][1:]) / 2, purity - (by_class.sum(axis=1) ** 2).sum()


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R"])
@pytest.mark.parametrize("is_separable", [False, True])
def test_the_stump_is_still_the_best_after_thousands_of_rounds(algorithm, is_separable):
    X, y = noisy_table(2, n_rows=1500)
    y = (X[:, :3].sum(axis=1) > 0) * 1 if is_separable else y
    model = AdaBoostClassifier(algorithm=algorithm, n_estimators=3002).fit(X, y)
    assert model.n_iter_ == 3002
    for done, scores in enumerate(model.staged_decision_function(X), 1):
        if done % 100 == 0:
            weights = exponential_weights(scores, y)
            cuts = [gini_gains(column, y, weights) for column in X.T]
            stump = model[done].tree_
            thresholds, gains = cuts[stump.feature[0]]
            (gain,) = gains[thresholds == stump.threshold[0]]
            assert gain >= max(gains.max() for _, gains in cuts) - 1e-11
            error = weights[model[done].predict(X) != y].sum()
            assert model.estimator_errors_[done] == pytest.approx(error, abs=1e-9)


class Contrary(ClassifierMixin, BaseEstimator):
    """Names the class that the best stump does not."""

    def fit(self, X, y, sample_weight=None):
        self.stump_ = AdaBoostClassifier(n_estimators=1).fit(X, y, sample_weight)[0]
        self.classes_ = self.stump_.classes_
        return self

    def predict(self, X):
        return 1 - self.stump_.predict(X)


def test_a_learner_that_is_always_contrary_is_as_good_as_its_opposite():
    X, y = noisy_table(2)
    plain = AdaBoostClassifier(n_estimators=10).fit(X, y)
    contrary = AdaBoostClassifier(Contrary(), n_estimators=10).fit(X, y)
    assert_allclose(contrary.estimator_weights_, -plain.estimator_weights_)
    assert_allclose(contrary.decision_function(X), plain.decision_function(X), atol=1e-9)


def test_a_learner_that_is_always_wrong_is_perfect():
    X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    model = AdaBoostClassifier(Contrary()).fit(X, y)
    assert_allclose(model.estimator_weights_, [-np.log(7)])
    assert_array_equal(model.predict(X), y)


def test_a_draw_that_is_worse_than_chance_gets_a_negative_vote():
    X, y = noisy_table(2, n_rows=100)
    model = AdaBoostClassifier(n_estimators=200, sampling="resample", random_state=0)
    errors = model.fit(X[:, 3:].round(), y).estimator_errors_
    assert any(errors > 0.5)
    assert_allclose(model.estimator_weights_, np.log((1 - errors) / errors), atol=1e-12)


def test_with_more_classes_such_a_draw_is_dropped():
    X, y = noisy_table(3, n_rows=40)
    model = AdaBoostClassifier(n_estimators=100, subsample=0.1, random_state=0).fit(X, y)
    assert 0 < model.n_iter_ < 100
    assert model.stop_reason_ == "n_estimators"
    assert all(model.estimator_errors_ < 2 / 3)


def test_resampling_starts_with_the_table_and_then_draws_by_weight():
    X, y = noisy_table(2, n_rows=4000)
    model = AdaBoostClassifier(n_estimators=2, sampling="resample", random_state=0).fit(X, y)
    first, second = model.estimators_samples_
    assert_array_equal(first, np.arange(len(y)))
    assert len(second) == len(y)
    assert np.mean((model[0].predict(X) != y)[second]) == pytest.approx(0.5, abs=0.03)


def test_undersampling_draws_as_many_of_each_class_as_the_rarest_has():
    X, _ = noisy_table(2)
    y = np.digitize(X[:, 0] + X[:, 1], [1, 2])
    model = AdaBoostClassifier(n_estimators=10, sampling="undersample", random_state=0).fit(X, y)
    assert model.n_iter_ == 10
    for rows in model.estimators_samples_:
        assert_array_equal(np.bincount(y[np.unique(rows)]), [np.bincount(y).min()] * 3)
