"""The VoiceXML interpreter. It talks to the caller only through a Channel."""
