"""Makes a class a public estimator: its parameter table, its docstring and its name in pickles."""

import inspect
from collections.abc import Callable
from typing import Any

from .._util.checks import default_parameters
from .._util.docstrings import T, section
from .params import PARAMETERS, Parameter

#: The properties to list under Attributes, with their types. Their docstrings give the text.
_PROPERTIES = {
    "terms_": "list of tuples",
    "term_importances_": "ndarray",
    "estimators_": "sequence",
    "estimator_weights_": "ndarray",
    "estimator_errors_": "ndarray",
    "feature_importances_": "ndarray",
    "history_": "dict of ndarray",
    "used_features_": "ndarray",
}
_ATTRIBUTES = {
    "n_iter_": ("int", "The number of kept rounds."),
    "stop_reason_": (
        "str",
        "'n_estimators', 'early_stopping', 'perfect_fit', 'chance', 'underflow', 'one_class', "
        "'goal_met' or 'callback'.",
    ),
    "n_features_in_": ("int", "The number of columns in training."),
    "feature_names_in_": ("ndarray", "Their names, if they were all strings."),
}

_CLASSIFIER_ATTRIBUTES = {
    "classes_": ("ndarray", "The sorted labels."),
    "n_classes_": ("int", "How many there are."),
    "probability_scale_": ("float", "What scores are multiplied by to give probabilities."),
}


def estimator_class(**own: Parameter) -> Callable[[T], T]:
    """`own` has the parameters and attributes that only this estimator has."""

    def complete(cls: Any) -> Any:
        table = cls._parameter_table = PARAMETERS | own
        parameters = {
            name: (
                f"{table[name].kind}, default={parameter.default!r}",
                table[name].text.format(depth=cls._default_depth),
            )
            for name, parameter in inspect.signature(cls).parameters.items()
        }
        attributes = {
            name: (kind, " ".join((getattr(cls, name).__doc__ or "").split()))
            for name, kind in _PROPERTIES.items()
            if hasattr(cls, name)
        }
        attributes |= _ATTRIBUTES | {name: own[name][:2] for name in own if name.endswith("_")}
        if cls._is_classifier:
            attributes |= _CLASSIFIER_ATTRIBUTES
        sections = [section("Parameters", parameters), section("Attributes", attributes)]
        cls.__doc__ = "\n\n".join([inspect.cleandoc(cls.__doc__), *sections])
        # A pickle from before a parameter was added finds its default here.
        for name, default in default_parameters(cls).items():
            setattr(cls, name, default)
        # Pickles then name the public class, which no move of a private module can break.
        cls.__module__ = "stumpwise"
        return cls

    return complete
