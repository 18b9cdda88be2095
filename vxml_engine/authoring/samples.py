"""Things that a caller could say or press to a grammar of any kind."""

from __future__ import annotations

import random

from vxml_engine.grammar.base import Grammar, Mode, OpenSpeech
from vxml_engine.grammar.compiled import RuleGrammar


def samples(grammar: Grammar, mode: Mode, count: int, seed: int = 0) -> list[str]:
    """Shortest first."""
    grammar = getattr(grammar, "exact", grammar)  # A tolerant grammar wraps one.
    if mode not in grammar.modes:
        return []
    if isinstance(grammar, RuleGrammar):
        found = grammar.generate(count, mode, seed)
    else:
        speech = grammar.for_recognizer()
        examples = speech.examples if isinstance(speech, OpenSpeech) else ()
        found = random.Random(seed).sample(examples, min(count, len(examples)))
    return sorted(filter(None, found), key=lambda text: (len(text), text))
