"""Audio files, codecs, RTP, the 20 ms clock, and the audio Channel."""
