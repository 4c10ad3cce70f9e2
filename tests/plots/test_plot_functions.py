"""Each picture draws the model's own numbers, with the user's text left as text."""

import io
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import load_digits, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.naive_bayes import GaussianNB

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    load,
    plot,
)

# Read as mathematics, these would fail to draw.
PRICE, TOWN, YES = r"$\oops{ <b>$", "_town $^^$", "$yes^^$"
PICTURES = {
    "learning_curve": lambda model, X, y, **kw: plot.learning_curve(model, X, y, **kw),
    "margins": lambda model, X, y, **kw: plot.margins(model, X, y, **kw),
    "scores": lambda model, X, y, **kw: plot.scores(model, X, y, X_test=X, y_test=y, **kw),
    "calibration": lambda model, X, y, **kw: plot.calibration(model, X, y, **kw),
    "boundary": lambda model, X, y, **kw: plot.boundary(model, X, y, **kw),
    "contributions": lambda model, X, y, **kw: plot.contributions(model, X, **kw),
    "importances": lambda model, X, y, **kw: plot.importances(model, **kw),
    "shape_functions": lambda model, X, y, **kw: plot.shape_functions(model, **kw),
    "tree": lambda model, X, y, **kw: plot.tree(model, **kw),
}


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def plane(n_classes=2):
    return make_classification(
        150,
        2,
        n_redundant=0,
        n_classes=n_classes,
        n_clusters_per_class=1,
        flip_y=0.1,
        random_state=1,
    )


def svg_of(ax):
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture := io.StringIO(), format="svg")
    return picture.getvalue()


def curves(ax):
    return {line.get_label(): line.get_ydata() for line in ax.lines}


def bars(ax):
    labels = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(labels, [bar.get_width() for bar in ax.patches], strict=True))


@pytest.mark.parametrize("name", PICTURES)
def test_draws_on_the_given_axes_and_keeps_text_as_text(name):
    X, y = plane()
    frame = pd.DataFrame({PRICE: X[:, 0], "long " * 60: pd.to_datetime(X[:, 1] * 1e7, unit="s")})
    y = np.where(y, YES, "$no^^$")
    model = AdaBoostClassifier(n_estimators=12).fit(frame, y)
    ax = plt.subplots(layout="constrained")[1]
    assert PICTURES[name](model, frame, y, ax=ax) is ax
    assert len(plt.get_fignums()) == 1
    assert name == "tree" or (ax.get_xlabel() and ax.get_ylabel())
    picture = svg_of(ax)
    assert "<b>" not in picture
    assert "long " * 10 not in picture
    if name in ("boundary", "contributions", "importances"):
        assert r"$\oops{ &lt;b&gt;$" in picture
    if name in ("boundary", "contributions", "shape_functions", "tree"):
        assert YES in picture


@pytest.mark.parametrize("name", PICTURES)
def test_other_models_are_refused(name):
    X, y = plane()
    with pytest.raises(NotFittedError):
        PICTURES[name](AdaBoostClassifier(), X, y)
    with pytest.raises(TypeError, match="from_sklearn"):
        PICTURES[name](ensemble.AdaBoostClassifier(), X, y)


@pytest.mark.parametrize("name", sorted(PICTURES.keys() - {"tree"}))
def test_model_without_rounds(name):
    X, y = np.zeros((6, 2)), np.arange(6) % 2
    with pytest.warns(ConvergenceWarning):
        model = AdaBoostClassifier().fit(X, y)
    ax = np.ravel(PICTURES[name](model, X, y))[0]
    assert ax.get_xlabel() in svg_of(ax)


@pytest.mark.parametrize(
    ("settings", "n_classes", "n_bounds"),
    [
        ({}, 2, 2),
        ({"learning_rate": 0.1}, 2, 2),
        ({"class_weight": {0: 9, 1: 1}}, 2, 2),
        ({"sampling": "resample"}, 2, 2),
        ({"sampling": "undersample"}, 2, 2),
        ({"learning_rate": 1.5}, 2, 1),
        ({}, 4, 1),
        *(({"algorithm": name}, 2, 1) for name in ("SAMME.R", "gentle", "MH")),
        *(({"algorithm": name}, 4, 0) for name in ("SAMME.R", "gentle", "MH")),
    ],
    ids=str,
)
def test_bounds_lie_above_the_training_error(settings, n_classes, n_bounds):
    X, y = plane(n_classes)
    weights = 1 + np.arange(len(y)) % 4
    model = AdaBoostClassifier(n_estimators=15, random_state=0, **settings).fit(X, y, weights)
    drawn = np.array(list(curves(plot.learning_curve(model, X, y, weights)).values()))
    assert drawn.shape == (1 + n_bounds, model.n_iter_)
    assert (np.diff(drawn, axis=0) > -1e-12).all()


@pytest.mark.parametrize("algorithm", ["SAMME", "SAMME.R", "gentle", "MH"])
def test_what_history_calls_a_bound_is_one(algorithm):
    X, y = load_digits(return_X_y=True)
    model = AdaBoostClassifier(algorithm=algorithm, n_estimators=10).fit(X, y)
    errors = 1 - np.array(list(model.staged_score(X, y)))
    assert (errors <= model.history_.get("bound", np.inf)).all()


