"""Dialog tests: scripts that read like a transcript, and the phones that they run on."""
