"""PocketSphinx, the embedded recogniser for US English, fitted to the telephone."""
