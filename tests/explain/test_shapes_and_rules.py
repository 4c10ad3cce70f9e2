"""Shape functions and rules, in the user's own names, levels and dates."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import stumpwise as sw


def make_frame(n_classes):
    rng = np.random.default_rng(0)
    size, day = rng.normal(size=400).round(1), rng.integers(0, 60, 400)
    colour = rng.choice(["red", "green", "blue", None], 400)
    signal = size + day / 20 + 2 * (colour == "red") + rng.normal(size=400) / 2
    size[:40], size[40:44] = np.nan, [-np.inf, np.inf, -np.inf, np.inf]
    frame = pd.DataFrame(
        {
            "size": size,
            "constant": 1.0,
            "colour": pd.Categorical(colour),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        }
    )
    return frame, np.array(list("abc"))[signal.argsort().argsort() * n_classes // 400]


def look_up(steps, value):
    if pd.isna(value):
        return steps[steps["kind"] == "missing"]
    if isinstance(value, str):
        return steps[steps["level"] == value]
    value = value.timestamp() if isinstance(value, pd.Timestamp) else value
    found = steps[value <= steps["upper"]]
    return found[found["upper"] == found["upper"].min()]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [sw.AdaBoostClassifier, sw.GradientBoostingClassifier])
def test_a_looked_up_score_is_the_contribution(kind, n_classes):
    frame, y = make_frame(n_classes)
    model = kind(max_depth=1, n_estimators=40).fit(frame, y)
    table, rows = pd.DataFrame(model.shape_functions()), frame[36:56]
    assert list(table["name"].unique()) == ["bias", "size", "colour", "day"]
    assert list(table["class"][:3]) == ([None] * 3 if n_classes == 2 else list("abc"))
    values = model.contributions(rows).reshape(20, 5, -1)
    total = np.tile(table["score"][table["kind"] == "bias"], (20, 1))
    for (index, name), steps in table[table["feature"] >= 0].groupby(["feature", "name"]):
        found = np.array([look_up(steps, value)["score"] for value in rows[name]])
        assert_array_equal(found, values[:, index])
        total += found
        intervals = steps[steps["kind"] == "interval"].drop_duplicates("upper")
        assert_array_equal(intervals["lower"][1:], intervals["upper"][:-1])
    assert_allclose(total.squeeze(), model.decision_function(rows), atol=1e-10)


def test_one_stump_as_a_table():
    model = sw.AdaBoostClassifier(n_estimators=1).fit(
        [[0, 1], [0, 2], [0, 3], [0, 4]], [0, 1, 1, 1]
    )
    table, weight = model.shape_functions(), model.estimator_weights_[0]
    assert list(table["name"]) == ["bias", "x1", "x1", "x1"]
    assert list(table["kind"]) == ["bias", "interval", "interval", "missing"]
    assert list(table["label"]) == ["bias", "<= 1.5", "> 1.5", "missing"]
    assert_array_equal(table["lower"], [np.nan, -np.inf, 1.5, np.nan])
    assert_array_equal(table["upper"], [np.nan, 1.5, np.inf, np.nan])
    assert_allclose(table["score"] / weight, [0.5, -1.5, 0.5, 0.5])
    assert pl.DataFrame(table).shape == (4, 10)


def test_close_thresholds_keep_distinct_labels():
    X = 1 + np.arange(12.0)[:, None] * 1e-10
    labels = sw.AdaBoostClassifier().fit(X, np.arange(12) // 3 % 2).shape_functions()["label"]
    assert len(set(labels)) == len(labels) > 5


def test_shape_functions_need_a_sum_of_stumps():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="max_depth=1"):
        sw.AdaBoostClassifier(max_depth=2).fit(X, y).shape_functions()
    with pytest.raises(ValueError, match="weighted median"):
        sw.AdaBoostRegressor(max_depth=1).fit(X, X[:, 0]).shape_functions()
    with pytest.raises(ValueError, match="estimator=None"):
        sw.AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(X, y).shape_functions()


DAYS = pd.to_datetime(["2024-03-01", "2024-03-03", "2024-03-03"])


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ([1234567, 1234568, 1234568], "a <= 1234567.5"),
        (np.float32([0.1, 0.2, 0.2]), "a <= 0.15"),
        ([1, np.nan, np.nan], "a is not missing"),
        ([-np.inf, np.finfo(float).min, 0], "a is -inf"),
        (DAYS, "a <= 2024-03-02"),
        (DAYS.tz_localize("UTC"), "a <= 2024-03-02 00:00:00 UTC"),
        (pd.to_timedelta([-3, 0, 0], "h"), "a <= -1:30:00"),
        (["u", "v", "v"], "a is u|a is v or missing"),
        (pd.Categorical(DAYS), "a is 2024-03-01|a is 2024-03-03 or missing"),
    ],
)
def test_questions_use_the_columns_own_terms(column, text):
    model = sw.AdaBoostClassifier().fit(pd.DataFrame({"a": column}), [0, 1, 1])
    question = re.search(r"if (.+): [+-]", model.describe())[1]
    assert question in text.split("|")


def test_the_rules_can_be_followed_to_the_score():
    X, y = load_iris(return_X_y=True)
    model = sw.GradientBoostingRegressor(n_estimators=5, learning_rate=0.5).fit(X, y)
    summary, rules = model.describe().split("\n\n")
    program = re.sub(r"Round \d+", "if True:", rules).replace(" or missing", "")
    program = compile(re.sub(r": ([+-])", r": total += \1", program), "rules", "exec")
    for row, wanted in zip(X, model.predict(X), strict=True):
        names = {f"x{index}": value for index, value in enumerate(row)}
        names["total"] = float(re.search(r"starts at (\S+),", summary)[1])
        exec(program, names)
        assert names["total"] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "pattern"),
    [
        (sw.AdaBoostClassifier(), r"if x2 <= 2.45: \+1.386 for setosa\n"),
        (sw.AdaBoostClassifier(algorithm="MH"), r"for setosa, \S+ for versicolor, \S+ for virg"),
        (sw.LogitBoostClassifier(), r"else: \S+ for virginica\nRound 2"),
        (sw.AdaBoostClassifier(GaussianNB()), r"Round 1, weight \S+\n    GaussianNB\(\)"),
        (sw.AdaBoostRegressor(random_state=0), r"(?s)weighted median.*Round 1, weight"),
    ],
    ids=str,
)
def test_every_kind_of_vote_is_described(model, pattern):
    iris = load_iris()
    is_regressor = isinstance(model, sw.AdaBoostRegressor)
    model.fit(iris.data, iris.data[:, 0] if is_regressor else iris.target_names[iris.target])
    assert re.search(pattern, model.describe())


def test_the_users_text_stays_text_in_html():
    frame = pd.DataFrame({"<i>a</i>": ["<script>", "&", "&"]})
    rules = sw.AdaBoostClassifier().fit(frame, ["<u>", "<s>", "<s>"]).describe()
    assert "if <i>a</i> is" in rules
    assert repr(rules) == str(rules)
    assert set(re.findall(r"</?(\w+)", rules._repr_html_())) == {"pre", "b"}
    assert "&lt;i&gt;a&lt;/i&gt;" in rules._repr_html_()


def test_a_long_description_is_cut_and_says_so():
    model = sw.AdaBoostClassifier(n_estimators=100).fit(*make_frame(2))
    assert "Round 100\n" in model.describe(max_lines=None)
    assert "Round 100\n" not in model.describe()
    assert model.describe().endswith("describe(max_lines=None) gives them all.")
    assert model.describe(max_lines=300) == model.describe(max_lines=None)
