"""Reads y and the sample weights."""

from numbers import Real
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from .columns import count_whole_numbers, factorize
from .groups import group_rows
from .sources import take_rows

Floats = NDArray[np.float64]
Codes = NDArray[np.uint32]

_SAMPLE_ROWS = 256
_LEAST_EXPONENT = -256


def _as_vector(y: Any, name: str) -> NDArray[Any]:
    if y is None:
        raise ValueError(f"fitting requires {name} to be passed, but the target {name} is None.")
    if np.ma.is_masked(y):
        raise _missing(name)
    try:
        values = np.asarray(y)
    except ValueError as error:
        raise ValueError(f"{name} must have one value for each row: {error}") from None
    # NumPy turns a NaN among strings into text.
    is_made_text = values.dtype.kind == "U" and isinstance(y, list | tuple)
    if is_made_text and any(map(_is_missing, set(np.array(y, dtype=object).flat))):
        raise _missing(name)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    return values if values.ndim == 1 else column_or_1d(values, warn=True)


def _missing(name: str) -> ValueError:
    return ValueError(f"Input {name} contains NaN, infinity or a missing label. Drop those rows.")


def find_classes(y: Any, name: str = "y") -> tuple[NDArray[Any], Codes]:
    """Return the sorted labels, and each row's index among them."""
    if is_pandas_series(y) and "_view" in str(y.dtype):
        y = y.array.__arrow_array__()  # pandas can neither convert Arrow's views nor take rows.
    groups = group_rows(y)
    if groups is None:
        return _index_labels(y, name)
    examples, places = groups
    classes, codes = _index_labels(take_rows(y, examples), name)
    return classes, codes.take(places)


def _index_labels(y: Any, name: str) -> tuple[NDArray[Any], Codes]:
    values = _as_vector(y, name)
    kind = values.dtype.kind
    if kind in "OT":
        classes, codes = _index_objects(values, name)
    elif kind in "fmM" and not np.isfinite(values).all():
        raise _missing(name)
    elif kind in "biuf" and len(values) and -1024 <= values.min() <= values.max() <= 1024:
        classes, codes = _index_small_numbers(values, name)
    else:
        classes, codes = _index_by_search(values)
    if kind in "fO" and any(isinstance(label, Real) and label % 1 for label in classes):
        raise _continuous(name)
    return classes, codes


def _continuous(name: str) -> ValueError:
    return ValueError(
        f"Unknown label type: continuous. A classifier needs classes, but {name} has fractions. "
        "Use a regressor, or turn the values into labels."
    )


def _index_small_numbers(values: NDArray[Any], name: str) -> tuple[NDArray[Any], Codes]:
    """Count in place of sorting, which would take longer than many a fit."""
    whole = values.astype(np.intp)
    if values.dtype.kind == "f" and (whole != values).any():
        raise _continuous(name)
    lowest = whole.min()
    found, codes = count_whole_numbers(np.subtract(whole, lowest, out=whole))
    return (found + lowest).astype(values.dtype), codes.astype(np.uint32)


