"""Categories with many levels must not fit noise, and those with few are left alone."""

import json

import numpy as np
import pandas as pd
import pytest
from boosters import booster_and_table, noisy_table
from sklearn.base import clone, is_classifier

from stumpwise import AdaBoostClassifier

pytestmark = pytest.mark.filterwarnings("ignore:Discrete stumps")

N_TRAINING = 3000
NAMES = ["SAMME", "SAMME-trees", "real", "gentle", "MH", "logit", "log_loss", "squared_error"]


def held_out_score(model, X, y):
    return clone(model).fit(X[:N_TRAINING], y[:N_TRAINING]).score(X[N_TRAINING:], y[N_TRAINING:])


@pytest.mark.parametrize("name", [*NAMES, "resample", "undersample", "R2"])
def test_a_useless_column_costs_at_most_one_point(name):
    model, X, y = booster_and_table(name, n_estimators=100, n_rows=12_000, n_columns=3)
    X, rng = pd.DataFrame(X, columns=list("abc")), np.random.default_rng(1)
    plain = held_out_score(model, X, y)
    for codes in (
        np.arange(len(y)),
        rng.integers(100, size=len(y)),
        rng.integers(500, size=len(y)),
    ):
        assert held_out_score(model, X.assign(noise=pd.Categorical(codes)), y) >= plain - 0.01


@pytest.mark.parametrize("name", NAMES)
def test_an_informative_column_with_many_levels_is_used(name):
    model = booster_and_table(name, n_estimators=40)[0]
    rng = np.random.default_rng(1)
    X, y = noisy_table(0, n_rows=6000, n_columns=3)
    codes = rng.integers(200, size=len(y))
    X, y = pd.DataFrame(X, columns=list("abc")), y + 2 * rng.normal(size=200)[codes]
    y = y > 0 if is_classifier(model) else y
    with_it = held_out_score(model, X.assign(town=pd.Categorical(codes)), y)
    assert with_it > held_out_score(model, X, y) + 0.15


@pytest.mark.parametrize(("n_levels", "accuracy"), [(2, 1.0), (32, 1.0), (34, 0.5)])
@pytest.mark.filterwarnings("ignore:No weak learner")
def test_levels_of_one_row_are_pooled_only_where_there_are_many(n_levels, accuracy):
    X = pd.DataFrame({"level": [f"level {index}" for index in range(n_levels)]})
    y = np.arange(n_levels) % 2
    assert AdaBoostClassifier(n_estimators=1).fit(X, y).score(X, y) == accuracy


def test_past_the_limit_on_levels_the_rarest_count_as_missing(tmp_path):
    common, rare = np.arange(100, 8100), np.arange(100)
    X = pd.DataFrame({"code": pd.Categorical(np.r_[common.repeat(12), rare.repeat(11)])})
    y = X["code"].to_numpy() % 2
    model = AdaBoostClassifier(n_estimators=2).fit(X, y)
    model.save(tmp_path / "model.json")
    (feature,) = json.loads((tmp_path / "model.json").read_text())["model"]["features"]
    assert feature["levels"] == common.tolist()
    assert (model.predict(pd.DataFrame({"code": common})) == common % 2).all()
    scores = model.decision_function(pd.DataFrame({"code": [*rare, None]}))
    assert (scores == scores[-1]).all()
