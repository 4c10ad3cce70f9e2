"""Steering a fit: a scorer, a callback, and limits on the trees."""

import threading

import numpy as np
import pandas as pd
import pytest
from boosters import assert_same_scores, booster_and_table, every_booster, noisy_table, scores
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.metrics import get_scorer, make_scorer, mean_absolute_error
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import stumpwise
from stumpwise import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    ("name", "scoring"),
    [
        ("SAMME", "roc_auc"),
        ("gentle", "balanced_accuracy"),
        ("log_loss", "average_precision"),
        ("softmax", "neg_log_loss"),
        ("robust", "accuracy"),
        ("R2", "r2"),
        ("huber", make_scorer(mean_absolute_error, greater_is_better=False)),
    ],
)
def test_early_stopping_keeps_the_round_with_the_best_score(name, scoring):
    model, X, y = booster_and_table(name, n_estimators=40)
    X_val, y_val, weights = X[200:], y[200:], np.linspace(1, 3, 100)
    model.set_params(scoring=scoring, n_iter_no_change=40)
    seen = []
    model.fit(
        X[:200], y[:200], X_val=X_val, y_val=y_val, sample_weight_val=weights, callback=seen.append
    )
    watched = [-progress.validation_loss for progress in seen]
    assert model.n_iter_ == np.argmax(np.round(watched, 12)) + 1
    for n_rounds in {1, model.n_iter_}:
        score = get_scorer(scoring)(model.truncate(n_rounds), X_val, y_val, sample_weight=weights)
        assert -model.history_["validation_loss"][n_rounds - 1] == pytest.approx(score)


def test_a_scorer_gets_the_held_out_rows_and_cannot_predict_others(tmp_path):
    X, y = noisy_table(2)
    frame = pd.DataFrame(X).add_prefix("x").assign(row=range(len(y)))
    labels, seen = np.array(["no", "yes"])[y], []

    def scorer(model, X, y):
        seen.append((X, y, model.predict(X)))
        return len(seen)

    model = AdaBoostClassifier(n_estimators=5, scoring=scorer, early_stopping=True).fit(
        frame, labels
    )
    held, truth, predicted = seen[-1]
    assert len(held) == 30 and model.n_iter_ == 5
    assert_array_equal(truth, labels[held["row"]])
    assert_array_equal(predicted, model.predict(held))
    model.save(tmp_path / "model.json")
    with pytest.raises(ValueError, match=r"set_params\(scoring="):
        stumpwise.load(tmp_path / "model.json").fit(frame, labels)
    for scoring, message in [
        (lambda model, X, y: model.score(X[:5], y[:5]), "only predict the X that it is given"),
        (lambda *_: np.nan, "scoring gave NaN"),
        (lambda *_: {"a": 1}, "scoring must give one number"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.set_params(scoring=scoring).fit(frame, labels)


@every_booster
def test_a_callback_sees_each_round_and_can_end_the_fit(name):
    model, X, y = booster_and_table(name, n_estimators=9)
    whole, seen = clone(model).fit(X, y), []
    model.fit(X, y, callback=lambda progress: seen.append(progress) or progress.n_rounds == 4)
    assert [progress.n_rounds for progress in seen] == [1, 2, 3, 4]
    assert (model.n_iter_, model.stop_reason_) == (4, "callback")
    assert_array_equal([progress.error for progress in seen], whole.estimator_errors_[:4])
    assert seen[-1].loss == model.history_.get("loss", model.history_.get("bound"))[-1]
    assert seen[-1].validation_loss is seen[-1].validation_scores is None
    assert_same_scores(scores(model, X), scores(whole.truncate(4), X))
    model.set_params(warm_start=True).fit(X, y, callback=seen.append)
    assert [progress.n_rounds for progress in seen] == list(range(1, whole.n_iter_ + 1))
    assert_same_scores(scores(model, X), scores(whole, X))


def test_ending_a_validated_fit_keeps_rounds_past_the_best():
    (X, y), (X_val, y_val) = noisy_table(2), noisy_table(2, seed=1)
    model, seen = AdaBoostClassifier(max_depth=3, n_estimators=99), []
    model.fit(
        X,
        y,
        X_val=X_val,
        y_val=1 - y_val,
        callback=lambda p: seen.append(p) or np.True_ & (p.n_rounds == 9),
    )
    assert model.n_iter_ == 9 > np.argmin(model.history_["validation_loss"]) + 1
    assert_same_scores(seen[-1].validation_scores, model.decision_function(X_val))


@pytest.mark.parametrize(
    "model",
    [
        stumpwise.RobustBoostClassifier(n_estimators=30),
        AdaBoostClassifier(GaussianNB(), n_estimators=3),
    ],
)
def test_only_the_final_models_rounds_are_reported_and_only_true_ends_it(model):
    seen = []
    model.fit(*noisy_table(2), callback=lambda progress: seen.append(progress.n_rounds) or 7)
    assert seen == list(range(1, model.n_iter_ + 1)) and model.stop_reason_ != "callback"


def test_a_callback_runs_on_the_callers_thread_and_its_exception_comes_through():
    def prune(progress):
        raise LookupError(threading.current_thread())

    model = GradientBoostingClassifier(n_jobs=2)
    with pytest.raises(LookupError) as caught:
        model.fit(*noisy_table(2, n_rows=20_000), callback=prune)
    assert caught.value.args == (threading.current_thread(),) and not hasattr(model, "n_iter_")
    with pytest.raises(ValueError, match="callback must be"):
        model.fit(*noisy_table(2), callback=[prune])


def branches(tree, node=0, path=frozenset()):
    if tree.children_left[node] < 0:
        return {path}
    children = tree.children_left[node], tree.children_right[node]
    return set().union(*(branches(tree, child, path | {tree.feature[node]}) for child in children))


@pytest.mark.parametrize("settings", [{"max_depth": 4}, {"max_leaf_nodes": 9, "max_features": 0.4}])
@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientBoostingClassifier])
def test_features_meet_only_within_a_group(kind, settings, tmp_path):
    X, y = noisy_table(2, n_columns=6)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = kind(interaction_cst=[{"a", "b"}, ["b", 2]], random_state=0, **settings).fit(frame, y)
    found = set().union(*(branches(tree.tree_) for tree in model))
    groups = [{0, 1}, {1, 2}, {3, 4, 5}]
    assert all(any(path <= group for group in groups) for path in found)
    assert {frozenset({0, 1}), frozenset({1, 2})} < found and any(
        len(path - {0, 1, 2}) > 1 for path in found
    )
    model.save(tmp_path / "model.json")
    again = stumpwise.load(tmp_path / "model.json").fit(frame, y)
    assert_array_equal(again.decision_function(frame), model.decision_function(frame))
    with pytest.raises(ValueError, match="warm_start needs the same interaction_cst"):
        model.set_params(warm_start=True, interaction_cst="pairwise").fit(frame, y)


