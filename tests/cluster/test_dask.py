"""A fit on a cluster gives the model of a fit on one machine."""

import datetime
import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import DEADLINE_SECONDS, N_ROWS, assert_same_fit, binary, resized, table
from pyarrow import parquet
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression

import stumpwise
import stumpwise.dask
from stumpwise import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    LogitBoostClassifier,
    RobustBoostClassifier,
)


@pytest.mark.parametrize("chunks", [-1, (97, -1), (250, 2), ((0, 1, 599, 0), (1, 0, 5, 1))])
@pytest.mark.parametrize("n_workers", [1, 2, 3])
def test_any_workers_and_chunks(any_client, n_workers, chunks):
    resized(any_client, n_workers)
    X, y = binary()
    lazy = da.from_array(X, chunks), da.from_array(y, 211)
    assert_same_fit(AdaBoostClassifier(n_estimators=10, max_depth=2), (X, y), lazy)


@pytest.mark.parametrize("is_persisted", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
def test_uneven_and_empty_blocks_of_each_dtype(client, dtype, is_persisted):
    X, y = binary()
    X = X > 0 if dtype is bool else np.nan_to_num(10 * X).astype(dtype)
    lazy = da.from_array(X, ((0, 1, 130, 0, 469, 0), -1))
    lazy = lazy.persist() if is_persisted else lazy
    assert_same_fit(AdaBoostClassifier(n_estimators=8, max_depth=2), (X, y), (lazy, y))


def test_a_scale_that_is_capped_by_the_early_rounds(client):
    X = table(n_columns=3, n_rows=5000)[0]
    X, y = np.nan_to_num(X), np.nansum(X[:, :2], axis=1) > 0
    model = AdaBoostClassifier(n_estimators=60, max_depth=2)
    found = assert_same_fit(model, (X, y), (da.from_array(X, 2000), y))
    assert found.probability_scale_ * np.abs(found.decision_function(X)).mean() > 6


def test_ordered_and_many_levels_and_numbered_columns(client):
    X, y = binary(n_columns=1)
    ranks, names = np.argsort(np.argsort(X[:, 0])) // 15, [f"g{40 - rank}" for rank in range(40)]
    grades = pd.Categorical.from_codes(ranks, names, ordered=True)
    frame = pd.DataFrame({7: np.arange(N_ROWS) % 5, 3: grades, 5: pd.Categorical(ranks)})
    model = GradientBoostingClassifier(n_estimators=8, monotonic_cst=pd.Series({3: 1}))
    found = assert_same_fit(model, (frame, y), (dd.from_pandas(frame, 4), y))
    with pytest.raises(ValueError, match="same order"):
        found.predict(frame[[7, 5, 3]])


def test_a_column_that_would_vanish_is_named_whichever_worker_has_it(client):
    X, y = binary(n_columns=2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(c=[f"id {row}" for row in range(N_ROWS)])
    with pytest.warns(UserWarning, match='ignores column "c"'):
        stumpwise.dask.fit(AdaBoostClassifier(n_estimators=2), dd.from_pandas(frame, 3), y)
    frame["c"] = ["?", *(str(row % 40) for row in range(1, N_ROWS))]
    with pytest.warns(UserWarning, match="'c' of X holds numbers as text"):
        stumpwise.dask.fit(AdaBoostClassifier(n_estimators=2), dd.from_pandas(frame, 3), y)
    frame["c"] = ["?", *map(str, range(1, N_ROWS))]
    with pytest.raises(ValueError, match=r"'c'.*'\?'"):
        stumpwise.dask.fit(AdaBoostClassifier(n_estimators=2), dd.from_pandas(frame, 3), y)


@pytest.mark.parametrize("n_columns", [1, 2])
def test_fewer_columns_than_workers(client, n_columns):
    X, y = binary(n_columns=n_columns)
    assert_same_fit(AdaBoostClassifier(n_estimators=5), (X, y), (da.from_array(X, 200), y))


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        (AdaBoostClassifier(max_depth=3, criterion="entropy", class_weight="balanced"), 3),
        (AdaBoostClassifier(criterion="error", class_weight={0: 2.0}), 2),
        (AdaBoostClassifier(algorithm="SAMME.R", max_leaf_nodes=5), 3),
        (AdaBoostClassifier(algorithm="gentle", max_features=2, max_depth=2), 2),
        (AdaBoostClassifier(algorithm="MH"), 3),
        (AdaBoostClassifier(sampling="undersample"), 2),
        (AdaBoostClassifier(sampling="resample", min_samples_leaf=20), 2),
        (LogitBoostClassifier(), 3),
        (RobustBoostClassifier(), 2),
        (GradientBoostingClassifier(subsample=0.5, max_features=1), 3),
        (GradientBoostingRegressor(monotonic_cst=[0, 1, -1, 0, -1, 1, -1]), 0),
        (GradientBoostingRegressor(loss="absolute_error"), 0),
        (AdaBoostRegressor(), 0),
    ],
    ids=str,
)
def test_every_algorithm(client, estimator, n_classes):
    X, score = table()
    y = np.digitize(score, [-1, 2][: n_classes - 1]) if n_classes else score
    weights = np.random.default_rng(1).integers(3, size=N_ROWS)
    lazy = da.from_array(X, (250, -1)), da.from_array(y, 400), da.from_array(weights, 170)
    assert_same_fit(clone(estimator).set_params(n_estimators=8), (X, y, weights), lazy)


