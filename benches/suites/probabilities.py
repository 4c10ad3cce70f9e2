"""How far is the held-out log loss at SAMME's fitted scale above that at the best scale?"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from benches import models
from benches.models import Job
from benches.report import Table
from benches.workloads import Workload

_REAL = [
    *("adult", "magic", "spam", "mammography", "hiva"),
    *("satimage", "pendigits", "letter", "segmentation", "vowel"),
]
_LARGE_AND_EASY = ["skin", "spheres 200000x10", "generated 100000x50"]
_JOBS = [(depth, rounds) for depth in (1, 3, 6) for rounds in (50, 400)]


def _excess(workload: Workload, job: Job) -> float:
    model = models.ours("SAMME", job).fit(workload.X, workload.y)
    scores = model.probability_scale_ * model.decision_function(workload.X_test)
    scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores

    def loss(log_factor: float) -> float:
        logs = log_softmax(np.exp(log_factor) * scores, axis=1)
        return float(-logs[np.arange(len(logs)), workload.y_test].mean())

    return float(loss(0) / minimize_scalar(loss, bounds=(-5, 5)).fun - 1)


def run() -> None:
    columns = [f"depth {depth}, {rounds} rounds" for depth, rounds in _JOBS]
    for title, names in (("Real tables", _REAL), ("Large, easy tables", _LARGE_AND_EASY)):
        with Table(f"{title}: log loss above the best scale's", "workload", *columns) as table:
            every = []
            for workload in table.each(names):
                excesses = [_excess(workload, Job(*job)) for job in _JOBS]
                table.row(workload.name, *(f"{excess:.0%}" for excess in excesses))
                every += excesses
            if every:
                table.notes.append(f"Mean {np.mean(every):.1%}, worst {max(every):.0%}.")
