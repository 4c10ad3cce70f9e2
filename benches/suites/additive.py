"""Additive boosting on large tables: time, and two threads against one."""

from functools import partial

import stumpwise
from benches.report import Table, duration, times
from benches.timing import once

_LARGE = ["generated 100000x50", "flights late frame", "generated 500000x230"]


def run() -> None:
    columns = "workload", "pairs", "two threads", "one thread", "ratio"
    with Table("Large tables (target: 1.6x from a second thread)", *columns) as table:
        for workload in table.each(_LARGE):
            for interactions in 0, "auto":
                seconds = []
                for n_jobs in 2, 1:
                    model = stumpwise.AdditiveBoostingClassifier(
                        interactions=interactions, n_jobs=n_jobs, random_state=0
                    )
                    seconds.append(once("", partial(model.fit, workload.X, workload.y)).seconds)
                n_pairs = sum(len(term) == 2 for term in model.terms_)
                ratio = times(seconds[1] / seconds[0])
                table.row(workload.name, str(n_pairs), *map(duration, seconds), ratio)
