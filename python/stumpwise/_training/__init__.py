"""One fit, from the user's arguments to the core and back."""
