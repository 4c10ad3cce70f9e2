"""The fitted scale, against the best one for held-out rows."""

import numpy as np
import pytest
from boosters import noisy_table
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from stumpwise import AdaBoostClassifier


def loss_over_the_best(model, X, y, n_training):
    scores = model.fit(X[:n_training], y[:n_training]).decision_function(X[n_training:])
    losses = [
        log_loss(y[n_training:], expit(model.probability_scale_ * factor * scores))
        for factor in [1, *np.geomspace(0.1, 10, 25)]
    ]
    return losses[0] / min(losses)


@pytest.mark.parametrize("algorithm", ["SAMME", "gentle"])
@pytest.mark.parametrize("quantile", [0.5, 0.97])
def test_memorising_the_training_rows_does_not_make_it_overconfident(algorithm, quantile):
    X, signal = noisy_table(0, n_rows=13_000)
    model = AdaBoostClassifier(algorithm=algorithm, max_depth=6, n_estimators=150)
    assert loss_over_the_best(model, X, signal > np.quantile(signal, quantile), 3000) < 1.3


@pytest.mark.parametrize(("depth", "rounds"), [(1, 400), (3, 50), (3, 400), (6, 100)])
def test_a_large_easy_table_is_not_left_timid(depth, rounds):
    X = np.random.default_rng(0).normal(size=(50_000, 4))
    model = AdaBoostClassifier(max_depth=depth, n_estimators=rounds)
    assert loss_over_the_best(model, X, X[:, 0] + X[:, 1] > 0, 30_000) < 1.2


def test_the_same_with_a_custom_estimator():
    class Tree(DecisionTreeClassifier):
        """A subclass does not run natively."""

    X = np.random.default_rng(0).normal(size=(30_000, 2))
    model = AdaBoostClassifier(Tree(max_depth=4), n_estimators=30, random_state=0)
    assert loss_over_the_best(model, X, X[:, 0] + X[:, 1] > 0, 20_000) < 1.3


@pytest.mark.parametrize("light", [0, 1])
def test_a_light_class_is_not_swamped_by_smoothing(light):
    X, y = noisy_table(2, n_rows=1000)
    weights = np.where(y == light, 1e-4, 1.0)
    risks = AdaBoostClassifier().fit(X, y, weights).predict_proba(X)[:, light]
    assert np.average(risks, weights=weights) == pytest.approx(1e-4, rel=0.5)
