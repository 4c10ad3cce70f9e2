"""What must not change a model."""

import numpy as np
import pytest
from boosters import UNDRAWN, assert_same_scores, booster_and_table, every_booster, scores
from drawn_tables import LIMITS, NUMBERS, WEIGHTS, problems, share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from stumpwise import AdaBoostClassifier, GradientBoostingClassifier, LogitBoostClassifier

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

every_undrawn_booster = pytest.mark.parametrize("name", UNDRAWN)
CLASSIFIERS = st.sampled_from(
    [
        *(AdaBoostClassifier(algorithm=name) for name in ("SAMME", "SAMME.R", "gentle", "MH")),
        GradientBoostingClassifier(),
        LogitBoostClassifier(),
    ]
).map(lambda model: clone(model).set_params(n_estimators=4))


@every_undrawn_booster
def test_whole_weights_equal_repeated_rows(name):
    model, X, y = booster_and_table(name)
    counts = np.random.default_rng(1).integers(0, 4, len(y))
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_same_scores(scores(model.fit(X, y, counts), X), scores(repeated, X))
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(X), repeated.predict_proba(X), atol=1e-6)


@every_undrawn_booster
def test_row_order(name):
    model, X, y = booster_and_table(name)
    X = X.round(1)
    order = np.random.default_rng(1).permutation(len(y))
    shuffled = clone(model).fit(X[order], y[order])
    assert_same_scores(scores(shuffled, X), scores(model.fit(X, y), X))


@share_of_examples(1)
@given(problems(), CLASSIFIERS, LIMITS)
def test_row_order_amid_ties(problem, model, limits):
    probes = problem.table(problem.probes)
    expected = scores(problem.fit(model, limits), probes)
    problem.X, problem.y, problem.weights = problem.X[::-1], problem.y[::-1], problem.weights[::-1]
    assert_same_scores(scores(problem.fit(model), probes), expected)


@every_booster
def test_rows_of_weight_zero_do_not_exist(name):
    model, X, y = booster_and_table(name)
    is_kept = np.random.default_rng(1).random(len(y)) < 0.7
    without = clone(model).fit(X[is_kept], y[is_kept])
    assert_same_scores(scores(model.fit(X, y, is_kept * 1.0), X), scores(without, X))


@every_booster
def test_weights_that_are_equal_shares_act_as_none(name):
    model, X, y = booster_and_table(name)
    weighted = clone(model).fit(X, y, np.full(len(y), 1e-9))
    assert_same_scores(scores(weighted, X), scores(model.fit(X, y), X))


@every_booster
def test_increasing_transforms_of_the_features(name):
    model, X, y = booster_and_table(name)
    X = X.round(3)
    expected = scores(model.fit(X, y), X)
    # A row that a tree did not see may lie on either side of a midpoint that has moved.
    transforms = [X * 2.0**-30, X * 2.0**900]
    if name in UNDRAWN:
        transforms += [X * 1e-9, X + 1.7e9, np.exp(20 * X), X**3, X.astype(np.float32)]
    for changed in transforms:
        assert_array_equal(scores(model.fit(changed, y), changed), expected)


@every_undrawn_booster
def test_constant_and_duplicate_columns_are_never_used(name):
    model, X, y = booster_and_table(name)
    padded = np.column_stack([np.ones(len(y)), X, X, -X])
    expected = scores(model.fit(X, y), X)
    assert_array_equal(scores(model.fit(padded, y), padded), expected)
    assert set(np.flatnonzero(model.feature_importances_)) <= {1, 2, 3, 4, 5}


@pytest.mark.parametrize("name", ["squared_error", "absolute_error", "huber", "quantile", "R2"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e30, 0), (1, 1.7e9)])
def test_scale_and_offset_of_the_target(name, scale, offset):
    model, X, y = booster_and_table(name)
    # Only as many digits as survive the offset.
    y = (y + 1.7e9) - 1.7e9
    expected = model.fit(X, y).predict(X)
    actual = (model.fit(X, y * scale + offset).predict(X) - offset) / scale
    assert_allclose(actual, expected, atol=1e-5 if offset else 1e-9)


@every_booster
def test_thread_count_changes_no_bit(name):
    model, X, y = booster_and_table(name, n_estimators=4, n_rows=13_000, n_columns=18)
    X[::7, 1], X[:, 2] = np.nan, X[:, 2].round()
    weights = np.random.default_rng(1).random(len(y))
    one, two = (clone(model).set_params(n_jobs=n).fit(X, y, weights) for n in (1, 2))
    assert_array_equal(scores(one, X), scores(two, X))
    np.testing.assert_equal(one.history_, two.history_)
    assert_array_equal(one.feature_importances_, two.feature_importances_)


@every_booster
def test_sparse_equals_dense(name):
    model, X, y = booster_and_table(name, n_rows=600, n_columns=12)
    X[np.abs(X) < np.linspace(0.3, 2.5, 12)] = 0
    X[::11, 1] = np.nan
    expected = scores(model.fit(X, y), X)
    for matrix in (sparse.csr_array(X), sparse.csc_array(X)):
        assert_array_equal(scores(model.fit(matrix, y), matrix), expected)


@share_of_examples(1.5)
@given(problems(weights=tuple(WEIGHTS), kinds=tuple(NUMBERS)), CLASSIFIERS, LIMITS)
def test_sparse_equals_dense_on_awkward_tables(problem, model, limits):
    probes = problem.table(problem.probes)
    expected = scores(problem.fit(model, limits), probes)
    model.fit(sparse.csr_array(problem.table(problem.X)), problem.y, problem.weights)
    assert_same_scores(scores(model, sparse.csr_array(probes)), expected)
