"""Pictures of boosting's progress."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.metrics import mean_tweedie_deviance

from .._data.targets import Floats
from .._model.fitted import FittedModel, Output
from .._util.checks import named
from ._model import Rows, fitted_of, read_rows, read_samples, rounds_of
from ._style import GREY, axes, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Measure(NamedTuple):
    name: str
    output: Output
    #: It is called with the targets, that output and the weights.
    compute: Callable[[Any, Floats, Floats], float]


def learning_curve(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    sample_weight_test: Any = None,
    offset_test: Any = None,
    metric: str = "error",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the error or loss after each round, and AdaBoost's bounds on the training error.

    Parameters
    ----------
    model : fitted estimator
    X, y, sample_weight, offset
        The training rows.
    X_test, y_test, sample_weight_test, offset_test : optional
        Rows for a second curve.
    metric : {'error', 'loss'}, default='error'
        A classifier's error rate or log loss. A regressor's mean squared error, or the loss that it
        was fitted on. Where the bounds are drawn, both curves count the classes as the fit did, so
        with `class_weight` or undersampling.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted = fitted_of(model, needs_rounds=True)
    is_loss = named("metric", metric, "error", "loss") == "loss"
    measure, bounds = _measure(fitted, is_loss), {} if is_loss else _bounds(fitted, model.history_)
    test = X_test, y_test, sample_weight_test, offset_test
    samples = read_samples(fitted, (X, y, sample_weight, offset), test)
    factors = _class_factors(model, samples["training"]) if bounds else None
    curves = {name: _curve(fitted, measure, rows, factors) for name, rows in samples.items()}

    ax, rounds = axes(ax), np.arange(1, model.n_iter_ + 1)
    marker = "." if len(rounds) < 25 else ""
    for index, (name, errors) in enumerate(curves.items()):
        ax.plot(rounds, errors, label=name, marker=marker, **line_style(index))
    for dashes, (name, bound) in zip(("-.", ":"), bounds.items(), strict=False):
        ax.plot(rounds, bound, label=name, marker=marker, color=GREY, linestyle=dashes)
    if fitted.classes is None or is_loss:
        ax.set(ylabel=measure.name, ylim=(0, None))
    else:
        # With many classes the bound can pass 1, where it says nothing.
        top = min(1.0, max(np.max(c, initial=0.01) for c in (curves | bounds).values()))
        ax.set(ylabel=measure.name, ylim=(-0.02 * top, 1.05 * top))
    ax.set_xlabel("round")
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="upper right")
    return ax


def _measure(fitted: FittedModel, is_loss: bool) -> Measure:
    if fitted.classes is not None and is_loss:
        return Measure(
            "log loss",
            "log_probabilities",
            lambda y, logs, w: _mean(-logs[np.arange(len(y)), y], w),
        )
    if fitted.classes is not None:
        return Measure("error rate", "prediction", lambda y, out, w: _mean(out[:, 0] != y, w))
    method = fitted.header.options["method"]
    loss = method.get("gradient") if is_loss and isinstance(method, dict) else None
    ((kind, setting),) = loss.items() if isinstance(loss, dict) else [(loss, None)]
    if kind in ("poisson", "gamma", "tweedie"):
        power = {"poisson": 1, "gamma": 2}.get(kind, setting)
        return Measure(
            "mean deviance",
            "prediction",
            lambda y, out, w: mean_tweedie_deviance(y, out[:, 0], sample_weight=w, power=power),
        )
    if kind == "quantile":
        return Measure(
            "mean pinball loss",
            "prediction",
            lambda y, out, w: _mean((y - out[:, 0]) * (setting - (y < out[:, 0])), w),
        )
    if is_loss and (kind == "huber" or method == "custom_loss"):
        raise ValueError(
            "metric='loss' cannot draw Huber's loss or one of your own. history_ has the fit's own."
        )
    name, power = ("absolute", 1) if kind == "absolute_error" else ("squared", 2)
    return Measure(
        f"mean {name} error",
        "prediction",
        lambda y, out, w: _mean(np.abs(out[:, 0] - y) ** power, w),
    )


def _mean(values: Any, weights: Floats) -> float:
    return float(np.average(values, weights=weights))


def _class_factors(model: Any, rows: Rows) -> Floats:
    """Return what the fit multiplied each class's weights by, in proportion."""
    sizes, n_classes = np.abs(rows.weights), len(model.classes_)
    start = model.row_weights(rows.X, model.classes_[rows.truth], sizes, n_rounds=0)
    after, before = (np.bincount(rows.truth, own, n_classes) for own in (start, sizes))
    return np.divide(after, before, out=np.full(n_classes, 1 / sizes.sum()), where=before > 0)


def _curve(fitted: FittedModel, measure: Measure, rows: Rows, factors: Floats | None) -> Floats:
    weights = rows.weights if factors is None else rows.weights * factors[rows.truth]
    stages = fitted.staged(rows.X, measure.output, rows.offset)
    return np.array([measure.compute(rows.truth, output, weights) for output in stages])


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
    sample_weight: Any = None,
    *,
    offset: Any = None,
    n_rounds: int | Iterable[int] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the share of the rows at or below each margin.

    Parameters
    ----------
    model : fitted classifier
    X, y, sample_weight, offset
        The rows, with their true labels.
    n_rounds : int or list of int, optional
        A curve after each of these numbers of rounds. By default after a twentieth of the rounds,
        a quarter, and all.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    fitted = fitted_of(model, needs_classes=True, needs_rounds=True)
    weights = read_rows(fitted, X, y, sample_weight).weights
    if n_rounds is None:
        parts = (1,) if fitted.header.source_columns else (20, 4, 1)
        n_rounds = sorted({-(-fitted.header.n_rounds // part) for part in parts})
    chosen = n_rounds if isinstance(n_rounds, Iterable) else [n_rounds]
    counts = [rounds_of(fitted, count) for count in chosen]
    curves = [(name, model.margins(X, y, offset=offset, n_rounds=count)) for count, name in counts]

    ax = axes(ax)
    for index, (name, values) in enumerate(curves):
        order = np.argsort(values)
        shares = [0, *weights[order].cumsum() / weights.sum(), 1]
        ax.step([-1, *values[order], 1], shares, where="post", label=name, **line_style(index))
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.set(xlabel="margin", ylabel="share of rows at or below", xlim=(-1.02, 1.02))
    ax.legend(loc="upper left")
    return ax
