"""Generated inputs for the sweep, unlike those that the other suites use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from benches.workloads import Workload

_SIGNAL_COLUMNS = 8

# Each turns standard normal columns into another kind, and keeps some of their signal.
VALUES: dict[str, Callable[[Any, np.random.Generator], Any]] = {
    "continuous": lambda X, _: X,
    "binary": lambda X, _: X > 0,
    "heavy-tailed": lambda X, _: np.sinh(4 * X),
    "mostly zero": lambda X, _: np.where(X > 1.6, X, 0),
    "half missing": lambda X, random: np.where(random.random(X.shape) < 0.5, np.nan, X),
    "sorted": lambda X, _: np.sort(X, axis=0),
    "duplicated": lambda X, _: X[:, np.arange(X.shape[1]) % 4],
}
CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "NumPy": lambda X: X,
    "Fortran order": np.asfortranarray,
    "float64": lambda X: X.astype(np.float64),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.from_numpy(X, orient="row"),
    "CSR": sparse.csr_matrix,
    "CSC": sparse.csc_matrix,
}


@dataclass(frozen=True)
class Shape:
    rows: int = 12_000
    columns: int = 24
    classes: int = 2
    values: str = "continuous"
    # "balanced", "1 in 1,000", "noise" or "regression"
    labels: str = "balanced"
    container: str = "NumPy"


def _labels(X: Any, shape: Shape, random: np.random.Generator) -> Any:
    if shape.labels == "noise":
        return random.integers(shape.classes, size=shape.rows)
    signal = X[:, :_SIGNAL_COLUMNS]
    score = signal @ random.normal(size=signal.shape[1]) + np.sin(3 * signal).sum(axis=1)
    score += random.normal(size=shape.rows)
    if shape.labels == "regression":
        return score
    even = np.arange(1, shape.classes) / shape.classes
    shares = {"balanced": even, "1 in 1,000": [0.999]}[shape.labels]
    return np.digitize(score, np.quantile(score, shares))


@lru_cache(maxsize=16)
def generate(shape: Shape) -> Workload:
    """The sweep only measures time, so the training rows stand in for test rows."""
    random = np.random.default_rng(7)
    normal = random.standard_normal((shape.rows, shape.columns), dtype=np.float32)
    values = np.ascontiguousarray(VALUES[shape.values](normal, random), dtype=np.float32)
    # Sorting each column breaks up the rows, so the labels must come after it.
    y = _labels(values if shape.values == "sorted" else normal, shape, random)
    X = CONTAINERS[shape.container](values)
    return Workload(str(shape), X, y, X, y)