@pytest.mark.parametrize("kind", [AdaBoostClassifier, GradientBoostingClassifier])
def test_learning_curve_is_the_staged_error(kind):
    X, y = plane()
    weights = 1 + np.arange(100) % 4
    model = kind(n_estimators=10).fit(X[:100], y[:100], weights)
    ax = plot.learning_curve(model, X[:100], y[:100], weights, X_test=X[100:], y_test=y[100:])
    assert_allclose(1 - curves(ax)["training"], list(model.staged_score(X[:100], y[:100], weights)))
    assert_allclose(1 - curves(ax)["test"], list(model.staged_score(X[100:], y[100:])))


@pytest.mark.parametrize("kind", [AdaBoostRegressor, GradientBoostingRegressor])
def test_learning_curve_of_a_regressor(kind):
    X, _ = plane()
    y = X.prod(axis=1)
    model = kind(n_estimators=5, random_state=0).fit(X, y)
    expected = [np.mean((predicted - y) ** 2) for predicted in model.staged_predict(X)]
    assert_allclose(curves(plot.learning_curve(model, X, y))["training"], expected)
    with pytest.raises(TypeError, match="needs a classifier"):
        plot.margins(model, X, y)


def test_margins_at_chosen_rounds():
    X, y = plane()
    model = AdaBoostClassifier(n_estimators=9).fit(X, y)
    for line, count in zip(plot.margins(model, X, y, n_rounds=[3, 9]).lines, [3, 9], strict=False):
        assert_array_equal(line.get_xdata()[1:-1], np.sort(model.margins(X, y, n_rounds=count)))
        assert_allclose(line.get_ydata()[1:-1], np.arange(1, 151) / 150)


def test_bars_of_500_features_keep_their_sum():
    X, y = make_classification(120, 500, n_informative=30, n_classes=3, random_state=0)
    model = GradientBoostingClassifier(n_estimators=6, max_depth=2).fit(X, y)
    drawn = bars(plot.importances(model))
    assert list(drawn)[::15] == [f"x{model.feature_importances_.argmax()}", "485 other features"]
    assert sum(drawn.values()) == pytest.approx(1)
    for rows, label in ((X, 2), (scipy.sparse.coo_matrix(X), None)):
        drawn = bars(plot.contributions(model, rows, 7, label=label, max_features=4))
        expected = model.contributions(X)[7, :-1, label or model.predict(X)[7]]
        top = np.abs(expected).argmax()
        assert drawn[f"x{top} = {X[7, top]:.4g}"] == expected[top]
        assert sum(drawn.values()) == pytest.approx(expected.sum())


def test_shapes_are_the_contributions():
    random = np.random.default_rng(0)
    size, codes = random.normal(size=400), random.integers(0, 20, 400)
    size[:60] = np.repeat([np.nan, np.inf, -np.inf], 20)
    y = np.tanh(np.nan_to_num(size, nan=2, posinf=-2, neginf=2)) + codes % 5
    frame = pl.DataFrame({PRICE: size, TOWN: [f"${code}^^$" for code in codes]})
    model = GradientBoostingRegressor(max_depth=1, learning_rate=0.5).fit(frame, y)
    exact = model.contributions(frame)
    steps, levels = plot.shape_functions(model, [PRICE, 1])
    heights, edges, _ = steps.patches[0].get_data()
    assert np.abs(edges).max() < 10
    assert_allclose(heights[np.searchsorted(edges[1:-1], size[60:])], exact[60:, 0])
    assert_allclose(steps.lines[0].get_ydata(), exact[0, 0])
    *names, last = (label.get_text() for label in levels.get_yticklabels())
    rows = [list(codes).index(int(name.strip("\\$^"))) for name in names]
    assert_allclose(levels.lines[0].get_xdata()[:-1], exact[rows, 1])
    assert last == "missing"
    assert len(names) == 20
    assert f"{TOWN} = ${codes[0]}^^$" in svg_of(plot.contributions(model, frame))


@pytest.mark.parametrize(
    ("column", "title", "tick"),
    [
        (pd.to_timedelta(np.arange(9), unit="D"), "t (days)", ">4<"),
        (pd.date_range("2020", periods=9, freq="YS", tz="UTC"), "t (UTC)", ">2024<"),
        (pd.date_range("2020-01-01 08:00", periods=9, freq="h").time, "t", ">12:00:00<"),
    ],
)
def test_time_axes_have_round_ticks(column, title, tick):
    model = GradientBoostingRegressor(max_depth=1).fit(pd.DataFrame({"t": column}), np.arange(9))
    ax = plot.shape_functions(model)[0]
    assert ax.get_xlabel() == title
    assert tick in svg_of(ax)


