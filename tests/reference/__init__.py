"""The algorithms as the textbooks give them, in plain Python, with no thought for speed.

A table is a list of rows. A cell is a number, a string (a category's level) or None (missing).
Classes are numbered from 0.
"""
