"""Carries the core's messages between workers, over the connections that Dask keeps for them.

Messages go straight from one worker's event loop to another's, as those of Dask's own shuffle do.
Queues and variables would pass through the scheduler, twice for every level of every tree.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field

from distributed import Worker, get_worker, secede
from distributed.protocol.serialize import to_serialize

from .._training.progress import Figures

_PATIENCE_SECONDS = 0.1
_LINGER_SECONDS = 3


def lost_worker(address: str) -> RuntimeError:
    """The error for a fit that cannot go on."""
    return RuntimeError(
        f"The fit lost the worker at {address}, and with it some of the columns. Its log says "
        "why; if it ran out of memory, add workers. Then call fit again."
    )


@dataclass
class _Mailbox:
    """One worker's part in one fit."""

    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    #: Messages by step and sender. A quick peer's may come a step early.
    letters: dict[tuple[int, int], asyncio.Future[bytes]] = field(
        default_factory=lambda: defaultdict(asyncio.Future)
    )
    is_claimed: bool = False
    progress: Figures | None = None


# By fit and by worker's ID. Workers may share a process, and one may have several addresses.
_mailboxes: dict[tuple[str, str], _Mailbox] = {}


def open_mailbox(fit_id: str, dask_worker: Worker) -> None:
    """Get ready for messages. Dask never repeats this call, so a restarted worker has no box."""
    _mailboxes[fit_id, dask_worker.id] = _Mailbox()

    def deliver(fit_id: str, step: int, sender: int, message: bytes) -> bool:
        mailbox = _mailboxes.get((fit_id, dask_worker.id))
        if mailbox and not (letter := mailbox.letters[step, sender]).cancelled():
            letter.set_result(message)
        return mailbox is not None

    dask_worker.handlers["stumpwise_deliver"] = deliver


def close_mailbox(fit_id: str, dask_worker: Worker) -> None:
    """Forget a fit."""
    _mailboxes.pop((fit_id, dask_worker.id), None)


def read_progress(fit_id: str, dask_worker: Worker) -> Figures | None:
    """Return what the core last reported on this worker."""
    mailbox = _mailboxes.get((fit_id, dask_worker.id))
    return mailbox.progress if mailbox else None


def has_started(fit_id: str, dask_worker: Worker) -> bool:
    """Tell whether this worker's share of the fit is running."""
    mailbox = _mailboxes.get((fit_id, dask_worker.id))
    return mailbox is not None and mailbox.is_claimed


class Link:
    """The core's exchange. Make it in the task that fits, on the worker `addresses[rank]`."""

    def __init__(self, fit_id: str, addresses: Sequence[str], rank: int) -> None:
        self.rank = rank
        self._fit_id, self._addresses, self._step = fit_id, addresses, 0
        self._worker = get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]
        mailbox = _mailboxes.get((fit_id, self._worker.id))
        # A task that Dask runs again would start from the first round, and its peers would not.
        if mailbox is None or mailbox.is_claimed:
            raise lost_worker(addresses[rank])
        mailbox.is_claimed = True
        self._mailbox = mailbox
        # The peers' tasks may be queued behind another fit, which in turn waits for this thread.
        secede()

    def all_gather(self, message: bytes) -> list[bytes]:
        """Send a message to all workers, and return everyone's in order of rank."""
        self._check_wanted()
        self._step += 1
        loop = self._mailbox.loop
        exchange = asyncio.run_coroutine_threadsafe(self._exchange(self._step, message), loop)
        try:
            while not wait([exchange], _PATIENCE_SECONDS).done:
                self._check_wanted()
        finally:
            exchange.cancel()
        # A new exception, as the event loop's would tie this thread's frames into a cycle.
        if error := exchange.exception():
            raise RuntimeError(str(error))
        return exchange.result()

    def report(self, rounds: int, error: float | None, validation_loss: float | None) -> None:
        """Keep the core's progress for the client to fetch."""
        self._mailbox.progress = rounds, error, validation_loss

    def _check_wanted(self) -> None:
        """Dask cannot stop a running task. It only marks it, also when the client has died."""
        is_closing = self._worker.status.name in ("closing", "closed", "failed")
        if is_closing or self._task.state not in ("executing", "long-running"):
            close_mailbox(self._fit_id, self._worker)
            raise lost_worker(self._addresses[self.rank])

    async def _exchange(self, step: int, message: bytes) -> list[bytes]:
        ranks, letters = range(len(self._addresses)), self._mailbox.letters
        letters[step, self.rank].set_result(message)
        others = (self._addresses[to] for to in ranks if to != self.rank)
        try:
            await asyncio.gather(*(self._send(to, step, message) for to in others))
        except RuntimeError:
            # The client may be gone too. Until then, peers must not take this worker for lost.
            self._mailbox.loop.call_later(
                _LINGER_SECONDS, close_mailbox, self._fit_id, self._worker
            )
            raise
        messages = [await letters[step, sender] for sender in ranks]
        for sender in ranks:
            del letters[step, sender]
        return messages

    async def _send(self, to: str, step: int, message: bytes) -> None:
        try:
            has_arrived = await self._worker.rpc(to).stumpwise_deliver(
                fit_id=self._fit_id,
                step=step,
                sender=self.rank,
                message=to_serialize(message),
            )
        except OSError as error:
            raise lost_worker(to) from error
        if not has_arrived:
            raise lost_worker(to)
