"""onnxruntime gives the model's own answers."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    LogitBoostClassifier,
    RobustBoostClassifier,
)

CATEGORIES = {3: 5, 4: 70}
ODD_NUMBERS = [np.nan, np.inf, -np.inf, np.finfo(float).max, np.finfo(float).min, -0.0]


def table(n_classes, n_rows=700):
    """Numbers that float32 cannot part, infinities, missing values and two category columns."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 5))
    signal = X[:, 0] + X[:, 1] + random.normal(size=n_rows) / 3
    X[:, 1] = 1.7e9 + X[:, 1]
    X[:, 2] = random.choice(ODD_NUMBERS, n_rows)
    signal += np.isnan(X[:, 2]) - 2.0 * np.isneginf(X[:, 2]) + 2.0 * np.isposinf(X[:, 2])
    for column, n_levels in CATEGORIES.items():
        codes = random.permutation(n_rows) % n_levels
        X[:, column] = codes
        signal += random.normal(size=n_levels)[codes]
    X[random.random(X.shape) < [0.1, 0, 0, 0.1, 0]] = np.nan
    if not n_classes:
        return X, signal
    return X, signal.argsort().argsort() * n_classes // n_rows


def probes(model, X):
    """X, and rows that reach each split with values on and next to its threshold."""
    rows = [X]
    for view in (v for entry in model for v in (entry if isinstance(entry, list) else [entry])):
        arrays, leaves = view.tree_, view.apply(X)
        for node in np.flatnonzero(arrays.feature >= 0):
            leaf, column, threshold = node, arrays.feature[node], arrays.threshold[node]
            while arrays.feature[leaf] >= 0:
                leaf = arrays.children_left[leaf]
            if np.isnan(threshold):
                values = [-1, 0.5, CATEGORIES[column], 1e30]
            else:
                with np.errstate(over="ignore"):
                    values = [threshold, *np.nextafter(threshold, [-np.inf, np.inf])]
            block = np.tile(X[(leaves == leaf).argmax()], (len(values) + len(ODD_NUMBERS), 1))
            block[:, column] = values + ODD_NUMBERS
            rows.append(block)
    return np.vstack(rows)


def run(model, X):
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options).run(None, {"X": X})


def assert_agrees(model, X, codes=None):
    outputs = run(model, X if codes is None else codes)
    if hasattr(model, "classes_"):
        assert outputs[0].tolist() == model.predict(X).tolist()
        found, expected = outputs[1], model.predict_proba(X)
    else:
        found, expected = outputs[0], model.predict(X)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-12)


MANY_CLASSES = [
    *(AdaBoostClassifier(algorithm=name) for name in ("SAMME", "SAMME.R", "gentle", "MH")),
    AdaBoostClassifier(calibration="sklearn", sampling="resample"),
    LogitBoostClassifier(),
    GradientBoostingClassifier(),
]
CASES = [
    *((model, n_classes) for model in MANY_CLASSES for n_classes in (2, 4)),
    (RobustBoostClassifier(error_goal=0.2), 2),
    (GradientBoostingClassifier(loss="exponential"), 2),
    (GradientBoostingRegressor(), 0),
    (GradientBoostingRegressor(loss="quantile"), 0),
    (AdaBoostRegressor(), 0),
]


@pytest.mark.parametrize("depth", [1, 4])
@pytest.mark.parametrize(("template", "n_classes"), CASES, ids=str)
def test_agrees_on_and_next_to_thresholds(template, n_classes, depth):
    X, y = table(n_classes)
    model = clone(template).set_params(
        n_estimators=12, max_depth=depth, categorical_features=list(CATEGORIES), random_state=0
    )
    assert_agrees(model.fit(X, y), probes(model, X))
    assert_agrees(model, X[:1])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("y", [[0, 0, 0, 0, 0, 0], [0, 1, 0, 1, 0, 1], [0, 1, 2, 0, 1, 2]], ids=str)
@pytest.mark.parametrize(
    "template", [*MANY_CLASSES, AdaBoostRegressor(), GradientBoostingRegressor()], ids=str
)
def test_models_without_rounds_or_splits(template, y):
    X = np.zeros((6, 2))
    assert_agrees(clone(template).set_params(n_estimators=3, random_state=0).fit(X, y), X)


@pytest.mark.parametrize("seed", range(8))
def test_tied_votes_give_the_same_label(seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 3, (12, 3)).astype(float), np.arange(12) % (2 + seed % 2)
    model = AdaBoostClassifier(n_estimators=4, sampling="resample", random_state=seed).fit(X, y)
    assert_agrees(model, np.indices((3, 3, 3), float).reshape(3, -1).T)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(120))
