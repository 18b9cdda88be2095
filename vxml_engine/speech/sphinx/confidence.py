"""The chance that a hypothesis is right, from how well it explains the sound.

Each frame's score under the hypothesis is set against a garbage model: any state of any phone.
A logistic model, which `training` fits, turns some summaries of that ratio into a probability.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx.acoustics import STATES, Mixtures, acoustic_model
from vxml_engine.speech.sphinx.alignment import Aligned

USUAL_SURPRISE = 0.68
FREE_TEXT_SHIFT = 1.5
NEARLY_AS_LOUD = 5.0
"""In units of the first cepstrum: about 4 dB."""


@cache
def _any_phone() -> Mixtures:
    return Mixtures(np.arange(STATES * len(acoustic_model().phones)))


def garbage_scores(features: Floats) -> Floats:
    scores: Floats = _any_phone().scores(features).max(0)
    return scores


def evidence(path: Sequence[Aligned], garbage: Floats, loudness: Floats, surprise: float) -> Floats:
    """The path must hold a word. `garbage` and `loudness` are by frame; `surprise` is the grammar's."""
    words, phones, lengths = [], [], []
    spoken, excused = np.zeros((2, len(garbage)), bool)
    for part in path:
        frames = slice(part.segment.start, part.segment.stop)
        excused[frames] = part.segment.word is not None
        if part.segment.is_word:
            spoken[frames] = True
            ratios = (part.scores - garbage[frames]).clip(-15, 5)
            phone = part.states // STATES
            phones.append(np.bincount(phone, ratios) / np.bincount(phone).clip(min=1))
            words.append((phones[-1].mean() + ratios.mean()) / 2)
            lengths.append(np.bincount(part.states))
    every, stays = np.sort(np.concatenate(phones)), np.concatenate(lengths)
    left_out = (loudness[~excused] > np.median(loudness[spoken]) - NEARLY_AS_LOUD).sum()
    return np.array(
        [
            1,
            np.mean(words),
            min(words),
            every[: len(every) // 4 + 1].mean(),
            np.log1p(8 * left_out / len(loudness[spoken])),  # Speech that no word accounts for.
            np.mean(stays == 1),  # States that were only rushed through.
            np.log(max(stays.max(), 12) / 12),  # A state held for as long as a note or a hiss.
            np.log(min(len(every), 8)),
            np.log(min(len(words), 5)),
            min(surprise / len(every), 3),
        ],
        np.float32,
    )


def chance(calibration: Floats, found: Floats, free_text: bool) -> float:
    # Real grammars have rare words that are near misses of common ones, as the made-up ones of
    # calibration do not, so surprise counts for more. Free text is of use with a word or two wrong.
    shift = FREE_TEXT_SHIFT if free_text else USUAL_SURPRISE - found[-1]
    return float(0.5 + 0.5 * np.tanh((calibration @ found + shift) / 2))
