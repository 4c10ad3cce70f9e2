"""Answers that are known without the formulas: true rates, a falling loss, and a constant."""

import numpy as np
import pytest
from boosters import noisy_table
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_pinball_loss, mean_squared_error, roc_auc_score
from sklearn.svm import SVC

from stumpwise import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    LogitBoostClassifier,
    RobustBoostClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore:Discrete stumps")

CONVEX = [
    *(AdaBoostClassifier(algorithm=name) for name in ("SAMME", "SAMME.R", "gentle", "MH")),
    LogitBoostClassifier(),
    GradientBoostingClassifier(),
    GradientBoostingClassifier(loss="exponential"),
]


def rare_table(n_rows, base, seed):
    """Two telling columns among six. `base` is the log-odds at their centre."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, rng.random(n_rows) < expit(base + 1.5 * X[:, 0] + X[:, 1])


@pytest.mark.parametrize("model", CONVEX, ids=repr)
@pytest.mark.parametrize("is_counted", [False, True])
def test_enough_rounds_give_each_group_its_rate(model, is_counted):
    rates, size = np.array([0.1, 0.001, 0.9, 0.02, 0.5, 0.999, 0.15, 0.99]), 10_000
    X, y = np.arange(8).repeat(2)[:, None], np.tile([0, 1], 8)
    counts = (size * np.column_stack([1 - rates, rates])).round().astype(int).ravel()
    rows = (X, y, counts) if is_counted else (X.repeat(counts, axis=0), y.repeat(counts))
    model = clone(model).set_params(n_estimators=3000).fit(*rows)
    assert_allclose(logit(model.predict_proba(X[::2])[:, 1]), logit(rates), atol=0.1)


@pytest.mark.parametrize("model", [LogitBoostClassifier(), GradientBoostingClassifier()], ids=repr)
def test_the_same_with_three_classes(model):
    counts = np.array([[9980, 10, 10], [1000, 8000, 1000], [200, 1500, 8300], [10, 9890, 100]])
    X, y = np.arange(4).repeat(3)[:, None], np.tile([0, 1, 2], 4)
    model = clone(model).set_params(n_estimators=1000).fit(X, y, counts.ravel())
    assert_allclose(model.predict_proba(X[::3]), counts / 10_000, rtol=0.05)


def awkward_table(seed):
    """Up to five classes, most of them rare, with a small risky segment and uneven weights."""
    rng = np.random.default_rng(seed)
    X, n_classes = rng.random((4000, 3)), 2 + seed % 4
    is_other = rng.random(4000) < np.where(X[:, 0] < 0.005, 0.5, 10.0 ** -rng.integers(1, 4))
    y = is_other * rng.integers(1, n_classes, 4000)
    y[:n_classes] = range(n_classes)
    return X, y, [None, np.full(4000, 100.0), rng.lognormal(0, 2, 4000)][seed % 3]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("rate", [0.1, 1.0])
def test_the_log_loss_never_rises_and_is_that_of_the_predictions(seed, rate):
    X, y, weights = awkward_table(seed)
    for model in (
        LogitBoostClassifier(),
        GradientBoostingClassifier(),
        GradientBoostingClassifier(l2_regularization=0, max_depth=5),
    ):
        model.set_params(n_estimators=60, learning_rate=rate).fit(X, y, weights)
        losses = model.history_["loss"]
        assert np.diff(losses).max() <= 1e-12
        own = model.predict_log_proba(X)[np.arange(len(y)), y]
        assert -np.average(own, weights=weights) == pytest.approx(losses[-1], 1e-6, 1e-12)
        assert_allclose(model.contributions(X).sum(axis=1), model.decision_function(X), atol=1e-8)


@pytest.mark.parametrize("rate", [0.1, 1.0])
@pytest.mark.parametrize("penalty", [0, 1])
def test_the_squared_error_never_rises_and_is_that_of_the_predictions(rate, penalty):
    X, y = noisy_table(0)
    y[0], weights = 1e4, np.random.default_rng(0).lognormal(0, 2, len(y))
    model = GradientBoostingRegressor(learning_rate=rate, l2_regularization=penalty)
    losses = model.fit(X, y, weights).history_["loss"]
    assert (losses[1:] <= losses[:-1] * (1 + 1e-12)).all()
    assert mean_squared_error(y, model.predict(X), sample_weight=weights) == pytest.approx(
        losses[-1]
    )


def test_the_other_losses_in_the_history_are_those_of_the_predictions():
    X, y = noisy_table(0)
    model = GradientBoostingRegressor(loss="quantile").fit(X, y)
    pinball = mean_pinball_loss(y, model.predict(X), alpha=0.9)
    assert model.history_["loss"][-1] == pytest.approx(pinball)
    for model in (*CONVEX[:4], CONVEX[-1]):
        model = clone(model).fit(X, y > 0)
        loss = np.exp(np.where(y > 0, -0.5, 0.5) * model.decision_function(X)).mean()
        assert model.history_.get("bound", model.history_.get("loss"))[-1] == pytest.approx(loss)


def test_no_leaf_of_the_log_loss_is_large_enough_to_blur_the_others():
    X, y, _ = awkward_table(0)
    model = GradientBoostingClassifier(l2_regularization=0, learning_rate=1, max_depth=6).fit(X, y)
    assert max(np.abs(tree.tree_.value).max() for tree in model) <= 4 + 1e-9


@pytest.mark.parametrize("model", [*CONVEX, RobustBoostClassifier()], ids=repr)
@pytest.mark.parametrize("base", [0, -3, -6])
@pytest.mark.parametrize("weight", ["none", "hundred", "uneven"])
def test_no_default_classifier_loses_to_a_constant(model, base, weight):
    (X, y), (X_test, y_test) = rare_table(8000, base, seed=0), rare_table(20_000, base, seed=1)
    uneven = np.random.default_rng(2).lognormal(0, 0.7, len(y))
    weights = {"none": None, "hundred": np.full(len(y), 100.0), "uneven": uneven}[weight]
    risks = clone(model).fit(X, y, weights).predict_proba(X_test)[:, 1]
    assert log_loss(y_test, risks) < log_loss(y_test, np.full(len(y_test), y.mean()))
    assert roc_auc_score(y_test, risks) > 0.8
    assert risks.mean() == pytest.approx(y.mean(), rel=0.3)


@pytest.mark.parametrize("model", CONVEX[:-1], ids=repr)
def test_nor_with_several_rare_classes(model):
    X, signal = noisy_table(0, n_rows=20_000)
    y = np.digitize(signal, np.quantile(signal, [0.01, 0.95, 0.99]))
    model = clone(model).fit(X[:8000], y[:8000])
    constant = np.tile(np.bincount(y) / len(y), (12_000, 1))
    assert log_loss(y[8000:], model.predict_proba(X[8000:])) < log_loss(y[8000:], constant)


@pytest.mark.parametrize("share", [0.01, 0.07, 0.3])
@pytest.mark.parametrize("common", [0.0, 25.0])
def test_huber_learns_a_target_that_is_mostly_one_value(share, common):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = common + (X[:, 0] < share) * rng.normal(6, 0.2, 3000)
    assert GradientBoostingRegressor(loss="huber").fit(X, y).score(X, y) > 0.95
    stopped = GradientBoostingRegressor(loss="huber", early_stopping=True, random_state=0)
    assert stopped.fit(X, y).score(X, y) > 0.9


def test_huber_goes_on_when_most_rows_are_fitted_exactly():
    X = np.arange(100.0)[:, None]
    y = np.digitize(X[:, 0], [30, 95, 98]) * 8.0
    model = GradientBoostingRegressor(loss="huber", learning_rate=1, max_depth=2, quantile=0.5)
    assert model.fit(X, y).score(X, y) > 0.999


def test_a_custom_estimator_gets_weights_on_the_scale_of_rows():
    X, y = noisy_table(2, n_rows=400)
    assert AdaBoostClassifier(SVC(), n_estimators=1).fit(X, y).score(X, y) == SVC().fit(X, y).score(
        X, y
    )
    totals = []

    class Spy(SVC):
        def fit(self, X, y, sample_weight):
            totals.append(sample_weight.sum())
            return super().fit(X, y, sample_weight * len(y) / sample_weight.sum())

    for weight, calibration, total in [
        (0.01, "fitted", 400),
        (3, "fitted", 1200),
        (3, "sklearn", 1),
    ]:
        totals.clear()
        model = AdaBoostClassifier(Spy(), n_estimators=3, calibration=calibration)
        model.fit(X, y, np.full(400, weight))
        assert_allclose(totals, [total] * 3)


@pytest.mark.parametrize("base", [-2, -5, -7])
def test_robustboost_ranks_a_rare_class_as_well_as_adaboost(base):
    training, (X, y) = rare_table(15_000, base, seed=0), rare_table(50_000, base, seed=1)
    robust, plain = (m().fit(*training) for m in (RobustBoostClassifier, AdaBoostClassifier))
    areas = [roc_auc_score(y, model.decision_function(X)) for model in (robust, plain)]
    assert areas[0] > areas[1] - 0.03
    assert robust.predict_proba(X)[:, 1].mean() == pytest.approx(training[1].mean(), rel=0.2)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_robustboost_does_not_freeze_at_a_goal_below_a_rare_class(share):
    X, y = rare_table(10_000, -6, seed=0)
    model = RobustBoostClassifier(error_goal=share * y.mean()).fit(X, y)
    assert model.history_["loss"].max() <= 1.01 * model.error_goal_
    assert roc_auc_score(y, model.decision_function(X)) > 0.8
