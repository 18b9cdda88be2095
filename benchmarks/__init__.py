"""Each benchmark prints its figures, and exits with 1 if it misses a target."""
