"""ECMAScript and VoiceXML's variable scopes."""
