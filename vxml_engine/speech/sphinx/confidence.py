"""The chance that a hypothesis is right, from how well it explains the sound.

Each frame's score under the hypothesis is set against a garbage model: any state of any phone.
A logistic model, which `training` fits, turns some summaries of that ratio into a probability.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from vxml_engine.speech.pcm import Floats
from vxml_engine.speech.sphinx.acoustics import STATES, Mixtures, acoustic_model
from vxml_engine.speech.sphinx.alignment import Aligned

USUAL_SURPRISE = 0.4
"""It sets the balance of false accepts and false rejects, and was chosen on the benchmark's clips."""
FREE_TEXT_SHIFT = 1.5
NEARLY_AS_LOUD = 5.0
"""In units of the first cepstrum: about 4 dB."""
SYLLABLE = 9
"""In frames. A shorter sound may be only a click."""
FULL_WORD = 20
"""In frames. A shorter word, such as "the", is seldom said in full, so its fit counts for less."""
ONE_CHOICE = 2.5
"""In nats: one word out of a dozen."""


@cache
def _any_phone() -> Mixtures:
    return Mixtures(np.arange(STATES * len(acoustic_model().phones)))


def garbage_scores(features: Floats) -> Floats:
    scores: Floats = _any_phone().scores(features).max(0)
    return scores


def evidence(
    path: Sequence[Aligned], garbage: Floats, loudness: Floats, surprise: float, masking: float
) -> Floats:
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
    durations = np.array([each.sum() for each in lengths])
    usual = np.average(words, weights=durations)
    fits = usual + (np.array(words) - usual) * (durations / FULL_WORD).clip(max=1)
    loud = loudness > np.median(loudness[spoken]) - NEARLY_AS_LOUD
    left_out = 8 * (np.array([loud, _lasting(loud)]) & ~excused).sum(1) / spoken.sum()
    return np.array(
        [
            1,
            fits.mean(),
            fits.min(),
            every[: len(every) // 4 + 1].mean(),
            *np.log1p(left_out),  # Sound, and then speech, that no word accounts for.
            np.mean(stays == 1),  # States that were only rushed through.
            np.log(max(stays.max(), 12) / 12),  # A state held for as long as a note or a hiss.
            np.log(min(len(every), 8)),
            np.log(min(len(words), 5)),
            # Noise blurs rival words alike, so each further choice may be wrong however well it fits.
            masking**2 * max(surprise - ONE_CHOICE, 0),
            min(surprise / len(every), 3),
        ],
        np.float32,
    )


def _lasting(frames: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Those in runs of a syllable or more."""
    window = np.ones(SYLLABLE)
    return np.convolve(np.convolve(frames, window) == SYLLABLE, window, "valid") > 0


def chance(calibration: Floats, found: Floats, free_text: bool) -> float:
    # Real grammars have rare words that are near misses of common ones, as the made-up ones of
    # calibration do not, so surprise counts for more. Free text is of use with a word or two wrong.
    shift = FREE_TEXT_SHIFT if free_text else USUAL_SURPRISE - found[-1]
    return float(0.5 + 0.5 * np.tanh((calibration @ found + shift) / 2))
