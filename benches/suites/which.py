"""Which booster? Each algorithm's held-out error, log loss and AUC, at the rate that suits it."""

from typing import Any

from sklearn import metrics
from sklearn.model_selection import train_test_split

from benches import models
from benches.models import Job
from benches.report import Table
from benches.workloads import Workload, with_flipped_labels

_TABLES = ["adult", "magic", "spam", "mammography", "hiva", "satimage", "pendigits", "letter"]
_FLIPPED = {"magic", "spam", "pendigits"}
_ALGORITHMS = ["SAMME", "SAMME.R", "gentle", "MH", "RUSBoost", "LogitBoost", "gradient"]
_RATES = (1.0, 0.5, 0.25, 0.1)


def _at_best_rate(algorithm: str, workload: Workload, job: Job) -> Any:
    """The rate with the least log loss on a quarter of the training rows."""
    X, X_val, y, y_val = train_test_split(
        workload.X, workload.y, stratify=workload.y, random_state=0
    )

    def loss(rate: float) -> float:
        model = models.ours(algorithm, job, learning_rate=rate).fit(X, y)
        return float(metrics.log_loss(y_val, model.predict_proba(X_val)))

    return models.ours(algorithm, job, learning_rate=min(_RATES, key=loss))


def _figures(model: Any, workload: Workload) -> list[str]:
    X, y = workload.X_test, workload.y_test
    probabilities = model.fit(workload.X, workload.y).predict_proba(X)
    risks = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
    return [
        f"{100 * (1 - model.score(X, y)):.1f}",
        f"{metrics.log_loss(y, probabilities):.3f}",
        f"{metrics.roc_auc_score(y, risks, multi_class='ovr'):.3f}",
    ]


def _cells(workload: Workload, job: Job) -> list[str]:
    candidates = [_at_best_rate(algorithm, workload, job) for algorithm in _ALGORITHMS]
    if workload.y.max() == 1:
        candidates.append(models.ours("RobustBoost", job))
    rows = [_figures(model, workload) for model in candidates]
    columns = zip((min, min, max), zip(*rows, strict=True), strict=True)
    best = [choose(column, key=float) for choose, column in columns]
    cells = [
        " ".join(f"**{own}**" if own == top else own for own, top in zip(row, best, strict=True))
        for row in rows
    ]
    return cells + [""] * (len(_ALGORITHMS) + 1 - len(cells))


def run() -> None:
    for depth in (1, 3):
        title = f"Error (%), log loss and AUC, depth {depth}"
        with Table(title, "workload", *_ALGORITHMS, "RobustBoost") as table:
            for clean in table.each(_TABLES):
                flipped = [with_flipped_labels(clean, 0.1)] if clean.name in _FLIPPED else []
                for workload in (clean, *flipped):
                    table.row(workload.name, *_cells(workload, Job(depth)))
