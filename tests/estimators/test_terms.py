"""An additive model can be read, edited, saved and exported."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import stumpwise
from stumpwise import AdditiveBoostingClassifier, AdditiveBoostingRegressor, ScorecardClassifier


def table(n_rows=1500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "a": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "b": rng.integers(5, size=n_rows).astype(float),
            "c": rng.choice(["p", "q", "r", None], n_rows),
        }
    )
    return X, (X.a.fillna(1) * X.b / 2 + X.c.isin(["q"]) + rng.normal(size=n_rows)).to_numpy()


@pytest.fixture(scope="module", params=["two", "three", "values", "counts", "card"])
def model(request):
    X, signal = table()
    estimator, y = {
        "two": (AdditiveBoostingClassifier(interactions=3), np.where(signal > 0, "yes", "no")),
        "three": (AdditiveBoostingClassifier(interactions=3), np.digitize(signal, [-1, 1])),
        "values": (AdditiveBoostingRegressor(interactions=[("c", "a"), (0, 1)]), signal),
        "counts": (AdditiveBoostingRegressor(loss="tweedie", power=1.2), signal.clip(0)),
        "card": (ScorecardClassifier(max_bins=3, points_to_double=40), signal > 0),
    }[request.param]
    return estimator.set_params(random_state=0).fit(X, y)


def scores(model, X):
    if is_classifier(model):
        return model.decision_function(X)
    return model.predict(X) if model.loss == "squared_error" else np.log(model.predict(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "kind", [AdditiveBoostingClassifier, AdditiveBoostingRegressor, ScorecardClassifier]
)
def test_estimator_checks(kind):
    allowed = {
        f"check_sample_weight_equivalence_on_{form}_data": "copies fall in several folds"
        for form in ("dense", "sparse")
    }
    results = check_estimator(kind(), expected_failed_checks=allowed, on_fail=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    check_dataframe_column_names_consistency(kind.__name__, kind())


def test_the_parts_are_centred_and_sum_to_the_score(model):
    X, _ = table()
    parts, expected = model.term_scores(X), scores(model, X)
    assert parts.shape[1] == len(model.terms_) + 1
    assert_allclose(parts.sum(axis=1), expected, atol=1e-12)
    assert_allclose(model.contributions(X).sum(axis=1), expected, atol=1e-12)
    assert_allclose(parts[:, :-1].mean(axis=0), 0, atol=0.01 if hasattr(model, "points") else 1e-9)
    sizes = np.abs(parts[:, :-1]).reshape(len(X), len(model.terms_), -1).mean(axis=(0, 2))
    assert_allclose(model.term_importances_, sizes)
    assert_array_equal([scores(model, X[row : row + 1])[0] for row in range(40)], expected[:40])


def test_the_shape_table_gives_each_curves_scores_and_rows(model):
    X, _ = table()
    parts = model.term_scores(X).reshape(len(X), len(model.terms_) + 1, -1)
    for place, step in enumerate(pd.DataFrame(model.shape_functions()).itertuples()):
        if step.kind == "bias" or (place % 7 and step.kind == "interval"):
            continue
        values = X[step.name]
        is_in = values.isna() if step.kind == "missing" else values.isin(np.ravel(step.level))
        if step.kind == "interval":
            is_in = values.between(step.lower, step.upper, "right")
        assert step.rows == is_in.sum()
        own = parts[is_in, model.terms_.index((step.name,)), place % parts.shape[2]]
        assert_allclose(own, step.score, atol=1e-12)
    assert model.terms_[0][0] in model.describe()


def test_dropping_and_replacing_change_only_those_terms(model):
    X, _ = table()
    parts, before = model.term_scores(X), scores(model, X)
    fewer = model.drop_terms([("a",), model.terms_[-1][::-1]])
    assert fewer.terms_ == model.terms_[1:-1]
    assert_allclose(scores(fewer, X), before - parts[:, 0] - parts[:, -2], atol=1e-12)
    assert np.ptp(scores(model.drop_terms(model.terms_), X), axis=0).max() == 0
    steps = model.shape_functions()
    is_own = steps["name"] == "a"
    edited = model.replace_curve(
        "a", np.where(steps["kind"] == "missing", 0, steps["score"])[is_own]
    )
    parts[X.a.isna(), 0] = 0
    assert_allclose(edited.term_scores(X), parts, atol=1e-12)
    assert_array_equal(scores(model, X), before)
    for edit in (
        lambda: model.drop_terms("z"),
        lambda: model.drop_terms([99]),
        lambda: model.replace_curve("a", [0.0]),
        lambda: model.replace_curve("a", np.nan * steps["score"][is_own]),
    ):
        with pytest.raises(ValueError, match=r"no term|scores"):
            edit()


def test_files_and_pickles_hold_the_whole_model(model, tmp_path):
    X, _ = table()
    model.save(path := tmp_path / "m.json")
    file = json.loads(path.read_text())
    assert file["version"] == 4
    loaded = stumpwise.load(path)
    del file["model"]["metadata"]
    path.write_text(json.dumps(file))
    for other in loaded, stumpwise.load(path), pickle.loads(pickle.dumps(model)):
        assert (type(other), other.n_iter_) == (type(model), model.n_iter_)
        assert_array_equal(scores(other, X), scores(model, X))
        assert other.describe() == model.describe()
        assert_array_equal(scores(other.fit(X, model.predict(X)), X).shape, scores(model, X).shape)
    file["model"]["terms"][0]["scores"].pop()
    path.write_text(json.dumps(file))
    with pytest.raises(ValueError, match="term 0"):
        stumpwise.load(path)


def test_checked_in_files_of_versions_4_and_5():
    folder = Path(__file__).parents[1] / "fixtures"
    rows = pd.DataFrame({"a": [0, 2, np.nan], "c": ["p", "q", None]})
    assert stumpwise.load(folder / "model_v4.json").predict(rows).tolist() == [
        -0.108370221331828,
        1.64470153966982,
        1.0000499355890429,
    ]
    assert stumpwise.load(folder / "card_v4.json").points(rows).tolist() == [534, 448, 485]
    rows = pd.DataFrame({"c": ["p", "new", None]})
    assert stumpwise.load(folder / "model_v5.json").predict(rows).tolist() == [
        -2.3499220347389382e-09,
        4.99999962674304,
        2.5999998373153486,
    ]


@pytest.mark.parametrize("n_dropped", [0, 99])
def test_onnx_predicts_the_same_on_and_beside_thresholds(model, n_dropped):
    model, rng = model.drop_terms(model.terms_[:n_dropped]), np.random.default_rng(0)
    cuts = model.shape_functions()["upper"]
    values = np.concatenate([cuts, np.nextafter(cuts, np.inf), [np.nan, np.inf, -np.inf] * 9])
    X = pd.DataFrame({"a": values, "b": rng.choice([0, 0.5, 1, 2.5, 9, np.nan], len(values))})
    graph = model.to_onnx()
    levels = json.loads({p.key: p.value for p in graph.metadata_props}["features"])[2]["levels"]
    codes = rng.choice([0, 1, 2, 3, -1, -2, 0.5, np.nan, np.inf], len(X))
    names = dict(enumerate(levels)) | {-1: None}
    X["c"] = [None if np.isnan(code) else names.get(code, "new") for code in codes]
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    coded = np.column_stack([X.a, X.b, codes])
    with pytest.warns(UserWarning, match="does not know") if not n_dropped else np.errstate():
        expected = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    assert_allclose(session.run(None, {"X": coded})[-1], expected, rtol=1e-9)
    assert len(session.run(None, {"X": coded[:0]})[-1]) == 0


@pytest.mark.filterwarnings("ignore:Most values in column")
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("depth", [1, 3])
def test_trees_take_an_unknown_level_as_missing_everywhere(ordered, depth):
    X, y = table()
    X["c"] = pd.Categorical(X.c, ordered=ordered)
    y, results = y + 3 * X.c.isna(), []
    for form in X, X.assign(c=X.c.cat.add_categories("new").fillna("new")):
        model = stumpwise.GradientBoostingRegressor(max_depth=depth, n_estimators=9).fit(X, y)
        calls = model.predict, model.contributions, model.apply
        own = [call(rows) for call in calls for rows in (form, form[X.c.isna()][:1])]
        own.append(model.row_weights(form, y))
        model.set_params(warm_start=True, n_estimators=20).fit(form, y, X_val=form, y_val=y)
        results.append([*own, model.predict(X), model.history_["validation_loss"]])
    for missing, unknown in zip(*results, strict=True):
        assert_array_equal(unknown, missing)


def test_a_columns_name_drops_its_pairs_too():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 3)), columns=list("abc"))
    model = AdditiveBoostingRegressor(interactions=3).fit(X, X["a"] * X["b"] + X["a"])
    assert model.drop_terms("a").terms_ == [("b",), ("c",), ("b", "c")]
    assert model.drop_terms(("a",)).terms_ == model.terms_[1:]


@pytest.mark.parametrize("kind", [AdditiveBoostingClassifier, ScorecardClassifier])
def test_a_constant_model_is_a_warning(kind):
    with pytest.warns(UserWarning, match="the model is a constant"):
        kind(random_state=0).fit(np.zeros((100, 2)), np.arange(100) % 2)
