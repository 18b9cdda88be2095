"""Vosk, the recogniser for any language that has a model installed."""

from __future__ import annotations

import json
import logging
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from itertools import product
from pathlib import Path

import numpy as np
import soxr
import vosk

from vxml_engine.document.lexicon import read_lexicons
from vxml_engine.events import Event
from vxml_engine.grammar.base import GARBAGE, OpenSpeech, WordNetwork
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.speech import models, networks
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.pcm import RATE, seconds
from vxml_engine.speech.spares import Spares

log = logging.getLogger(__name__)

MODEL_RATE = 16000
UNKNOWN = ("[unk]", "<UNK>", "<unk>")
ALTERNATIVES = 10
MAX_PAIRS = 50_000
LONGEST_ALIAS = 8
REFEREED_SECONDS = 1.8
"""Free decoding costs five times as much, and longer speech seldom fits a grammar by chance."""
REFEREE_HANDICAP = 4.5
AT_BEST = 0.95
"""A lattice with no rival in it is still no proof."""

Words = tuple[str, ...]


class Vosk:
    def __init__(self, choice: Choice) -> None:
        path = Path(choice.model or "")
        if models.engine_of(path) != "vosk":
            raise Event("error.noresource", f"there is no vosk model at {path}")
        vosk.SetLogLevel(-2)
        self._model = vosk.Model(str(path))
        self._unknown = [word for word in UNKNOWN if self._knows(word)][:1]
        self._free = Spares(self._decoder)
        self._takes_grammars = models.takes_grammars(path)
        if not self._takes_grammars:
            log.warning("%s cannot follow grammars; a small or lgraph model is more accurate with them", path)

    def prepare(self, wanted: WordNetwork | OpenSpeech) -> Search:
        unspoken: dict[Words, str] = {(word,): "" for word in self._unknown}
        if isinstance(wanted, OpenSpeech):
            return Search(self._free, unspoken)
        spellings = {word: self._spelling(word, wanted.lexicons) for word in networks.words(wanted)}
        meant = {spelling: word for word, spelling in spellings.items() if spelling not in ((), (word,))}
        if not self._takes_grammars:
            return Search(self._free, meant)
        # Vosk makes a bigram model of the phrases, so pairs of words tell it all that it can use.
        pairs = networks.word_pairs(wanted, MAX_PAIRS)
        phrases = [
            " ".join(part for word in pair for part in spellings.get(word, self._unknown)) for pair in pairs
        ]
        grammar = json.dumps([*filter(None, phrases), *self._unknown], ensure_ascii=False)
        decoders = Spares(partial(self._decoder, grammar))
        if any(word == GARBAGE for _, _, word, _ in wanted.arcs):
            return Search(decoders, meant | unspoken)
        return Search(decoders, meant, referees=self._free)

    def unheard(self, words: Collection[str], lexicons: Sequence[str]) -> list[str]:
        return [word for word in words if not self._spelling(word, lexicons)]

    def _spelling(self, word: str, lexicons: Sequence[str]) -> Words:
        """The word as the model knows it. Its vocabulary is fixed, so a lexicon can help only by an alias."""
        lexeme = read_lexicons(tuple(lexicons)).get(word.casefold())
        ways = [*(alias.lower() for alias in (lexeme.aliases if lexeme else ())), word, word.capitalize()]
        return next((tuple(way.split()) for way in ways if all(map(self._knows, way.split()))), ())

    def _knows(self, word: str) -> bool:
        return bool(self._model.vosk_model_find_word(word) >= 0)

    def _decoder(self, *grammar: str) -> vosk.KaldiRecognizer:
        decoder = vosk.KaldiRecognizer(self._model, MODEL_RATE, *grammar)
        decoder.SetMaxAlternatives(ALTERNATIVES)
        return decoder


@dataclass
class Search:
    decoders: Spares[vosk.KaldiRecognizer]
    meant: dict[Words, str]
    """The grammar's spelling of the model's words, where they differ."""
    referees: Spares[vosk.KaldiRecognizer] | None = None
    """Free decoders. A small grammar fits almost any short sound unless all other words may compete."""

    def start(self) -> Decoding:
        return Decoding(self)

    def text(self, words: Words) -> str:
        parts, at = [], 0
        while at < len(words):
            size = next((n for n in range(LONGEST_ALIAS, 1, -1) if words[at : at + n] in self.meant), 1)
            parts.append(self.meant.get(words[at : at + size], words[at]))
            at += size
        return " ".join(filter(None, parts))


class Decoding:
    """Vosk's partial results lag, so each pause ends a stretch of speech, and the stretches are joined."""

    def __init__(self, search: Search) -> None:
        self._search, self._decoder = search, search.decoders.take()
        self._referee = search.referees and search.referees.take()
        self._upsampler = soxr.ResampleStream(RATE, MODEL_RATE, 1, "int16", "QQ")
        self._chances: dict[Words, float] = {(): 1.0}
        self._seconds = 0.0

    def feed(self, pcm: bytes) -> None:
        wide = self._upsampler.resample_chunk(np.frombuffer(pcm, np.int16)).tobytes()
        self._decoder.AcceptWaveform(wide)
        self._seconds += seconds(pcm)
        if self._seconds > REFEREED_SECONDS:
            self._dismiss_referee()
        elif self._referee:
            self._referee.AcceptWaveform(wide)

    def so_far(self) -> Hypothesis:
        return self._guesses()[0]

    def finish(self, count: int) -> list[Hypothesis]:
        guesses = self._guesses()
        self._search.decoders.give_back(self._decoder)
        return guesses

    def _guesses(self) -> list[Hypothesis]:
        scores = _scores(self._decoder)
        doubt = [
            score - REFEREE_HANDICAP
            for words, score in self._dismiss_referee()[:1]
            if words not in dict(scores)
        ]
        total = np.logaddexp.reduce([score for _, score in scores] + doubt)
        joined: defaultdict[Words, float] = defaultdict(float)
        for (before, chance), (words, score) in product(self._chances.items(), scores):
            joined[before + words] += chance * math.exp(score - total)
        self._chances = dict(nlargest(ALTERNATIVES, joined.items(), key=lambda pair: pair[1]))
        # In a long phrase, a rival that differs in one word is hardly a rival.
        return [
            Hypothesis(self._search.text(words), round(AT_BEST * chance ** (1 / max(len(words) / 2, 1)), 3))
            for words, chance in self._chances.items()
        ]

    def _dismiss_referee(self) -> list[tuple[Words, float]]:
        referee, self._referee = self._referee, None
        if not (referee and self._search.referees):
            return []
        scores = _scores(referee)
        self._search.referees.give_back(referee)
        return scores


def _scores(decoder: vosk.KaldiRecognizer) -> list[tuple[Words, float]]:
    """End the stretch: its best wordings, with their log likelihoods."""
    found = json.loads(decoder.FinalResult()).get("alternatives", ())
    return [(tuple(each["text"].split()), each["confidence"]) for each in found] or [((), 0.0)]
