"""The form in which X, y and the weights come never changes the model."""

import datetime as dt
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fixtures.samples import (
    assert_same_outputs,
    customers,
    every_kind,
    make,
    numbers,
    outputs,
    target,
    two_classes,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.class_weight import compute_sample_weight

import stumpwise
from stumpwise import AdaBoostClassifier
from stumpwise._data.sources import take_rows


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


ARRAY_FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read_only": read_only,
    "list": np.ndarray.tolist,
    "masked": np.ma.masked_array,
    "unnamed_frame": pd.DataFrame,
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_matrix,
} | {
    dtype: lambda X, dtype=dtype: X.astype(dtype)
    for dtype in ["f2", "f4", ">f8", "g", "i1", "i8", "u8", "O"]
}


@pytest.mark.parametrize("form", ARRAY_FORMS)
@pytest.mark.parametrize("kind", ["samme", "squared_error"])
def test_arrays_of_any_form(kind, form):
    X, signal = numbers()
    X, y = (X * 4).round().clip(0), target(make(kind), signal)
    given = ARRAY_FORMS[form](X)
    plain = make(kind).fit(X, y)
    assert_same_outputs(outputs(make(kind).fit(given, y), X), outputs(plain, X))
    assert_same_outputs(outputs(plain, given), outputs(plain, X))


def test_a_boolean_table():
    X, y = two_classes()
    as_numbers = make("samme").fit((X > 0) * 1.0, y)
    assert_same_outputs(outputs(make("samme").fit(X > 0, y), X > 0), outputs(as_numbers, X > 0))


def respelled(frame):
    """The same table with another category order, date unit and dtypes."""
    return frame.assign(
        plan=frame["plan"].cat.reorder_categories(["free", "small", "large"]),
        city=frame["city"].astype("category"),
        joined=frame["joined"].dt.as_unit("s"),
        visits=frame["visits"].astype("float32"),
    )


FRAME_FORMS = [
    respelled,
    pl.from_pandas,
    pa.Table.from_pandas,
    lambda frame: frame.astype(object),
    lambda frame: pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype),
]


@every_kind
def test_frames_of_any_library(kind):
    frame, signal = customers()
    y = target(make(kind), signal)
    model = make(kind, n_estimators=20).fit(frame, y)
    expected = outputs(model, frame)
    assert model.score(frame, y) > 0.3
    for form in FRAME_FORMS:
        other = make(kind, n_estimators=20).fit(form(frame), y)
        assert_array_equal(other.feature_names_in_, frame.columns)
        assert_same_outputs(outputs(other, frame), expected)
        assert_same_outputs(outputs(model, form(frame)), expected)
        assert_array_equal(model.predict(form(frame[:1])), expected["predict"][:1])


def test_a_time_zone_does_not_change_an_instant():
    moments = pd.date_range("2024-03-30", periods=48, freq="h", tz="UTC")
    y = np.arange(48) > 26
    model = AdaBoostClassifier().fit(pd.DataFrame({"at": moments}), y)
    elsewhere = pd.DataFrame({"at": moments.tz_convert("Europe/Oslo")})
    assert_array_equal(model.predict(elsewhere), y)
    assert_array_equal(model.predict(pl.from_pandas(elsewhere)), y)


def test_an_unseen_level_is_missing():
    X = pd.DataFrame({"city": ["a", "b", None] * 10})
    model = AdaBoostClassifier().fit(X, [0, 1, 1] * 10)
    scores = model.decision_function(pd.DataFrame({"city": ["new", None, "a"]}))
    assert scores[0] == scores[1] > 0 > scores[2]


def test_listed_codes_split_as_a_set():
    X = np.arange(60).reshape(-1, 1) % 6
    y = X[:, 0] % 2
    assert AdaBoostClassifier(n_estimators=1, categorical_features=[0]).fit(X, y).score(X, y) == 1
    assert AdaBoostClassifier(n_estimators=1).fit(X, y).score(X, y) < 0.7


def test_names_are_checked_and_then_forgotten():
    frame, signal = customers()
    model = make("squared_error").fit(frame, signal)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[frame.columns[::-1]])
    with pytest.raises(ValueError, match="income"):
        model.predict(frame.drop(columns="income"))
    assert not hasattr(model.fit(*numbers()), "feature_names_in_")


