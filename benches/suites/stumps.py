"""Fitting AdaBoost on stumps."""

from benches.fits import against_boosters, against_scikit_learn
from benches.models import Job
from benches.report import Race
from benches.workloads import LARGE_CONTINUOUS, MANY_CLASSES, TWO_CLASSES


def run() -> None:
    job = Job()
    against_boosters(Race("Stumps, two classes", mean=7, least=3), TWO_CLASSES, "SAMME", job)
    against_boosters(Race("Stumps, many classes", least=30), MANY_CLASSES, "SAMME", job)
    race = Race("Stumps against scikit-learn", least=500)
    against_scikit_learn(race, LARGE_CONTINUOUS, "SAMME", job)
