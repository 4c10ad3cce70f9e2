"""One tree of the core against the brute-force tree: the same questions, node by node."""

from itertools import combinations

import numpy as np
import pytest
from drawn_tables import (
    CRITERIA,
    LIMITS,
    NUMBERS,
    TAME,
    WEIGHTS,
    Problem,
    problems,
    share_of_examples,
)
from hypothesis import given
from hypothesis import strategies as st
from reference.criteria import Impurity, Newton
from reference.gradient import mean
from reference.rounds import normalised, size
from reference.trees import Limits, grow

from stumpwise import AdaBoostClassifier, GradientBoostingRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_same_tree(tree, node, index=0):
    if not node.children:
        assert tree.children_left[index] == -1
        assert tree.n_node_samples[index] == len(node.rows)
        return
    question = node.question
    assert tree.feature[index] == question.feature
    assert tree.missing_go_to_left[index] == question.missing_left
    if isinstance(question.test, tuple):
        left, right = (levels - {None} for levels in question.test)
        assert set(tree.left_categories[index]) & (left | right) == left
    else:
        assert tree.threshold[index] == question.test
    assert_same_tree(tree, node.children[0], tree.children_left[index])
    assert_same_tree(tree, node.children[1], tree.children_right[index])


def impurity(problem, name):
    return Impurity([(problem.y, normalised(problem.weights))], problem.n_classes, name)


def squared_error(problem, l2, centre):
    weights = problem.weights
    residuals = [w * (y - centre) for y, w in zip(problem.y, weights, strict=True)]
    return Newton(residuals, weights, l2 * sum(weights) / size(weights))


def check_classification_tree(problem, criterion, limits):
    model = problem.fit(AdaBoostClassifier(n_estimators=1, criterion=criterion), limits)
    judge = impurity(problem, criterion)
    expected = grow(problem.X, judge, limits, problem.weights)
    if model.n_iter_:
        assert_same_tree(model[0].tree_, expected)
    else:
        right = sum(max(*judge.sums(leaf.rows)) for leaf in expected.leaves())
        assert right == pytest.approx(1 / problem.n_classes)


@share_of_examples(3)
@given(problems() | problems(weights=("uneven", "wild"), kinds=tuple(NUMBERS)), CRITERIA, LIMITS)
def test_classification_tree(problem, criterion, limits):
    check_classification_tree(problem, criterion, limits)


@share_of_examples(0.15)
@given(problems(weights=tuple(WEIGHTS), kinds=tuple(NUMBERS), rows=(150, 300)), CRITERIA)
def test_classification_tree_with_many_rows_to_a_bin(problem, criterion):
    check_classification_tree(problem, criterion, Limits(max_depth=2))


@share_of_examples(2)
@given(problems(classes=(), weights=(*TAME, "uneven")), st.sampled_from([0.0, 1.0]), LIMITS)
def test_regression_tree(problem, l2, limits):
    model = problem.fit(GradientBoostingRegressor(n_estimators=1, l2_regularization=l2), limits)
    # The core's own mean, since its last bit sets the sign of a residual that is all but zero.
    (centre,) = model._fitted.header.intercept
    assert centre == pytest.approx(mean(problem.y, problem.weights), abs=1e-12)
    expected = grow(problem.X, squared_error(problem, l2, centre), limits, problem.weights)
    assert_same_tree(model[0].tree_, expected)


@share_of_examples(0.5)
@given(problems(classes=(), weights=("wild",)))
def test_regression_stump_under_wild_weights(problem):
    """Rows under 2^-57 of a node's weight are rounded up, so the loss is least only to rounding."""
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0)
    predicted = problem.fit(model, Limits()).predict(problem.table(problem.X))
    judge = squared_error(problem, 0.0, centre=0.0)
    best = grow(problem.X, judge, Limits(), problem.weights)
    expected = [judge.step(best.leaf(x).rows) for x in problem.X]
    ours, least = (
        mean(np.subtract(problem.y, values) ** 2, problem.weights)
        for values in (predicted, expected)
    )
    assert ours <= least + 1e-11


def most_that_any_set_gains(problem, judge):
    rows = [i for i, weight in enumerate(problem.weights) if weight > 0]
    levels = {problem.X[i][0] for i in rows}

    def gain(chosen):
        left = [i for i in rows if problem.X[i][0] in chosen]
        return judge.cost(rows) - judge.cost(left) - judge.cost([i for i in rows if i not in left])

    sets = (chosen for count in range(1, len(levels)) for chosen in combinations(levels, count))
    return max(map(gain, sets), default=0.0)


@share_of_examples(0.5)
@given(problems((2,), tuple(WEIGHTS), kinds=("category",), rows=(8, 30)), CRITERIA)
def test_the_best_prefix_of_levels_is_the_best_set_for_two_classes(problem, criterion):
    problem.X = [x[:1] for x in problem.X]
    model = problem.fit(AdaBoostClassifier(n_estimators=1, criterion=criterion))
    gain = model[0].tree_.gain[0] if model.n_iter_ else 0.0
    best = most_that_any_set_gains(problem, impurity(problem, criterion))
    assert gain == pytest.approx(best, abs=1e-11)


@share_of_examples(0.5)
@given(problems(classes=(), kinds=("category",), rows=(8, 30)))
def test_the_best_prefix_of_levels_is_the_best_set_for_regression(problem):
    problem.X = [x[:1] for x in problem.X]
    model = problem.fit(GradientBoostingRegressor(n_estimators=1, l2_regularization=0))
    best = most_that_any_set_gains(problem, squared_error(problem, 0.0, np.mean(problem.y)))
    assert model[0].tree_.gain[0] == pytest.approx(best, abs=1e-9)


def test_rounding_in_a_heavy_node_does_not_outrank_a_light_nodes_gain():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = list(map(tuple, rng.integers(4, size=(18, 3)).astype(float).tolist()))
        y, weights = [0, 1, 2] * 6, np.exp(rng.uniform(-40, 40, 18)).tolist()
        check_classification_tree(Problem(X, y, weights, X), "gini", Limits(None, 7))
