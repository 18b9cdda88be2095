"""Which of the phrases in an utterance the caller means, after corrections and negations.

Wherever that is in doubt there is no reading: asking again costs less than a wrong answer.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from vxml_engine.grammar.robust.spotting import Phrase, Spotter, stumble
from vxml_engine.grammar.robust.terms import Role, Term

_AT_BEST = 0.9
_FOR_STRANGE_WORD = 0.88
_FOR_RESPELLING = 0.85
_FOR_CORRECTION = 0.92

_EDITS = (Role.RETRACTION, Role.DISMISSAL, Role.EDIT)
_ANYTHING = re.compile("any|every|all|wh.+ever")


class Reading(NamedTuple):
    texts: list[str]
    """Each matches the grammar. They are an answer only if they all mean the same."""
    confidence: float


class Reader:
    def __init__(self, spotter: Spotter, language: str) -> None:
        self._spotter, self._language = spotter, language

    def read(self, terms: list[Term], confidence: float = _AT_BEST) -> Reading | None:
        phrases = self._spotter.phrases(terms)
        loose = {at: self._role(terms, at, phrases) for at in _outside(phrases, len(terms))}
        if None in loose.values():
            return None
        for at, role in loose.items():
            if role in _EDITS:
                corrected = self._correct(terms, at, phrases, loose)
                doubt = _FOR_CORRECTION if phrases and phrases[0].start < at else 1
                return self.read(corrected, confidence * doubt) if corrected else None
        meant = _not_negated(terms, phrases, loose)
        if not meant or Role.OR in loose.values():
            return None
        for at, role in loose.items():
            if role in (Role.CONTENT, Role.NUMBER) and not stumble(terms, at):
                if self._changes_the_answer(terms, at, meant):
                    return None
                confidence *= _FOR_STRANGE_WORD
        confidence *= _FOR_RESPELLING ** min(phrase.respelled for phrase in meant)
        return Reading([phrase.text for phrase in meant], round(confidence, 3))

    def _role(self, terms: list[Term], at: int, phrases: list[Phrase]) -> Role | None:
        """What a term outside the phrases does here, or None if there is no telling."""
        term, following = terms[at], terms[at + 1].role if at + 1 < len(terms) else None
        if term.role is Role.DOUBT:
            return Role.FILLER if term.pause or following in (Role.FILLER, None) else Role.NEGATOR
        if term.role is Role.BOUND:
            return Role.NEGATOR if following is Role.NUMBER else Role.CONTENT
        if term.role is Role.DISMISSAL:
            withdraws = term.pause or following is Role.FILLER or (phrases and phrases[0].start < at)
            return Role.RETRACTION if withdraws else Role.NEGATOR
        if term.key == "but" and any(_ANYTHING.match(other.key) for other in terms[:at]):
            return Role.NEGATOR
        return self._role_of_no(terms, at, phrases) if term.role is Role.NO else term.role

    def _role_of_no(self, terms: list[Term], at: int, phrases: list[Phrase]) -> Role | None:
        term, following = terms[at], terms[at + 1].role if at + 1 < len(terms) else None
        earlier = [other.role for other in terms[:at] if other.role is not Role.FILLER]
        in_clause = earlier[-1:] in ([Role.CARRIER], [Role.CONTRAST]) and not terms[at - 1].pause
        if in_clause or any(other.key == "sino" for other in terms[at:]):
            return Role.NEGATOR
        if term.pause or following in (None, Role.FILLER, Role.NO, Role.NEGATOR, *_EDITS):
            return Role.RETRACTION
        if self._language == "en" and following is not Role.CONTENT:
            return Role.RETRACTION
        # Speech has no commas, so only the kind of word tells "no, Austin" from "no onions".
        if phrase := next((phrase for phrase in phrases if phrase.start == at + 1), None):
            after = [other.role for other in terms[phrase.end : phrase.end + 1]]
            if following is Role.CARRIER or after == [Role.CONTENT]:  # "No Boston flights"
                return Role.NEGATOR
            return Role.RETRACTION if following is Role.NUMBER or self._is_name(phrase) else None
        return Role.NEGATOR

    def _is_name(self, phrase: Phrase) -> bool:
        spelled = (
            item for item in self._spotter.grammar.parse(phrase.text, "voice") or () if type(item) is str
        )
        return next(spelled, "").istitle() or phrase.text.split()[0].istitle()

    def _correct(
        self, terms: list[Term], at: int, phrases: list[Phrase], loose: dict[int, Role | None]
    ) -> list[Term]:
        """The terms without the edit at `at`, and without those that it withdraws."""
        before, after = terms[:at], terms[at + 1 :]
        said = [term for term in after if term.role is not Role.FILLER]
        since = max((phrase.end for phrase in phrases if phrase.end <= at), default=0)
        negating = any(loose[place] is Role.NEGATOR for place in range(since, at))
        if loose[at] is Role.EDIT and (negating or not said):  # "I don't actually want Boston"
            return before + after
        if not said:
            return after
        if negating:
            return []
        if loose.get(at + 1) in (Role.FILLER, *_EDITS):  # "No, uh, sorry" is one edit.
            return [*before, terms[at]._replace(role=Role.RETRACTION), *after[1:]]
        # A repair starts again from an earlier word, or else replaces about as many words as it has.
        cuts = range(at + (loose[at] is Role.EDIT))
        for cut in sorted(cuts, key=lambda c: (terms[c].key != said[0].key, abs(at - c - len(said)), -c)):
            spliced = self._spotter.phrases(before[:cut] + after)
            if any(phrase.start < cut < phrase.end for phrase in spliced):
                return before[:cut] + after
            if spliced and spliced[0].start == cut and phrases and cut <= phrases[0].start:
                break
        return after

    def _changes_the_answer(self, terms: list[Term], at: int, meant: list[Phrase]) -> bool:
        """A sixth digit of five does, or a word of the grammar that found no place in the phrase."""
        term = terms[at]
        in_grammar = term.key in self._spotter.sounds.words
        inside = [other for phrase in meant for other in terms[phrase.start : phrase.end]]
        if term.role is Role.CONTENT:
            return in_grammar and all(other.key != term.key for other in inside)
        return any(other.role is Role.NUMBER for other in inside)


def _outside(phrases: list[Phrase], count: int) -> list[int]:
    inside = {at for phrase in phrases for at in range(phrase.start, phrase.end)}
    return [at for at in range(count) if at not in inside]


def _not_negated(terms: list[Term], phrases: list[Phrase], loose: dict[int, Role | None]) -> list[Phrase]:
    """A negation reaches to the next phrase, and to later ones until the caller turns to what is wanted."""
    meant, negated, end = [], False, 0
    for phrase in phrases:
        gap = [loose[at] for at in range(end, phrase.start)]
        if (
            negated
            and all(role is Role.FILLER for role in gap)
            and terms[phrase.start].role is not Role.CARRIER
        ):
            negated = False  # "Not Boston, Austin"
        for role in gap:  # Only after a phrase: "I don't think I want Boston" has not turned.
            negated = role is Role.NEGATOR or (negated and (role is not Role.CONTRAST or Role.NEGATOR in gap))
        if not negated:
            meant.append(phrase)
        end = phrase.end
    if any(loose[at] is Role.NEGATOR for at in range(end, len(terms))):
        # "Boston is not it". But "no, I don't think so" is still no.
        return [phrase for phrase in meant if terms[phrase.start].role in (Role.NO, Role.NEGATOR)]
    return meant
