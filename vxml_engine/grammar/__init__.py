"""Grammars of every format, compiled to one rule form and matched by one matcher."""
