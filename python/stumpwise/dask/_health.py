"""Notices workers that a fit would otherwise wait for without end."""

import time
from collections.abc import Collection

from distributed import Client

from .._util.warn import warn
from ._link import has_started, lost_worker

_SECONDS_TO_WARN = 2
_SECONDS_TO_GIVE_UP = 60


class Health:
    """The state of one fit's workers."""

    def __init__(self, client: Client, fit_id: str, addresses: Collection[str]) -> None:
        self._client, self._fit_id, self._addresses = client, fit_id, addresses
        self._paused_since: dict[str, float] = {}
        self._has_warned = False

    def check(self) -> bool:
        """Raise if a worker is lost, or stays paused. Return whether all can do their part."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        for address in self._addresses:
            if address not in workers:
                raise lost_worker(address)
        paused = [address for address in self._addresses if workers[address]["status"] == "paused"]
        if paused:
            # A pause holds back only the tasks that have yet to start.
            started = self._client.run(has_started, self._fit_id, workers=paused, on_error="ignore")
            paused = [address for address in paused if not started.get(address)]
        now = time.monotonic()
        self._paused_since = {address: self._paused_since.get(address, now) for address in paused}
        for address, since in self._paused_since.items():
            self._report_pause(address, now - since)
        return not paused

    def _report_pause(self, address: str, seconds: float) -> None:
        problem = (
            f"Dask has paused the worker at {address}, which is near its memory_limit. Free its "
            "memory, raise the limit or add workers"
        )
        if seconds >= _SECONDS_TO_GIVE_UP:
            raise RuntimeError(f"{problem}, and call fit again.")
        if seconds >= _SECONDS_TO_WARN and not self._has_warned:
            self._has_warned = True
            warn(f"{problem}. The fit waits {_SECONDS_TO_GIVE_UP} s for it.", RuntimeWarning)
