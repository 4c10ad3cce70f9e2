"""Model files, pickles and copies."""

import copy
import json
import pickle
from functools import cache
from random import Random

import joblib
import numpy as np
import pandas as pd
import pytest
from fixtures.samples import (
    FOLDER,
    assert_same_outputs,
    customers,
    every_kind,
    make,
    outputs,
    target,
    two_classes,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

import stumpwise

FRAME, SIGNAL = customers()
CHECKED_IN = FOLDER / "model_v1.json"


def fitted(kind, **params):
    model = make(kind, **params)
    return model.fit(FRAME, target(model, SIGNAL))


def reloaded(model, folder):
    model.save(folder / "model.json")
    return stumpwise.load(str(folder / "model.json"))


def public_state(model):
    state = {name: value for name, value in vars(model).items() if not name.startswith("_")}
    return state | {"importances": model.feature_importances_}


@every_kind
def test_every_copy_is_the_same_bit_for_bit(kind, tmp_path):
    model = fitted(kind)
    joblib.dump(model, tmp_path / "model.joblib")
    copies = [
        reloaded(model, tmp_path),
        joblib.load(tmp_path / "model.joblib", mmap_mode="r"),
        copy.deepcopy(model),
        clone(model).fit(FRAME, target(model, SIGNAL)),
        *(pickle.loads(pickle.dumps(model, protocol)) for protocol in (0, 5)),
    ]
    for other in copies:
        assert type(other) is type(model)
        assert_equal(public_state(other), public_state(model))
        assert_same_outputs(outputs(other, FRAME), outputs(model, FRAME))


@every_kind
def test_a_file_from_rust_needs_no_python_metadata(kind, tmp_path):
    model, path = fitted(kind), tmp_path / "model.json"
    model.save(path)
    file = json.loads(path.read_bytes())
    file["model"]["metadata"] = None
    path.write_text(json.dumps(file))
    loaded = stumpwise.load(path)
    assert_same_outputs(outputs(loaded, FRAME), outputs(model, FRAME))
    refitted = clone(loaded).fit(FRAME, target(model, SIGNAL))
    assert_same_outputs(outputs(refitted, FRAME), outputs(model, FRAME))


@pytest.mark.parametrize(
    "params",
    [
        {"class_weight": {np.int64(0): 2.5}, "monotonic_cst": {"income": 1}},
        {"categorical_features": np.array([1]), "random_state": np.random.RandomState(0)},
        {"estimator": DecisionTreeClassifier(max_depth=2), "subsample": np.float32(0.5)},
        {"categorical_features": pd.Index(["visits"]), "max_features": "sqrt"},
    ],
)
def test_saved_parameters_fit_the_same_model(params, tmp_path):
    model = make("samme", **params).fit(FRAME, (SIGNAL > 0) * 1)
    refitted = clone(reloaded(model, tmp_path)).fit(FRAME, (SIGNAL > 0) * 1)
    assert_same_outputs(outputs(refitted, FRAME), outputs(model, FRAME))


class Shallow(stumpwise.AdaBoostClassifier):
    def __init__(self, rounds=3):
        self.rounds = rounds
        super().__init__(n_estimators=rounds)


def test_a_subclass_with_its_own_parameters(tmp_path):
    X, y = two_classes()
    loaded = reloaded(Shallow().fit(X, y), tmp_path)
    assert (type(loaded), len(loaded)) == (stumpwise.AdaBoostClassifier, 3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@every_kind
@pytest.mark.parametrize(("X", "y"), [([[1]], [1]), ([[1], [1]], [0, 1]), ([[None], [2]], [0, 1])])
def test_the_smallest_models(kind, X, y, tmp_path):
    model = make(kind).fit(X, y)
    expected = outputs(model, X)
    assert np.isfinite(expected["predict"]).all()
    assert_same_outputs(outputs(reloaded(model, tmp_path), X), expected)


def test_the_checked_in_file_of_version_1():
    cases = json.loads((FOLDER / "model_v1_predictions.json").read_bytes())
    rows = pd.DataFrame(cases["rows"])
    rows["joined"] = pd.to_datetime(rows["joined"])
    model = stumpwise.load(CHECKED_IN)
    assert_array_equal(model.feature_names_in_, rows.columns)
    for name, values in outputs(model, rows).items():
        assert values.tolist() == cases[name]


def test_a_checked_in_file_of_version_2():
    model = stumpwise.load(FOLDER / "model_v2.json")
    rows = pd.DataFrame(
        {"size": ["small", "large", "small"], "longitude": [151.20927, 151.20927, 151.20929]}
    )
    assert model.predict_proba(rows)[:, 1].tolist() == [
        0.04991696856197561,
        0.514138884403216,
        0.381560955945569,
    ]
    assert_allclose(model.history_["edge"], 0.5 - model.estimator_errors_)
    assert "size <= small" in model.describe()
    assert "longitude <= 151.20928" in model.describe()


def test_a_checked_in_file_of_version_3():
    model = stumpwise.load(FOLDER / "model_v3.json")
    assert model.predict([[1], [6]]).tolist() == [1.6995162692058066, 2.9317983970355597]
    assert (model.used_features_.tolist(), model.stop_reason_) == ([1], "callback")
    assert (model.loss, model.power, model.interaction_cst) == ("tweedie", 1.25, [[0, 1], [2]])


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({"scoring": "r2", "power": 1.1}, 1),
        ({"loss": "tweedie", "power": 1.25}, 3),
        ({"interaction_cst": [[0, 1]]}, 3),
        ({"interaction_cst": 2}, 3),
        ({"min_samples_split": 0.5}, 3),
        ({"min_impurity_decrease": 0.1}, 3),
    ],
)
def test_later_parameters_come_back_in_the_oldest_version_that_holds_them(
    settings, version, tmp_path
):
    make("squared_error", **settings).fit([[0, 1], [1, 0]] * 9, [1, 2] * 9).save(
        path := tmp_path / "m.json"
    )
    file = json.loads(path.read_text())
    assert (
        file["version"] == version and settings.items() <= stumpwise.load(path).get_params().items()
    )
    # As from Rust, which writes no parameters of Python's.
    file["model"]["metadata"] = None
    path.write_text(json.dumps(file))
    assert (settings.items() <= stumpwise.load(path).get_params().items()) == (version == 3)