LABELS = {
    "bool": np.array([False, True]),
    "int8": np.array([-128, 0, 127], np.int8),
    "far_apart": np.array([-(2**63), 7, 2**63 - 1]),
    "uint64": np.array([1, 2**63, 2**64 - 1], np.uint64),
    "float32": np.array([-1, 1, 5], np.float32),
    "large_floats": np.array([-1e300, 0, 2e9]),
    "text": np.array(["", "nan", 'é"\n']),
    "digits": np.array(["1", "10", "2"]),
    "bytes": np.array([b"no", b"yes", b"\xff"]),
    "object_text": np.array(["a", "b", "c"], object),
    "object_ints": np.array([1, 2, 30], object),
    "object_bools": np.array([False, True], object),
    "dates": np.array(["2020-01-01", "2021-06-01"], "M8[D]"),
    "nanoseconds": np.array([1, 2, 10**18], "M8[ns]"),
    "durations": np.array([1, 60], "m8[s]"),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_come_back_as_given_and_from_a_file(name, tmp_path):
    labels = LABELS[name]
    X, signal = numbers()
    codes = np.digitize(signal, [-0.8, 0.8][: len(labels) - 1])
    model = make("samme").fit(X, labels[codes], X_val=X[:50], y_val=labels[codes[:50]])
    plain = make("samme").fit(X, codes, X_val=X[:50], y_val=codes[:50])
    assert_array_equal(model.classes_, labels, strict=True)
    assert_array_equal(model.predict(X), labels[plain.predict(X)], strict=True)
    model.save(tmp_path / "model.json")
    assert_same_outputs(outputs(stumpwise.load(tmp_path / "model.json"), X), outputs(model, X))


def test_labels_that_a_file_cannot_hold_still_fit(tmp_path):
    X, y = two_classes()
    days = np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)])
    model = make("samme").fit(X, days[y])
    assert_array_equal(model.predict(X), days[make("samme").fit(X, y).predict(X)])
    with pytest.raises(ValueError, match="cannot hold labels"):
        model.save(tmp_path / "model.json")


TEXT_COLUMNS = {
    "list": list,
    "tuple": tuple,
    "numpy": np.array,
    "pandas": lambda y: pd.Series(y, index=np.arange(len(y))[::-1]),
    "pandas_object": lambda y: pd.Series(y, dtype=object),
    "pandas_category": lambda y: pd.Series(pd.Categorical(y, ["z", "unused", "rare", "a"])),
    "pandas_array": pd.Categorical,
    "polars": pl.Series,
    "polars_category": lambda y: pl.Series(y, dtype=pl.Categorical),
    "polars_enum": lambda y: pl.Series(y, dtype=pl.Enum(["z", "unused", "rare", "a"])),
    "arrow": pa.array,
    "arrow_chunks": lambda y: pa.chunked_array([y[:9], y[9:]]),
    "arrow_dictionary": lambda y: pa.array(y).dictionary_encode(),
}


@pytest.mark.parametrize("n_rows", [20, 3000])
@pytest.mark.parametrize("form", TEXT_COLUMNS)
def test_text_labels_in_any_container(form, n_rows):
    X, codes = two_classes(n_rows)
    codes = codes * 2
    codes[-3] = 1
    y = [["a", "rare", "z"][code] for code in codes]
    model = make("gentle").fit(X, TEXT_COLUMNS[form](y))
    assert model.classes_.tolist() == ["a", "rare", "z"]
    assert_array_equal(model.predict_proba(X), make("gentle").fit(X, codes).predict_proba(X))
    with pytest.raises(ValueError, match="missing label"):
        model.fit(X, TEXT_COLUMNS[form]([*y[:-1], None]))


@pytest.mark.parametrize("dtype", ["Int64", "category", "int64[pyarrow]"])
def test_whole_number_labels_stay_whole(dtype):
    X, y = two_classes(3000)
    model = make("samme").fit(X, pd.Series(y * 5, dtype=dtype))
    assert_array_equal(model.predict(X), make("samme").fit(X, y * 5).predict(X), strict=True)


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pa.array, read_only])
def test_values_and_weights_in_any_container(form):
    X, y = numbers()
    weights = np.arange(len(y)) % 3
    expected = make("huber").fit(X, y, weights * 1.0).predict(X)
    assert_array_equal(make("huber").fit(X, form(y), form(weights)).predict(X), expected)


def test_vanishing_weights_keep_their_ratios():
    X, y = two_classes()
    weights = 1.0 + np.arange(len(y)) % 3
    tiny, plain = (make("samme").fit(X, y, weights * scale) for scale in (1e-300, 1))
    assert_allclose(tiny.estimator_weights_, plain.estimator_weights_)


def test_a_column_of_labels_warns():
    X, y = two_classes()
    with pytest.warns(DataConversionWarning):
        model = make("samme").fit(X, pd.DataFrame({"y": y}))
    assert_same_outputs(outputs(model, X), outputs(make("samme").fit(X, y), X))


