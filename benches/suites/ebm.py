"""Additive boosting against InterpretML's EBM, which takes minutes a table."""

from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

from benches.readable import Comparison
from stumpwise import AdditiveBoostingClassifier, AdditiveBoostingRegressor

_TABLES = [
    *("abalone frame", "concrete", "california frame", "mammography", "spam", "magic"),
    *("adult frame", "segmentation", "vowel halves", "pendigits halves", "satimage halves"),
    *("soybean frame", "letter halves"),
]


def run() -> None:
    for title, settings in ("Curves alone", {"interactions": 0}), ("With pairs", {}):
        with Comparison(title) as table:
            for workload in table.each(_TABLES):
                kinds = AdditiveBoostingClassifier, ExplainableBoostingClassifier
                if workload.is_regression:
                    kinds = AdditiveBoostingRegressor, ExplainableBoostingRegressor
                both = (kind(n_jobs=1, random_state=0, **settings) for kind in kinds)
                table.row(*table.measure(workload, *both))