def test_a_pickle_holds_the_versioned_format():
    pickled = pickle.dumps(fitted("samme"))
    with pytest.raises(ValueError, match="newer"):
        pickle.loads(pickled.replace(b'"version":1', b'"version":9'))


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    resource = pytest.importorskip("resource")
    path, model = tmp_path / "model.json", fitted("samme")
    path.write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])
    assert len(reloaded(model, tmp_path)) == len(model)


def test_a_path_that_does_not_exist(tmp_path):
    for use in (stumpwise.load, fitted("samme").save):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            use(tmp_path / "nowhere" / "model.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":99', "newer"),
        ('"format":"stumpwise"', '"format":"other"', "format"),
        ('"children":[1,', '"children":[0,', "cycle"),
        ('"children":[1,', '"children":[99,', "child that does not exist"),
        ('"feature":', '"feature":9', "feature that does not exist"),
        ('"classes":["', '"classes":["more","', "classes"),
        ('"estimator":"AdaBoostClassifier"', '"estimator":"os.system"', "metadata"),
        ('"classes_dtype":"', '"classes_dtype":"V9,', "metadata"),
        ('"n_jobs":null', '"n_jobs":"all"', "n_jobs"),
    ],
)
def test_a_damaged_file_names_the_cause(old, new, message, tmp_path):
    (tmp_path / "m").write_text(CHECKED_IN.read_text("utf-8").replace(old, new, 1), "utf-8")
    with pytest.raises(ValueError, match=message):
        stumpwise.load(tmp_path / "m")


def test_a_file_that_is_cut_off(tmp_path):
    whole = CHECKED_IN.read_bytes().rstrip()
    for end in range(0, len(whole), 97):
        (tmp_path / "m").write_bytes(whole[:end])
        with pytest.raises(ValueError, match="cut off"):
            stumpwise.load(tmp_path / "m")


