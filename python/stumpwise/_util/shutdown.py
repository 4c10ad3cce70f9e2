"""Ends a daemon thread's fit before the interpreter exits.

Before 3.14, Python kills a daemon thread that wants the GIL while it exits. If the thread is in
Python code that the core has called, that aborts the process.
"""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_is_exiting = threading.Event()
_waited_for: list[threading.Thread] = []


@contextmanager
def holding_up_exit(calls_back: bool = True) -> Iterator[None]:
    """Wrap a call to the core. Whatever it calls back must use `stop_if_exiting`."""
    if not calls_back:
        yield
        return
    _waited_for.append(thread := threading.current_thread())
    try:
        stop_if_exiting()
        yield
    finally:
        _waited_for.remove(thread)


def stop_if_exiting() -> None:
    """End a daemon thread without a word, if the program is over."""
    if _is_exiting.is_set() and threading.current_thread().daemon:
        raise SystemExit


@atexit.register
def _wait() -> None:
    _is_exiting.set()
    # A forked child has its parent's list, but none of those threads.
    while set(_waited_for) & set(threading.enumerate()):
        time.sleep(0.005)
