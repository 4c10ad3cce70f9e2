"""A function given as `loss=`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data.targets import Floats, as_floats

Loss = Callable[[Floats, Floats], tuple[Floats, Floats]]


def checked(loss: Any) -> Loss | None:
    """Return the function with checks on the form of its result. The core checks the values."""

    def derivatives(y: Floats, score: Floats) -> tuple[Floats, Floats]:
        shape, result = y.shape, loss(y, score)
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if not (is_pair or (isinstance(result, np.ndarray) and result.shape == (2, *shape))):
            raise ValueError(
                f"loss must return (gradient, hessian), but returned a {type(result).__name__}."
            )
        return _by_row("gradient", result[0], shape), _by_row("hessian", result[1], shape)

    return derivatives if callable(loss) else None


def _by_row(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    values = as_floats(values, f"The {name} that loss returns")
    if values.shape != shape:
        raise ValueError(
            f"loss returned a {name} of shape {values.shape}, but y has the shape {shape}. Give "
            "one value for each row."
        )
    return values
