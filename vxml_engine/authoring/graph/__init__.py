"""The call flow as a picture."""
