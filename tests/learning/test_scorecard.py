"""A scorecard keeps its limits, and its whole points are the model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

from stumpwise import ScorecardClassifier


def loans(n_rows=6000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, n_rows),
            "<b>town": rng.choice(list("abcdefghijkl"), n_rows),
            "debt": np.where(rng.random(n_rows) < 0.02, np.nan, rng.exponential(size=n_rows)),
            "noise": rng.normal(size=n_rows),
        }
    )
    risk = expit(-3 + (X.age < 30) + X["<b>town"].isin(list("adk")) + X.debt.fillna(3).clip(0, 3))
    return X, rng.random(n_rows) < risk, risk


@pytest.mark.parametrize(
    ("max_bins", "fraction", "max_terms"), [(6, 0.05, None), (2, 0.3, 2), (20, 0.0, 1)]
)
def test_a_card_keeps_its_limits_and_its_table_tells_the_truth(max_bins, fraction, max_terms):
    X, y, _ = loans()
    card = ScorecardClassifier(max_bins=max_bins, min_bin_fraction=fraction, max_terms=max_terms)
    table = pd.DataFrame(card.set_params(random_state=0).fit(X, y).table())
    bins = table[table.kind.isin(["interval", "level"])]
    assert 1 <= bins.name.nunique() == len(card.terms_) <= (max_terms or 4)
    assert "debt" in set(bins.name)
    assert bins.groupby("name").size().max() <= max_bins
    assert bins.rows.min() >= max(1, fraction * len(X))
    totals = np.full(len(X), table.points[0])
    for line in table[1:].itertuples():
        values = X[line.name]
        is_in = values.isna() if line.kind == "missing" else values.isin(line.level or ())
        if line.kind == "interval":
            is_in = values.between(line.lower, line.upper, "right")
        assert line.rows == is_in.sum()
        assert_allclose(line.event_rate, y[is_in].mean())
        totals += line.points * is_in
    assert_array_equal(card.points(X), totals)


@pytest.mark.parametrize(("base", "odds", "double"), [(600, 50, 20), (0, 1, 3), (100.5, 0.1, 75.5)])
def test_the_probability_follows_from_the_points(base, odds, double):
    X, y, _ = loans()
    card = ScorecardClassifier(base_points=base, base_odds=odds, points_to_double=double).fit(X, y)
    against = odds * 2 ** ((card.points(X) - base) / double)
    assert_allclose(card.predict_proba(X)[:, 1], 1 / (1 + against))


def test_a_card_comes_near_the_true_risk():
    X, y, _ = loans()
    card = ScorecardClassifier(random_state=0).fit(X, y)
    X, y, risk = loans(30_000, seed=1)
    assert log_loss(y, card.predict_proba(X)) < 1.015 * log_loss(y, risk)


def test_reasons_are_the_features_that_cost_the_most():
    X, y, _ = loans()
    card = ScorecardClassifier(random_state=0).fit(X.drop(columns="noise"), y)
    rows = pd.DataFrame({"age": [20, 50], "<b>town": ["b", "a"], "debt": [9, 0]})
    reasons = card.reasons(rows, 5)
    assert reasons.shape == (2, 5)
    assert reasons[0, :2].tolist() == ["debt", "age"]
    assert reasons[1, 0] == "<b>town"
    assert "debt" not in reasons[1]
    assert reasons[0, -1] is None


def test_the_description_lists_every_bin_and_keeps_names_as_text():
    X, y, _ = loans()
    card = ScorecardClassifier(random_state=0).fit(X, y)
    text, n_lines = card.describe(), len(card.table()["points"])
    assert "600 points the odds against True are 50 to 1" in text
    assert len(text.splitlines()) == n_lines + 4
    assert text._repr_html_().count("<tr>") == n_lines + 1
    assert "&lt;b&gt;town" in text._repr_html_()


def test_replaced_scores_become_whole_points():
    X, y, _ = loans()
    card = ScorecardClassifier(random_state=0).fit(X, y)
    n_bins = (card.table()["name"] == "age").sum()
    table = card.replace_curve("age", np.linspace(0, 1, n_bins)).table()
    assert_allclose(table["score"][1:], -table["points"][1:] * np.log(2) / 20)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_bins": 1},
        {"min_bin_fraction": 0.6},
        {"max_terms": 0},
        {"base_points": np.nan},
        {"base_odds": 0},
        {"points_to_double": -20},
    ],
)
def test_refusals(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        ScorecardClassifier(**settings).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_classes_that_can_be_told_apart_get_a_card_that_is_sure_but_not_too_sure(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    flag, above = (np.arange(n_rows) % 2)[:, None], X.sum(axis=1) > 0
    for table, y, most in (
        (flag, flag[:, 0], 0.001),
        (np.hstack([flag, flag + X[:, :1] / 20]), flag[:, 0], 0.001),
        (X, above, 0.2),
    ):
        card = ScorecardClassifier(random_state=0).fit(table, y)
        assert log_loss(y, card.predict_proba(table)) < most


def test_a_telling_flag_that_is_too_rare_for_a_bin_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.normal(size=5000), "flag": rng.random(5000) < 0.03})
    y = rng.random(5000) < np.where(X["flag"], 0.9, 0.02)
    with pytest.warns(UserWarning, match="Lower min_bin_fraction") as caught:
        ScorecardClassifier(random_state=0).fit(X, y)
    assert ['"flag"' in str(own.message) for own in caught] == [True]
    assert ("flag",) in ScorecardClassifier(min_bin_fraction=0.02, random_state=0).fit(X, y).terms_
