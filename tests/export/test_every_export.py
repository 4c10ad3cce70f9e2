"""Random models give their own answers through every export, on and beside their thresholds."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import runtimes
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx.common import data_types
from sklearn.base import clone, is_classifier

import stumpwise as sw

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LARGEST = np.finfo(float).max
TEXTS = ["it's", 'a "b"', "*/ \\", "??/", "--;\n", "Zoë 🙂", "a=b", "%s ?", "A", "a", "a "]
#: Each has its number of classes, or 0 for a regressor.
MODELS = {
    "SAMME": (sw.AdaBoostClassifier(), 2),
    "SAMME of four": (sw.AdaBoostClassifier(calibration="sklearn"), 4),
    "SAMME trees": (sw.AdaBoostClassifier(max_depth=3), 5),
    "SAMME.R": (sw.AdaBoostClassifier(algorithm="SAMME.R", max_depth=2), 3),
    "MH": (sw.AdaBoostClassifier(algorithm="MH"), 3),
    "gentle": (sw.AdaBoostClassifier(algorithm="gentle", max_depth=2), 3),
    "robust": (sw.RobustBoostClassifier(error_goal=0.2, max_depth=2), 2),
    "logit": (sw.LogitBoostClassifier(max_features=2), 2),
    "exponential": (sw.GradientBoostingClassifier(loss="exponential", max_depth=None), 2),
    "softmax": (sw.GradientBoostingClassifier(max_leaf_nodes=6, min_impurity_decrease=0.01), 3),
    "squared": (sw.GradientBoostingRegressor(max_depth=4, max_features=2), 0),
    "poisson": (sw.GradientBoostingRegressor(loss="poisson", max_depth=1, max_features=1), 0),
    "no splits": (sw.GradientBoostingRegressor(min_impurity_decrease=1e9), 0),
    "R2": (sw.AdaBoostRegressor(), 0),
    "R2 stumps": (sw.AdaBoostRegressor(max_depth=1, learning_rate=0.2), 0),
    "pairs": (sw.AdditiveBoostingClassifier(interactions=[(0, 4), (5, 6), (2, 7), (1, 3)]), 2),
    "curves of three": (sw.AdditiveBoostingClassifier(interactions=[(4, 8)]), 3),
    "gamma curves": (sw.AdditiveBoostingRegressor(loss="gamma", interactions=0), 0),
    "card": (sw.ScorecardClassifier(), 2),
}
every_model = pytest.mark.parametrize("name", MODELS)


def make_table(rng, n_rows=500):
    def blanked(values, blank):
        return np.where(rng.random(n_rows) < 0.1, blank, values)

    odd = [np.nan, np.inf, -np.inf, LARGEST, -LARGEST, 1e-30, 3.0, 1e300]
    shops = np.where(
        rng.random(n_rows) < 0.8, rng.integers(40, size=n_rows), 99 + np.arange(n_rows)
    )
    seconds = pd.to_timedelta(blanked(rng.integers(-9, 9, n_rows) * 1001, np.nan), "s")
    frame = pd.DataFrame(
        {
            "size": blanked(rng.normal(size=n_rows), np.nan),
            'it\'s "close"': 1.7e9 + rng.normal(size=n_rows),
            "*/ odd\n": rng.choice(odd, n_rows),
            "select": rng.random(n_rows) < 0.4,
            "a=b, c": pd.Categorical(blanked(rng.choice(TEXTS, n_rows), None)),
            "shop": pd.Categorical(shops),
            "grade": pd.Categorical(rng.choice(list("dbc"), n_rows), list("dbca"), ordered=True),
            "Größe": pd.Categorical(blanked(rng.choice([0.1, 2.5, -7.0], n_rows), np.nan)),
            "day": (pd.Timestamp("1970-01-01") + seconds).astype("datetime64[us]"),
        }
    )
    signal = rng.normal(size=n_rows) / 2
    for _, column in frame.items():
        ranks, distinct = pd.factorize(column, sort=True, use_na_sentinel=False)
        effects = rng.normal(size=min(len(distinct), 12))
        signal += effects[ranks * len(effects) // len(distinct)]
    return frame, signal


def thresholds_of(model, index):
    if hasattr(model, "terms_"):
        axes = [axis for term in model._fitted.terms for axis in term.axes]
        cuts = [cut for axis in axes if axis.feature == index for cut in axis.thresholds]
    else:
        trees = [own.tree_ for entry in model for own in np.ravel([entry])]
        cuts = [cut for tree in trees for cut in tree.threshold[tree.feature == index]]
    return np.unique(cuts)


def make_probes(rng, model, frame, n_rows=400):
    """Each column mixes its own values with blanks, new levels, and what is nearest to its cuts."""
    probes = {}
    for index, (name, column) in enumerate(frame.items()):
        cuts, odd = thresholds_of(model, index), [None]
        if isinstance(column.dtype, pd.CategoricalDtype):
            odd += ["new", "a"] if isinstance(column.cat.categories[0], str) else [12345]
        elif column.dtype.kind == "M":
            ticks = np.add.outer(cuts[np.isfinite(cuts)] * 1e6, [-1, 0, 1]).ravel()
            odd += list(pd.to_datetime(ticks.astype(int), unit="us"))
        elif column.dtype.kind == "f":
            with np.errstate(over="ignore"):
                for own in cuts, cuts.astype(np.float32):
                    odd += [*own, *np.nextafter(own, np.inf), *np.nextafter(own, -np.inf)]
        pools = np.array(odd, object), column.astype(object).to_numpy()
        cells = np.where(rng.random(n_rows) < 0.5, *(rng.choice(own, n_rows) for own in pools))
        dtypes = {"select": "boolean", "shop": "Int64", "Größe": float, "a=b, c": object}
        probes[name] = pd.Series(cells, dtype=(dtypes | {"grade": object}).get(name, column.dtype))
    return pd.DataFrame(probes)


@cache
def case(name):
    """A fitted model, probes, their codes, and the model's own probabilities or values."""
    (model, n_classes), seed = MODELS[name], list(MODELS).index(name)
    frame, signal = make_table(rng := np.random.default_rng(seed))
    y = np.exp(signal / 4)
    if n_classes:
        labels = [TEXTS, [3, 7, 8, 10, 11], [False, True, 2, 3, 4]][seed % 3][:n_classes]
        y = np.array(labels)[signal.argsort().argsort() * n_classes // len(signal)]
    model = clone(model).set_params(random_state=seed)
    if hasattr(model, "n_estimators"):
        model.set_params(n_estimators=25 if model.get_params()["max_depth"] != 1 else 80)
    probes = make_probes(rng, model.fit(frame, y), frame)
    expected = model.predict_proba(probes) if n_classes else model.predict(probes)[:, None]
    return model, probes, runtimes.codes_of(model, probes), expected


def assert_agrees(found, expected, tolerance=1e-9):
    assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    # In float32 a near tie can go either way.
    best = np.sort(expected, axis=1)[:, -2:]
    is_clear = (best[:, -1] - best[:, 0] > tolerance) | (tolerance == 1e-9)
    assert_array_equal(found.argmax(axis=1)[is_clear], expected.argmax(axis=1)[is_clear])


@every_model
def test_c(name):
    model, _, codes, expected = case(name)
    assert_agrees(runtimes.run_c(model, codes), expected)
    with np.errstate(over="ignore"):
        single = codes.astype(np.float32)
    output = "probabilities" if is_classifier(model) else "prediction"
    expected = model._fitted.core.evaluate(single, None, output, 1)
    assert_agrees(runtimes.run_c(model, single), expected, 1e-4)


@pytest.mark.parametrize("dialect", runtimes.DIALECTS)
@every_model
def test_sql(name, dialect):
    model, probes, _, expected = case(name)
    found = runtimes.run_sql(model, probes, dialect)
    labels = found.pop("prediction") if is_classifier(model) else None
    if name == "card":
        assert_array_equal(found.pop("points"), model.points(probes))
    assert_agrees(found.to_numpy(), expected)
    if labels is not None:
        assert list(found) == [f"probability_{index}" for index in range(model.n_classes_)]
        assert_array_equal(labels, model.predict(probes))


@pytest.mark.parametrize("run", [runtimes.run_lightgbm, runtimes.run_treelite])
@every_model
def test_lightgbm_text(name, run):
    model, _, codes, expected = case(name)
    if name.startswith("R2"):
        with pytest.raises(ValueError, match="median"):
            model.to_lightgbm()
        return
    is_read_as_given = ~((codes != 0) & (np.abs(codes) < 2e-35)).any(axis=1)
    # treelite's own softmax is in float32.
    tolerance = 1e-6 if run is runtimes.run_treelite and expected.shape[1] > 2 else 1e-9
    assert_agrees(run(model, codes)[is_read_as_given], expected[is_read_as_given], tolerance)


def assert_onnx_agrees(model, probes, outputs, expected):
    assert_agrees(outputs[-1].reshape(expected.shape), expected)
    if is_classifier(model):
        assert_array_equal(outputs[0], model.predict(probes))


@every_model
def test_onnx(name):
    model, probes, codes, expected = case(name)
    assert_onnx_agrees(model, probes, runtimes.run_onnx(model.to_onnx(), [codes]), expected)


@every_model
def test_skl2onnx(name):
    model, probes, codes, expected = case(name)
    types, inputs = [], []
    for index, (_, column) in enumerate(probes.items()):
        is_text = column.dtype == object
        kind = data_types.StringTensorType if is_text else data_types.DoubleTensorType
        types.append((f"column_{index}", kind([None, 1])))
        if is_text:
            inputs.append(column.fillna("").to_numpy()[:, None])
        else:
            numbers = pd.Series(codes[:, index]) if column.dtype.kind == "M" else column
            inputs.append(numbers.to_numpy(float, na_value=np.nan)[:, None])
    graph = skl2onnx.convert_sklearn(model, initial_types=types)
    assert_onnx_agrees(model, probes, runtimes.run_onnx(graph, inputs), expected)
