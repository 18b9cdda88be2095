"""Recognisers, synthesisers, endpointing, and their worker processes."""
