"""Which validation metric and patience stop AdaBoost best? Each rule replays the same long fits."""

import numpy as np
from sklearn.model_selection import train_test_split

from benches.options import options
from benches.report import Table
from benches.workloads import Workload, with_flipped_labels

_TABLES = ["adult", "magic", "spam", "satimage", "pendigits"]
_PATIENCES = (10, 20, 50, 100)
_ROUNDS = 600


def _curves(workload: Workload, depth: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each metric on a held-out tenth after every round, and the test error in percent."""
    from stumpwise import AdaBoostClassifier

    X, X_val, y, y_val = train_test_split(
        workload.X, workload.y, test_size=0.1, stratify=workload.y, random_state=0
    )
    model = AdaBoostClassifier(n_estimators=_ROUNDS, max_depth=depth, n_jobs=options.threads)
    # Validation rows record the loss that stumpwise watches, but cut the model at its best round.
    watched = np.full(_ROUNDS, np.inf)
    kept = model.set_params(n_iter_no_change=_ROUNDS).fit(X, y, X_val=X_val, y_val=y_val).history_
    watched[: len(kept["validation_loss"])] = kept["validation_loss"]
    model.set_params(n_iter_no_change=None).fit(X, y)

    def exponential_loss(scores: np.ndarray) -> float:
        own = scores * (y_val - 0.5) if scores.ndim == 1 else scores[np.arange(len(y_val)), y_val]
        return float(np.exp(-own.clip(-500)).mean())

    metrics = {
        "log loss at the best scale": watched[: model.n_iter_],
        "error": 1 - np.array(list(model.staged_score(X_val, y_val))),
        "exponential loss": np.array(
            [exponential_loss(scores) for scores in model.staged_decision_function(X_val)]
        ),
    }
    return metrics, 100 - 100 * np.array(list(model.staged_score(workload.X_test, workload.y_test)))


def _kept_round(curve: np.ndarray, patience: int) -> int:
    best = 0
    for index, value in enumerate(curve):
        if index - best > patience:
            break
        best = index if value < curve[best] else best
    return best


def run() -> None:
    title = "Test error above the best round's, in points: mean (worst)"
    with Table(title, "metric", *(f"patience {patience}" for patience in _PATIENCES)) as table:
        fits = [
            _curves(workload, depth)
            for clean in table.each(_TABLES)
            for workload in (clean, with_flipped_labels(clean, 0.1))
            for depth in (1, 3, 6)
        ]
        for name in fits[0][0] if fits else ():
            regrets = [
                [test[_kept_round(metrics[name], patience)] - test.min() for metrics, test in fits]
                for patience in _PATIENCES
            ]
            table.row(name, *(f"{np.mean(each):.2f} ({max(each):.1f})" for each in regrets))
