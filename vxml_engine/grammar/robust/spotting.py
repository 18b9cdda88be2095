"""Where a grammar's phrases lie among other words."""

from __future__ import annotations

from time import thread_time
from typing import NamedTuple

from vxml_engine.grammar.base import Progress
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.grammar.robust.sounds import Sounds
from vxml_engine.grammar.robust.terms import Role, Term

MAX_SECONDS = 0.2
"""Of CPU time for one input. It is a thousand times what most take."""


class Phrase(NamedTuple):
    start: int
    end: int
    text: str
    """What the grammar matches: the terms from start to end, less those skipped, and respelled."""
    respelled: int


class Spotter:
    """For one input. Raises `TimeoutError` where that takes too long."""

    def __init__(self, grammar: RuleGrammar, sounds: Sounds) -> None:
        self.grammar, self.sounds = grammar, sounds
        self._tried: dict[str, Progress] = {}
        self._deadline = thread_time() + MAX_SECONDS

    def phrases(self, terms: list[Term]) -> list[Phrase]:
        """From left to right, each as long as it can be."""
        if thread_time() > self._deadline:
            raise TimeoutError
        found, at = [], 0
        while at < len(terms):
            if phrase := self._longest(terms, at):
                found.append(phrase)
            at = phrase.end if phrase else at + 1
        return found

    def _longest(self, terms: list[Term], start: int) -> Phrase | None:
        longest, text, respelled = None, "", 0
        for at, term in enumerate(terms[start:], start):
            others = self.sounds.like(term.key) if term.role is Role.CONTENT else []
            for spelling in [term.text, *others]:
                if progress := self._progress(f"{text} {spelling}"):
                    text, respelled = f"{text} {spelling}", respelled + (spelling != term.text)
                    if Progress.COMPLETE in progress:
                        longest = Phrase(start, at + 1, text, respelled)
                    break
            else:
                if not text or not _skippable(terms, at):
                    break
        return longest

    def _progress(self, text: str) -> Progress:
        if text not in self._tried:
            if thread_time() > self._deadline:
                raise TimeoutError
            self._tried[text] = self.grammar.progress(text, "voice")
        return self._tried[text]


def _skippable(terms: list[Term], at: int) -> bool:
    """Inside a phrase."""
    if terms[at].role is Role.CARRIER:  # "Five to six" is not 56.
        earlier = [term.role for term in terms[:at] if term.role is not Role.FILLER]
        return earlier[-1:] != [Role.NUMBER]
    return terms[at].role is Role.FILLER or stumble(terms, at)


def stumble(terms: list[Term], at: int) -> bool:
    """A word that is said twice, or broken off and begun again."""
    if terms[at].role is not Role.CONTENT:
        return False
    following = next((term.key for term in terms[at + 1 :] if term.role is not Role.FILLER), "")
    return following.startswith(terms[at].key) or (at > 0 and terms[at - 1].key == terms[at].key)
