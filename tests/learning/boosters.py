"""One of each booster, and seeded tables to fit them on."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    LogitBoostClassifier,
    RobustBoostClassifier,
)

#: Each name has an estimator and its number of classes, or 0 for a regressor.
UNDRAWN = {
    "SAMME": (AdaBoostClassifier(), 2),
    "SAMME-error": (AdaBoostClassifier(criterion="error"), 2),
    "SAMME-trees": (AdaBoostClassifier(max_depth=3, criterion="entropy"), 4),
    "SAMME-leaves": (AdaBoostClassifier(max_leaf_nodes=5), 3),
    "real": (AdaBoostClassifier(algorithm="SAMME.R"), 2),
    "SAMME.R": (AdaBoostClassifier(algorithm="SAMME.R"), 3),
    "gentle": (AdaBoostClassifier(algorithm="gentle"), 3),
    "MH": (AdaBoostClassifier(algorithm="MH", max_depth=2), 3),
    "logit": (LogitBoostClassifier(), 3),
    "log_loss": (GradientBoostingClassifier(), 2),
    "softmax": (GradientBoostingClassifier(), 3),
    "exponential": (GradientBoostingClassifier(loss="exponential"), 2),
    "squared_error": (GradientBoostingRegressor(), 0),
    "absolute_error": (GradientBoostingRegressor(loss="absolute_error"), 0),
    "huber": (GradientBoostingRegressor(loss="huber"), 0),
    "quantile": (GradientBoostingRegressor(loss="quantile"), 0),
    "robust": (RobustBoostClassifier(error_goal=0.05), 2),
}
DRAWN = {
    "resample": (AdaBoostClassifier(sampling="resample"), 2),
    "undersample": (AdaBoostClassifier(sampling="undersample"), 3),
    "few-features": (AdaBoostClassifier(max_depth=2, max_features=2, subsample=0.7), 3),
    "stochastic": (GradientBoostingRegressor(subsample=0.5, max_features=0.5), 0),
    "R2": (AdaBoostRegressor(loss="exponential", learning_rate=0.3), 0),
}
BOOSTERS = UNDRAWN | DRAWN
every_booster = pytest.mark.parametrize("name", BOOSTERS)


def noisy_table(n_classes, n_rows=300, n_columns=5, seed=0):
    """Normal columns, and a noisy function of the first three: as it is, or cut into classes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 0] * X[:, 2] / 2 + rng.normal(size=n_rows) / 2
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def booster_and_table(name, n_estimators=20, **shape):
    model, n_classes = BOOSTERS[name]
    model = clone(model).set_params(n_estimators=n_estimators, random_state=0)
    return model, *noisy_table(n_classes, **shape)


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def assert_same_scores(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-8)
