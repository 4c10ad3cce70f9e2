"""RobustBoost against its equations, and on the data that defeats convex boosters."""

import json

import numpy as np
import pytest
from boosters import noisy_table
from numpy.testing import assert_allclose
from reference import robust

from stumpwise import AdaBoostClassifier, GradientBoostingClassifier, RobustBoostClassifier


def long_servedio(n_rows, noise, seed):
    """Long and Servedio's (2010) 21 features, whose majority is always the clean label."""
    rng = np.random.default_rng(seed)
    kind, y = rng.integers(4, size=n_rows), rng.choice([-1, 1], n_rows)
    parts = [np.tile([1] * some + [-1] * rest, (n_rows, 1)) for some, rest in ((5, 6), (6, 4))]
    agreements = np.hstack([rng.permuted(part, axis=1) for part in parts])
    agreements[kind == 0], agreements[kind == 1] = 1, [1] * 11 + [-1] * 10
    return agreements * y[:, None], np.where(rng.random(n_rows) < noise, -y, y)


@pytest.mark.parametrize(("goal", "depth"), [(0.15, 1), (0.25, 1), (0.4, 1), (0.15, 2)])
def test_each_round_solves_the_defining_equations(goal, depth, tmp_path):
    X, y = noisy_table(2, n_rows=400)
    model = RobustBoostClassifier(error_goal=goal, max_depth=depth, n_estimators=60).fit(X, y)
    model.save(tmp_path / "model.json")
    rounds = json.loads((tmp_path / "model.json").read_text())["model"]["rounds"]
    potential, weight = np.vectorize(robust.potential), np.vectorize(robust.weight)
    margins, time, signs = np.zeros(len(y)), 0.0, 2 * y - 1
    for index, (kept, scores) in enumerate(
        zip(rounds, model.staged_decision_function(X), strict=True)
    ):
        weights = weight(margins, time, goal)
        assert_allclose(
            model.row_weights(X, y, n_rounds=index), weights / weights.sum(), 1e-6, 1e-12
        )
        best = AdaBoostClassifier(n_estimators=1, max_depth=depth).fit(X, y, weights)
        assert kept["error"] == pytest.approx(best.estimator_errors_[0])

        agreements, step = signs * (2 * model[index].predict(X) - 1), kept["weight"] / 2
        margins, time = margins * kept["decay"] + agreements * step, time - np.log(kept["decay"])
        assert step >= 0
        assert kept["decay"] <= 1
        assert_allclose(signs * scores / 2, margins, atol=1e-9)
        if time < 1 - 1e-9:
            assert potential(margins, time, goal).mean() == pytest.approx(goal, abs=1e-4)
            # The sum jumps when a row crosses z = 0, so it is zero only to one row's weight.
            assert abs(agreements @ weight(margins, time, goal)) <= 1
    assert (model.stop_reason_ == "goal_met") == (time == pytest.approx(1))
    assert potential(margins, min(time, 1), goal).mean() <= goal + 1e-4


@pytest.mark.parametrize("noise", [0.1, 0.2])
def test_it_withstands_the_noise_that_defeats_convex_boosters(noise):
    training, test = long_servedio(4000, noise, seed=0), long_servedio(4000, 0, seed=1)
    assert RobustBoostClassifier().fit(*training).score(*test) > 0.97
    for convex in (AdaBoostClassifier, GradientBoostingClassifier):
        assert convex(n_estimators=500, max_depth=1).fit(*training).score(*test) < 0.8


@pytest.mark.parametrize("goal", [0.33, 0.34375, 0.345, 0.36])
def test_a_generous_goal_is_met_and_the_potential_never_passes_it(goal):
    model = RobustBoostClassifier(error_goal=goal).fit(*long_servedio(4000, 0.2, seed=0))
    assert model.history_["loss"].max() <= goal + 1e-4
    assert model.stop_reason_ == "goal_met"


def test_the_automatic_goal_is_about_the_smallest_that_can_be_met():
    training = long_servedio(2000, 0.1, seed=0)
    model = RobustBoostClassifier(n_estimators=200).fit(*training)
    assert model.stop_reason_ == "goal_met"
    model.set_params(error_goal=model.error_goal_ - 0.02)
    assert model.fit(*training).stop_reason_ != "goal_met"


def test_the_automatic_goal_does_no_harm_on_clean_labels():
    X = noisy_table(2, n_rows=5000)[0]
    y = (X**2).sum(axis=1) > 4.35
    plain, robust_score = (
        model(n_estimators=500).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for model in (AdaBoostClassifier, RobustBoostClassifier)
    )
    assert robust_score > plain - 0.01


def test_early_stopping_ends_the_tries_too_and_keeps_the_best_of_them():
    X, y = long_servedio(2000, 0.1, seed=0)
    held_out = dict(zip(("X_val", "y_val"), long_servedio(1000, 0.1, seed=1), strict=True))
    model = RobustBoostClassifier(n_estimators=10**9, early_stopping=True).fit(X, y, **held_out)
    losses = [
        RobustBoostClassifier(n_estimators=10**9, early_stopping=True, error_goal=goal)
        .fit(X, y, **held_out)
        .history_["validation_loss"]
        .min()
        for goal in (model.error_goal_, 0.4)
    ]
    assert model.history_["validation_loss"].min() == losses[0] < losses[1]
