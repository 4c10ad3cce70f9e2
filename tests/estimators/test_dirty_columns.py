"""Columns and labels as file readers and users really give them."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.naive_bayes import GaussianNB

import stumpwise
from stumpwise import AdaBoostClassifier, GradientBoostingRegressor

pytestmark = pytest.mark.filterwarnings("error")

AMOUNTS = np.random.default_rng(0).uniform(0, 3000, 400)
MOMENTS = pd.Timestamp("2015") + pd.to_timedelta(AMOUNTS, "D")
IS_LARGE = AMOUNTS > 1500
every_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


def copies(model, tmp_path):
    model.save(tmp_path / "model.json")
    return [model, stumpwise.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))]


@every_library
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, AMOUNTS[1:]), "?"], r"numbers held as text.*'\?'.*to_numeric"),
        ([*map(str, AMOUNTS[90:]), *["n/a"] * 90], "numbers held as text.*'n/a'"),
        ([*map(str, AMOUNTS[300:]), *["?"] * 300], r"numbers held as text.*'\?'"),
        ([*map(str, AMOUNTS[300:]), *["0"] * 299, "-"], "numbers held as text.*'-'"),
        ([f"${1000 + amount:,.2f}" for amount in AMOUNTS], r"numbers held as text.*'\$"),
        ([f"{amount:.2f}".replace(".", ",") for amount in AMOUNTS], "numbers held as text"),
        ([*MOMENTS[1:].strftime("%Y-%m-%d"), "soon"], "dates or times.*'soon'.*to_datetime"),
        *(
            (list(MOMENTS.strftime(form)), "dates or times")
            for form in (
                "%d.%m.%Y",
                "%m/%d/%y %I:%M %p",
                "%Y-%m-%dT%H:%M:%SZ",
                "%d %b %Y",
                "%B %d, %Y",
                "%H:%M:%S",
            )
        ),
    ],
)
def test_numbers_and_dates_left_as_text_are_refused(frame, cells, message):
    X = frame({"opened": cells, "other": AMOUNTS})
    with pytest.raises(ValueError, match=f"'opened'.*{message}.*categorical_features"):
        AdaBoostClassifier().fit(X, IS_LARGE)
    with pytest.warns(UserWarning, match='ignores column "opened"'):
        AdaBoostClassifier(categorical_features=["opened"]).fit(X, np.arange(400) % 2)


def test_postcodes_that_repeat_stay_a_category():
    X = pd.DataFrame({"postcode": [f"{code:05}" for code in range(50)] * 8})
    y = np.arange(400) % 50 % 3 == 0
    assert AdaBoostClassifier().fit(X, y).score(X, y) == 1


def test_a_column_that_is_mostly_ignored_is_named_at_the_users_line():
    X = pd.DataFrame({"amount": AMOUNTS, "remark": [f"call {row} back" for row in range(400)]})
    with pytest.warns(UserWarning, match='"remark" in 100% of its rows') as caught:
        AdaBoostClassifier().fit(X, IS_LARGE)
    assert [warning.filename for warning in caught] == [__file__]
    X.loc[100:, "remark"] = "none"
    with pytest.warns(UserWarning, match='"remark" in 25%'):
        AdaBoostClassifier().fit(X, IS_LARGE)
    X.loc[200:, "remark"] = ["late", "lost"] * 100
    AdaBoostClassifier().fit(X, IS_LARGE)


@every_library
@pytest.mark.parametrize("n_rows", [1, 20, 2000])
def test_a_used_column_of_unseen_levels_is_named(frame, n_rows):
    X = pd.DataFrame({"plan": ["free", "paid"] * 20, "unused": "a"})
    model = AdaBoostClassifier().fit(X, X["plan"] == "free")
    with pytest.warns(UserWarning, match="'plan'"):
        model.predict(frame({"plan": [" free"] * n_rows, "unused": ["a"] * n_rows}))
    for plans in (["free"] * n_rows + ["trial"], [None] * n_rows + ["trial"]):
        model.predict(frame({"plan": plans, "unused": ["b"] * len(plans)}))


GRADES = [f"g{number}" for number in np.random.default_rng(0).permutation(200)]


def ordered_pandas(ranks):
    return pd.DataFrame({"grade": pd.Categorical.from_codes(ranks, GRADES, ordered=True)})


def ordered_polars(ranks):
    return pl.DataFrame(
        {"grade": pl.Series([GRADES[r] if r >= 0 else None for r in ranks], dtype=pl.Enum(GRADES))}
    )


def ordered_arrow(ranks):
    return pa.concat_tables(pa.table(ordered_pandas(part)) for part in (ranks[:7], ranks[7:]))


@pytest.mark.parametrize("form", [ordered_pandas, ordered_polars, ordered_arrow])
@pytest.mark.parametrize("n_rows", [20, 600])
@pytest.mark.parametrize("direction", [0, 1])
def test_an_ordered_category_fits_as_its_ranks_do(form, n_rows, direction, tmp_path):
    rng = np.random.default_rng(0)
    ranks = np.where(rng.random(n_rows) < 0.1, -1, rng.integers(200, size=n_rows))
    y, every = ranks / 50 + rng.normal(size=n_rows), np.arange(-1, 200)

    def numbers(ranks):
        return pd.DataFrame({"grade": np.where(ranks < 0, np.nan, ranks)})

    settings = {"n_estimators": 20, "monotonic_cst": {"grade": direction}}
    expected = GradientBoostingRegressor(**settings).fit(numbers(ranks), y).predict(numbers(every))
    model = GradientBoostingRegressor(**settings | {"n_estimators": 10, "warm_start": True})
    model.fit(form(ranks), y).set_params(n_estimators=20).fit(form(ranks), y)
    as_text = pd.DataFrame({"grade": [None, *GRADES]})
    for copy in copies(model, tmp_path):
        assert_array_equal(copy.predict(as_text), expected)


def test_an_ordered_category_prints_in_order_unless_it_is_listed():
    sizes = ["small", "medium", "large", "huge"]
    X = pd.DataFrame({"size": pd.Categorical(sizes * 5, sizes, ordered=True)})
    model = AdaBoostClassifier().fit(X, [0, 0, 1, 1] * 5)
    assert "if size <= medium" in model.describe()
    assert list(model.shape_functions()["level"][1:5]) == sizes
    as_set = AdaBoostClassifier(categorical_features=["size"]).fit(X, [0, 1, 0, 1] * 5)
    assert "size in {large, small}" in as_set.describe()


def test_chunks_that_disagree_on_an_order_are_refused():
    parts = [pd.Categorical(order * 30, order, ordered=True) for order in (["a", "b"], ["b", "a"])]
    X = pa.table({"grade": pa.chunked_array(map(pa.array, parts))})
    with pytest.raises(ValueError, match=r"'grade'.*one order"):
        AdaBoostClassifier().fit(X, [0, 1] * 60)


@pytest.mark.parametrize(
    "names",
    [list("abc"), [2020, 2021, 2022], range(3), pd.MultiIndex.from_product([["a"], [1, 2, 3]])],
    ids=str,
)
def test_reordered_columns_are_refused_whatever_their_names(names, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=names)
    y, reordered = X.iloc[:, 0] > 0, X.iloc[:, ::-1]
    custom = AdaBoostClassifier(GaussianNB(), n_estimators=2, warm_start=True).fit(X, y)
    for model in (*copies(AdaBoostClassifier(warm_start=True).fit(X, y), tmp_path), custom):
        assert model.score(X, y) > 0.9
        for use in (model.score, model.row_weights, model.fit):
            with pytest.raises(ValueError, match="same order"):
                use(reordered, y)
        with pytest.raises(ValueError, match="same order"):
            model.fit(X, y, X_val=reordered, y_val=y)


def test_numbered_columns_still_take_an_array_or_a_frame_without_names():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=[2020, 2021])
    model = AdaBoostClassifier().fit(X, X[2020] > 0)
    for same in (X.to_numpy(), pd.DataFrame(X.to_numpy())):
        assert_array_equal(model.predict(same), X[2020] > 0)
    with pytest.raises(ValueError, match="Column 0 of X is '2021'"):
        model.predict(X.set_axis([2021, 2022], axis=1))
    with pytest.raises(ValueError, match="Column 0 of X is '2'"):
        model.fit(X.set_axis([0, 1], axis=1), X[2020] > 0).predict(X.set_axis([2, 0], axis=1))


def test_reordered_polars_columns_are_refused_without_scikit_learns_help(monkeypatch):
    monkeypatch.setattr("stumpwise._data.sources.validate_data", lambda *_, **__: None)
    X = pl.DataFrame({"a": AMOUNTS, "b": -AMOUNTS})
    with pytest.raises(ValueError, match="same order"):
        AdaBoostClassifier().fit(X, IS_LARGE).predict(X.select("b", "a"))


@pytest.mark.parametrize("names", [["a", "b"], [7, 3], [1, 0]])
def test_settings_in_a_series_go_by_name(names, tmp_path):
    X = pd.DataFrame(np.column_stack([AMOUNTS, np.arange(400) % 3]), columns=names)
    by_position = GradientBoostingRegressor(monotonic_cst=[-1, 0], categorical_features=[1])
    by_name = GradientBoostingRegressor(
        monotonic_cst=pd.Series([0, -1], names[::-1]),
        categorical_features=pd.Series([True, False], names[::-1]),
    )
    y = np.sin(AMOUNTS / 300) + np.arange(400) % 3 % 2
    for model in copies(by_name.fit(X, y), tmp_path):
        assert_array_equal(model.fit(X, y).predict(X), by_position.fit(X, y).predict(X))


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("dtypes", [("float64", "float32"), ("float32", "float64")])
def test_levels_match_after_a_cast_to_float32(repeats, dtypes):
    X = pd.DataFrame({"litres": [1.2, 1.6, 2.4] * repeats})
    model = GradientBoostingRegressor(categorical_features=["litres"])
    expected = model.fit(X.astype(dtypes[0]), [5, 9, 1] * repeats).predict(X.astype(dtypes[0]))
    for cast in (X.astype(dtypes[1]), X.astype("float32").astype("float64")):
        assert_array_equal(model.predict(cast), expected)


def test_levels_that_float32_would_merge_are_refused():
    X = pd.DataFrame({"shop": [100_000_000, 100_000_001] * 5})
    model = AdaBoostClassifier(categorical_features=["shop"]).fit(X, [0, 1] * 5)
    for dtype in ("float32", "Float32"):
        with pytest.raises(ValueError, match=r"'shop'.*float32"):
            model.predict(X.astype(dtype))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True], object),
        np.array([3, 10], object),
        np.array([3.0, 10.0], object),
        np.array([b"no", "s\xed".encode()]),
        np.array([b"no", "s\xed".encode()], object),
    ],
    ids=repr,
)
def test_labels_of_dtype_object_or_bytes(labels, tmp_path):
    import onnxruntime

    X, y = AMOUNTS[:, None], labels[IS_LARGE * 1]
    for model in copies(AdaBoostClassifier(class_weight={labels[0]: 2}).fit(X, y), tmp_path):
        assert model.score(X, y) == next(model.staged_score(X, y)) == 1
        assert_array_equal(model.predict(X), y, strict=True)
        session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
        as_text = [label.decode() if isinstance(label, bytes) else label for label in y]
        assert session.run(None, {"X": X})[0].tolist() == as_text


def test_a_label_column_that_had_a_blank_can_be_scored():
    table = pd.read_csv(io.StringIO("x,y\n0,\n1,False\n2,False\n3,True\n")).dropna()
    with warnings.catch_warnings(action="error"):
        assert (
            AdaBoostClassifier().fit(table[["x"]], table["y"]).score(table[["x"]], table["y"]) == 1
        )


def test_score_counts_an_unseen_label_as_wrong_and_refuses_another_type():
    model = AdaBoostClassifier().fit([[0], [1]], [0, 1])
    assert model.score([[0], [1]], [0, 7], sample_weight=[3, 1]) == 0.75
    with pytest.raises(ValueError, match="Convert y"):
        model.score([[0], [1]], ["0", "1"])


def test_a_stray_cell_among_numbers_that_repeat_is_a_warning(recwarn):
    X, y = pd.DataFrame({"age": [str(18 + row % 50) for row in range(999)]}), np.arange(999) % 2
    AdaBoostClassifier().fit(X, y)
    X.loc[3, "age"] = "?"
    AdaBoostClassifier(categorical_features=["age"]).fit(X, y)
    assert not [own for own in recwarn if "as text" in str(own.message)]
    with pytest.warns(UserWarning, match=r"'age' of X holds numbers as text.*'\?'"):
        AdaBoostClassifier().fit(X, y)


def test_a_new_id_is_unknown_in_a_column_of_floats_too():
    shops = pd.DataFrame({"shop": 10**8 + np.arange(30) % 3 * 8})
    model = AdaBoostClassifier(categorical_features=["shop"]).fit(shops, shops["shop"] == 10**8)
    assert_array_equal(model.encode(pd.DataFrame({"shop": [1e8, 1e8 + 1]})), [[0], [-2]])
    model.fit(shops + 1, shops["shop"] == 10**8)
    assert_array_equal(model.encode(pd.DataFrame({"shop": [1e8, 1e8 + 1]})), [[-2], [0]])
    assert_array_equal(model.encode((shops + 1).astype("float32")), model.encode(shops + 1))
