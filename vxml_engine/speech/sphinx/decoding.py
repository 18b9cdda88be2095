"""One utterance: our front end, PocketSphinx's search, and our confidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from vxml_engine.grammar.base import GARBAGE
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx.acoustics import CEPSTRA, with_deltas
from vxml_engine.speech.sphinx.alignment import Aligned, Segment, align
from vxml_engine.speech.sphinx.confidence import chance, evidence, garbage_scores
from vxml_engine.speech.sphinx.frontend import FrontEnd, Weights
from vxml_engine.speech.sphinx.searches import SCORE_UNIT, Blueprint

DELTA_REACH = 3
LONGEST_LATTICE = 500
"""In frames. The time to build a lattice grows with the square of its length."""
LATTICE_PATHS = 2000
TEMPERATURE = 15.0


class Decoding:
    def __init__(self, weights: Weights, blueprint: Blueprint) -> None:
        self._weights, self._front_end = weights, FrontEnd(weights)
        self._blueprint, self._decoder = blueprint, blueprint.decoders.take()
        self._decoder.start_utt()
        self._cepstra = np.zeros((0, CEPSTRA), np.float32)
        self._garbage = np.zeros(0, np.float32)

    def feed(self, pcm: bytes) -> None:
        self._decode(self._front_end.feed(pcm))

    def so_far(self) -> Hypothesis:
        self._decode(self._front_end.feed(b"", hurry=True))
        return self._best()

    def finish(self, count: int) -> list[Hypothesis]:
        self._decode(self._front_end.feed(b"", hurry=True))
        self._decoder.end_utt()
        guesses = [self._best()] if count else []
        if count > 1 and guesses[0].utterance and len(self._cepstra) <= LONGEST_LATTICE:
            guesses += self._rivals(guesses[0])
        self._blueprint.decoders.give_back(self._decoder)
        return guesses

    def evidence(self, path: Sequence[Aligned]) -> Floats:
        surprise = self._blueprint.surprise(self._decoder.seg())
        return evidence(path, self._garbage, self._cepstra[:, 0], surprise, self._front_end.masking())

    def path(self) -> list[Aligned]:
        segments: list[Segment] = []
        for step in self._decoder.seg() or ():
            start, stop = segments[-1].stop if segments else 0, min(step.end_frame + 1, len(self._cepstra))
            if stop > start:  # An empty step takes no frames.
                word = self._blueprint.word(step.word)
                phones = self._decoder.lookup_word(step.word).split() if word else ()
                segments.append(Segment(word, tuple(phones), start, stop))
        return align(segments, with_deltas(self._cepstra)) if segments else []

    def _rivals(self, best: Hypothesis) -> list[Hypothesis]:
        """From the lattice, each as far below the best in confidence as it is in score."""
        scores: dict[str, float] = {}
        for guess in islice(self._decoder.nbest() or (), LATTICE_PATHS):
            if guess and guess.score:
                words = map(self._blueprint.word, (guess.hypstr or "").split())
                text = " ".join(word for word in words if word and word != GARBAGE)
                scores.setdefault(text, math.log(guess.score) * SCORE_UNIT)
        top = scores.pop(best.utterance, max(scores.values(), default=0))
        return [
            Hypothesis(text, round(best.confidence * math.exp(min(score - top, -1) / TEMPERATURE), 3))
            for text, score in scores.items()
        ]

    def _decode(self, cepstra: Floats) -> None:
        if not len(cepstra):
            return
        self._decoder.process_cep(cepstra.tobytes())
        self._cepstra = np.concatenate([self._cepstra, cepstra])
        # The last few frames are scored again, now that what follows them is known.
        settled = max(0, len(self._garbage) - DELTA_REACH)
        lead = min(settled, DELTA_REACH)
        features = with_deltas(self._cepstra[settled - lead :])[:, lead:]
        self._garbage = np.concatenate([self._garbage[:settled], garbage_scores(features)])

    def _best(self) -> Hypothesis:
        path = self.path()
        if not (words := [str(part.segment.word) for part in path if part.segment.is_word]):
            return Hypothesis("", 0)
        confidence = chance(self._weights["calibration"], self.evidence(path), self._blueprint.free_text)
        return Hypothesis(" ".join(words), round(confidence, 3))
