"""Finding faults without running the app."""
