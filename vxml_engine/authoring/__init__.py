"""Tools for authors: dialog tests, check, explore and graph."""
