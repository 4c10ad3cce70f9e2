"""Whole fits against the reference: the same scores after every round, on old rows and new."""

import numpy as np
import pytest
from drawn_tables import (
    CRITERIA,
    LIMITS,
    NUMBERS,
    RATES,
    Problem,
    counts_of_draws,
    problems,
    share_of_examples,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import gradient
from reference.adaboost import ALGORITHMS, Learner
from reference.r2 import LOSSES, r2, weighted_median
from reference.trees import Limits

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    LogitBoostClassifier,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

N_ROUNDS = 4
SEEDS = st.integers(0, 1000)
PENALTIES = st.sampled_from([0.0, 1.0])


def assert_same_stages(problem, model, rounds, start):
    """Two classes have one score, the second's lead. More have scores centred on zero."""
    staged = getattr(model, "staged_decision_function", model.staged_predict)
    totals = np.tile(np.array(start, float), (len(problem.probes), 1))
    for kept, scores in zip(rounds, staged(problem.table(problem.probes)), strict=True):
        totals += kept.weight * np.array([kept.vote(x) for x in problem.probes])
        if len(start) > 2:
            expected = totals - totals.mean(axis=1, keepdims=True)
        else:
            expected = totals[:, -1] - (totals[:, 0] if len(start) == 2 else 0)
        expected = np.exp(expected) if getattr(model, "loss", None) == "tweedie" else expected
        assert_allclose(scores, expected, rtol=1e-8, atol=1e-8)


def assert_same_votes(model, rounds):
    assert_allclose(model.estimator_errors_, [kept.error for kept in rounds], rtol=1e-9)
    assert_allclose(model.estimator_weights_, [kept.weight for kept in rounds], 1e-9, 1e-11)


def check_adaboost(problem, algorithm, rate, learner, **drawing):
    model = AdaBoostClassifier(
        n_estimators=N_ROUNDS,
        algorithm=algorithm,
        learning_rate=rate,
        criterion=learner.criterion,
        sampling=learner.sampling,
        **drawing,
    )
    problem.fit(model, learner.limits)
    draws = counts_of_draws(model, len(problem.X)) if drawing else [None] * N_ROUNDS
    X, y, K = problem.X, problem.y, problem.n_classes
    weights = learner.starting_weights(y, problem.weights)
    rounds = list(ALGORITHMS[algorithm](X, y, weights, K, rate, learner, draws))
    if algorithm == "SAMME":
        assert_same_votes(model, rounds)
    elif model.n_iter_ < len(rounds):
        assert_had_reason_to_stop(problem, model, rounds[model.n_iter_])
    assert_same_stages(problem, model, rounds[: model.n_iter_], [0.0] * K)


def assert_had_reason_to_stop(problem, model, next_round):
    rows = np.flatnonzero(problem.weights)
    if model.stop_reason_ == "chance":
        assert_allclose([next_round.vote(problem.X[row]) for row in rows], 0, atol=1e-9)
    else:
        assert (model.stop_reason_, model.n_iter_) == ("perfect_fit", 1)
        assert model.score(problem.table(problem.X), problem.y, problem.weights) == 1


@share_of_examples(1.5)
@given(problems() | problems(weights=("uneven", "wild"), kinds=tuple(NUMBERS)), RATES, CRITERIA)
def test_discrete_stumps(problem, rate, criterion):
    check_adaboost(problem, "SAMME", rate, Learner(Limits(), criterion))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@share_of_examples(0.4)
@given(problems(classes=(2, 3, 4)), RATES, CRITERIA, LIMITS)
def test_reweighted_trees(algorithm, problem, rate, criterion, limits):
    check_adaboost(problem, algorithm, rate, Learner(limits, criterion))


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "gentle"])
@pytest.mark.parametrize(
    ("sampling", "subsample"), [("resample", 1.0), ("undersample", 1.0), ("reweight", 0.6)]
)
@share_of_examples(0.25)
@given(st.data(), RATES, LIMITS, SEEDS)
def test_drawn_rows(algorithm, sampling, subsample, data, rate, limits, seed):
    # With a tree for each class each has its own roulette, and only the first is on record.
    classes = (2,) if (algorithm, sampling) == ("gentle", "resample") else (2, 3)
    problem = data.draw(problems(classes))
    learner = Learner(limits, "gini", sampling)
    check_adaboost(problem, algorithm, rate, learner, subsample=subsample, random_state=seed)


