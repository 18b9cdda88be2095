"""Robust parsing: a grammar's phrases, found amid fillers, false starts and corrections."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from vxml_engine.grammar.base import Grammar, Meaning, Mode, OpenSpeech, Progress, WordNetwork
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.grammar.robust import terms
from vxml_engine.grammar.robust.network import widen
from vxml_engine.grammar.robust.reading import Reader, Reading
from vxml_engine.grammar.robust.sounds import Sounds
from vxml_engine.grammar.robust.spotting import Spotter

MAX_TERMS = 60
MAX_CHARACTERS = 1000


def find(grammar: Grammar, text: str, now: datetime | None = None) -> Meaning | None:
    """The meaning of `text`: exact if it matches, or else at a lower confidence."""
    return tolerant(grammar).match(text, "voice", now)


def tolerant(grammar: Grammar) -> Grammar:
    """The grammar to activate in this one's place. It is the same one where robust parsing does not apply:
    to keys, to learned grammars, and to languages whose negations we would not notice."""
    if isinstance(grammar, RuleGrammar) and "voice" in grammar.modes and terms.known(_language(grammar)):
        return _tolerant(grammar)
    return grammar


def _language(grammar: Grammar) -> str:
    return (grammar.language or "en")[:3].rstrip("-_").lower()


class TolerantGrammar(Grammar):
    def __init__(self, exact: RuleGrammar) -> None:
        self.exact = exact
        self.digest, self.modes, self.language = f"robust-{exact.digest}", exact.modes, exact.language

    def __reduce__(self) -> tuple[Any, ...]:
        return tolerant, (self.exact,)

    def progress(self, text: str, mode: Mode) -> Progress:
        progress = self.exact.progress(text, mode)
        if mode != "voice":
            return progress
        if Progress.COMPLETE not in progress and self._read(text):
            progress |= Progress.COMPLETE
        return progress | Progress.EXTENDABLE  # A correction can always follow.

    def match(self, text: str, mode: Mode, now: datetime | None = None) -> Meaning | None:
        if (meaning := self.exact.match(text, mode, now)) or mode != "voice":
            return meaning
        if not (reading := self._read(text)):
            return None
        *others, last = (self.exact.match(phrase, mode, now) for phrase in reading.texts)
        if not last or any(not other or other.interpretation != last.interpretation for other in others):
            return None
        return replace(last, confidence=last.confidence * reading.confidence)

    def for_recognizer(self) -> WordNetwork | OpenSpeech:
        return self._network

    def _read(self, text: str) -> Reading | None:
        # Long input is refused, not cut short: its end might take back its beginning.
        language = _language(self)
        if len(text) > MAX_CHARACTERS or len(said := terms.split(text, language)) > MAX_TERMS:
            return None
        try:
            return Reader(Spotter(self.exact, self._sounds), language).read(said)
        except TimeoutError:
            return None

    @cached_property
    def _sounds(self) -> Sounds:
        return Sounds(self.exact.vocabulary, _language(self))

    @cached_property
    def _network(self) -> WordNetwork | OpenSpeech:
        network = self.exact.for_recognizer()
        return widen(network, _language(self)) if isinstance(network, WordNetwork) else network


_tolerant = lru_cache(256)(TolerantGrammar)
