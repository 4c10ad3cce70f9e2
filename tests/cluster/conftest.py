"""A real cluster of processes. One serves all tests of a file, as workers start slowly."""

import distributed
import pytest
from clusters import resized


@pytest.fixture(scope="module")
def any_client():
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(any_client):
    return resized(any_client, 3)
