"""Turns whatever X, y and weights the user has into the buffers that the core reads."""
