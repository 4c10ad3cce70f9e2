"""Margins: the textbook's for AdaBoost, and bounded and rightly signed for every classifier."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB

import stumpwise as sw

CLASSIFIERS = [
    sw.AdaBoostClassifier(),
    sw.AdaBoostClassifier(calibration="sklearn"),
    sw.AdaBoostClassifier(GaussianNB()),
    sw.AdaBoostClassifier(algorithm="SAMME.R"),
    sw.AdaBoostClassifier(algorithm="gentle"),
    sw.AdaBoostClassifier(algorithm="MH"),
    sw.LogitBoostClassifier(),
    sw.GradientBoostingClassifier(),
]
CASES = [(model, n_classes) for model in CLASSIFIERS for n_classes in (2, 4)]


def make_rows(n_classes):
    X, y = make_classification(
        200, 6, n_informative=4, n_classes=n_classes, flip_y=0.15, random_state=0
    )
    return X, np.array(list("abcd"))[y]


@pytest.mark.parametrize("n_rounds", [1, 4, None])
@pytest.mark.parametrize(("model", "n_classes"), CASES[:6], ids=str)
def test_samme_has_the_textbook_margin(model, n_classes, n_rounds):
    X, y = make_rows(n_classes)
    model = clone(model).set_params(n_estimators=10).fit(X, y)
    weights = model.estimator_weights_[:n_rounds]
    votes = np.array([learner.predict(X) for learner in model.estimators_[:n_rounds]])
    shares = np.array([weights @ (votes == label) for label in model.classes_])
    shares /= abs(weights).sum()  # A learner that is worse than chance has a negative weight.
    is_own = model.classes_[:, None] == y
    wanted = (shares * is_own).sum(axis=0) - np.where(is_own, -1, shares).max(axis=0)
    assert_allclose(model.margins(X, y, n_rounds=n_rounds), wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "n_classes"), [*CASES, (sw.RobustBoostClassifier(error_goal=0.1), 2)], ids=str
)
def test_margins_are_the_lead_on_one_scale(model, n_classes):
    X, y = make_rows(n_classes)
    model = clone(model).set_params(n_estimators=8).fit(X, y)
    is_own = model.classes_ == y[:, None]
    for n_rounds, scores in enumerate(model.staged_decision_function(X), 1):
        scores = np.c_[np.zeros(len(y)), scores] if n_classes == 2 else scores
        leads = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
        margins = model.margins(X, y, n_rounds=n_rounds)
        assert 0.05 < abs(margins).max() <= 1
        # A scale that was too small would be clipped at ±1, and lose the proportion.
        assert_allclose(margins / abs(margins).max(), leads / abs(leads).max(), atol=1e-12)
    assert_array_equal(margins, model.margins(X, y))
    decided = margins != 0
    assert_array_equal((margins > 0)[decided], (model.predict(X) == y)[decided])


def test_before_the_first_round_only_the_prior_votes():
    X, y = np.arange(4.0)[:, None], [0, 1, 1, 1]
    assert_array_equal(sw.AdaBoostClassifier().fit(X, y).margins(X, y, n_rounds=0), 0)
    gradient = sw.GradientBoostingClassifier().fit(X, y)
    assert_allclose(gradient.margins(X, y, n_rounds=0), [-1, 1, 1, 1])


def test_refusals_name_their_cause():
    X, y = make_rows(2)
    model = sw.AdaBoostClassifier(n_estimators=3).fit(X, y)
    with pytest.raises(ValueError, match="n_rounds is 4, but the model has 3"):
        model.margins(X, y, n_rounds=4)
    with pytest.raises(ValueError, match="n_rounds"):
        model.margins(X, y, n_rounds=-1)
    with pytest.raises(ValueError, match="X has 200 rows, but y has 5"):
        model.margins(X, y[:5])
    with pytest.raises(ValueError, match="training did not see"):
        model.margins(X[:1], ["z"])
