"""Fitting the other boosting algorithms."""

from benches import fits, models
from benches.fits import against_boosters
from benches.models import Job
from benches.report import Race
from benches.workloads import MANY_CLASSES, TWO_CLASSES, with_flipped_labels


def _rusboost() -> None:
    job = Job()
    with Race("RUSBoost against imbalanced-learn", least=20) as race:
        for workload in race.each(["mammography", "hiva"]):
            ours = fits.ours("RUSBoost", workload, job)
            peer = fits.adaboost("imbalanced-learn", models.rusboost, workload, job.rounds)
            race.add(workload.name, ours, peer, workload)


def _robustboost() -> None:
    job = Job()
    with Race("RobustBoost stumps, error goal 0.2", least=1) as race:
        for clean in race.each(["long-servedio 4000x21", "generated 100000x50", "adult"]):
            workload = with_flipped_labels(clean, 0.1)
            ours = fits.ours("RobustBoost", workload, job, error_goal=0.2)
            race.add(workload.name, ours, fits.fastest_booster(workload, job), workload)


def run() -> None:
    race = Race("SAMME.R stumps", mean=5)
    against_boosters(race, [*TWO_CLASSES, *MANY_CLASSES], "SAMME.R", Job())
    for name in ("gentle", "MH"):
        against_boosters(Race(f"{name} stumps, two classes", mean=5), TWO_CLASSES, name, Job())
        race = Race(f"{name} stumps, many classes", mean=2.5, least=1.5)
        against_boosters(race, MANY_CLASSES, name, Job())
    for name in ("gradient", "LogitBoost"):
        for depth, mean in ((1, 3), (3, 2.5)):
            race = Race(f"{name}, depth {depth}", mean=mean, least=1.5)
            against_boosters(race, TWO_CLASSES, name, Job(depth))
    _rusboost()
    _robustboost()
