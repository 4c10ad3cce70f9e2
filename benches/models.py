"""Unfitted estimators, ours and the peers', set up for the same job."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import ensemble, tree

from benches.options import options
from benches.workloads import Workload

# From about here, either of LightGBM's layouts can be the faster.
_WIDE_COLUMNS = 500
LEAF_ROWS = 20


@dataclass(frozen=True)
class Job:
    """What a peer must match."""

    depth: int = 1
    rounds: int = 200
    threads: int = field(default_factory=lambda: options.threads)
    # For gradient boosters; AdaBoost's rate is on another scale.
    learning_rate: float = 0.1
    #: A cap in place of the depth, with at least `LEAF_ROWS` rows in each leaf.
    leaves: int | None = None
    #: The share of the rows that a round sees, and of the columns that a node does.
    subsample: float = 1
    columns: float = 1
    #: In place of the mean, for regression.
    quantile: float | None = None


# Our estimators by short name: the class, and the parameters that select the algorithm.
OURS: dict[str, tuple[str, dict[str, Any]]] = {
    "SAMME": ("AdaBoostClassifier", {}),
    "SAMME.R": ("AdaBoostClassifier", {"algorithm": "SAMME.R"}),
    "gentle": ("AdaBoostClassifier", {"algorithm": "gentle"}),
    "MH": ("AdaBoostClassifier", {"algorithm": "MH"}),
    "RUSBoost": ("AdaBoostClassifier", {"sampling": "undersample"}),
    "LogitBoost": ("LogitBoostClassifier", {}),
    "RobustBoost": ("RobustBoostClassifier", {}),
    "gradient": ("GradientBoostingClassifier", {}),
    "AdaBoost.R2": ("AdaBoostRegressor", {}),
    "gradient regressor": ("GradientBoostingRegressor", {}),
}


def ours(algorithm: str, job: Job, **parameters: Any) -> Any:
    class_name, selecting = OURS[algorithm]
    estimator = getattr(importlib.import_module("stumpwise"), class_name)
    shared: dict[str, Any] = {
        "n_estimators": job.rounds,
        "max_depth": job.depth,
        "n_jobs": job.threads,
    }
    if job.leaves:
        shared |= {"max_depth": None, "max_leaf_nodes": job.leaves, "min_samples_leaf": LEAF_ROWS}
    if job.subsample < 1:
        shared["subsample"] = job.subsample
    if job.columns < 1:
        shared["max_features"] = job.columns
    if job.quantile:
        shared |= {"loss": "quantile", "quantile": job.quantile}
    return estimator(**(shared | selecting | parameters), random_state=0)


def lightgbm(workload: Workload, job: Job, by_column: bool = False) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if workload.is_regression else LGBMClassifier)(
        n_estimators=job.rounds,
        max_depth=-1 if job.leaves else job.depth,
        num_leaves=job.leaves or 2**job.depth,
        min_child_samples=LEAF_ROWS,
        learning_rate=job.learning_rate,
        n_jobs=job.threads,
        verbose=-1,
        subsample=job.subsample,
        subsample_freq=int(job.subsample < 1),
        feature_fraction_bynode=job.columns,
        **({"objective": "quantile", "alpha": job.quantile} if job.quantile else {}),
        # Left to choose, it spends time trying both layouts. Bundles only help the columnar one.
        force_row_wise=not by_column,
        force_col_wise=by_column,
        enable_bundle=by_column,
    )


def xgboost(workload: Workload, job: Job) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    quantile = {"objective": "reg:quantileerror", "quantile_alpha": job.quantile}
    return (XGBRegressor if workload.is_regression else XGBClassifier)(
        n_estimators=job.rounds,
        max_depth=0 if job.leaves else job.depth,
        max_leaves=job.leaves or 0,
        grow_policy="lossguide" if job.leaves else "depthwise",
        learning_rate=job.learning_rate,
        n_jobs=job.threads,
        tree_method="hist",
        enable_categorical=True,
        subsample=job.subsample,
        colsample_bynode=job.columns,
        **(quantile if job.quantile else {}),
    )


def catboost(workload: Workload, job: Job) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    size: dict[str, Any] = {"depth": job.depth}
    if job.leaves:
        size = {"grow_policy": "Lossguide", "depth": 16, "max_leaves": job.leaves}
        size["min_data_in_leaf"] = LEAF_ROWS
    if job.quantile:
        size["loss_function"] = f"Quantile:alpha={job.quantile}"
    return (CatBoostRegressor if workload.is_regression else CatBoostClassifier)(
        iterations=job.rounds,
        **size,
        learning_rate=job.learning_rate,
        thread_count=job.threads,
        boosting_type="Plain",
        bootstrap_type="Bernoulli" if job.subsample < 1 else "No",
        subsample=job.subsample if job.subsample < 1 else None,
        rsm=job.columns,
        random_strength=0,
        leaf_estimation_iterations=1,
        leaf_estimation_backtracking="No",
        metric_period=job.rounds,
        cat_features=list(_categories(workload)) or None,
        one_hot_max_size=255,
        logging_level="Silent",
        allow_writing_files=False,
    )


def hist_gradient_boosting(workload: Workload, job: Job) -> Any:
    classifier = ensemble.HistGradientBoostingClassifier
    return (ensemble.HistGradientBoostingRegressor if workload.is_regression else classifier)(
        max_iter=job.rounds,
        max_depth=None if job.leaves else job.depth,
        max_leaf_nodes=job.leaves,
        min_samples_leaf=LEAF_ROWS,
        learning_rate=job.learning_rate,
        early_stopping=False,
        max_features=float(job.columns),
        **({"loss": "quantile", "quantile": job.quantile} if job.quantile else {}),
    )


def _categories(workload: Workload) -> pd.DataFrame:
    is_pandas = isinstance(workload.X, pd.DataFrame)
    return workload.X.select_dtypes("category") if is_pandas else pd.DataFrame()


def boosters(workload: Workload) -> dict[str, Callable[[Workload, Job], Any]]:
    """The histogram boosters that take this input as it is; none under `--ours-only`."""
    if options.ours_only:
        return {}
    categories = _categories(workload)
    is_sparse = sparse.issparse(workload.X)
    takers: dict[str, Callable[[Workload, Job], Any]] = {"XGBoost": xgboost}
    # On sparse input the row-wise layout is no faster, and at 100,000 columns far slower to build.
    if not is_sparse:
        takers["LightGBM"] = lightgbm
    if is_sparse or workload.X.shape[1] >= _WIDE_COLUMNS:
        takers["LightGBM by column"] = partial(lightgbm, by_column=True)
    if not np.any(categories.isna()):
        takers["CatBoost"] = catboost
    if not is_sparse and np.all(categories.nunique() <= 255):
        takers["HistGradientBoosting"] = hist_gradient_boosting
    return takers


def scikit_learn_adaboost(workload: Workload, rounds: int, **tree_parameters: Any) -> Any:
    if workload.is_regression:
        booster, learner = ensemble.AdaBoostRegressor, tree.DecisionTreeRegressor
    else:
        booster, learner = ensemble.AdaBoostClassifier, tree.DecisionTreeClassifier
    return booster(learner(**tree_parameters), n_estimators=rounds, random_state=0)


def rusboost(rounds: int) -> Any:
    from imblearn.ensemble import RUSBoostClassifier

    return RUSBoostClassifier(n_estimators=rounds, random_state=0)
