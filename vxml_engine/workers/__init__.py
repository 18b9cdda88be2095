"""Supervised processes and the messages between them."""
