"""Scorecards against optbinning's, with six bins a feature and 5% of the rows in each."""

from dataclasses import replace

from benches.peer_methods import as_pandas, optbinning_card
from benches.readable import Comparison
from stumpwise import ScorecardClassifier

_TABLES = [
    *("adult frame", "magic", "mammography", "spam", "skin", "flights late frame"),
    *("letter halves", "pendigits halves", "satimage halves", "segmentation halves"),
]


def run() -> None:
    with Comparison("Against optbinning", "our bins", "its bins") as table:
        for workload in table.each(_TABLES):
            frames = replace(workload, X=as_pandas(workload.X), X_test=as_pandas(workload.X_test))
            ours, peer = ScorecardClassifier(n_jobs=1, random_state=0), optbinning_card(frames.X)
            cells = table.measure(frames, ours, peer)
            filled = ours.table()["rows"][1:] > 0, peer.table("detailed")["Count"] > 0
            table.row(*cells, *(str(own.sum()) for own in filled))