@pytest.mark.parametrize("groups", ["no_interactions", "pairwise", [[0, 1], [1, 2, 3]]])
def test_interactions_are_those_of_hist_gradient_boosting(groups):
    X, y = noisy_table(0, n_rows=2000)
    shared = {
        "interaction_cst": groups,
        "max_depth": 3,
        "min_samples_leaf": 20,
        "l2_regularization": 0,
    }
    ours = GradientBoostingRegressor(n_estimators=10, **shared).fit(X := X.round(1), y)
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=10, **shared).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


@pytest.mark.parametrize(
    "limit",
    [{"min_samples_split": 90}, {"min_samples_split": 0.2}, {"min_impurity_decrease": 0.008}],
)
def test_a_split_needs_the_rows_and_the_gain_that_it_does_in_scikit_learn(limit):
    X, values = noisy_table(0, n_rows=600)
    X, y, weights = X.astype(np.float32), values > 0, np.random.default_rng(1).uniform(1, 5, 600)
    limit = {"max_depth": 4, "min_samples_leaf": 10, "min_impurity_decrease": 1e-12} | limit
    for criterion in "gini", "entropy":
        tree = DecisionTreeClassifier(criterion=criterion, **limit)
        ours = AdaBoostClassifier(tree, n_estimators=1).fit(X, y, weights)[0]
        assert not isinstance(ours, DecisionTreeClassifier) and ours.get_n_leaves() < 16
        assert_array_equal(ours.tree_.n_node_samples, tree.fit(X, y, weights).tree_.n_node_samples)
    ours = GradientBoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0, **limit)
    theirs = DecisionTreeRegressor(**limit).fit(X, values, weights)
    assert_allclose(ours.fit(X, values, weights).predict(X), theirs.predict(X))


@pytest.mark.parametrize("scoring", ["f1", "accuracy"])
def test_a_score_of_labels_waits_until_the_rare_class_is_first_predicted(scoring):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X[:, 0] > 1.8
    model = GradientBoostingClassifier(learning_rate=0.02, n_estimators=400, random_state=0)
    model.set_params(scoring=scoring, n_iter_no_change=10).fit(X, y)
    assert not next(model.staged_predict(X)).any()
    assert model.stop_reason_ == "early_stopping"
    assert model.predict(X)[y].mean() > 0.9


@pytest.mark.parametrize("labels", [np.array([0, 1], object), np.array([b"no", b"yes"])])
def test_a_scorer_takes_any_labels(labels):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)
    model = GradientBoostingClassifier(scoring="accuracy", early_stopping=True, random_state=0)
    expected = clone(model).fit(X, y).history_["validation_loss"]
    assert_array_equal(model.fit(X, labels[y]).history_["validation_loss"], expected)


def test_a_scorer_that_takes_no_weights_is_refused_where_there_are_some():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = (X[:, 0] + X[:, 1] > 0).astype(int)

    def scorer(model, X, y):
        return model.predict_log_proba(X)[np.arange(len(y)), y].mean()

    model = GradientBoostingClassifier(n_estimators=5, scoring=scorer).fit(X, y, X_val=X, y_val=y)
    assert_allclose(-model.history_["validation_loss"][-1], scorer(model, X, y))
    with pytest.raises(ValueError, match="scoring takes no sample_weight"):
        model.fit(X, y, X_val=X, y_val=y, sample_weight_val=np.arange(300))
