"""Pictures of boosting's progress."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._data.targets import Floats, encode_labels, read_values
from .._model.fitted import FittedModel
from ._model import fitted_of, whole
from ._style import GREY, axes, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_curve(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    X_test: Any = None,
    y_test: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the error after each round, and AdaBoost's bounds on the training error.

    Parameters
    ----------
    model : fitted estimator
        A regressor's error is the mean squared error.
    X, y, sample_weight
        The training rows. They count by their starting weights, as they do in the bounds.
    X_test, y_test : optional
        Rows for a second curve.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted = fitted_of(model, needs_rounds=True)
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test must be passed together.")
    if fitted.header.source_columns:
        raise ValueError("A compact model's rounds are not those of its fit. Draw the whole model.")
    weights = sample_weight
    # Gradient boosting's row weights are gradients, even at the start.
    if "error" in model.history_:
        weights = model.row_weights(X, y, sample_weight, n_rounds=0)
    curves = {"training": _errors(fitted, X, y, weights)}
    if X_test is not None:
        curves["test"] = _errors(fitted, X_test, y_test, None)
    bounds = _bounds(fitted, model.history_)

    ax, rounds = axes(ax), np.arange(1, model.n_iter_ + 1)
    marker = "." if len(rounds) < 25 else ""
    for index, (name, errors) in enumerate(curves.items()):
        ax.plot(rounds, errors, label=name, marker=marker, **line_style(index))
    for dashes, (name, bound) in zip(("-.", ":"), bounds.items(), strict=False):
        ax.plot(rounds, bound, label=name, marker=marker, color=GREY, linestyle=dashes)
    if fitted.classes is None:
        ax.set(ylabel="mean squared error", ylim=(0, None))
    else:
        # With many classes the bound can pass 1, where it says nothing.
        top = min(1.0, max(np.max(c, initial=0.01) for c in (curves | bounds).values()))
        ax.set(ylabel="error rate", ylim=(-0.02 * top, 1.05 * top))
    ax.set_xlabel("round")
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="upper right")
    return ax


def _errors(fitted: FittedModel, X: Any, y: Any, weights: Any) -> Floats:
    truth = read_values(y) if fitted.classes is None else encode_labels(y, fitted.classes)
    errors = []
    for predicted in fitted.staged(X, "prediction"):
        if len(predicted) != len(truth):
            raise ValueError(f"X has {len(predicted)} rows but y has {len(truth)}.")
        misses = predicted[:, 0] - truth
        losses = misses**2 if fitted.classes is None else misses != 0
        errors.append(np.average(losses, weights=weights))
    return np.array(errors)


def _bounds(fitted: FittedModel, history: dict[str, Floats]) -> dict[str, Floats]:
    if "bound" not in history:
        return {}
    bounds = {r"bound $\Pi\,Z$": history["bound"]}
    rate = fitted.header.options["learning_rate"]
    if "alpha" in history and len(fitted.header.classes) == 2 and rate <= 1:
        # Z is convex in the vote, so a share of the best vote gains at least that share of 1 - Z.
        name = rf"bound $\exp(-{2 * rate:g}\,\Sigma\,\gamma^2)$"
        bounds[name] = np.exp(-2 * rate * np.cumsum(history["edge"] ** 2))
    return bounds


def margins(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_rounds: int | Iterable[int] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the share of the rows at or below each margin.

    Parameters
    ----------
    model : fitted classifier
    X, y
        The rows and their true labels.
    n_rounds : int or list of int, optional
        A curve after each of these numbers of rounds. By default after a twentieth of the rounds,
        a quarter, and all.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    total = fitted_of(model, needs_classes=True, needs_rounds=True).header.n_rounds
    if n_rounds is None:
        n_rounds = sorted({-(-total // part) for part in (20, 4, 1)})
    chosen = n_rounds if isinstance(n_rounds, Iterable) else [n_rounds]
    counts = [whole("n_rounds", count, 0, total) for count in chosen]
    curves = [np.sort(model.margins(X, y, n_rounds=count)) for count in counts]

    ax = axes(ax)
    for index, (count, values) in enumerate(zip(counts, curves, strict=True)):
        shares = [*np.linspace(0, 1, len(values) + 1), 1]
        name = f"{count} round" + "s" * (count != 1)
        ax.step([-1, *values, 1], shares, where="post", label=name, **line_style(index))
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set(xlabel="margin", ylabel="share of rows at or below", xlim=(-1.02, 1.02))
    ax.legend(loc="upper left")
    return ax
