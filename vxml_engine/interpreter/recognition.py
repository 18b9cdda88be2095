"""From what was heard to what was meant: the n-best list of section 5.1.5, and its rejection."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from vxml_engine.grammar.base import Grammar, Meaning
from vxml_engine.interpreter.channel import Input, Listening


class Understood(NamedTuple):
    grammar: Grammar
    precedence: int
    """The grammar's place among the active ones."""
    meaning: Meaning
    confidence: float

    @property
    def utterance(self) -> str:
        return self.meaning.utterance

    @property
    def interpretation(self) -> Any:
        return self.meaning.interpretation


def rank(heard: Input, listening: Listening, now: datetime | None = None) -> list[Understood]:
    """At most `maxnbest` readings, however unsure: the surest first, and then by precedence."""
    found: list[Understood] = []
    if heard.mode is None:
        return found
    for hypothesis in heard.hypotheses:
        for precedence, grammar in enumerate(listening.grammars):
            # Later grammars' tags are not run once nothing that they find could be listed.
            if (
                sum(_is_ahead(each, hypothesis.confidence, precedence) for each in found)
                >= listening.maxnbest
            ):
                break
            if heard.mode in grammar.modes:
                for meaning in grammar.meanings(hypothesis.utterance, heard.mode, now):
                    _add(
                        found,
                        Understood(grammar, precedence, meaning, hypothesis.confidence * meaning.confidence),
                    )
    found.sort(key=lambda each: (-each.confidence, each.precedence))
    return found[: listening.maxnbest]


def understand(heard: Input, listening: Listening, now: datetime | None = None) -> list[Understood]:
    """The same, but empty where the best reading is below `confidencelevel`: a nomatch."""
    found = rank(heard, listening, now)
    return found if found and found[0].confidence >= listening.confidencelevel else []


def _is_ahead(reading: Understood, confidence: float, precedence: int) -> bool:
    return (-reading.confidence, reading.precedence) <= (-confidence, precedence)


def _add(found: list[Understood], new: Understood) -> None:
    if not any(
        (each.utterance, each.interpretation) == (new.utterance, new.interpretation)
        and each.confidence >= new.confidence
        for each in found
    ):
        found.append(new)
