"""Fitting confidence to how often hypotheses are right, on speakers that the front end has not heard."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from vxml_engine.speech.pcm import Floats, to_pcm
from vxml_engine.speech.sphinx.confidence import evidence
from vxml_engine.speech.sphinx.frontend import Weights
from vxml_engine.speech.sphinx.pronunciation import dictionary, pronunciations
from vxml_engine.speech.sphinx.recognizer import Search
from vxml_engine.speech.sphinx.searches import Network
from vxml_engine.speech.sphinx.training.corpus import Clip, Random, excerpt, slots
from vxml_engine.speech.sphinx.training.lines import not_speech, over_a_line

IN_GRAMMAR, NOT_SPEECH = 0.6, 0.08
"""Shares of the trials. The rest is speech outside the grammar."""


def trials(
    weights: Weights, clips: Sequence[Clip], count: int, random: Random
) -> Iterator[tuple[Floats, bool]]:
    """The evidence for hypotheses from made-up grammars, and whether each was right."""
    spoken = sorted({word for clip in clips for word in clip.words if len(word) > 1})
    short = [word for word, phones in dictionary().items() if word.isalpha() and 1 < phones.count(" ") < 6]

    def rivals(said: Sequence[str], size: int) -> list[str]:
        taken = {way for word in said for way in pronunciations(word)}
        pools = [spoken if random.random() < 0.5 else short for _ in range(size)]
        words = dict.fromkeys(pool[random.integers(len(pool))] for pool in pools)
        return [word for word in words if taken.isdisjoint(pronunciations(word))]

    for _ in range(count):
        clip = _phrase(clips, random)
        kind, size, samples = random.random(), random.choice([2, 6, 12]), clip.samples
        if kind < IN_GRAMMAR:
            choices = [[word, *rivals([word], size)] for word in clip.words]
        else:
            choices = [rivals(clip.words, size + 2)] * random.choice(
                [1, len(clip.words), len(clip.words) + 1]
            )
        if kind > 1 - NOT_SPEECH:
            samples = not_speech(random)
        elif random.random() < 0.6:
            samples = over_a_line(samples, clips[random.integers(len(clips))].samples, random, worst=10)
        decoding = Search(Network(slots(choices)), weights).start()
        decoding.feed(to_pcm(samples))
        path = decoding.end()
        if heard := [part.segment.word for part in path if part.segment.word]:
            yield evidence(path, decoding.garbage), heard == clip.words


def _phrase(clips: Sequence[Clip], random: Random) -> Clip:
    """Mostly whole words: lone letters are shorter and more alike than what grammars ask for."""
    length = random.choice([1, 1, 1, 1, 2, 3, 5])
    while True:
        clip = excerpt(clips[random.integers(len(clips))], length, random)
        if max(map(len, clip.words)) > 1 or random.random() < 0.05:
            return clip


def logistic_regression(found: Floats, right: Floats) -> Floats:
    """Newton's method, with a light pull towards zero."""
    coefficients = np.zeros(found.shape[1])
    for _ in range(20):
        chances = 0.5 + 0.5 * np.tanh(found @ coefficients / 2)
        curvature = (found.T * chances * (1 - chances)) @ found + np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, found.T @ (right - chances) - coefficients)
    return coefficients.astype(np.float32)
