"""What a fitted estimator shows: its trees, draws, history, stages, row weights and progress."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fixtures.samples import (
    assert_same_outputs,
    customers,
    every_kind,
    make,
    numbers,
    outputs,
    target,
    two_classes,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import stumpwise

X, SIGNAL = numbers(600)
X = X.astype(np.float32)
Y = (SIGNAL > 0).astype(int)


def assert_same_tree(ours, theirs):
    for name in ("node_count", "max_depth", "children_left", "children_right", "feature"):
        assert_array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name), strict=True)
    for name in ("threshold", "value", "impurity", "weighted_n_node_samples"):
        actual, expected = getattr(ours.tree_, name), getattr(theirs.tree_, name)
        assert actual.shape == expected.shape
        assert_allclose(actual, expected, atol=1e-9, err_msg=name)
    assert_array_equal(ours.tree_.n_node_samples, theirs.decision_path(X).toarray().sum(axis=0))
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())


@pytest.mark.parametrize(
    "settings", [{"max_depth": 1}, {"max_depth": 2, "criterion": "entropy"}, {"max_leaf_nodes": 5}]
)
def test_classification_trees_are_scikit_learns(settings):
    y, tree = target(make("samme"), SIGNAL), DecisionTreeClassifier(min_samples_leaf=40, **settings)
    ours = make("samme", estimator=tree, n_estimators=4).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(tree, n_estimators=4, random_state=0).fit(X, y)
    for view, original in zip(ours, theirs, strict=True):
        assert_same_tree(view, original)
        assert_allclose(view.predict_proba(X), original.predict_proba(X), atol=1e-9)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_regression_trees_are_scikit_learns_on_the_drawn_rows():
    model = make("r2", max_depth=2, n_estimators=3).fit(X, SIGNAL)
    for view, rows in zip(model, model.estimators_samples_, strict=True):
        assert len(rows) == len(X)
        assert_same_tree(view, DecisionTreeRegressor(max_depth=2).fit(X[rows], SIGNAL[rows]))


def test_the_template_is_a_tree_with_the_same_settings():
    model = make("samme", max_depth=2, criterion="entropy", min_samples_leaf=100).fit(X, Y)
    assert_same_tree(model[0], model.estimator_.fit(X, Y, np.full(len(X), 1 / len(X))))


def test_the_views_add_up_to_the_model():
    frame, signal = customers()
    model = make("samme", n_estimators=20).fit(frame, signal > 0)
    votes = np.array([np.where(view.predict(frame), 1, -1) for view in model])
    assert_allclose(model.estimator_weights_ @ votes, model.decision_function(frame), atol=1e-9)
    on_city = next(view.tree_ for view in model if view.tree_.feature[0] == 2)
    assert set(on_city.left_categories[0]) in ({"Oslo", "Köln"}, {"Lima", "<b>"})


@every_kind
def test_attributes_and_stages_have_an_entry_for_each_round(kind):
    model = make(kind)
    y = target(model, SIGNAL)
    model.fit(X, y)
    history = pd.DataFrame(model.history_)
    per_round = [model, history, model.estimator_weights_, model.estimator_errors_, model[:]]
    assert {len(entries) for entries in per_round} == {model.n_iter_}
    assert model.n_iter_ == 8 or model.stop_reason_ == "goal_met"
    assert model.feature_importances_.sum() == pytest.approx(1)
    views = np.ravel(model[:])
    assert len({view.random_state for view in views}) == len(views)
    assert all(len(view.predict(X)) == len(X) for view in views)
    with pytest.raises(IndexError):
        model[8]
    stages = {name: list(getattr(model, f"staged_{name}")(X)) for name in outputs(model, X)}
    assert {len(entries) for entries in stages.values()} == {model.n_iter_}
    for name, final in outputs(model, X).items():
        # RobustBoost's stages rescale the earlier rounds one by one, which rounds differently.
        assert_allclose(stages[name][-1], final, rtol=0, atol=1e-12 if kind == "robust" else 0)
    assert list(model.staged_score(X, y, X[:, 3] > 0))[-1] == model.score(X, y, X[:, 3] > 0)
    weights = model.row_weights(X, y)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("dtype", [None, int, np.float32, float])
@pytest.mark.parametrize(
    "form",
    [
        list,
        lambda y: y[:, None],
        lambda y: y > 0,
        lambda y: pd.Series(y, index=np.arange(len(y))[::-1], dtype="Int64"),
        lambda y: pd.Series(y).map("c{}".format).astype("category"),
        lambda y: pl.Series(y.astype(str)),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_every_staged_score_is_scikit_learns(form, dtype):
    model = make("samme").fit(X, form(Y))
    # Some rows get a label that training did not see.
    labels = form(np.where(X[:, 3] > 1, 7, Y))
    weights = None if dtype is None else (3 * X[:, 0] ** 2).astype(dtype)
    expected = [accuracy_score(labels, p, sample_weight=weights) for p in model.staged_predict(X)]
    assert list(model.staged_score(X, labels, weights)) == expected


def test_history_and_row_weights_follow_the_textbook():
    start = 1.0 + np.arange(len(X)) % 3
    model = make("samme").fit(X, Y, start)
    history, weights, bound = model.history_, start / start.sum(), 1.0
    for index, stump in enumerate(model):
        assert_allclose(model.row_weights(X, Y, start, n_rounds=index), weights)
        is_wrong = stump.predict(X) != Y
        error = weights[is_wrong].sum()
        alpha = np.log((1 - error) / error) / 2
        weights = weights * np.exp(np.where(is_wrong, alpha, -alpha))
        bound *= weights.sum()
        weights /= weights.sum()
        expected = {"error": error, "edge": 0.5 - error, "alpha": alpha, "bound": bound}
        expected |= {"feature": stump.tree_.feature[0], "threshold": stump.tree_.threshold[0]}
        assert {name: column[index] for name, column in history.items()} == pytest.approx(expected)
    assert_allclose(model.row_weights(X, Y, start), weights)
    with pytest.raises(ValueError, match="n_rounds"):
        model.row_weights(X, Y, n_rounds=9)


def test_row_weights_of_a_few_rows_of_one_class():
    model = make("samme").fit(X, Y)
    rows = np.flatnonzero(Y)[:5]
    share = model.row_weights(X, Y)[rows]
    assert_allclose(model.row_weights(X[rows], Y[rows]), share / share.sum())


def test_the_draws(tmp_path):
    y = (SIGNAL > 1.5).astype(int)
    for rows in make("undersample").fit(X, y).estimators_samples_:
        assert np.bincount(y[rows]).tolist() == [y.sum()] * 2
    for rows in make("samme", subsample=0.5).fit(X, Y).estimators_samples_:
        assert len(rows) == len(set(rows)) == len(X) / 2
    model = make("resample", warm_start=True, n_estimators=3).fit(X, Y)
    draws = make("resample").fit(X, Y).estimators_samples_
    assert not hasattr(pickle.loads(pickle.dumps(model)), "estimators_samples_")
    model.set_params(n_estimators=8).fit(X, Y)
    assert_array_equal(model.estimators_samples_, draws)
    model.save(tmp_path / "model.json")
    assert not hasattr(stumpwise.load(tmp_path / "model.json"), "estimators_samples_")
    assert not hasattr(make("samme").fit(X, Y), "estimators_samples_")


def test_random_state_in_every_form():
    def draw(random_state):
        return make("resample", random_state=random_state).fit(X, Y).estimators_samples_[1].tolist()

    for seeded in (int, np.random.RandomState, np.random.default_rng):
        assert draw(seeded(1)) == draw(seeded(1)) != draw(seeded(2))
    assert draw(None) != draw(None)


@pytest.mark.parametrize("kind", ["samme", "r2", "log_loss"])
def test_early_stopping_keeps_the_best_round(kind):
    model = make(kind, n_estimators=2000, n_iter_no_change=5, tol=0)
    model.fit(X, target(model, SIGNAL))
    assert model.stop_reason_ == "early_stopping"
    assert model.history_["validation_loss"].argmin() == model.n_iter_ - 1


def test_validation_rows_of_weight_zero_do_not_count():
    X_val, y_val = two_classes(100, seed=1)
    weights = np.arange(100) < 60
    weighted = make("samme").fit(X, Y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    dropped = make("samme").fit(X, Y, X_val=X_val[:60], y_val=y_val[:60])
    assert_allclose(weighted.predict_proba(X), dropped.predict_proba(X))


def test_the_progress_bar(capsys):
    quiet = make("samme").fit(X, Y)
    assert capsys.readouterr() == ("", "")
    loud = make("samme", verbose=1).fit(X, Y)
    bar = capsys.readouterr().err
    assert "8/8" in bar and f"error={loud.estimator_errors_[-1]:.3g}" in bar
    assert_same_outputs(outputs(loud, X), outputs(quiet, X))


@every_kind
def test_the_docstring_describes_each_parameter_and_attribute(kind):
    model = make(kind).fit(X, Y)
    public = [name for name in vars(model) if not name.startswith("_")]
    assert [name for name in public if f"\n{name} : " not in type(model).__doc__] == []
