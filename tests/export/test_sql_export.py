"""The SELECT on each kind of column, and at the databases' limits."""

import sqlite3
from datetime import date, time

import numpy as np
import pandas as pd
import pytest
import runtimes
import sqlglot
from numpy.testing import assert_allclose, assert_array_equal

import stumpwise as sw
from stumpwise._io.sql_columns import Dialect

every_dialect = pytest.mark.parametrize("dialect", runtimes.DIALECTS)
STEPS = np.arange(8)
MOMENTS = pd.Series(pd.Timestamp("2024-01-31 23:59:59.9995") + pd.to_timedelta(STEPS * 101, "us"))
COLUMNS = {
    "DATE": [date(1969, 12, 27) + pd.Timedelta(days=int(step)) for step in STEPS],
    "TIMESTAMP": MOMENTS,
    "TIMESTAMPTZ": MOMENTS.dt.tz_localize("America/Lima"),
    "TIME": [time(9, 30, int(step), 250) for step in STEPS],
    "INTERVAL": pd.to_timedelta(STEPS * 7, "h"),
    "BIGINT": STEPS * 3 - 4,
    "DECIMAL(9, 2)": STEPS / 4,
    "BOOLEAN": STEPS > 3,
    "REAL": (STEPS / 10).astype(np.float32),
}


def fit_exactly(frame, **settings):
    model = sw.GradientBoostingRegressor(
        n_estimators=1, learning_rate=1, max_depth=None, **settings
    )
    return model.fit(frame, np.arange(len(frame)) ** 2.0)


@every_dialect
@pytest.mark.parametrize("categories", [None, ["x"]])
@pytest.mark.parametrize("kind", COLUMNS)
def test_each_type_of_column(kind, categories, dialect):
    frame = pd.DataFrame({"x": COLUMNS[kind]})
    model = fit_exactly(frame, categorical_features=categories)
    if (kind, dialect) == ("INTERVAL", "sqlite"):
        with pytest.raises(ValueError, match="'x' holds durations"):
            model.to_sql("t", dialect)
        return
    found = runtimes.run_sql(model, frame, dialect, {"x": kind})
    assert_allclose(found["prediction"], model.predict(frame))


@every_dialect
def test_identifiers_that_a_double_cannot_tell_apart(dialect):
    frame = pd.DataFrame({"x": 2**60 + STEPS})
    model = fit_exactly(frame, categorical_features=["x"])
    assert_allclose(runtimes.run_sql(model, frame, dialect)["prediction"], model.predict(frame))


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_text_with_a_nul(dialect):
    frame = pd.DataFrame({"x": ["a", "a\0", "\0'b"] * 3})
    model = sw.AdaBoostClassifier(max_depth=2).fit(frame, ["no", "\0yes", "maybe"] * 3)
    assert_array_equal(runtimes.run_sql(model, frame, dialect)["prediction"], model.predict(frame))


def test_sqlite_reads_every_literal_exactly():
    bits = np.random.default_rng(0).integers(2**63, size=3000)
    values = [*bits.view(float), *np.random.default_rng(0).normal(size=3000), 5e-324, np.inf]
    dialect, connection = Dialect("sqlite"), sqlite3.connect(":memory:")
    for value in map(float, np.array(values)[~np.isnan(values)]):
        assert connection.execute(f"SELECT {dialect.number(value)}").fetchone() == (value,)
    connection.close()


@every_dialect
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (sw.GradientBoostingRegressor(n_estimators=2000, max_depth=2), 0),
        (sw.GradientBoostingRegressor(n_estimators=1, max_depth=None), 0),
        (sw.GradientBoostingClassifier(n_estimators=1, max_depth=2), 150),
    ],
    ids=["2,000 trees", "one deep tree", "150 classes"],
)
def test_large_models_stay_within_the_limits_on_depth(model, n_classes, dialect):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000 if model.max_depth is None else 600, 3)))
    model.fit(frame, np.arange(600) % n_classes if n_classes else rng.normal(size=len(frame)))
    assert model.max_depth or model.estimators_[0].get_depth() > 30
    rows = frame[:20].rename(columns=str)
    found = runtimes.run_sql(model, rows, dialect).iloc[:, int(n_classes > 0) :]
    expected = getattr(model, "predict_proba", model.predict)(frame[:20])
    assert_allclose(found.squeeze(), expected, atol=1e-9)


