"""Fitting AdaBoost on trees, for regression, and on a Python weak learner."""

from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB

from benches import fits, timing
from benches.fits import against_boosters, against_scikit_learn
from benches.models import Job
from benches.options import options
from benches.report import Race
from benches.workloads import LARGE_CONTINUOUS, TWO_CLASSES, Workload


def _python_learner(race: Race, workload: Workload) -> None:
    # A cheap learner, so that the loop around it shows.
    job = Job(rounds=50)
    ours = fits.ours("SAMME", workload, job, estimator=GaussianNB(), max_depth="auto")
    peer = None
    if not options.ours_only:
        model = AdaBoostClassifier(GaussianNB(), n_estimators=job.rounds)
        measured = timing.best("scikit-learn", lambda: fits.fit(model, workload))
        peer = fits.scaled(measured, len(model.estimators_), job.rounds)
    race.add(workload.name, ours, peer, workload)


def run() -> None:
    job = Job(depth=3)
    against_boosters(Race("Depth 3", mean=4, least=2), TWO_CLASSES, "SAMME", job)
    race = Race("Depth 3 against scikit-learn", least=1000)
    against_scikit_learn(race, LARGE_CONTINUOUS, "SAMME", job)
    race = Race("1,024 leaves against scikit-learn", least=5)
    against_scikit_learn(race, ["letter"], "SAMME", job, max_depth=None, max_leaf_nodes=1024)
    race = Race("AdaBoost.R2 against scikit-learn", least=20)
    against_scikit_learn(race, ["california", "flights"], "AdaBoost.R2", job)
    with Race("A Python weak learner (GaussianNB), 50 rounds", least=1) as race:
        for workload in race.each(["spheres 5000x10", "spheres 50000x10", "pendigits"]):
            _python_learner(race, workload)
