"""Semantic interpretation: SISR 1.0, and the older styles of tag that are translated into it."""