@every_dialect
@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_an_offset_other_names_and_extreme_scores(n_classes, dialect):
    rng, width = np.random.default_rng(0), 3 if n_classes == 3 else 1
    frame = pd.DataFrame(rng.normal(size=(60, 5)), columns=list("abcde"))
    frame.loc[:2, "c"] = -3000, 3000, 0
    X, offset = frame[["a", "b"]].to_numpy(), frame.iloc[:, 2 : 2 + width]
    model = sw.GradientBoostingClassifier(n_estimators=5).fit(X, np.arange(60) % n_classes)
    found = runtimes.run_sql(model, frame, dialect, offset=list(offset), feature_names=["a", "b"])
    expected = model.predict_proba(X, offset=offset.squeeze(axis=1))
    assert_allclose(found.iloc[:, 1:].astype(float), expected, atol=1e-12)


def test_text_among_sqlites_numbers_is_read_or_refused():
    cells = {"": np.nan, "NaN": np.nan, "-inf": -np.inf, " 2.5": 2.5, "0": 0, "True": 1}
    frame = pd.DataFrame({"x": cells.values()})
    model = fit_exactly(frame)
    found = runtimes.run_sql(model, pd.DataFrame({"x": list(cells)}), "sqlite")
    assert_allclose(found["prediction"], model.predict(frame))
    for own in model, fit_exactly(pd.DataFrame({"x": MOMENTS})):
        with pytest.raises(sqlite3.OperationalError, match="cannot read 3 kg in column x"):
            runtimes.run_sql(own, pd.DataFrame({"x": ["3 kg"]}), "sqlite")


def test_columns_that_a_loader_gave_another_type():
    answers, thirds = pd.DataFrame({"x": ["No", "Yes"]}), pd.DataFrame({"x": STEPS / 3})
    model = fit_exactly(answers)
    found = runtimes.run_sql(model, answers == "Yes", "duckdb")
    assert_allclose(found["prediction"], model.predict(answers))
    model = fit_exactly(thirds, categorical_features=["x"])
    found = runtimes.run_sql(model, thirds, "sqlite", {"x": "TEXT"})
    assert_allclose(found["prediction"], model.predict(thirds))


def test_a_compact_model_without_names_reads_the_columns_of_training():
    X = np.column_stack([STEPS * 0, STEPS * 0, STEPS])
    model, frame = fit_exactly(X), pd.DataFrame(X, columns=["x0", "x1", "x2"])
    assert_allclose(
        runtimes.run_sql(model.compact(), frame, "sqlite")["prediction"], model.predict(X)
    )


def test_a_column_that_is_not_there_is_an_error_in_sqlite_too():
    frame = pd.DataFrame({"town": ["a", "b"]})
    with pytest.raises(sqlite3.OperationalError, match="town"):
        runtimes.run_sql(fit_exactly(frame), frame.rename(columns={"town": "city"}), "sqlite")


@pytest.mark.parametrize("dialect", ["bigquery", "mysql", "snowflake", "spark", "trino", "tsql"])
def test_other_dialects_parse_with_the_users_text_whole(dialect):
    frame = pd.DataFrame({'a `b` "c"': ["it's \\", "plain"] * 2, "x": [0, 1, 2, 3]})
    model = sw.AdaBoostClassifier().fit(frame, ["\\'", "no"] * 2)
    query = sqlglot.parse_one(model.to_sql(["my db", "t"], dialect), dialect)
    assert {"\\'", "no"} < {own.name for own in query.find_all(sqlglot.exp.Literal)}
    assert {"my db", frame.columns[0]} < {
        own.name for own in query.find_all(sqlglot.exp.Identifier)
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dialect": "excel"}, "dialect must be one of"),
        ({"table": None}, "table must be"),
        ({"table": "a..b"}, "no name"),
        ({"keep": "Prediction"}, "two columns"),
        ({"keep": [1]}, "keep must be"),
        ({"offset": ["a", "b"]}, "offset must be"),
        ({"dialect": "mysql"}, "'x' holds dates"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_exactly(pd.DataFrame({"x": MOMENTS})).to_sql(**{"table": "t"} | arguments)
