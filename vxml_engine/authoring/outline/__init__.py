"""An app as it is written: its documents, and what refers to what."""
