"""Checks of arguments, docstrings, optional imports and warnings."""
