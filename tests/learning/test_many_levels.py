"""Categories with many levels must not fit noise, and those with few are left alone."""

import json

import numpy as np
import pandas as pd
import pytest
from boosters import booster_and_table, noisy_table
from sklearn.base import clone, is_classifier

from stumpwise import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor

pytestmark = pytest.mark.filterwarnings("ignore:Discrete stumps", "ignore:.*column")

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
        rng.integers(1200, size=len(y)),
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


@pytest.mark.parametrize("n_levels", [32, 33, 64, 1000])
@pytest.mark.parametrize("n_rows", [2, 4])
def test_rare_levels_are_kept_when_their_rows_agree(n_levels, n_rows):
    level = np.arange(n_levels * n_rows) % n_levels
    X = pd.DataFrame({"kind": pd.Categorical(level)})
    y = np.random.default_rng(0).random(n_levels)[level] < 0.5
    assert AdaBoostClassifier().fit(X, y).score(X, y) == 1


def test_the_ids_of_a_bootstrap_sample_are_not_mistaken_for_such_levels():
    X, y = noisy_table(2, n_rows=2000)
    rows = np.random.default_rng(0).integers(2000, size=2000)
    frame = pd.DataFrame({"x": X[rows, 0], "id": pd.Categorical(rows)})
    with pytest.warns(UserWarning, match='ignores column "id" in 9.%'):
        AdaBoostClassifier().fit(frame, y[rows])


@pytest.mark.parametrize("name", ["real", "logit", "log_loss"])
def test_one_telling_level_among_a_thousand_gets_its_rate(name):
    shop = np.arange(50_000) % 1000
    y = np.random.default_rng(0).random(50_000) < np.where(shop == 7, 0.6, 0.1)
    model = booster_and_table(name, n_estimators=100)[0].set_params(categorical_features=[0])
    risks = model.fit(shop[:, None], y).predict_proba(shop[:1000, None])[:, 1]
    assert risks[7] == pytest.approx(y[shop == 7].mean(), abs=0.05)
    assert np.abs(np.delete(risks, 7) - 0.1).mean() < 0.01


def test_the_same_for_a_level_that_shows_only_once_other_columns_are_fitted():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(50_000) % 1000, rng.integers(2, size=50_000)])
    y = 30 * X[:, 1] + 2 * (X[:, 0] == 7) + rng.normal(size=50_000)
    model = GradientBoostingRegressor(categorical_features=[0], n_estimators=150).fit(X, y)
    assert model.predict([[7, 0]])[0] - model.predict([[8, 0]])[0] > 1


def test_one_rare_event_does_not_make_its_level_telling():
    rng = np.random.default_rng(0)
    shop, y = np.arange(20_000)[:, None] % 2000, rng.random(20_000) < 0.001
    model = GradientBoostingClassifier(categorical_features=[0]).fit(shop, y)
    assert model.predict_proba(shop)[:, 1].max() < 0.01


@pytest.mark.parametrize(("n_levels", "n_classes"), [(32, 10), (33, 10), (100, 20)])
def test_nor_is_there_a_cliff_where_one_split_serves_many_classes(n_levels, n_classes):
    level = np.arange(5 * n_levels)[:, None] % n_levels
    model = AdaBoostClassifier(algorithm="MH", categorical_features=[0])
    assert model.fit(level, level[:, 0] % n_classes).score(level, level[:, 0] % n_classes) > 0.95


def test_an_ordered_category_past_the_limit_is_named():
    X = pd.DataFrame({"step": pd.Categorical(np.arange(9000), ordered=True)})
    with pytest.warns(UserWarning, match='"step" in 11%'):
        AdaBoostClassifier().fit(X, np.arange(9000) > 4000)


def test_among_very_many_classes_the_one_that_follows_the_levels_is_found():
    rng = np.random.default_rng(0)
    levels = rng.integers(12, size=6000)
    y = np.where(np.isin(levels, [1, 4, 9]), 57, rng.integers(100, size=len(levels)))
    model = AdaBoostClassifier(n_estimators=1, categorical_features=[0]).fit(levels[:, None], y)
    assert np.flatnonzero(model.predict(np.arange(12)[:, None]) == 57).tolist() == [1, 4, 9]


@pytest.mark.parametrize("task", ["squared_error", "poisson", 2, 3])
def test_a_column_that_the_offset_explains_is_noise(task):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"id": pd.Categorical(rng.integers(300, size=3000)), "x": rng.normal(size=3000)}
    )
    offset = 2 * rng.normal(size=(300, 3))[X["id"]]
    score = offset + np.outer(np.sign(X["x"]), [0.4, 0, 0])
    if isinstance(task, str):
        model, offset = GradientBoostingRegressor(loss=task), offset[:, 0]
        y = rng.poisson(np.exp(score[:, 0])) if task == "poisson" else rng.normal(score[:, 0])
    else:
        model, y = (
            GradientBoostingClassifier(),
            (score + rng.gumbel(size=(3000, 3)))[:, :task].argmax(1),
        )
        offset = offset if task == 3 else offset[:, 1] - offset[:, 0]
    assert model.fit(X, y, offset=offset).feature_importances_[0] < 0.1
    assert model.fit(X, y).feature_importances_[0] > 0.5
    plain = model.predict(X)
    assert model.fit(X, y, offset=0).predict(X, offset=0) == pytest.approx(plain)


def test_the_target_of_a_first_row_without_weight_does_not_count():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": pd.Categorical(rng.integers(300, size=2000))})
    y, weights = rng.normal(rng.normal(size=300)[X["id"]]), np.arange(2000) > 0
    expected = GradientBoostingRegressor().fit(X, y, weights).predict(X)
    y[0] = 1e20
    assert GradientBoostingRegressor().fit(X, y, weights).predict(X) == pytest.approx(expected)


def test_tiny_hessians_do_not_let_an_id_win():
    def logistic(y, score):
        chance = 1 / (1 + np.exp(-score))
        return chance - y, chance * (1 - chance)

    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": pd.Categorical(rng.integers(300, size=2000))})
    X["x"] = 1 + 1e-10 * np.arange(2000)
    y, offset = rng.random(2000) < np.where(X.index < 1000, 0.4, 0.6), np.zeros(2000)
    offset[y.argmax()] = -40
    model = GradientBoostingClassifier(
        loss=logistic, n_estimators=1, max_depth=1, l2_regularization=0
    )
    assert "if x <= 1.000000" in model.fit(X, y, offset=offset).describe()
