"""Configuration, wiring, the HTTP API and the console."""