@pytest.mark.parametrize("class_weight", ["balanced", {"no": 0.5, "yes": 4}, {"yes": 3}])
@pytest.mark.parametrize("kind", ["samme", "gentle", "logit", "log_loss", "robust"])
def test_class_weight_sets_the_starting_weights(kind, class_weight):
    X, signal = numbers()
    y = np.where(signal > 1, "yes", "no")
    weighted = make(kind).fit(X, y, compute_sample_weight(class_weight, y))
    model = make(kind, class_weight=class_weight).fit(X, y)
    assert_allclose(model.predict_proba(X), weighted.predict_proba(X), atol=1e-8)


def test_balanced_counts_the_sample_weights():
    X, y = two_classes()
    weights = np.where(y, 9.0, 1.0) * (1 + np.arange(len(y)) % 3)
    model = make("samme", class_weight="balanced").fit(X, y, weights)
    assert_allclose(np.bincount(y, model.row_weights(X, y, weights, n_rounds=0)), [0.5, 0.5])


@pytest.mark.parametrize("kind", ["samme", "log_loss"])
def test_sparse_columns_of_any_fill_value_beside_others(kind):
    X, signal = numbers(2000, 6)
    X = np.where(np.abs(X) < 1.3, [0, np.nan, -1, 0, 0, 7], X.round(1))
    dense = pd.DataFrame(X).astype({3: bool}).assign(town=["Ely", "Rye"] * 1000).rename(columns=str)
    fills = {"0": 0.0, "1": np.nan, "2": -1.0, "3": False, "5": 0.0}
    frame = dense.astype({k: pd.SparseDtype(dense[k].dtype, fill) for k, fill in fills.items()})
    model, expected = (make(kind, max_depth=3).fit(table, signal > 0) for table in (frame, dense))
    assert_same_outputs(outputs(model, frame), outputs(expected, dense))
    assert_same_outputs(outputs(model, frame[:3]), outputs(expected, dense[:3]))


def test_a_sparse_frame_is_never_made_dense():
    # Dense, it would take 8 GB.
    column = pd.arrays.SparseArray(np.arange(10**6) % 10**4 == 0, fill_value=False).astype(float)
    frame = pd.DataFrame(dict.fromkeys(range(1000), column), copy=False)
    tracemalloc.start()
    model = make("samme").fit(frame, np.asarray(column) > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and model.predict(frame).sum() == 100


def test_a_frame_with_very_many_columns_of_one_block():
    X, signal = numbers(50, 700)
    frame = pd.DataFrame(X).astype({0: np.float32}).iloc[::-1]
    model, expected = (make("samme").fit(own, signal > 0) for own in (frame, frame.to_numpy()))
    assert_same_outputs(outputs(model, frame), outputs(expected, frame.to_numpy()))


@pytest.mark.parametrize("n_rows", [8, 36, 3000])
@pytest.mark.parametrize("dtype", [pl.String, pl.Binary, pl.Categorical, "enum"])
def test_arrow_string_views_as_columns_and_labels(dtype, n_rows):
    levels = [f"a level with the number {index}" for index in range(200)]
    values = [*levels[:3], None] * (n_rows // 4)
    column = pl.Series(values).cast(pl.Enum(levels) if dtype == "enum" else dtype)
    frame = pl.DataFrame({"x": column, "y": ["a", "b", "b", "a"] * (n_rows // 4)})
    table = frame.to_arrow(compat_level=pl.CompatLevel.newest())
    assert table["y"].type == pa.string_view()
    model = make("samme", max_depth=3).fit(table.select(["x"]), table["y"])
    assert model.predict(table.select(["x"])).tolist() == frame["y"].to_list()
    labels = pd.Series(table["y"], dtype=pd.ArrowDtype(pa.string_view()))
    assert model.score(table.select(["x"]), labels) == 1
    assert take_rows(table, [1]).to_pylist() == frame[1].to_dicts()


@pytest.mark.parametrize(
    "level", ["<duration abc>", "<duration 5s>", "<number 5>", "<datetime 1T>"]
)
def test_text_that_is_spelled_like_another_kind_of_level_stays_text(level):
    for other in "b", "0", "<time 1s>":
        model = make("samme").fit(pd.DataFrame({"x": [level, other] * 5}), [0, 1] * 5)
        assert {level, other} < set(model.shape_functions()["label"])
        assert any(text in model.describe() for text in (level, other))
        assert len(model.predict(pd.DataFrame({"x": [level, level, "new"]}))) == 3
