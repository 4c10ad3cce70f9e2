"""SHAP contributions, and the cost of staged predictions."""

from collections import deque
from functools import partial
from typing import Any

from benches import timing
from benches.models import Job
from benches.options import options
from benches.predictions import our_model, peer_model, time_ours
from benches.report import Race, Table, duration, times, verdict

_WORKLOADS = ["generated 100000x50", "adult", "pendigits"]
_MOST_GROWTH = 13


def _contributions(depth: int, rows: int, target: float) -> None:
    job = Job(depth)
    with Race(f"Contributions, depth {depth}, up to {rows:,} rows", least=target) as race:
        for workload in race.each(_WORKLOADS):
            X = workload.X[:rows]
            ours = time_ours(our_model(workload, job), "contributions", X)
            peer = None
            if not options.ours_only:
                booster = peer_model("LightGBM", workload, job).booster_
                peer = timing.best("LightGBM", partial(booster.predict, X, pred_contrib=True))
            race.add(workload.name, ours, peer)


def _all_stages(model: Any, method: str, *arguments: Any) -> None:
    deque(getattr(model, method)(*arguments), maxlen=0)


def _staged(depth: int) -> None:
    title = f"Staged predictions, depth {depth} (target: at most {_MOST_GROWTH}x the time)"
    with Table(title, "workload", "method", "100 rounds", "1,000 rounds", "growth", "") as table:
        for workload in table.each(["generated 5000x20"]):
            fitted = [our_model(workload, Job(depth, rounds)) for rounds in (100, 1000)]
            for method in ("staged_predict", "staged_predict_proba", "staged_decision_function"):
                calls = (partial(_all_stages, model, method, workload.X) for model in fitted)
                short, long = (timing.best("ours", call).seconds for call in calls)
                cells = duration(short), duration(long), times(long / short)
                table.row(workload.name, method, *cells, verdict(long / short <= _MOST_GROWTH))


def run() -> None:
    _contributions(depth=1, rows=20_000, target=5)
    _contributions(depth=4, rows=2_000, target=1)
    for depth in (1, 3):
        _staged(depth)
