"""SIP signalling (RFC 3261). From the wire upwards:

- syntax: `uri`, `headers`, `message`, `sdp`
- protocol without I/O: `transaction`, `dialog`, `offer_answer`, `digest`, `session_timer`, `info`
- sockets: `transport`, `connection`, behind the `flow` protocols
- the user agent: `endpoint`, `access`, `invitation`, `session`, `refer`, `registration`, `trace`
- a telephone for scripts and tests: `caller`
"""
