"""A table with its target and weights, as the core takes them."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from .sources import count_rows
from .table import RowBlocks, Table, to_json
from .targets import (
    Codes,
    Floats,
    as_floats,
    encode_labels,
    find_classes,
    plain_labels,
    read_offset,
    read_values,
    read_weights,
)


class Dataset(NamedTuple):
    #: None where a custom base estimator reads X itself.
    table: Table | RowBlocks | None
    target: Codes | Floats
    weights: Floats | None
    class_weight: Literal["balanced"] | Floats | None
    classes: NDArray[Any] | None
    offset: Floats | None = None

    @classmethod
    def read(
        cls,
        y: Any,
        sample_weight: Any,
        classes: NDArray[Any] | None,
        class_weight: Any = None,
        suffix: str = "",
    ) -> Dataset:
        """Read rows whose `classes` are known, or None for regression. It has no table yet."""
        name = f"y{suffix}"
        target = read_values(y, name) if classes is None else encode_labels(y, classes, name)
        weights = read_weights(sample_weight, len(target), f"sample_weight{suffix}")
        return cls(None, target, weights, _by_class(class_weight, classes), classes)

    @classmethod
    def for_training(
        cls,
        y: Any,
        sample_weight: Any,
        is_classifier: bool,
        class_weight: Any,
        known: NDArray[Any] | None = None,
    ) -> Dataset:
        """`known` are the classes of an earlier fit, which these rows need not all have."""
        if not is_classifier:
            return cls.read(y, sample_weight, None)
        classes, codes = find_classes(y)
        if known is not None and set(classes) <= set(known):
            classes, codes = known, encode_labels(classes, known).take(codes)
        weights = read_weights(sample_weight, len(codes))
        return cls(None, codes, weights, _by_class(class_weight, classes), classes)

    def with_offset(self, offset: Any, suffix: str = "") -> Dataset:
        width = len(self.classes) if self.classes is not None and len(self.classes) > 2 else 1
        return self._replace(offset=read_offset(offset, len(self.target), f"offset{suffix}", width))

    def labels_json(self) -> str:
        return to_json([] if self.classes is None else plain_labels(self.classes), "y")

    def check_length(self, X: Any, suffix: str = "") -> None:
        """Refuse an X that the core does not get to see, if it has other rows than y."""
        if count_rows(X) != len(self.target):
            raise ValueError(
                f"X{suffix} has {count_rows(X)} rows but y{suffix} has {len(self.target)}; they "
                "must be equally long."
            )


def _by_class(class_weight: Any, classes: NDArray[Any] | None) -> Any:
    """Put a dict's factors in the order of the classes. The core checks and applies them."""
    is_balanced = isinstance(class_weight, str) and class_weight == "balanced"
    if class_weight is None or classes is None or is_balanced:
        return class_weight
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    labels = set(classes)
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so a spare key is only a slip where a class is left without one.
    if unknown and not labels <= set(class_weight):
        raise ValueError(f"class_weight has the keys {unknown}, which are not labels in y.")
    factors = as_floats([class_weight.get(label, 1.0) for label in classes], "class_weight")
    if factors.ndim != 1:
        raise ValueError(f"class_weight must give one number a class, but is {class_weight!r}.")
    return factors
