"""XML text to an immutable tree with line numbers; real-world dialects are normalised here."""