def test_a_file_that_is_not_a_model(tmp_path):
    for content in [b"[" * 100_000, b"null", pickle.dumps(1), CHECKED_IN.read_bytes() + b"x"]:
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(ValueError, match="not a usable"):
            stumpwise.load(tmp_path / "m")


def places(node):
    """Yield each container of a JSON value with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@cache
def file_of(kind, folder):
    fitted(kind, n_estimators=2, max_depth=2).save(folder / kind)
    return (folder / kind).read_bytes()


def rows_for(model):
    """Rows that suit any model, whatever a mutation did to its columns."""
    rows = np.full((2, model.n_features_in_), np.nan)
    return pd.DataFrame(rows, columns=getattr(model, "feature_names_in_", None))


ODD_VALUES = [
    None,
    True,
    0,
    1,
    -1,
    2,
    2**32,
    2**64 - 1,
    0.5,
    1e308,
    -1e308,
    5e-324,
    "",
    "O",
    [],
    {},
]


@settings(max_examples=1000)
@given(
    st.sampled_from(["samme", "sklearn_scale", "mh", "r2", "robust", "log_loss", "huber"]),
    st.integers(0, 2**32).map(Random),
)
def test_a_mutated_file_is_refused_or_predicts_finite_values(tmp_path_factory, kind, random):
    folder = tmp_path_factory.getbasetemp()
    file = json.loads(file_of(kind, folder))
    for _ in range(random.choice([1, 1, 2])):
        spots = list(places(file))
        (node, key), (other, other_key) = random.choice(spots), random.choice(spots)
        if random.random() < 0.2:
            del node[key]
        else:
            node[key] = copy.deepcopy(random.choice([*ODD_VALUES, *[other[other_key]] * 4]))
    (folder / "mutated").write_text(json.dumps(file))
    try:
        model = stumpwise.load(folder / "mutated")
    except ValueError as error:
        assert "not a usable stumpwise model" in str(error)
        return
    features = file["model"]["features"]
    is_same_table = features == json.loads(file_of(kind, folder))["model"]["features"]
    for name, values in outputs(model, FRAME[:20] if is_same_table else rows_for(model)).items():
        assert (name == "predict" and hasattr(model, "classes_")) or np.isfinite(values).all()
    assert np.isfinite(model.feature_importances_).all()


@every_kind
def test_a_warm_start_equals_one_fit_also_from_a_file(kind, tmp_path):
    params = {"error_goal": 0.2} if kind == "robust" else {}
    whole = fitted(kind, n_estimators=20, **params)
    first = fitted(kind, warm_start=True, **params)
    for model in (reloaded(first, tmp_path), first):
        model.set_params(n_estimators=20).fit(FRAME, target(model, SIGNAL))
        assert_allclose(model.estimator_weights_, whole.estimator_weights_, rtol=1e-7)
        for name, values in outputs(model, FRAME).items():
            assert_allclose(values, getattr(whole, name)(FRAME), atol=1e-6)


@pytest.mark.parametrize(
    ("params", "n_classes", "message"),
    [
        ({"n_estimators": 2}, 3, "n_estimators"),
        ({"algorithm": "gentle"}, 3, "warm_start needs the same algorithm"),
        ({}, 4, "warm_start needs the same classes"),
        ({"categorical_features": ["visits"]}, 3, "warm_start needs the same categorical"),
    ],
)
def test_a_warm_start_refuses_another_problem(params, n_classes, message):
    model = fitted("samme", warm_start=True).set_params(**params)
    with pytest.raises(ValueError, match=message):
        model.fit(FRAME, np.arange(len(FRAME)) % n_classes)


def test_a_file_past_the_limit_on_size_is_refused_unread(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(2**32 + 1)  # A hole, which takes no room on the disk.
    with pytest.raises(ValueError, match="4294967297 bytes is over the limit of 4294967296"):
        stumpwise.load(path)
