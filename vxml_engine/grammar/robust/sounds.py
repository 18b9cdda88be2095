"""A grammar's words by how they sound, for names that have several spellings."""

from __future__ import annotations

import re
from collections.abc import Iterable

from jellyfish import jaro_winkler_similarity, metaphone

from vxml_engine.grammar.robust.terms import Role, role_of
from vxml_engine.grammar.words import unaccented

_SPANISH = [
    ("c(?=[ei])|z", "s"),
    ("g(?=[ei])|^x", "j"),
    ("qu|c(?!h)", "k"),
    ("v", "b"),
    ("ll|y", "i"),
    ("(?<!c)h", ""),
]


class Sounds:
    def __init__(self, vocabulary: Iterable[str], language: str) -> None:
        self._language = language
        self.words = {word if word.isascii() else unaccented(word) for word in vocabulary}
        self.words |= {word.replace("'", "") for word in self.words if "'" in word}
        self._by_sound: dict[str, list[str]] = {}
        for word in sorted(self.words):
            if word.isalpha() and role_of(word, language) is Role.CONTENT:
                self._by_sound.setdefault(self._sound(word), []).append(word)

    def _sound(self, word: str) -> str:
        if self._language != "es":
            return metaphone(word)
        for letters, sound in _SPANISH:
            word = re.sub(letters, sound, word)
        return word

    def like(self, word: str) -> list[str]:
        """The grammar's other spellings of a word that it lacks, nearest first."""
        if len(word) < 3 or word in self.words:
            return []
        scored = ((jaro_winkler_similarity(word, w), w) for w in self._by_sound.get(self._sound(word), ()))
        # Metaphone drops vowels, and Tim is not Tom.
        near = [(s, w) for s, w in scored if s >= (0.7 if _first_vowel(w) == _first_vowel(word) else 0.9)]
        return [w for _, w in sorted(near, reverse=True)[:3]]


def _first_vowel(word: str) -> str:
    return re.sub("[^aeiou]", "", word.replace("y", "i"))[:1]
