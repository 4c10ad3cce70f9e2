"""Other losses, and control of the fit and the model, each beside a peer that has it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from lightgbm import Booster, LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import mean_tweedie_deviance

from benches import timing
from benches.options import options
from benches.report import Race, Table, duration, times, verdict
from benches.workloads import Workload
from stumpwise import GradientBoostingClassifier, GradientBoostingRegressor

_TABLES = ["generated 12000x24", "generated 120000x50", "magic", "adult frame"]
_TREES = {"depth 3": (3, 8), "31 leaves": (None, 31)}
_POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
_MOST_DEVIANCE = 1.02

#: Our call, and those of the peers by name.
Contest = tuple[Callable[[], Any], dict[str, Callable[[], Any]]]


def _ours(tree: str, kind: type = GradientBoostingClassifier, **params: Any) -> Any:
    depth, leaves = _TREES[tree]
    size = {"max_depth": depth} if depth else {"max_leaf_nodes": leaves, "min_samples_leaf": 20}
    return kind(n_jobs=options.threads, **size | params)


def _lightgbm(tree: str, kind: type = LGBMClassifier, **params: Any) -> Any:
    depth, leaves = _TREES[tree]
    size = {"max_depth": depth or -1, "num_leaves": leaves, "min_child_samples": 1 if depth else 20}
    return kind(n_jobs=options.threads, verbose=-1, force_col_wise=True, **size | params)


def _sklearn(tree: str, **params: Any) -> Any:
    depth, leaves = _TREES[tree]
    params = {"early_stopping": False, "min_samples_leaf": 1 if depth else 20} | params
    return HistGradientBoostingClassifier(max_depth=depth, max_leaf_nodes=leaves, **params)


def _claims(classes: Any, loss: str) -> tuple[Any, Any]:
    """Return a target whose rate follows the class, and its offset. Most counts are zero."""
    random = np.random.default_rng(len(classes))
    exposure = random.uniform(0.2, 1, len(classes))
    rate = exposure * np.where(classes, 0.3, 0.05)
    counts = random.poisson(rate)
    amounts = {"gamma": random.gamma(2, 500 * rate), "tweedie": random.gamma(counts, 1000)}
    return amounts.get(loss, counts), np.log(exposure)


def _log_links(tree: str) -> None:
    title = f"Log links with an offset, {tree} (target: at most 2% above LightGBM's deviance)"
    columns = "workload", "loss", "ours", "against our log loss", "LightGBM", "ratio", "deviance"
    with Table(title, *columns, "") as table:
        for rows in table.each(_TABLES):
            plain = timing.best("log loss", partial(_ours(tree).fit, rows.X, rows.y))
            for loss, power in _POWERS.items():
                (y, offset), (y_test, offset_test) = (
                    _claims(y, loss) for y in (rows.y, rows.y_test)
                )
                model = _ours(tree, GradientBoostingRegressor, loss=loss)
                ours = timing.best("ours", partial(model.fit, rows.X, y, offset=offset))
                # LightGBM fits no intercept beside an offset, so it is given one.
                start = np.log(y.sum() / np.exp(offset).sum())
                booster = _lightgbm(tree, LGBMRegressor, objective=loss)
                peer = timing.best(
                    "peer", partial(booster.fit, rows.X, y, init_score=offset + start)
                )
                predictions = (
                    model.predict(rows.X_test, offset=offset_test),
                    booster.predict(rows.X_test) * np.exp(offset_test + start),
                )
                own, its = (mean_tweedie_deviance(y_test, p, power=power) for p in predictions)
                speeds = duration(ours.seconds), times(plain.seconds / ours.seconds)
                against = duration(peer.seconds), times(peer.seconds / ours.seconds)
                quality = f"{own / its - 1:+.1%}", verdict(own / its <= _MOST_DEVIANCE)
                table.row(rows.name, loss, *speeds, *against, *quality)


def _logistic(y: Any, score: Any) -> tuple[Any, Any]:
    p = 1 / (1 + np.exp(-score))
    return p - y, p * (1 - p)


def _fits(rows: Workload, ours: Any, **peers: Any) -> Contest:
    calls = {name: partial(peer.fit, rows.X, rows.y) for name, peer in peers.items()}
    return partial(ours.fit, rows.X, rows.y), calls


def _own_loss(rows: Workload, tree: str) -> Contest:
    return _fits(rows, _ours(tree, loss=_logistic), LightGBM=_lightgbm(tree, objective=_logistic))


def _scoring(rows: Workload, tree: str) -> Contest:
    params = {"scoring": "roc_auc", "early_stopping": True, "n_iter_no_change": 100}
    return _fits(rows, _ours(tree, **params), HistGradientBoosting=_sklearn(tree, **params))


def _callback(rows: Workload, tree: str) -> Contest:
    ours, peers = _fits(rows, _ours(tree), LightGBM=_lightgbm(tree))
    peer = partial(peers["LightGBM"], callbacks=[lambda _: None])
    return partial(ours, callback=lambda _: None), {"LightGBM": peer}


def _interactions(size: int, rows: Workload, tree: str) -> Contest:
    columns = list(range(rows.X.shape[1]))
    groups = [columns[start : start + size] for start in columns[::size]]
    return _fits(
        rows,
        _ours(tree, interaction_cst=groups),
        LightGBM=_lightgbm(tree, interaction_constraints=groups),
        HistGradientBoosting=_sklearn(tree, interaction_cst=groups),
    )


def _least_gain(rows: Workload, tree: str) -> Contest:
    ours = _ours(tree, min_impurity_decrease=1e-4, min_samples_split=50)
    return _fits(rows, ours, LightGBM=_lightgbm(tree, min_split_gain=1e-4 * len(rows.y)))


def _fitted(rows: Workload, tree: str) -> tuple[Any, Booster]:
    rows = rows.head(20_000)
    return _ours(tree).fit(rows.X, rows.y), _lightgbm(tree).fit(rows.X, rows.y).booster_


def _apply(rows: Workload, tree: str) -> Contest:
    ours, peer = _fitted(rows, tree)
    return partial(ours.apply, rows.X), {"LightGBM": partial(peer.predict, rows.X, pred_leaf=True)}


def _shorten(method: str, rows: Workload, tree: str) -> Contest:
    """LightGBM cannot compact, so that is set against its truncation too."""
    ours, peer = _fitted(rows, tree)
    call = partial(ours.truncate, 50) if method == "truncate" else ours.compact
    return call, {"LightGBM": lambda: Booster(model_str=peer.model_to_string(num_iteration=50))}


def run() -> None:
    contests = {
        "A loss in Python": _own_loss,
        "scoring='roc_auc'": _scoring,
        "A callback": _callback,
        "No interactions": partial(_interactions, 1),
        "Interactions in groups of five": partial(_interactions, 5),
        "A least gain": _least_gain,
        "apply": _apply,
        "truncate": partial(_shorten, "truncate"),
        "compact": partial(_shorten, "compact"),
    }
    for tree in _TREES:
        _log_links(tree)
    for title, contest in contests.items():
        with Race(title, least=1) as race:
            for rows in race.each(_TABLES):
                for tree in _TREES:
                    ours, peers = contest(rows, tree)
                    peer = None if options.ours_only else timing.fastest(peers)
                    race.add(f"{rows.name}, {tree}", timing.best("ours", ours), peer)
