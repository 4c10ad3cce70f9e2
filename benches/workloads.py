"""The named data sets: `load("adult")`, `load("generated 100000x50")` and so on."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_blobs, make_classification, make_hastie_10_2
from sklearn.feature_extraction.text import TfidfVectorizer

from benches.options import options

LARGE_CONTINUOUS = ["generated 100000x50", "spheres 200000x10", "generated 1000000x28"]
TWO_CLASSES = [
    "generated 5000x20",
    "generated 2000x2000",
    *LARGE_CONTINUOUS,
    "adult",
    "spam",
    "flights late",
    "fashion_mnist halves",
    "hiva",
]
#: The sizes that most tables have.
EVERYDAY = [
    "generated 8000x30",
    "generated 150000x40",
    "generated 600000x20",
    "generated 3000x1200",
    "magic",
    "mammography",
    "adult",
    "satimage halves",
    "letter halves",
]
MANY_CLASSES = ["letter", "pendigits", "generated 100000x50, 10 classes"]
FRAMES = ["adult frame", "flights late frame"]
SPARSE = ["sms_spam", "sparse 200000x100000"]

_REGRESSION = {"abalone", "california", "concrete", "flights"}
# The other tables are shuffled, and a fifth is held out.
_STANDARD_TRAINING_ROWS = {
    "abalone": 3_133,
    "adult": 32_561,
    "fashion_mnist": 60_000,
    "letter": 16_000,
    "pendigits": 7_494,
    "satimage": 4_435,
    "segmentation": 210,
    "vowel": 528,
}
_GENERATED_TEST_ROWS = 10_000
_NONZEROS_PER_ROW = 50


class MissingTable(FileNotFoundError):
    """The workload needs a table that the data folder does not hold."""


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    X: Any
    y: Any
    X_test: Any
    y_test: Any

    @property
    def is_regression(self) -> bool:
        return bool(self.y.dtype.kind == "f")

    @property
    def stored_cells(self) -> int:
        return int(self.X.nnz if sparse.issparse(self.X) else np.prod(self.X.shape))

    def head(self, rows: int) -> Workload:
        """The same with at most `rows` training rows."""
        if rows >= len(self.y):
            return self
        return replace(self, name=f"{self.name}, {rows} rows", X=self.X[:rows], y=self.y[:rows])


def split(name: str, X: Any, y: Any, training_rows: int) -> Workload:
    train, test = slice(training_rows), slice(training_rows, None)
    return Workload(name, X[train], y[train], X[test], y[test])


def with_flipped_labels(workload: Workload, share: float) -> Workload:
    """Move a random share of the training rows to another class; test labels stay clean."""
    random = np.random.default_rng(1)
    y, classes = workload.y, workload.y.max() + 1
    others = (y + random.integers(1, classes, len(y))) % classes
    flipped = np.where(random.random(len(y)) < share, others, y)
    return replace(workload, name=f"{workload.name}, {share:.0%} flipped", y=flipped)


def _as_regression(name: str, workload: Workload) -> Workload:
    """The same rows with a numeric target: each class's number plus noise."""
    noise = np.random.default_rng(2).normal
    y, y_test = (labels + noise(0, 0.3, len(labels)) for labels in (workload.y, workload.y_test))
    return replace(workload, name=name, y=y, y_test=y_test)


