"""Additive boosting finds the curves and pairs that made the data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, roc_auc_score

from stumpwise import AdditiveBoostingClassifier, AdditiveBoostingRegressor, ScorecardClassifier


def smooth(n_rows=8000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, 4))
    return X, np.sin(2 * X[:, 0]) + (X[:, 1] > 0.5), rng


def distance(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e9)])
def test_curves_are_found_at_any_scale(scale, shift):
    X, signal, rng = smooth()
    y = (signal + rng.normal(0, 0.5, len(X))) * scale + shift
    model = AdditiveBoostingRegressor(interactions=0, random_state=0).fit(X, y)
    X, signal, _ = smooth(seed=1)
    assert distance((model.predict(X) - shift) / scale, signal) < 0.09
    assert model.feature_importances_[2:].sum() < 0.06


def test_the_true_pair_ranks_first_and_is_learned():
    X, signal, rng = smooth()
    signal += X[:, 2] * X[:, 3]
    y = signal + rng.normal(0, 0.5, len(X))
    model = AdditiveBoostingRegressor(interactions=1, random_state=0).fit(X, y)
    assert model.terms_ == [("x0",), ("x1",), ("x2",), ("x3",), ("x2", "x3")]
    assert distance(model.predict(X), signal) < 0.2
    assert distance(model.set_params(interactions=[(0, 1)]).fit(X, y).predict(X), signal) > 1


def test_a_pair_is_found_whose_features_have_no_curves():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 40)) - 0.5
    y = X[:, 2:].sum(axis=1) + 4 * X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    assert AdditiveBoostingRegressor(random_state=0).fit(X, y).terms_[40] == ("x0", "x1")


@pytest.mark.parametrize("bias", [0, -5])
def test_probabilities_are_the_true_ones_on_rare_classes_too(bias):
    X, signal, rng = smooth(20_000)
    y = rng.random(len(X)) < expit(signal + bias)
    model = AdditiveBoostingClassifier(random_state=0).fit(X, y)
    X, signal, rng = smooth(50_000, seed=1)
    truth, found = expit(signal + bias), model.predict_proba(X)[:, 1]
    y = rng.random(len(X)) < truth
    assert log_loss(y, found) < 1.02 * log_loss(y, truth)
    assert roc_auc_score(y, found) > roc_auc_score(y, truth) - 0.02
    assert found.mean() == pytest.approx(truth.mean(), rel=0.1)


def test_many_classes():
    X, signal, rng = smooth()
    truth = softmax(np.column_stack([signal, X[:, 2], 0 * signal]), axis=1)
    y = (rng.random((len(X), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    found = AdditiveBoostingClassifier(random_state=0).fit(X, y).predict_proba(X)
    assert distance(found, truth) < 0.035


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_log_links_find_the_rate_beside_an_exposure(loss):
    X, signal, rng = smooth(20_000)
    years, rate = rng.uniform(0.1, 3, len(X)), np.exp(signal - 1)
    y = rng.gamma(2, rate * years / 2) if loss == "gamma" else rng.poisson(rate * years)
    model = AdditiveBoostingRegressor(loss=loss, random_state=0).fit(X, y, offset=np.log(years))
    assert distance(np.log(model.predict(X)), np.log(rate)) < 0.1
    assert model.predict(X, offset=np.log(years)).sum() == pytest.approx(y.sum(), rel=0.03)


def test_weights_count_and_rows_without_any_do_not():
    X, signal, rng = smooth(4000)
    is_heavy = rng.random(len(X)) < 0.5
    y, model = signal + is_heavy, AdditiveBoostingRegressor(random_state=0)
    found = model.fit(X, y, 1 + 8 * is_heavy).predict(X)
    assert np.mean(found - signal) == pytest.approx(0.9, abs=0.02)
    alone = model.fit(X[is_heavy], y[is_heavy]).predict(X)
    assert_allclose(model.fit(X, y, is_heavy * 1.0).predict(X), alone, atol=1e-4)


@pytest.mark.parametrize("kind", [AdditiveBoostingClassifier, ScorecardClassifier])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_monotonic_feature_is_so_everywhere(kind, sign):
    X, signal, rng = smooth(3000)
    y = signal + sign * X[:, 0] + X[:, 0] * X[:, 2] > rng.logistic(size=len(X))
    model = kind(monotonic_cst=[sign, 0, 0, 0], random_state=0).fit(X, y)
    lines = np.repeat(X[:20], 200, axis=0)
    lines[:, 0] = np.tile(np.linspace(-3, 3, 200), 20)
    rises = sign * np.diff(model.decision_function(lines).reshape(20, 200))
    assert rises.min() >= 0
    assert rises.sum(axis=1).min() > 1


@pytest.mark.parametrize("kind", [AdditiveBoostingClassifier, ScorecardClassifier])
def test_neither_threads_nor_the_tables_form_change_the_model(kind):
    X, signal, rng = smooth(40_000)
    X, y = X[:, :3].round(1), signal + X[:, 0] * X[:, 2] > rng.logistic(size=len(X))
    expected = kind(n_jobs=1, random_state=0).fit(X, y).decision_function(X)
    for form in np.asfortranarray(X), sparse.csr_array(X), pd.DataFrame(X):
        found = kind(n_jobs=3, random_state=0).fit(form, y).decision_function(form)
        assert_array_equal(found, expected)


@pytest.mark.parametrize("kind", [AdditiveBoostingClassifier, ScorecardClassifier])
@pytest.mark.parametrize("ordered", [False, True])
def test_what_training_never_saw_scores_nothing(kind, ordered):
    X, signal, rng = smooth(3000)
    town = pd.Categorical(rng.choice(["a", "b", "c", None], len(X)), ordered=ordered)
    frame = pd.DataFrame({"age": X[:, 0], "town": town})
    y = signal + 2 * town.isna() + (town == "a") - 1 > rng.logistic(size=len(X))
    model = kind(random_state=0).fit(frame, y)
    new = pd.DataFrame({"age": np.nan, "town": ["z", None]})
    assert_array_equal(model.term_scores(new)[0, :-1], 0)
    assert model.decision_function(new)[0] == model.term_scores(new)[0, -1]
    assert model.term_scores(new)[1, 1] > 1


@pytest.mark.parametrize("kind", [AdditiveBoostingClassifier, ScorecardClassifier])
def test_odd_columns_and_tiny_tables_give_finite_scores(kind):
    rng = np.random.default_rng(0)
    for n_rows in 2, 3, 9, 300:
        y = np.arange(n_rows) % 2
        wild = rng.choice([-np.inf, -1e308, 0, 5e-324, 1e308, np.inf, np.nan], n_rows)
        columns = np.zeros(n_rows), np.full(n_rows, np.nan), wild, np.where(y, np.inf, -np.inf), y
        X = np.column_stack(columns)
        model = kind(random_state=0).fit(X, y)
        assert np.isfinite(model.decision_function(X)).all()
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interactions": "all"}, "interactions"),
        ({"interactions": -1}, "interactions"),
        ({"interactions": [(0, 0)]}, "two different columns"),
        ({"interactions": [(0, 1), (1, 0)]}, "must be new"),
        ({"interactions": [(0, 9)]}, "from 0 to 3"),
        ({"interactions": [0, 1]}, "list of pairs"),
        ({"interactions": [("a", "b")]}, "not a column name"),
        ({"interactions": [(0, 1)], "monotonic_cst": [1, 0, 0, 0]}, "monotonic_cst"),
        ({"loss": "huber"}, "loss"),
        ({"loss": "poisson"}, "y "),
        ({"power": 3}, "power"),
    ],
)
def test_refusals(settings, message):
    X, signal, _ = smooth(50)
    with pytest.raises(ValueError, match=message):
        AdditiveBoostingRegressor(**settings).fit(X, signal)
