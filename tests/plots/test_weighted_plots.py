"""Pictures of rows: what they draw, and that a weight counts as copies of a row."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn import metrics

from stumpwise import AdaBoostClassifier, GradientBoostingRegressor, LogitBoostClassifier, plot

rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 2))
Y, COPIES = (rng.random(3000) < expit(2 * X[:, 0])).astype(int), rng.integers(0, 4, 3000)


def draw(picture, *arguments, **settings):
    return picture(*arguments, ax=Figure().subplots(), **settings)


def test_a_weight_is_so_many_copies():
    model, repeated = AdaBoostClassifier().fit(X, Y), (X.repeat(COPIES, 0), Y.repeat(COPIES))
    weighted, copied = (draw(plot.calibration, model, *own) for own in ((X, Y, COPIES), repeated))
    assert_allclose(weighted.lines[0].get_xydata(), copied.lines[0].get_xydata())
    shares = draw(plot.margins, model, X, Y, COPIES, n_rounds=50).lines[0].get_xydata()
    assert shares[shares[:, 0] < 0][-1, 1] == pytest.approx(1 - model.score(*repeated))
    test = {"X_test": X, "y_test": Y, "sample_weight_test": COPIES}
    curve = draw(plot.learning_curve, model, X, Y, metric="loss", **test).lines[1].get_ydata()
    assert curve[-1] == pytest.approx(
        metrics.log_loss(repeated[1], model.predict_proba(repeated[0]))
    )


def test_each_classs_scores_are_a_density_and_weights_may_be_negative():
    model, weights = AdaBoostClassifier().fit(X, Y), COPIES - 0.5
    ax = draw(plot.scores, model, X, Y, weights, X_test=X, y_test=Y, sample_weight_test=weights)
    for label, (patch, dots) in enumerate(zip(ax.patches, ax.containers, strict=True)):
        heights, edges, _ = patch.get_data()
        own = model.decision_function(X[label == Y])
        assert_allclose(
            heights, np.histogram(own, edges, weights=weights[label == Y], density=True)[0]
        )
        assert_allclose(dots[0].get_ydata().astype(float), heights[heights != 0])


def test_calibration_shows_a_model_that_was_misled():
    def worst_gap(model):
        predicted, observed = draw(plot.calibration, model.fit(X, Y), X, Y).lines[0].get_data()
        return np.abs(predicted - observed).max()

    assert worst_gap(LogitBoostClassifier()) < 0.09  # Three standard errors of a bin.
    assert worst_gap(LogitBoostClassifier(class_weight={0: 1, 1: 9})) > 0.3


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({}, metrics.mean_squared_error),
        ({"loss": "absolute_error"}, metrics.mean_absolute_error),
        ({"loss": "poisson"}, metrics.mean_poisson_deviance),
        ({"loss": "quantile"}, lambda *own: metrics.mean_pinball_loss(*own, alpha=0.9)),
    ],
)
def test_a_regressors_curve_shows_its_own_loss(settings, metric):
    model = GradientBoostingRegressor(n_estimators=5, **settings).fit(X, COPIES)
    curve = draw(plot.learning_curve, model, X, COPIES, metric="loss").lines[0].get_ydata()
    assert curve[-1] == pytest.approx(metric(COPIES, model.predict(X)))


@pytest.mark.parametrize("picture", [plot.scores, plot.calibration, plot.margins])
@pytest.mark.parametrize("weights", [COPIES[:5], COPIES * np.nan, -COPIES])
def test_bad_weights_are_refused(picture, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        draw(picture, AdaBoostClassifier(n_estimators=2).fit(X, Y), X, Y, weights)


@pytest.mark.parametrize("metric", ["error", "loss"])
@pytest.mark.parametrize("settings", [{"class_weight": {0: 1, 1: 5}}, {"sampling": "undersample"}])
def test_the_same_rows_give_the_same_curve(settings, metric):
    y = Y * (X[:, 1] > 0)
    model = AdaBoostClassifier(random_state=0, **settings).fit(X, y)
    lines = draw(plot.learning_curve, model, X, y, X_test=X, y_test=y, metric=metric).lines
    assert_allclose(lines[0].get_ydata(), lines[1].get_ydata())


def test_two_held_out_samples_agree_within_their_error_bars():
    model = AdaBoostClassifier().fit(X[:1000], Y[:1000])
    ax = draw(plot.scores, model, X[1000:1400], Y[1000:1400], X_test=X[1400:], y_test=Y[1400:])
    pulls = []
    for patch, dots in zip(ax.patches, ax.containers, strict=True):
        heights, edges, _ = patch.get_data()
        for (at, low), (_, high) in dots[2][0].get_segments():
            pulls.append(
                (heights[edges.searchsorted(at) - 1] - (low + high) / 2) / (high - low) * 2
            )
    assert 0.6 < np.std(pulls) < 1.5


def test_an_offset_counts():
    offset = X[:, 1] / 2
    counts = np.random.default_rng(1).poisson(np.exp(offset + (X[:, 0] > 0)))
    model = GradientBoostingRegressor(loss="poisson", n_estimators=9).fit(X, counts, offset=offset)
    curve = draw(plot.learning_curve, model, X, counts, offset=offset, metric="loss").lines[0]
    assert_allclose(curve.get_ydata(), model.history_["loss"])
    title = draw(plot.contributions, model, X, 3, offset=offset).get_title()
    assert f"{np.log(model.predict(X, offset=offset)[3]):.4g}" in title


def test_an_error_names_the_test_rows():
    with pytest.raises(ValueError, match="X_test has 5 rows but y_test has 3000"):
        draw(plot.scores, AdaBoostClassifier().fit(X, Y), X, Y, X_test=X[:5], y_test=Y)
