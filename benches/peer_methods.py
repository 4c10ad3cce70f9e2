"""What the peers call for the job of each of our methods."""

import pickle
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import lightgbm
import pandas as pd
import xgboost
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from optbinning import BinningProcess, Scorecard
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benches import models
from benches.models import Job
from benches.workloads import Workload
from stumpwise import ScorecardClassifier

Calls = dict[str, Callable[[], Any]]


def as_pandas(X: Any) -> pd.DataFrame:
    """The only container that optbinning takes."""
    frame = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).rename(columns=str)
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), object))


def optbinning_card(X: pd.DataFrame, **scaling: Any) -> Any:
    """With our default limits."""
    texts = list(X.select_dtypes(exclude="number"))
    binning = BinningProcess(list(X), categorical_variables=texts, max_n_bins=6, min_bin_size=0.05)
    return Scorecard(binning, LogisticRegression(max_iter=1000), **scaling)


@cache
def _card(training: Workload) -> Any:
    X, scale = as_pandas(training.X), {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = optbinning_card(X, scaling_method="pdo_odds", scaling_method_params=scale)
    return card.fit(X, training.y)


@cache
def _ebm(training: Workload, n_pairs: int) -> Any:
    """As many terms as ours. Their number decides the time of its methods, so few rounds do."""
    kind = ExplainableBoostingRegressor if training.is_regression else ExplainableBoostingClassifier
    ebm = kind(interactions=n_pairs, outer_bags=1, max_rounds=3, n_jobs=1)
    return ebm.fit(training.X, training.y)


@cache
def _boosters(training: Workload, job: Job) -> dict[str, Any]:
    makers = models.boosters(training).items()
    return {name: make(training, job).fit(training.X, training.y) for name, make in makers}


def _of_the_same_name(peer: Any, method: str, X: Any, y: Any) -> Callable[[], Any] | None:
    if method == "pickle":
        return lambda: pickle.loads(pickle.dumps(peer))
    if not hasattr(peer, method):
        return None
    if method.startswith("staged_"):
        return lambda: deque(getattr(peer, method)(X), maxlen=0)
    if method.startswith("predict") or method == "decision_function":
        return partial(getattr(peer, method), X)
    return partial(peer.score, X, y) if method == "score" else None


def _card_calls(training: Workload, method: str, rows: Workload) -> Calls:
    card, X = _card(training), as_pandas(rows.X)
    own = {
        "points": partial(card.score, X),
        "score": lambda: (card.predict(X) == rows.y).mean(),
        "term_scores": partial(card.binning_process_.transform, X),
        "table": partial(card.table, "detailed"),
    }
    call = own.get(method) or _of_the_same_name(card, method, X, rows.y)
    return {"optbinning": call} if call else {}


def _ebm_calls(ebm: Any, method: str, rows: Workload, folder: Path) -> Calls:
    own = {
        "term_scores": partial(ebm.eval_terms, rows.X),
        "contributions": partial(ebm.eval_terms, rows.X),
        "shape_functions": ebm.explain_global,
        "drop_terms": lambda: ebm.copy().remove_terms([0]),
        "replace_curve": lambda: ebm.copy().scale(0, 2),
        "save": partial(ebm.to_json, folder / "ebm"),
    }
    call = own.get(method) or _of_the_same_name(ebm, method, rows.X, rows.y)
    return {"EBM": call} if call else {}


def _booster_calls(peers: dict[str, Any], method: str, rows: Workload, folder: Path) -> Calls:
    light = next(peer.booster_ for name, peer in peers.items() if name.startswith("LightGBM"))
    extreme = peers["XGBoost"]
    paths = folder / "lightgbm", folder / "xgboost.ubj"
    light.save_model(paths[0])
    extreme.save_model(paths[1])
    own: dict[str, Calls] = {
        "apply": {
            "LightGBM": partial(light.predict, rows.X, pred_leaf=True),
            "XGBoost": partial(extreme.apply, rows.X),
        },
        "contributions": {"LightGBM": partial(light.predict, rows.X, pred_contrib=True)},
        "describe": {"LightGBM": light.dump_model, "XGBoost": extreme.get_booster().get_dump},
        "truncate": {"XGBoost": lambda: extreme.get_booster()[:50]},
        "save": {
            "LightGBM": partial(light.save_model, paths[0]),
            "XGBoost": partial(extreme.save_model, paths[1]),
        },
        "load": {
            "LightGBM": partial(lightgbm.Booster, model_file=paths[0]),
            "XGBoost": partial(xgboost.Booster, model_file=paths[1]),
        },
    }
    same = {name: _of_the_same_name(peer, method, rows.X, rows.y) for name, peer in peers.items()}
    return own.get(method) or {name: call for name, call in same.items() if call}


def peer_calls(ours: Any, training: Workload, method: str, rows: Workload, folder: Path) -> Calls:
    """By library, on models of the size of `ours`. None may have such a method."""
    if isinstance(ours, ScorecardClassifier):
        return _card_calls(training, method, rows)
    if hasattr(ours, "terms_"):
        n_pairs = sum(len(term) == 2 for term in ours.terms_)
        return _ebm_calls(_ebm(training, n_pairs), method, rows, folder)
    depth = max(tree.get_depth() for tree in ours)
    return _booster_calls(_boosters(training, Job(depth, ours.n_iter_)), method, rows, folder)
