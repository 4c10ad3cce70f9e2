"""The input layer: every form of a table gives the same buffers, or an error that says why not."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import estimator_checks

from stumpwise._data.features import read_training
from stumpwise._data.reader import Reader
from stumpwise._data.sources import column_names, count_rows, take_rows
from stumpwise._data.table import Feature, SparseColumn

NAN = np.nan


def pandas_frame(dtype):
    return lambda values: pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def polars_frame(dtype=None):
    return lambda values: pl.DataFrame({"x": pl.Series(values, dtype=dtype)})


def arrow_table(dtype=None):
    return lambda values: pa.table({"x": pa.array(values, dtype)})


def arrow_chunks(values, null_encoding="mask"):
    parts = [pa.array(part, pa.array(values).type) for part in (values[:1], values[1:])]
    return pa.table({"x": pa.chunked_array([p.dictionary_encode(null_encoding) for p in parts])})


def reversed_categories(values):
    column = pd.Categorical(values)
    return pd.DataFrame({"x": column.reorder_categories(column.categories[::-1])})


ANY_TYPE = [
    pandas_frame(object),
    pandas_frame(None),
    polars_frame(),
    arrow_table(),
    lambda values: pa.RecordBatch.from_pydict({"x": values}),
    lambda values: arrow_table()(values).to_pandas(types_mapper=pd.ArrowDtype),
    lambda values: nw.from_native(polars_frame()(values)),
]
DECLARED = [
    reversed_categories,
    arrow_chunks,
    lambda values: arrow_chunks(values, null_encoding="encode"),
]
MOMENT = datetime(2021, 11, 7, 6, 30, 1, 123000)
MOMENT_SECONDS = 1636266601 + 0.123
UNITS = ["ms", "us", "ns"]
# The values, their kind, their numbers, and further forms in which they may come.
COLUMNS = {
    "integers": (
        [3, None, -1],
        "number",
        [3, NAN, -1],
        [pandas_frame("Int8"), pandas_frame("Sparse[float]"), polars_frame(pl.Int128)],
    ),
    "floats": ([0.5, None, np.inf], "number", [0.5, NAN, np.inf], [pandas_frame("Float32")]),
    "booleans": ([True, None, False], "number", [1, NAN, 0], [pandas_frame("boolean")]),
    "decimals": ([Decimal("0.35"), None, Decimal("1.15")], "number", [0.35, NAN, 1.15], []),
    "dates": (
        [date(1970, 1, 2), None, date(1969, 12, 31)],
        "datetime",
        [86400, NAN, -86400],
        [pandas_frame("period[D]"), pandas_frame("datetime64[s]"), arrow_table(pa.date64())],
    ),
    "datetimes": (
        [MOMENT, None, datetime(1969, 12, 31, 23, 59, 59, 900000)],
        "datetime",
        [MOMENT_SECONDS, NAN, -1 + 0.9],
        [pandas_frame(f"datetime64[{unit}]") for unit in UNITS]
        + [polars_frame(pl.Datetime(unit)) for unit in UNITS],
    ),
    "zoned": (
        [MOMENT.replace(tzinfo=UTC).astimezone(ZoneInfo("Asia/Tokyo")), None],
        "datetime_utc",
        [MOMENT_SECONDS, NAN],
        [pandas_frame("datetime64[ns, America/New_York]"), arrow_table(pa.timestamp("ms", "UTC"))],
    ),
    "durations": (
        [timedelta(days=1, milliseconds=7), None, timedelta(seconds=-3)],
        "duration",
        [86400.007, NAN, -3],
        [pandas_frame("timedelta64[ns]"), polars_frame(pl.Duration("ms"))],
    ),
    "times": (
        [time(1, 0, 0, 250000), None, time(0)],
        "time",
        [3600.25, NAN, 0],
        [arrow_table(pa.time32("ms"))],
    ),
}
TEXT_FORMS = [
    *ANY_TYPE,
    *DECLARED,
    pandas_frame("string[python]"),
    pandas_frame("string[pyarrow]"),
    polars_frame(pl.Categorical),
    polars_frame(pl.Enum(["unused", "new", "b", "", "a"])),
    arrow_table(pa.string_view()),
    arrow_table(pa.dictionary(pa.uint8(), pa.string())),
]
# Short and long columns take different paths.
short_and_long = pytest.mark.parametrize("repeats", [1, 600])


def reader_for(X, categorical_features="from_dtype"):
    _, features = read_training(X, categorical_features)
    return Reader(features, range(len(features)), "Model")


def only_column(table):
    [column] = table if isinstance(table, list) else table.T
    return column.dense() if isinstance(column, SparseColumn) else column


def decode(codes, feature):
    return [feature.levels[code] if code >= 0 else None for code in codes]


@short_and_long
@pytest.mark.parametrize("name", COLUMNS)
def test_every_form_gives_the_same_numbers(name, repeats):
    values, kind, expected, forms = COLUMNS[name]
    reader = Reader([Feature("x", kind)], [0], "Model")
    for form in ANY_TYPE + DECLARED + forms:
        X = form(values * repeats)
        table, features = read_training(X, None)
        assert features == [Feature("x", kind)]
        assert_array_equal(only_column(table), expected * repeats)
        assert_array_equal(only_column(reader.read(X)), expected * repeats)


@short_and_long
@pytest.mark.parametrize("name", COLUMNS)
def test_every_form_gives_the_same_levels(name, repeats):
    values, _, _, forms = COLUMNS[name]
    [codes], [feature] = read_training(pandas_frame(object)(values), ["x"])
    assert [code < 0 for code in codes] == [value is None for value in values]
    assert len(feature.levels) == len(values) - 1
    assert all(isinstance(level, str) or np.isfinite(level) for level in feature.levels)
    reader = Reader([feature], [0], "Model")
    for form in ANY_TYPE + DECLARED + forms:
        X = form(values * repeats)
        [other_codes], [other] = read_training(X, ["x"])
        assert decode(other_codes, other) == decode(codes, feature) * repeats
        assert_array_equal(reader.read(X)[0], np.tile(codes, repeats))


@short_and_long
@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_is_matched_by_value(form, repeats):
    values = ["b", None, "a", "", "new"] * repeats
    [codes], [feature] = read_training(form(values), "from_dtype")
    assert decode(codes, feature) == values
    reader = Reader([Feature("x", "category", ("", "a", "b"))], [0], "Model")
    X = form(values)
    for _ in range(2):
        assert_array_equal(reader.read(X)[0], [2, -1, 1, 0, -2] * repeats)


@pytest.mark.parametrize("form", [*ANY_TYPE, *DECLARED, polars_frame(pl.Categorical)])
def test_many_levels_that_appear_late(form):
    values = ["common"] * 2000 + [f"id{row}" if row % 7 else None for row in range(3000)]
    [codes], [feature] = read_training(form(values), "from_dtype")
    assert decode(codes, feature) == values
    reader = Reader([feature], [0], "Model")
    assert_array_equal(reader.read(form(values[::-1]))[0], codes[::-1])
    assert_array_equal(reader.read(form(values)[2500:2600])[0], codes[2500:2600])


def test_uuids_and_bytes_are_text():
    _, features = read_training([[UUID(int=1), b"a"]], "from_dtype")
    assert [feature.levels for feature in features] == [(str(UUID(int=1)),), ("a",)]


@short_and_long
def test_large_identifiers_stay_apart(repeats):
    values = [2**60, None, 2**60 + 1] * repeats
    for form in [pandas_frame("Int64"), pandas_frame(object), polars_frame(), arrow_table()]:
        [codes], [feature] = read_training(form(values), [0])
        assert decode(codes, feature) == values
    _, [feature] = read_training(np.array([[2**63], [2**63 + 1]] * repeats, np.uint64), [0])
    assert feature.levels == (f"<number {2**63}>", f"<number {2**63 + 1}>")


@short_and_long
def test_numeric_arrays_with_listed_categories(repeats):
    X = np.array([[0, 5], [2, 7]] * repeats)
    table, features = read_training(X, [False, True])
    assert features == [Feature(None, "number"), Feature(None, "category", (5, 7))]
    assert np.shares_memory(table[0], X)
    assert_array_equal(table[1], [0, 1] * repeats)
    rows = np.array([[0, 7.0], [0, NAN], [0, 5.5]] * repeats)
    assert_array_equal(Reader(features, [1], "Model").read(rows)[1], [1, -1, -2] * repeats)


def test_intervals_match_with_and_without_gaps():
    reader = reader_for(pd.DataFrame({"x": pd.cut([1, 7], [0, 5, 10])}))
    binned = pd.cut([7, NAN, 1], [0, 5, 10])
    for column in (binned, pd.arrays.IntervalArray(list(binned))):
        assert_array_equal(reader.read(pd.DataFrame({"x": column}))[0], [1, -1, 0])


def test_the_repeated_hour_of_autumn_is_two_hours():
    first = datetime(2021, 11, 7, 1, 30, tzinfo=ZoneInfo("America/New_York"))
    [seconds], _ = read_training([[first], [first.replace(fold=1)]], "from_dtype")
    assert seconds[1] - seconds[0] == 3600


def test_rows_of_mixed_types():
    rows = [[1.5, "a", np.datetime64("1970-01-02")], [pd.NA, NAN, pd.NaT], [2, "b", None]]
    for X in (rows, np.array(rows, dtype=object)):
        table, features = read_training(X, "from_dtype")
        assert [feature.kind for feature in features] == ["number", "category", "datetime"]
        assert_array_equal(table, [[1.5, NAN, 2], [0, -1, 1], [86400, NAN, NAN]])
    assert_array_equal(read_training([[1.5, "a"], [2, NAN]], "from_dtype")[0], [[1.5, 2], [0, -1]])
    assert read_training(np.array([["a"], ["b"]]), "from_dtype")[1][0].levels == ("a", "b")


@short_and_long
@pytest.mark.parametrize("trained", [[1.5], ["a"], [MOMENT], pd.Categorical([1])])
def test_a_column_of_nulls_is_missing_whatever_its_dtype(trained, repeats):
    _, [feature] = read_training(pd.DataFrame({"x": trained}), "from_dtype")
    dtypes = [float, object, "str", "Int64", "M8[ns]", pd.CategoricalDtype(["z"])]
    forms = [*map(pandas_frame, dtypes), polars_frame(), arrow_table(), arrow_table(pa.string())]
    forms += map(polars_frame, [pl.String, pl.Categorical, pl.Date, pl.Boolean])
    for form in forms:
        column = only_column(Reader([feature], [0], "Model").read(form([None] * repeats)))
        assert_array_equal(column, [-1 if feature.kind == "category" else NAN] * repeats)


@short_and_long
@pytest.mark.parametrize("categorical_features", ["from_dtype", ["x"]])
@pytest.mark.parametrize(
    ("trained", "given"),
    [(1, "1"), ("1", 1), (MOMENT, str(MOMENT)), (MOMENT, 1.0), (MOMENT, MOMENT.astimezone(UTC))],
)
def test_a_change_of_kind_names_the_column(trained, given, categorical_features, repeats):
    reader = reader_for(pd.DataFrame({"x": [trained]}), categorical_features)
    for form in [*ANY_TYPE, reversed_categories]:
        with pytest.raises(ValueError, match=r"column 'x'.*but held .* in training"):
            reader.read(form([given] * repeats))


@pytest.mark.parametrize(
    ("X", "categorical_features", "error", "message"),
    [
        (pd.DataFrame({"x": ["a"]}), None, ValueError, "'x'.*categorical_features='from_dtype'"),
        (pd.DataFrame({"x": [1.5, "?"]}), [], ValueError, "'x'.*mixes numbers and text"),
        (pd.DataFrame({"x": ["?", 1.5]}), [], ValueError, "'x'.*mixes numbers and text"),
        (pd.DataFrame({"x": [1j]}), [], ValueError, "'x'.*Complex data"),
        (pl.DataFrame({"x": [[1, 2]]}), [], TypeError, "'x'.*not 'list'"),
        (pa.table({"x": [{"a": 1}]}), [], TypeError, "'x'.*not 'dict'"),
        (pl.LazyFrame({"x": [1]}), [], TypeError, "lazy frame"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), [], ValueError, "duplicate column names"),
        (pd.DataFrame([[1, 2]], columns=["x", 0]), [], TypeError, "string names"),
        (pd.DataFrame({"x": []}), [], ValueError, "0 sample"),
        (pd.Series([1, 2]), [], ValueError, "Reshape your data"),
        (np.zeros((2, 2, 2)), [], ValueError, "dim 3"),
        ([[1, 2], [3]], [], ValueError, "equal length"),
        (sparse.eye(2), [0], ValueError, "sparse X"),
        (sparse.eye(2) * 1j, [], ValueError, "Complex data"),
        (pd.DataFrame({"x": [1]}), ["y"], ValueError, r"\['y'\], which are not columns"),
        (pd.DataFrame({"x": [1]}), "x", ValueError, "categorical_features must be"),
        ([[1]], ["x"], ValueError, "no column names"),
        ([[1]], [1], ValueError, "from 0 to 0"),
        ([[1]], [True, False], ValueError, "mask of length 2"),
    ],
)
def test_bad_tables_are_refused(X, categorical_features, error, message):
    with pytest.raises(error, match=message):
        read_training(X, categorical_features)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "?"])
def test_arrays_are_borrowed(dtype):
    X = np.arange(24).reshape(4, 6).astype(dtype)[::-1, ::2]
    X.flags.writeable = False
    for table in (read_training(X, "from_dtype")[0], reader_for(X).read(X)):
        assert np.shares_memory(table, X)
        assert table.dtype == ("u1" if dtype == "?" else dtype)
        assert_array_equal(table, X)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_other_arrays_are_converted():
    clean = np.arange(6.0).reshape(3, 2)
    packed = np.zeros((3, 2), dtype=[("pad", "u1"), ("value", "f8")])
    packed["value"] = clean
    others = [clean.astype(dtype) for dtype in ("f2", "u8", np.longdouble, ">f8", ">i4")]
    for X in [*others, packed["value"], np.matrix(clean), clean.tolist()]:
        for table in (read_training(X, "from_dtype")[0], reader_for(clean).read(X)):
            assert type(table) is np.ndarray
            assert table.dtype in (np.float64, np.int32)
            assert table.flags.aligned
            assert_array_equal(table, clean)
    masked = np.ma.masked_equal([[1, 2]], 2)
    assert_array_equal(reader_for(clean).read(masked), [[1, NAN]])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, bool])
def test_sparse_formats(layout, dtype):
    dense = np.array([[0, 2, 0], [3, 0, 1]]).astype(dtype)
    X = sparse.coo_array(dense).asformat(layout)
    tables = read_training(X, "from_dtype")[0], reader_for(dense).read(X)
    assert [table[0] for table in tables] == ["csc", "csc" if layout == "csc" else "csr"]
    for form, n_rows, n_columns, indptr, indices, data in tables:
        assert indptr.dtype == indices.dtype
        assert data.dtype in (np.float32, np.float64)
        rebuilt = getattr(sparse, f"{form}_array")((data, indices, indptr), (n_rows, n_columns))
        assert_array_equal(rebuilt.toarray(), dense)


def test_untidy_sparse_input_is_tidied_in_a_copy():
    X = sparse.csc_matrix(([1.0, 2.0, 4.0], [1, 0, 1], [0, 3]), shape=(2, 1))
    (*_, indptr, indices, data), _ = read_training(X, "from_dtype")
    assert [indptr.tolist(), indices.tolist(), data.tolist()] == [[0, 2], [0, 1], [2, 5]]
    assert [X.indices.tolist(), X.data.tolist()] == [[1, 0, 1], [1, 2, 4]]
    with pytest.raises(ValueError, match=r"column 0 .* sparse matrix cannot hold"):
        reader_for([["a"]]).read(X)


def test_unused_columns_are_not_read():
    features = [Feature("a", "number"), Feature("b", "number")]
    X = pd.DataFrame({"a": [{}, {}], "b": [1, 2]})
    skipped, column = Reader(features, [1], "Model").read(X)
    assert skipped is None
    assert_array_equal(column, [1, 2])
    assert len(Reader(features, [], "Model").read(X)[0]) == 2


def test_names_on_one_side_only_warn():
    with pytest.warns(UserWarning, match="Model was fitted with feature names"):
        reader_for(pl.DataFrame({"x": [1]})).read(np.ones((1, 1)))
    with pytest.warns(UserWarning, match="Model was fitted without feature names"):
        reader_for([[1]]).read(pa.table({"x": [1]}))
    assert column_names(pa.table({"x": [1]})) == ["x"]
    assert column_names(pd.DataFrame([[1]])) is None
    assert column_names([[1]]) is None


def test_threads_share_a_reader():
    reader = Reader([Feature("x", "category", ("a", "b"))], [0], "Model")
    frames = [pandas_frame(pd.CategoricalDtype(list(order)))(["a", "b"]) for order in ("ab", "ba")]
    with ThreadPoolExecutor(4) as pool:
        assert {tuple(table[0]) for table in pool.map(reader.read, frames * 200)} == {(0, 1)}


@pytest.mark.parametrize(
    "form",
    [
        pandas_frame(None),
        polars_frame(),
        arrow_table(),
        lambda values: pd.DataFrame({"x": values}, index=[2, 1, 0]),
        lambda values: [[value] for value in values],
        lambda values: np.reshape(values, (3, 1, 1)),
        lambda values: sparse.coo_matrix(np.reshape(values, (3, 1))),
    ],
)
def test_take_and_count_rows(form):
    X = form([10, 20, 30])
    taken = take_rows(X, np.array([2, 0, 2, 2]))
    assert (count_rows(X), count_rows(taken)) == (3, 4)
    assert sparse.issparse(taken) if sparse.issparse(X) else type(taken) is type(X)
    dense = taken.toarray() if sparse.issparse(X) else np.asarray(taken)
    assert_array_equal(dense.ravel(), [30, 10, 30, 30])


class ReadingClassifier(ClassifierMixin, BaseEstimator):
    """Does nothing but read X, for scikit-learn's checks of input handling."""

    def fit(self, X, y):
        self.reader_ = reader_for(X)
        self.n_features_in_ = np.shape(X)[1]
        if names := column_names(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def predict(self, X):
        self.reader_.read(X)
        return np.zeros(count_rows(X), dtype=int)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_n_features_in_after_fitting,
        estimator_checks.check_estimators_empty_data_messages,
        estimator_checks.check_complex_data,
        estimator_checks.check_dtype_object,
        estimator_checks.check_fit1d,
        estimator_checks.check_fit2d_predict1d,
    ],
)
def test_scikit_learn_input_checks(check):
    check("ReadingClassifier", ReadingClassifier())
