"""Vary one factor at a time from a modest base, and print the ratios worst first."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.model_selection import GridSearchCV

from benches import fits, models, predictions, timing
from benches.models import Job
from benches.options import options
from benches.report import Race
from benches.shapes import CONTAINERS, VALUES, Shape, generate
from benches.timing import Timing

Timings = tuple[Timing, Timing | None]
Cases = Iterator[tuple[str, Callable[[], Timings]]]

_ROUNDS = 100
_REGRESSORS = {"AdaBoost.R2", "gradient regressor"}


def _fit(shape: Shape, job: Job, algorithm: str = "SAMME", **parameters: Any) -> Timings:
    workload = generate(shape)
    return fits.ours(algorithm, workload, job, **parameters), fits.fastest_booster(workload, job)


def _shape_for(algorithm: str) -> Shape:
    return Shape(labels="regression") if algorithm in _REGRESSORS else Shape()


def _container_shape(container: str) -> Shape:
    is_sparse = container in ("CSR", "CSC")
    return Shape(container=container, values="mostly zero" if is_sparse else "continuous")


def _stump_fits(base: Job) -> Cases:
    shapes = {f"{rows:,} rows": Shape(rows=rows) for rows in (100, 1_500, 150_000)}
    shapes |= {f"{columns} columns": Shape(columns=columns) for columns in (1, 240)}
    shapes |= {f"{classes} classes": Shape(classes=classes) for classes in (3, 20)}
    shapes |= {f"{values} values": Shape(values=values) for values in VALUES}
    shapes |= {f"{labels} labels": Shape(labels=labels) for labels in ("1 in 1,000", "noise")}
    shapes |= {name: _container_shape(name) for name in CONTAINERS if name != "NumPy"}
    for label, shape in shapes.items():
        yield label, partial(_fit, shape, base)
    # The extremes shrink other factors too, or the peers alone would take minutes.
    for label, shape in {
        "10,000,000 rows, 3 columns": Shape(rows=10_000_000, columns=3),
        "20,000 columns, 300 rows": Shape(rows=300, columns=20_000),
        "200 classes": Shape(classes=200),
    }.items():
        yield f"{label}, 20 rounds", partial(_fit, shape, replace(base, rounds=20))
    for rounds in (10, 1_000, 5_000):
        yield f"{rounds:,} rounds", partial(_fit, Shape(), replace(base, rounds=rounds))
    for rate in (0.01, 0.1):
        yield f"learning rate {rate}", partial(_fit, Shape(), base, learning_rate=rate)
    for threads in (1, 2, 8):
        yield f"{threads} threads", partial(_fit, Shape(), replace(base, threads=threads))
    for criterion in ("entropy", "error"):
        for labels in ("balanced", "noise"):
            case = partial(_fit, Shape(labels=labels), base, criterion=criterion)
            yield f"{criterion} criterion, {labels} labels", case


def _tree_fits(algorithm: str, base: Job) -> Cases:
    job = replace(base, depth=3)
    shapes = {
        "base": Shape(),
        "300 rows": Shape(rows=300),
        "150,000 rows": Shape(rows=150_000),
        "600 columns, 1,000 rows": Shape(rows=1_000, columns=600),
        "5 classes": Shape(classes=5),
        "binary values": Shape(values="binary"),
        "half missing values": Shape(values="half missing"),
        "noise labels": Shape(labels="noise"),
        "CSR": _container_shape("CSR"),
    }
    for label, shape in shapes.items():
        yield label, partial(_fit, shape, job, algorithm)


def _grid_search(base: Job) -> Timings:
    workload = generate(Shape())

    def search(model: Any) -> Any:
        grid = {"learning_rate": [0.1, 0.3]}
        search = GridSearchCV(model, grid, cv=2, n_jobs=2, refit=False, error_score="raise")
        return fits.fit(search, workload)

    def time_search(name: str, model: Any) -> Timing:
        search(model)  # Starts the workers, and loads the library in them.
        return timing.best(name, partial(search, model))

    # joblib shares the cores out among its workers: ours is left to follow it, as by default.
    ours = time_search("ours", models.ours("SAMME", base, n_jobs=None))
    makers = models.boosters(workload).items()
    peers = [time_search(name, make(workload, replace(base, threads=1))) for name, make in makers]
    return ours, min(peers, key=lambda peer: peer.seconds, default=None)


def _other_fits(base: Job) -> Cases:
    for depth in (2, 6, 10):
        for algorithm in ("SAMME", "gradient"):
            case = partial(_fit, Shape(), replace(base, depth=depth), algorithm)
            yield f"{algorithm}, depth {depth}", case
    for algorithm in models.OURS:
        yield f"{algorithm}, depth 1", partial(_fit, _shape_for(algorithm), base, algorithm)
    yield "resampling", partial(_fit, Shape(), base, sampling="resample")
    yield "inside GridSearchCV(n_jobs=2)", partial(_grid_search, base)


def _predict(shape: Shape, job: Job, algorithm: str, rows: int | None) -> Timings:
    workload = generate(shape)
    method = "predict" if workload.is_regression else "predict_proba"
    X = workload.X[:rows]
    ours = predictions.time_ours(predictions.our_model(workload, job, algorithm), method, X)
    return ours, predictions.time_peers(workload, job, method, X)


def _predictions(base: Job) -> Cases:
    settings = {name: (_shape_for(name), base, name) for name in models.OURS}
    settings |= {name: (_container_shape(name), base, "SAMME") for name in CONTAINERS}
    settings |= {f"depth {n}": (Shape(), replace(base, depth=n), "SAMME") for n in (3, 10)}
    settings["20 classes"] = Shape(classes=20), base, "SAMME"
    settings["half missing values"] = Shape(values="half missing"), base, "SAMME"
    for label, setting in settings.items():
        yield f"{label}, batch", partial(_predict, *setting, None)
        yield f"{label}, one row", partial(_predict, *setting, 1)


def _worst_first(race: Race, cases: Cases) -> None:
    def ratio(label: str) -> tuple[float, float]:
        ours, peer = results[label]
        return peer.seconds / ours.seconds if peer else float("inf"), -ours.seconds

    results = {}
    for label, measure in cases:
        if options.selects(f"{race.title}: {label}"):
            # Rows cannot be ranked until all are in, so progress goes beside the report.
            print(f"{race.title}: {label}", file=sys.stderr, flush=True)
            results[label] = measure()
    with race:
        for label in sorted(results, key=ratio):
            race.add(label, *results[label])


def run() -> None:
    base = Job(rounds=_ROUNDS)
    _worst_first(Race("Stump fits", mean=10, least=5), _stump_fits(base))
    _worst_first(Race("Depth-3 AdaBoost fits", mean=5, least=1), _tree_fits("SAMME", base))
    _worst_first(Race("Depth-3 gradient fits", mean=3, least=1), _tree_fits("gradient", base))
    _worst_first(Race("Other fits", least=1), _other_fits(base))
    _worst_first(Race("Predictions", least=1), _predictions(base))
