"""Vosk, the recogniser for any language that has a model installed."""

from __future__ import annotations

import json
import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import soxr
import vosk

from vxml_engine.events import Event
from vxml_engine.grammar.base import OpenSpeech, WordNetwork
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.speech import models, networks
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.lexicon import read_lexicons
from vxml_engine.speech.pcm import RATE

log = logging.getLogger(__name__)

MODEL_RATE = 16000
UNKNOWN = ("[unk]", "<UNK>", "<unk>")
ALTERNATIVES = 10
MAX_PAIRS = 50_000
SPARE_DECODERS = 4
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
        self._takes_grammars = models.takes_grammars(path)
        if not self._takes_grammars:
            log.warning("%s cannot follow grammars; a small or lgraph model is more accurate with them", path)

    def prepare(self, wanted: WordNetwork | OpenSpeech) -> Search:
        unspoken: dict[Words, str] = {(word,): "" for word in self._unknown}
        if isinstance(wanted, OpenSpeech):
            return Search(self._model, None, unspoken, free=True)
        spellings = {word: self._spelling(word, wanted.lexicons) for word in networks.words(wanted)}
        meant = {spelling: word for word, spelling in spellings.items() if spelling not in ((), (word,))}
        if any(word == networks.GARBAGE for _, _, word, _ in wanted.arcs):
            meant |= unspoken
        # Vosk makes a bigram model of the phrases, so pairs of words tell it all that it can use.
        pairs = networks.word_pairs(wanted, MAX_PAIRS)
        phrases = [
            " ".join(part for word in pair for part in spellings.get(word, self._unknown)) for pair in pairs
        ]
        grammar = json.dumps([*filter(None, phrases), *self._unknown], ensure_ascii=False)
        return Search(self._model, grammar if self._takes_grammars else None, meant, free=False)

    def unheard(self, words: Collection[str], lexicons: Sequence[str]) -> list[str]:
        return [word for word in words if not self._spelling(word, lexicons)]

    def _spelling(self, word: str, lexicons: Sequence[str]) -> Words:
        """The word as the model knows it. Its vocabulary is fixed, so a lexicon can help only by an alias."""
        lexeme = read_lexicons(tuple(lexicons)).get(word.casefold())
        ways = [*(alias.lower() for alias in (lexeme.aliases if lexeme else ())), word, word.capitalize()]
        return next((tuple(way.split()) for way in ways if all(map(self._knows, way.split()))), ())

    def _knows(self, word: str) -> bool:
        return bool(self._model.vosk_model_find_word(word) >= 0)


class Search:
    def __init__(self, model: vosk.Model, grammar: str | None, meant: dict[Words, str], free: bool) -> None:
        self.free = free
        self._arguments = (model, MODEL_RATE, *([grammar] if grammar else []))
        self._meant, self._longest = meant, max(map(len, meant), default=0)
        self._spare = [self._build()]

    def start(self) -> Decoding:
        return Decoding(self, self._spare.pop() if self._spare else self._build())

    def give_back(self, decoder: vosk.KaldiRecognizer) -> None:
        if len(self._spare) < SPARE_DECODERS:
            self._spare.append(decoder)

    def text(self, words: Words) -> str:
        """In the grammar's own spelling."""
        parts, at = [], 0
        while at < len(words):
            size = next((n for n in range(self._longest, 1, -1) if words[at : at + n] in self._meant), 1)
            parts.append(self._meant.get(words[at : at + size], words[at]))
            at += size
        return " ".join(filter(None, parts))

    def _build(self) -> vosk.KaldiRecognizer:
        decoder = vosk.KaldiRecognizer(*self._arguments)
        decoder.SetMaxAlternatives(ALTERNATIVES)
        return decoder


class Decoding:
    """Vosk's partial results lag by half a second, so each pause ends a stretch, and stretches are joined."""

    def __init__(self, search: Search, decoder: vosk.KaldiRecognizer) -> None:
        self._search, self._decoder = search, decoder
        self._chances: dict[Words, float] = {(): 1.0}
        self._upsampler = soxr.ResampleStream(RATE, MODEL_RATE, 1, "int16", "QQ")

    def feed(self, pcm: bytes) -> None:
        self._decoder.AcceptWaveform(self._upsampler.resample_chunk(np.frombuffer(pcm, np.int16)).tobytes())

    def so_far(self) -> Hypothesis:
        return self._guesses()[0]

    def finish(self, count: int) -> list[Hypothesis]:
        guesses = self._guesses()
        self._search.give_back(self._decoder)
        return guesses

    def _guesses(self) -> list[Hypothesis]:
        found = json.loads(self._decoder.FinalResult()).get("alternatives") or [{"text": "", "confidence": 0}]
        scores = [alternative["confidence"] for alternative in found]
        odds = [(tuple(a["text"].split()), math.exp(a["confidence"] - max(scores))) for a in found]
        total = sum(weight for _, weight in odds)
        joined: Counter[Words] = Counter()
        for (before, chance), (words, weight) in product(self._chances.items(), odds):
            joined[before + words] += chance * weight / total  # type: ignore[assignment]
        self._chances = dict(joined.most_common(ALTERNATIVES))
        return [Hypothesis(self._search.text(words), self._confidence(words)) for words in self._chances]

    def _confidence(self, words: Words) -> float:
        chance = self._chances[words]
        if self._search.free:  # A rival that differs in one word of many is hardly a rival.
            chance **= 1 / max(len(words), 1)
        return round(AT_BEST * chance, 3)
