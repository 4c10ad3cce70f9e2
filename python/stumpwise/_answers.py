"""The target and the weights of a set of rows, as the core takes them."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from . import _core
from ._fitted import to_json
from ._input import Table, count_rows
from ._targets import (
    Codes,
    Floats,
    class_factors,
    encode_labels,
    find_classes,
    plain_labels,
    read_values,
    read_weights,
)


@dataclass
class Answers:
    """The target and starting weights of the training rows."""

    classes: NDArray[Any] | None
    target: Codes | Floats
    weights: Floats | None
    #: What `class_weight` multiplies each class's weights by.
    factors: Floats | None = None

    @classmethod
    def read(
        cls,
        y: Any,
        sample_weight: Any,
        class_weight: Any,
        is_classifier: bool,
        known: NDArray[Any] | None = None,
    ) -> "Answers":
        """`known` are the classes of an earlier fit, which these rows need not all have."""
        if not is_classifier:
            values = read_values(y)
            return cls(None, values, read_weights(sample_weight, len(values)))
        classes, codes = find_classes(y)
        if known is not None and set(classes) <= set(known):
            classes, codes = known, encode_labels(classes, known).take(codes)
        weights = read_weights(sample_weight, len(codes))
        return cls(classes, codes, weights, class_factors(class_weight, classes, codes, weights))

    def like(self, y: Any, sample_weight: Any, suffix: str = "") -> "Answers":
        """Read other rows in the terms of these."""
        name = f"y{suffix}"
        classes = self.classes
        target = read_values(y, name) if classes is None else encode_labels(y, classes, name)
        weights = read_weights(sample_weight, len(target), f"sample_weight{suffix}")
        return Answers(classes, target, weights, self.factors)

    def rows(self, table: Table | None) -> "_core._Rows":
        """Return the rows as the core takes them."""
        if self.factors is None:
            return table, self.target, self.weights
        factors = self.factors.take(self.target.astype("intp"))
        return table, self.target, factors if self.weights is None else factors * self.weights

    def labels_json(self) -> str:
        return to_json([] if self.classes is None else plain_labels(self.classes), "y")


def check_length(X: Any, answers: Answers, suffix: str = "") -> None:
    """Refuse an X that the core does not get to see, if it has other rows than y."""
    if count_rows(X) != len(answers.target):
        raise ValueError(
            f"X{suffix} has {count_rows(X)} rows but y{suffix} has {len(answers.target)}; they "
            "must be equally long."
        )
