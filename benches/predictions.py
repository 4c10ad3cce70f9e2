"""Timing predictions, with every peer fitted: the fastest to fit may not be the fastest here."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from benches import fits, models, timing
from benches.models import Job
from benches.report import Race
from benches.timing import Timing
from benches.workloads import Workload

# Prediction time follows a model's size, so a sample of the rows is enough to train on.
_MOST_TRAINING_ROWS = 20_000
_MOST_TRAINING_CELLS = 1_000_000


def _sample(workload: Workload) -> Workload:
    return workload.head(min(_MOST_TRAINING_ROWS, _MOST_TRAINING_CELLS // workload.X.shape[1]))


@cache
def our_model(workload: Workload, job: Job, algorithm: str = "SAMME") -> Any:
    return fits.fit(models.ours(algorithm, job), _sample(workload))


@cache
def peer_model(name: str, workload: Workload, job: Job) -> Any:
    return fits.fit(models.boosters(workload)[name](workload, job), _sample(workload))


def peer_models(workload: Workload, job: Job) -> dict[str, Any]:
    return {name: peer_model(name, workload, job) for name in models.boosters(workload)}


def time_ours(model: Any, method: str, X: Any) -> Timing:
    measured = timing.best("ours", partial(getattr(model, method), X))
    if model.n_iter_ < model.n_estimators:
        return replace(measured, note=f"only {model.n_iter_} rounds")
    return measured


def time_peers(workload: Workload, job: Job, method: str, X: Any) -> Timing | None:
    calls = {}
    for name, model in peer_models(workload, job).items():
        # CatBoost's predictions ignore the thread count that it was fitted with.
        threads = {"thread_count": job.threads} if name == "CatBoost" else {}
        calls[name] = partial(getattr(model, method), X, **threads)
    return timing.fastest(calls)


def against_boosters(race: Race, names: Iterable[str], job: Job, rows: int | None = None) -> None:
    """Time `predict_proba` on the first `rows` of each workload, or on all of them."""
    with race:
        for workload in race.each(names):
            X = workload.X[:rows]
            ours = time_ours(our_model(workload, job), "predict_proba", X)
            race.add(workload.name, ours, time_peers(workload, job, "predict_proba", X))