def test_a_log_link_an_offset_a_scorer_and_limits_on_the_trees(client):
    X, score = table()
    y, offset, lazy = np.floor(np.exp(score / 4)), score / 9, da.from_array(X, (130, 4))
    model = GradientBoostingRegressor(
        loss="tweedie", n_estimators=9, random_state=0, early_stopping=True, scoring="r2"
    )
    model.set_params(
        interaction_cst=[[0, 6], [1, 5, 6]], min_samples_split=99, min_impurity_decrease=1e-3
    )
    expected = clone(model).fit(X, y, offset=offset)
    stumpwise.dask.fit(model, lazy, y, offset=da.from_array(offset, 250))
    assert model._fitted.core.to_json() == expected._fitted.core.to_json()
    frame = dd.from_pandas(pd.DataFrame(X), npartitions=4)
    for rows in lazy, frame:
        for own in (
            offset,
            da.from_array(offset, ((0, 77, 523),)),
            dd.from_pandas(pd.Series(offset), 3),
        ):
            found = stumpwise.dask.predict(model, rows, offset=own).compute()
            np.testing.assert_array_equal(found, model.predict(X, offset=offset))
    with pytest.raises(ValueError, match="offset has 599 rows, but X has 600"):
        stumpwise.dask.predict(model, lazy, offset=offset[1:])
    with pytest.raises(ValueError, match="offset has the shape"):
        stumpwise.dask.predict(model, lazy, offset=offset[:, None, None])


def test_an_offset_for_each_class_and_a_loss_of_ones_own(client):
    X, score = table()
    y, offset, lazy = (
        np.digitize(score, [-2, 2]),
        np.nan_to_num(X[:, :3]),
        da.from_array(X, (130, -1)),
    )
    model = LogitBoostClassifier(n_estimators=4)
    stumpwise.dask.fit(model, lazy, y, offset=da.from_array(offset, (250, 2)))
    found = stumpwise.dask.predict_proba(model, lazy, offset=offset).compute()
    np.testing.assert_array_equal(
        found, model.fit(X, y, offset=offset).predict_proba(X, offset=offset)
    )
    model = GradientBoostingRegressor(
        loss=lambda y, s: (s - y, 10.0 ** (9 * y.round())), n_estimators=3, l2_regularization=0
    )
    assert_same_fit(model, (X, score / 5), (lazy, score / 5))


def test_early_stopping(client):
    X, y = binary()
    estimator = GradientBoostingClassifier(learning_rate=1.0, n_iter_no_change=3)
    assert assert_same_fit(estimator, (X, y), (da.from_array(X, 300), y)).n_iter_ < 90


def test_ties_between_workers_and_large_masks(client):
    X, y = binary(n_columns=2, n_rows=40_000)
    X = np.tile(X.astype(np.float32), 3)
    estimator = AdaBoostClassifier(n_estimators=8, max_depth=2, n_jobs=2)
    model = assert_same_fit(estimator, (X, y), (da.from_array(X, (15_000, -1)), y))
    assert not model.feature_importances_[2:].any()


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.coo_matrix, np.ma.masked_invalid])
def test_sparse_and_masked_blocks(client, convert):
    X, y = binary()
    X[np.abs(X) < 0.7] = 0
    lazy = da.from_array(X, (250, 3)).map_blocks(convert, meta=convert(X[:0, :0]))
    model = assert_same_fit(AdaBoostClassifier(n_estimators=8), (convert(X), y), (lazy, y))
    assert (stumpwise.dask.predict(model, lazy).compute() == model.predict(X)).all()


def test_unknown_chunk_sizes_and_listed_categories(client):
    X, y = binary()
    X[:, 5] = X[:, 5].round()
    keep = (np.arange(N_ROWS) >= 200) & (X[:, 0] != 0)
    mask = da.from_array(keep, 200)
    lazy = da.from_array(X, (200, -1))[mask], da.from_array(y, 200)[mask]
    estimator = AdaBoostClassifier(n_estimators=15, categorical_features=[5])
    model = assert_same_fit(estimator, (X[keep], y[keep]), lazy)
    assert model.feature_importances_[5] > 0
    assert (stumpwise.dask.predict(model, lazy[0]).compute() == model.predict(X[keep])).all()


