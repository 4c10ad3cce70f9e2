"""Moves a table from blocks of rows, wherever they are, to one run of columns on each worker."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import accumulate, islice, pairwise
from typing import Any

import dask.array as da
from distributed import Client, Future

from ._blocks import (
    check_table,
    count_columns,
    cut,
    is_persisted,
    join_columns,
    join_rows,
    lazy_blocks,
    stack_rows,
)
from ._frames import FRAMES

_COLLECTIONS = (da.Array, *FRAMES)


def share_columns(X: Any, n_workers: int) -> list[range]:
    """Return an equal run of columns for each worker, or for as many as there are columns."""
    n_columns = count_columns(X)
    n_shares = min(n_workers, n_columns)
    edges = [n_columns * rank // n_shares for rank in range(n_shares + 1)]
    return [range(*ends) for ends in pairwise(edges)]


def check_inputs(X: Any, y: Any, sample_weight: Any) -> None:
    """Refuse what cannot be moved. The workers check the values."""
    check_table(X)
    for name, vector in (("y", y), ("sample_weight", sample_weight)):
        if isinstance(vector, _COLLECTIONS) and vector.ndim > 1 and vector.shape[1:] != (1,):
            raise ValueError(f"{name} must have one value a row. Select one of its columns.")


class Mover:
    """Submits the tasks. `futures` holds all their results until it closes.

    Once it has, Dask frees each block and piece as soon as the tasks that need it have run.
    """

    def __init__(self, client: Client, futures: ExitStack) -> None:
        self._client, self._futures = client, futures

    def blocks(self, *inputs: Any) -> list[list[Future[Any]]]:
        """Return each input's blocks, row by row. An input in memory is one block."""
        lazy = {
            index: lazy_blocks(data)
            for index, data in enumerate(inputs)
            if isinstance(data, _COLLECTIONS)
        }
        everything = [block for blocks in lazy.values() for block in blocks]
        computed = iter(self._hold(self._client.compute(everything, optimize_graph=False)))
        return [
            list(islice(computed, len(lazy[index])))
            if index in lazy
            else self._hold(self._client.scatter([data], hash=False))
            for index, data in enumerate(inputs)
        ]

    def shard(
        self, X: Any, blocks: Sequence[Future[Any]], own: range, address: str, has_categories: bool
    ) -> Future[Any]:
        """Return the columns `own` of all rows, on the worker at `address`."""
        widths = X.chunks[1] if isinstance(X, da.Array) else [count_columns(X)]
        pieces, is_kept = [], is_persisted(X)
        for index, (first, last) in enumerate(pairwise([0, *accumulate(widths)])):
            start, stop = max(own.start, first) - first, min(own.stop, last) - first
            if start < stop:
                # The priority has each block cut before more are loaded, so that they do not pile
                # up.
                strip = blocks[index :: len(widths)]
                span = {"start": start, "stop": stop}
                pieces.append(self._map(cut, strip, **span, is_kept=is_kept, priority=1))
        # Each piece leaves for its worker at once, and does not wait for the last.
        rows = self._map(join_columns, *pieces, workers=[address], priority=2)
        return self.submit(join_rows if has_categories else stack_rows, *rows, workers=[address])

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Future[Any]:
        """Run one task."""
        return self._hold([self._client.submit(function, *arguments, pure=False, **options)])[0]

    def _map(
        self, function: Callable[..., Any], *arguments: Any, **options: Any
    ) -> list[Future[Any]]:
        return self._hold(self._client.map(function, *arguments, pure=False, **options))

    def _hold(self, futures: list[Future[Any]]) -> list[Future[Any]]:
        for future in futures:
            self._futures.callback(future.release)
        return futures
