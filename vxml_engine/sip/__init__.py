"""SIP signalling."""
