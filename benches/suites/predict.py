"""`predict_proba` on NumPy arrays, in batches and a row at a time."""

from functools import partial

from benches import timing
from benches.models import Job
from benches.options import options
from benches.predictions import against_boosters, our_model, peer_model, time_ours
from benches.report import Race
from benches.workloads import TWO_CLASSES

_ONE_ROW = ["generated 100000x50", "adult", "hiva", "letter"]
_TREES = ["generated 100000x50", "spheres 200000x10", "adult", "flights late", "pendigits"]


def _against_native_calls() -> None:
    """These two peers have a quicker way in than their scikit-learn interface."""
    with Race("One row, stumps, against the peers' native calls") as race:
        for workload in race.each([] if options.ours_only else _ONE_ROW):
            row = workload.X[:1]
            lightgbm = peer_model("LightGBM", workload, Job()).booster_
            xgboost = peer_model("XGBoost", workload, Job()).get_booster()
            calls = {
                "LightGBM Booster.predict": partial(lightgbm.predict, row),
                "XGBoost inplace_predict": partial(xgboost.inplace_predict, row),
            }
            ours = time_ours(our_model(workload, Job()), "predict_proba", row)
            race.add(workload.name, ours, timing.fastest(calls))


def run() -> None:
    against_boosters(Race("Batch, stumps", mean=5, least=2), [*TWO_CLASSES, "letter"], Job())
    against_boosters(Race("One row, stumps", least=10), _ONE_ROW, Job(), rows=1)
    _against_native_calls()
    for depth in (3, 6):
        against_boosters(Race(f"Batch, depth {depth}", least=1.5), _TREES, Job(depth))
