"""New estimators from fitted ones, leaf indices, and other names for the features."""

import pickle

import numpy as np
import pandas as pd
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
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.naive_bayes import GaussianNB

import stumpwise

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@every_kind
def test_a_truncated_model_is_that_stage(kind):
    X, signal = customers()
    model = make(kind)
    before = outputs(model.fit(X, target(model, signal)), X)
    method = "predict_proba" if is_classifier(model) else "predict"
    for n_rounds, stage in enumerate(getattr(model, f"staged_{method}")(X), 1):
        first = model.truncate(n_rounds)
        assert type(first) is type(model) and first.n_iter_ == len(first) == n_rounds
        assert_allclose(getattr(first, method)(X), stage, rtol=1e-12)
        assert_array_equal(first.estimator_errors_, model.estimator_errors_[:n_rounds])
    assert_same_outputs(outputs(model, X), before)
    for wrong in 0, model.n_iter_ + 1, -1, 1.0:
        with pytest.raises(ValueError, match="n_rounds"):
            model.truncate(wrong)


@pytest.mark.parametrize("learner", [None, GaussianNB()])
def test_a_truncated_model_equals_a_shorter_fit_and_can_go_on(learner):
    X, y = two_classes()
    X = pd.DataFrame(X, columns=list("abcd"))
    model = make("resample", estimator=learner).fit(X, y)
    first = model.truncate(3)
    shorter = clone(first).fit(X, y)
    assert_allclose(first.decision_function(X), shorter.decision_function(X))
    assert_array_equal(first.estimators_samples_, shorter.estimators_samples_)
    assert_array_equal(first.feature_names_in_, X.columns)
    first.set_params(warm_start=True, n_estimators=8).fit(X, y)
    assert_allclose(first.decision_function(X), model.decision_function(X))
    assert not model.warm_start and (learner is None or first.estimator is not learner)


@every_kind
@pytest.mark.parametrize("depth", [1, 2])
def test_a_compact_model_predicts_the_same_from_the_used_columns(kind, depth, tmp_path):
    X, signal = customers()
    X = X.assign(income=X["income"].round(-1)).reset_index(drop=True)
    X.insert(0, "constant", 1.0)
    model = make(kind, max_depth=depth, n_estimators=60)
    model.fit(X, target(model, signal))
    small, used = model.compact(), model.used_features_
    few = X.iloc[:, used]
    assert 0 not in used and small.n_features_in_ == len(used)
    assert_array_equal(small.feature_names_in_, few.columns)
    small.save(tmp_path / "small.json")
    copies = (
        stumpwise.load(tmp_path / "small.json"),
        pickle.loads(pickle.dumps(small)),
        small.compact(),
    )
    for other in small, *copies:
        assert_array_equal(other.used_features_, used)
        assert_allclose(other.feature_importances_, model.feature_importances_[used])
        for method in {"predict", "predict_proba", "decision_function"} & set(dir(model)):
            assert_allclose(getattr(other, method)(few), getattr(model, method)(X), atol=1e-12)
    if kind != "r2":
        assert_allclose(
            small.contributions(few), model.contributions(X)[:, [*used, -1]], atol=1e-12
        )
    assert small.n_iter_ <= model.n_iter_ and small.describe()
    with pytest.raises(ValueError, match="feature names"):
        small.predict(X)


def test_stumps_that_share_a_split_become_one_round():
    X, y = two_classes()
    X = X.round()
    model = make("samme", n_estimators=300).fit(X, y)
    small = model.compact()
    rules = {
        (t.feature[0], t.threshold[0], t.missing_go_to_left[0]) for t in (s.tree_ for s in model)
    }
    assert small.n_iter_ == len(rules) < 50
    X[::3] = np.nan
    assert_array_equal(small.predict_proba(X[:, small.used_features_]), model.predict_proba(X))


