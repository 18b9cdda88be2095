"""Fitting confidence to how often hypotheses are right, on speakers that the front end has not heard."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from vxml_engine.speech.pcm import Floats, to_pcm
from vxml_engine.speech.sphinx.frontend import HOP, Weights
from vxml_engine.speech.sphinx.pronunciation import dictionary, pronunciations
from vxml_engine.speech.sphinx.recognizer import Search
from vxml_engine.speech.sphinx.searches import Network
from vxml_engine.speech.sphinx.training.corpus import Clip, Random, excerpt, pick, slots
from vxml_engine.speech.sphinx.training.lines import in_noise, not_speech, over_a_line, with_click

IN_GRAMMAR, NOT_SPEECH = 0.6, 0.08
"""Shares of the trials. The rest is speech outside the grammar."""
NUMBERS = 0.3
"""The share of those in the grammar that are rows of digits. These are alike, and any one may be wrong."""
DIGITS = ("zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def trials(
    weights: Weights, clips: Sequence[Clip], count: int, random: Random
) -> Iterator[tuple[Floats, bool]]:
    """The evidence for hypotheses from made-up grammars, and whether each was right."""
    spoken = sorted({word for clip in clips for word in clip.words if len(word) > 1})
    short = [word for word, phones in dictionary().items() if word.isalpha() and 1 < phones.count(" ") < 6]

    def slot(word: str | None, unsaid: Sequence[str]) -> dict[str, float]:
        """A choice of the word, if any, and others that sound like nothing in `unsaid`."""
        taken = {way for each in unsaid for way in pronunciations(each)}
        pools = [spoken if random.random() < 0.4 else short for _ in range(random.choice([2, 6, 12, 30]))]
        others = [pick(pool, random) for pool in pools]
        words = [other for other in others if taken.isdisjoint(pronunciations(other))] or ["hello"]
        chances = random.dirichlet(np.full(len(words), random.choice([0.5, 20])))
        if word:  # Callers say what the grammar expects, as often as it expects.
            words[random.choice(len(words), p=chances)] = word
        return dict(zip(words, chances, strict=True))

    for _ in range(count):
        clip = _phrase(clips, random)
        kind, samples = random.random(), clip.samples
        if kind < IN_GRAMMAR * NUMBERS:
            clip = _digits(clips, random)
            samples, choices = clip.samples, [dict.fromkeys(DIGITS, 1 / len(DIGITS))] * len(clip.words)
        elif kind < IN_GRAMMAR:
            choices = [slot(word, [word]) for word in clip.words]
        elif len(clip.words) > 1 and random.random() < 0.5:  # The grammar has a part of what was said.
            choices = [slot(word, [word]) for word in clip.words[: random.integers(1, len(clip.words))]]
        else:
            choices = [slot(None, clip.words)] * random.choice([1, 1, len(clip.words), len(clip.words) + 1])
        if kind > 1 - NOT_SPEECH:
            samples = not_speech(random)
        elif random.random() < 0.2:
            samples = in_noise(samples, random, random.uniform(5, 25), random.uniform(-1, 2))
        elif random.random() < 0.7:
            samples = over_a_line(samples, pick(clips, random).samples, random)
        if random.random() < 0.15:
            samples = with_click(samples, random)
        decoding = Search(weights, Network(slots(choices))).start()
        decoding.feed(to_pcm(samples))
        decoding.finish(0)
        path = decoding.path()
        if heard := [part.segment.word for part in path if part.segment.is_word]:
            yield decoding.evidence(path), heard == clip.words


def _phrase(clips: Sequence[Clip], random: Random) -> Clip:
    """Mostly whole words: lone letters are shorter and more alike than what grammars ask for."""
    length = random.choice([1, 1, 1, 1, 2, 2, 3, 5])
    while True:
        clip = excerpt(pick(clips, random), length, random)
        if max(map(len, clip.words)) > 1 or random.random() < 0.05:
            return clip


def _digits(clips: Sequence[Clip], random: Random) -> Clip:
    """One speaker's, put together from wherever they were said."""
    speaker = pick([clip for clip in clips if not set(DIGITS).isdisjoint(clip.words)], random).speaker
    said = [(c, s) for c in clips if c.speaker == speaker for s in c.segments if s.word in DIGITS]
    row = [pick(said, random) for _ in range(random.choice([1, 1, 3, 5, 7, 10]))]
    quiet = row[0][0].samples[: row[0][0].segments[0].start * HOP][-25 * HOP :]
    words = [clip.samples[segment.start * HOP : segment.stop * HOP] for clip, segment in row]
    return Clip(speaker, [str(segment.word) for _, segment in row], np.concatenate([quiet, *words, quiet]))


def logistic_regression(found: Floats, right: Floats) -> Floats:
    """Newton's method, with a light pull towards zero."""
    coefficients = np.zeros(found.shape[1])
    for _ in range(20):
        chances = 0.5 + 0.5 * np.tanh(found @ coefficients / 2)
        curvature = (found.T * chances * (1 - chances)) @ found + np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, found.T @ (right - chances) - coefficients)
    return coefficients.astype(np.float32)
