"""Calls from browsers. ICE, DTLS and the data channel end here, and media/ gets plain RTP on loopback."""
