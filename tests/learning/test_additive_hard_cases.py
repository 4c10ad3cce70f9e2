"""Tables on which curves, pairs or cards could fit noise, or lose what they learned."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss

import stumpwise
from stumpwise import AdditiveBoostingClassifier, AdditiveBoostingRegressor, ScorecardClassifier

either_classifier = pytest.mark.parametrize(
    "kind", [AdditiveBoostingClassifier, ScorecardClassifier]
)


@either_classifier
def test_levels_too_rare_to_keep_have_their_own_rate_and_pass_it_to_new_ones(kind, tmp_path):
    rng, n_rows = np.random.default_rng(0), 4000
    is_rare = rng.random(n_rows) < 0.1
    shop = np.where(is_rare, 100 + np.arange(n_rows), rng.integers(10, size=n_rows))
    X = pd.DataFrame({"shop": pd.Categorical(shop), "noise": rng.normal(size=n_rows)})
    y = rng.random(n_rows) < np.where(is_rare, 0.8, 0.05)
    kind(random_state=0).fit(X, y).save(path := tmp_path / "model.json")
    assert json.loads(path.read_text())["version"] == 5
    model = stumpwise.load(path)
    new = pd.DataFrame({"shop": [-7, 3, 3], "noise": 0.0})
    assert model.predict_proba(new)[:2, 1] == pytest.approx([0.8, 0.05], abs=0.05)
    steps = pd.DataFrame(model.shape_functions()).query("name == 'shop'")
    assert steps["rows"].sum() == n_rows
    assert steps.set_index("label")["rows"]["other levels"] == is_rare.sum()
    assert "other levels" in model.describe()


def test_a_card_on_correlated_columns_is_as_good_as_its_bins_allow():
    rng = np.random.default_rng(0)
    common, difference = rng.normal(size=(2, 10_000))
    X, y = np.c_[common, common + difference / 5], rng.random(10_000) < expit(2 * difference)
    card = ScorecardClassifier(random_state=0).fit(X, y)
    assert log_loss(y, card.predict_proba(X)) < 0.64


@either_classifier
def test_two_features_are_found_among_many(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 400))
    y = rng.random(2300) < (chance := expit(3 * X[:, 0] + 2 * X[:, 1]))
    settings = {"interactions": 0} if kind is AdditiveBoostingClassifier else {}
    model = kind(random_state=0, **settings).fit(X[:300], y[:300])
    assert log_loss(y[300:], model.predict_proba(X[300:])) < log_loss(y, chance) + 0.09


def test_pairs_of_noise_do_no_harm():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 40))
    y = X[:, 0] + 0.7 * X[:, 1] + rng.normal(size=4000)
    models = (AdditiveBoostingRegressor(interactions=n, random_state=0) for n in ("auto", 0))
    with_pairs, without = (m.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) for m in models)
    assert with_pairs > without - 0.005


def test_rare_large_claims_are_predicted_in_total():
    ratios = []
    for rng in map(np.random.default_rng, range(3)):
        X = rng.normal(size=(5000, 10))
        y = rng.poisson(0.03 * np.exp(X[:, 0] / 2)) * rng.exponential(30, 5000)
        model = AdditiveBoostingRegressor(loss="tweedie", random_state=0).fit(X, y)
        ratios.append(model.predict(X).sum() / y.sum())
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)


def test_a_monotonic_curve_follows_the_weights():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 5000)
    y = np.where(x < 0, -3 * x, x) + rng.normal(size=5000) / 10
    X, weights = x[:, None], np.where(x < -0.5, 0.001, 1)
    ours = AdditiveBoostingRegressor(monotonic_cst=[1], random_state=0)
    found, best = (m.fit(X, y, weights).score(X, y, weights) for m in (ours, IsotonicRegression()))
    assert found > best - 0.02
