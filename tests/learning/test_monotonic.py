"""Under `monotonic_cst` the score never moves the wrong way."""

import numpy as np
import pandas as pd
import pytest
from boosters import noisy_table, scores
from drawn_tables import RATES, problems, share_of_examples
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier

from stumpwise import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    LogitBoostClassifier,
    RobustBoostClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MODELS = [
    *(AdaBoostClassifier(algorithm=name) for name in ("SAMME", "SAMME.R", "gentle", "MH")),
    AdaBoostClassifier(criterion="error"),
    AdaBoostClassifier(sampling="resample"),
    AdaBoostClassifier(sampling="undersample", algorithm="SAMME.R"),
    LogitBoostClassifier(),
    LogitBoostClassifier(max_depth=3),
    RobustBoostClassifier(error_goal=0.1, subsample=0.8),
    GradientBoostingClassifier(),
    GradientBoostingClassifier(loss="exponential", max_leaf_nodes=6, subsample=0.8),
    GradientBoostingRegressor(max_depth=4, l2_regularization=0),
    *(GradientBoostingRegressor(loss=name) for name in ("absolute_error", "huber", "quantile")),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def steps_along(model, X, feature):
    """The change in each row's score from each of the feature's values to the next."""
    values = np.unique(np.append(X[~np.isnan(X[:, feature]), feature], [-np.inf, np.inf]))
    grid = X.repeat(len(values), axis=0)
    grid[:, feature] = np.tile(values, len(X))
    return np.diff(scores(model, grid).reshape(len(X), -1))


@every_model
@share_of_examples(0.2)
@given(st.data(), RATES)
def test_the_score_never_moves_the_wrong_way(model, data, rate):
    kinds, classes = ("repeated", "continuous", "extreme"), (2,) * is_classifier(model)
    problem = data.draw(problems(classes, kinds=kinds, rows=(10, 30)))
    directions = [data.draw(st.sampled_from([1, -1, 0])) for _ in problem.X[0]]
    model = clone(model).set_params(n_estimators=10, monotonic_cst=directions, random_state=0)
    if hasattr(model, "learning_rate"):
        model.set_params(learning_rate=rate)
    problem.fit(model)
    for feature in np.flatnonzero(directions):
        steps = steps_along(model, problem.table(problem.probes), feature)
        assert (directions[feature] * steps >= 0).all()


@every_model
def test_a_constraint_binds_and_still_lets_the_feature_be_used(model):
    X, y = noisy_table(2 * is_classifier(model), n_rows=150)
    X[:, 1] *= -1
    model = clone(model).set_params(n_estimators=40, random_state=0)
    assert steps_along(model.fit(X, y), X, 1).max() > 0
    steps = steps_along(model.set_params(monotonic_cst=[1, -1, 0, 0, 0]).fit(X, y), X, 1)
    assert steps.min() < steps.max() == 0


def test_a_dict_by_column_name_equals_a_list():
    X, y = noisy_table(0)
    frame = pd.DataFrame(X, columns=list("abcde"))
    named = GradientBoostingRegressor(monotonic_cst={"d": -1, "b": 1}).fit(frame, y)
    listed = GradientBoostingRegressor(monotonic_cst=[0, 1, 0, -1, 0]).fit(X, y)
    assert_array_equal(named.predict(frame), listed.predict(X))
