"""Which booster? Test error of each algorithm, on clean labels and with a tenth flipped."""

from benches import models
from benches.models import Job
from benches.report import Table
from benches.suites.accuracy import error_percent
from benches.workloads import Workload, with_flipped_labels

_TABLES = ["adult", "magic", "spam", "satimage", "pendigits", "letter"]
_ALGORITHMS = ["SAMME", "SAMME.R", "gentle", "MH", "LogitBoost", "gradient", "RobustBoost"]


def _errors(workload: Workload, job: Job) -> list[str]:
    errors = {
        algorithm: f"{error_percent(models.ours(algorithm, job), workload):.1f}"
        for algorithm in _ALGORITHMS
        if algorithm != "RobustBoost" or workload.y.max() == 1
    }
    lowest = min(errors.values(), key=float)
    cells = (errors.get(algorithm, "") for algorithm in _ALGORITHMS)
    return [f"**{cell}**" if cell == lowest else cell for cell in cells]


def run() -> None:
    for depth in (1, 3):
        with Table(f"Test error (%), depth {depth}", "workload", *_ALGORITHMS) as table:
            for clean in table.each(_TABLES):
                for workload in (clean, with_flipped_labels(clean, 0.1)):
                    table.row(workload.name, *_errors(workload, Job(depth)))
