"""Wall-clock measurement."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# Idle OpenMP threads spin for a while, which would tax whichever library runs next.
_PAUSE_SECONDS = 0.05
_REPEAT_SECONDS = 0.4
_SHORTEST_SAMPLE_SECONDS = 0.002
_MOST_SAMPLES = 7


@dataclass(frozen=True)
class Timing:
    """`result` is what the timed call returned; `note` says so if `seconds` was scaled."""

    name: str
    seconds: float
    result: Any = None
    note: str = ""


def once(name: str, call: Callable[[], Any]) -> Timing:
    time.sleep(_PAUSE_SECONDS)
    start = time.perf_counter()
    result = call()
    return Timing(name, time.perf_counter() - start, result)


def best(name: str, call: Callable[[], Any]) -> Timing:
    """The best of several runs of a short call, or one run of a long one."""
    first = once(name, call)
    seconds = first.seconds
    deadline = time.perf_counter() + _REPEAT_SECONDS - seconds
    for _ in range(_MOST_SAMPLES - 1):
        start = time.perf_counter()
        if start > deadline:
            break
        calls = int(_SHORTEST_SAMPLE_SECONDS / seconds) + 1
        for _ in range(calls):
            call()
        seconds = min(seconds, (time.perf_counter() - start) / calls)
    return Timing(name, seconds, first.result)


def fastest(calls: Mapping[str, Callable[[], Any]]) -> Timing | None:
    timings = [best(name, call) for name, call in calls.items()]
    return min(timings, key=lambda timing: timing.seconds, default=None)