@pytest.mark.parametrize("loss", LOSSES)
@share_of_examples(0.4)
@given(problems(classes=()), RATES, LIMITS, SEEDS)
def test_r2(loss, problem, rate, limits, seed):
    model = AdaBoostRegressor(n_estimators=6, loss=loss, learning_rate=rate, random_state=seed)
    draws = counts_of_draws(problem.fit(model, limits), len(problem.X))
    rounds = list(r2(problem.X, problem.y, problem.weights, loss, rate, limits, draws))
    assert_same_votes(model, rounds)
    for count, predicted in enumerate(model.staged_predict(problem.table(problem.probes)), 1):
        expected = [weighted_median(rounds[:count], x) for x in problem.probes]
        assert_allclose(predicted, expected, atol=1e-12)


def check_gradient(problem, model, loss, rate, l2, limits):
    problem.fit(model.set_params(n_estimators=3, learning_rate=rate), limits)
    X, y, weights = problem.X, problem.y, problem.weights
    rounds = gradient.gradient_boosting(X, y, weights, loss, rate, l2, limits, 3)
    assert_same_stages(problem, model, rounds, loss.start(y, weights))


@share_of_examples(0.5)
@given(problems(classes=(2, 3, 4)), RATES, LIMITS)
def test_logitboost(problem, rate, limits):
    loss = gradient.LogitBoostLoss(problem.n_classes)
    check_gradient(problem, LogitBoostClassifier(), loss, rate, 0.0, limits)


@share_of_examples(0.5)
@given(problems(classes=(2, 3, 4)), PENALTIES, LIMITS)
def test_log_loss(problem, l2, limits):
    model = GradientBoostingClassifier(l2_regularization=l2)
    check_gradient(problem, model, gradient.LogLoss(problem.n_classes), 0.3, l2, limits)


@share_of_examples(0.4)
@given(problems(classes=(2,)), RATES, PENALTIES, LIMITS)
def test_exponential_loss(problem, rate, l2, limits):
    model = GradientBoostingClassifier(loss="exponential", l2_regularization=l2)
    check_gradient(problem, model, gradient.Exponential(2), rate, l2, limits)


@share_of_examples(0.6)
@given(problems(classes=()), st.sampled_from([1, 1.4, 2]), PENALTIES, LIMITS)
def test_log_links(problem, power, l2, limits):
    least = 0.0 if power < 2 and np.dot(np.maximum(problem.y, 0), problem.weights) else 0.25
    problem.y = [max(value, least) for value in problem.y]
    model = GradientBoostingRegressor(loss="tweedie", power=power, l2_regularization=l2)
    check_gradient(problem, model, gradient.Tweedie(power), 0.3, l2, limits)


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("squared_error", gradient.SquaredError()),
        ("absolute_error", gradient.Quantile(0.5, slope=2)),
        ("quantile", gradient.Quantile(0.75)),
        ("huber", gradient.Huber(0.75)),
    ],
)
@share_of_examples(0.4)
@given(problems(classes=()), RATES, PENALTIES, LIMITS)
def test_regression_losses(name, loss, problem, rate, l2, limits):
    model = GradientBoostingRegressor(loss=name, quantile=0.75, l2_regularization=l2)
    check_gradient(problem, model, loss, rate, l2, limits)


def test_levels_whose_residuals_cancel_keep_their_order():
    """After one round at rate 1, the sums of a and d are zero but for rounding of either sign."""
    X = [(level,) for level in "addbadac"]
    for seed in range(20):
        y = np.random.default_rng(seed).normal(size=len(X)).tolist()
        problem, limits = Problem(X, y, [1.0] * len(X), X), Limits(2, min_samples_leaf=2)
        model = GradientBoostingRegressor(l2_regularization=0.0)
        check_gradient(problem, model, gradient.SquaredError(), 1.0, 0.0, limits)
