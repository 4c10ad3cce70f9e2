"""The training rows in each step of a model of stumps, against counting them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import ensemble

import stumpwise as sw

LEVELS = list("qwerty")


def make_frame(seed, n_rows=600):
    rng = np.random.default_rng(seed)

    def sometimes(value, share, others):
        return np.where(rng.random(n_rows) < share, value, others)

    normal = rng.normal(size=(4, n_rows))
    frame = pd.DataFrame(
        {
            "plain": sometimes(np.nan, 0.1, normal[0]),
            "mostly zero": sometimes(0.0, 0.85, normal[1] + seed % 3 * 5 - 5),
            "mostly blank": sometimes(np.nan, 0.85, normal[2]),
            "endless": sometimes(rng.choice([-np.inf, np.inf], n_rows), 0.3, normal[3].round()),
            "level": pd.Categorical(rng.choice([*LEVELS, None], n_rows)),
            "grade": pd.Categorical(rng.choice([*LEVELS[1:], None], n_rows), LEVELS, ordered=True),
        }
    )
    return frame, rng.integers(0, 2, n_rows), rng.integers(seed % 2 == 0, 3, n_rows)


def assert_counted(model, frame):
    table = pd.DataFrame(model.shape_functions(feature_names=list(frame)))
    assert table["rows"][0] == len(frame)
    for step in table[1:].itertuples():
        column = frame[step.name]
        if step.kind == "interval":
            is_first = step.Index == 1 or table["feature"][step.Index - 1] != step.feature
            inside = ((column > step.lower) | is_first) & (column <= step.upper)
        else:
            inside = column.isna() if step.kind == "missing" else column == step.level
        assert step.rows == inside.sum()
    for index, span in model._fitted.ranges().items():
        column = frame.iloc[:, index]
        if column.dtype == float:
            assert span == list(column[np.isfinite(column)].agg(["min", "max"]))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", [sw.LogitBoostClassifier, sw.GradientBoostingRegressor])
def test_rows_of_positive_weight_are_counted(kind, seed):
    frame, y, weights = make_frame(seed)
    model = kind(max_depth=1, n_estimators=150, learning_rate=1.0).fit(frame, y, weights)
    assert len(model.used_features_) >= 5
    for own in model, model.truncate(9), pickle.loads(pickle.dumps(model)):
        assert_counted(own, frame[weights > 0])
    few = model.truncate(3)
    assert_counted(few.compact(), frame[weights > 0].iloc[:, few.used_features_])


def test_a_sparse_table_and_a_warm_start_on_other_rows():
    (first, y, _), (second, other_y, _) = make_frame(0), make_frame(2, 300)
    first, second = (own.iloc[:, :4] for own in (first, second))
    model = sw.AdaBoostClassifier(warm_start=True).fit(sparse.csr_array(first), y)
    assert_counted(model, first)
    assert_counted(model.set_params(n_estimators=80).fit(second.to_numpy(), other_y), second)


def test_a_file_keeps_them_where_the_first_release_does_not_look(tmp_path):
    X, y, path = np.arange(8.0)[:, None], [0, 0, 0, 1, 1, 1, 1, 1], tmp_path / "model.json"
    sw.AdaBoostClassifier().fit(X, y).save(path)
    assert_array_equal(sw.load(path).shape_functions()["rows"], [8, 3, 5, 0])
    file = json.loads(path.read_text())
    assert file["version"] == 1
    file["tallies"][0]["rows"].pop()
    path.write_text(json.dumps(file))
    assert "rows" not in sw.load(path).shape_functions()
    converted = sw.from_sklearn(ensemble.AdaBoostClassifier().fit(X, y))
    assert "rows" not in converted.shape_functions()