def frame():
    X, score = table(n_columns=8)
    codes = np.nan_to_num(X * 2).round().astype(int)
    data = pd.DataFrame(
        {
            "number": X[:, 0],
            "known": pd.Categorical(codes[:, 1], categories=range(20, -20, -1)),
            "text": pd.Series(codes[:, 2]).map("t{}".format).where(~np.isnan(X[:, 2])),
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(X[:, 3], unit="D"),
            "code": codes[:, 4],
            "nullable": pd.Series(X[:, 5].round()).astype("Int64"),
            "word": pd.Series(codes[:, 6]).map("w{}".format).where(np.arange(N_ROWS) >= 50),
            "flag": X[:, 7] > 0,
        }
    )
    return data, pd.Series(np.where(score > 0, "yes", "no"))


def test_frames_whose_partitions_differ(client):
    data, y = frame()
    as_categories = {"code": "category", "word": "category"}
    parts = [data[a:b].astype(as_categories) for a, b in [(0, 50), (50, 50), (50, 90), (90, None)]]
    # As a file reader types a column that holds nothing, and a file without rows.
    parts[0]["word"] = pd.Categorical([np.nan] * 50)
    parts[1] = parts[1].astype(object)
    lazy = dd.from_map(lambda at: parts[at], range(4), meta=parts[2][:0], enforce_metadata=False)
    estimator = GradientBoostingClassifier(n_estimators=20, monotonic_cst={"nullable": 1})
    local = data.astype(as_categories)
    model = assert_same_fit(estimator, (local, y), (lazy, dd.from_pandas(y, npartitions=3)))
    assert model.feature_importances_.all()
    for method in ("predict", "predict_proba", "decision_function"):
        found = getattr(stumpwise.dask, method)(model, lazy).compute()
        np.testing.assert_array_equal(found, getattr(model, method)(local), strict=True)


def test_frames_with_unknown_categories_and_a_shared_shuffle(client):
    data, y = frame()
    whole = dd.from_pandas(data.assign(y=y), npartitions=3).astype({"y": "category"})
    whole = whole.astype({"word": "category"}).shuffle("code")
    estimator = AdaBoostClassifier(n_estimators=15, categorical_features=["code"])
    model = stumpwise.dask.fit(clone(estimator), whole.drop(columns="y"), whole["y"])
    expected = estimator.fit(data, y).decision_function(data)
    np.testing.assert_array_equal(model.decision_function(data), expected)


def test_rows_stay_matched_when_their_order_is_random(client):
    X, y = binary()
    whole = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y), npartitions=3)
    whole = whole.map_partitions(lambda part: part.sample(frac=1))
    model = stumpwise.dask.fit(AdaBoostClassifier(), whole.drop(columns="y"), whole["y"])
    expected = AdaBoostClassifier().fit(X, y)
    np.testing.assert_array_equal(model.estimator_errors_, expected.estimator_errors_)


def test_only_the_columns_in_use_are_read_from_a_file(client, tmp_path):
    X, y = binary(n_columns=3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y, unused=X[:, 0])
    frame.to_parquet(path := tmp_path / "table.parquet", row_group_size=200)
    # Reading the spare column now fails.
    contents, layout = bytearray(path.read_bytes()), parquet.read_metadata(path)
    for group in range(layout.num_row_groups):
        start = layout.row_group(group).column(4).data_page_offset
        contents[start : start + 20] = b"\xff" * 20
    path.write_bytes(contents)
    lazy = dd.read_parquet(path, split_row_groups=True)
    with pytest.raises(OSError):
        lazy.compute(scheduler="sync")
    assert_same_fit(AdaBoostClassifier(), (frame[list("abc")], y), (lazy[list("abc")], lazy["y"]))


def test_dates_and_decimals_from_pandas_do_not_become_text(client):
    days, cents = np.random.default_rng(0).integers(0, 20, (2, N_ROWS)).tolist()
    frame = pd.DataFrame(
        {
            "day": [datetime.date(2020, 1, 1 + day) for day in days],
            "price": [Decimal(amount) / 100 for amount in cents],
            "y": pd.Series(np.add(days, cents) > 19, dtype=object),
        }
    )
    X, lazy = frame.drop(columns="y"), dd.from_pandas(frame, npartitions=3)
    model = assert_same_fit(AdaBoostClassifier(), (X, frame.y), (lazy.drop(columns="y"), lazy.y))
    predicted = stumpwise.dask.predict(model, lazy[["day", "price"]]).compute()
    np.testing.assert_array_equal(predicted, model.predict(X))
    lazy = lazy[["day", "price"]]
    for other in lazy[lazy.day > "2020-01-05"], lazy.add_prefix("a"), lazy.random_split([1.0])[0]:
        with pytest.raises(ValueError, match=r"\['day', 'price'\] into text.*convert-string"):
            stumpwise.dask.fit(model, other, frame.y)


