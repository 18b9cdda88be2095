"""The recogniser: our front end, PocketSphinx's search, and our confidence."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pocketsphinx import Decoder

from vxml_engine.grammar.base import OpenSpeech, WordNetwork
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx import searches
from vxml_engine.speech.sphinx.acoustics import CEPSTRA, acoustic_model, with_deltas
from vxml_engine.speech.sphinx.alignment import Aligned, Segment, align
from vxml_engine.speech.sphinx.confidence import chance, evidence, garbage_scores
from vxml_engine.speech.sphinx.frontend import FrontEnd, Weights
from vxml_engine.speech.sphinx.pronunciation import dictionary, pronunciations

WEIGHTS = Path(__file__).with_name("telephone.npz")
SPARE_DECODERS = 4
DELTA_REACH = 3


def read_weights(path: Path) -> Weights:
    with np.load(path) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


class PocketSphinx:
    def __init__(self, choice: Choice) -> None:
        self._weights = read_weights(WEIGHTS)
        acoustic_model()
        dictionary()

    def prepare(self, wanted: WordNetwork | OpenSpeech) -> Search:
        if isinstance(wanted, WordNetwork):
            return Search(searches.Network(wanted), self._weights)
        return Search(
            searches.Examples(wanted.examples) if wanted.examples else searches.AnyEnglish(), self._weights
        )

    def unheard(self, words: Collection[str], lexicons: Sequence[str]) -> list[str]:
        return [word for word in words if not pronunciations(word, lexicons)]


class Search:
    def __init__(self, blueprint: searches.Blueprint, weights: Weights) -> None:
        self.blueprint, self.weights = blueprint, weights
        self._spare = [blueprint.build()]

    def start(self) -> Decoding:
        return Decoding(self, self._spare.pop() if self._spare else self.blueprint.build())

    def give_back(self, decoder: Decoder) -> None:
        if len(self._spare) < SPARE_DECODERS:
            self._spare.append(decoder)


class Decoding:
    def __init__(self, search: Search, decoder: Decoder) -> None:
        self._search, self._decoder = search, decoder
        self._front_end = FrontEnd(search.weights)
        self._cepstra = np.zeros((0, CEPSTRA), np.float32)
        self.garbage = np.zeros(0, np.float32)
        decoder.start_utt()

    def feed(self, pcm: bytes) -> None:
        self._decode(self._front_end.feed(pcm))

    def so_far(self) -> Hypothesis:
        self._decode(self._front_end.feed(b"", hurry=True))
        return self._judge(self._path(self._decoder.seg()))

    def finish(self, count: int) -> list[Hypothesis]:
        path = self.end()
        guesses = [self._judge(path)] if count else []
        self._search.give_back(self._decoder)
        return guesses

    def end(self) -> list[Aligned]:
        self._decode(self._front_end.feed(b"", hurry=True))
        self._decoder.end_utt()
        return self._path(self._decoder.seg())

    def _decode(self, cepstra: Floats) -> None:
        if not len(cepstra):
            return
        self._cepstra = np.concatenate([self._cepstra, cepstra])
        self._decoder.process_cep(cepstra.tobytes())
        # The last few frames are scored again, now that what follows them is known.
        settled = max(0, len(self.garbage) - DELTA_REACH)
        lead = min(settled, DELTA_REACH)
        features = with_deltas(self._cepstra[settled - lead :])[:, lead:]
        self.garbage = np.concatenate([self.garbage[:settled], garbage_scores(features)])

    def _path(self, found: Iterable[Any] | None) -> list[Aligned]:
        segments: list[Segment] = []
        for part in found or ():
            start, stop = segments[-1].stop if segments else 0, min(part.end_frame + 1, len(self._cepstra))
            if stop > start:  # An empty step takes no frames.
                word = self._search.blueprint.word(part.word)
                phones = self._decoder.lookup_word(part.word).split() if word else ()
                segments.append(Segment(word, tuple(phones), start, stop))
        return align(segments, with_deltas(self._cepstra)) if segments else []

    def _judge(self, path: Sequence[Aligned]) -> Hypothesis:
        if not (words := [part.segment.word for part in path if part.segment.word]):
            return Hypothesis("", 0)
        confidence = chance(self._search.weights["calibration"], evidence(path, self.garbage))
        return Hypothesis(" ".join(words), round(confidence, 3))
