"""Rows that come by name give what a frame of them gives."""

from collections import OrderedDict
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import stumpwise as sw


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.normal(size=200),
            "constant": 1.0,
            "town": rng.choice(["Ely", "Rye", "Hull"], 200),
            "zone": rng.choice([7, 3, 2**60 + 1], 200),
            "is_new": rng.random(200) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9, size=200), "D"),
        }
    )
    frame.loc[::7, ["age", "town", "day"]] = None
    return frame


@pytest.fixture(scope="module")
def model(frame):
    y = np.random.default_rng(0).integers(2, size=len(frame))
    model = sw.GradientBoostingClassifier(categorical_features=["zone"]).fit(frame, y)
    assert list(model.used_features_) == [0, 2, 3, 4, 5]
    return model


FORMS = {
    "records": lambda frame: frame.to_dict("records"),
    "lists": lambda frame: frame.to_dict("list"),
    "pandas": lambda frame: dict(frame.astype({"town": "category"}).items()),
    "numpy": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
    "polars": lambda frame: pl.from_pandas(frame).to_dict(),
    "arrow": lambda frame: {name: pa.table(frame)[name] for name in frame},
    "structured": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_columns_are_matched_by_name(model, frame, form):
    request = FORMS[form](frame.drop(columns="constant").iloc[:, ::-1].assign(other="x"))
    assert_array_equal(model.predict_proba(request), model.predict_proba(frame))
    assert_array_equal(model.contributions(request), model.contributions(frame))


def test_one_row_is_read_the_same_by_the_quick_way_and_the_plain_one(model, frame):
    expected, structured = model.predict_proba(frame), frame.to_records()
    for index, record in enumerate(frame.to_dict("records")):
        assert model._fitted.reader._row_reader.read(record) is not None
        for request in record, OrderedDict(record), structured[index]:
            assert_array_equal(model.predict_proba(request), expected[[index]])


@pytest.mark.parametrize("form", FORMS)
def test_a_rows_contributions_are_drawn_from_any_form(model, frame, form):
    def title(X, row):
        return (
            sw.plot.contributions(model, X, row, ax=Figure().subplots()).get_title().split(":")[1]
        )

    assert title(FORMS[form](frame), 3) == title(frame, 3) == title(frame.iloc[3].to_dict(), 0)


def test_plain_python_values_and_a_new_level(model, frame):
    request = {"age": None, "town": "York", "zone": 3.0, "is_new": 1, "day": date(2024, 1, 3)}
    with pytest.warns(UserWarning, match="town"):
        found = model.predict_proba(request)
    same = request | {"town": None, "constant": 0, "age": np.nan, "zone": 3}
    assert_array_equal(found, model.predict_proba(pd.DataFrame([same])[list(frame)]))


def test_names_that_are_numbers():
    frame = pd.DataFrame({5: [0, 0, 0, 0], 2: [1, 2, 3, 4]})
    model = sw.AdaBoostClassifier().fit(frame, [0, 0, 1, 1])
    assert [*model.predict({2: 4}), *model.predict([{"2": 1}])] == [1, 0]


GOOD = {"age": 1.0, "town": "Ely", "zone": 3, "is_new": True, "day": None}


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (GOOD | {"age": "1.0"}, "'age'.* holds text"),
        (GOOD | {"zone": "3"}, "'zone'.* holds text"),
        (GOOD | {"town": 3}, "'town'.* holds numbers"),
        (GOOD | {"day": 1.7e9}, "'day'.* holds numbers"),
        (GOOD | {"age": 10**400}, "'age'"),
        (GOOD | {"age": {"years": 3}}, "'age'"),
        (GOOD | {"town": ["Ely"]}, "differ in length.*'town'"),
        ({"Age": 1.0}, r"lacks \['age', 'town'"),
        ([GOOD, {"age": 1.0}], "Row 1 of X lacks"),
        ([GOOD, [1, 2]], "Row 1 of X is a list"),
        ({name: pd.Series([own], [name]) for name, own in GOOD.items()}, "different indexes"),
        ({name: [] for name in GOOD}, "no rows"),
        ({name: np.zeros((2, 2)) for name in GOOD}, "'age'.* shape"),
    ],
)
def test_a_bad_request_names_its_fault(model, request_, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict(request_)


def test_names_are_needed_and_a_fit_needs_a_table():
    with pytest.raises(ValueError, match="fitted without names"):
        sw.AdaBoostClassifier().fit([[0], [1]], [0, 1]).predict({"x0": 1})
    with pytest.raises(TypeError, match="make a data frame"):
        sw.AdaBoostClassifier().fit([{"a": 0}, {"a": 1}], [0, 1])
