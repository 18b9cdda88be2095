"""A VoiceXML 2.0/2.1 platform."""
