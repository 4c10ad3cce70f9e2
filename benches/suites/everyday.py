"""The trees that people usually grow, on tables of the usual sizes."""

from benches.fits import against_boosters
from benches.models import Job
from benches.report import Race
from benches.workloads import EVERYDAY


def run() -> None:
    leaves, one_thread = Job(rounds=100, leaves=31), Job(rounds=100, leaves=31, threads=1)
    for title, mean, least, algorithm, job in [
        ("31 leaves, log loss", 1.6, 1.1, "gradient", leaves),
        ("31 leaves, squared error, one thread", 1.4, 1, "gradient regressor", one_thread),
        ("Depth 3, squared error", 2.5, 1.7, "gradient regressor", Job(3)),
        ("Depth 3, log loss", 2.7, 2, "gradient", Job(3)),
        ("Gradient stumps", 3.3, 2.2, "gradient", Job(1)),
        ("LogitBoost stumps", 3.3, 2.2, "LogitBoost", Job(1)),
        ("AdaBoost, depth 3", 6, 4, "SAMME", Job(3)),
        ("AdaBoost stumps", 10, 6, "SAMME", Job(1)),
    ]:
        suffix = ", regression" if algorithm == "gradient regressor" else ""
        names = [name + suffix for name in EVERYDAY]
        against_boosters(Race(title, mean, least), names, algorithm, job)
