"""WebRTC signalling."""