def test_shapes_of_one_class_or_of_all():
    X, y = plane(3)
    model = AdaBoostClassifier(algorithm="MH", n_estimators=10).fit(X, y)
    every, one = (plot.shape_functions(model, 0, label=label)[0] for label in (None, 2))
    assert (len(every.patches), len(one.patches)) == (3, 1)
    assert_array_equal(every.patches[2].get_data()[0], one.patches[0].get_data()[0])


def test_tree_puts_yes_on_the_left_and_cuts_deep_branches():
    X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 10, 10, 14, 14.0])
    model = GradientBoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=0)
    model.fit(X, y)
    boxes = {text.get_text().split("\n")[0]: text.get_position() for text in plot.tree(model).texts}
    across = [
        next(boxes[t][0] for t in boxes if t.startswith(s)) for s in ("-6", "x0 <= 3.5", "+4")
    ]
    assert across == sorted(set(across))
    assert "more splits" in svg_of(plot.tree(model, max_depth=1))


@pytest.mark.parametrize("learner", [None, GaussianNB()])
def test_boundary_shows_the_chosen_round(learner):
    X, y = plane(3)
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = AdaBoostClassifier(learner, n_estimators=6).fit(frame, y)
    ax = plot.boundary(model, frame, y, n_rounds=3)
    weights = model.row_weights(frame, y, n_rounds=3)
    for label, dots in enumerate(ax.collections):
        assert_array_equal(dots.get_offsets(), X[y == label])
        assert_allclose(dots.get_sizes() / weights[y == label], 5000)
    image, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    a, b = np.meshgrid(np.linspace(left, right, 300)[::20], np.linspace(bottom, top, 300)[::20])
    expected = list(model.staged_predict(pd.DataFrame({"a": a.ravel(), "b": b.ravel()})))[2]
    colours = np.array([to_rgb(dots.get_facecolor()[0]) for dots in ax.collections])
    assert_allclose(image[::20, ::20, :3].reshape(-1, 3), colours[expected], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("learning_curve", {"X_test": [[0, 0]]}, "passed together"),
        ("learning_curve", {"X_test": [[0, 0]], "y_test": [0, 1]}, "1 rows but y(_test)? has 2"),
        ("margins", {"n_rounds": [2, 9]}, "n_rounds must be an integer from 0 to 3"),
        ("boundary", {"n_rounds": 4}, "n_rounds must be"),
        ("contributions", {"row": 150}, "row must be"),
        ("contributions", {"label": "other"}, "label must be one of"),
        ("importances", {"max_features": 0}, "max_features must be"),
        ("shape_functions", {"features": "age"}, "not a column"),
        ("shape_functions", {"features": [2]}, "from 0 to 1"),
        ("shape_functions", {"features": []}, "features is empty"),
        ("tree", {"index": 3}, "index must be"),
    ],
)
def test_bad_arguments_leave_no_figure(name, arguments, message):
    X, y = plane()
    with pytest.raises(ValueError, match=message):
        PICTURES[name](AdaBoostClassifier(n_estimators=3).fit(X, y), X, y, **arguments)
    assert not plt.get_fignums()


def test_boundary_needs_two_features():
    X, y = make_classification(40, 5, random_state=0)
    with pytest.raises(ValueError, match="two features"):
        plot.boundary(AdaBoostClassifier(n_estimators=2).fit(X, y), X, y)


def test_package_works_without_matplotlib_until_a_picture_is_drawn():
    script = """if True:
        import sys
        sys.modules["matplotlib"] = None
        import stumpwise
        assert "stumpwise.plot" not in sys.modules
        stumpwise.plot.importances(stumpwise.AdaBoostClassifier().fit([[0], [1]], [0, 1]))
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: This feature needs matplotlib" in result.stderr
    assert 'pip install ".[plot]"' in result.stderr


@pytest.mark.parametrize(
    "name", sorted(PICTURES.keys() - {"learning_curve", "margins", "scores", "calibration"})
)
def test_other_names_for_the_features(name):
    X, y = plane()
    model = AdaBoostClassifier().fit(X, y)
    ax = np.ravel(PICTURES[name](model, X, y, feature_names=np.array(["free", "prize"])))[0]
    ax.figure.canvas.draw()
    texts = " ".join(text.get_text() for text in ax.figure.findobj(plt.Text))
    assert ("free" in texts or "prize" in texts) and "x0" not in texts and "x1" not in texts


def test_a_model_without_row_weights_still_has_a_boundary(tmp_path):
    def log_loss(y, score):
        chance = 1 / (1 + np.exp(-score))
        return chance - y, chance * (1 - chance)

    X = np.random.default_rng(0).normal(size=(200, 2))
    y = X[:, 0] + X[:, 1] > 0
    model = GradientBoostingClassifier(loss=log_loss, n_estimators=9).fit(X, y)
    model.save(tmp_path / "model.json")
    expected = plot.boundary(model, X, y).images[0].get_array()
    for other in model.compact(), load(tmp_path / "model.json"):
        assert_array_equal(plot.boundary(other, X, y).images[0].get_array(), expected)
    with pytest.raises(ValueError, match="compact model's rounds"):
        plot.learning_curve(model.compact(), X, y)
