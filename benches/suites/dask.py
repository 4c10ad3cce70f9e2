"""A fit on one-thread Dask workers, against a local fit and the peers' Dask fits. Linux only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait

import stumpwise.dask
from benches import fits, models, timing
from benches.models import Job
from benches.options import options
from benches.report import Table, duration, quality, times, verdict
from benches.suites.memory import _peak_resident_bytes
from benches.timing import Timing
from benches.workloads import Workload
from stumpwise.dask._link import Link

_WORKLOADS = ["generated 20000x20", "generated 2000000x100"]
_BLOCKS_A_WORKER = 4
_MOST_SLOWDOWN = 2
_LEAST_LEAD = 2
_LOOPBACK = "127.0.0.1"

Fit = Callable[[Workload, Job, da.Array, da.Array], Any]


def _ours(workload: Workload, job: Job, X: da.Array, y: da.Array) -> Any:
    return stumpwise.dask.fit(models.ours("SAMME", job), X, y)


def _xgboost(workload: Workload, job: Job, X: da.Array, y: da.Array) -> Any:
    from xgboost.collective import Config
    from xgboost.dask import DaskXGBClassifier

    local = models.xgboost(workload, job)
    tracker = Config(tracker_host_ip=_LOOPBACK)
    fitted = DaskXGBClassifier(**local.get_params(), coll_cfg=tracker).fit(X, y)
    local.load_model(fitted.get_booster().save_raw())
    return local


def _lightgbm(workload: Workload, job: Job, X: da.Array, y: da.Array) -> Any:
    from lightgbm import DaskLGBMClassifier

    parameters = models.lightgbm(workload, job).get_params()
    return DaskLGBMClassifier(**parameters, tree_learner="data").fit(X, y).to_local()


def _has_only_loopback() -> bool:
    """LightGBM's workers listen on every interface, with no setting to stop them."""
    return all(name == "lo" for name, state in psutil.net_if_stats().items() if state.isup)


@contextmanager
def _cluster() -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=options.threads,
            threads_per_worker=1,
            host=_LOOPBACK,
            dashboard_address=None,
            memory_limit=0,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _spread(client: Client, array: Any) -> da.Array:
    """Deal blocks of rows to the workers in turn."""
    workers = sorted(client.nthreads())
    blocks = []
    for index, rows in enumerate(np.array_split(array, _BLOCKS_A_WORKER * len(workers))):
        future = client.scatter(rows, workers=[workers[index % len(workers)]], hash=False)
        blocks.append(da.from_delayed(future, rows.shape, rows.dtype))
    spread = da.concatenate(blocks).persist()
    wait(spread)
    return spread


_sent_bytes: list[int] = []


def _start_meters() -> int:
    """On a worker: count what our fit sends, reset the peak, and return the present size."""
    all_gather = Link.all_gather

    def counting(link: Link, message: bytes) -> list[bytes]:
        messages = all_gather(link, message)
        _sent_bytes.append(len(message) * (len(messages) - 1))
        return messages

    Link.all_gather = counting
    Path("/proc/self/clear_refs").write_text("5")
    return _peak_resident_bytes()


def _read_meters() -> tuple[int, int]:
    return _peak_resident_bytes(), sum(_sent_bytes)


def _measure(name: str, fit: Fit, workload: Workload, job: Job) -> tuple[Timing, list[str]]:
    """Use fresh workers, so that no library inherits another's memory."""
    with _cluster() as client:
        # A small fit first, so that loading the code is not counted.
        small = workload.head(2000)
        fit(small, Job(rounds=2, threads=1), _spread(client, small.X), _spread(client, small.y))
        X, y = _spread(client, workload.X), _spread(client, workload.y)
        before = client.run(_start_meters)
        measured = timing.once(name, lambda: fit(workload, job, X, y))
        after = client.run(_read_meters)
    peaks = (f"{after[at][0] / 1e6:,.0f} MB (from {before[at] / 1e6:,.0f})" for at in sorted(after))
    sent = sum(count for _, count in after.values())
    return measured, [", ".join(peaks), f"{sent / measured.result.n_iter_:,.0f}" if sent else ""]


def _compare(table: Table, workload: Workload) -> None:
    def row(measured: Timing, *cells: str) -> None:
        time = f"{duration(measured.seconds)} ({quality(measured, workload)})"
        table.row(workload.name, measured.name, time, *cells)

    job = Job(threads=1)
    local = fits.ours("SAMME", workload, Job())
    row(local, "", "", "")
    ours, meters = _measure("stumpwise.dask", _ours, workload, job)
    ours = fits.scaled(ours, ours.result.n_iter_, job.rounds)
    ratio = ours.seconds / local.seconds
    row(ours, *meters, f"{times(ratio)} the local time: {verdict(ratio <= _MOST_SLOWDOWN)}")
    is_same = np.array_equal(*(fit.result.predict_proba(workload.X_test) for fit in (ours, local)))
    table.notes.append(f"{workload.name}: the local model's probabilities: {verdict(is_same)}.")
    if options.ours_only:
        return
    if not _has_only_loopback():
        table.notes.append(
            "Skipped the peers: they need a network with loopback alone; see README."
        )
        return
    for name, fit in {"xgboost.dask": _xgboost, "lightgbm.dask": _lightgbm}.items():
        peer, meters = _measure(name, fit, workload, job)
        ratio = peer.seconds / ours.seconds
        row(peer, *meters, f"{times(ratio)} our time: {verdict(ratio >= _LEAST_LEAD)}")


def run() -> None:
    title = (
        f"Stumps on {options.threads} one-thread workers (targets, for the large table: at most "
        f"{_MOST_SLOWDOWN}x the local time, and {_LEAST_LEAD}x as fast as each peer)"
    )
    columns = "workload", "fit", "time", "each worker's peak", "bytes sent a round", "ratio"
    with Table(title, *columns) as table:
        for workload in table.each(_WORKLOADS):
            _compare(table, workload)
