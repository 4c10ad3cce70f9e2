"""The client's side of a fit: it plans, starts the workers, and watches them."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.dataframe as dd
import pandas as pd
from distributed import Client, Future, get_client

from .._data.dataset import Dataset
from .._data.features import listed_columns
from .._data.sources import column_keys, column_names
from .._estimators.booster import BaseBooster
from .._estimators.terms import TermModel
from .._model.native import NativeModel
from .._training.fit import FitPlan
from .._training.progress import progress_bar, warn_about
from ._blocks import count_columns, join_rows, whole_rows
from ._frames import read_less, with_own_types
from ._health import Health
from ._link import close_mailbox, open_mailbox, read_progress
from ._shards import Mover, check_inputs, share_columns
from ._share import Outcome, Plan, fit_share

_WATCH_SECONDS = 0.25


def fit[Booster: BaseBooster](
    estimator: Booster,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
) -> Booster:
    """Fit on the current client's workers, and get the model that `estimator.fit` would give.

    If this fails or is interrupted, the estimator stays as it was.

    Parameters
    ----------
    estimator : stumpwise estimator
        Its `n_jobs` counts threads on each worker; None means as many as the worker has.
    X : Dask array or data frame of shape (n_rows, n_features)
        In any chunks. Each worker gets a run of its columns.
    y, sample_weight : Dask array or series, or array-like, of shape (n_rows,)
        Matched with the rows of X by position, in any chunks. Each worker gets a copy.
    offset : the same, or of shape (n_rows, n_classes)
        As in the estimator's own `fit`.
    X_val, y_val, sample_weight_val : None
        Refused. Set `early_stopping=True` to hold out some of the training rows.

    Returns
    -------
    estimator
        The same object, fitted.

    Raises
    ------
    RuntimeError
        If a worker is lost, or stays paused for a minute.
    """
    if any(data is not None for data in (X_val, y_val, sample_weight_val)):
        raise ValueError(
            "A fit on Dask takes no X_val, y_val or sample_weight_val. Set early_stopping=True, "
            "which holds out validation_fraction of the training rows."
        )
    fitted = _fit(estimator, X, y, sample_weight, offset)
    return estimator._adopt(fitted)


def _fit(estimator: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> NativeModel:
    check_inputs(X, y, sample_weight)
    fit, client = _prepare(estimator, X), _current_client()
    plan = _plan(fit, X, sorted(client.nthreads()))
    X, *by_row = read_less(*map(with_own_types, (X, y, sample_weight, whole_rows(offset))))
    health = Health(client, plan.fit_id, plan.shares)
    while not health.check():
        time.sleep(_WATCH_SECONDS)
    with _mailboxes(client, plan, health), ExitStack() as running:
        with ExitStack() as moving:
            mover = Mover(client, moving)
            blocks, *vectors = mover.blocks(X, *by_row)
            *joined, offsets = (mover.submit(join_rows, *vector) for vector in vectors)
            data = mover.submit(Dataset.for_training, *joined, fit.is_classifier, fit.class_weight)
            data = mover.submit(Dataset.with_offset, data, offsets)
            tasks, submit = [], Mover(client, running).submit
            for rank, (at, own) in enumerate(plan.shares.items()):
                shard = mover.shard(X, blocks, own, at, has_categories=bool(plan.categorical))
                tasks.append(submit(fit_share, plan, rank, shard, data, workers=[at]))
        with progress_bar(fit.is_verbose, fit.options["n_estimators"], fit.owner) as report:
            first, *others = _watch(client, plan, health, tasks, report)
    if first.fitted is None or any(other.digest != first.digest for other in others):
        raise RuntimeError(
            "The workers ended with different models. Install the same version of stumpwise on all."
        )
    # Each worker adds the warnings about its own columns to those that all have.
    warn_about(dict.fromkeys(found for each in (first, *others) for found in each.warnings))
    return first.fitted


def _prepare(estimator: Any, X: Any) -> FitPlan:
    if isinstance(estimator, TermModel):
        raise TypeError(f"{type(estimator).__name__} trains on one machine. Call its own fit.")
    if not isinstance(estimator, BaseBooster):
        raise TypeError(f"estimator must be one of stumpwise's estimators, but is {estimator!r}.")
    empty = pd.DataFrame(columns=X.columns) if isinstance(X, dd.DataFrame) else None
    column_names(empty)  # Refuses repeated or mixed names.
    fit = estimator._prepare(column_keys(empty), has_validation=False)
    if fit.base_estimator is not None:
        raise ValueError(
            f"A fit on Dask cannot boost estimator={fit.base_estimator!r}, which needs all columns "
            "in one place. Leave estimator=None, and set max_depth."
        )
    if estimator._earlier():
        raise ValueError("A fit on Dask cannot resume an earlier one. Set warm_start=False.")
    return fit


def _current_client() -> Client:
    try:
        client = get_client()
    except ValueError:
        raise RuntimeError(
            "stumpwise.dask.fit needs a cluster. Create a distributed.Client first."
        ) from None
    if client.asynchronous:
        raise RuntimeError("stumpwise.dask.fit blocks, so it needs Client(asynchronous=False).")
    return client


def _plan(fit: FitPlan, X: Any, addresses: list[str]) -> Plan:
    if not addresses:
        raise RuntimeError("The cluster has no workers. Call client.wait_for_workers(n) first.")
    choice = fit.categorical_features
    listed = None if choice is None else listed_columns(choice, fit.keys, count_columns(X))
    return Plan(fit, dict(zip(addresses, share_columns(X, len(addresses)), strict=False)), listed)


@contextmanager
def _mailboxes(client: Client, plan: Plan, health: Health) -> Iterator[None]:
    try:
        try:
            client.run(open_mailbox, plan.fit_id, workers=list(plan.shares))
        except OSError:
            health.check()
            raise
        yield
    finally:
        # On whichever workers there are now: Dask would keep trying to reach a dead one.
        if client.status == "running":
            client.run(close_mailbox, plan.fit_id, on_error="ignore")


def _outcome(task: Future[Outcome | Exception]) -> Outcome:
    outcome = task.result()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _watch(
    client: Client,
    plan: Plan,
    health: Health,
    tasks: Sequence[Future[Any]],
    report: Callable[..., None] | None,
) -> list[Outcome]:
    """Wait for all tasks, and raise as soon as one fails, since the others then wait for it."""
    # Fetching a lost worker's result blocks until its task is released, so other threads do it.
    threads = ThreadPoolExecutor(len(tasks))
    outcomes = [threads.submit(_outcome, task) for task in tasks]
    threads.shutdown(wait=False)
    while True:
        done, pending = wait(outcomes, _WATCH_SECONDS, FIRST_EXCEPTION)
        errors = [error for outcome in done if (error := outcome.exception())]
        if pending or errors:
            health.check()
        if errors:
            raise errors[0]
        if report:
            progress = client.run(read_progress, plan.fit_id, on_error="ignore").values()
            if latest := next(filter(None, progress), None):
                report(*latest)
        if not pending:
            return [outcome.result() for outcome in outcomes]
