"""The text Channel."""
