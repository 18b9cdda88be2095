"""Which state of which phone each frame of a decoded utterance belongs to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vxml_engine.grammar.base import GARBAGE
from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx.acoustics import SILENCE, Ints, Mixtures, acoustic_model


@dataclass(frozen=True, slots=True)
class Segment:
    word: str | None
    """None for silence and noise."""
    phones: tuple[str, ...]
    start: int
    stop: int

    @property
    def is_word(self) -> bool:
        return self.word not in (None, GARBAGE)


@dataclass(frozen=True, slots=True)
class Aligned:
    segment: Segment
    senones: Ints
    states: Ints
    """For each frame, an index into `senones`."""
    scores: Floats
    """For each frame, its log likelihood."""


def align(segments: Sequence[Segment], features: Floats) -> list[Aligned]:
    edges = [(s.phones[0], s.phones[-1]) if s.word else (SILENCE, SILENCE) for s in segments]
    edges = [(SILENCE, SILENCE), *edges, (SILENCE, SILENCE)]
    aligned = []
    for index, segment in enumerate(segments):
        phones = segment.phones if segment.word else (SILENCE,)
        senones = acoustic_model().senones(phones, edges[index][1], edges[index + 2][0])
        scores = Mixtures(senones).scores(features[:, segment.start : segment.stop])
        states = _in_order(scores) if segment.word else scores.argmax(0)
        aligned.append(Aligned(segment, senones, states, scores[states, np.arange(len(states))]))
    return aligned


def _in_order(scores: Floats) -> Ints:
    """The Viterbi path that visits each state in turn, for a frame or more."""
    count, frames = scores.shape
    if frames < count:
        return np.linspace(0, count - 1, frames, dtype=np.intp)
    totals = scores.cumsum(1, dtype=np.float64)
    best = totals[0]
    entries = []
    for total in totals[1:]:
        entries.append(np.concatenate([[-np.inf], best[:-1] - total[:-1]]))
        best = total + np.maximum.accumulate(entries[-1])
    states = np.zeros(frames, np.intp)
    for entry in reversed(entries):
        frames = int(entry[:frames].argmax())
        states[frames:] += 1
    return states
