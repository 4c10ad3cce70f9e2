"""Compares a readable model with a peer's: held-out loss, and CPU time on one thread."""

import time
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from benches.report import Table, duration, times
from benches.workloads import Workload


def _measure(model: Any, workload: Workload) -> tuple[float, float]:
    with threadpool_limits(1):
        start = time.process_time()
        model.fit(workload.X, workload.y)
        seconds = time.process_time() - start
    if workload.is_regression:
        return np.sqrt(np.mean((model.predict(workload.X_test) - workload.y_test) ** 2)), seconds
    return log_loss(workload.y_test, model.predict_proba(workload.X_test)), seconds


class Comparison(Table):
    def __init__(self, title: str, *more: str) -> None:
        columns = "loss", "against the peer", "ours", "the peer", "ratio"
        super().__init__(title, "workload", *columns, *more)
        self._losses: list[float] = []
        self._speeds: list[float] = []

    def measure(self, workload: Workload, ours: Any, peer: Any) -> list[str]:
        """Fit both, and return the row's first cells."""
        (loss, seconds), (peer_loss, peer_seconds) = (_measure(m, workload) for m in (ours, peer))
        self._losses.append(loss / peer_loss)
        self._speeds.append(peer_seconds / seconds)
        spent = duration(seconds), duration(peer_seconds), times(self._speeds[-1])
        return [workload.name, f"{loss:.4g}", f"{self._losses[-1] - 1:+.1%}", *spent]

    def __exit__(self, *_: object) -> None:
        if self._losses:
            mean, worst = geometric_mean(self._losses) - 1, max(self._losses) - 1
            speed = times(geometric_mean(self._speeds))
            self.notes.append(f"Geometric means {mean:+.1%} and {speed}; worst loss {worst:+.1%}.")
        super().__exit__()
