"""What a model says of itself: importances, history, printed thresholds and advice."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_classification, make_hastie_10_2
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import ExtraTreeClassifier

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostRegressor, GradientBoostingClassifier

real_votes = pytest.mark.parametrize("algorithm", ["SAMME.R", "gentle", "MH"])


@real_votes
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_only_useful_column_is_the_most_important(algorithm, n_classes):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(3000, 5)), rng.integers(n_classes, size=3000)])
    y = np.where(rng.random(3000) < 0.2, rng.integers(n_classes, size=3000), X[:, 5])
    assert AdaBoostClassifier(algorithm=algorithm).fit(X, y).feature_importances_[5] > 0.8


@real_votes
def test_equally_useful_columns_are_equally_important_for_a_rare_class(algorithm):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 2))
    y = X.sum(axis=1) + rng.logistic(size=40_000) > 5
    importances = AdaBoostClassifier(algorithm=algorithm).fit(X, y).feature_importances_
    assert_allclose(importances, 0.5, atol=0.15)


@real_votes
def test_a_stumps_importance_is_its_fall_in_loss(algorithm):
    X, y = make_hastie_10_2(2000, random_state=0)
    model = AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    falls = np.bincount(model.history_["feature"], -np.diff([1, *model.history_["bound"]]))
    assert_allclose(model.feature_importances_, falls / falls.sum(), atol=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(n_estimators=200, criterion="error"),
        AdaBoostClassifier(algorithm="SAMME.R", learning_rate=2.5),
        AdaBoostClassifier(algorithm="gentle", subsample=0.3),
        AdaBoostClassifier(ExtraTreeClassifier(max_depth=1), sampling="resample", subsample=0.01),
        stumpwise.RobustBoostClassifier(criterion="error"),
        GradientBoostingClassifier(),
    ],
    ids=repr,
)
def test_importances_sum_to_one(model):
    model.set_params(random_state=0).fit(*make_hastie_10_2(300, random_state=1))
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "gentle", "MH"])
def test_the_edge_ignores_a_class_without_weight(algorithm, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = np.digitize(X[:, 0] + rng.normal(size=2000), [-0.5, 0.5])
    dropped = AdaBoostClassifier(algorithm=algorithm, n_estimators=1).fit(X[y < 2], y[y < 2])
    AdaBoostClassifier(algorithm=algorithm, n_estimators=1).fit(X, y, y < 2).save(tmp_path / "m")
    assert_allclose(stumpwise.load(tmp_path / "m").history_["edge"], dropped.history_["edge"])


def test_a_stump_whose_sides_vote_alike_has_no_feature():
    X, y = make_hastie_10_2(500, random_state=0)
    model = AdaBoostClassifier().fit(X, y)
    is_constant = np.array([len(set(tree.predict(X))) == 1 for tree in model])
    assert 0 < is_constant.sum() < 50
    assert_array_equal(model.history_["feature"] == -1, is_constant)
    assert_array_equal(np.isnan(model.history_["threshold"]), is_constant)


@pytest.mark.parametrize(
    "neighbours",
    [
        np.array([151.20927, 151.20929]),
        np.array([151.20927, 151.20929], np.float32),
        np.array([0.3, 0.1 + 0.2]),
        np.array([np.nextafter(0.3, 0), 0.3]),
        np.array([-1.00000002e-9, -1.00000001e-9]),
        np.array([1.7e9, 1.7e9 + 0.001]),
    ],
    ids=repr,
)
def test_a_printed_threshold_parts_the_rows(neighbours, tmp_path):
    AdaBoostClassifier().fit(neighbours[:, None], [0, 1]).save(tmp_path / "m")
    model, (low, high) = stumpwise.load(tmp_path / "m"), neighbours.tolist()
    for text in (model.describe(), model.shape_functions()["label"][1] + " "):
        assert low <= float(re.search(r"<= (\S+?)[: ]", text)[1]) < high


def test_the_same_for_a_converted_model_and_for_nanoseconds():
    X = np.array([[151.20927], [151.20929]], np.float32)
    text = stumpwise.from_sklearn(ensemble.AdaBoostClassifier().fit(X, [0, 1])).describe()
    assert X[0].item() <= float(re.search(r"<= (\S+?)[: ]", text)[1]) < X[1].item()
    waits = pd.DataFrame({"wait": pd.to_timedelta([100, 300], "ns")})
    assert "wait <= 2e-07 seconds" in AdaBoostClassifier().fit(waits, [0, 1]).describe()


@pytest.mark.parametrize(
    "setting", [{"max_features": 1.0}, {"max_features": 2}, {"subsample": 0.999}]
)
def test_a_draw_of_everything_is_not_random(setting):
    X, y = [[0, 0], [1, 0]] * 3, [0, 1, 0, 1, 1, 0]
    plain, drawn = (AdaBoostClassifier(**given).fit(X, y) for given in ({}, setting))
    assert (drawn.stop_reason_, drawn.n_iter_) == ("chance", plain.n_iter_)


def test_copies_of_the_models_numbers_are_read_only():
    X, y = make_hastie_10_2(100, random_state=0)
    fitted = AdaBoostClassifier().fit(pd.DataFrame(X).add_prefix("x"), y)
    for model in (fitted, pickle.loads(pickle.dumps(fitted, protocol=4))):
        names = (
            "estimator_weights_",
            "estimator_errors_",
            "feature_importances_",
            "feature_names_in_",
        )
        tree = model[0].tree_
        for array in (
            *(getattr(model, n) for n in names),
            *model.history_.values(),
            tree.value,
            tree.threshold,
        ):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0
        with pytest.raises(AttributeError):
            model.estimator_weights_ = np.zeros(50)


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"algorithm": "SAMME.R"},
        {"max_leaf_nodes": 2},
        {"n_iter_no_change": 2, "random_state": 0},
    ],
    ids=str,
)
def test_stumps_that_cannot_part_many_classes_come_with_advice(setting):
    X, y = make_classification(1000, n_informative=10, n_classes=8, random_state=0)
    with pytest.warns(ConvergenceWarning, match="algorithm='gentle'"):
        AdaBoostClassifier(**setting).fit(X, y)


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("n_rows", [1000, 10_000])
def test_r2_says_when_it_ends_worse_than_its_first_tree(noise, n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    y = X.sum(axis=1) + noise * 10 * rng.exponential(size=n_rows)
    with warnings.catch_warnings(record=True, action="always") as caught:
        path = list(AdaBoostRegressor(random_state=0).fit(X, y).staged_score(X, y))
    assert (path[-1] < path[0]) == bool(noise)
    assert ["early_stopping=True" in str(warning.message) for warning in caught] == [True] * noise
