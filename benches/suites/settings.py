"""Gradient boosting with other tables and settings, where no peer should be faster."""

from benches import workloads
from benches.fits import against_boosters, against_scikit_learn
from benches.models import Job
from benches.report import Race

_TABLES = ["generated 8000x30", "generated 150000x40", "magic", "adult"]


def run() -> None:
    numbers = [f"{name}, regression" for name in _TABLES]
    shallow, leaves = Job(3, rounds=50), Job(rounds=30, leaves=31)
    races = [
        ("255 leaves", _TABLES, "gradient", Job(rounds=20, leaves=255)),
        ("Half the rows", _TABLES, "gradient", Job(rounds=50, leaves=31, subsample=0.5)),
        ("A third of the columns", _TABLES, "gradient", Job(rounds=50, leaves=31, columns=1 / 3)),
        ("Quantile loss", numbers, "gradient regressor", Job(3, rounds=100, quantile=0.9)),
    ]
    for title, names in [
        ("Many classes", workloads.MANY_CLASSES),
        ("Frames with categories", workloads.FRAMES),
        ("Sparse text", workloads.SPARSE[:1]),
    ]:
        races.append((f"{title}, depth 3", names, "gradient", shallow))
        races.append((f"{title}, 31 leaves", names, "gradient", leaves))
    for title, names, algorithm, job in races:
        against_boosters(Race(title, least=1), names, algorithm, job)
    classes = ["blobs 30000x10, 3000 classes"]
    against_scikit_learn(Race("3,000 classes", least=1), classes, "SAMME", Job(3, rounds=5))
