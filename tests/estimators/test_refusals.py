"""Bad parameters and bad input get an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from fixtures.samples import KINDS, customers, every_kind, make, numbers, target, two_classes
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from stumpwise import GradientBoostingRegressor

X, y = two_classes(60)
NEVER_RIGHT = ["nonsense", np.nan, np.inf, -1.5, 1j, object(), [[1], 2], np.ones((2, 2))]
OUT_OF_RANGE = {
    "algorithm": ["samme", None],
    "calibration": [None, True],
    "categorical_features": [[4], [-1], ["income"], [True], 0],
    "class_weight": [{2: 1}, {0: -1}, {0: np.nan}, {0: 0, 1: 0}, {0: "heavy"}, {0: [1], 1: [2]}],
    "criterion": ["squared_error", None],
    "early_stopping": ["auto", None, 1],
    "error_goal": [0, 1, None],
    "estimator": [DecisionTreeClassifier],
    "interaction_cst": [0, [0, 1], [[4]], [[-1]], [["income"]], [[0.5]], ["ab"], True],
    "l2_regularization": [-1, None, 1e200],
    "learning_rate": [0, -1, None, True, "1", 10**400],
    "loss": [None],
    "max_depth": [0, -1, 2.0, True, "3"],
    "max_features": [0, 0.0, 1.5, 5, "auto", True],
    "max_leaf_nodes": [0, 1, 2.5],
    "min_impurity_decrease": [-1, None],
    "min_samples_split": [0, 1, 0.0, 1.5, None, "sqrt"],
    "min_samples_leaf": [0, 0.0, 1.5, None, "sqrt"],
    "min_weight_fraction_leaf": [-0.1, 0.6, None],
    "monotonic_cst": [[1], [2, 0, 0, 0], {"income": 1}, 1, ["1"] * 4, [pd.NA] * 4],
    "n_estimators": [0, -1, 2.0, None, True],
    "n_iter_no_change": [0, 1.5],
    "n_jobs": [0, 1.0, True, 2**70],
    "power": [0.9, 2.1, None],
    "quantile": [0, 1, None],
    "random_state": [-1, 0.5, 2**64],
    "sampling": [None],
    "scoring": [["accuracy"], 1],
    "subsample": [0, 1.1, None],
    "tol": [-1, None],
    "validation_fraction": [0, 1, None],
    "verbose": [-1, None],
    "warm_start": [None, 1],
}


@pytest.mark.parametrize("kind", ["samme", "r2", "logit", "robust", "log_loss", "squared_error"])
def test_every_parameter_is_checked(kind):
    unnamed = []
    for name in KINDS[kind].get_params():
        for value in NEVER_RIGHT + OUT_OF_RANGE[name]:
            try:
                make(kind, **{name: value}).fit(X, y)
                message = "accepted"
            except ValueError as error:
                message = str(error)
            if name not in message:
                unnamed.append((name, value, message))
    assert unnamed == []


@pytest.mark.parametrize("n_jobs", [0, "2", 1.5, True, 2**70])
def test_n_jobs_is_checked_in_prediction(n_jobs):
    model = make("samme").fit(X, y).set_params(n_jobs=n_jobs)
    with pytest.raises(ValueError, match="n_jobs"):
        model.predict_proba(X)


def test_numpy_scalars_are_parameters():
    params = {"n_estimators": np.int8(3), "learning_rate": np.float32(0.5), "n_jobs": np.int64(-1)}
    model = make("samme", warm_start=np.False_, monotonic_cst=np.zeros(4), **params).fit(X, y)
    plain = make("samme", n_estimators=3, learning_rate=0.5).fit(X, y)
    assert model.estimator_weights_.tolist() == plain.estimator_weights_.tolist()


TREE = DecisionTreeClassifier(max_depth=2)
RISING = [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("kind", "params", "n_classes", "message"),
    [
        ("gentle", {"calibration": "sklearn"}, 2, "calibration"),
        ("mh", {"sampling": "resample"}, 3, "sampling"),
        ("samme", {"monotonic_cst": RISING, "max_depth": 2}, 2, "monotonic_cst"),
        ("samme", {"monotonic_cst": RISING}, 3, "monotonic_cst"),
        ("samme", {"monotonic_cst": RISING, "categorical_features": [0]}, 2, "monotonic_cst"),
        ("robust", {}, 3, "Only binary"),
        ("exponential", {}, 3, "Only binary"),
        ("samme", {"estimator": TREE, "max_depth": 3}, 2, "max_depth"),
        ("samme", {"estimator": TREE, "criterion": "error"}, 2, "criterion"),
        ("gentle", {"estimator": LogisticRegression()}, 2, "algorithm"),
        ("samme", {"estimator": LogisticRegression(), "max_features": 1}, 2, "max_features"),
        ("samme", {"estimator": LogisticRegression(), "monotonic_cst": RISING}, 2, "monotonic"),
        ("samme", {"estimator": LogisticRegression(), "categorical_features": [0]}, 2, "categ"),
        ("samme", {"estimator": KNeighborsClassifier()}, 2, "sampling='resample'"),
        ("samme", {"estimator": LinearRegression()}, 2, "weak learner's prediction"),
        (
            "samme",
            {"estimator": DecisionTreeClassifier(class_weight="balanced"), "class_weight": {0: 2}},
            2,
            "class_weight",
        ),
    ],
)
def test_combinations_are_refused_by_name(kind, params, n_classes, message):
    with pytest.raises(ValueError, match=message):
        make(kind, **params).fit(X, np.arange(len(X)) % n_classes)


def ending_in(value, rest=1.0):
    return [rest] * (len(X) - 1) + [value]


@pytest.mark.parametrize("kind", ["samme", "r2", "log_loss"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X[:0], "y": y[:0]}, "0 sample"),
        ({"X": X[:, :0]}, "0 feature"),
        ({"X": pd.DataFrame()}, "0 sample"),
        ({"X": X[:, 0]}, "Expected 2D"),
        ({"X": X[:, :, None]}, "dim 3"),
        ({"y": y[1:]}, "60 rows but y has 59"),
        ({"y": []}, "60 rows but y has 0"),
        ({"y": None}, "y is None"),
        ({"y": 1}, "1d array"),
        ({"y": np.c_[y, y]}, "1d array"),
        ({"y": ending_in([0, 1])}, "y must have one value for each row"),
        ({"y": ending_in(np.nan)}, "y .*NaN"),
        ({"y": ending_in(np.inf)}, "y .*infinit"),
        ({"y": ending_in(None)}, "y .*NaN"),
        ({"y": ending_in(pd.NA)}, "y .*missing"),
        ({"y": ending_in(np.nan, "text")}, "y .*missing"),
        ({"y": np.ma.masked_equal(y, 0)}, "y .*missing"),
        ({"sample_weight": ending_in(np.nan)}, "sample_weight is NaN"),
        ({"sample_weight": ending_in(np.inf)}, "sample_weight is NaN or infinite"),
        ({"sample_weight": ending_in(-1)}, "the other label and the absolute weight"),
        ({"sample_weight": ending_in("heavy")}, "sample_weight must hold numbers"),
        ({"sample_weight": ending_in(1j)}, "sample_weight must hold numbers"),
        ({"sample_weight": np.ma.masked_equal(y + 1, 1)}, "sample_weight must hold numbers"),
        ({"sample_weight": y * 0}, "sample_weight is all zero"),
        ({"sample_weight": y[1:]}, "sample_weight.shape"),
        ({"X_val": X}, "X_val and y_val"),
        ({"sample_weight_val": y}, "sample_weight_val"),
        ({"X_val": X[:, 1:], "y_val": y}, "X_val .* 3 features"),
        ({"X_val": X[1:], "y_val": y}, "X_val has 59 rows"),
        ({"X_val": X, "y_val": ending_in(np.nan)}, "y_val .*NaN"),
        ({"X_val": X, "y_val": y, "sample_weight_val": -y}, "sample_weight_val"),
    ],
)
def test_bad_arguments(kind, arguments, message):
    model = make(kind)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": X, "y": y} | arguments)
    assert vars(model).keys() == model.get_params().keys()


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("samme", {"y": X[:, 0]}, "continuous"),
        ("samme", {"y": X[:, 0] * 1e6}, "continuous"),
        ("samme", {"y": X[:, 0].astype(object)}, "continuous"),
        ("samme", {"y": np.array(ending_in("a", 1), object)}, "mixes labels"),
        ("samme", {"y": pd.Series(ending_in([1], [0]))}, "one label for each row"),
        ("samme", {"X_val": X, "y_val": y + 1}, r"y_val has the labels \[2\]"),
        ("samme", {"y": ending_in("\udc80", "a")}, "y holds text that is not valid Unicode"),
        ("r2", {"y": ending_in("a", "b")}, "y must hold numbers"),
        ("r2", {"y": y.astype("M8[D]")}, "dates"),
    ],
)
def test_a_target_of_the_wrong_kind(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(kind).fit(**{"X": X, "y": y} | arguments)


def test_a_bad_column_is_named():
    frame, signal = customers()
    model = make("squared_error", n_estimators=30).fit(frame, signal)
    with pytest.raises(ValueError, match=r"'income'.*text"):
        model.predict(frame.assign(income="high"))


def test_the_limit_on_classes():
    rows = np.arange(10_001)
    with pytest.raises(ValueError, match="10001 classes, over the limit of 10000"):
        make("samme").fit(rows[:, None], rows)


@pytest.mark.parametrize(
    ("shape", "message"), [((2**31, 1), "2147483647"), ((60, 2**25 + 1), "33554432")]
)
def test_the_limits_on_rows_and_columns(shape, message):
    with pytest.raises(ValueError, match=message):
        make("samme").fit(np.broadcast_to(1.0, shape), y)


@every_kind
def test_prediction_needs_a_fit_and_its_columns(kind, tmp_path):
    model = make(kind)
    calls = [model.predict, lambda X: next(model.staged_predict(X))]
    for call in [*calls, lambda X: model.row_weights(X, y), lambda _: model.save(tmp_path / "m")]:
        with pytest.raises(NotFittedError):
            call(X)
    assert not hasattr(model, "estimators_") and not hasattr(model, "feature_importances_")
    model.fit(X, target(model, numbers(60)[1]))
    for call in calls:
        with pytest.raises(ValueError, match=r"X has 3 features, but \w+ is expecting 4"):
            call(X[:, 1:])


@pytest.mark.parametrize("table", [[[0, 0], [0, 1], [1, 0], [1, 1]], [[5]] * 4])
def test_a_start_at_chance_warns_at_the_callers_line(table):
    with pytest.warns(ConvergenceWarning, match="max_depth") as caught:
        model = make("samme").fit(table, [0, 1, 1, 0])
    assert [warning.filename for warning in caught] == [__file__]
    assert (model.stop_reason_, len(model)) == ("chance", 0)
    assert_allclose(model.predict_proba(table), 0.5)


def test_stumps_that_underfit_many_classes_warn_once():
    table, signal = numbers(600)
    with pytest.warns(ConvergenceWarning, match="algorithm='gentle'") as caught:
        make("samme", n_estimators=50).fit(table, signal.argsort().argsort() // 50)
    assert len(caught) == 1


def test_a_target_whose_squares_would_underflow_is_refused():
    values = np.random.default_rng(0).normal(size=(200, 2))
    model = GradientBoostingRegressor(n_estimators=5, max_leaf_nodes=5)
    expected = model.fit(values, values[:, 0]).predict(values)
    assert_allclose(model.fit(values, values[:, 0] * 1e-139).predict(values) * 1e139, expected)
    with pytest.raises(ValueError, match="rescale y"):
        model.fit(values, values[:, 0] * 1e-200)
