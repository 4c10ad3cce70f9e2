"""Published test errors, and held-out quality beside LightGBM and imbalanced-learn."""

from typing import Any

from sklearn import metrics

from benches import models
from benches.fits import fit
from benches.models import Job
from benches.options import options
from benches.report import Table, verdict
from benches.workloads import Workload, with_flipped_labels

# Expected test errors in percent; README.md gives their sources.
_SPHERES = "spheres 2000x10"
_STUMPS = {
    _SPHERES: {"SAMME": 11.6, "SAMME.R": 6.0},
    "satimage": {"SAMME": 23.0, "gentle": 11.8, "LogitBoost": 12.5, "MH": 12.1},
    "letter": {"SAMME": 49.3, "gentle": 15.0, "LogitBoost": 12.7, "MH": 17.2},
}
# Leaves, the expected error, and the points by which ours may exceed it.
_TREES = {
    "letter": (1024, 2.6, 1),
    "satimage": (128, 8.6, 1),
    "pendigits": (64, 2.5, 1),
    "segmentation": (16, 4.9, 1),
    "vowel": (32, 43.9, 4),
}
_ROBUSTBOOST_BY_NOISE = {0.1: 0.0, 0.2: 1.8}
_GRADIENT = ["adult", "magic", "spam", "satimage", "pendigits", "abalone", "california", "concrete"]


def error_percent(model: Any, workload: Workload) -> float:
    return float(100 * (1 - fit(model, workload).score(workload.X_test, workload.y_test)))


def _known_results() -> None:
    columns = "workload", "setting", "error", "expected", ""
    with Table("Known results (test error, %)", *columns) as table:

        def check(
            workload: Workload, setting: str, model: Any, goal: float, slack: int = 1
        ) -> None:
            error = error_percent(model, workload)
            passed = verdict(error <= goal + slack)
            table.row(workload.name, setting, f"{error:.1f}", f"{goal:.1f}", passed)

        for workload in table.each(_STUMPS):
            job = Job(rounds=400 if workload.name == _SPHERES else 200)
            for algorithm, expected in _STUMPS[workload.name].items():
                check(workload, f"{algorithm} stumps", models.ours(algorithm, job), expected)
        for workload in table.each(_TREES):
            leaves, expected, slack = _TREES[workload.name]
            model = models.ours("SAMME", Job(), max_depth=None, max_leaf_nodes=leaves)
            check(workload, f"SAMME, {leaves} leaves", model, expected, slack)
        for clean in table.each(["long-servedio 4000x21"]):
            for noise, expected in _ROBUSTBOOST_BY_NOISE.items():
                workload = with_flipped_labels(clean, noise)
                convex = {"SAMME": models.ours("SAMME", Job())}
                if not options.ours_only:
                    convex["LightGBM"] = models.lightgbm(workload, Job())
                for name, model in convex.items():
                    error = error_percent(model, workload)
                    passed = verdict(error <= 36)
                    table.row(workload.name, f"{name} stumps", f"{error:.1f}", "29 to 35", passed)
                check(
                    workload, "RobustBoost", models.ours("RobustBoost", Job(rounds=500)), expected
                )


def _held_out_loss(model: Any, workload: Workload) -> float:
    fit(model, workload)
    if workload.is_regression:
        return float(metrics.mean_squared_error(workload.y_test, model.predict(workload.X_test)))
    return float(metrics.log_loss(workload.y_test, model.predict_proba(workload.X_test)))


def _gradient_boosting() -> None:
    job = Job(depth=3)
    title = "Gradient boosting, depth 3: log loss or squared error (target: at most 2% over)"
    with Table(title, "workload", "ours", "LightGBM", "difference", "") as table:
        for workload in table.each(_GRADIENT):
            algorithm = "gradient regressor" if workload.is_regression else "gradient"
            ours = _held_out_loss(models.ours(algorithm, job), workload)
            if options.ours_only:
                table.row(workload.name, f"{ours:.4g}", "", "", "")
                continue
            peer = _held_out_loss(models.lightgbm(workload, job), workload)
            cells = f"{ours:.4g}", f"{peer:.4g}", f"{ours / peer - 1:+.1%}"
            table.row(workload.name, *cells, verdict(ours <= 1.02 * peer))


def _rusboost() -> None:
    columns = "workload", "library", "balanced accuracy", "average precision"
    with Table("RUSBoost stumps", *columns) as table:
        for workload in table.each(["mammography", "hiva"]):
            libraries = {"ours": models.ours("RUSBoost", Job())}
            if not options.ours_only:
                libraries["imbalanced-learn"] = models.rusboost(Job().rounds)
            for library, model in libraries.items():
                fit(model, workload)
                X, y = workload.X_test, workload.y_test
                balanced = metrics.balanced_accuracy_score(y, model.predict(X))
                precision = metrics.average_precision_score(y, model.decision_function(X))
                table.row(workload.name, library, f"{balanced:.3f}", f"{precision:.3f}")


def run() -> None:
    _known_results()
    _gradient_boosting()
    _rusboost()
