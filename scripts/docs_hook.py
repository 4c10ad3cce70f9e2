"""Tells mkdocstrings where each estimator is defined, which they hide for the sake of pickles."""

import stumpwise

for name in stumpwise.__all__:
    if isinstance(estimator := getattr(stumpwise, name), type):
        estimator.__module__ = estimator.__init__.__module__
