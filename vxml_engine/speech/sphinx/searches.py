"""Decoders set up for a word network, for example sentences, or for any English."""

from __future__ import annotations

import math
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pocketsphinx import Decoder, FsgModel, LogMath, get_model_path
from pocketsphinx import Segment as Step

from vxml_engine.grammar.base import GARBAGE, WordNetwork
from vxml_engine.speech import networks
from vxml_engine.speech.spares import Spares
from vxml_engine.speech.sphinx.acoustics import acoustic_model
from vxml_engine.speech.sphinx.language_model import to_arpa
from vxml_engine.speech.sphinx.pronunciation import DICTIONARY, pronunciations

NETWORK_OPTIONS = {
    "beam": 1e-60,
    "pbeam": 1e-60,
    "wbeam": 1e-45,
    "wip": 1.0,
    "silprob": 1.0,
    "maxhmmpf": 5000,
}
NGRAM_OPTIONS = {"fwdflat": False, "maxhmmpf": 3000, "maxwpf": 20}
GRAMMAR_WEIGHT = 6.5
"""Acoustic scores overstate their case, so a grammar's probabilities are raised to this power."""
LEAST_CHANCE = 1e-4
GARBAGE_PHONES = (
    "AA",
    "AE",
    "AH",
    "ER",
    "EY",
    "IH",
    "IY",
    "OW",
    "UW",
    "L",
    "N",
    "D",
    "K",
    "T",
    "F",
    "S",
    "SH",
)
GARBAGE_CHANCE = 0.1
SCORE_UNIT = 1024
"""The decoder reports scores divided by this."""


def _decoder(**options: Any) -> Decoder:
    with tempfile.TemporaryDirectory() as folder:
        usual = {"lm": None, "dict": None, "bestpath": False, "pl_window": 0, "loglevel": "FATAL"}
        return Decoder(**acoustic_model().save(Path(folder)) | usual | options)


class Blueprint(ABC):
    """How to make a decoder for one search. It knows only the words that it needs, so it is small."""

    decoders: Spares[Decoder]
    free_text = True

    def __init__(self, words: Iterable[str] = (), lexicons: Sequence[str] = ()) -> None:
        ways = {word: pronunciations(word, lexicons) for word in words}
        # Numbered names keep any spelling clear of the decoder's own syntax.
        self._names = {word: f"w{number}" for number, word in enumerate(ways) if ways[word]}
        self._words = {name: word for word, name in self._names.items()}
        self._entries = [
            (f"{name}({variant})" if variant > 1 else name, phones)
            for word, name in self._names.items()
            for variant, phones in enumerate(ways[word], 1)
        ]

    @abstractmethod
    def build(self) -> Decoder: ...

    def word(self, name: str) -> str | None:
        """What one of the decoder's names stands for; None for silence and noise."""
        return self._words.get(name.partition("(")[0])

    def surprise(self, steps: Iterable[Step]) -> float:
        """How unlikely the grammar finds a path, in nats. Free text has no wrong answers."""
        return 0

    def _with_words(self, options: dict[str, Any]) -> Decoder:
        decoder = _decoder(**options)
        for name, phones in self._entries:
            decoder.add_word(name, phones, update=False)
        return decoder


class Network(Blueprint):
    free_text = False

    def __init__(self, network: WordNetwork) -> None:
        super().__init__(networks.words(network), network.lexicons)
        arcs: list[networks.Arc] = []
        for start, end, word, chance in network.arcs:
            if word == GARBAGE:
                arcs += [(start, end, f"g{phone}", GARBAGE_CHANCE) for phone in GARBAGE_PHONES]
            elif word is None or word in self._names:
                arcs.append((start, end, word and self._names[word], chance))
        self._words |= {f"g{phone}": GARBAGE for phone in GARBAGE_PHONES}
        self._entries += [(f"g{phone}", phone) for phone in GARBAGE_PHONES]
        self._model = _finite_state_model(networks.closed(arcs, network.final), network.final)
        self.decoders = Spares(self.build)

    def build(self) -> Decoder:
        decoder = self._with_words(NETWORK_OPTIONS)
        decoder.add_fsg("network", self._model)
        decoder.activate_search("network")
        return decoder

    def surprise(self, steps: Iterable[Step]) -> float:
        counted = [
            step for step in steps if step.word == "(NULL)" or self.word(step.word) not in (None, GARBAGE)
        ]
        return -sum(math.log(step.lscore) for step in counted) * SCORE_UNIT / GRAMMAR_WEIGHT


def _finite_state_model(arcs: Sequence[networks.Arc], final: int) -> FsgModel:
    # Each state costs the search its own silence, so number only those in use.
    used = dict.fromkeys([0, final, *(state for arc in arcs for state in arc[:2])])
    number = {state: place for place, state in enumerate(used)}
    logs = LogMath()
    model = FsgModel("network", logs, GRAMMAR_WEIGHT, len(number))
    model.set_start_state(0)
    model.set_final_state(number[final])
    word_number = cache(model.word_add)  # It searches all the words each time.
    for start, end, name, chance in arcs:
        score = logs.log(min(max(chance, LEAST_CHANCE), 1) ** GRAMMAR_WEIGHT)
        if name:
            model.trans_add(number[start], number[end], score, word_number(name))
        else:
            model.null_trans_add(number[start], number[end], score)
    return model


class Examples(Blueprint):
    def __init__(self, examples: Sequence[str]) -> None:
        sentences = [example.split() for example in examples]
        super().__init__(dict.fromkeys(word for words in sentences for word in words))
        self._arpa = to_arpa([self._names[w] for w in words if w in self._names] for words in sentences)
        self.decoders = Spares(self.build)

    def build(self) -> Decoder:
        decoder = self._with_words(NGRAM_OPTIONS)
        with tempfile.TemporaryDirectory() as folder:  # It reads models only from files.
            (path := Path(folder, "examples.arpa")).write_text(self._arpa, newline="\n")
            decoder.add_lm_file("examples", str(path))
        decoder.activate_search("examples")
        return decoder


class AnyEnglish(Blueprint):
    def __init__(self) -> None:
        super().__init__()
        self.decoders = Spares(self.build)

    def build(self) -> Decoder:
        return _decoder(lm=get_model_path("en-us/en-us.lm.bin"), dict=str(DICTIONARY), **NGRAM_OPTIONS)

    def word(self, name: str) -> str | None:
        return None if name.startswith(("<", "[", "(")) else name.partition("(")[0]
