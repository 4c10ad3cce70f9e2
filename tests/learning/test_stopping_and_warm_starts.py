"""Early stopping and warm starts on the rows that make them go wrong."""

import numpy as np
import pytest
from boosters import booster_and_table, noisy_table, scores
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RobustBoostClassifier,
)


@pytest.mark.parametrize("name", ["SAMME", "real", "log_loss", "exponential"])
@pytest.mark.parametrize("light", [0, 1])
def test_early_stopping_learns_a_light_class(name, light):
    model, X, y = booster_and_table(name, n_estimators=300, n_rows=4000)
    model.set_params(early_stopping=True).fit(X, y, np.where(y == light, 1e-3, 1))
    assert roc_auc_score(y, model.decision_function(X)) > 0.88


@pytest.mark.parametrize("seed", range(5))
def test_early_stopping_does_not_settle_for_a_constant_on_a_very_rare_class(seed):
    X, signal = noisy_table(0, n_rows=5000, seed=seed)
    y = signal + np.random.default_rng(seed).normal(size=5000) > 5.5
    model = AdaBoostClassifier(early_stopping=True, random_state=seed).fit(X, y)
    assert roc_auc_score(y, model.decision_function(X)) > 0.7


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
@pytest.mark.parametrize("stray", [1e7, -1e7])
def test_one_stray_validation_target_does_not_end_the_fit(loss, stray):
    (X, y), (X_val, y_val) = noisy_table(0, n_rows=1000), noisy_table(0, seed=1)
    model = GradientBoostingRegressor(loss=loss, learning_rate=0.01, n_estimators=300)
    clean = clone(model).fit(X, y, X_val=X_val, y_val=y_val)
    model.fit(X, y, X_val=X_val, y_val=np.r_[stray, y_val[1:]])
    assert model.n_iter_ >= 0.9 * clean.n_iter_


@pytest.mark.parametrize("name", ["SAMME", "real", "log_loss", "squared_error", "R2"])
def test_validation_never_cuts_into_the_earlier_rounds(name):
    model, X, y = booster_and_table(name, n_estimators=30)
    before = model.set_params(warm_start=True).fit(X, y).estimator_weights_
    model.set_params(n_estimators=60, n_iter_no_change=5).fit(X, y, X_val=-X, y_val=y)
    assert_array_equal(model.estimator_weights_[:30], before)


def test_a_warm_start_with_validation_rows_learns_drifted_data():
    model = GradientBoostingRegressor(warm_start=True).fit(*noisy_table(0, n_rows=1000))
    (X, y), (X_val, y_val) = (noisy_table(0, n_rows=1000, seed=seed) for seed in (1, 2))
    model.set_params(n_estimators=400).fit(X, -y, X_val=X_val, y_val=-y_val)
    assert model.score(X_val, -y_val) > 0.7


def test_a_warm_start_may_keep_or_drop_a_constraint_but_not_add_one():
    X, y = noisy_table(0)
    model = GradientBoostingRegressor(
        n_estimators=5, warm_start=True, monotonic_cst=[1, 0, 0, 0, 0]
    )
    model.fit(X, y).set_params(n_estimators=10).fit(X, y)
    for new in ([-1, 0, 0, 0, 0], [1, 1, 0, 0, 0]):
        with pytest.raises(ValueError, match="monotonic_cst"):
            model.set_params(n_estimators=15, monotonic_cst=new).fit(X, y)
    assert model.set_params(monotonic_cst=None).fit(X, y).n_iter_ == 15


@pytest.mark.parametrize(
    "name", ["SAMME-trees", "SAMME.R", "gentle", "MH", "logit", "softmax", "undersample"]
)
def test_a_batch_that_lacks_a_class_counts_as_giving_it_no_weight(name):
    model, X, y = booster_and_table(name, n_estimators=10)
    labels, is_in_batch = np.array(list("abcd"))[y], y != 1
    batch, weighted = (clone(model).set_params(warm_start=True).fit(X, labels) for _ in range(2))
    batch.set_params(n_estimators=15).fit(X[is_in_batch], labels[is_in_batch])
    weighted.set_params(n_estimators=15).fit(X, labels, is_in_batch)
    assert (batch.n_iter_, list(batch.classes_)) == (15, sorted(set(labels)))
    assert_allclose(batch.predict_proba(X), weighted.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    "kind", [AdaBoostClassifier, GradientBoostingClassifier, RobustBoostClassifier]
)
def test_a_batch_of_one_class_leaves_the_model_as_it_was(kind):
    X, y = noisy_table(2)
    model = kind(n_estimators=20, warm_start=True).fit(X, y)
    before = model.predict_proba(X)
    with pytest.warns(ConvergenceWarning, match="one class"):
        model.set_params(n_estimators=30).fit(X[y == 1], y[y == 1])
    assert_array_equal(model.predict_proba(X), before)


def test_r2_equals_one_fit_after_a_first_round_at_chance():
    n_at_chance = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(40, 2)), rng.choice([-1, 1], 40) + rng.normal(0, 0.1, 40)
        model = AdaBoostRegressor(n_estimators=10, max_depth=1, random_state=seed)
        warm = clone(model).set_params(n_estimators=1, warm_start=True).fit(X, y)
        n_at_chance += warm.stop_reason_ == "chance"
        warm.set_params(n_estimators=10).fit(X, y)
        assert_array_equal(scores(warm, X), scores(model.fit(X, y), X))
    assert n_at_chance >= 5


def test_running_out_of_rounds_while_improving_is_a_warning(recwarn):
    X, y = noisy_table(0, n_rows=1000)
    model = GradientBoostingRegressor(n_estimators=20, early_stopping=True, random_state=0)
    model.set_params(n_estimators=2000).fit(X, y)
    model.set_params(n_estimators=20).fit(X, y, callback=lambda progress: progress.n_rounds == 20)
    model.set_params(early_stopping=False).fit(X, y)
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="still falling.*n_estimators=20"):
        model.set_params(early_stopping=True).fit(X, y)


def test_rounds_that_never_helped_give_no_such_warning(recwarn):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(600, 4)), rng.normal(size=600)
    model = GradientBoostingRegressor(n_estimators=300, warm_start=True).fit(X[:400], y[:400])
    model.set_params(n_estimators=320).fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    assert model.n_iter_ == 300 and not recwarn


def test_a_scorer_turns_early_stopping_on():
    model = AdaBoostClassifier(n_estimators=1000, scoring="roc_auc", random_state=0)
    X, y = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) % 2
    assert model.fit(X, y).stop_reason_ == "early_stopping"


def test_history_takes_no_deep_tree_for_a_stump():
    X, y = np.random.default_rng(0).normal(size=(400, 3)), np.arange(400) % 2
    model = AdaBoostClassifier(max_depth=3, n_estimators=5, warm_start=True).fit(X, y)
    assert "feature" not in model.set_params(max_depth=1, n_estimators=8).fit(X, y).history_
