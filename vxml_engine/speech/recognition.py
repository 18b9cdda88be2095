"""The recognition worker: it keeps the engines, the prepared searches and the utterances under way."""

from __future__ import annotations

import logging
import operator
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache, reduce

from cachetools import LRUCache

from vxml_engine.events import Event
from vxml_engine.grammar.base import Grammar, OpenSpeech, Progress, WordNetwork
from vxml_engine.interpreter.channel import Hypothesis, Listening
from vxml_engine.speech import engines, networks
from vxml_engine.speech.endpointing import pause_needed
from vxml_engine.speech.interfaces import Choice, Decoding, Recognizer, Search

log = logging.getLogger(__name__)

MAX_SEARCHES = 200
ARCS_A_SEARCH = 1500
"""A large network counts as several searches, so that the cache's memory is bounded."""
MAX_UTTERANCES = 64
FORGOTTEN_AFTER = 60.0
"""Seconds without audio, after which an utterance's caller is taken to have died."""
SURE = 0.5


@dataclass(frozen=True, slots=True)
class Task:
    listening: Listening
    grammars: tuple[tuple[Choice, Grammar, float], ...]
    """The voice grammars that can be heard, each with the recogniser for its language and its weight."""

    def progress(self, words: str) -> Progress:
        states = (grammar.progress(words, "voice") for _, grammar, _ in self.grammars)
        return reduce(operator.or_, states, Progress.DEAD)


@dataclass(slots=True)
class _Utterance:
    task: Task
    decodings: list[Decoding] = field(default_factory=list)
    """Closed grammars first: on equal terms they win over free text."""
    last_fed: float = field(default_factory=time.monotonic)

    def has_ended(self, pause: float) -> bool:
        guesses = [decoding.so_far() for decoding in self.decodings]
        best = next((guess for guess in guesses if guess.confidence >= SURE), guesses[0])
        progress = self.task.progress(best.utterance) if best.utterance else Progress.DEAD
        return pause >= pause_needed(self.task.listening, progress, best.confidence >= SURE)

    def finish(self) -> tuple[Hypothesis, ...]:
        count = self.task.listening.maxnbest
        lists = [self._in_grammar(decoding.finish(count)) for decoding in self.decodings]
        lists.sort(key=lambda guesses: -min(guesses[0].confidence, SURE) if guesses else 0)
        unique: dict[str, Hypothesis] = {}
        for guess in (guess for guesses in lists for guess in guesses):
            unique.setdefault(guess.utterance, guess)
        return tuple(unique.values())[:count]

    def _in_grammar(self, guesses: list[Hypothesis]) -> list[Hypothesis]:
        """An engine's search may be looser than the grammars."""
        return [g for g in guesses if g.utterance and Progress.COMPLETE in self.task.progress(g.utterance)]


@cache
def recognizer(choice: Choice) -> Recognizer:
    engine: Recognizer = engines.load("recognizers", choice)
    return engine


class RecognitionService:
    def __init__(self) -> None:
        self._searches: LRUCache[Hashable, tuple[list[Search], int]] = LRUCache(
            MAX_SEARCHES, operator.itemgetter(1)
        )
        self._utterances: dict[str, _Utterance] = {}

    def load(self, choice: Choice) -> None:
        recognizer(choice)

    def prepare(self, task: Task) -> None:
        self._searches_for(task)

    def hear(
        self, key: str, start: Task | None, pcm: bytes, pause: float | None
    ) -> tuple[Hypothesis, ...] | None:
        """Take more of an utterance. If it ends in a `pause` that is long enough, return what was said."""
        if start:
            self._start(key, start)
        if not (utterance := self._utterances.get(key)):
            raise Event("error.noresource", "the speech recogniser was restarted")
        utterance.last_fed = time.monotonic()
        for decoding in utterance.decodings:
            decoding.feed(pcm)
        return self._utterances.pop(key).finish() if pause and utterance.has_ended(pause) else None

    def abandon(self, key: str) -> None:
        if utterance := self._utterances.pop(key, None):
            for decoding in utterance.decodings:
                decoding.finish(0)

    def _start(self, key: str, task: Task) -> None:
        for old, utterance in list(self._utterances.items()):
            if time.monotonic() - utterance.last_fed > FORGOTTEN_AFTER:
                self.abandon(old)
        if len(self._utterances) >= MAX_UTTERANCES:
            raise Event("error.noresource", "speech recognition is overloaded")
        self._utterances[key] = _Utterance(task, [search.start() for search in self._searches_for(task)])

    def _searches_for(self, task: Task) -> list[Search]:
        key = tuple((choice, grammar.digest, weight) for choice, grammar, weight in task.grammars)
        if key not in self._searches:
            self._searches[key] = _prepare(task)
        return self._searches[key][0]


def _prepare(task: Task) -> tuple[list[Search], int]:
    """For each recogniser, one search for the closed grammars and one for the open; and their size."""
    closed: dict[Choice, list[tuple[WordNetwork, float]]] = {}
    free: dict[Choice, list[OpenSpeech]] = {}
    for choice, grammar, weight in task.grammars:
        match grammar.for_recognizer():
            case WordNetwork() as network:
                closed.setdefault(choice, []).append((network, weight))
            case OpenSpeech() as speech:
                free.setdefault(choice, []).append(speech)
    searches, arcs = [], 0
    for choice, parts in closed.items():
        network = networks.union(*zip(*parts, strict=True))
        arcs += len(network.arcs)
        if unheard := recognizer(choice).unheard(networks.words(network), network.lexicons):
            more = f" and {len(unheard) - 20} more" if unheard[20:] else ""
            if task.listening.private:
                log.warning(
                    "%s cannot hear %d of a grammar's words; `vxml check` names them", choice, len(unheard)
                )
            else:
                log.warning("%s cannot hear these words: %s%s", choice, ", ".join(unheard[:20]), more)
        searches.append(recognizer(choice).prepare(network))
    for choice, wishes in free.items():
        examples = [example for wish in wishes for example in wish.examples]
        arcs += 5 * len(examples)
        anything = not all(wish.examples for wish in wishes)
        searches.append(recognizer(choice).prepare(OpenSpeech(() if anything else tuple(examples))))
    return searches, min(len(searches) + arcs // ARCS_A_SEARCH, MAX_SEARCHES // 2)
