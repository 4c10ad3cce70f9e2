"""How long each library needs to come within 1% of the best held-out loss that any of them gets."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benches import models, timing
from benches.models import Job
from benches.report import Table, duration
from benches.workloads import Workload

_TABLES = ["abalone", "adult", "california", "magic", "mammography", "satimage halves", "spam"]
_PATIENCE, _NEAR = 50, 1.01


def _ours(rows: Workload, job: Job) -> Any:
    algorithm = "gradient regressor" if rows.is_regression else "gradient"
    model = models.ours(algorithm, job, n_iter_no_change=_PATIENCE, tol=0.0)
    model.fit(rows.X, rows.y, X_val=rows.X_test, y_val=rows.y_test)
    return model.history_["validation_loss"]


def _lightgbm(rows: Workload, job: Job) -> Any:
    model = models.lightgbm(rows, job).set_params(early_stopping_round=_PATIENCE, reg_lambda=1)
    model.fit(rows.X, rows.y, eval_X=rows.X_test, eval_y=rows.y_test)
    return next(iter(model.evals_result_["valid_0"].values()))


def _xgboost(rows: Workload, job: Job) -> Any:
    model = models.xgboost(rows, job).set_params(early_stopping_rounds=_PATIENCE)
    model.fit(rows.X, rows.y, eval_set=[(rows.X_test, rows.y_test)], verbose=False)
    return _from_rmse(rows, model.evals_result()["validation_0"])


def _catboost(rows: Workload, job: Job) -> Any:
    model = models.catboost(rows, job).set_params(metric_period=1, early_stopping_rounds=_PATIENCE)
    model.set_params(l2_leaf_reg=1)
    model.fit(rows.X, rows.y, eval_set=(rows.X_test, rows.y_test))
    return _from_rmse(rows, model.get_evals_result()["validation"])


def _from_rmse(rows: Workload, metrics: dict[str, list[float]]) -> Any:
    return np.array(next(iter(metrics.values()))) ** (2 if rows.is_regression else 1)


def _hist_gradient_boosting(rows: Workload, job: Job) -> Any:
    model = models.hist_gradient_boosting(rows, job)
    model.set_params(early_stopping=True, n_iter_no_change=_PATIENCE, tol=0.0, l2_regularization=1)
    model.fit(rows.X, rows.y, X_val=rows.X_test, y_val=rows.y_test)
    # Its scores start before the first round, and its squared error is halved.
    return -model.validation_score_[1:] * (2 if rows.is_regression else 1)


#: Each fits with early stopping, and gives the log loss or squared error after each round.
_CURVES: dict[str, Callable[[Workload, Job], Any]] = {
    "ours": _ours,
    "LightGBM": _lightgbm,
    "XGBoost": _xgboost,
    "CatBoost": _catboost,
    "HistGradientBoosting": _hist_gradient_boosting,
}


def _cell(name: str, rows: Workload, job: Job, excess: Any) -> str:
    if excess.min() > _NEAR:
        return f"never (+{excess.min() - 1:.1%})"
    needed = replace(job, rounds=int(np.argmax(excess <= _NEAR)) + 1)
    return duration(timing.best(name, partial(_CURVES[name], rows, needed)).seconds)


def run() -> None:
    job = Job(rounds=2000, leaves=31)
    with Table("Time to the best held-out loss", "workload", *_CURVES) as table:
        for rows in table.each(_TABLES):
            with threadpool_limits(job.threads, user_api="openmp"):
                curves = {name: np.array(curve(rows, job)) for name, curve in _CURVES.items()}
                best = min(curve.min() for curve in curves.values())
                cells = [_cell(name, rows, job, curve / best) for name, curve in curves.items()]
            table.row(rows.name, *cells)
