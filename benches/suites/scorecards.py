"""Scorecards against optbinning's, with six bins a feature and 5% of the rows in each."""

from dataclasses import replace

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

from benches.readable import Comparison
from stumpwise import ScorecardClassifier

_TABLES = [
    *("adult frame", "magic", "mammography", "spam", "skin", "flights late frame"),
    *("letter halves", "pendigits halves", "satimage halves", "segmentation halves"),
]


def _frame(X: object) -> pd.DataFrame:
    frame = pd.DataFrame(X).rename(columns=str)
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), object))


def run() -> None:
    with Comparison("Against optbinning", "our bins", "its bins") as table:
        for workload in table.each(_TABLES):
            X = _frame(workload.X)
            texts = list(X.select_dtypes(exclude="number"))
            binning = BinningProcess(
                list(X), categorical_variables=texts, max_n_bins=6, min_bin_size=0.05
            )
            peer = Scorecard(binning, LogisticRegression(max_iter=1000))
            ours = ScorecardClassifier(n_jobs=1, random_state=0)
            cells = table.measure(
                replace(workload, X=X, X_test=_frame(workload.X_test)), ours, peer
            )
            filled = ours.table()["rows"][1:] > 0, peer.table("detailed")["Count"] > 0
            table.row(*cells, *(str(own.sum()) for own in filled))
