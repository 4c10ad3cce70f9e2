"""One worker's share of a fit. All of this runs in tasks."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import get_worker

from .._data.dataset import Dataset
from .._data.features import read_training
from .._data.table import UNNAMED_NUMBER, Feature, RowBlocks, Table, dense_buffer
from .._model.native import NativeModel
from .._training.fit import FitPlan, run_core
from .._training.scoring import Scorer
from ._link import Link


# Not a dataclass, which Dask would take apart in search of tasks.
class Plan:
    """What the client settles, so that all workers go through the same steps."""

    def __init__(
        self, fit: FitPlan, shares: dict[str, range], categorical: set[int] | None
    ) -> None:
        self.fit, self.fit_id = fit, uuid4().hex
        #: Each worker's columns by its address, in order of rank.
        self.shares = shares
        #: The columns listed as categories, or None if not even dtypes make one.
        self.categorical = categorical


@dataclass
class Outcome:
    """All workers send the model's digest, and only the first sends the model."""

    digest: bytes
    fitted: NativeModel | None
    warnings: list[tuple[str, bool]]


def fit_share(plan: Plan, rank: int, shard: Any, data: Dataset) -> Outcome | Exception:
    """Run the whole fit on one worker's columns."""
    try:
        return _fit_share(plan, rank, shard, data)
    except Exception as error:
        # Raised into Dask, its traceback would hold the columns until a full garbage collection.
        error.__cause__ = error.__context__ = None
        error.add_note(f"Raised on the worker at {get_worker().address}.")
        return error.with_traceback(None)


def _fit_share(plan: Plan, rank: int, shard: Any, data: Dataset) -> Outcome:
    addresses = list(plan.shares)
    link = Link(plan.fit_id, addresses, rank)
    noted: list[str] = []
    table, features = _read(shard, plan.shares[addresses[rank]], plan.categorical, noted)
    # Dask does not align the arrays that it receives.
    arrays = {name: getattr(data, name) for name in ("target", "weights", "offset")}
    aligned = {k: np.require(v, requirements="A") for k, v in arrays.items() if v is not None}
    fit, data = plan.fit, data._replace(table=table, **aligned)
    scorer = None if fit.scorer is None else Scorer(fit.scorer, None, data)
    n_jobs = get_worker().state.nthreads if fit.n_jobs is None else fit.n_jobs
    core, found, draws = run_core(
        fit, data, features, exchange=link, scorer=scorer, n_jobs=n_jobs, report=link.report
    )
    found = [(message, False) for message in noted] + found
    shared = core, fit.owner, data.classes, fit.keys, dict(draws)
    fitted = None if rank else NativeModel(*shared, had_offset=data.offset is not None)
    return Outcome(hashlib.sha256(core.to_json()).digest(), fitted, found)


def _read(
    shard: Any, own: range, categorical: set[int] | None, noted: list[str]
) -> tuple[Table | RowBlocks, list[Feature]]:
    """Read what `stack_rows` or `join_rows` made of the columns `own`. Warnings go to `noted`."""
    if isinstance(shard, list):
        return tuple(map(dense_buffer, shard)), [UNNAMED_NUMBER] * len(own)
    listed = None if categorical is None else [c - own.start for c in categorical if c in own]
    try:
        return read_training(shard, listed, noted.append)
    except (TypeError, ValueError) as error:
        # A column without a name is known by its place in X, and not in the shard.
        place = r"(?<=^Cannot read column )\d+"
        error.args = (re.sub(place, lambda found: str(own[int(found[0])]), str(error)),)
        raise
