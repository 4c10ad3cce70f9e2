"""Log links, offsets, and losses of one's own."""

import pickle

import numpy as np
import pytest
from boosters import assert_same_scores, booster_and_table, noisy_table, scores
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_tweedie_deviance

import stumpwise
from stumpwise import AdaBoostClassifier, GradientBoostingClassifier, GradientBoostingRegressor

POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
every_log_link = pytest.mark.parametrize("loss", POWERS)


def claims(loss, n_rows=20_000, seed=0):
    """Return X, y, the log of the exposure, and the true mean. Most counts are zero."""
    rng = np.random.default_rng(seed)
    X, exposure = rng.normal(size=(n_rows, 3)), rng.uniform(0.1, 1, n_rows)
    mean = exposure * np.where(X[:, 0] > 0.5, 0.4, 0.05)
    counts = rng.poisson(mean)
    y = {"poisson": counts, "gamma": rng.gamma(2, mean / 2), "tweedie": rng.gamma(counts)}[loss]
    return X, y, np.log(exposure), mean


@every_log_link
def test_true_rates_are_found_beside_an_exposure(loss):
    X, y, offset, mean = claims(loss)
    model = GradientBoostingRegressor(loss=loss, max_depth=1).fit(X, y, offset=offset)
    predicted = model.predict(X, offset=offset)
    assert np.median(np.abs(predicted / mean - 1)) < 0.1
    assert_allclose(model.predict([[2, 0, 0], [0, 0, 0]]), [0.4, 0.05], rtol=0.15)
    assert_allclose(predicted, model.predict(X) * np.exp(offset))
    deviance = mean_tweedie_deviance(y, predicted, power=POWERS[loss])
    assert model.history_["loss"][-1] == pytest.approx(deviance)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_held_out_deviance_is_as_low_as_a_peers(loss):
    (X, y, *_), (X_test, y_test, *_) = claims(loss), claims(loss, seed=1)
    ours, peer = (
        mean_tweedie_deviance(y_test, model.fit(X, y).predict(X_test), power=POWERS[loss])
        for model in (
            GradientBoostingRegressor(loss=loss, min_samples_leaf=20),
            HistGradientBoostingRegressor(loss=loss, max_depth=3, early_stopping=False),
        )
    )
    assert ours < 1.01 * peer


@every_log_link
def test_full_steps_never_raise_the_loss_even_beside_a_huge_target(loss):
    X, y, *_ = claims(loss, 2000)
    y = np.append(y[1:], 1e9)
    model = GradientBoostingRegressor(loss=loss, learning_rate=1, l2_regularization=0).fit(X, y)
    losses = model.history_["loss"]
    assert model.n_iter_ == 100 and (np.diff(losses) < 1e-9 * losses[0]).all()
    assert np.isfinite(model.predict(X)).all()


@every_log_link
@pytest.mark.parametrize("unit", [2.0**-200, 2.0**200])
def test_the_unit_of_y_does_not_matter(loss, unit):
    X, y, *_ = claims(loss, 2000)
    model = GradientBoostingRegressor(loss=loss, n_estimators=10)
    assert_allclose(model.fit(X, y * unit).predict(X) / unit, model.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("loss", "y", "others", "message"),
    [
        ("poisson", [1, -1], {}, "y must be at least 0 .* -1 in row 1"),
        ("tweedie", [0, 0], {}, "y is 0 in every training row"),
        ("gamma", [0, 1], {}, "y must be above 0 .* row 0"),
        ("gamma", [1, 1], {"X_val": [[0]], "y_val": [0]}, "y_val must be above 0"),
        ("poisson", [1, 2], {"offset": [365, 30]}, "pass the log of an exposure"),
        ("poisson", [1, 2], {"offset": [0, -np.inf]}, "offset is NaN, infinite .* row 1"),
        ("poisson", [1, 2], {"offset": [0]}, r"offset has the shape \(1,\)"),
        ("poisson", [1, 2], {"offset": np.zeros((2, 2))}, "offset has 4 values, but 2"),
        ("poisson", [1, 2], {"offset": [0, 0], "X_val": [[0]], "y_val": [1]}, "offset_val"),
        ("poisson", [1, 2], {"offset_val": [0]}, "offset_val"),
    ],
)
def test_a_bad_target_or_offset_is_named(loss, y, others, message):
    with pytest.raises(ValueError, match=message):
        GradientBoostingRegressor(loss=loss).fit([[0], [1]], y, **others)


