"""What a fit tells the user: its progress, and warnings about its result."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from ._fitted import Fitted
from ._options import is_verbose


@contextmanager
def progress_bar(
    verbose: Any, n_rounds: int, title: str
) -> Iterator[Callable[[int, float | None, float | None], None] | None]:
    """Give the core a function that moves a bar, if one is wanted."""
    if not is_verbose(verbose):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(total=n_rounds, desc=title, unit="round") as bar:

        def report(rounds: int, error: float | None, validation_loss: float | None) -> None:
            figures = {"error": error, "validation_loss": validation_loss}
            bar.set_postfix({k: v for k, v in figures.items() if v is not None}, refresh=False)
            bar.update(rounds - bar.n)

        yield report


def warn_about(fitted: Fitted, training_error: float | None) -> None:
    """Warn where the fit is not what the user can have meant."""
    options, reason = fitted.header["options"], fitted.header["stop_reason"]
    n_rounds, n_classes = fitted.header["n_rounds"], len(fitted.header["classes"])
    are_plain_stumps = (
        options["method"] == "samme" and options["max_depth"] == 1 and fitted.learners is None
    )
    if reason == "underflow":
        message = (
            f"Boosting stopped after {n_rounds} rounds, because its weights left the range of "
            "floating point. Lower learning_rate."
        )
    elif reason == "chance" and not n_rounds:
        message = (
            "No weak learner did better than chance, so the model predicts the class prior. Raise "
            "max_depth to let features interact, or check that X says something about y."
        )
    elif are_plain_stumps and n_classes > 3 and n_rounds >= 20 and (training_error or 0) > 0.2:
        message = (
            f"Discrete stumps get {training_error:.0%} of the training rows wrong: each can name "
            f"only two of the {n_classes} classes. Set algorithm='gentle', or raise max_depth."
        )
    else:
        return
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
