"""Telephone sound to cepstra, free of the line's level, colour and noise.

A small network, whose weights `training` makes, corrects the plain cepstra towards those of a clean line.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vxml_engine.speech.pcm import RATE, Floats, to_samples
from vxml_engine.speech.sphinx.acoustics import BANDS, CEPSTRA, WIDE_BANDS

Weights = Mapping[str, Floats]

WINDOW, HOP, FFT = 200, 80, 256
CONTEXT = np.array([-6, -4, -2, -1, 0, 1, 2, 3])
SETTLING = 70
"""The first frames wait for each other, so that the level is known before a word is judged."""
HISTORY = 800
INPUT_SCALE = 3
TRUST = 100
"""After this many frames of speech, half of its colour is put down to the line."""
CLEAR = 20
"""In dB. Noise that lies this far under the speech in a band hides nothing."""
_HAMMING = np.hamming(WINDOW).astype(np.float32)


def mel_filters(warp: float = 1.0) -> Floats:
    """The model's own filters, as far as they lie under 4 kHz, with pre-emphasis."""
    edges = warp * (np.geomspace(130 + 700, 6800 + 700, WIDE_BANDS + 2) - 700)
    hertz = np.fft.rfftfreq(FFT, 1 / RATE)
    filters = np.stack([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)], 1)
    emphasis = np.abs(1 - 0.97 * np.exp(-1j * np.pi * hertz / RATE)) ** 2
    weighted: Floats = (filters / filters.sum(0) * emphasis[:, None]).astype(np.float32)
    return weighted


_FILTERS = mel_filters()


def band_powers(samples: Floats, filters: Floats = _FILTERS) -> Floats:
    frames = sliding_window_view(samples, WINDOW)[::HOP]
    spectra = np.fft.rfft((frames - frames.mean(1, keepdims=True)) * _HAMMING, FFT)
    return np.asarray((spectra.real**2 + spectra.imag**2) @ filters + 1, np.float32)


def network_inputs(powers: Floats, usual_colour: Floats, start: int = 0) -> Floats:
    """For each frame from `start`: the bands around it and the noise, against the speech heard until then."""
    frames = np.arange(start, len(powers))
    known = np.maximum(frames + CONTEXT[-1], SETTLING).clip(max=len(powers) - 1)
    # The noise is a mean in which the quietest frames count most; for the speech, it is the loudest.
    power = powers.sum(1, keepdims=True, dtype=np.float64)
    quiet = power**-3
    noise = (quiet * powers).cumsum(0) / quiet.cumsum(0)
    weight = np.sqrt(np.maximum(power - 2 * noise.sum(1, keepdims=True), power / 1000))
    total = weight.cumsum(0)[known]
    mean = (weight * np.log(powers)).cumsum(0)[known] / total - usual_colour
    level = mean.mean(1, keepdims=True)
    # One word says little of the line's colour, so trust grows with the amount of speech.
    amount = total**2 / (weight**2).cumsum(0)[known]
    line = usual_colour + level + (mean - level) * amount / (amount + TRUST)

    around = powers[(frames[:, None] + CONTEXT).clip(0, len(powers) - 1)]
    bands = np.concatenate([around, noise[known, None]], 1) * np.exp(-line)[:, None]
    return np.asarray((np.log(bands + 1e-4).reshape(len(frames), -1) + 3) / INPUT_SCALE, np.float32)


def layers(weights: Weights, inputs: Floats) -> tuple[Floats, Floats, Floats]:
    """The two hidden layers, and the cepstra."""
    first = np.maximum(inputs @ weights["first"] + weights["first_bias"], 0)
    second = np.maximum(first @ weights["second"] + weights["second_bias"], 0)
    return first, second, inputs @ weights["direct"] + second @ weights["last"] + weights["last_bias"]


class FrontEnd:
    """For one utterance."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._samples = np.zeros(0, np.float32)
        self._powers = np.zeros((0, BANDS), np.float32)
        self._done = 0

    def feed(self, pcm: bytes, hurry: bool = False) -> Floats:
        """The cepstra that are now ready. With `hurry`, the first ones wait no longer."""
        self._samples = np.concatenate([self._samples, to_samples(pcm)])
        if len(self._samples) >= WINDOW:
            new = band_powers(self._samples)
            self._samples = self._samples[len(new) * HOP :]
            self._powers = np.concatenate([self._powers, new])
        ready = len(self._powers) - int(CONTEXT[-1])
        if ready <= self._done or (ready < SETTLING and not hurry):
            return np.zeros((0, CEPSTRA), np.float32)
        inputs = network_inputs(self._powers, self._weights["usual_colour"], self._done)[: ready - self._done]
        self._powers = self._powers[max(0, ready - HISTORY) :]
        self._done = min(ready, HISTORY)
        return layers(self._weights, inputs)[-1]

    def masking(self) -> float:
        """How much of the speech is hidden by noise, from 0 to 1."""
        power = self._powers.sum(1)
        noise = self._powers[power <= np.quantile(power, 0.2)].mean(0)
        speech = np.average(self._powers, 0, np.sqrt(power))
        return float((1 - 10 * np.log10(speech / noise) / CLEAR).clip(0, 1).mean())
