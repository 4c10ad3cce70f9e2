"""Where the model is scikit-learn's, and where it differs on purpose."""

import numpy as np
import pytest
from boosters import noisy_table
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from stumpwise import AdaBoostClassifier, AdaBoostRegressor, GradientBoostingRegressor

pytestmark = pytest.mark.filterwarnings("ignore:Discrete stumps")


def fit_both(X, y, weights=None, tree=None, **settings):
    tree = tree or {"max_depth": 1}
    ours = AdaBoostClassifier(DecisionTreeClassifier(**tree), calibration="sklearn", **settings)
    # Without a least gain, scikit-learn splits a pure node whose impurity rounds to above zero.
    learner = DecisionTreeClassifier(**tree, min_impurity_decrease=1e-12)
    theirs = ensemble.AdaBoostClassifier(learner, random_state=0, **settings)
    return ours.fit(X, y, weights), theirs.fit(X, y, weights)


@pytest.mark.parametrize(
    ("n_classes", "rate", "tree"),
    [
        (2, 1.0, {"max_depth": 1}),
        (2, 0.3, {"max_depth": 1, "criterion": "entropy"}),
        (5, 1.0, {"max_depth": 1}),
        (2, 1.0, {"max_depth": 3, "min_samples_leaf": 15}),
        (3, 0.5, {"max_depth": 2, "min_weight_fraction_leaf": 0.1}),
        (3, 1.0, {"max_leaf_nodes": 6, "min_samples_leaf": 0.04}),
    ],
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_same_model_on_continuous_data(n_classes, rate, tree, is_weighted):
    X, y = noisy_table(n_classes, n_rows=600)
    X = X.astype(np.float32)
    weights = np.random.default_rng(1).uniform(0.2, 2, len(y)) if is_weighted else None
    ours, theirs = fit_both(X, y, weights, tree, n_estimators=25, learning_rate=rate)
    for own, other in zip(ours, theirs, strict=True):
        for array in ("feature", "children_left", "children_right", "n_node_samples"):
            assert_array_equal(getattr(own.tree_, array), getattr(other.tree_, array))
        for array in ("threshold", "value", "impurity", "weighted_n_node_samples"):
            assert_allclose(getattr(own.tree_, array), getattr(other.tree_, array), atol=1e-9)
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    new = noisy_table(n_classes, seed=1)[0].astype(np.float32)
    for name in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        assert_allclose(getattr(ours, name)(new), getattr(theirs, name)(new), atol=1e-9)
    for name in ("staged_predict", "staged_decision_function", "staged_predict_proba"):
        assert_allclose(list(getattr(ours, name)(new)), list(getattr(theirs, name)(new)), atol=1e-9)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine, load_digits])
def test_on_real_tables_the_first_stump_that_differs_is_no_worse(load):
    X, y = load(return_X_y=True)
    X = X.astype(np.float32)
    ours, theirs = fit_both(X, y, n_estimators=40)
    for index, (own, other) in enumerate(zip(ours, theirs, strict=True)):
        left = [
            tree.weighted_n_node_samples[1:] @ tree.impurity[1:]
            for tree in (own.tree_, other.tree_)
        ]
        assert left[0] <= left[1] + 1e-11
        if any(own.predict(X) != other.predict(X)):
            break
        assert ours.estimator_weights_[index] == pytest.approx(theirs.estimator_weights_[index])


def test_a_score_of_zero_gives_the_first_class():
    X, y = [[0], [1], [2], [3]], ["b", "a", "a", "b"]
    model = AdaBoostClassifier(n_estimators=2).fit(X, y, [2, 1.5, 1.5, 3])
    assert_allclose(model.estimator_weights_, [np.log(3), np.log(3)])
    assert_array_equal(model.decision_function([[0], [3]]), 0)
    assert_array_equal(model.predict([[0], [3]]), "a")


def test_gradient_boosting_without_a_penalty_is_scikit_learns():
    X, y = noisy_table(0, n_rows=600)
    X, settings = X.astype(np.float32), {"n_estimators": 20, "min_samples_leaf": 10}
    ours = GradientBoostingRegressor(l2_regularization=0, **settings).fit(X, y)
    theirs = ensemble.GradientBoostingRegressor(random_state=0, **settings).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


