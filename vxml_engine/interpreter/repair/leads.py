"""A grammar's phrases after a few leading words, as in "no, Austin"."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache
from itertools import count

from vxml_engine.grammar.base import Grammar, Meaning, Mode, OpenSpeech, Progress, WordNetwork
from vxml_engine.grammar.words import unaccented

_WORD = re.compile(r"[\w'’]+")
_PAUSE = " ,.;:!"


@lru_cache(maxsize=256)
def _words(text: str) -> tuple[str, ...]:
    return tuple(map(_plain, _WORD.findall(text)))


def _plain(word: str) -> str:
    return unaccented(word.casefold()).replace("'", "").replace("’", "")


def remainders(text: str, leads: tuple[str, ...]) -> list[str]:
    """What follows each of the leads that the text begins with."""
    found = list(_WORD.finditer(text))
    said = tuple(_plain(each[0]) for each in found)
    fitting = (words for words in map(_words, leads) if said[: len(words)] == words)
    return [text[found[len(words) - 1].end() :].lstrip(_PAUSE) for words in fitting]


class Led(Grammar):
    """Its meanings are those of the phrase alone."""

    modes = frozenset({"voice"})

    def __init__(self, leads: tuple[str, ...], grammar: Grammar) -> None:
        self._leads, self._grammar = leads, grammar
        self.digest, self.language = f"{'|'.join(leads)} {grammar.digest}", grammar.language

    def progress(self, text: str, mode: Mode) -> Progress:
        if mode != "voice":
            return Progress.DEAD
        said = tuple(map(_plain, _WORD.findall(text)))
        begun = any(_words(lead)[: len(said)] == said for lead in self._leads)
        progress = Progress.EXTENDABLE if begun else Progress.DEAD
        for rest in filter(None, remainders(text, self._leads)):
            progress |= self._grammar.progress(rest, mode)
        return progress

    def match(self, text: str, mode: Mode, now: datetime | None = None) -> Meaning | None:
        return next(iter(self.meanings(text, mode, now)), None)

    def meanings(self, text: str, mode: Mode, now: datetime | None = None) -> list[Meaning]:
        rests = filter(None, remainders(text, self._leads)) if mode == "voice" else ()
        found = filter(None, (self._grammar.meanings(rest, mode, now) for rest in rests))
        return max(found, key=lambda meanings: meanings[0].confidence, default=[])

    def for_recognizer(self) -> WordNetwork | OpenSpeech:
        inner = self._grammar.for_recognizer()
        if isinstance(inner, OpenSpeech):
            return OpenSpeech(tuple(f"{self._leads[0]} {example}" for example in inner.examples))
        arcs: list[tuple[int, int, str | None, float]] = []
        start = 1 + sum(lead.count(" ") for lead in self._leads)
        fresh = count(1)
        for place, lead in enumerate(self._leads):
            state, chance = 0, 0.1 / len(self._leads) if place else 0.9
            *first, last = lead.split()
            for word in first:
                arcs.append((state, state := next(fresh), word, chance))
                chance = 1.0
            arcs.append((state, start, last, chance))
        arcs += [(start + here, start + there, word, chance) for here, there, word, chance in inner.arcs]
        return WordNetwork(tuple(arcs), start + inner.final, inner.lexicons)
