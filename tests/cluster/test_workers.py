"""Workers that are far, paused, failing or killed, and what a fit leaves on them."""

import _thread
import gc
import os
import socket
import subprocess
import sys
import threading
import weakref

import dask.array as da
import distributed
import numpy as np
import pytest
from clusters import DEADLINE_SECONDS, assert_same_fit, binary, eventually, resized

import stumpwise
import stumpwise.dask
from stumpwise import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
)
from stumpwise.dask import _health, _link, _share


def test_a_worker_that_is_reached_by_a_host_name(any_client):
    client = resized(any_client, 1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", client.scheduler.address]
    command += ["--no-nanny", "--no-dashboard", "--nthreads=1"]
    command += [f"--listen-address=tcp://127.0.0.1:{port}"]
    with subprocess.Popen([*command, f"--contact-address=tcp://localhost:{port}"]) as worker:
        try:
            eventually(lambda: len(client.nthreads()) == 2)
            X, y = binary()
            assert_same_fit(AdaBoostClassifier(), (X, y), (da.from_array(X, (200, -1)), y))
        finally:
            worker.terminate()
    eventually(lambda: len(client.nthreads()) == 1)


def test_a_paused_worker_is_reported_and_then_given_up_on(client, monkeypatch):
    def pause_at(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    monkeypatch.setattr(_health, "_SECONDS_TO_WARN", 0)
    monkeypatch.setattr(_health, "_SECONDS_TO_GIVE_UP", 0.5)
    (X, y), address = binary(), max(client.nthreads())
    client.run(pause_at, 1e-9, workers=[address])
    try:
        eventually(lambda: client.scheduler_info()["workers"][address]["status"] == "paused")
        message = f"paused the worker at {address}"
        with (
            pytest.warns(RuntimeWarning, match=message),
            pytest.raises(RuntimeError, match=message),
        ):
            stumpwise.dask.fit(AdaBoostClassifier(), da.from_array(X), y)
    finally:
        client.run(pause_at, 0.8, workers=[address])
    monkeypatch.undo()
    assert_same_fit(AdaBoostClassifier(), (X, y), (da.from_array(X), y))


def watch_shards():
    """Follow each shard by a weak reference, with no cycle collector to help free it."""
    gc.disable()
    _share.shards = weakref.WeakValueDictionary()

    read = _share.plain_read = getattr(_share, "plain_read", _share._read)

    def record(shard, *arguments):
        blocks = shard if isinstance(shard, list) else [shard]
        _share.shards.update({id(block): block for block in blocks})
        _share.last_shard = np.vstack(blocks)
        return read(shard, *arguments)

    _share._read = record


@pytest.fixture
def watched(client):
    client.run(watch_shards)
    yield client
    client.run(gc.enable)


def leftovers(dask_worker):
    return len(dask_worker.state.tasks) + len(_link._mailboxes) + len(getattr(_share, "shards", ()))


def assert_workers_are_freed(client):
    eventually(lambda: not any(client.run(leftovers).values()))


def is_boosting():
    return any(mailbox.progress for mailbox in _link._mailboxes.values())


def endless_fit(client, meanwhile):
    """Call `meanwhile` once all workers are in the middle of a fit that would take hours."""
    X, y = binary()

    def act():
        eventually(lambda: all(client.run(is_boosting).values()))
        meanwhile()

    estimator = GradientBoostingClassifier(n_estimators=10**7, learning_rate=1e-4, max_depth=1)
    threading.Thread(target=act, daemon=True).start()
    try:
        stumpwise.dask.fit(estimator, da.from_array(X, 300), y)
    finally:
        assert not hasattr(estimator, "n_iter_")


def test_each_worker_gets_only_its_columns_and_persisted_data_survives(watched):
    X, y = binary()
    persisted = da.from_array(X, (200, -1)).persist()
    stumpwise.dask.fit(AdaBoostClassifier(n_estimators=2), persisted, y)
    seen = watched.run(lambda: _share.last_shard)
    shards = [seen[address] for address in sorted(seen)]
    assert [shard.shape[1] for shard in shards] == [2, 2, 3]
    np.testing.assert_array_equal(np.hstack(shards), X)
    np.testing.assert_array_equal(persisted.compute(), X)


def test_an_error_on_one_worker_comes_through(watched):
    X, y = binary()
    X = X.astype(object)
    X[3, 5] = "text"
    with pytest.raises(ValueError, match="column 5 of X: it mixes numbers and text"):
        stumpwise.dask.fit(AdaBoostClassifier(), da.from_array(X, (300, -1)), y)
    assert_workers_are_freed(watched)


def test_an_interrupt_frees_the_workers(watched):
    # The traceback stays alive, as it does in a notebook.
    with pytest.raises(KeyboardInterrupt) as _kept:
        endless_fit(watched, _thread.interrupt_main)
    assert_workers_are_freed(watched)


def test_a_closed_client_frees_the_workers(watched):
    with distributed.Client(watched.cluster) as leaving, pytest.raises(Exception):  # noqa: B017
        endless_fit(watched, leaving.close)
    assert_workers_are_freed(watched)


def test_a_worker_killed_in_mid_fit(watched):
    address, process = max(watched.run(os.getpid).items())
    with pytest.raises(RuntimeError, match=f"lost the worker at {address}"):
        endless_fit(watched, lambda: os.kill(process, 9))
    watched.wait_for_workers(3, DEADLINE_SECONDS)
    assert_workers_are_freed(watched)
    X, y = binary()
    assert_same_fit(AdaBoostClassifier(n_estimators=5), (X, y), (da.from_array(X, 300), y))
