"""A model as tables and text."""