@pytest.mark.parametrize("name", ["squared_error", "absolute_error", "huber", "quantile"])
def test_an_offset_on_the_identity_link_is_taken_from_y(name):
    model, X, y = booster_and_table(name)
    # Whole numbers leave no rounding to change the sign of an error.
    y, offset = np.round(1024 * y), np.round(1024 * X[:, 0])
    found = clone(model).fit(X, y, offset=offset).predict(X, offset=offset)
    assert_same_scores(found, model.fit(X, y - offset).predict(X) + offset)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_another_models_scores_as_the_offset_resume_its_fit(n_classes):
    X, y = noisy_table(n_classes)
    first, second, whole = (stumpwise.LogitBoostClassifier(n_estimators=n) for n in (5, 7, 12))
    offset = first.fit(X, y).decision_function(X)
    second.fit(X, y, offset=offset), whole.fit(X, y)
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function":
        expected = getattr(whole, method)(X)
        assert_same_scores(getattr(second, method)(X, offset=offset), expected)
        assert_same_scores(getattr(second, method)(X[:3], offset=offset[:3]), expected[:3])
        assert_same_scores(
            list(getattr(second, f"staged_{method}")(X, offset=offset))[-1], expected
        )
    assert second.score(X, y, offset=offset) == whole.score(X, y)
    assert list(second.staged_score(X, y, offset=offset)) == list(whole.staged_score(X, y))[5:]
    assert_same_scores(second.row_weights(X, y, offset=offset), whole.row_weights(X, y))
    assert_same_scores(second.contributions(X, offset=offset).sum(1), whole.decision_function(X))
    assert_array_equal(second.margins(X, y, offset=offset) > 0, whole.predict(X) == y)
    assert_array_equal(second.margins(X, y, offset=offset, n_rounds=0) > 0, first.predict(X) == y)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_intercept_is_the_best_one_beside_an_offset(n_classes):
    X, y = noisy_table(n_classes)
    offset = np.random.default_rng(1).normal(9, 3, (len(y), n_classes if n_classes > 2 else 1))
    model = GradientBoostingClassifier(n_estimators=1, learning_rate=1e-12).fit(X, y, offset=offset)
    assert_allclose(model.predict_proba(X, offset=offset).mean(axis=0), 1 / n_classes, atol=1e-7)


@pytest.mark.parametrize("name", ["log_loss", "softmax", "exponential", "huber"])
def test_validation_rows_have_their_own_offset(name):
    model, X, y = booster_and_table(name)
    offset = np.random.default_rng(1).normal(size=scores(clone(model).fit(X, y), X).shape)
    seen = []
    model.fit(
        X,
        y,
        offset=offset,
        X_val=X[:99],
        y_val=y[:99],
        offset_val=offset[:99],
        callback=seen.append,
    )
    staged = getattr(model, "staged_decision_function", model.staged_predict)
    for progress, expected in zip(seen, staged(X[:99], offset=offset[:99]), strict=False):
        assert_same_scores(progress.validation_scores, expected)


def test_held_out_rows_keep_their_offset():
    X, y = noisy_table(0)
    model = GradientBoostingRegressor(early_stopping=True).fit(X, y, offset=y)
    assert model.history_["validation_loss"].max() == 0


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_adaboost_refuses_an_offset(learner):
    X, y = noisy_table(2)
    model = AdaBoostClassifier(learner, n_estimators=2).fit(X, y)
    for call in (
        model.fit,
        model.score,
        model.row_weights,
        lambda *a, **k: next(model.staged_score(*a, **k)),
    ):
        with pytest.raises(ValueError, match="offset needs gradient boosting"):
            call(X, y, offset=0.0 * y)


def squared_error(y, score):
    return score - y, np.ones_like(y)


def logistic(y, score):
    p = expit(score)
    return p - y, p * (1 - p)


def test_a_function_gives_the_built_in_model_and_stops_at_the_same_round():
    X, y = noisy_table(0)
    weights, start = np.arange(len(y)) % 3, np.full(len(y), 0.0)
    rows = {"X_val": X[200:], "y_val": y[200:]}
    built_in = GradientBoostingRegressor(n_estimators=300, tol=0).fit(
        X[:200], y[:200], weights[:200], **rows
    )
    start += np.average(y[:200], weights=weights[:200])
    own = clone(built_in).set_params(loss=squared_error)
    own.fit(X[:200], y[:200], weights[:200], offset=start[:200], offset_val=start[200:], **rows)
    assert own.n_iter_ == built_in.n_iter_ < 300
    assert_same_scores(own.predict(X, offset=start), built_in.predict(X))
    for name in "loss", "validation_loss":
        assert_same_scores(2 * np.diff(own.history_[name]), np.diff(built_in.history_[name]))


def test_a_classifiers_function_starts_at_zero_and_its_model_is_saved_without_it(tmp_path):
    X, y = noisy_table(2)
    calls = []

    def recorded(y, score):
        calls.append((y.copy(), score.copy()))
        derivatives = logistic(y, score)
        y[:], score[:] = np.nan, np.nan
        return derivatives

    model = GradientBoostingClassifier(loss=recorded).fit(X, np.array(["no", "yes"])[y])
    assert_array_equal(calls[0], [y, 0 * y])
    assert_same_scores(calls[-1][1], model.decision_function(X))
    fall = log_loss(y, model.predict_proba(X)) - np.log(2)
    assert model.history_["loss"][-1] == pytest.approx(fall, rel=1e-3)
    assert (
        model.row_weights(X, model.classes_[y]).argmax() == np.abs(logistic(*calls[-1])[0]).argmax()
    )
    model.save(tmp_path / "model.json")
    loaded = stumpwise.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match=r"set_params\(loss="):
        loaded.fit(X, model.classes_[y])
    loaded.set_params(loss=logistic, warm_start=True, n_estimators=110).fit(X, model.classes_[y])
    whole = GradientBoostingClassifier(loss=logistic, n_estimators=110).fit(X, y)
    assert_same_scores(loaded.decision_function(X), whole.decision_function(X))


