"""`estimator=`: scikit-learn's trees run natively, and anything else as it is."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fixtures.samples import assert_same_outputs, make, numbers, outputs, target, two_classes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from sklearn.utils import get_tags

X, y = two_classes()
#: A setting that stumpwise lacks makes this a custom base estimator, though it changes no stump.
CUSTOM_STUMP = DecisionTreeClassifier(max_depth=1, ccp_alpha=1e-300)
CUSTOM_TREE = DecisionTreeRegressor(max_depth=2, ccp_alpha=1e-300)
custom = pytest.mark.parametrize(
    ("kind", "learner"),
    [("samme", CUSTOM_STUMP), ("resample", GaussianNB()), ("r2", CUSTOM_TREE)],
)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": None, "min_samples_leaf": 0.1},
        {"max_depth": 2, "criterion": "entropy", "max_features": 2},
        {"max_leaf_nodes": 5, "min_weight_fraction_leaf": 0.1},
        {"max_depth": 3, "min_samples_split": 50, "min_impurity_decrease": 0.01},
        {"max_depth": 1, "class_weight": {0: 3}},
    ],
)
def test_a_supported_tree_is_the_built_in_one(settings):
    model = make("samme", estimator=DecisionTreeClassifier(**settings)).fit(X, y)
    assert not isinstance(model[0], DecisionTreeClassifier)
    assert_same_outputs(outputs(model, X), outputs(make("samme", **settings).fit(X, y), X))


@pytest.mark.parametrize(
    "settings",
    [
        {"ccp_alpha": 0.01},
        {"splitter": "random"},
        {"monotonic_cst": [1, 0, 0, 0]},
    ],
)
def test_no_setting_of_a_tree_is_dropped(settings):
    model = make("samme", estimator=DecisionTreeClassifier(max_depth=2, **settings)).fit(X, y)
    assert settings.items() <= model[-1].get_params().items()


@pytest.mark.parametrize("learner", [CUSTOM_STUMP, GaussianNB()])
def test_a_custom_estimator_is_boosted_as_by_scikit_learn(learner):
    labels = np.array(["a", "b", "c"])[target(make("samme"), numbers()[1])]
    ours = make("samme", estimator=learner, calibration="sklearn").fit(X, labels)
    theirs = ensemble.AdaBoostClassifier(learner, n_estimators=8).fit(X, labels)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(list(ours.staged_predict_proba(X)), list(theirs.staged_predict_proba(X)))
    assert hasattr(ours, "feature_importances_") == (learner is CUSTOM_STUMP)
    if learner is CUSTOM_STUMP:
        assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert not hasattr(learner, "classes_")


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        self.predicted_ = X
        return np.arange(X.shape[0] if hasattr(X, "shape") else len(X)) > 1


TABLE = np.arange(20.0).reshape(10, 2)
FORMS = {
    "cube": TABLE.reshape(10, 1, 2),
    "mixed_rows": [["a", 1]] * 10,
    "ragged": [[0] * length for length in range(10)],
    "texts": list("abcdefghij"),
    "series": pd.Series(list("abcdefghij")),
    "pandas": pd.DataFrame(TABLE, columns=["a", "b"]),
    "polars": pl.DataFrame(TABLE),
    "arrow": pa.table({"a": TABLE[:, 0]}),
    "csc": sparse.csc_matrix(TABLE),
    "csr": sparse.csr_array(TABLE),
}


@pytest.mark.parametrize("form", FORMS)
def test_x_reaches_the_learner_as_it_was_passed(form):
    given, labels = FORMS[form], np.arange(10) > 2
    model = make("samme", estimator=Recorder(), n_estimators=1).fit(given, labels)
    model.predict(given)
    assert model[0].X_ is given and model[0].predicted_ is given
    assert_array_equal(model[0].y_, labels, strict=True)
    drawn = make("resample", estimator=Recorder(), n_estimators=1).fit(given, labels)
    assert type(drawn[0].X_) is type(given)
    assert_array_equal(drawn[0].y_, labels[drawn.estimators_samples_[0]])


@pytest.mark.parametrize(
    ("given", "kind"), [(sparse.coo_array(TABLE), sparse.csr_array), (TABLE.tolist(), np.ndarray)]
)
def test_two_forms_are_converted_as_by_scikit_learn(given, kind):
    model = make("samme", estimator=Recorder(), n_estimators=1).fit(given, np.arange(10) > 2)
    model.predict(given)
    assert type(model[0].X_) is type(model[0].predicted_) is kind


def test_a_pipeline_on_raw_text():
    texts, labels = ["good fun", "bad plot", "good plot", "bad fun"] * 10, [1, 0] * 20
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    model = make("resample", estimator=pipeline).fit(texts, labels)
    assert model.predict(["so bad", "so good"]).tolist() == [0, 1]


@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("method", ["fit", "predict"])
def test_the_learners_exceptions_come_through(error, method, monkeypatch):
    def fail(self, X, y=None, sample_weight=None):
        raise error

    model = make("samme", estimator=GaussianNB()).fit(X, y)
    before = outputs(model, X)
    with monkeypatch.context() as patch, pytest.raises(type(error)) as caught:
        patch.setattr(GaussianNB, method, fail)
        model.fit(X, 1 - y)
    assert caught.value is error
    assert_same_outputs(outputs(model, X), before)


@pytest.mark.parametrize(
    ("kind", "prediction", "message"),
    [
        ("samme", y[1:], "199"),
        ("samme", y + 5, "did not see"),
        ("samme", y - 1, r"prediction has the labels \[-1\], which training did not see"),
        ("samme", y * 2, r"prediction has the labels \[2\], which training did not see"),
        ("samme", y * 2**32, r"labels \[4294967296\], which training did not see"),
        ("r2", y * np.nan, "weak learner"),
        ("r2", np.c_[y, y], "1d array"),
    ],
)
def test_a_learner_that_predicts_nonsense(kind, prediction, message, monkeypatch):
    monkeypatch.setattr(Recorder, "predict", lambda self, X: prediction)
    with pytest.raises(ValueError, match=message):
        make(kind, estimator=Recorder()).fit(X, y)


def test_the_columns_are_checked_even_if_the_learner_does_not():
    model = make("samme", estimator=DummyClassifier(), n_estimators=1).fit(X, np.arange(200) > 9)
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(X[:, 1:])


@custom
def test_it_pickles_but_does_not_save(kind, learner, tmp_path):
    model = make(kind, estimator=learner).fit(X, y)
    assert_same_outputs(outputs(pickle.loads(pickle.dumps(model)), X), outputs(model, X))
    with pytest.raises(ValueError, match="Use pickle"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@custom
def test_warm_start(kind, learner):
    values = numbers()[1] if kind == "r2" else y
    model = make(kind, estimator=learner, n_estimators=3, warm_start=True).fit(X, values)
    first = model[0]
    model.set_params(n_estimators=8).fit(X, values)
    whole = make(kind, estimator=learner).fit(X, values)
    assert model[0] is first and len(model) > 3
    assert_allclose(model.estimator_weights_, whole.estimator_weights_)
    assert_allclose(model.row_weights(X, values), whole.row_weights(X, values))


@pytest.mark.parametrize(
    "validation", [{}, dict(zip(["X_val", "y_val"], two_classes(90, 1), strict=True))]
)
def test_early_stopping_is_that_of_the_built_in_stumps(validation):
    params = {"n_estimators": 200, "n_iter_no_change": 3, "validation_fraction": 0.3}
    model = make("samme", estimator=CUSTOM_STUMP, **params).fit(X, y, **validation)
    native = make("samme", **params).fit(X, y, **validation)
    assert (model.stop_reason_, len(model)) == ("early_stopping", len(native))
    assert_allclose(model.history_["validation_loss"], native.history_["validation_loss"])


def test_the_seed_reaches_every_copy():
    learner = make_pipeline(ExtraTreeClassifier(max_depth=2))
    model, again = (make("resample", estimator=learner).fit(X, y) for _ in range(2))
    assert len({pipeline[0].random_state for pipeline in model}) == len(model)
    assert_same_outputs(outputs(model, X), outputs(again, X))


@pytest.mark.parametrize(
    ("kind", "learner"), [("resample", KNeighborsClassifier()), ("r2", LinearRegression())]
)
def test_drawn_rows_are_what_the_learner_saw(kind, learner):
    model = make(kind, estimator=learner).fit(X, y)
    for kept, rows in zip(model, model.estimators_samples_, strict=True):
        assert_array_equal(kept.predict(X), learner.fit(X[rows], y[rows]).predict(X))


def test_the_tags_are_the_learners():
    assert not get_tags(make("samme", estimator=LogisticRegression())).input_tags.allow_nan
    assert get_tags(make("samme", estimator=DecisionTreeClassifier())).input_tags.allow_nan
