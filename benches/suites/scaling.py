"""How our fit time follows rows, columns, rounds, classes and threads, and how a sort compares."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benches import fits, timing
from benches.models import Job
from benches.report import Table, duration, times, verdict
from benches.workloads import LARGE_CONTINUOUS, load
from stumpwise import AdaBoostClassifier, GradientBoostingClassifier

_MOST_GROWTH = 13
_LEAST_SPEED_UP = 1.8
_BLOCK_ROWS = 1024
_LARGEST = ["generated 1000000x28", "fashion_mnist halves", "generated 100000x50", "flights late"]
# Each large workload's partner, with a tenth of the rows or of the columns.
_A_TENTH = {
    "generated 100000x50": "generated 10000x50",
    "generated 1000000x28": "generated 100000x28",
    "generated 2000x2000": "generated 2000x200",
    "generated 50000x200": "generated 50000x20",
}


def _growth(job: Job) -> None:
    title = f"Ten times the input, depth {job.depth} (target: at most {_MOST_GROWTH}x the time)"
    with Table(title, "small", "its time", "large", "its time", "growth", "") as table:
        for large in table.each(_A_TENTH):
            small = load(_A_TENTH[large.name])
            short, long = (fits.ours("SAMME", each, job).seconds for each in (small, large))
            cells = small.name, duration(short), large.name, duration(long), times(long / short)
            table.row(*cells, verdict(long / short <= _MOST_GROWTH))


def _noise(n_rows: int, n_columns: int, n_classes: int = 2) -> tuple[Any, Any]:
    return np.random.default_rng(0).normal(size=(n_rows, n_columns)), np.arange(n_rows) % n_classes


def _fit(model: Any, X: Any, y: Any, **params: Any) -> Callable[[], Any]:
    return partial(model.set_params(n_jobs=Job().threads, **params).fit, X, y)


def _frame_columns(n_columns: int) -> Callable[[], Any]:
    X, y = _noise(100, n_columns)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=["Ely", "Rye"] * 50)
    return _fit(AdaBoostClassifier(), frame, y, n_estimators=5)


def _rounds(n_rounds: int) -> Callable[[], Any]:
    return _fit(AdaBoostClassifier(calibration="sklearn"), *_noise(100, 5), n_estimators=n_rounds)


def _stages(n_rounds: int) -> Callable[[], Any]:
    model, (X, _) = _rounds(n_rounds)(), _noise(100, 5)
    return lambda: deque(model.staged_predict(X), maxlen=0)


def _classes(kind: type, n_classes: int) -> Callable[[], Any]:
    return _fit(kind(max_depth=3), *_noise(10_000, 10, n_classes), n_estimators=5)


def _other_growth() -> None:
    cases = {
        "fit, columns of a frame": (_frame_columns, 10_000),
        "fit, rounds": (_rounds, 5000),
        "staged_predict, rounds": (_stages, 5000),
        "fit, classes, SAMME": (partial(_classes, AdaBoostClassifier), 30),
        "fit, classes, gradient": (partial(_classes, GradientBoostingClassifier), 30),
    }
    title = f"Ten times as many (target: at most {_MOST_GROWTH}x the time)"
    with Table(title, "what", "few", "their time", "ten times", "growth", "") as table:
        for name, (prepare, few) in cases.items():
            short, long = (timing.best(name, prepare(size)).seconds for size in (few, 10 * few))
            cells = name, str(few), duration(short), duration(long), times(long / short)
            table.row(*cells, verdict(long / short <= _MOST_GROWTH))


def _threads(algorithm: str, depth: int) -> None:
    title = f"Two threads against one, {algorithm}, depth {depth} (target {_LEAST_SPEED_UP}x)"
    with Table(title, "workload", "one", "two", "speed-up", "") as table:
        for workload in table.each([*LARGE_CONTINUOUS, "fashion_mnist halves"]):
            jobs = Job(depth, threads=1), Job(depth, threads=2)
            one, two = (fits.ours(algorithm, workload, job).seconds for job in jobs)
            cells = workload.name, duration(one), duration(two), times(one / two)
            table.row(*cells, verdict(one / two >= _LEAST_SPEED_UP))


def _sort_columns(X: Any, threads: int) -> None:
    """Read the table once, and put each column's rows in order, as a presorted scan must."""
    with ThreadPoolExecutor(threads) as pool:
        by_column = np.empty(X.shape, X.dtype, order="F")
        blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(X), _BLOCK_ROWS)]
        list(pool.map(lambda rows: np.copyto(by_column[rows], X[rows]), blocks))
        list(pool.map(lambda column: np.argsort(column)[0], by_column.T))


def _limit() -> None:
    columns = "workload", "read and sort", "200 stumps", "ratio", "one stump"
    with Table("Against reading the table and sorting it once", *columns) as table:
        for workload in table.each(_LARGEST):
            sort = timing.best("sort", partial(_sort_columns, workload.X, Job().threads)).seconds
            fit, one = (fits.ours("SAMME", workload, job).seconds for job in (Job(), Job(rounds=1)))
            table.row(
                workload.name, duration(sort), duration(fit), times(fit / sort), duration(one)
            )


def run() -> None:
    _limit()
    _other_growth()
    for depth in (1, 3):
        _growth(Job(depth))
        _threads("SAMME", depth)
    _threads("gradient", 1)
