"""The recogniser: our front end, PocketSphinx's search, and our confidence."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vxml_engine.grammar.base import GARBAGE, OpenSpeech, WordNetwork
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.spares import Spares
from vxml_engine.speech.sphinx import searches
from vxml_engine.speech.sphinx.acoustics import CEPSTRA, acoustic_model, with_deltas
from vxml_engine.speech.sphinx.alignment import Aligned, Segment, align
from vxml_engine.speech.sphinx.confidence import chance, evidence, garbage_scores
from vxml_engine.speech.sphinx.frontend import FrontEnd, Weights
from vxml_engine.speech.sphinx.pronunciation import dictionary, pronunciations

WEIGHTS = Path(__file__).with_name("telephone.npz")
DELTA_REACH = 3
LONGEST_LATTICE = 500
"""In frames. The time to build a lattice grows with the square of its length."""
LATTICE_PATHS = 100
TEMPERATURE = 15.0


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
        self.decoders = Spares(blueprint.build)

    def start(self) -> Decoding:
        return Decoding(self)


class Decoding:
    def __init__(self, search: Search) -> None:
        self._search, self._decoder = search, search.decoders.take()
        self._front_end = FrontEnd(search.weights)
        self._cepstra = np.zeros((0, CEPSTRA), np.float32)
        self._garbage = np.zeros(0, np.float32)
        self._decoder.start_utt()

    def feed(self, pcm: bytes) -> None:
        self._decode(self._front_end.feed(pcm))

    def so_far(self) -> Hypothesis:
        self._decode(self._front_end.feed(b"", hurry=True))
        return self._best()

    def finish(self, count: int) -> list[Hypothesis]:
        self.end()
        guesses = [self._best()] if count else []
        if count > 1 and guesses[0].utterance and len(self._cepstra) <= LONGEST_LATTICE:
            guesses += self._rivals(guesses[0])
        self._search.decoders.give_back(self._decoder)
        return guesses

    def end(self) -> None:
        self._decode(self._front_end.feed(b"", hurry=True))
        self._decoder.end_utt()

    def path(self) -> list[Aligned]:
        segments: list[Segment] = []
        for step in self._decoder.seg() or ():
            start, stop = segments[-1].stop if segments else 0, min(step.end_frame + 1, len(self._cepstra))
            if stop > start:  # An empty step takes no frames.
                word = self._search.blueprint.word(step.word)
                phones = self._decoder.lookup_word(step.word).split() if word else ()
                segments.append(Segment(word, tuple(phones), start, stop))
        return align(segments, with_deltas(self._cepstra)) if segments else []

    def evidence(self, path: Sequence[Aligned]) -> Floats:
        surprise = self._search.blueprint.surprise(self._decoder.seg())
        return evidence(path, self._garbage, self._cepstra[:, 0], surprise)

    def _decode(self, cepstra: Floats) -> None:
        if not len(cepstra):
            return
        self._cepstra = np.concatenate([self._cepstra, cepstra])
        self._decoder.process_cep(cepstra.tobytes())
        # The last few frames are scored again, now that what follows them is known.
        settled = max(0, len(self._garbage) - DELTA_REACH)
        lead = min(settled, DELTA_REACH)
        features = with_deltas(self._cepstra[settled - lead :])[:, lead:]
        self._garbage = np.concatenate([self._garbage[:settled], garbage_scores(features)])

    def _best(self) -> Hypothesis:
        path = self.path()
        if not (words := [str(part.segment.word) for part in path if part.segment.is_word]):
            return Hypothesis("", 0)
        return Hypothesis(
            " ".join(words), round(chance(self._search.weights["calibration"], self.evidence(path)), 3)
        )

    def _rivals(self, best: Hypothesis) -> list[Hypothesis]:
        """From the lattice, each as far below the best in confidence as it is in score."""
        scores: dict[str, float] = {}
        for guess in islice(self._decoder.nbest() or (), LATTICE_PATHS):
            if guess and guess.score:
                words = map(self._search.blueprint.word, (guess.hypstr or "").split())
                text = " ".join(word for word in words if word and word != GARBAGE)
                scores.setdefault(text, math.log(guess.score) * searches.SCORE_UNIT)
        top = scores.pop(best.utterance, max(scores.values(), default=0))
        return [
            Hypothesis(text, round(best.confidence * math.exp(min(score - top, -1) / TEMPERATURE), 3))
            for text, score in scores.items()
        ]