def test_random_models_of_small_categories(seed):
    """Their subtrees are often alike, which tempts a runtime to merge them."""
    random = np.random.default_rng(seed)
    template, n_classes = CASES[seed % len(CASES)]
    X = random.integers(0, random.integers(3, 9), (100, 3)).astype(float)
    y = random.integers(n_classes or 3, size=(9, 9))[*X[:, :2].astype(int).T]
    X[random.random(X.shape) < random.choice([0, 0.1])] = np.nan
    model = clone(template).set_params(
        n_estimators=int(random.integers(1, 6)),
        max_depth=int(random.integers(1, 6)),
        max_leaf_nodes=[None, 5][seed % 3 // 2],
        categorical_features=[0, 1],
        random_state=seed,
    )
    model.fit(X, y)
    assert_agrees(model, np.vstack([X, np.where(random.random(X.shape) < 0.3, np.nan, X)]))
    assert len(run(model, X[:0])[0]) == 0


def test_nested_splits_of_one_category_stay_apart():
    y = np.repeat(np.arange(4), [10, 40, 30, 20])
    X = y[:, None].astype(float)
    model = AdaBoostClassifier(max_depth=3, n_estimators=1, categorical_features=[0]).fit(X, y)
    assert_array_equal(run(model, X)[0], y)


@pytest.mark.parametrize("labels", [["né", "<b>$"], [False, True], [-1.0, 2.0], [2**40, -3]])
def test_labels_keep_their_values(labels):
    X, y = table(2, 100)
    assert_agrees(AdaBoostClassifier(n_estimators=5).fit(X, np.array(labels)[y]), X)


def test_metadata_turns_a_frame_into_codes():
    X, y = table(2)
    frame = pd.DataFrame(
        {
            "town": np.array(["e", "d", "c", "b", "a"])[np.nan_to_num(X[:, 3]).astype(int)],
            "when": pd.to_datetime(X[:, 1].round(), unit="s"),
        }
    )
    model = GradientBoostingClassifier(n_estimators=10).fit(frame, y)
    frame.loc[:20, "town"] = "unseen"
    metadata = {entry.key: json.loads(entry.value) for entry in model.to_onnx().metadata_props}
    town, when = metadata["features"]
    assert (town["name"], when["kind"], metadata["classes"]) == ("town", "datetime", [0, 1])
    codes = pd.Index(town["levels"]).get_indexer(frame["town"])
    assert_agrees(model, frame, np.column_stack([codes, X[:, 1].round()]))


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [(AdaBoostClassifier(), 2), (AdaBoostClassifier(algorithm="MH"), 6), (AdaBoostRegressor(), 0)],
    ids=str,
)
def test_size_is_linear_in_the_leaves(model, n_classes):
    X, y = table(n_classes)
    model = clone(model).set_params(n_estimators=30, max_depth=5, random_state=0).fit(X, y)
    graph = model.to_onnx()
    n_leaves = sum(view.get_n_leaves() for view in model)
    assert graph.ByteSize() < 2000 + n_leaves * (50 + 8 * n_classes)
    assert len(graph.graph.node) < 20
    assert_array_equal(run(model, X[:0])[0].shape, [0])


def test_custom_estimators_are_refused():
    X, y = table(2, 50)
    model = AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(X[:, 1:2] - 1.7e9, y)
    with pytest.raises(ValueError, match="estimator=None"):
        model.to_onnx()


def test_missing_extra_names_the_install_command(monkeypatch):
    model = AdaBoostClassifier(n_estimators=2).fit(*table(2, 50))
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[onnx\]"'):
        model.to_onnx()


@pytest.mark.parametrize("width", [0, 1, 3])
def test_an_offset_is_a_second_input_and_a_compact_model_exports(width):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 30)), rng.integers(max(width, 2), size=300)
    offset = rng.normal(size=(300, width) if width > 1 else 300)
    model = LogitBoostClassifier() if width else GradientBoostingRegressor(loss="poisson")
    small = model.set_params(n_estimators=9).fit(X, y, offset=offset).compact()
    session = onnxruntime.InferenceSession(small.to_onnx(offset=True).SerializeToString())
    found = session.run(None, {"X": X[:, small.used_features_], "offset": offset})[-1]
    assert_allclose(found, getattr(model, "predict_proba", model.predict)(X, offset=offset))
    with pytest.raises(ValueError, match="offset needs gradient boosting"):
        AdaBoostClassifier().fit(X, y).to_onnx(offset=True)
