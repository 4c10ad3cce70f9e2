"""One module per suite, each with a `run()` that prints its tables."""