def _gaussian_clusters(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    X, y = make_classification(rows, columns, n_informative=10, n_classes=classes, random_state=0)
    return X.astype(np.float32), y


def _blobs(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    X, y = make_blobs(rows, columns, centers=classes, random_state=0)
    return X.astype(np.float32), y


def _nested_spheres(rows: int, _columns: int, _classes: int) -> tuple[Any, Any]:
    X, y = make_hastie_10_2(rows, random_state=1)
    return X.astype(np.float32), (y > 0).astype(int)


def _sparse_words(rows: int, columns: int, _classes: int) -> tuple[Any, Any]:
    """Like a text corpus: a few columns are common, and most are rare."""
    random = np.random.default_rng(0)
    # Sorted draws plus their rank are distinct, so every row has the same count.
    draws = (columns - _NONZEROS_PER_ROW) * random.random((rows, _NONZEROS_PER_ROW)) ** 3
    indices = np.sort(draws.astype(np.int32)) + np.arange(_NONZEROS_PER_ROW, dtype=np.int32)
    values = 1 - random.random(indices.size, dtype=np.float32)
    starts = np.arange(0, indices.size + 1, _NONZEROS_PER_ROW, dtype=np.int32)
    X = sparse.csr_matrix((values, indices.ravel(), starts), shape=(rows, columns))
    score = X[:, :200] @ random.normal(size=200)
    return X, (score > np.median(score)).astype(int)


def _long_servedio(rows: int, _columns: int, _classes: int) -> tuple[Any, Any]:
    """The 21 features of Long and Servedio (2010), which defeat convex boosters under noise."""
    random = np.random.default_rng(0)

    def agreeing(count: int, of: int) -> Any:
        return random.permuted(np.tile(np.arange(of) < count, (rows, 1)), axis=1)

    agrees = np.hstack([agreeing(5, of=11), agreeing(6, of=10)])
    quarter = random.integers(4, size=rows)
    agrees[quarter == 0] = True
    agrees[quarter == 1] = np.arange(21) < 11
    y = random.integers(2, size=rows)
    return np.where(agrees == y[:, None], 1, -1).astype(np.float32), y


_GENERATORS = {
    "generated": _gaussian_clusters,
    "blobs": _blobs,
    "spheres": _nested_spheres,
    "sparse": _sparse_words,
    "long-servedio": _long_servedio,
}


def _as_codes(frame: pd.DataFrame) -> Any:
    codes = {name: frame[name].cat.codes for name in frame.select_dtypes("category")}
    numbers = frame.assign(**codes)
    # scikit-learn's AdaBoost, one of the peers, refuses missing values.
    if numbers.isna().any(axis=None):
        numbers = numbers.fillna(numbers.median())
    return np.ascontiguousarray(numbers.to_numpy(np.float32))


def _real_table(name: str) -> Workload:
    table, *variants = name.split()
    if options.data is None or not (path := options.data / f"{table}.parquet").exists():
        raise MissingTable(f"needs --data with {table}.parquet")
    frame = pd.read_parquet(path)
    if table not in _STANDARD_TRAINING_ROWS:
        frame = frame.sample(frac=1, random_state=0, ignore_index=True)
    target = frame.pop("target").to_numpy()
    if "late" in variants:
        y = (target > 15).astype(int)
    elif table in _REGRESSION:
        y = target.astype(float)
    else:
        y = np.unique(target, return_inverse=True)[1]
    if "halves" in variants:
        y = (y > y.max() / 2).astype(int)

    training_rows = _STANDARD_TRAINING_ROWS.get(table, len(y) * 4 // 5)
    if "frame" in variants:
        X = frame
    elif "text" in frame:
        words = TfidfVectorizer(dtype=np.float32).fit(frame["text"][:training_rows])
        X = words.transform(frame["text"])
    else:
        X = _as_codes(frame)
    return split(name, X, y, training_rows)


@cache
def load(name: str) -> Workload:
    """`GENERATOR ROWSxCOLUMNS[, K classes]`, or `TABLE [late] [halves] [frame]`.

    A table of classes may end in `, regression`.
    """
    if (of_classes := name.removesuffix(", regression")) != name:
        return _as_regression(name, load(of_classes))
    shape = re.fullmatch(r"(\S+) (\d+)x(\d+)(?:, (\d+) classes)?", name)
    if shape is None:
        return _real_table(name)
    rows, columns, classes = int(shape[2]), int(shape[3]), int(shape[4] or 2)
    X, y = _GENERATORS[shape[1]](rows + _GENERATED_TEST_ROWS, columns, classes)
    return split(name, X, y, rows)


def each(names: Iterable[str], context: str, skipped: list[str]) -> Iterator[Workload]:
    """Load the workloads that `--only` selects, and note those whose table is missing."""
    for name in names:
        if options.selects(f"{context}: {name}"):
            try:
                yield load(name)
            except MissingTable as reason:
                skipped.append(f"Skipped {name}: {reason}.")
