"""What a fit tells the user: its progress, and warnings about its result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from sklearn.exceptions import ConvergenceWarning

from .._util.shutdown import stop_if_exiting
from .._util.warn import warn

#: The rounds tried, the last one's error, and the validation loss.
Progress = tuple[int, float | None, float | None]


@contextmanager
def progress_bar(is_on: bool, n_rounds: int, title: str) -> Iterator[Callable[..., None] | None]:
    """Give the core a function that moves a bar, if one is wanted."""
    if not is_on:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_rounds, desc=title, unit="round") as bar:

        def report(rounds: int, error: float | None, validation_loss: float | None) -> None:
            stop_if_exiting()
            figures = {"error": error, "validation_loss": validation_loss}
            bar.set_postfix({k: v for k, v in figures.items() if v is not None}, refresh=False)
            bar.update(rounds - bar.n)

        yield report


def warn_about(found: Iterable[tuple[str, bool]]) -> None:
    """Pass on the core's warnings, each with whether it is about convergence."""
    for message, is_convergence in found:
        warn(message, ConvergenceWarning if is_convergence else UserWarning)