def _index_by_search(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """A sample usually holds every class, so that only the rows it misses need sorting."""
    classes = np.unique(values[:: 1 + len(values) // _SAMPLE_ROWS])
    codes = classes[:-1].searchsorted(values)
    missed = values[classes.take(codes) != values]
    if len(missed):
        classes = np.union1d(classes, missed)
        codes = classes.searchsorted(values)
    return classes, codes.astype(np.uint32)


def _is_missing(label: Any) -> bool:
    is_itself = label == label  # pd.NA gives neither True nor False.
    is_known = isinstance(is_itself, bool | np.bool_) and is_itself
    return not is_known or label is None or label in (np.inf, -np.inf)


def _index_objects(values: NDArray[Any], name: str) -> tuple[NDArray[Any], Codes]:
    try:
        distinct, places = factorize(values.tolist())
    except TypeError as error:
        raise ValueError(f"{name} must have one label for each row: {error}") from None
    if any(map(_is_missing, distinct)):
        raise _missing(name)
    try:
        labels = sorted(distinct)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in distinct})
        raise ValueError(f"{name} mixes labels of types {kinds}. Convert them to one.") from None
    codes = _places(distinct, labels).astype(np.uint32).take(places)
    return np.fromiter(labels, object, len(labels)), codes


def encode_labels(y: Any, classes: NDArray[Any], name: str = "y") -> Codes:
    """Return each label's index in `classes`."""
    found, codes = find_classes(y, name)
    places = _places(found, classes)
    if len(unknown := found[places < 0]):
        raise ValueError(
            f"{name} has the labels {unknown[:5].tolist()}, which training did not see. "
            "Drop those rows, or train on rows of every class."
        )
    return places.astype(np.uint32).take(codes)


def class_indices(y: Any, classes: NDArray[Any]) -> NDArray[np.intp]:
    """Return each label's index in `classes`, or -1 for one that training did not see."""
    found, codes = find_classes(y)
    if len({_label_type(labels[0]) for labels in (found, classes) if len(labels)}) > 1:
        raise ValueError(
            f"y has labels like {found[0]!r}, but training had labels like {classes[0]!r}. "
            "Convert y to their type."
        )
    return _places(found, classes).take(codes)


def _places(labels: Any, classes: Any) -> NDArray[np.intp]:
    index = {label: code for code, label in enumerate(classes)}
    return np.array([index.get(label, -1) for label in labels], np.intp)


def _label_type(label: Any) -> type:
    return next(kind for kind in (str, bytes, object) if isinstance(label, kind))


def read_values(y: Any, name: str = "y") -> Floats:
    """Return a regression target."""
    values = _as_vector(y, name)
    if values.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Convert it to a number, such as days.")
    return as_floats(values, name)


def as_floats(values: Any, name: str) -> Floats:
    try:
        if np.ma.is_masked(values) or np.asarray(values).dtype.kind in "cmM":
            raise ValueError("it holds masked, complex or date values")
        return np.require(values, np.float64, ["C", "A", "E"])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, with none missing: {error}") from None


def read_weights(weights: Any, n_rows: int, name: str = "sample_weight") -> Floats | None:
    """Return a weight for each row. The core checks their values."""
    if weights is None:
        return None
    values = as_floats(weights, name)
    if values.ndim == 0:
        return np.full(n_rows, values)
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name}.shape == {values.shape}, expected {(n_rows,)}. Give one weight for each row."
        )
    heaviest = values.max(initial=0)
    if 0 < heaviest < 2.0**_LEAST_EXPONENT:
        # The core multiplies weights, which must not underflow. A power of two keeps their ratios.
        return np.ldexp(values, _LEAST_EXPONENT - np.frexp(heaviest)[1])
    return values


def plain_labels(classes: NDArray[Any]) -> list[Any]:
    """Return the labels as a model file holds them: as numbers or truth values, or else as text."""
    if all(isinstance(label, bytes) for label in classes):
        return [label.decode("latin-1") for label in classes]
    if classes.dtype.kind in "mM":
        return classes.astype(np.int64 if classes.dtype.kind == "m" else str).tolist()
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    fits = all(
        isinstance(label, str | float) or (isinstance(label, int) and abs(label) < 2**63)
        for label in labels
    )
    return labels if fits else [str(label) for label in labels]


def read_offset(offset: Any, n_rows: int, name: str = "offset", width: int = 1) -> Floats | None:
    """Return the offsets row by row. The core checks their values, and how many a row has."""
    if offset is None:
        return None
    values = as_floats(offset, name)
    if values.ndim == 0:
        return np.full(n_rows * width, values)
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(
            f"{name} has the shape {values.shape}, but there are {n_rows} rows. Give one value for "
            "each row or, with more than two classes, a column for each class."
        )
    return values.ravel()


def squeeze(scores: Floats) -> Floats:
    """Drop the last axis, which is the scores', if there is only one."""
    return scores[..., 0] if scores.shape[-1] == 1 else scores
