"""The trees that people usually grow, on tables of the usual sizes."""

from benches import fits
from benches.models import Job
from benches.report import Race
from benches.workloads import EVERYDAY, as_regression


def _squared_error(race: Race, job: Job) -> None:
    with race:
        for workload in map(as_regression, race.each(EVERYDAY)):
            ours = fits.ours("gradient regressor", workload, job)
            race.add(workload.name, ours, fits.fastest_booster(workload, job), workload)


def run() -> None:
    race = Race("31 leaves, log loss", mean=1.6, least=1.1)
    fits.against_boosters(race, EVERYDAY, "gradient", Job(rounds=100, leaves=31))
    race = Race("31 leaves, squared error, one thread", mean=1.4, least=1)
    _squared_error(race, Job(rounds=100, leaves=31, threads=1))
    _squared_error(Race("Depth 3, squared error", mean=2.5, least=1.7), Job(3))
    for race, algorithm, depth in [
        (Race("Depth 3, log loss", mean=2.7, least=2), "gradient", 3),
        (Race("Gradient stumps", mean=3.3, least=2.2), "gradient", 1),
        (Race("LogitBoost stumps", mean=3.3, least=2.2), "LogitBoost", 1),
        (Race("AdaBoost, depth 3", mean=6, least=4), "SAMME", 3),
        (Race("AdaBoost stumps", mean=10, least=6), "SAMME", 1),
    ]:
        fits.against_boosters(race, EVERYDAY, algorithm, Job(depth))