def test_r2_is_as_accurate_as_scikit_learns():
    training, test = noisy_table(0, n_rows=1000), noisy_table(0, n_rows=1000, seed=1)
    ours = AdaBoostRegressor(random_state=0).fit(*training).score(*test)
    theirs = ensemble.AdaBoostRegressor(random_state=0).fit(*training).score(*test)
    assert ours == pytest.approx(theirs, abs=0.04)


class TestDiffersOnPurpose:
    def test_takes_nan_and_infinity(self):
        X, y = [[-np.inf], [0], [1], [np.inf], [np.nan]], [1, 0, 0, 1, 1]
        assert AdaBoostClassifier().fit(X, y).score(X, y) == 1

    @pytest.mark.parametrize(("start", "gap"), [(1.7e9, 1), (0, 1e-10), (1, 2**-52)])
    def test_keeps_float64_and_cuts_every_gap(self, start, gap):
        X, y = start + gap * np.arange(100)[:, None], np.arange(100) > 30
        assert AdaBoostClassifier(n_estimators=1).fit(X, y).score(X, y) == 1

    def test_a_target_far_from_zero_is_fitted_as_well(self):
        X, y = noisy_table(0)
        near, far = (
            AdaBoostRegressor(random_state=0).fit(X, t).score(X, t) for t in (y, y + 1.7e9)
        )
        assert near > 0.7
        assert far == pytest.approx(near, abs=1e-5)

    def test_probabilities_of_ten_classes_are_not_flat(self):
        X, y = load_digits(return_X_y=True)
        model = AdaBoostClassifier(max_depth=3).fit(X[::2], y[::2])
        confidence = model.predict_proba(X[1::2]).max(axis=1).mean()
        assert confidence == pytest.approx(model.score(X[1::2], y[1::2]), abs=0.1)

    def test_weights_have_no_floor(self):
        X = noisy_table(2)[0]
        y = X[:, 0] + X[:, 1] > 0
        model = AdaBoostClassifier(n_estimators=2000).fit(X, y)
        weights = np.exp(-np.where(y, 0.5, -0.5) * model.decision_function(X))
        assert_allclose(model.row_weights(X, y), weights / weights.sum(), rtol=1e-8)
        assert model.row_weights(X, y).min() < 2.0**-100

    def test_a_perfect_learner_is_not_outvoted(self):
        tables = [noisy_table(3, n_rows=40, seed=seed) for seed in range(30)]
        fits = [(AdaBoostClassifier(max_depth=5).fit(*table), table) for table in tables]
        late = [m.score(*t) for m, t in fits if m.stop_reason_ == "perfect_fit" and m.n_iter_ > 1]
        assert set(late) == {1}

    def test_round_one_at_chance_is_a_warning(self):
        with pytest.warns(ConvergenceWarning, match="prior"):
            model = AdaBoostClassifier().fit(np.zeros((6, 1)), [0, 1, 2] * 2)
        assert_allclose(model.predict_proba([[0]]), 1 / 3)

    def test_a_short_fit_says_why_and_is_not_padded(self):
        model = AdaBoostRegressor(n_estimators=300, max_depth=1, random_state=0)
        model.fit(*noisy_table(0))
        assert model.stop_reason_ == "chance"
        assert len(model) == len(model.estimator_weights_) == len(model.estimator_errors_) < 300

    def test_ties_do_not_depend_on_the_seed(self):
        X, y = noisy_table(2)
        X = np.tile(X.round(), 2)
        first, second = (AdaBoostClassifier(max_depth=3, random_state=s).fit(X, y) for s in (0, 1))
        assert_array_equal(first.feature_importances_, second.feature_importances_)
        assert_array_equal(first.feature_importances_[5:], 0)

    @pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 9}])
    def test_class_weight_on_the_tree_sets_the_starting_weights(self, class_weight):
        X, target = noisy_table(0)
        y = (target > 1.5) * 1
        tree = DecisionTreeClassifier(max_depth=1, class_weight=class_weight)
        expected = AdaBoostClassifier().fit(X, y, compute_sample_weight(class_weight, y))
        for model in (AdaBoostClassifier(tree), AdaBoostClassifier(class_weight=class_weight)):
            assert model.fit(X, y).n_iter_ == 50
            assert_allclose(model.decision_function(X), expected.decision_function(X))