def test_rows_stay_matched_when_a_source_or_a_filter_is_random(client):
    X, _ = binary(n_columns=3)
    frame = pd.DataFrame(np.nan_to_num(X), columns=list("abc")).eval("y = a > 0")

    def query(_, columns=None):
        return frame.sample(frac=1)[columns or list(frame)]

    plain = dd.from_pandas(frame, npartitions=2)
    coins = plain.b.apply(lambda _: os.urandom(1)[0] < 128, meta=("b", bool))
    for lazy in dd.from_map(query, range(2)), plain[coins], plain.random_split([0.5, 0.5])[0]:
        model = stumpwise.dask.fit(AdaBoostClassifier(), lazy[["a", "b"]], lazy.y)
        assert model.stop_reason_ == "perfect_fit"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("n_classes", [0, 1, 2, 3])
def test_lazy_prediction(client, n_classes):
    X, score = table()
    y = np.array(["a", "b", "c"])[np.digitize(score, [-1, 2][: n_classes - 1])]
    model = AdaBoostClassifier(n_estimators=5) if n_classes else AdaBoostRegressor(n_estimators=5)
    model.fit(X, y if n_classes else score)
    methods = ["predict", "predict_proba", "decision_function"] if n_classes else ["predict"]
    rows = da.from_array(X, ((0, 250, 350), 3))
    pairs = [(getattr(stumpwise.dask, m)(model, rows), getattr(model, m)(X)) for m in methods]
    model.fit(X, np.arange(N_ROWS) % 2)
    for lazy, expected in pairs:
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


def test_two_fits_at_once(client):
    X, y = binary()

    def check(depth):
        estimator = AdaBoostClassifier(n_estimators=20, max_depth=depth)
        assert_same_fit(estimator, (X, y), (da.from_array(X, 300), y))

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(check, [1, 2], timeout=DEADLINE_SECONDS))


def test_progress_and_warnings_reach_the_client(client, capsys):
    X, y = binary()
    stumpwise.dask.fit(AdaBoostClassifier(n_estimators=7, verbose=1), da.from_array(X), y)
    assert "7/7" in capsys.readouterr().err
    with pytest.warns(ConvergenceWarning, match="chance") as caught:
        stumpwise.dask.fit(AdaBoostClassifier(), da.zeros((10, 3)), [0, 1] * 5)
    assert caught[0].filename == __file__


def test_refusals(client):
    X, y = binary()
    lazy, fit = da.from_array(X, 300), stumpwise.dask.fit
    with pytest.raises(TypeError, match="Dask array or data frame"):
        fit(AdaBoostClassifier(), X, y)
    with pytest.raises(TypeError, match="one of stumpwise's"):
        fit(LogisticRegression(), lazy, y)
    with pytest.raises(ValueError, match="Leave estimator=None"):
        fit(AdaBoostClassifier(LogisticRegression()), lazy, y)
    with pytest.raises(ValueError, match="warm_start=False"):
        fit(AdaBoostClassifier(warm_start=True).fit(X, y), lazy, y)
    with pytest.raises(ValueError, match="early_stopping=True"):
        fit(AdaBoostClassifier(), lazy, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        fit(AdaBoostClassifier(), lazy[:, lazy[0] > 0], y)
    with pytest.raises(ValueError, match="y must have one value a row"):
        fit(AdaBoostClassifier(), lazy, lazy)
    with pytest.raises(ValueError, match=r"600.*599|599.*600"):
        fit(AdaBoostClassifier(), lazy, y[1:])
    with pytest.raises(ValueError, match="requires y"):
        fit(AdaBoostClassifier(), lazy, None)
    with pytest.raises(TypeError, match=r"blocks of type builtins\.list"):
        fit(AdaBoostClassifier(), lazy.map_blocks(np.ndarray.tolist, meta=X[:0, :0]), y)
    with pytest.raises(NotFittedError):
        stumpwise.dask.predict(AdaBoostClassifier(), lazy)
    with pytest.raises(TypeError, match="has no predict_proba"):
        stumpwise.dask.predict_proba(AdaBoostRegressor(), lazy)


def test_a_prediction_takes_one_offset_for_all_rows_and_warns_of_none(client):
    X, y = binary(n_columns=2)
    model, lazy = GradientBoostingRegressor().fit(X, y, offset=y / 2), da.from_array(X, 100)
    assert (stumpwise.dask.predict(model, lazy, offset=2) == model.predict(X, offset=2)).all()
    with pytest.warns(UserWarning, match="fitted with an offset"):
        stumpwise.dask.predict(model, lazy)
