"""Stored calls and reports on them."""
