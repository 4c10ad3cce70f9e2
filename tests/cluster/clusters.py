"""Tables for a cluster, and waiting for its workers."""

import time

import numpy as np
from sklearn.base import clone

import stumpwise
import stumpwise.dask

N_ROWS = 600
# Only so that a hang fails its test.
DEADLINE_SECONDS = 120


def eventually(condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def resized(client, n_workers):
    client.cluster.scale(n_workers)
    eventually(lambda: len(client.nthreads()) == n_workers)
    return client


def table(n_columns=7, n_rows=N_ROWS):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns))
    score = X @ np.linspace(1, 2, n_columns) + random.normal(size=n_rows)
    X[random.random(X.shape) < 0.05] = np.nan
    return X, score


def binary(**shape):
    X, score = table(**shape)
    return X, (score > 0).astype(int)


def assert_same_fit(estimator, local, lazy):
    estimator = clone(estimator).set_params(random_state=0)
    expected = clone(estimator).fit(*local)
    found = stumpwise.dask.fit(estimator, *lazy)
    assert found is estimator
    assert expected.n_iter_ > 0
    assert found._fitted.core.to_json() == expected._fitted.core.to_json()
    assert found._fitted.draws == expected._fitted.draws
    assert vars(found).keys() == vars(expected).keys()
    np.testing.assert_array_equal(found.predict(local[0]), expected.predict(local[0]), strict=True)
    return found