def test_a_compact_model_cannot_be_truncated_or_resumed_but_can_be_refitted(tmp_path):
    X, y = two_classes()
    X = pd.DataFrame(X, columns=list("abcd")).assign(e=0)
    small = make("samme", monotonic_cst=pd.Series({"e": 1, "a": 1})).fit(X, y).compact()
    small.save(tmp_path / "small.json")
    few = X.iloc[:, small.used_features_]
    warm = make("samme").fit(X, y).compact().set_params(warm_start=True)
    for call in (
        lambda: small.truncate(1),
        lambda: small.row_weights(few, y),
        lambda: warm.fit(few, y),
    ):
        with pytest.raises(ValueError, match="compact model"):
            call()
    assert small.fit(few, y).n_features_in_ == 3


def test_a_model_that_reads_no_column_keeps_the_first():
    model = make("squared_error").fit(np.zeros((4, 3)), [1, 2, 3, 6])
    assert model.used_features_.size == 0 and model.compact().predict([[7]]) == 3


@every_kind
@pytest.mark.parametrize("n_rows", [3, 700])
def test_apply_gives_each_trees_leaf(kind, n_rows):
    X, signal = customers(700)
    model = make(kind, max_depth=3, n_estimators=18)
    leaves = model.fit(X, target(model, signal)).apply(X := X[:n_rows])
    expected = [
        [t.apply(X) for t in own] if isinstance(own, list) else own.apply(X) for own in model
    ]
    assert_array_equal(leaves, np.moveaxis(expected, -1, 0))


def test_apply_on_huge_trees_sparse_rows_and_no_rounds():
    X, signal = numbers(6000)
    model = make("squared_error", max_depth=None, n_estimators=2, l2_regularization=0).fit(
        X, signal
    )
    assert_array_equal(model.apply(sparse.csr_array(X)).T, [tree.apply(X) for tree in model])
    assert make("samme").fit(X, [0] * len(X)).apply(X).shape == (6000, 0)


def test_other_names_for_the_features():
    X, y = two_classes()
    model, words = make("samme").fit(sparse.csr_array(X), y), np.array(["free", "<b>", "win", "hi"])
    plain, text = model.describe(), model.describe(feature_names=words)
    for index, word in enumerate(words):
        plain = plain.replace(f"x{index} ", f"{word} ")
    assert text == plain != model.describe() and "&lt;b&gt; &lt;=" in text._repr_html_()
    assert set(model.shape_functions(feature_names=words)["name"]) == {
        "bias",
        *words[model.used_features_],
    }
    for wrong in words[:3], "word", {"free": 0, "b": 1, "win": 2, "hi": 3}:
        with pytest.raises(ValueError, match="feature_names must list a name for each of the 4"):
            model.describe(feature_names=wrong)


def test_a_compact_models_parameters_speak_of_its_own_columns():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.zeros(400), rng.normal(size=(400, 2)), rng.integers(4, size=400)])
    y = X[:, 1] * X[:, 2] + X[:, 1] + X[:, 3] % 2
    model = stumpwise.GradientBoostingRegressor(
        monotonic_cst=[0, 1, 0, 0], interaction_cst=[[0], [1, 2]], categorical_features=[3]
    )
    small = model.fit(X, y).compact()
    assert small.monotonic_cst == [1, 0, 0]
    assert (small.interaction_cst, small.categorical_features) == ([[0, 1]], [2])
    assert_allclose(clone(small).fit(X[:, 1:], y).predict(X[:, 1:]), model.predict(X))


def test_a_subclasss_staged_predictions_are_what_is_scored():
    class Shifted(stumpwise.GradientBoostingRegressor):
        def staged_predict(self, X):
            return (stage - 10 for stage in super().staged_predict(X))

    X = np.random.default_rng(0).normal(size=(100, 2))
    assert list(Shifted().fit(X, X[:, 0] + 10).staged_score(X, X[:, 0]))[-1] > 0.9


def test_margins_before_any_round_refuse_an_offset_that_the_model_does_not_take():
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = stumpwise.AdaBoostClassifier().fit(X, X[:, 0] > 0)
    with pytest.raises(ValueError, match="offset"):
        model.margins(X, X[:, 0] > 0, offset=X[:, 1], n_rounds=0)