def gain_of(is_left, gradients, hessians, penalty):
    sides = is_left, ~is_left
    return sum(gradients[side].sum() ** 2 / (hessians[side].sum() + penalty) for side in sides)


@pytest.mark.parametrize(
    ("orders", "penalty"), [(3, 0), (12, 0), (20, 0), (45, 0), (60, 1e-40), (9, 1)]
)
@pytest.mark.parametrize("seed", range(6))
def test_every_split_is_the_best_whatever_the_hessians(orders, penalty, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 3)).round(2)
    X[:, 1], X[:, 2] = np.where(X[:, 1] > 1, np.nan, X[:, 1]), rng.integers(5, size=len(X))
    gradients, hessians = rng.normal(size=len(X)), 10 ** rng.uniform(-orders, 0, len(X))
    hessians[X[:, 2] == seed] *= 10.0**-orders
    model = GradientBoostingRegressor(
        loss=lambda *_: (gradients, hessians),
        n_estimators=1,
        max_depth=2,
        l2_regularization=penalty,
        min_samples_leaf=(least := 1 + seed % 2),
        categorical_features=[2],
    )
    tree = model.fit(X, gradients)[0].tree_
    leaves = model.apply(X)[:, 0]

    def rows_below(node):
        children = tree.children_left[node], tree.children_right[node]
        return (
            leaves == node if children[0] < 0 else rows_below(children[0]) | rows_below(children[1])
        )

    for node in np.flatnonzero(tree.children_left >= 0):
        rows = rows_below(node)
        own, terms = X[rows], (gradients[rows], hessians[rows], penalty)
        cuts = [
            (column <= value) | (np.isnan(column) & missing_left)
            for column in own.T[:2]
            for value in np.unique(column)
            for missing_left in (False, True)
        ]
        cuts += [
            np.isin(own[:, 2], np.flatnonzero(bits >> np.arange(5) & 1)) for bits in range(32)
        ] * (least == 1)
        best = max(gain_of(cut, *terms) for cut in cuts if least <= cut.sum() <= len(cut) - least)
        assert gain_of(rows_below(tree.children_left[node])[rows], *terms) >= best * (1 - 1e-9)
    for leaf in np.unique(leaves):
        step = -gradients[leaves == leaf].sum() / (hessians[leaves == leaf].sum() + penalty)
        assert tree.value[leaf, 0, 0] == pytest.approx(step)


def test_a_row_with_no_hessian_still_pulls():
    X, y = noisy_table(0)
    model = GradientBoostingRegressor(
        loss=lambda y, s: (np.sign(s - y), 0 * y), l2_regularization=30
    )
    assert model.fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda y, s: s - y, r"must return \(gradient, hessian\)"),
        (lambda y, s: (s - y, 1.0), r"hessian of shape \(\)"),
        (lambda y, s: ((s - y)[:, None], y), r"gradient of shape \(300, 1\)"),
        (lambda y, s: (np.where(s == 0, 1, np.nan), 1 + 0 * y), "gradient that is NaN"),
        (lambda y, s: (s - y, np.inf + 0 * y), "hessian that is NaN, infinite"),
        (lambda y, s: (s - y, 0.5 - np.arange(len(y))), "hessian that is negative.*row 1; clip"),
        (lambda y, s: (["a"] * len(y), y), "gradient that loss returns must hold numbers"),
    ],
)
def test_a_bad_loss_is_named_and_leaves_the_model(loss, message):
    X, y = noisy_table(0)
    model = GradientBoostingRegressor(n_estimators=3).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(loss=loss).fit(X, y)
    assert_array_equal(model.predict(X), before)


def test_a_function_needs_two_classes():
    with pytest.raises(ValueError, match=r"Only binary .* custom loss"):
        GradientBoostingClassifier(loss=logistic).fit(*noisy_table(3))


def test_a_model_that_had_an_offset_warns_when_it_gets_none(tmp_path):
    rng = np.random.default_rng(0)
    X, y, offset = rng.normal(size=(300, 2)), rng.normal(size=300), rng.normal(size=300)
    model = GradientBoostingRegressor(n_estimators=5).fit(X, y + offset, offset=offset)
    model.save(tmp_path / "model.json")
    copies = [stumpwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))]
    additive = stumpwise.AdditiveBoostingRegressor().fit(X, X[:, 0] + offset, offset=offset)
    for own in model, *copies, model.truncate(4), model.compact(), additive.drop_terms(1):
        with pytest.warns(UserWarning, match="fitted with an offset"):
            assert_array_equal(own.predict(X), own.predict(X, offset=0))
    with pytest.warns(UserWarning, match="fitted with an offset"):
        model.row_weights(X, y)
