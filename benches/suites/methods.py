"""Every public method of every estimator, through each container, beside a peer's for that job."""

import inspect
import pickle
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from sklearn.base import is_regressor

import stumpwise
from benches import timing
from benches.options import options
from benches.peer_methods import peer_calls
from benches.report import Race
from benches.shapes import Shape, generate
from benches.timing import Timing
from benches.workloads import Workload

_SIZES = (700, 9), (90_000, 35)
_CONTAINERS = "NumPy", "pandas", "polars", "CSR"
_TRAINING_ROWS = 5_000
#: The peers' SHAP values take seconds on more.
_EXPLAINED_ROWS = 5_000
_ESTIMATORS = [
    stumpwise.AdditiveBoostingClassifier(),
    stumpwise.AdditiveBoostingRegressor(),
    stumpwise.ScorecardClassifier(),
    stumpwise.AdaBoostClassifier(n_estimators=100),
    stumpwise.AdaBoostRegressor(n_estimators=100),
    stumpwise.LogitBoostClassifier(n_estimators=100),
    stumpwise.RobustBoostClassifier(n_estimators=100),
    stumpwise.GradientBoostingClassifier(),
    stumpwise.GradientBoostingRegressor(),
]
#: Other suites time fits, and the rest are scikit-learn's own methods, or hooks for skl2onnx.
_LEFT_OUT = "_", "fit", "get_", "set_", "onnx_"


def _methods(model: Any) -> list[str]:
    members = inspect.getmembers(type(model), inspect.isfunction)
    return [name for name, _ in members if not name.startswith(_LEFT_OUT)] + ["load", "pickle"]


def _takes_rows(model: Any, method: str) -> bool:
    return hasattr(model, method) and "X" in inspect.signature(getattr(model, method)).parameters


def _our_call(model: Any, method: str, rows: Workload, path: Path) -> Callable[[], Any]:
    if method == "pickle":
        return lambda: pickle.loads(pickle.dumps(model))
    if method == "load":
        model.save(path)
        return partial(stumpwise.load, path)
    values = {"X": rows.X, "y": rows.y, "path": path, "table": "rows", "dialect": "duckdb"}
    values |= {"n_rounds": max(model.n_iter_ // 2, 1), "terms": 0, "feature": 0}
    if method == "replace_curve":
        steps = model.shape_functions()
        values["scores"] = steps["score"][steps["name"] == model.terms_[0][0]]
    bound = getattr(model, method)
    parameters = inspect.signature(bound).parameters.values()
    call = partial(bound, *(values[own.name] for own in parameters if own.default is own.empty))
    return (lambda: deque(call(), maxlen=0)) if method.startswith("staged_") else call


def _shapes(is_regression: bool) -> Iterator[Shape]:
    for rows, columns in _SIZES:
        for container in _CONTAINERS:
            values = "mostly zero" if container == "CSR" else "continuous"
            labels = "regression" if is_regression else "balanced"
            yield Shape(rows, columns, values=values, labels=labels, container=container)


@cache
def _training_rows(shape: Shape) -> Workload:
    return generate(shape).head(_TRAINING_ROWS)


def _cases(model: Any, folder: Path) -> Iterator[tuple[str, str, Timing, Timing | None]]:
    for shape in _shapes(is_regressor(model)):
        training, case = _training_rows(shape), f"{shape.container}, {shape.rows:,} rows"
        model.set_params(n_jobs=options.threads, random_state=0).fit(training.X, training.y)
        for method in _methods(model):
            is_needed = shape.container == "NumPy" or _takes_rows(model, method)
            if not is_needed or not options.selects(f"{type(model).__name__}.{method}, {case}"):
                continue
            rows = generate(shape)
            rows = rows.head(_EXPLAINED_ROWS) if method == "contributions" else rows
            try:
                ours = timing.best("ours", _our_call(model, method, rows, folder / "ours"))
            except ValueError:  # Such as the shape functions of deep trees.
                continue
            peers = {} if options.ours_only else peer_calls(model, training, method, rows, folder)
            yield method, case, ours, timing.fastest(peers)


def _lead(case: tuple[str, Timing, Timing | None]) -> tuple[float, float]:
    _, ours, peer = case
    return peer.seconds / ours.seconds if peer else float("inf"), -ours.seconds


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for model in _ESTIMATORS:
            by_method: dict[str, list[tuple[str, Timing, Timing | None]]] = {}
            for method, case, *timings in _cases(model, Path(folder)):
                by_method.setdefault(method, []).append((f"{method}: {case}", *timings))
            with Race(f"{type(model).__name__}, each method's worst case", least=1) as race:
                for worst in sorted((min(own, key=_lead) for own in by_method.values()), key=_lead):
                    race.add(*worst)
