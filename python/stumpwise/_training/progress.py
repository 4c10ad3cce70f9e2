"""What a fit tells the user: its progress, and warnings about its result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._data.targets import Floats, squeeze
from .._util.checks import refusal
from .._util.warn import warn

#: The rounds tried, the last one's error, and the validation loss.
Figures = tuple[int, float | None, float | None]


@dataclass(frozen=True, eq=False)
class Progress:
    """What a fit's `callback` is told after each round.

    Parameters
    ----------
    n_rounds : int
        The rounds kept so far.
    loss : float
        The training loss, as in `history_`, where some boosters call it "bound".
    error : float
        The round's entry in `estimator_errors_`.
    validation_loss : float or None
        What early stopping watches. With `scoring`, it is the negative of the score.
    validation_scores : ndarray or None
        The validation rows' scores: `decision_function`, or a regressor's value before any link.
    """

    n_rounds: int
    loss: float
    error: float
    validation_loss: float | None
    validation_scores: Floats | None


def calling(callback: Any) -> Callable[..., bool] | None:
    """Return the user's callback as the core calls it."""
    if callback is None:
        return None
    if not callable(callback):
        raise refusal("callback", "None or a function of one argument", callback)

    def call(n_rounds: int, loss: float, error: float, watched: float | None, scores: Any) -> bool:
        scores = None if scores is None else squeeze(scores)
        answer = callback(Progress(n_rounds, loss, error, watched, scores))
        # What a logging call happens to return must not end the fit.
        return answer is True or answer is np.True_

    return call


@contextmanager
def progress_bar(
    is_on: bool, n_rounds: int | None, title: str
) -> Iterator[Callable[..., None] | None]:
    """Give the core a function that moves a bar, if one is wanted."""
    if not is_on:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_rounds, desc=title, unit="round") as bar:

        def report(rounds: int, error: float | None, validation_loss: float | None) -> None:
            figures = {"error": error, "validation_loss": validation_loss}
            bar.set_postfix({k: v for k, v in figures.items() if v is not None}, refresh=False)
            bar.update(rounds - bar.n)

        yield report


def warn_about(found: Iterable[tuple[str, bool]]) -> None:
    """Pass on the core's warnings, each with whether it is about convergence."""
    for message, is_convergence in found:
        warn(message, ConvergenceWarning if is_convergence else UserWarning)
