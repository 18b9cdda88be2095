"""Documents, grammars and audio from HTTP and files: cache, cookies and policy."""
