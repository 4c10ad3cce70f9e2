"""Pictures of a fitted model. They need the `plot` extra.

Each function draws on `ax`, or on a new figure, and returns what it drew on.
"""

from ._boundary import boundary
from ._features import contributions, importances, terms
from ._pairs import pairs
from ._rounds import learning_curve, margins
from ._scores import calibration, scores
from ._shapes import shape_functions
from ._tree import tree

__all__ = [
    "boundary",
    "calibration",
    "contributions",
    "importances",
    "learning_curve",
    "margins",
    "pairs",
    "scores",
    "shape_functions",
    "terms",
    "tree",
]
