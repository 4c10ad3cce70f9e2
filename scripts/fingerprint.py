"""Fits, saves and loads each kind of model, and prints a hash of its file and its predictions."""

import hashlib
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import stumpwise

# This generator's stream is frozen, and whole numbers leave NumPy no rounding to differ in.
random = np.random.RandomState(0)
X = random.randint(-5000, 5000, (6000, 10)).astype(float)
amount = X[:, 0] + np.abs(X[:, 1]) - X[:, 2] + random.randint(-2000, 2000, len(X))
two, three = (amount > 2500).astype(int), np.digitize(amount, [0, 5000])
X[random.randint(0, 20, X.shape) == 0] = np.nan

FITS = [
    (stumpwise.AdaBoostClassifier(), X, two),
    (stumpwise.AdaBoostClassifier(), sparse.csc_matrix(np.where(X > 2000, X, 0)), two),
    (stumpwise.AdaBoostClassifier(criterion="entropy", max_depth=3), X, three),
    (stumpwise.AdaBoostClassifier(algorithm="SAMME.R", subsample=0.5), X, three),
    (stumpwise.AdaBoostRegressor(), X, amount),
    (stumpwise.LogitBoostClassifier(), X, two),
    (stumpwise.RobustBoostClassifier(error_goal=0.2), X, two),
    (stumpwise.GradientBoostingClassifier(), X, three),
    (stumpwise.GradientBoostingRegressor(loss="huber"), X, amount),
    (stumpwise.AdaBoostClassifier(algorithm="gentle", class_weight="balanced"), X, three),
    (stumpwise.AdaBoostClassifier(algorithm="MH", early_stopping=True), X, three),
    (stumpwise.AdaBoostClassifier(sampling="undersample", max_depth=6), X, two),
    (stumpwise.AdaBoostClassifier(calibration="sklearn", class_weight={1: 3}), X, two),
    (stumpwise.RobustBoostClassifier(early_stopping=True), X, two),
    (stumpwise.GradientBoostingClassifier(categorical_features=[0, 3]), X // 100, two),
    (stumpwise.GradientBoostingClassifier(loss="exponential", max_features=3), X, two),
    (stumpwise.GradientBoostingRegressor(max_leaf_nodes=9, min_samples_leaf=20), X, amount),
    (stumpwise.GradientBoostingRegressor(loss="absolute_error", early_stopping=True), X, amount),
    (stumpwise.GradientBoostingRegressor(loss="quantile", monotonic_cst=[1] + [0] * 9), X, amount),
    (stumpwise.GradientBoostingRegressor(loss="tweedie", interaction_cst=2), X, amount.clip(0)),
    (stumpwise.AdditiveBoostingClassifier(interactions=3, categorical_features=[0]), X // 100, two),
    (stumpwise.AdditiveBoostingClassifier(interactions=2), X, three),
    (stumpwise.AdditiveBoostingRegressor(interactions=1, monotonic_cst=[1] + [0] * 9), X, amount),
    (stumpwise.AdditiveBoostingRegressor(interactions=0, loss="tweedie"), X, amount.clip(0)),
    (stumpwise.ScorecardClassifier(), X, two),
]

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.json")
    for model, table, y in FITS:
        rounds = {"n_estimators": 20} if hasattr(model, "n_estimators") else {}
        model.set_params(random_state=0, **rounds).fit(table, y).save(path)
        loaded = stumpwise.load(path)
        predictions = getattr(loaded, "predict_proba", loaded.predict)(table)
        hashes = [
            hashlib.sha256(part).hexdigest()[:16] for part in (path.read_bytes(), predictions)
        ]
        print(type(model).__name__, *hashes)
