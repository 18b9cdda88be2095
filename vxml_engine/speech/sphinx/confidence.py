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


@cache
def _any_phone() -> Mixtures:
    return Mixtures(np.arange(STATES * len(acoustic_model().phones)))


def garbage_scores(features: Floats) -> Floats:
    scores: Floats = _any_phone().scores(features).max(0)
    return scores


def evidence(path: Sequence[Aligned], garbage: Floats) -> Floats:
    """The path must hold a word."""
    words, phones, lengths, unexplained = [], [], [], 0.0
    for part in path:
        ratios = (part.scores - garbage[part.segment.start : part.segment.stop]).clip(-15, 5)
        if part.segment.word:
            phone = part.states // STATES
            phones.append(np.bincount(phone, ratios) / np.bincount(phone).clip(min=1))
            words.append((phones[-1].mean() + ratios.mean()) / 2)
            lengths.append(np.bincount(part.states))
        else:
            unexplained -= float((ratios + 2).clip(max=0).sum())
    every, frames = np.sort(np.concatenate(phones)), np.concatenate(lengths)
    spoken = np.concatenate([garbage[p.segment.start : p.segment.stop] for p in path if p.segment.word])
    return np.array(
        [
            1,
            np.mean(words),
            min(words),
            every[: len(every) // 4 + 1].mean(),
            np.log1p(unexplained / frames.sum() * 4),
            np.mean(frames == 1),  # States that were only rushed through.
            np.log(max(frames.max(), 20) / 20),  # A state held for as long as a note or a hiss.
            np.log(min(len(every), 8)),
            np.log(len(words)),
            spoken.mean() / 10 + 12,  # Whether it is like speech at all.
        ],
        np.float32,
    )


def chance(calibration: Floats, found: Floats) -> float:
    return float(0.5 + 0.5 * np.tanh(calibration @ found / 2))
