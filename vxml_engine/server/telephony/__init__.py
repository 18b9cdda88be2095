"""Where SIP meets apps: routing, session variables, transfers and outbound calls."""
